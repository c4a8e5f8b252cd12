//! The client, as the host speaks to it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::sync::{mpsc, oneshot};
use turnbox_gate::{Result, error};

use super::wire::{self, Id};
use crate::os::service::Output;
use crate::schema::to_json;

pub(super) struct Peer {
    /// The limits on each run's logs and calls bound what waits here.
    lines: mpsc::UnboundedSender<String>,
    last_id: AtomicI64,
    awaited: Mutex<HashMap<i64, oneshot::Sender<Result<Value>>>>,
}

impl Peer {
    /// The future writes what is sent, and ends if the client has gone.
    pub fn new(mut output: Output) -> (Arc<Self>, impl Future<Output = ()>) {
        let (lines, mut unwritten) = mpsc::unbounded_channel::<String>();
        let writing = async move {
            while let Some(mut text) = unwritten.recv().await {
                text.extend(std::iter::from_fn(|| unwritten.try_recv().ok()));
                if output.write_all(text.as_bytes()).await.is_err() || output.flush().await.is_err()
                {
                    return;
                }
            }
        };
        (Arc::new(Self { lines, last_id: 0.into(), awaited: Mutex::default() }), writing)
    }

    pub fn send(&self, message: String) {
        // If the client has gone, the host is about to end.
        let _ = self.lines.send(message + "\n");
    }

    pub fn notify(&self, method: &str, params: &Value) {
        self.send(wire::request(None, method, &params.to_string()));
    }

    /// If the future is dropped, the client is told that nobody waits any more.
    pub async fn ask(&self, method: &str, params: &(impl Serialize + Sync)) -> Result<Value> {
        let (id, params) = (self.last_id.fetch_add(1, Ordering::Relaxed) + 1, to_json(params)?);
        let (sender, answer) = oneshot::channel();
        self.awaited.lock().insert(id, sender);
        scopeguard::defer! {
            if self.awaited.lock().remove(&id).is_some() {
                self.notify("cancel", &json!({ "id": id }));
            }
        }
        self.send(wire::request(Some(id), method, &params));
        answer.await.map_err(|_| error!(Cancelled, "The client has gone."))?
    }

    /// An answer that comes after its request was cancelled is dropped.
    pub fn settle(&self, id: &Id, answer: Result<Value>) {
        if let Id::Number(id) = id
            && let Some(waiting) = self.awaited.lock().remove(id)
        {
            let _ = waiting.send(answer);
        }
    }
}

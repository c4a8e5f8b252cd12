//! The protocol of the Python and TypeScript clients, on the same API as an embedder. docs/protocol.md defines it.

mod callbacks;
mod methods;
mod peer;
mod wire;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::StreamExt;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use turnbox_gate::{Result, clipped, error, fail};

use self::methods::Session;
use self::peer::Peer;
use self::wire::{Id, Message};
use crate::json_rpc::workers::Workers;
use crate::{Error, Grant, Host, os};

/// It changes only when a client of the one before would break.
const VERSION: u32 = 1;

/// Room for the most that a call can carry by default, with JSON's escapes.
const MAX_MESSAGE_BYTES: usize = 256 << 20;

pub(crate) type Fields = Map<String, Value>;

/// Makes a turn's grant from the fields that the client gave.
pub(crate) type Granting = Box<dyn Fn(Fields) -> Result<Grant> + Send + Sync>;

/// What `initialize` asks for.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    #[serde(rename = "protocol")]
    _protocol: u32,
    pub home: Option<PathBuf>,
    pub config: Option<PathBuf>,
    #[serde(default)]
    pub limits: Fields,
    #[serde(default)]
    pub keep_runs: bool,
}

pub(crate) use self::wire::overlaid;

struct Server<Open> {
    open: Open,
    peer: Arc<Peer>,
    /// None until `initialize` has succeeded.
    started: Option<(Arc<Session>, Arc<Workers>)>,
    under_way: Arc<Mutex<HashMap<Id, CancellationToken>>>,
    tasks: TaskTracker,
}

/// Serves until the client closes the input, or until `interruption`. Then every turn and process ends.
pub(crate) async fn serve(
    open: impl Fn(Settings) -> Result<(Host, Granting)>,
    interruption: impl Future<Output = ()> + Send + 'static,
) -> Result<()> {
    let (input, output) = os::service::standard_streams();
    let (peer, writing) = Peer::new(output);
    let (under_way, tasks) = Default::default();
    let mut server = Server { open, peer, started: None, under_way, tasks };
    let lines = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MAX_MESSAGE_BYTES);
    let mut lines = FramedRead::new(input, lines);
    let reading = async {
        while let Some(line) = lines.next().await {
            let line = line.map_err(|cause| {
                error!(
                    BadRequest,
                    "No message can be read: {cause}. One is a line of up to 256 MiB."
                )
            })?;
            server.hear(&line);
        }
        Ok(())
    };
    let served = tokio::select! {
        biased;
        () = writing => Ok(()),
        read = reading => read,
        _ = tokio::spawn(interruption) => Ok(()),
    };
    server.shut_down().await;
    served
}

impl<Open: Fn(Settings) -> Result<(Host, Granting)>> Server<Open> {
    fn hear(&mut self, line: &[u8]) {
        #[derive(Deserialize)]
        struct Cancel {
            id: Id,
        }
        if line.trim_ascii().is_empty() {
            return;
        }
        let message = match Message::read(line) {
            Ok(message) => message,
            Err(error) => return self.peer.send(wire::unreadable(&error)),
        };
        let params = message.params();
        match (message.id.clone(), message.method.as_deref()) {
            (Some(id), None) => self.peer.settle(&id, message.answer()),
            (Some(id), Some("initialize")) => {
                let answer = self.initialize(params).map(|it| it.to_string());
                self.peer.send(wire::response(&id, answer));
            }
            (Some(id), Some(method)) => {
                if let Err(error) = self.begin(&id, method, params) {
                    self.peer.send(wire::response(&id, Err(error)));
                }
            }
            (None, Some("cancel")) => {
                let id = wire::parse::<Cancel>(params).ok().map(|it| it.id);
                id.inspect(|id| {
                    self.under_way.lock().get(id).into_iter().for_each(|it| it.cancel())
                });
            }
            // A later client may tell of things that this host need not know.
            (None, Some(_)) => {}
            (None, None) => self.peer.send(wire::unreadable(&"it has no `method` and no `id`")),
        }
    }

    fn initialize(&mut self, params: &str) -> Result<Value> {
        #[derive(Deserialize)]
        struct Wanted {
            protocol: u32,
        }
        let (Wanted { protocol }, version) = (wire::parse(params)?, env!("CARGO_PKG_VERSION"));
        if protocol != VERSION {
            fail!(
                UnsupportedCapability,
                "The client speaks protocol {protocol}, and turnbox {version} speaks {VERSION}. Use the program that came with the client."
            );
        }
        if self.started.is_some() {
            fail!(
                Conflict,
                "This host is initialized already. Start another process for other settings."
            );
        }
        let (host, granting) = (self.open)(wire::parse(params)?)?;
        let warming = host.clone();
        let workers = Workers::start(async move { warming.warm_up().await })?;
        self.started =
            Some((Session::new(host, granting, self.peer.clone()).into(), workers.into()));
        Ok(
            json!({ "protocol": VERSION, "version": version, "max_message_bytes": MAX_MESSAGE_BYTES }),
        )
    }

    fn begin(&self, id: &Id, method: &str, params: &str) -> Result<()> {
        let Some((session, workers)) = self.started.clone() else {
            fail!(
                BadRequest,
                "`{}` came before `initialize`. Send that first.",
                clipped(method, 64)
            );
        };
        if self.under_way.lock().contains_key(id) {
            fail!(Conflict, "A request with this id is under way. Give each its own.");
        }
        let (work, cancellation) = (session.begin(id, method, params)?, CancellationToken::new());
        let (id, peer, under_way) = (id.clone(), self.peer.clone(), self.under_way.clone());
        under_way.lock().insert(id.clone(), cancellation.clone());
        self.tasks.spawn(async move {
            let answer = cancellation.run_until_cancelled(workers.run(work)).await;
            under_way.lock().remove(&id);
            peer.send(wire::response(&id, answer.unwrap_or_else(|| Err(cancelled()))));
        });
        Ok(())
    }

    async fn shut_down(&self) {
        self.under_way.lock().values().for_each(CancellationToken::cancel);
        self.tasks.close();
        self.tasks.wait().await;
        if let Some((session, _)) = &self.started {
            session.end().await;
        }
    }
}

fn cancelled() -> Error {
    error!(Cancelled, "The request was cancelled. What it had done by then stays done.")
}

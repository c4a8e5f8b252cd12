//! The Actions that a run has started, and waiting for them.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::task::Poll;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{MaybeDone, maybe_done};
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinHandle};
use turnbox_gate::{Result, fail};

use super::Receipt;
use crate::workspace::Files;

/// By id. Dropping one cancels it.
#[derive(Default)]
pub(super) struct PendingActions(BTreeMap<u32, Pending>);

struct Pending {
    task: MaybeDone<JoinHandle<(Receipt, Instant)>>,
    abort: AbortHandle,
    /// Closed when the task ends.
    running: watch::Receiver<()>,
    files: Option<Files>,
}

impl Drop for Pending {
    fn drop(&mut self) {
        self.abort.abort();
    }
}

impl PendingActions {
    pub fn start(
        &mut self,
        id: u32,
        files: Option<Files>,
        work: impl Future<Output = Receipt> + Send + 'static,
    ) {
        let (while_running, running) = watch::channel(());
        let task =
            tokio::spawn(work.map(|it| (it, Instant::now())).inspect(|_| drop(while_running)));
        self.0.insert(
            id,
            Pending { abort: task.abort_handle(), task: maybe_done(task), running, files },
        );
    }

    pub fn ids(&self) -> Vec<u32> {
        self.0.keys().copied().collect()
    }

    pub fn has(&self, id: u32) -> bool {
        self.0.contains_key(&id)
    }

    /// Gives whether it was under way.
    pub fn cancel(&mut self, id: u32) -> bool {
        self.0.remove(&id).is_some()
    }

    /// Gives those of `ids` that have ended, once any has or the time is up.
    pub async fn wait(&mut self, ids: &[u32], timeout: Duration) -> Vec<u32> {
        let any_ended = poll_fn(|context| {
            let has_ended = |id: &u32| {
                self.0.get_mut(id).is_none_or(|pending| pending.task.poll_unpin(context).is_ready())
            };
            let ended: Vec<_> = ids.iter().copied().filter(has_ended).collect();
            if ended.is_empty() && !timeout.is_zero() { Poll::Pending } else { Poll::Ready(ended) }
        });
        tokio::time::timeout(timeout, any_ended).await.unwrap_or_default()
    }

    /// Cancels them all, and gives those that had ended and were never collected.
    pub fn end_all(&mut self) -> impl Iterator<Item = (u32, (Receipt, Instant))> + use<> {
        std::mem::take(&mut self.0).into_iter().filter_map(|(id, mut pending)| {
            // Tokio would otherwise call one that has ended pending, to make this task yield.
            tokio::task::unconstrained(&mut pending.task).now_or_never()?;
            Some((id, std::pin::Pin::new(&mut pending.task).take_output()?.ok()?))
        })
    }

    /// Resolves when the Action has ended, without holding up other calls.
    pub fn ending(&self, id: u32) -> impl Future<Output = ()> + use<> {
        let running = self.0.get(&id).map(|pending| pending.running.clone());
        async move {
            if let Some(mut running) = running {
                let _ = running.changed().await;
            }
        }
    }

    /// Gives its receipt, the files that it worked on, and when it ended.
    pub async fn finish(&mut self, id: u32) -> Result<(Receipt, Option<Files>, Instant)> {
        let Some(mut pending) = self.0.remove(&id) else {
            fail!(BadRequest, "No call {id} is under way.");
        };
        (&mut pending.task).await;
        match std::pin::Pin::new(&mut pending.task).take_output() {
            Some(Ok((receipt, time))) => Ok((receipt, pending.files.take(), time)),
            _ => fail!(Cancelled, "An Action was stopped, as the host is shutting down."),
        }
    }
}

//! What all the sessions of one process share.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};
use turnbox_gate::{Result, error};

use super::result::Results;
use super::session::{Session, SessionConfig};
use crate::Host;

/// How long a call runs on the thread that read it. Most need no more, and are spared two hand-overs.
const HEAD_START: Duration = Duration::from_millis(1);

pub struct Endpoint {
    pub host: Host,
    /// Where long calls run, so that no message waits in line behind a busy script.
    workers: Option<Runtime>,
    sessions: Mutex<Vec<Weak<Session>>>,
    pub(super) results: Results,
    pub(super) calls: TaskTracker,
    /// Stops the calls that are under way.
    pub(super) stopping: CancellationToken,
}

impl Endpoint {
    /// Begins to load the isolate, which nothing waits for but the first script.
    pub fn new(host: Host, result_bytes: Option<usize>) -> Result<Arc<Self>> {
        let workers =
            Builder::new_multi_thread().thread_name("turnbox-worker").enable_all().build();
        let workers =
            workers.map_err(|cause| error!(Unavailable, "No threads can be started: {cause}."))?;
        let warming = host.clone();
        workers.spawn(async move { warming.warm_up().await });
        Ok(Arc::new(Self {
            host,
            workers: Some(workers),
            sessions: Mutex::default(),
            results: Results::new(result_bytes),
            calls: TaskTracker::new(),
            stopping: CancellationToken::new(),
        }))
    }

    pub(super) fn open(self: &Arc<Self>, session_config: SessionConfig) -> Arc<Session> {
        let session = Arc::new(Session::new(self.clone(), session_config));
        let mut sessions = self.sessions.lock();
        sessions.retain(|other| other.strong_count() > 0);
        sessions.push(Arc::downgrade(&session));
        session
    }

    pub(super) async fn work<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let mut work = Box::pin(work);
        match (timeout(HEAD_START, &mut work).await, &self.workers) {
            (Ok(result), _) => result,
            (_, None) => work.await,
            (_, Some(workers)) => {
                AbortOnDropHandle::new(workers.spawn(work)).await.map_err(|cause| {
                    error!(Internal, "The call failed: {cause}. Please report this.")
                })?
            }
        }
    }

    /// Gives the calls that are under way `grace` to end, and then ends every turn and process.
    pub async fn shut_down(&self, grace: Duration) {
        self.calls.close();
        let _ = timeout(grace, self.calls.wait()).await;
        self.stopping.cancel();
        self.calls.wait().await;
        let sessions: Vec<_> = self.sessions.lock().iter().filter_map(Weak::upgrade).collect();
        join_all(sessions.iter().map(|session| session.end_turn())).await;
        self.host.stop_processes().await;
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        // Dropping a runtime waits for it, which a task must not do.
        if let Some(workers) = self.workers.take() {
            workers.shutdown_background();
        }
    }
}

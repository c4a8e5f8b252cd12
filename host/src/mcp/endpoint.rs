//! What all the sessions of one process share.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use turnbox_gate::Result;

use super::result::Results;
use super::session::{Session, SessionConfig};
use crate::Host;
use crate::json_rpc::workers::Workers;

pub struct Endpoint {
    pub host: Host,
    pub(super) workers: Workers,
    sessions: Mutex<Vec<Weak<Session>>>,
    pub(super) results: Results,
    pub(super) calls: TaskTracker,
    /// Stops the calls that are under way.
    pub(super) stopping: CancellationToken,
}

impl Endpoint {
    /// Begins to load the isolate, which nothing waits for but the first script.
    pub fn new(host: Host, result_bytes: Option<usize>) -> Result<Arc<Self>> {
        let warming = host.clone();
        let workers = Workers::start(async move { warming.warm_up().await })?;
        Ok(Arc::new(Self {
            host,
            workers,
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

//! What is kept of runs and direct calls: following each while it goes on, pausing it, and taking it up again.

mod kept;
mod live;
mod questions;
mod recording;
mod resuming;
mod writer;

use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::Value;
use turnbox_gate::{Grant, Limits, Result, Tenant};

pub(crate) use self::kept::is_withheld;
pub(crate) use self::live::LiveRun;
pub(crate) use self::resuming::Following;
use crate::os;
use crate::shell::Shells;
use crate::store::{PendingApproval, RunStore, RunSummary};

/// The `tracing` target of the spans of turns, runs and calls.
pub const SPANS: &str = "turnbox::spans";
pub(crate) const RUN_CODE: &str = "run_code";
pub(crate) const RESUME_RUN: &str = "resume_run";

/// Tells the operator of a question that has been kept.
pub(crate) type Notify = Box<dyn Fn(PendingApproval) -> BoxFuture<'static, ()> + Send + Sync>;
/// Hears of each run or direct call that has ended or paused.
pub(crate) type Listener = Arc<dyn Fn(&RunSummary) + Send + Sync>;

#[derive(Default)]
pub(crate) struct Settings {
    /// Whether every run and direct call is kept, and not only those that are recorded or may pause.
    pub keeps_all: bool,
    pub notify: Option<Notify>,
    pub listener: Option<Listener>,
    /// The command line's, for a run to be resumed under.
    pub flags: Option<Value>,
}

pub(crate) struct Runs {
    store: RunStore,
    settings: Settings,
    limits: Arc<Limits>,
    shells: Arc<Shells>,
    /// Those that are under way, or have ended and are yet to be written.
    unwritten: Mutex<Vec<Arc<LiveRun>>>,
    writer: OnceLock<Option<std::thread::Thread>>,
}

/// A run goes on only where it began.
fn workspace_of(grant: &Grant) -> Option<String> {
    grant.folder().map(os::name_to_text).or_else(|| grant.memory_id.clone())
}

impl Runs {
    pub fn new(
        store: RunStore,
        settings: Settings,
        limits: Arc<Limits>,
        shells: Arc<Shells>,
    ) -> Self {
        Self {
            store,
            settings,
            limits,
            shells,
            unwritten: Mutex::default(),
            writer: OnceLock::new(),
        }
    }

    /// Uses a tenant's part of the store off the async threads, once it has all of this host's own runs.
    pub async fn with<T: Send + 'static>(
        self: &Arc<Self>,
        tenant: &Tenant,
        body: impl FnOnce(&RunStore) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (runs, store) = (self.clone(), self.store.of(tenant));
        os::unblock(move || runs.write_queued().and_then(|()| body(&store))).await
    }
}

//! Agents from one turn to the next: what they have said, noted and planned, and what wakes them.
//!
//! Most of this blocks on the ledger, and is called through [`blocking`].

mod chats;
mod conduct;
mod finish;
mod inbox;
mod locks;
mod notes;
mod plans;
mod questions;
mod queue;
mod repository;
mod standing;
mod waits;
mod worktrees;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use futures_util::future::BoxFuture;
use tokio::sync::Notify;

pub use self::chats::{CallStatus, ChatMessage, Delivery, Role};
pub(crate) use self::chats::{ChatSummary, Draft, Transcript};
pub(crate) use self::conduct::Conduct;
pub(crate) use self::finish::{Finished, Reply};
pub(crate) use self::inbox::{Attachment, MAX_ATTACHMENTS};
pub(crate) use self::locks::{Held, Locked};
pub use self::notes::Reset;
pub(crate) use self::plans::Accepted;
pub(crate) use self::queue::Briefing;
pub use self::standing::FolderChange;
use self::standing::Live;
pub(crate) use self::waits::{Target, Waited};
pub(crate) use self::worktrees::Checkout;
use crate::error::{ErrorCode, Result, fail};
use crate::folders::Folders;
use crate::gate::Grant;
use crate::limits::Limits;
use crate::shell::Shells;
use crate::store::{Account, Ledger, Pulse, Store};

/// How often to look for what time, or another process, has made due.
pub(crate) const LOOK_PERIOD: Duration = Duration::from_millis(200);

pub(crate) type Clock = Box<dyn Fn() -> SystemTime + Send + Sync>;

/// The embedder's test of a turn that wants to finish. It gives what is missing.
pub(crate) type DoneCheck =
    Box<dyn Fn(Completion) -> BoxFuture<'static, Vec<String>> + Send + Sync>;

/// A turn that has called `finish`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Completion {
    /// Whose turn it is.
    pub agent: String,
    /// What it is about to post.
    pub summary: String,
    /// Its folder.
    pub workspace: Option<std::path::PathBuf>,
    /// The subtask that it is for.
    pub task_id: Option<String>,
}

/// The agents that a host has been told of.
pub(crate) trait Directory: Send + Sync {
    /// An agent's own grant, before anything that the operator has set.
    fn grant(&self, agent: &str) -> Result<Grant>;
    /// Those that have a runner.
    fn wakeable(&self) -> Result<Vec<String>>;
}

/// What an embedder fills in.
#[derive(Default)]
pub(crate) struct Hooks {
    pub clock: Option<Clock>,
    pub done_check: Option<DoneCheck>,
}

pub(crate) struct Agents {
    pub directory: Arc<dyn Directory>,
    /// Told of each change to the ledger, so that delivery need not wait to look again.
    pub stirred: Notify,
    hooks: Hooks,
    store: Arc<Store>,
    shells: Arc<Shells>,
    folders: Folders,
    limits: Arc<Limits>,
    live: Mutex<HashMap<String, Arc<Live>>>,
    pulse: OnceLock<Result<Pulse>>,
}

impl Agents {
    pub fn new(
        directory: Arc<dyn Directory>,
        hooks: Hooks,
        store: Arc<Store>,
        shells: Arc<Shells>,
        folders: Folders,
        limits: Arc<Limits>,
    ) -> Self {
        let (stirred, live, pulse) = Default::default();
        Self { directory, stirred, hooks, store, shells, folders, limits, live, pulse }
    }

    pub fn ledger<T>(&self, body: impl FnOnce(&Ledger<'_>) -> Result<T>) -> Result<T> {
        let now = self.hooks.clock.as_ref().map_or_else(SystemTime::now, |clock| clock());
        self.store.ledger(millis(now.duration_since(UNIX_EPOCH).unwrap_or_default()), body)
    }

    /// As [`Self::ledger`], for what may make a wake due.
    fn change<T>(&self, body: impl FnOnce(&Ledger<'_>) -> Result<T>) -> Result<T> {
        self.ledger(body).inspect(|_| self.stirred.notify_one())
    }

    /// The name by which other processes can tell that this host is still up.
    fn host_id(&self) -> Result<String> {
        self.pulse
            .get_or_init(|| self.store.pulse())
            .as_ref()
            .map(|pulse| pulse.id.clone())
            .map_err(Clone::clone)
    }

    /// The agents that the store has anything of.
    pub fn known(&self) -> Result<Vec<String>> {
        let accounts = self.ledger(|ledger| ledger.all::<Account>("true", []))?;
        Ok(accounts
            .into_iter()
            .map(|account| account.agent)
            .chain(self.store.with_standing())
            .collect())
    }

    fn has_runner(&self, agent: &str) -> bool {
        self.directory.wakeable().is_ok_and(|names| names.iter().any(|name| name == agent))
    }

    /// What a receipt says of a wake that nothing is set up to deliver.
    fn without_runner(&self, agent: &str) -> Option<String> {
        (!self.has_runner(agent)).then(|| {
            format!(
                "`{agent}` has no runner, so this stays queued until the operator gives it one."
            )
        })
    }
}

/// Runs `body` off the async threads, and to its end even if the future is dropped.
pub(crate) async fn blocking<S, T>(
    subject: &Arc<S>,
    body: impl FnOnce(&S) -> Result<T> + Send + 'static,
) -> Result<T>
where
    S: Send + Sync + 'static,
    T: Send + 'static,
{
    let subject = subject.clone();
    let task = tokio::task::spawn_blocking(move || body(&subject));
    task.await.map_err(|cause| {
        ErrorCode::Internal.because(format!("The ledger's work failed: {cause}."))
    })?
}

fn millis(time: Duration) -> i64 {
    // Far from overflowing when added to the present.
    time.as_millis().min(1 << 50) as i64
}

pub(crate) fn shown_time(millis: i64) -> String {
    const LATEST: i64 = 253_402_300_799_000;
    humantime::format_rfc3339_seconds(
        UNIX_EPOCH + Duration::from_millis(millis.clamp(0, LATEST) as u64),
    )
    .to_string()
}

pub(crate) fn check_text(name: &str, text: &str, most: usize) -> Result<()> {
    match text.chars().count() {
        _ if text.trim().is_empty() => fail!(BadRequest, "`{name}` must not be empty."),
        length if length > most => fail!(
            BadRequest,
            "`{name}` can have {most} characters, not {length}. Shorten it, or put the rest in a file."
        ),
        _ => Ok(()),
    }
}

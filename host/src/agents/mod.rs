//! Agents from one turn to the next: what they have said, noted and planned, and what wakes them.
//!
//! This checks what a turn asks for and words the result. The [`Ledger`] keeps it.

mod agent_turn;
mod approvals;
mod chats;
mod finish;
mod git;
mod git_history;
mod inbox;
mod landing;
mod locks;
mod merging;
mod notes;
mod pins;
mod plans;
mod repository;
mod running;
mod settings;
mod setup;
mod submodules;
mod waits;
mod worktrees;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use turnbox_core::store::Folders;
use turnbox_core::workspace::{MemoryWorkspace, Workspaces};
use turnbox_gate::{Grant, Result, Tenant, check_agent_name, fail};

pub(crate) use self::agent_turn::AgentTurn;
pub use self::chats::{CallStatus, ChatMessage, Delivery, Role};
pub(crate) use self::chats::{ChatSummary, Transcript};
pub(crate) use self::finish::{Finished, Reply};
#[cfg(feature = "cli")]
pub(crate) use self::git::check_git_version;
pub(crate) use self::git_history::{Blamed, Commit, GitHistory, Shown};
pub(crate) use self::inbox::{Attachment, MAX_ATTACHMENTS};
pub(crate) use self::landing::{Landed, Landing};
pub(crate) use self::locks::{Held, Locked};
pub use self::notes::Reset;
pub(crate) use self::notes::{ReadsStore, WritesStore};
pub(crate) use self::plans::Accepted;
use self::running::RunningAgents;
pub(crate) use self::running::Watcher;
pub use self::settings::FolderChange;
pub(crate) use self::waits::{Target, Waited};
pub(crate) use self::worktrees::Checkout;
use crate::runs::Runs;
use crate::shell::Shells;
use crate::store::{Ledger, RunStore, Wakeable};

/// The embedder's test of a turn that wants to finish. It gives what is missing.
pub(crate) type DoneCheck =
    Arc<dyn Fn(Completion) -> BoxFuture<'static, Vec<String>> + Send + Sync>;

/// A turn that has called `finish`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Completion {
    /// The tenant that the turn belongs to, if any.
    pub tenant: Option<String>,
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
pub(crate) trait AgentRegistry: Send + Sync {
    /// An agent's own grant, before anything that the operator has set.
    fn grant(&self, agent: &str) -> Result<Grant>;
    fn wakeable(&self) -> Result<Wakeable>;

    /// It changes when the configuration does.
    fn edition(&self) -> u64 {
        0
    }

    /// That of the hosts to which the configuration pins it.
    fn label(&self, _agent: &str) -> Result<Option<String>> {
        Ok(None)
    }

    /// Its files, if they are in memory.
    fn memory(&self, _agent: &str) -> Option<MemoryWorkspace> {
        None
    }

    fn check_name(&self, agent: &str) -> Result<()> {
        check_agent_name(agent)
    }
}

/// One tenant's agents. Only the ledger and the registry know which.
#[derive(Clone)]
pub(crate) struct Agents {
    pub ledger: Ledger,
    pub registry: Arc<dyn AgentRegistry>,
    pub done_check: Option<DoneCheck>,
    pub shells: Arc<Shells>,
    pub workspaces: Arc<Workspaces>,
    pub folders: Folders,
    pub runs: Arc<Runs>,
    pub running: Arc<RunningAgents>,
}

impl Agents {
    pub fn tenant(&self) -> &Tenant {
        &self.ledger.tenant
    }

    pub async fn with_runs<T: Send + 'static>(
        &self,
        body: impl FnOnce(&RunStore) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.runs.with(self.tenant(), body).await
    }

    /// As far as that can be told.
    pub fn wakeable(&self) -> Wakeable {
        self.registry.wakeable().unwrap_or_else(|_| Arc::new(|_| false))
    }

    pub fn has_runner(&self, agent: &str) -> bool {
        self.wakeable()(agent)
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

//! What turnbox keeps on disk for itself. Nothing is opened until it is needed.

#![allow(clippy::disallowed_methods, reason = "these are turnbox's own files, not the workspace's")]

mod approvals;
mod blob;
mod database;
mod journal;
mod ledger;
mod lock;
mod plugins;
mod record;
mod scratch;
mod shadow;
mod spools;
mod standing;
mod tokens;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) use self::approvals::Approvals;
use self::database::{Database, Layout};
pub(crate) use self::journal::Journal;
pub use self::ledger::WakeReason;
pub(crate) use self::ledger::{
    Account, Author, Call, Chat, Checklist, Errand, Id, Item, Ledger, Lock, Mark, Plan, Post,
    Progress, Subtask, Task, Worktree,
};
pub(crate) use self::lock::{Presence, Pulse, WriteLock};
pub(crate) use self::plugins::{Installed, Manifest, PluginFolder, Tool};
pub(crate) use self::record::{ChangeId, Entry, Hash, Hashing, Header, Origin, State, hash};
pub(crate) use self::scratch::Scratch;
pub(crate) use self::shadow::{Checkpoint, Extras, Import, Object, Occasion, Shadow, Tree};
pub(crate) use self::spools::{Spool, Spools};
pub(crate) use self::standing::Standing;
pub(crate) use self::tokens::Tokens;
use crate::error::{Error, ErrorCode, Result, fail};
use crate::os;

const JOURNAL: Layout = Layout {
    name: "journal",
    version: 1,
    schema: include_str!("schema.sql"),
    loss: "the workspace's files are not affected",
};

/// How long to wait for another process to finish writing.
const PATIENCE: Duration = Duration::from_secs(60);

/// How much the store keeps, across all workspaces. The oldest goes first.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Retention {
    pub changes: u32,
    pub journal_bytes: u64,
    pub checkpoint_bytes: u64,
}

pub(crate) struct Store {
    folder: PathBuf,
    checkpoints: PathBuf,
    retention: Retention,
    journal: Database,
    ledger: Database,
}

impl Store {
    pub fn new(folder: PathBuf, checkpoints: PathBuf, retention: Retention) -> Self {
        let [journal, ledger] =
            [JOURNAL, ledger::LAYOUT].map(|layout| Database::new(folder.clone(), layout));
        Self { folder, checkpoints, retention, journal, ledger }
    }

    /// Uses the journal of the workspace whose real path is `workspace`.
    pub fn journal<T>(
        &self,
        workspace: &str,
        body: impl FnOnce(&Journal<'_>) -> Result<T, Failure>,
    ) -> Result<T> {
        self.journal
            .with(|connection| body(&Journal { connection, workspace, retention: self.retention }))
    }
}

/// Refuses what a later turnbox stored, rather than misread or damage it.
pub(crate) fn refuse_newer(path: &Path, found: u32, known: u32) -> Result<()> {
    if found > known {
        fail!(
            Unavailable,
            "{} has format {found}, and this turnbox knows only up to {known}. Upgrade turnbox, or \
             set TURNBOX_HOME to another folder.",
            path.display()
        );
    }
    Ok(())
}

/// Says that one of turnbox's own files cannot be used.
pub(crate) fn unusable(path: &Path, cause: &std::io::Error) -> Error {
    ErrorCode::Unavailable.because(format!(
        "turnbox cannot keep its state in {}: {cause}. Make room or permission there, or set \
         TURNBOX_HOME to another folder.",
        path.display()
    ))
}

pub(crate) fn create_folder(path: &Path) -> Result<()> {
    os::create_private_folder(path).map_err(|cause| unusable(path, &cause))
}

/// Writes one of turnbox's own files so that a reader finds the old one or the new one, whole.
pub(crate) fn replace_file(path: &Path, content: &[u8]) -> std::io::Result<()> {
    let temporary = path.with_extension(os::unique_id());
    let write = || {
        let mut file = os::private_file().write(true).create_new(true).open(&temporary)?;
        file.write_all(content)?;
        file.sync_all()?;
        std::fs::rename(&temporary, path)
    };
    write().inspect_err(|_| drop(std::fs::remove_file(&temporary)))
}

/// An error inside a database, before SQLite's are put into words.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Database(#[from] rusqlite::Error),
    #[error(transparent)]
    Other(#[from] Error),
}

//! What turnbox keeps on disk about workspaces: locks and shadow repositories, and a journal's records.

#![allow(clippy::disallowed_methods, reason = "these are turnbox's own files, not the workspace's")]

mod change;
mod folders;
pub mod git_format;
mod journal;
pub mod lock;
mod own_files;
mod record;
mod shadow;

use std::path::PathBuf;
use std::time::Duration;

use turnbox_gate::{Limits, Tenant};

pub use self::change::{Change, ChangeKind};
pub use self::folders::Folders;
pub use self::journal::{Journal, Replaced, Written};
pub use self::lock::{AtWork, WriteLock};
pub use self::own_files::{
    create_folder, parse_versioned, read_file, read_versioned, refuse_newer, replace_file, unusable,
};
pub use self::record::{
    ChangeId, Entry, Hash, Hashing, Header, Origin, RunStep, State, Step, hash,
};
pub use self::shadow::{Checkpoint, Extras, Object, Shadow, Span, Tree, Trigger};

/// How long to wait for another process to finish writing.
pub const LOCK_TIMEOUT: Duration = Duration::from_secs(60);

/// Gives the journal of the workspace with this real path, as a tenant sees it.
type OpenJournal = dyn Fn(&str, &Tenant) -> Box<dyn Journal> + Send + Sync;

/// Nothing is opened until it is needed.
pub struct Store {
    folder: PathBuf,
    checkpoints: PathBuf,
    checkpoint_bytes: u64,
    pub journal_of: Box<OpenJournal>,
}

impl Store {
    pub fn new(
        folders: &Folders,
        limits: &Limits,
        journal_of: impl Fn(&str, &Tenant) -> Box<dyn Journal> + Send + Sync + 'static,
    ) -> Self {
        Self {
            folder: folders.store(),
            checkpoints: folders.checkpoints(),
            checkpoint_bytes: limits.total_checkpoint_bytes,
            journal_of: Box::new(journal_of),
        }
    }
}

//! What turnbox keeps on disk for itself. Nothing is opened until it is needed.

#![allow(clippy::disallowed_methods, reason = "these are turnbox's own files, not the workspace's")]

mod approvals;
mod blob;
mod journal;
mod lock;
mod plugins;
mod record;
mod scratch;
mod shadow;
mod spools;
mod tokens;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rusqlite::Connection;

pub(crate) use self::approvals::Approvals;
pub(crate) use self::journal::Journal;
pub(crate) use self::lock::{Presence, WriteLock};
pub(crate) use self::plugins::{Installed, Manifest, PluginFolder, Tool};
pub(crate) use self::record::{ChangeId, Entry, Hash, Hashing, Header, Origin, State, hash};
pub(crate) use self::scratch::Scratch;
pub(crate) use self::shadow::{Checkpoint, Extras, Import, Object, Occasion, Shadow, Tree};
pub(crate) use self::spools::{Spool, Spools};
pub(crate) use self::tokens::Tokens;
use crate::error::{Error, ErrorCode, Result, fail};
use crate::os;

const SCHEMA_VERSION: u32 = 1;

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
    connection: Mutex<Option<Connection>>,
}

impl Store {
    pub fn new(folder: PathBuf, checkpoints: PathBuf, retention: Retention) -> Self {
        Self { folder, checkpoints, retention, connection: Mutex::default() }
    }

    /// Uses the journal of the workspace whose real path is `workspace`.
    pub fn journal<T>(
        &self,
        workspace: &str,
        body: impl FnOnce(&Journal<'_>) -> Result<T, Failure>,
    ) -> Result<T> {
        let mut slot = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let connection = match &mut *slot {
            Some(connection) => connection,
            empty => empty.insert(self.open().map_err(|failure| self.explain(failure))?),
        };
        let journal = Journal { connection, workspace, retention: self.retention };
        body(&journal).map_err(|failure| self.explain(failure))
    }

    fn database(&self) -> PathBuf {
        self.folder.join("journal.db")
    }

    fn open(&self) -> Result<Connection, Failure> {
        // SQLite does not wait for another process that is turning on its log.
        let _setting_up = lock::exclusive(&self.folder, "setup")?;
        let connection = Connection::open(self.database())?;
        connection.busy_timeout(PATIENCE)?;
        let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        refuse_newer(&self.database(), version, SCHEMA_VERSION)?;
        if version == 0 {
            connection.execute_batch(&format!(
                "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;
                 BEGIN; {} PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;",
                include_str!("schema.sql"),
            ))?;
        }
        // A small log is soon reused, and syncing a file that does not grow is much cheaper.
        connection.execute_batch(
            "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 256;
             PRAGMA journal_size_limit = 4194304;",
        )?;
        Ok(connection)
    }

    fn explain(&self, failure: Failure) -> Error {
        use rusqlite::ErrorCode as Sqlite;
        let cause = match failure {
            Failure::Other(error) => return error,
            Failure::Database(cause) => cause,
        };
        let (code, next) = match cause.sqlite_error_code() {
            Some(Sqlite::DatabaseBusy) => (ErrorCode::Busy, "Another process holds it; try again"),
            Some(Sqlite::DiskFull) => (ErrorCode::Unavailable, "Free some space on its disk"),
            Some(Sqlite::DatabaseCorrupt | Sqlite::NotADatabase) => (
                ErrorCode::Unavailable,
                "Move it aside to start a new journal; the workspace's files are not affected",
            ),
            _ => {
                (ErrorCode::Unavailable, "Make it writable, or set TURNBOX_HOME to another folder")
            }
        };
        let path = self.database();
        code.because(format!("The journal at {} cannot be used: {cause}. {next}.", path.display()))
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

/// An error inside [`Store::journal`], before the database's are put into words.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Database(#[from] rusqlite::Error),
    #[error(transparent)]
    Other(#[from] Error),
}

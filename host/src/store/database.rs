//! An SQLite file that is opened when first used, and whose errors are put into words.

use std::path::PathBuf;
use std::sync::Mutex;

use rusqlite::Connection;

use super::{Failure, PATIENCE, lock, refuse_newer};
use crate::error::{Error, ErrorCode, Result};

pub(super) struct Layout {
    pub name: &'static str,
    pub version: u32,
    pub schema: &'static str,
    /// What starting afresh costs.
    pub loss: &'static str,
}

pub(super) struct Database {
    folder: PathBuf,
    layout: Layout,
    connection: Mutex<Option<Connection>>,
}

impl Database {
    pub fn new(folder: PathBuf, layout: Layout) -> Self {
        Self { folder, layout, connection: Mutex::default() }
    }

    pub fn with<T>(&self, body: impl FnOnce(&Connection) -> Result<T, Failure>) -> Result<T> {
        let mut slot = crate::sync::lock(&self.connection);
        let connection = match &mut *slot {
            Some(connection) => connection,
            empty => empty.insert(self.open().map_err(|failure| self.explain(failure))?),
        };
        body(connection).map_err(|failure| self.explain(failure))
    }

    fn path(&self) -> PathBuf {
        self.folder.join(self.layout.name).with_extension("db")
    }

    fn open(&self) -> Result<Connection, Failure> {
        let Layout { version, schema, .. } = self.layout;
        // SQLite does not wait for another process that is turning on its log.
        let _setting_up = lock::exclusive(&self.folder, "setup")?;
        let connection = Connection::open(self.path())?;
        connection.busy_timeout(PATIENCE)?;
        connection.set_prepared_statement_cache_capacity(64);
        let found: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        refuse_newer(&self.path(), found, version)?;
        if found == 0 {
            connection.execute_batch(&format!(
                "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;
                 BEGIN; {schema} PRAGMA user_version = {version}; COMMIT;"
            ))?;
        }
        // A small log is soon reused, and syncing a file that does not grow is much cheaper.
        connection.execute_batch(
            "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 256;
             PRAGMA journal_size_limit = 4194304;",
        )?;
        Ok(connection)
    }

    pub fn explain(&self, failure: Failure) -> Error {
        use rusqlite::ErrorCode as Sqlite;
        let Layout { name, loss, .. } = self.layout;
        let cause = match failure {
            Failure::Other(error) => return error,
            Failure::Database(cause) => cause,
        };
        let start_afresh = format!("Move it aside to start a new {name}; {loss}");
        let (code, next) = match cause.sqlite_error_code() {
            Some(Sqlite::DatabaseBusy) => (ErrorCode::Busy, "Another process holds it; try again"),
            Some(Sqlite::DiskFull) => (ErrorCode::Unavailable, "Free some space on its disk"),
            Some(Sqlite::DatabaseCorrupt | Sqlite::NotADatabase) | None => {
                (ErrorCode::Unavailable, &*start_afresh)
            }
            _ => {
                (ErrorCode::Unavailable, "Make it writable, or set TURNBOX_HOME to another folder")
            }
        };
        code.because(format!(
            "The {name} at {} cannot be used: {cause}. {next}.",
            self.path().display()
        ))
    }
}

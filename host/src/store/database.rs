//! An SQLite file that is opened when first used, and whose errors are put into words.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;
use rusqlite_migration::{M, Migrations};
use turnbox_core::store::{LOCK_TIMEOUT, lock, refuse_newer};
use turnbox_gate::{Error, ErrorCode, Result, Tenant, error};

use crate::os;

/// An error inside a database, before SQLite's are put into words.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Database(#[from] rusqlite::Error),
    #[error(transparent)]
    Other(#[from] Error),
}

pub(super) struct Layout {
    pub name: &'static str,
    /// The SQL that makes each version of the format from the one before.
    pub migrations: &'static [&'static str],
    /// The SQL that each connection begins with.
    pub views: &'static str,
    /// What starting afresh costs.
    pub loss: &'static str,
}

pub(super) struct Database {
    folder: PathBuf,
    layout: Layout,
    connection: Mutex<Option<Connection>>,
    /// Whose key the SQL function `tenant()` gives. It is set while the connection is held.
    tenant: Arc<Mutex<Tenant>>,
}

impl Database {
    pub fn new(folder: PathBuf, layout: Layout) -> Self {
        Self { folder, layout, connection: Mutex::default(), tenant: Arc::default() }
    }

    pub fn with<T>(
        &self,
        tenant: &Tenant,
        body: impl FnOnce(&Connection) -> Result<T, Failure>,
    ) -> Result<T> {
        let mut slot = self.connection.lock();
        self.tenant.lock().clone_from(tenant);
        let connection = match &mut *slot {
            Some(connection) => connection,
            empty => empty.insert(self.open().map_err(|failure| self.explain(failure))?),
        };
        body(connection).map_err(|failure| self.explain(failure))
    }

    /// Whether it is open with a write-ahead log, so that no read waits.
    pub fn has_log(&self) -> bool {
        let mode = |it: &Connection| {
            it.prepare_cached("PRAGMA journal_mode")?.query_row([], |row| row.get::<_, String>(0))
        };
        self.connection.lock().as_ref().is_some_and(|it| mode(it).is_ok_and(|mode| mode == "wal"))
    }

    /// Whether it is open, and nobody else is writing.
    pub fn is_unlocked(&self) -> bool {
        let probe = |it: &Connection| {
            it.busy_timeout(Duration::ZERO)?;
            let taken = it.execute_batch("BEGIN IMMEDIATE; ROLLBACK");
            it.busy_timeout(LOCK_TIMEOUT).and(taken)
        };
        self.connection.lock().as_ref().is_some_and(|connection| probe(connection).is_ok())
    }

    /// Moves the log into the database, which syncs both.
    pub fn empty_log(&self) {
        let _ = self
            .with(&Tenant::default(), |it| Ok(it.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")?));
    }

    fn path(&self) -> PathBuf {
        self.folder.join(self.layout.name).with_extension("db")
    }

    fn open(&self) -> Result<Connection, Failure> {
        let migrations = self.layout.migrations;
        // SQLite does not wait for another process that is turning on its log.
        let _setting_up = lock::exclusive(&self.folder, "setup")?;
        let mut connection = Connection::open(self.path())?;
        connection.busy_timeout(LOCK_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(64);
        let found: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        refuse_newer(&self.path(), found.into(), migrations.len() as u32)?;
        // On macOS, a plain sync leaves the data in the drive's own cache.
        connection.pragma_update(None, "fullfsync", true)?;
        if found == 0 {
            connection.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
        }
        if os::is_on_network_disk(&self.folder) {
            // A write-ahead log needs shared memory. It can be left only by a process that is alone.
            let _ = connection.pragma_update(None, "journal_mode", "TRUNCATE");
        } else if found == 0 {
            connection.pragma_update(None, "journal_mode", "WAL")?;
        }
        let migrations = Migrations::from_iter(migrations.iter().map(|sql| M::up(sql)));
        migrations.to_latest(&mut connection).map_err(|cause| match cause {
            rusqlite_migration::Error::RusqliteError { err, .. } => Failure::Database(err),
            other => {
                error!(Internal, "{} cannot be migrated: {other}.", self.path().display()).into()
            }
        })?;
        // A small log is soon reused, and syncing a file that does not grow is much cheaper.
        connection.execute_batch(
            "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 256;
             PRAGMA journal_size_limit = 4194304;",
        )?;
        let (tenant, flags) = (self.tenant.clone(), FunctionFlags::SQLITE_DETERMINISTIC);
        connection.create_scalar_function("tenant", 0, flags, move |_| {
            Ok(tenant.lock().key().to_owned())
        })?;
        connection.execute_batch(self.layout.views)?;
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
            // SQLite calls it an I/O error if there is no room for the files beside the database.
            Some(code) if code == Sqlite::DiskFull || os::is_disk_full(&self.folder) => {
                (ErrorCode::Unavailable, "Its disk is full; free some space there")
            }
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

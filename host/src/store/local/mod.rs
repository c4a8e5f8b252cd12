//! The store in the state folder, for the hosts of one machine: SQLite, small files, and the system's locks.

mod connection;
mod files;

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use notify::{RecursiveMode, Watcher};
use rusqlite::TransactionBehavior::{Deferred, Immediate};
use turnbox_core::store::{Folders, create_folder, lock};
use turnbox_gate::{Result, Tenant};

use self::connection::Sqlite;
use super::Lease;
use super::backend::{Backend, Documents, Held, Purpose};
use super::changes::{Changes, RECHECK};
use super::database::{Database, Layout};
use super::sql::Connection;
use crate::os;

const LEDGER: Layout = Layout {
    name: "ledger",
    migrations: &[
        include_str!("ledger-1.sql"),
        include_str!("ledger-2.sql"),
        include_str!("ledger-3.sql"),
        include_str!("ledger-4.sql"),
        include_str!("ledger-5.sql"),
        include_str!("ledger-6.sql"),
        include_str!("ledger-7.sql"),
    ],
    views: include_str!("one-tenant.sql"),
    loss: "chats, notes, stored values, tasks and pending wakes are then lost",
};

const RUNS: Layout = Layout {
    name: "runs",
    migrations: &[include_str!("runs-1.sql"), include_str!("runs-2.sql")],
    views: "",
    loss: "past and paused runs, and pending approvals, are then lost",
};

/// An event does not say what it is about, so subscribers here hear of all.
const UNKNOWN: &str = "";

pub(super) struct Local {
    folders: Folders,
    /// The ledger has two connections, so that no read waits for a write.
    reader: Database,
    writer: Database,
    runs: Database,
    host_lock: OnceLock<Result<HostLock>>,
    changes: Arc<Changes>,
    watcher: OnceLock<Option<notify::RecommendedWatcher>>,
}

/// The system releases it when the host ends.
struct HostLock {
    id: String,
    path: PathBuf,
    _held: File,
}

impl Drop for HostLock {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

impl Local {
    pub fn new(folders: Folders, changes: Arc<Changes>) -> Self {
        let [reader, writer, runs] =
            [LEDGER, LEDGER, RUNS].map(|layout| Database::new(folders.store(), layout));
        let (host_lock, watcher) = Default::default();
        Self { folders, reader, writer, runs, host_lock, changes, watcher }
    }

    fn is_host_up(&self, id: &str) -> bool {
        let path = lock::lock_path(&self.folders.store(), id);
        match File::open(&path) {
            Ok(file) if file.try_lock_shared().is_ok() => {
                let _ = std::fs::remove_file(path);
                false
            }
            Err(cause) => cause.kind() != std::io::ErrorKind::NotFound,
            Ok(_) => true,
        }
    }

    fn changes_folder(&self) -> PathBuf {
        self.folders.store().join("changes")
    }

    fn announce(&self) {
        self.changes.tell(Some(UNKNOWN));
        // The folder is there only if some host has subscribed.
        let mut options = File::options();
        let file = options
            .write(true)
            .create(true)
            .truncate(false)
            .open(self.changes_folder().join("latest"));
        let _ = file.and_then(|mut file| file.write(b"\n"));
    }
}

impl Backend for Local {
    fn transaction(
        &self,
        purpose: Purpose,
        tenant: &Tenant,
        body: &mut dyn FnMut(&dyn Connection) -> Result<()>,
    ) -> Result<()> {
        let (database, behaviour) = match purpose {
            Purpose::ReadLedger => (&self.reader, Deferred),
            Purpose::WriteLedger => (&self.writer, Immediate),
            Purpose::ReadRuns => (&self.runs, Deferred),
            Purpose::WriteRuns { .. } => (&self.runs, Immediate),
        };
        database.with(tenant, |connection| {
            let is_synced = purpose == Purpose::WriteRuns { is_synced: true };
            let _synced = is_synced.then(|| {
                scopeguard::guard((), |()| {
                    _ = connection.execute_batch("PRAGMA synchronous = NORMAL")
                })
            });
            if is_synced {
                connection.execute_batch("PRAGMA synchronous = FULL")?;
            }
            let transaction = rusqlite::Transaction::new_unchecked(connection, behaviour)?;
            let sqlite = Sqlite { local: self, database, connection, has_news: false.into() };
            body(&sqlite)?;
            transaction.commit()?;
            if sqlite.has_news.get() {
                self.announce();
            }
            Ok(())
        })
    }

    fn documents(
        &self,
        lock: Option<&str>,
        body: &mut dyn FnMut(&dyn Documents) -> Result<()>,
    ) -> Result<()> {
        let lock = lock.map(|name| lock::exclusive(&self.folders.store(), name)).transpose()?;
        body(&self.folders).map(|()| lock.iter().for_each(|_| self.announce()))
    }

    fn lease(&self) -> Result<Lease> {
        let take = || {
            let (store, id) = (self.folders.store(), format!("{}.host", os::unique_id()));
            let path = lock::lock_path(&store, &id);
            Ok(HostLock { _held: lock::exclusive(&store, &id)?, path, id })
        };
        let own = self.host_lock.get_or_init(take).as_ref().map_err(Clone::clone)?;
        Ok(Lease { host: own.id.clone(), contact: None })
    }

    fn is_own(&self, host: &str) -> bool {
        matches!(self.host_lock.get(), Some(Ok(own)) if own.id == host)
    }

    fn expire_leases(&self) -> Result<Option<Duration>> {
        Ok(Some(RECHECK))
    }

    fn hold(&self, name: &str) -> Option<Held> {
        let file = lock::open(&self.folders.store(), name).ok()?;
        lock::wait_for_lock("".as_ref(), || file.try_lock_shared()).ok()?.ok()?;
        Some(Box::new(file))
    }

    fn hold_alone(&self, name: &str) -> Option<Held> {
        Some(Box::new(lock::exclusive_if_free(&self.folders.store(), name)?))
    }

    fn listen(&self) {
        self.watcher.get_or_init(|| {
            let (folder, changes) = (self.changes_folder(), self.changes.clone());
            create_folder(&folder).ok()?;
            let mut watcher =
                notify::recommended_watcher(move |_| changes.tell(Some(UNKNOWN))).ok()?;
            watcher.watch(&folder, RecursiveMode::NonRecursive).ok().map(|()| watcher)
        });
    }

    fn is_free(&self, purpose: Purpose) -> bool {
        match purpose {
            Purpose::WriteLedger => self.writer.has_log() && self.writer.is_unlocked(),
            _ => self.reader.has_log(),
        }
    }

    fn tidy(&self) {
        self.writer.empty_log();
    }
}

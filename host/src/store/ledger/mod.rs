//! What hosts share: chats, wakes, tasks, notes, worktrees, locks, agents' settings, tokens and approvals.
//!
//! Each operation is async and whole: one transaction, or one document replaced. A tenant's writes go in
//! order to a thread, and reads to another, so that no read waits for a writer. A write is made even if
//! its future is dropped. In a state folder, the few small steps of every message are made on the
//! caller's thread if nothing is in their way, since handing one over takes longer than making it.

mod accounts;
mod approvals;
mod chats;
mod claims;
mod corrections;
mod hosts;
mod id;
mod line;
mod plans;
mod questions;
mod queue;
mod records;
mod repository;
mod settings;
mod stored;
mod tasks;
mod tokens;
mod transaction;
mod turns;
mod worker;

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use futures_channel::oneshot;
use futures_util::future::join_all;
use parking_lot::Mutex;
use turnbox_core::store::Folders;
use turnbox_gate::{Limits, Result, Tenant, error};

pub(crate) use self::accounts::Actor;
pub(crate) use self::approvals::Approval;
#[cfg(all(feature = "cli", feature = "postgres"))]
pub(super) use self::approvals::approval_folders;
pub(crate) use self::chats::{Outgoing, Sender};
pub(crate) use self::claims::{ClaimedWake, TAKEN_OVER};
pub(crate) use self::id::Id;
pub(crate) use self::line::Place;
pub(crate) use self::queue::Wakeable;
pub use self::records::WakeReason;
pub(crate) use self::records::*;
pub(crate) use self::repository::MAX_LOCKS;
pub(crate) use self::settings::{AgentSettings, SETTINGS_FOLDER, restored, stored};
pub(crate) use self::tokens::TOKENS_FOLDER;
use self::transaction::Transaction;
pub(crate) use self::turns::{Ending, Sleep, WakeWhen};
use self::worker::{Size, Worker};
use super::backend::{Backend, Purpose};
use super::changes::Changes;
use super::local::Local;
use super::sql::Sql;
use super::{Documents, Observer};
use crate::os;

pub(crate) type Clock = Box<dyn Fn() -> SystemTime + Send + Sync>;

/// One tenant's part of the ledger. Clones are the same.
#[derive(Clone)]
pub(crate) struct Ledger {
    shared: Arc<Shared>,
    pub tenant: Tenant,
}

/// What a ledger is made with.
#[derive(Default)]
pub(crate) struct LedgerSettings {
    pub clock: Option<Clock>,
    #[cfg(feature = "postgres")]
    pub postgres: Option<super::Postgres>,
}

struct Shared {
    backend: Arc<dyn Backend>,
    is_remote: bool,
    folders: Folders,
    label: Option<String>,
    folder_id: OnceLock<String>,
    limits: Arc<Limits>,
    clock: Option<Clock>,
    writers: Vec<Worker>,
    readers: Vec<Worker>,
    reads: AtomicUsize,
    changes: Arc<Changes>,
    observer: Arc<OnceLock<Box<dyn Observer>>>,
    /// Those that this host has made, and has yet to release.
    claims: Mutex<HashSet<claims::ClaimKey>>,
}

impl Ledger {
    pub fn new(folders: Folders, limits: Arc<Limits>, settings: LedgerSettings) -> Result<Self> {
        let (changes, observer): (Arc<Changes>, Arc<OnceLock<_>>) = Default::default();
        #[cfg(feature = "postgres")]
        let (label, server) = match settings.postgres {
            Some(it) => (
                it.label.clone(),
                Some(super::postgres::Server::new(it, changes.clone(), observer.clone())?),
            ),
            None => (None, None),
        };
        #[cfg(not(feature = "postgres"))]
        let (label, server) = (None, None::<Local>);
        let (is_remote, threads) = (server.is_some(), if server.is_some() { 4 } else { 1 });
        let backend: Arc<dyn Backend> = match server {
            Some(server) => Arc::new(server),
            None => Arc::new(Local::new(folders.clone(), changes.clone())),
        };
        let [writers, readers] = [Purpose::WriteLedger, Purpose::ReadLedger]
            .map(|purpose| (0..threads).map(|_| Worker::new(backend.clone(), purpose)).collect());
        let (folder_id, reads, claims) = Default::default();
        let shared = Arc::new(Shared {
            backend,
            is_remote,
            folders,
            label,
            folder_id,
            limits,
            clock: settings.clock,
            writers,
            readers,
            reads,
            changes,
            observer,
            claims,
        });
        Ok(Self { shared, tenant: Tenant::default() })
    }

    pub fn of(&self, tenant: &Tenant) -> Self {
        Self { shared: self.shared.clone(), tenant: tenant.clone() }
    }

    /// Whether it is in a database that other machines may share.
    pub fn is_remote(&self) -> bool {
        self.shared.is_remote
    }

    /// Fails if it cannot be read now.
    pub async fn check(&self) -> Result<()> {
        self.read(|sql| sql.count::<WakeRecord>("id = 0", ())).await?;
        self.on(self.reader(), Size::Any, |ledger| ledger.backend().check_listening()).await
    }

    /// Copies what its state folder has to its database.
    #[cfg(feature = "cli")]
    pub async fn copy_in(&self) -> Result<super::Copied> {
        self.on(self.writer(), Size::Any, |it| it.backend().copy_in(it, &it.shared.folders)).await
    }

    /// Waits for the writes that have been asked for so far.
    pub async fn flush(&self) {
        join_all(self.shared.writers.iter().map(|it| self.on(it, Size::Any, |_| Ok(())))).await;
    }

    pub(super) fn backend(&self) -> &(dyn Backend + 'static) {
        &*self.shared.backend
    }

    fn writer(&self) -> &Worker {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(self.tenant.key());
        &self.shared.writers[hash as usize % self.shared.writers.len()]
    }

    fn reader(&self) -> &Worker {
        let Shared { readers, reads, .. } = &*self.shared;
        &readers[reads.fetch_add(1, Ordering::Relaxed) % readers.len()]
    }

    fn read<T, F>(&self, body: F) -> impl Future<Output = Result<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Transaction<'_>) -> Result<T> + Send + 'static,
    {
        self.read_sized(Size::Any, body)
    }

    fn read_sized<T, F>(&self, size: Size, body: F) -> impl Future<Output = Result<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Transaction<'_>) -> Result<T> + Send + 'static,
    {
        self.on(self.reader(), size, |ledger| ledger.transaction(Purpose::ReadLedger, body))
    }

    /// Makes all of `body`'s changes, or if it fails none. No other host writes the tenant's meanwhile.
    fn write<T, F>(&self, body: F) -> impl Future<Output = Result<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Transaction<'_>) -> Result<T> + Send + 'static,
    {
        self.write_sized(Size::Any, body)
    }

    fn write_sized<T, F>(&self, size: Size, body: F) -> impl Future<Output = Result<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Transaction<'_>) -> Result<T> + Send + 'static,
    {
        self.on(self.writer(), size, |ledger| ledger.transaction(Purpose::WriteLedger, body))
    }

    /// Reading a small file is quicker than handing that to a thread.
    async fn read_documents<T: Send + 'static>(
        &self,
        body: impl FnOnce(&dyn Documents) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        match self.is_remote() {
            true => {
                self.on(self.reader(), Size::Any, |it| it.backend().with_documents(None, body))
                    .await
            }
            false => self.backend().with_documents(None, body),
        }
    }

    /// It waits behind no write to the ledger.
    async fn change_documents<T: Send + 'static>(
        &self,
        lock: String,
        body: impl FnOnce(&dyn Documents) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let ledger = self.clone();
        os::unblock(move || ledger.backend().with_documents(Some(&lock), body)).await
    }

    fn on<T, F>(
        &self,
        worker: &Worker,
        size: Size,
        job: F,
    ) -> impl Future<Output = Result<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Self) -> Result<T> + Send + 'static,
    {
        let (ledger, (sender, result)) = (self.clone(), oneshot::channel());
        worker.run(size, move || {
            let result = job(&ledger);
            drop(ledger);
            drop(sender.send(result));
        });
        let stopped = |_| error!(Internal, "The ledger's thread has stopped. Please report this.");
        async move { result.await.map_err(stopped)? }
    }

    /// One transaction, on this thread.
    pub(super) fn with_sql<T>(
        &self,
        purpose: Purpose,
        body: impl FnOnce(Sql<'_>) -> Result<T>,
    ) -> Result<T> {
        self.backend().with(purpose, &self.tenant, |connection| {
            let own =
                |clock: &Clock| millis(clock().duration_since(UNIX_EPOCH).unwrap_or_default());
            let now = self.shared.clock.as_ref().map_or_else(|| connection.now(), own);
            body(Sql { connection, now })
        })
    }

    fn transaction<T>(
        &self,
        purpose: Purpose,
        body: impl FnOnce(&Transaction<'_>) -> Result<T>,
    ) -> Result<T> {
        self.with_sql(purpose, |sql| {
            let (limits, touched) = (&*self.shared.limits, Default::default());
            let transaction = Transaction { ledger: self, limits, sql, touched };
            body(&transaction).and_then(|value| transaction.line_up().map(|()| value))
        })
    }
}

pub(super) fn millis(time: Duration) -> i64 {
    // Far from overflowing when added to the present.
    time.as_millis().min(1 << 50) as i64
}

/// A time in the ledger, as RFC 3339.
pub(crate) fn shown_time(millis: i64) -> String {
    const LATEST: i64 = 253_402_300_799_000;
    let time = UNIX_EPOCH + Duration::from_millis(millis.clamp(0, LATEST) as u64);
    humantime::format_rfc3339_seconds(time).to_string()
}

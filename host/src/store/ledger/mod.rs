//! What hosts share: chats, wakes, tasks, notes, worktrees, locks, agents' settings, tokens and approvals.
//!
//! Each operation is async and whole: one transaction, or one file replaced. Writes go in order to a
//! thread of their own, and reads to another, so that no read waits for a writer. A write is made
//! even if its future is dropped. The few small writes of every message are made on the caller's
//! thread if nothing is in their way, since handing one over takes longer than making it.

mod accounts;
mod approvals;
mod chats;
mod corrections;
mod host_lock;
mod id;
mod plans;
mod questions;
mod queue;
mod records;
mod repository;
mod settings;
mod stored;
mod subscription;
mod tasks;
mod tokens;
mod transaction;
mod turns;
mod worker;

use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use futures_channel::oneshot;
use rusqlite::TransactionBehavior::{self, Deferred, Immediate};
use tokio::sync::watch;
use turnbox_core::store::Folders;
use turnbox_gate::{Limits, Result, Tenant, error};

pub(crate) use self::accounts::Actor;
pub(crate) use self::approvals::Approval;
pub(crate) use self::chats::{Outgoing, Sender};
use self::host_lock::HostLock;
pub(crate) use self::id::Id;
pub(crate) use self::queue::ClaimedWake;
pub use self::records::WakeReason;
pub(crate) use self::records::*;
pub(crate) use self::repository::MAX_LOCKS;
pub(crate) use self::settings::{AgentSettings, restored, stored};
pub(crate) use self::subscription::Subscription;
use self::transaction::Transaction;
pub(crate) use self::turns::{Ending, Sleep, WakeWhen};
use self::worker::{Size, Worker};
use super::database::{Database, Layout};

const LAYOUT: Layout = Layout {
    name: "ledger",
    migrations: &[
        include_str!("ledger-1.sql"),
        include_str!("ledger-2.sql"),
        include_str!("ledger-3.sql"),
        include_str!("ledger-4.sql"),
        include_str!("ledger-5.sql"),
        include_str!("ledger-6.sql"),
    ],
    views: include_str!("one-tenant.sql"),
    loss: "chats, notes, stored values, tasks and pending wakes are then lost",
};

pub(crate) type Clock = Box<dyn Fn() -> SystemTime + Send + Sync>;

/// One tenant's part of the ledger. Clones are the same.
#[derive(Clone)]
pub(crate) struct Ledger {
    shared: Arc<Shared>,
    pub tenant: Tenant,
}

struct Shared {
    folders: Folders,
    limits: Arc<Limits>,
    clock: Option<Clock>,
    writer: Worker,
    reader: Worker,
    host_lock: OnceLock<Result<HostLock>>,
    changes: watch::Sender<()>,
    watcher: OnceLock<Option<notify::RecommendedWatcher>>,
}

impl Ledger {
    pub fn new(folders: Folders, limits: Arc<Limits>, clock: Option<Clock>) -> Self {
        let [writer, reader] =
            [(); 2].map(|()| Worker::new(Database::new(folders.store(), LAYOUT)));
        let (host_lock, changes, watcher) = Default::default();
        let shared = Arc::new(Shared {
            folders,
            limits,
            clock,
            writer,
            reader,
            host_lock,
            changes,
            watcher,
        });
        Self { shared, tenant: Tenant::default() }
    }

    pub fn of(&self, tenant: &Tenant) -> Self {
        Self { shared: self.shared.clone(), tenant: tenant.clone() }
    }

    /// Milliseconds since the Unix epoch.
    pub(super) fn now(&self) -> i64 {
        let now = self.shared.clock.as_ref().map_or_else(SystemTime::now, |clock| clock());
        millis(now.duration_since(UNIX_EPOCH).unwrap_or_default())
    }

    /// Fails if it cannot be read now.
    pub async fn check(&self) -> Result<()> {
        self.read(|sql| sql.count::<WakeRecord>("id = 0", []).map(drop)).await
    }

    /// Waits for the writes that have been asked for so far.
    pub async fn flush(&self) {
        let _ = self.on(&self.shared.writer, Size::Any, |_, _| Ok(())).await;
    }

    fn read<T, F>(&self, body: F) -> impl Future<Output = Result<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Transaction<'_>) -> Result<T> + Send + 'static,
    {
        self.on(&self.shared.reader, Size::Any, |ledger, database| {
            ledger.transaction(database, Deferred, body)
        })
    }

    /// Makes all of `body`'s changes, or if it fails none. No other process writes meanwhile.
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
        self.on(&self.shared.writer, size, |it, database| it.transaction(database, Immediate, body))
    }

    fn on<T, F>(
        &self,
        worker: &Worker,
        size: Size,
        job: F,
    ) -> impl Future<Output = Result<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Self, &Database) -> Result<T> + Send + 'static,
    {
        let (ledger, (sender, result)) = (self.clone(), oneshot::channel());
        worker.run(size, move |database| {
            let result = job(&ledger, database);
            drop(ledger);
            drop(sender.send(result));
        });
        let stopped = |_| error!(Internal, "The ledger's thread has stopped. Please report this.");
        async move { result.await.map_err(stopped)? }
    }

    fn transaction<T>(
        &self,
        database: &Database,
        behaviour: TransactionBehavior,
        body: impl FnOnce(&Transaction<'_>) -> Result<T>,
    ) -> Result<T> {
        database.with(&self.tenant, |connection| {
            let sql = rusqlite::Transaction::new_unchecked(connection, behaviour)?;
            let now = self.now();
            let before = connection.total_changes();
            let limits = &self.shared.limits;
            let value = body(&Transaction { ledger: self, limits, database, connection, now })?;
            sql.commit()?;
            if connection.total_changes() != before {
                self.announce();
            }
            Ok(value)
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

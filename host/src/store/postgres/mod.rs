//! The store in PostgreSQL, for hosts on many machines.
//!
//! Each tenant's writes take turns under an advisory lock, as all do in SQLite, so the ledger's
//! operations are the same code in both. Tenants, the runs and each agent's settings have a lock each.

mod address;
mod connection;
#[cfg(feature = "cli")]
mod copy;
mod presence;
mod schema;
mod text;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use deadpool_postgres::{Manager, Object, Pool};
use parking_lot::Mutex;
use turnbox_gate::{Error, Result, Tenant, error, fail};

use self::address::{Address, Connector};
use self::connection::{Session, cause_of, wait};
use self::presence::Presence;
use super::backend::{Backend, Documents, Held, Purpose};
use super::changes::Changes;
use super::sql::{Connection, Sql};
use super::{Lease, Observer};
use crate::os;

/// The longest to wait for a statement.
const PATIENCE: Duration = Duration::from_secs(30);
/// After a connection could not be made, calls fail at once for this long.
const RETRY: Duration = Duration::from_millis(250);
const MIN_TAKEOVER: Duration = Duration::from_secs(3);
/// Moving an agent takes three.
const MIN_CONNECTIONS: usize = 4;

const READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
const WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";
const WRITE_UNSYNCED: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = off";

/// A PostgreSQL database through which hosts share their agents, for [`HostBuilder::postgres`](crate::HostBuilder::postgres).
#[derive(Clone, derive_more::Debug)]
#[debug("Postgres")]
#[must_use]
pub struct Postgres {
    url: String,
    pub(super) label: Option<String>,
    takeover: Duration,
    connections: usize,
}

impl Postgres {
    /// The database at a URL such as `postgres://user:password@host/database`. Unless that is on this
    /// machine or has `sslmode=disable`, it must speak TLS, with a certificate that the system or `sslrootcert` trusts.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), label: None, takeover: Duration::from_secs(10), connections: 16 }
    }

    /// Names this host, for the agents that are [pinned](crate::Host::pin) to it.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.label = Some(label.into());
        self
    }

    /// Sets how long this host may be silent before others take over its turns: 10 s, and at least 3.
    /// It stops them itself after two thirds of that.
    pub fn takeover(mut self, time: Duration) -> Self {
        self.takeover = time;
        self
    }

    /// Sets the size of its pool: 16, and at least 4. One more connection listens.
    pub fn connections(mut self, most: usize) -> Self {
        self.connections = most;
        self
    }
}

pub(super) struct Server {
    address: Arc<Address>,
    pool: Pool,
    is_migrated: AtomicBool,
    unreachable: Mutex<Option<(Instant, Error)>>,
    /// Those who wait for the runs' lock do so here, and take no connection.
    writing_runs: Mutex<()>,
    presence: Presence,
}

fn unreachable(shown: &str, cause: &(dyn std::error::Error + 'static)) -> Error {
    let cause = cause_of(cause);
    let next = match cause.to_lowercase() {
        it if it.contains("certificate") => "Name its authority with `sslrootcert` in the URL",
        it if it.contains("support tls") => {
            "Turn on its `ssl`, or on a private network add `sslmode=disable` to the URL"
        }
        _ => "Check the URL, or try again once it is up",
    };
    error!(Unavailable, "{shown} cannot be reached: {cause}. {next}.")
}

impl Server {
    /// It connects when it is first used.
    pub fn new(
        Postgres { url, takeover, connections, .. }: Postgres,
        changes: Arc<Changes>,
        observer: Arc<OnceLock<Box<dyn Observer>>>,
    ) -> Result<Self> {
        if !(MIN_TAKEOVER..=Duration::from_secs(3600)).contains(&takeover) {
            fail!(BadRequest, "The time for a takeover must be from 3 s to an hour.");
        }
        if !(MIN_CONNECTIONS..=1000).contains(&connections) {
            fail!(
                BadRequest,
                "A host needs from {MIN_CONNECTIONS} to 1000 connections to PostgreSQL."
            );
        }
        let address = Arc::new(Address::new(&url, &format!("turnbox {}", os::unique_id()))?);
        let manager = Manager::from_connect(
            Default::default(),
            Connector(address.clone()),
            Default::default(),
        );
        let pool = Pool::builder(manager).max_size(connections).build();
        let (is_migrated, unreachable, writing_runs) = Default::default();
        Ok(Self {
            pool: pool.map_err(|cause| error!(Internal, "{cause}."))?,
            presence: Presence::new(address.clone(), takeover, changes, observer),
            address,
            is_migrated,
            unreachable,
            writing_runs,
        })
    }

    fn connect(&self) -> Result<Object> {
        if let Some((_, error)) =
            self.unreachable.lock().as_ref().filter(|it| it.0.elapsed() < RETRY)
        {
            return Err(error.clone());
        }
        wait(self.address.patience, self.pool.get()).map_err(|cause| {
            let error = unreachable(&self.address.shown, &*cause);
            self.unreachable.lock().insert((Instant::now(), error)).1.clone()
        })
    }

    /// `body` ends any transaction that it begins, unless it fails.
    fn with<T>(&self, body: impl FnOnce(&Session<'_>) -> Result<T>) -> Result<T> {
        // Only one that is known to be sound goes back to the pool.
        let client = scopeguard::guard(self.connect()?, |client| drop(Object::take(client)));
        let session = Session::new(&client, &self.address.shown, PATIENCE);
        let result = self.migrate(&session).and_then(|()| body(&session));
        let is_sound = result.is_ok() || session.batch("ROLLBACK").is_ok();
        drop(session);
        if is_sound {
            drop(scopeguard::ScopeGuard::into_inner(client));
        } else {
            // The others may be dead too, and each would take seconds to show it.
            self.pool.retain(|_, _| false);
        }
        result
    }

    fn migrate(&self, session: &Session<'_>) -> Result<()> {
        if !self.is_migrated.load(Ordering::Relaxed) {
            schema::migrate(session, &self.address.shown)?;
            self.is_migrated.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    fn atomically<T>(
        &self,
        (how, lock): (&str, Option<&str>),
        tenant: &Tenant,
        body: impl FnOnce(&Session<'_>) -> Result<T>,
    ) -> Result<T> {
        self.with(|session| {
            schema::refuse_newer(&self.address.shown, session.begin(how, tenant.key(), lock)?)?;
            let value = body(session)?;
            if how == READ { session.batch("COMMIT") } else { session.commit() }.map(|()| value)
        })
    }
}

impl Backend for Server {
    fn transaction(
        &self,
        purpose: Purpose,
        tenant: &Tenant,
        body: &mut dyn FnMut(&dyn Connection) -> Result<()>,
    ) -> Result<()> {
        let ledger = format!("ledger/{}", tenant.key());
        let (kind, _alone) = match purpose {
            Purpose::ReadLedger | Purpose::ReadRuns => ((READ, None), None),
            Purpose::WriteLedger => ((WRITE, Some(&*ledger)), None),
            Purpose::WriteRuns { is_synced } => {
                let how = if is_synced { WRITE } else { WRITE_UNSYNCED };
                ((how, Some("runs")), Some(self.writing_runs.lock()))
            }
        };
        self.atomically(kind, tenant, |session| body(session))
    }

    fn documents(
        &self,
        lock: Option<&str>,
        body: &mut dyn FnMut(&dyn Documents) -> Result<()>,
    ) -> Result<()> {
        match lock {
            Some(_) => self.atomically((WRITE, lock), &Tenant::default(), |session| body(session)),
            None => self.with(|session| body(session)),
        }
    }

    fn lease(&self) -> Result<Lease> {
        self.presence.lease()
    }

    fn is_own(&self, host: &str) -> bool {
        !self.presence.contact.time_left(host).is_zero()
    }

    /// A frozen host's connections are closed with its lease, since they hold its locks.
    fn expire_leases(&self) -> Result<Option<Duration>> {
        let expire = "WITH gone AS (
                DELETE FROM hosts WHERE id IN (SELECT id FROM hosts WHERE until_ms <= now_ms() FOR UPDATE SKIP LOCKED) RETURNING session
            ) SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE application_name IN (SELECT session FROM gone EXCEPT SELECT current_setting('application_name')) AND usename = current_user";
        self.with(|session| {
            let sql = Sql::on(session);
            sql.run(expire, ())?;
            let next = sql.row::<Option<i64>>("SELECT min(until_ms) - now_ms() FROM hosts", ())?;
            Ok(next.flatten().map(|millis| Duration::from_millis(millis.max(10).unsigned_abs())))
        })
    }

    fn hold(&self, name: &str) -> Option<Held> {
        self.presence.hold(name)
    }

    /// It lasts for as long as a transaction may be idle.
    fn hold_alone(&self, name: &str) -> Option<Held> {
        let _ = self.presence.catch_up();
        let shown = self.address.shown.clone();
        let client = scopeguard::guard(
            self.with(|_| Ok(())).and_then(|()| self.connect()).ok()?,
            move |client| {
                if Session::new(&client, &shown, PATIENCE).batch("ROLLBACK").is_err() {
                    drop(Object::take(client));
                }
            },
        );
        let is_free = {
            let session = Session::new(&client, &self.address.shown, PATIENCE);
            session.batch(WRITE).and_then(|()| {
                Sql::on(&session).row("SELECT pg_try_advisory_xact_lock(lock_of(?))", [name])
            })
        };
        (is_free == Ok(Some(true))).then(|| Box::new(client) as _)
    }

    #[cfg(feature = "cli")]
    fn copy_in(
        &self,
        ledger: &super::Ledger,
        from: &turnbox_core::store::Folders,
    ) -> Result<super::Copied> {
        let operator = Tenant::default();
        self.atomically((WRITE, Some("ledger/")), &operator, |session| {
            copy::copy(ledger, from, session)
        })
    }

    fn listen(&self) {
        self.presence.start();
    }

    fn check_listening(&self) -> Result<()> {
        self.presence.catch_up()
    }

    fn leave(&self) {
        self.presence.leave();
    }
}

//! The thread that keeps a host in touch, on one connection: it listens, holds names, and renews the lease.
//!
//! An event comes before the answer to any later renewal, so a host that is in touch has missed none.
//! A host with no work has no lease, and sends nothing.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};

use deadpool_postgres::ClientWrapper;
use parking_lot::Mutex;
use tokio_postgres::AsyncMessage;
use turnbox_gate::{Result, error};

use super::address::{Address, NETWORK_TIMEOUT};
use super::connection::{RUNTIME, SETTINGS, Session, wait};
use super::{RETRY, schema, unreachable};
use crate::os;
use crate::store::changes::{Changes, LOOSE_ENDS};
use crate::store::lease::{Contact, Moment};
use crate::store::ledger::millis;
use crate::store::sql::Sql;
use crate::store::{Held, Lease, Observer};

const RENEWAL: Duration = Duration::from_millis(250);
/// How long the lease is kept once nothing needs it.
const LINGER: Duration = Duration::from_secs(2);

const HOLD: &str = "SELECT pg_advisory_lock_shared(lock_of(?))";
const FREE: &str = "SELECT pg_advisory_unlock_shared(lock_of(?))";

/// It is dropped, or told why the database cannot be used, once the order has been carried out.
type Reply = mpsc::Sender<turnbox_gate::Error>;

enum Order {
    Heard(String),
    /// The connection may have been lost.
    Check,
    Renew(Reply),
    Hold(String, Reply),
    Free(String),
    CatchUp(Reply),
    Leave(Reply),
    Stop,
}

pub(super) struct Presence {
    orders: mpsc::Sender<Order>,
    /// Only this and the thread have it, besides the leases.
    pub contact: Arc<Contact>,
    last_wanted: Arc<Mutex<Instant>>,
    unstarted: Mutex<Option<(Link, mpsc::Receiver<Order>)>>,
}

impl Drop for Presence {
    fn drop(&mut self) {
        let _ = self.orders.send(Order::Stop);
    }
}

impl Presence {
    pub fn new(
        address: Arc<Address>,
        takeover: Duration,
        changes: Arc<Changes>,
        observer: Arc<OnceLock<Box<dyn Observer>>>,
    ) -> Self {
        let (orders, received) = mpsc::channel();
        let contact = Arc::new(Contact { lasts: takeover * 2 / 3, term: Mutex::default() });
        let last_wanted = Arc::new(Mutex::new(Instant::now()));
        let link = Link {
            address,
            takeover,
            changes,
            observer,
            orders: orders.clone(),
            contact: contact.clone(),
            last_wanted: last_wanted.clone(),
            held: HashMap::new(),
            client: None,
            failure: None,
            next: None,
        };
        Self { orders, contact, last_wanted, unstarted: Some((link, received)).into() }
    }

    pub fn start(&self) {
        if let Some((link, orders)) = self.unstarted.lock().take() {
            let thread = std::thread::Builder::new().name("turnbox-presence".to_owned());
            let _ = thread.spawn(move || link.run(&orders));
        }
    }

    fn ask(&self, order: impl FnOnce(Reply) -> Order) -> Result<()> {
        let (reply, failure) = mpsc::channel();
        self.start();
        let _ = self.orders.send(order(reply));
        failure.recv().map_or(Ok(()), Err)
    }

    pub fn lease(&self) -> Result<Lease> {
        let contact = {
            let mut last_wanted = self.last_wanted.lock();
            *last_wanted = Instant::now();
            self.contact.clone()
        };
        if contact.in_touch().is_none() {
            self.ask(Order::Renew)?;
        }
        let slow = || error!(Unavailable, "The database is too slow to answer. Try again.");
        Ok(Lease { host: contact.in_touch().ok_or_else(slow)?, contact: Some(contact) })
    }

    /// While there is no connection it is held from the next on.
    pub fn hold(&self, name: &str) -> Option<Held> {
        let (name, orders) = (name.to_owned(), self.orders.clone());
        let _ = self.ask(|reply| Order::Hold(name.clone(), reply));
        Some(Box::new(scopeguard::guard(name, move |name| drop(orders.send(Order::Free(name))))))
    }

    /// Waits until the names that have been dropped are free. Fails if it has lost its connection.
    pub fn catch_up(&self) -> Result<()> {
        if self.unstarted.lock().is_none() { self.ask(Order::CatchUp) } else { Ok(()) }
    }

    pub fn leave(&self) {
        if self.unstarted.lock().is_none() {
            let _ = self.ask(Order::Leave);
        }
    }
}

struct Link {
    address: Arc<Address>,
    takeover: Duration,
    changes: Arc<Changes>,
    observer: Arc<OnceLock<Box<dyn Observer>>>,
    orders: mpsc::Sender<Order>,
    contact: Arc<Contact>,
    last_wanted: Arc<Mutex<Instant>>,
    /// How often each name is held.
    held: HashMap<String, usize>,
    client: Option<ClientWrapper>,
    /// Why there is none.
    failure: Option<turnbox_gate::Error>,
    /// When to renew the lease, or to connect again.
    next: Option<Instant>,
}

impl Link {
    fn run(mut self, orders: &mpsc::Receiver<Order>) {
        self.connect();
        loop {
            let wait =
                self.next.map_or(Duration::MAX, |it| it.saturating_duration_since(Instant::now()));
            let first = orders.recv_timeout(wait).ok();
            // All that has been heard is taken in before the next renewal.
            for order in first.into_iter().chain(orders.try_iter()).collect::<Vec<_>>() {
                match order {
                    Order::Stop => return self.leave(),
                    order => self.obey(order),
                }
            }
            if self.next.is_some_and(|next| next <= Instant::now()) {
                self.keep_up();
            }
        }
    }

    fn obey(&mut self, order: Order) {
        match order {
            Order::Heard(topic) => {
                let key = topic.strip_prefix(SETTINGS);
                if key.is_some() {
                    self.with(|link, session| link.tell_of_settings(key, session));
                }
                self.changes.tell(key.or(Some(&topic)));
            }
            Order::Check => drop(self.with(|_, session| session.batch(""))),
            Order::Renew(reply) => {
                let has_just_failed = self.client.is_none() && self.next > Some(Instant::now());
                if self.contact.in_touch().is_none() && !has_just_failed {
                    self.keep_up();
                }
                self.obey(Order::CatchUp(reply));
            }
            Order::Hold(name, _reply) => {
                let count = self.held.entry(name.clone()).or_default();
                *count += 1;
                if *count == 1 {
                    self.with(|_, session| Sql::on(session).run(HOLD, [&name]));
                }
            }
            Order::Free(name) => match self.held.remove(&name) {
                Some(count @ 2..) => drop(self.held.insert(name, count - 1)),
                _ => drop(self.with(|_, session| Sql::on(session).run(FREE, [&name]))),
            },
            Order::Leave(_reply) if !self.is_in_use() => self.leave(),
            Order::CatchUp(reply) => drop(self.failure.clone().map(|failure| reply.send(failure))),
            Order::Leave(_) | Order::Stop => {}
        }
    }

    /// Any failure gives up the connection.
    fn with<T>(&mut self, body: impl FnOnce(&Self, &Session<'_>) -> Result<T>) -> Option<T> {
        let session = Session::new(self.client.as_ref()?, &self.address.shown, NETWORK_TIMEOUT);
        let result = body(self, &session);
        drop(session);
        result.map_err(|failure| self.fail(failure)).ok()
    }

    fn fail(&mut self, failure: turnbox_gate::Error) {
        if self.failure.is_none() && self.client.is_some() {
            tracing::warn!("{}", failure.message);
        }
        (self.client, self.failure) = (None, Some(failure));
        self.next = Some(Instant::now() + RETRY);
    }

    fn tell_of_settings(&self, key: Option<&str>, session: &Session<'_>) -> Result<()> {
        self.observer.get().iter().for_each(|it| it.settings_changed(key, session));
        session.check()
    }

    fn connect(&mut self) {
        let (address, orders) = (self.address.clone(), self.orders.clone());
        let (client, mut connection) = match wait(address.patience, address.connect()) {
            Ok(both) => both,
            Err(cause) => return self.fail(unreachable(&address.shown, &*cause)),
        };
        let listening = RUNTIME.spawn(async move {
            while let Some(Ok(message)) =
                std::future::poll_fn(|it| connection.poll_message(it)).await
            {
                if let AsyncMessage::Notification(event) = message {
                    let _ = orders.send(Order::Heard(event.payload().to_owned()));
                }
            }
            let _ = orders.send(Order::Check);
        });
        self.client = Some(ClientWrapper::new(client, listening));
        let ready = self.with(|link, session| {
            schema::migrate(session, &link.address.shown)?;
            // A renewal that a crash loses only brings the takeover nearer, by far less than the margin.
            session.batch("SET synchronous_commit = off; LISTEN turnbox")?;
            link.held.keys().try_for_each(|name| Sql::on(session).run(HOLD, [name]).map(drop))?;
            link.tell_of_settings(None, session)
        });
        if ready.is_some() {
            self.failure = None;
            self.changes.tell(None);
        }
    }

    fn is_in_use(&self) -> bool {
        Arc::strong_count(&self.contact) > 2
            || self.observer.get().is_some_and(|it| it.has_commands())
    }

    fn own(&self) -> Option<String> {
        self.contact.term.lock().as_ref().map(|(host, _)| host.clone())
    }

    fn tell_of_lease(&self, time: Option<Duration>) {
        self.observer.get().iter().for_each(|it| it.lease_lasts(time));
    }

    /// Connects if need be, and renews the lease or gives it up.
    fn keep_up(&mut self) {
        if self.own().is_some_and(|host| self.contact.time_left(&host).is_zero()) {
            self.lose();
        }
        if self.client.is_none() {
            self.connect();
        }
        let idle = {
            let last_wanted = self.last_wanted.lock();
            let has_lingered = last_wanted.elapsed() > LINGER || self.own().is_none();
            (has_lingered && !self.is_in_use()).then(|| self.contact.term.lock().take())
        };
        match idle {
            Some(term) => self.resign(term.map(|(host, _)| host)),
            None => self.renew(),
        }
    }

    /// The row stays until it runs out, which leaves the turns time to stop.
    fn lose(&self) {
        tracing::warn!(
            "this host has been out of touch with the database, and stops its turns and commands"
        );
        *self.contact.term.lock() = None;
        self.tell_of_lease(Some(Duration::ZERO));
    }

    fn resign(&mut self, host: Option<String>) {
        self.tell_of_lease(None);
        self.with(|_, session| Sql::on(session).run("DELETE FROM hosts WHERE id = ?", [host]));
        self.next = self.next.filter(|_| self.client.is_none());
    }

    fn leave(&mut self) {
        let term = self.contact.term.lock().take();
        if let Some((host, _)) = term {
            self.resign(Some(host));
            self.with(|_, session| session.batch(&format!("NOTIFY turnbox, '{LOOSE_ENDS}'")));
        }
    }

    fn renew(&mut self) {
        let (sent, own) = (Moment::now(), self.own());
        let host = own.clone().unwrap_or_else(|| format!("{}.host", os::unique_id()));
        let sql = match own {
            Some(_) => "UPDATE hosts SET until_ms = now_ms() + ?2 WHERE id = ?1 AND until_ms > now_ms()",
            None => {
                "WITH old AS (UPDATE hosts SET session = '' WHERE session = current_setting('application_name'))
                 INSERT INTO hosts VALUES (?1, current_setting('application_name'), now_ms() + ?2)"
            }
        };
        let values = (&host, millis(self.takeover));
        let Some(count) = self.with(|_, session| Sql::on(session).run(sql, values)) else { return };
        // One that ran out while the answer was on its way stays lost.
        if count == 0 || (own.is_some() && self.contact.time_left(&host).is_zero()) {
            self.lose();
            return self.next = Some(Instant::now());
        }
        self.tell_of_lease(Some(self.contact.lasts.saturating_sub(sent.elapsed())));
        *self.contact.term.lock() = Some((host, sent));
        self.next = Some(Instant::now() + RENEWAL);
    }
}

//! What one token reaches. Each has sessions of its own, so no agent can name another's.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rmcp::transport::streamable_http_server::session::SessionManager;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::sync::Semaphore;

use super::Settings;
use super::places::{Place, Places};
use super::rate::Rate;
use crate::error::Result;
use crate::mcp::handler::Handler;
use crate::mcp::session::Session;
use crate::mcp::{Endpoint, Seat};
use crate::store::{Hash, Tokens, hash};
use crate::sync::lock;

const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];
/// On a full server, a session that has been idle this long gives way to its own agent's next.
const STALE: Duration = Duration::from_secs(60);

/// Gives an agent's seat, or none if this server is not for it.
pub type SeatOf = Box<dyn Fn(&str) -> Result<Option<Seat>> + Send + Sync>;

pub(super) struct Realm {
    pub service: StreamableHttpService<Handler, LocalSessionManager>,
    pub rate: Mutex<Rate>,
    pub places: Places,
    sessions: Arc<LocalSessionManager>,
    /// The session of the clients that make no handshake.
    shared: Arc<Session>,
}

pub(super) struct Realms {
    pub endpoint: Arc<Endpoint>,
    pub settings: Settings,
    tokens: Tokens,
    seat_of: SeatOf,
    room: Arc<Semaphore>,
    open: Mutex<HashMap<Hash, Arc<Realm>>>,
    /// The tokens of runners, which are in no store and last for one turn.
    lent: Mutex<HashSet<Hash>>,
}

impl Realms {
    pub fn new(
        endpoint: Arc<Endpoint>,
        settings: Settings,
        tokens: Tokens,
        seat_of: SeatOf,
    ) -> Self {
        let room = Arc::new(Semaphore::new(settings.sessions.into()));
        Self {
            endpoint,
            settings,
            tokens,
            seat_of,
            room,
            open: Mutex::default(),
            lent: Mutex::default(),
        }
    }

    /// Looks at the store each time, so that a token stops working the moment it is revoked.
    pub fn of(&self, token: &str) -> Result<Option<Arc<Realm>>> {
        let token = hash(token.as_bytes());
        if lock(&self.lent).contains(&token) {
            return Ok(lock(&self.open).get(&token).cloned());
        }
        let Some(agent) = self.tokens.agent(&token)? else { return Ok(None) };
        let mut open = lock(&self.open);
        if let Some(realm) = open.get(&token) {
            return Ok(Some(realm.clone()));
        }
        let Some(seat) = (self.seat_of)(&agent)? else { return Ok(None) };
        Ok(Some(open.entry(token).or_insert(Arc::new(self.realm(seat))).clone()))
    }

    pub fn lend(&self, token: &str, seat: Seat) {
        let token = hash(token.as_bytes());
        lock(&self.lent).insert(token.clone());
        lock(&self.open).insert(token, Arc::new(self.realm(seat)));
    }

    pub fn take_back(&self, token: &str) {
        lock(&self.lent).remove(&hash(token.as_bytes()));
    }

    fn realm(&self, seat: Seat) -> Realm {
        let (endpoint, settings) = (self.endpoint.clone(), &self.settings);
        let shared = endpoint.open(seat.clone());
        let (open, for_all) = (Arc::new(move || endpoint.open(seat.clone())), shared.clone());

        let own = [settings.listen.to_string()].into_iter().chain(settings.allowed_hosts.clone());
        let pages = LOOPBACK
            .iter()
            .flat_map(|host| ["http", "https"].map(|scheme| format!("{scheme}://{host}:*")));
        let config = StreamableHttpServerConfig::default()
            .with_allowed_hosts(own.chain(LOOPBACK.map(Into::into)))
            .with_allowed_origins(pages.chain(settings.allowed_origins.clone()))
            .with_max_request_body_bytes(settings.body_bytes)
            .with_json_response(true);
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(settings.idle_timeout);
        // Results are kept this long for a client that lost its connection. They can be large.
        sessions.session_config.completed_cache_ttl = Duration::from_secs(5);
        let sessions = Arc::new(sessions);
        let handler = move || Ok(Handler::new(for_all.clone(), open.clone()));
        Realm {
            service: StreamableHttpService::new(handler, sessions.clone(), config),
            places: Places::default(),
            sessions,
            rate: Mutex::new(Rate::new(settings.requests_per_second, Instant::now())),
            shared,
        }
    }

    /// A place for a new session of `realm`'s. Clients often leave without a word, so on a full
    /// server an idle session of the agent that has the most gives way.
    pub async fn find_place(&self, realm: &Realm) -> Option<Place> {
        let take = || self.room.clone().try_acquire_owned().ok().map(Place::new);
        if let Some(place) = take() {
            return Some(place);
        }
        let fullest =
            lock(&self.open).values().max_by_key(|other| other.places.count()).cloned()?;
        let has_more_than_its_share = fullest.places.count() > realm.places.count() + 1;
        if let Some((id, _)) = fullest
            .places
            .stalest()
            .filter(|(_, used)| has_more_than_its_share || used.elapsed() > STALE)
        {
            fullest.places.vacate(&id).await;
            let _ = fullest.sessions.close_session(&id.into()).await;
        }
        take()
    }

    /// Closes the sessions of revoked tokens, and ends the turns that nobody has come back to.
    pub fn sweep(&self) {
        lock(&self.open).retain(|token, realm| {
            let is_revoked =
                !lock(&self.lent).contains(token) && matches!(self.tokens.agent(token), Ok(None));
            let is_idle = lock(&realm.rate).last_request.elapsed() > self.settings.idle_timeout;
            let realm = realm.clone();
            if is_revoked {
                tokio::spawn(async move {
                    tokio::join!(realm.places.vacate_all(), realm.shared.close());
                    // The calls that were stopped are being answered.
                    tokio::time::sleep(Duration::from_millis(250)).await;
                    realm.service.config.cancellation_token.cancel();
                });
            } else if is_idle && realm.shared.is_between_calls() {
                tokio::spawn(async move { realm.shared.end_turn().await });
            }
            !is_revoked
        });
    }
}

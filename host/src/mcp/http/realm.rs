//! What one token reaches. Each has sessions of its own, so no agent can name another's.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::Settings;
use super::rate::Rate;
use crate::error::Result;
use crate::mcp::handler::Handler;
use crate::mcp::session::Session;
use crate::mcp::{Endpoint, Seat};
use crate::store::{Hash, Tokens, hash};
use crate::sync::lock;

const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

/// Gives an agent's seat, or none if this server is not for it.
pub type SeatOf = Box<dyn Fn(&str) -> Result<Option<Seat>> + Send + Sync>;

pub(super) struct Realm {
    pub service: StreamableHttpService<Handler, LocalSessionManager>,
    pub rate: Mutex<Rate>,
    /// The session of the clients that make no handshake.
    shared: Arc<Session>,
}

pub(super) struct Realms {
    pub endpoint: Arc<Endpoint>,
    pub settings: Settings,
    tokens: Tokens,
    seat_of: SeatOf,
    open: Mutex<HashMap<Hash, Arc<Realm>>>,
}

impl Realms {
    pub fn new(
        endpoint: Arc<Endpoint>,
        settings: Settings,
        tokens: Tokens,
        seat_of: SeatOf,
    ) -> Self {
        Self { endpoint, settings, tokens, seat_of, open: Mutex::default() }
    }

    /// Looks at the store each time, so that a token stops working the moment it is revoked.
    pub fn of(&self, token: &str) -> Result<Option<Arc<Realm>>> {
        let token = hash(token.as_bytes());
        let Some(agent) = self.tokens.agent(&token)? else { return Ok(None) };
        let mut open = lock(&self.open);
        if let Some(realm) = open.get(&token) {
            return Ok(Some(realm.clone()));
        }
        let Some(seat) = (self.seat_of)(&agent)? else { return Ok(None) };
        Ok(Some(open.entry(token).or_insert(Arc::new(self.realm(seat))).clone()))
    }

    fn realm(&self, seat: Seat) -> Realm {
        let (endpoint, settings) = (self.endpoint.clone(), &self.settings);
        let shared = endpoint.open(seat.clone());
        let (open, for_all) = (Arc::new(move || endpoint.open(seat.clone())), shared.clone());

        let own = [settings.listen.to_string()].into_iter().chain(settings.allowed_hosts.clone());
        let pages = LOOPBACK.iter().map(|host| format!("http://{host}:*"));
        let config = StreamableHttpServerConfig::default()
            .with_allowed_hosts(own.chain(LOOPBACK.map(Into::into)))
            .with_allowed_origins(pages.chain(settings.allowed_origins.clone()))
            .with_max_request_body_bytes(settings.body_bytes)
            .with_json_response(true);
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(settings.idle_timeout);
        // Results are kept this long for a client that lost its connection. They can be large.
        sessions.session_config.completed_cache_ttl = std::time::Duration::from_secs(5);
        let handler = move || Ok(Handler::new(for_all.clone(), open.clone()));
        Realm {
            service: StreamableHttpService::new(handler, Arc::new(sessions), config),
            rate: Mutex::new(Rate::new(settings.requests_per_second, Instant::now())),
            shared,
        }
    }

    /// Closes the sessions of revoked tokens, and ends the turns that nobody has come back to.
    pub fn sweep(&self) {
        lock(&self.open).retain(|token, realm| {
            let is_revoked = matches!(self.tokens.agent(token), Ok(None));
            if is_revoked {
                realm.service.config.cancellation_token.cancel();
            }
            let is_idle = lock(&realm.rate).last_request.elapsed() > self.settings.idle_timeout;
            if is_revoked || (is_idle && realm.shared.is_between_calls()) {
                let session = realm.shared.clone();
                tokio::spawn(async move { session.end_turn().await });
            }
            !is_revoked
        });
    }
}

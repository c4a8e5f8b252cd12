//! What one token reaches. Each has sessions of its own, so no agent can name another's.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::session::SessionManager;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::sync::Semaphore;
use turnbox_core::store::{Hash, hash};
use turnbox_gate::Result;

use super::Settings;
use super::slots::{SessionSlot, SessionSlots};
use crate::mcp::handler::Handler;
use crate::mcp::session::Session;
use crate::mcp::{Endpoint, SessionConfig};

pub const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];
/// On a full server, a session that has been idle this long gives way to its own agent's next.
const STALE: Duration = Duration::from_secs(60);

const SWEEP: Duration = Duration::from_millis(500);

/// Gives the settings of an agent's sessions, or none if this server is not for it.
pub type ConfigOf = Box<dyn Fn(&str) -> Result<Option<SessionConfig>> + Send + Sync>;

pub(super) struct TokenSessions {
    pub service: StreamableHttpService<Handler, LocalSessionManager>,
    /// None for a runner's.
    token: Option<String>,
    /// Allows a second's worth at once.
    pub rate: DefaultDirectRateLimiter,
    pub last_request: Mutex<Instant>,
    pub slots: SessionSlots,
    sessions: Arc<LocalSessionManager>,
    /// The session of the clients that make no handshake.
    shared: Arc<Session>,
}

pub(super) struct AllSessions {
    pub endpoint: Arc<Endpoint>,
    pub settings: Settings,
    pub is_draining: Arc<AtomicBool>,
    config_of: ConfigOf,
    room: Arc<Semaphore>,
    open: Mutex<HashMap<Hash, Arc<TokenSessions>>>,
    /// The tokens of runners, which are in no store and last for one turn.
    runner_tokens: Mutex<HashSet<Hash>>,
}

impl AllSessions {
    pub fn new(endpoint: Arc<Endpoint>, settings: Settings, config_of: ConfigOf) -> Self {
        let room = Arc::new(Semaphore::new(settings.sessions.into()));
        let (is_draining, open, runner_tokens) = Default::default();
        Self { endpoint, settings, is_draining, config_of, room, open, runner_tokens }
    }

    /// Looks at the store each time, so that a token stops working the moment it is revoked.
    pub async fn of(&self, token: &str) -> Result<Option<Arc<TokenSessions>>> {
        let key = hash(token.as_bytes());
        if self.runner_tokens.lock().contains(&key) {
            return Ok(self.open.lock().get(&key).cloned());
        }
        let Some(agent) = self.endpoint.host.agent_of_token(token).await? else { return Ok(None) };
        let mut open = self.open.lock();
        if let Some(client) = open.get(&key) {
            return Ok(Some(client.clone()));
        }
        let Some(config) = (self.config_of)(&agent)? else { return Ok(None) };
        Ok(Some(open.entry(key).or_insert(Arc::new(self.client(Some(token), config))).clone()))
    }

    pub fn issue(&self, token: &str, config: SessionConfig) {
        let key = hash(token.as_bytes());
        self.runner_tokens.lock().insert(key.clone());
        self.open.lock().insert(key, Arc::new(self.client(None, config)));
    }

    pub fn revoke(&self, token: &str) {
        self.runner_tokens.lock().remove(&hash(token.as_bytes()));
    }

    fn client(&self, token: Option<&str>, session_config: SessionConfig) -> TokenSessions {
        let (endpoint, settings) = (self.endpoint.clone(), &self.settings);
        let shared = endpoint.open(session_config.clone());
        let open = Arc::new(move || endpoint.open(session_config.clone()));
        let for_all = shared.clone();

        let own = [settings.listen.to_string()].into_iter().chain(settings.allowed_hosts.clone());
        let pages = LOOPBACK
            .iter()
            .flat_map(|host| ["http", "https"].map(|scheme| format!("{scheme}://{host}:*")));
        let config = StreamableHttpServerConfig::default()
            .with_allowed_hosts(own.chain(LOOPBACK.map(Into::into)))
            .with_allowed_origins(pages.chain(settings.allowed_origins.clone()))
            .with_max_request_body_bytes(crate::json_rpc::message::packed_length(
                settings.body_bytes,
            ))
            .with_json_response(true);
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(settings.idle_timeout);
        // Results are kept this long for a client that lost its connection. They can be large.
        sessions.session_config.completed_cache_ttl = Duration::from_secs(5);
        let sessions = Arc::new(sessions);
        let handler = move || Ok(Handler::new(for_all.clone(), open.clone()));
        TokenSessions {
            service: StreamableHttpService::new(handler, sessions.clone(), config),
            slots: SessionSlots::default(),
            sessions,
            token: token.map(Into::into),
            rate: RateLimiter::direct(Quota::per_second(
                NonZeroU32::new(settings.requests_per_second).unwrap_or(NonZeroU32::MIN),
            )),
            last_request: Instant::now().into(),
            shared,
        }
    }

    /// A place for a new session of `client`'s. Clients often leave without a word, so on a full
    /// server an idle session of the agent that has the most gives way.
    pub async fn find_slot(&self, client: &TokenSessions) -> Option<SessionSlot> {
        let take = || self.room.clone().try_acquire_owned().ok().map(SessionSlot::new);
        if let Some(slot) = take() {
            return Some(slot);
        }
        let fullest = self.open.lock().values().max_by_key(|other| other.slots.count()).cloned()?;
        let has_more_than_its_share = fullest.slots.count() > client.slots.count() + 1;
        if let Some((id, _)) = fullest
            .slots
            .least_recently_used()
            .filter(|(_, used)| has_more_than_its_share || used.elapsed() > STALE)
        {
            fullest.slots.close(&id).await;
            let _ = fullest.sessions.close_session(&id.into()).await;
        }
        take()
    }

    pub async fn sweep_for_ever(self: Arc<Self>) {
        let (mut tokens_have_changed, mut is_settled) = (self.endpoint.host.watch_tokens(), true);
        loop {
            tokio::time::sleep(SWEEP).await;
            is_settled = self.sweep(tokens_have_changed() || !is_settled).await;
        }
    }

    /// Closes the sessions of revoked tokens, and ends the turns that nobody has come back to.
    /// The store is asked only if `tokens_have_changed`. Gives whether it answered each time.
    async fn sweep(&self, tokens_have_changed: bool) -> bool {
        let (open, mut is_settled) = (self.open.lock().clone(), true);
        for (key, client) in open {
            let is_revoked = match client.token.as_deref() {
                None => !self.runner_tokens.lock().contains(&key),
                Some(token) if tokens_have_changed && is_settled => {
                    let agent = self.endpoint.host.agent_of_token(token).await;
                    is_settled = agent.is_ok();
                    agent == Ok(None)
                }
                Some(_) => false,
            };
            let is_idle = client.last_request.lock().elapsed() > self.settings.idle_timeout;
            if is_revoked {
                self.open.lock().remove(&key);
                tokio::spawn(async move {
                    tokio::join!(client.slots.close_all(), client.shared.close());
                    // The calls that were stopped are being answered.
                    tokio::time::sleep(Duration::from_millis(250)).await;
                    client.service.config.cancellation_token.cancel();
                });
            } else if is_idle && client.shared.is_between_calls() {
                tokio::spawn(async move { client.shared.end_turn().await });
            }
        }
        is_settled
    }
}

//! Many sessions, over streamable HTTP.

mod client;
mod routes;
mod runner_tokens;
mod slots;
mod tls;

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use futures_util::future::OptionFuture;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::{interval, sleep, timeout};
use tokio_util::either::Either;
use tokio_util::task::AbortOnDropHandle;
use turnbox_gate::{Result, error};

use self::client::AllSessions;
pub use self::client::{ConfigOf, LOOPBACK};
pub use self::routes::bearer;
pub use self::runner_tokens::RunnerTokens;
pub(super) use self::slots::SessionSlot;
use self::tls::Tls;
pub use self::tls::TlsFiles;
use super::Endpoint;

/// How long a client may take over its handshake, over a request's head, and then over its body.
const READ_TIMEOUT: Duration = Duration::from_secs(30);
/// A session has one connection to listen on, and some for its calls.
const CONNECTIONS_PER_SESSION: usize = 4;
const MIN_CONNECTIONS: usize = 1024;

#[derive(Clone)]
pub struct Settings {
    pub listen: SocketAddr,
    pub tls: Option<TlsFiles>,
    /// Names by which clients reach the server, besides loopback and its own address.
    pub allowed_hosts: Vec<String>,
    /// The web pages that may call it, besides those on loopback.
    pub allowed_origins: Vec<String>,
    pub body_bytes: usize,
    pub sessions: u16,
    /// For each token.
    pub requests_per_second: u32,
    /// A session with no request or open stream for this long is closed.
    pub idle_timeout: Duration,
    /// How long the woken turns that are under way at SIGTERM have to end.
    pub drain: Duration,
    /// How long the calls that are under way at shutdown have to end.
    pub shutdown_grace: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            listen: ([127, 0, 0, 1], 7878).into(),
            tls: None,
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            body_bytes: 8 << 20,
            sessions: 1000,
            requests_per_second: 2000,
            idle_timeout: Duration::from_secs(30 * 60),
            drain: Duration::from_secs(20),
            shutdown_grace: Duration::from_secs(5),
        }
    }
}

/// Gives the address with the port that it has been given.
pub async fn listen(address: SocketAddr) -> Result<(TcpListener, SocketAddr)> {
    let refused = |cause| {
        error!(
            Unavailable,
            "turnbox cannot listen on {address}: {cause}. Choose another address with `--listen`."
        )
    };
    let listener = TcpListener::bind(address).await.map_err(refused)?;
    listener.local_addr().map(|address| (listener, address)).map_err(refused)
}

pub struct Server {
    listener: TcpListener,
    /// With TLS, runners have a plain one of their own on loopback, since no certificate names that.
    tls: Option<(Tls, TcpListener)>,
    for_runners: SocketAddr,
    clients: Arc<AllSessions>,
}

impl Server {
    pub async fn bind(
        endpoint: Arc<Endpoint>,
        mut settings: Settings,
        config_of: ConfigOf,
    ) -> Result<Self> {
        let (listener, address) = listen(settings.listen).await?;
        settings.listen = address;
        let (tls, for_runners) = match settings.tls.clone().map(Tls::new).transpose()? {
            Some(tls) => listen(([127, 0, 0, 1], 0).into())
                .await
                .map(|(own, address)| (Some((tls, own)), address))?,
            None => (None, address),
        };
        let clients = Arc::new(AllSessions::new(endpoint, settings, config_of));
        Ok(Self { listener, tls, for_runners, clients })
    }

    pub fn runner_tokens(&self) -> RunnerTokens {
        RunnerTokens(self.clients.clone(), self.for_runners)
    }

    /// Once this is set, it says that it is not ready.
    pub fn is_draining(&self) -> Arc<AtomicBool> {
        self.clients.is_draining.clone()
    }

    pub fn settings(&self) -> &Settings {
        &self.clients.settings
    }

    pub fn scheme(&self) -> &'static str {
        if self.tls.is_some() { "https" } else { "http" }
    }

    pub fn url(&self) -> String {
        format!("{}://{}{}", self.scheme(), self.clients.settings.listen, routes::MCP)
    }

    /// Serves, with some `other` routes, until `interruption`, and then ends every turn.
    pub async fn run(self, other: axum::Router, interruption: impl Future<Output = ()>) {
        let (Self { listener, mut tls, clients, .. }, connections) =
            (self, GracefulShutdown::new());
        let service = TowerToHyperService::new(routes::router(clients.clone()).merge(other));
        let most = usize::from(clients.settings.sessions) * CONNECTIONS_PER_SESSION;
        let room = Arc::new(Semaphore::new(most.max(MIN_CONNECTIONS)));
        let (mut interruption, mut renewals) =
            (pin!(interruption), interval(Duration::from_secs(1)));
        // Apart from accepting, since a store that is down may keep it waiting.
        let _sweeping = AbortOnDropHandle::new(tokio::spawn(clients.clone().sweep_for_ever()));
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT);
        loop {
            let (acceptor, plain) = tls.as_ref().map(|(tls, plain)| (&tls.acceptor, plain)).unzip();
            let (accepted, acceptor) = tokio::select! {
                accepted = listener.accept() => (accepted, acceptor.cloned()),
                Some(accepted) = OptionFuture::from(plain.map(TcpListener::accept)) => (accepted, None),
                _ = renewals.tick() => {
                    tls.iter_mut().for_each(|(tls, _)| tls.renew());
                    continue;
                }
                () = &mut interruption => break,
            };
            let Ok((stream, _)) = accepted else {
                // Out of descriptors, most likely, until a connection closes.
                sleep(Duration::from_millis(50)).await;
                continue;
            };
            let Ok(slot) = room.clone().try_acquire_owned() else { continue };
            let _ = stream.set_nodelay(true);
            let (http, service, watcher) = (http.clone(), service.clone(), connections.watcher());
            tokio::spawn(async move {
                let stream = match acceptor {
                    Some(tls) => {
                        Either::Left(timeout(READ_TIMEOUT, tls.accept(stream)).await.ok()?.ok()?)
                    }
                    None => Either::Right(stream),
                };
                let served =
                    watcher.watch(http.serve_connection(TokioIo::new(stream), service)).await;
                drop(slot);
                served.ok()
            });
        }

        drop((listener, tls));
        clients.endpoint.shut_down(clients.settings.shutdown_grace).await;
        // The last results are on their way. Streams that only listen would never close by themselves.
        let _ = timeout(Duration::from_millis(250), connections.shutdown()).await;
    }
}

//! Servers: commands that listen on a port, and are started again when they exit.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use turnbox_core::text::tail;
use turnbox_gate::{Access, Result, Sandbox, clipped, fail};

use super::capability::CapabilityScope;
use super::prepared::PreparedSandbox;
use super::{CommandRequest, Process, Report, Status};

const MAX_LIVE: usize = 8;
const MAX_REMEMBERED: usize = 32;

/// The wait before a restart doubles from this, for each failure in a row.
const FIRST_BACK_OFF: Duration = Duration::from_millis(250);
const MAX_FAILURES: u32 = 7;
/// A server that stays up this long has its failures forgotten.
const STEADY: Duration = Duration::from_secs(60);

pub(crate) struct ServerRequest {
    pub name: String,
    pub port: u16,
    /// How long it has to open its port.
    pub time_limit: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Phase {
    Starting,
    Running,
    Restarting,
    Failed,
    Stopped,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ServerReport {
    /// The same as `name`.
    id: String,
    /// What `server_get` and `server_stop` take.
    name: String,
    /// As it was given.
    command: String,
    /// The TCP port that it listens on.
    port: u16,
    /// Null if the port is in a container or on another machine.
    url: Option<String>,
    /// `failed` once it has exited 8 times without staying up for a minute.
    status: Phase,
    /// How often it has been started again.
    restarts: u32,
    /// For `shell_output`: the output of its latest start.
    spool_id: Option<String>,
}

struct State {
    phase: Phase,
    restarts: u32,
    process: Option<Arc<Process>>,
}

struct Server {
    command: CommandRequest,
    request: ServerRequest,
    prepared: Arc<PreparedSandbox>,
    scope: CapabilityScope,
    state: Mutex<State>,
}

#[derive(Default)]
pub(crate) struct Servers(Mutex<Vec<Arc<Server>>>);

impl Servers {
    /// Returns once the port is open. A server that never opens it is not kept.
    pub(super) async fn start(
        &self,
        request: ServerRequest,
        command: CommandRequest,
        prepared: Arc<PreparedSandbox>,
        scope: CapabilityScope,
    ) -> Result<ServerReport> {
        let state = Mutex::new(State { phase: Phase::Starting, restarts: 0, process: None });
        let server = Arc::new(Server { command, request, prepared, scope, state });
        self.enrol(&server)?;
        // Takes back a start that fails, or that its caller gives up on.
        let unfinished = scopeguard::guard((), |()| {
            server.halt();
            self.0.lock().retain(|other| !Arc::ptr_eq(other, &server));
        });
        if server.is_listening().await? {
            fail!(
                AlreadyExists,
                "Port {} is in use already. Choose another, or stop what has it.",
                server.request.port
            );
        }
        let process = server.bring_up().await?;
        scopeguard::ScopeGuard::into_inner(unfinished);
        tokio::spawn(supervise(Arc::downgrade(&server), process));
        Ok(server.report())
    }

    fn enrol(&self, server: &Arc<Server>) -> Result<()> {
        let (mut servers, ServerRequest { name, port, .. }) = (self.0.lock(), &server.request);
        let live = || servers.iter().filter(|other| other.is_live()).map(|other| &other.request);
        if let Some(other) = live().find(|other| other.name == *name || other.port == *port) {
            fail!(
                AlreadyExists,
                "The server `{}` is on port {}. Stop it, or choose another name and port.",
                other.name,
                other.port
            );
        }
        if live().count() >= MAX_LIVE {
            fail!(Busy, "An agent can have {MAX_LIVE} servers. Stop one first.");
        }
        let is_crowded = servers.len() >= MAX_REMEMBERED;
        servers.retain(|other| other.is_live() || (other.request.name != *name && !is_crowded));
        servers.push(server.clone());
        Ok(())
    }

    fn find(&self, name: &str) -> Result<Arc<Server>> {
        match self.0.lock().iter().find(|server| server.request.name == name) {
            Some(server) => Ok(server.clone()),
            None => fail!(
                NotFound,
                "This agent has no server `{}`. server_list shows them.",
                clipped(name, 80)
            ),
        }
    }

    pub fn get(&self, name: &str) -> Result<ServerReport> {
        self.find(name).map(|server| server.report())
    }

    pub fn list(&self) -> Vec<ServerReport> {
        self.0.lock().iter().map(|server| server.report()).collect()
    }

    pub async fn stop(&self, name: &str) -> Result<ServerReport> {
        let server = self.find(name)?;
        server.stop().await;
        Ok(server.report())
    }

    /// Stops those that were started with more than `access`.
    pub(super) fn lower(&self, access: Access) {
        let servers = self.0.lock();
        let too_high = servers.iter().filter(|it| it.is_live() && it.scope.level > access);
        too_high.for_each(|server| drop(server.halt()));
    }

    pub fn ports(&self) -> Vec<u16> {
        let servers = self.0.lock();
        let is_up = |it: &&Arc<Server>| it.is_local() && it.state.lock().phase == Phase::Running;
        servers.iter().filter(is_up).map(|server| server.request.port).collect()
    }

    pub fn processes(&self) -> Vec<Arc<Process>> {
        self.0.lock().iter().filter_map(|server| server.state.lock().process.clone()).collect()
    }

    pub fn any_is_live(&self) -> bool {
        self.0.lock().iter().any(|server| server.is_live())
    }

    pub async fn stop_all(&self) {
        let servers = self.0.lock().clone();
        join_all(servers.iter().map(|server| server.stop())).await;
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        self.0.lock().iter().for_each(|server| drop(server.halt()));
    }
}

impl Server {
    fn is_live(&self) -> bool {
        !matches!(self.state.lock().phase, Phase::Failed | Phase::Stopped)
    }

    fn is_local(&self) -> bool {
        matches!(self.prepared.settings.sandbox, Sandbox::None | Sandbox::Native(_))
    }

    /// Gives false if the server has been stopped, which nothing undoes.
    fn enter(&self, phase: Phase) -> bool {
        let mut state = self.state.lock();
        if state.phase != Phase::Stopped {
            state.phase = phase;
        }
        state.phase == phase
    }

    fn halt(&self) -> Option<Arc<Process>> {
        self.enter(Phase::Stopped);
        self.state.lock().process.clone().inspect(|process| process.stop(Status::Killed))
    }

    async fn stop(&self) {
        if let Some(process) = self.halt() {
            process.kill().await;
        }
    }

    async fn is_listening(&self) -> Result<bool> {
        let port = self.request.port;
        if self.is_local() {
            let connect = |address: IpAddr| {
                timeout(Duration::from_secs(1), TcpStream::connect((address, port)))
            };
            let attempts =
                join_all([Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()].map(connect))
                    .await;
            return Ok(attempts.iter().any(|attempt| matches!(attempt, Ok(Ok(_)))));
        }
        let look = format!("grep -qs ':{port:04X} 0*:0000 0A' /proc/net/tcp /proc/net/tcp6");
        let request = CommandRequest {
            timeout: Some(Duration::from_secs(30)),
            ..CommandRequest::new(look, None)
        };
        let probe = self.prepared.start(request, None, ()).await?;
        probe.ended().await;
        Ok(probe.progress()?.0 == Status::Completed)
    }

    async fn bring_up(&self) -> Result<Arc<Process>> {
        let ServerRequest { port, time_limit, .. } = &self.request;
        let process =
            self.prepared.start(self.command.clone(), Some(self.scope.clone()), ()).await?;
        self.state.lock().process = Some(process.clone());
        let deadline = Instant::now() + *time_limit;
        while self.is_live() && process.status() == Status::Running && Instant::now() < deadline {
            if self.is_listening().await.unwrap_or(false) && self.enter(Phase::Running) {
                return Ok(process);
            }
            sleep(Duration::from_millis(25)).await;
        }
        let has_ended = process.status() != Status::Running;
        process.kill().await;
        let Report { stdout, stderr, .. } = process.report()?;
        let printed = stdout + &stderr;
        let printed = tail(&printed, 2000).trim();
        if has_ended {
            fail!(
                Unavailable,
                "The server ended before it opened port {port}. It must stay in the foreground. It printed:\n{printed}"
            );
        }
        let time = humantime::format_duration(*time_limit);
        fail!(
            Timeout,
            "The server did not open port {port} in {time}, and was stopped. Check the port. It printed:\n{printed}"
        )
    }

    fn report(&self) -> ServerReport {
        let (ServerRequest { name, port, .. }, state) = (&self.request, self.state.lock());
        ServerReport {
            id: name.clone(),
            name: name.clone(),
            command: self.command.command.clone(),
            port: *port,
            url: self.is_local().then(|| format!("http://localhost:{port}/")),
            status: state.phase,
            restarts: state.restarts,
            spool_id: state.process.as_ref().and_then(|process| process.spool_id()),
        }
    }
}

async fn supervise(server: Weak<Server>, first: Arc<Process>) -> Option<()> {
    let (mut running, mut failures) = (Some(first), 0);
    loop {
        if let Some(process) = running {
            process.ended().await;
            process.kill().await;
            if process.progress().is_ok_and(|(.., lasted)| lasted >= STEADY) {
                failures = 0;
            }
        }
        let next = if failures < MAX_FAILURES { Phase::Restarting } else { Phase::Failed };
        (server.upgrade()?.enter(next) && next == Phase::Restarting).then_some(())?;
        sleep(FIRST_BACK_OFF * (1 << failures)).await;
        failures += 1;
        let server = server.upgrade().filter(|server| server.is_live())?;
        server.state.lock().restarts += 1;
        running = server.bring_up().await.ok();
    }
}

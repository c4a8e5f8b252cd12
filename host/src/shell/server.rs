//! Servers: commands that listen on a port, and are started again when they exit.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use super::capability::Grantor;
use super::site::Site;
use super::{Order, Process, Report, Status, lock};
use crate::error::{Result, fail};
use crate::gate::Access;
use crate::gate::Sandbox;
use crate::text::{clipped, tail};

const MAX_LIVE: usize = 8;
const MAX_REMEMBERED: usize = 32;

/// The wait before a restart doubles from this, for each failure in a row.
const FIRST_BACK_OFF: Duration = Duration::from_millis(250);
const MAX_FAILURES: u32 = 7;
/// A server that stays up this long has its failures forgotten.
const STEADY: Duration = Duration::from_secs(60);

pub(crate) struct ServerOrder {
    pub name: String,
    pub port: u16,
    pub order: Order,
    /// How long it has to open its port.
    pub patience: Duration,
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
    name: String,
    command: String,
    port: u16,
    /// Null if the port is in a container or on another machine.
    url: Option<String>,
    /// `failed` once it has exited 8 times without staying up for a minute.
    status: Phase,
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
    order: ServerOrder,
    site: Arc<Site>,
    grantor: Grantor,
    state: Mutex<State>,
}

#[derive(Default)]
pub(crate) struct Servers(Mutex<Vec<Arc<Server>>>);

impl Servers {
    /// Returns once the port is open. A server that never opens it is not kept.
    pub(super) async fn start(
        &self,
        order: ServerOrder,
        site: Arc<Site>,
        grantor: Grantor,
    ) -> Result<ServerReport> {
        let state = Mutex::new(State { phase: Phase::Starting, restarts: 0, process: None });
        let server = Arc::new(Server { order, site, grantor, state });
        self.enrol(&server)?;
        let mut unfinished = Unfinished(Some((self, &server)));
        if server.is_listening().await? {
            fail!(
                AlreadyExists,
                "Port {} is in use already. Choose another, or stop what has it.",
                server.order.port
            );
        }
        let process = server.bring_up().await?;
        unfinished.0 = None;
        tokio::spawn(supervise(Arc::downgrade(&server), process));
        Ok(server.report())
    }

    fn enrol(&self, server: &Arc<Server>) -> Result<()> {
        let (mut servers, ServerOrder { name, port, .. }) = (lock(&self.0), &server.order);
        let live = || servers.iter().filter(|other| other.is_live()).map(|other| &other.order);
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
        servers.retain(|other| other.is_live() || (other.order.name != *name && !is_crowded));
        servers.push(server.clone());
        Ok(())
    }

    fn find(&self, name: &str) -> Result<Arc<Server>> {
        match lock(&self.0).iter().find(|server| server.order.name == name) {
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
        lock(&self.0).iter().map(|server| server.report()).collect()
    }

    pub async fn stop(&self, name: &str) -> Result<ServerReport> {
        let server = self.find(name)?;
        server.stop().await;
        Ok(server.report())
    }

    /// Stops those that were started with more than `access`.
    pub(super) fn lower(&self, access: Access) {
        let servers = lock(&self.0);
        servers
            .iter()
            .filter(|server| server.is_live() && server.grantor.level > access)
            .for_each(|server| drop(server.halt()));
    }

    pub fn any_is_live(&self) -> bool {
        lock(&self.0).iter().any(|server| server.is_live())
    }

    pub async fn stop_all(&self) {
        let servers = lock(&self.0).clone();
        join_all(servers.iter().map(|server| server.stop())).await;
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        lock(&self.0).iter().for_each(|server| drop(server.halt()));
    }
}

/// Takes back a start that failed, or that its caller gave up on.
struct Unfinished<'a>(Option<(&'a Servers, &'a Arc<Server>)>);

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        if let Some((servers, server)) = self.0 {
            server.halt();
            lock(&servers.0).retain(|other| !Arc::ptr_eq(other, server));
        }
    }
}

impl Server {
    fn is_live(&self) -> bool {
        !matches!(lock(&self.state).phase, Phase::Failed | Phase::Stopped)
    }

    fn is_local(&self) -> bool {
        matches!(self.site.settings.sandbox, Sandbox::None | Sandbox::Native(_))
    }

    /// Gives false if the server has been stopped, which nothing undoes.
    fn enter(&self, phase: Phase) -> bool {
        let mut state = lock(&self.state);
        if state.phase != Phase::Stopped {
            state.phase = phase;
        }
        state.phase == phase
    }

    fn halt(&self) -> Option<Arc<Process>> {
        self.enter(Phase::Stopped);
        lock(&self.state).process.clone().inspect(|process| process.stop(Status::Killed))
    }

    async fn stop(&self) {
        if let Some(process) = self.halt() {
            process.kill().await;
        }
    }

    async fn is_listening(&self) -> Result<bool> {
        let port = self.order.port;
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
        let order = Order { timeout: Some(Duration::from_secs(30)), ..Order::new(look, None) };
        let probe = self.site.start(order, None, ()).await?;
        probe.ended().await;
        Ok(probe.progress()?.0 == Status::Completed)
    }

    async fn bring_up(&self) -> Result<Arc<Process>> {
        let ServerOrder { order, port, patience, .. } = &self.order;
        let process = self.site.start(order.clone(), Some(self.grantor.clone()), ()).await?;
        lock(&self.state).process = Some(process.clone());
        let deadline = Instant::now() + *patience;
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
        let time = humantime::format_duration(*patience);
        fail!(
            Timeout,
            "The server did not open port {port} in {time}, and was stopped. Check the port. It printed:\n{printed}"
        )
    }

    fn report(&self) -> ServerReport {
        let (ServerOrder { name, port, order, .. }, state) = (&self.order, lock(&self.state));
        ServerReport {
            id: name.clone(),
            name: name.clone(),
            command: order.command.clone(),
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
        lock(&server.state).restarts += 1;
        running = server.bring_up().await.ok();
    }
}

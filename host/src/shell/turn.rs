//! The shell as one turn has it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::timeout;
use turnbox_core::text::tail;
use turnbox_core::workspace::{Mask, Workspace};
use turnbox_gate::{
    Access, Authority, Checked, Permit, Result, Route, Sandbox, Stance, fail, need,
};

use super::agent::{Agent, Background};
use super::capability::{CapabilityScope, NewDispatcher};
use super::prepared::PreparedSandbox;
use super::sandbox::{Settings, exposure};
use super::{
    CheckedCommand, CommandRequest, Input, Process, Report, ScreenedInput, ServerReport,
    ServerRequest, Shells, Status,
};
use crate::os;

const MAX_JOBS: usize = 4;
/// How many of a turn's commands may have left something running.
const MAX_TREES: usize = 32;
/// How much of what a shell has been sent is checked again with the next write.
const REMEMBERED_INPUT_BYTES: usize = 16 << 10;

pub(crate) struct Shell {
    pub(super) shells: Arc<Shells>,
    pub(super) authority: Arc<Authority>,
    workspace: Option<Arc<Workspace>>,
    new_dispatcher: NewDispatcher,
    /// Made for the first command, since most turns run none.
    used: OnceLock<Used>,
}

struct Used {
    agent: Arc<Agent>,
    slots: Arc<Semaphore>,
    /// What ends with the turn, and the sandbox that each needs until then.
    trees: Mutex<Vec<(Arc<Process>, Arc<PreparedSandbox>)>>,
    has_ended: watch::Sender<bool>,
}

/// Keeps a job from ending with its turn, while it lives.
pub(crate) struct OutlivesTurn {
    job: (Arc<Process>, Arc<PreparedSandbox>),
    turn_has_ended: watch::Receiver<bool>,
}

impl Drop for OutlivesTurn {
    fn drop(&mut self) {
        self.job.0.carry_over(false);
        if *self.turn_has_ended.borrow() {
            self.job.0.stop(Status::Killed);
        }
    }
}

impl Shell {
    pub fn new(
        shells: Arc<Shells>,
        authority: Arc<Authority>,
        workspace: Option<Arc<Workspace>>,
        new_dispatcher: NewDispatcher,
    ) -> Self {
        Self { shells, authority, workspace, new_dispatcher, used: OnceLock::new() }
    }

    fn used(&self) -> &Used {
        self.used.get_or_init(|| Used {
            agent: self.shells.agent(&self.authority.grant),
            slots: Arc::new(Semaphore::new(MAX_JOBS)),
            trees: Mutex::default(),
            has_ended: watch::Sender::default(),
        })
    }

    fn settings(&self) -> Settings {
        let grant = &self.authority.grant;
        let denied = grant.rules.listed(Stance::Deny).into_iter().cloned();
        Settings {
            denied: if self.hides_paths() { denied.collect() } else { Vec::new() },
            masks: Default::default(),
            sandbox: grant.sandbox.clone(),
            agent: grant.agent_key().into_owned(),
            workspace: grant.workspace.clone(),
            is_read_only: grant.is_read_only(),
            passed_variables: grant.passed_variables.clone(),
            time_zone: grant.time_zone.clone(),
        }
    }

    fn hides_paths(&self) -> bool {
        let grant = &self.authority.grant;
        grant.sandbox != Sandbox::None
            && !grant.rules.denied_places().is_empty()
            && exposure(grant).is_none()
    }

    /// For a command that was allowed at `level`, and may have waited since.
    async fn prepared(&self, level: Access) -> Result<Arc<PreparedSandbox>> {
        let mut settings = self.settings();
        if let Some(workspace) = self.workspace.clone().filter(|_| !settings.denied.is_empty()) {
            let find = move || {
                let identity = |mask: &Mask| {
                    format!("{:?}", os::identity(os::name_from_text(&mask.path).as_ref()))
                };
                workspace.masks().map(|masks| (masks.clone(), masks.iter().map(identity).collect()))
            };
            settings.masks = os::unblock(find).await?;
        }
        if self.authority.level() < level {
            fail!(PermissionDenied, "Your access was lowered before the command could start.");
        }
        self.used().agent.prepared(&self.shells.engine, settings)
    }

    fn scope(&self, permit: &Permit<need::RunCommand>) -> CapabilityScope {
        let gate = permit.command_gate(self.authority.limits.max_calls);
        CapabilityScope {
            level: permit.level(),
            gate,
            new_dispatcher: self.new_dispatcher.clone(),
            turn_has_ended: self.used().has_ended.subscribe(),
        }
    }

    /// The agent's access may have been lowered while the command was starting.
    fn note_start(&self, process: &Arc<Process>, level: Access) {
        self.used().agent.note_start(process, level);
        if self.authority.level() < level {
            process.stop(Status::Killed);
        }
    }

    async fn start(
        &self,
        command: &CheckedCommand,
        slot: Option<OwnedSemaphorePermit>,
    ) -> Result<Arc<Process>> {
        let Used { trees, has_ended, .. } = self.used();
        trees.lock().retain(|(process, _)| !process.is_gone());
        if trees.lock().len() >= MAX_TREES {
            fail!(
                Busy,
                "{MAX_TREES} of this turn's commands have left processes running. Go on in another turn, which ends them."
            );
        }
        let (level, scope) = (command.permit().level(), self.scope(command.permit()));
        let prepared = self.prepared(level).await?;
        let process = prepared.start(command.request.clone(), Some(scope), slot).await?;
        self.note_start(&process, level);
        trees.lock().push((process.clone(), prepared));
        if *has_ended.borrow() {
            process.stop(Status::Killed);
        }
        Ok(process)
    }

    /// Runs a command. If it outlasts `budget` it becomes a job, which this gives.
    pub async fn run_for(
        &self,
        command: &CheckedCommand,
        budget: Duration,
    ) -> Result<(Report, Option<Arc<Process>>)> {
        let Ok(slot) = self.used().slots.clone().try_acquire_owned() else {
            fail!(
                Busy,
                "{MAX_JOBS} jobs are running already. Wait for one with shell_job, or kill one."
            );
        };
        let process = self.start(command, Some(slot)).await?;
        let must_wait =
            self.authority.grant.is_for_one_call && command.permit().route() == Route::Direct;
        let report = wait_for(&process, if must_wait { Duration::MAX } else { budget }).await?;
        let job = (report.status == Status::Running).then(|| process.clone());
        job.as_ref().inspect(|_| self.used().agent.jobs.add(process, ()));
        Ok((report, job))
    }

    /// Runs a command to its end, after waiting for room if four others are running.
    pub async fn run(&self, command: &CheckedCommand) -> Result<Report> {
        let time_limit = command.request.timeout.unwrap_or(Duration::MAX);
        let room = timeout(time_limit, self.used().slots.clone().acquire_owned());
        let Ok(Ok(slot)) = room.await else {
            fail!(
                Busy,
                "{MAX_JOBS} other commands ran for as long as this one could wait. Let them end first."
            );
        };
        wait_for(&self.start(command, Some(slot)).await?, Duration::MAX).await
    }

    /// Runs the operator's command, or a Done-when, however many others are running.
    pub async fn run_unqueued(&self, command: &CheckedCommand) -> Result<Report> {
        wait_for(&self.start(command, None).await?, Duration::MAX).await
    }

    /// Gives a warning for a command that a model keeps sending, and in the end refuses it.
    pub fn count_repeat(&self, checked: &CheckedCommand) -> Result<Option<String>> {
        let CommandRequest { command, cwd, input, .. } = &checked.request;
        if checked.permit().route() != Route::Direct {
            return Ok(None);
        }
        let input = if let Input::Text(text) = input { text } else { "" };
        let whole = [command, cwd.as_deref().unwrap_or_default(), input].join("\0");
        let unremarked = self.shells.engine.limits.command_repeats;
        self.used().agent.count_repeat(&whole, unremarked, self.authority.grant.allows_repeats)
    }

    /// Running the tests after each edit is no loop.
    pub fn note_change(&self) {
        self.used().agent.forget_repeats();
    }

    pub fn job(&self, _: &Permit<need::Supervise>, id: &str) -> Result<Arc<Process>> {
        Ok(self.used().agent.jobs.get(id, "job", "Use a `job_id` from shell_exec")?.0)
    }

    /// None for a command that does not end with this turn anyway.
    pub fn carry_over(&self, process: &Process) -> Option<OutlivesTurn> {
        let Used { trees, has_ended, .. } = self.used();
        let job = trees.lock().iter().find(|(own, _)| own.id == process.id)?.clone();
        process.carry_over(true);
        Some(OutlivesTurn { job, turn_has_ended: has_ended.subscribe() })
    }

    /// Gives up to `most` bytes of a spool from `offset`, and its length.
    pub fn read_spool(
        &self,
        permit: &Permit<need::Supervise>,
        id: &str,
        offset: u64,
        most: u64,
    ) -> Result<(Vec<u8>, u64)> {
        self.shells.engine.spools.read(&permit.grant().agent_key(), id, offset, most)
    }

    pub async fn start_in_background(&self, command: &CheckedCommand) -> Result<Arc<Process>> {
        let (agent, permit, request) =
            (&self.used().agent, command.permit(), command.request.clone());
        let slot = agent.make_room()?;
        let [_, folder] = self.folders(request.cwd.as_deref());
        let prepared = self.prepared(permit.level()).await?;
        let process = prepared.start(request, Some(self.scope(permit)), slot).await?;
        self.note_start(&process, permit.level());
        let script = (command.verdict == Ok(true)).then(|| Mutex::new((folder, String::new())));
        agent
            .background
            .add(process.clone(), Background { prepared, command: (**command).clone(), script });
        Ok(process)
    }

    pub(super) fn background(&self, id: &str) -> Result<(Arc<Process>, Arc<Background>)> {
        self.used().agent.background.get(id, "background process", "process_list shows them")
    }

    pub fn process(&self, _: &Permit<need::Supervise>, id: &str) -> Result<Arc<Process>> {
        Ok(self.background(id)?.0)
    }

    pub fn processes(&self, _: &Permit<need::Supervise>) -> Vec<Arc<Process>> {
        self.used().agent.background.all()
    }

    /// Gives the process that was written to.
    pub fn write(
        &self,
        input: &Checked<need::RunCommand, ScreenedInput>,
        closes: bool,
    ) -> Result<Arc<Process>> {
        let ScreenedInput { id, text, .. } = &**input;
        let (process, about) = self.background(id)?;
        if !about.prepared.settings.is_within(&self.settings()) {
            fail!(
                PermissionDenied,
                "{id} was started outside this turn's sandbox, or with variables that it lacks. Start a process of your own."
            );
        }
        let Some(script) = &about.script else {
            return process.write(text.as_bytes(), closes).map(|()| process);
        };
        // Again, since another write may have come between the first check and the approval.
        let mut script = script.lock();
        let whole = self.with_input(&script, text)?;
        process.write(text.as_bytes(), closes)?;
        script.1 = tail(&whole, REMEMBERED_INPUT_BYTES).to_owned();
        Ok(process)
    }

    pub async fn start_server(
        &self,
        command: &CheckedCommand,
        request: ServerRequest,
    ) -> Result<ServerReport> {
        if matches!(&self.authority.grant.sandbox, Sandbox::Native(native) if !native.network) {
            fail!(
                Unavailable,
                "The native sandbox has no network, so nothing can listen. Set `native: {{network: true}}` for the agent."
            );
        }
        let (servers, permit) = (&self.used().agent.servers, command.permit());
        let (prepared, scope) = (self.prepared(permit.level()).await?, self.scope(permit));
        let started = servers.start(request, command.request.clone(), prepared, scope).await;
        if self.authority.level() < permit.level() {
            servers.lower(self.authority.level());
        }
        started
    }

    /// The ports of this machine that the agent's own servers are listening on.
    pub fn server_ports(&self) -> Vec<u16> {
        self.used().agent.servers.ports()
    }

    pub fn servers(&self, _: &Permit<need::SuperviseServers>) -> &super::server::Servers {
        &self.used().agent.servers
    }

    /// Revokes the turn's capabilities, and begins to end its commands.
    pub fn halt(&self) -> Vec<Arc<Process>> {
        let Some(Used { trees, has_ended, .. }) = self.used.get() else { return Vec::new() };
        has_ended.send_replace(true);
        let mut processes: Vec<_> =
            trees.lock().iter().map(|(process, _)| process.clone()).collect();
        processes.retain(|process| !process.is_carried_over());
        processes.iter().for_each(|process| process.stop(Status::Killed));
        processes
    }

    pub async fn end(&self) {
        join_all(self.halt().iter().map(|process| process.kill())).await;
    }
}

/// Waits for a command to end, and reports on it either way. Dropping the future kills the command.
async fn wait_for(process: &Arc<Process>, time_limit: Duration) -> Result<Report> {
    let awaited = scopeguard::guard((), |()| process.stop(Status::Killed));
    let _ = timeout(time_limit, process.ended()).await;
    scopeguard::ScopeGuard::into_inner(awaited);
    process.report()
}

//! The shell as one turn has it.

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::timeout;

use super::agent::{Agent, Background};
use super::capability::{Grantor, Mint};
use super::guard::{self, Place};
use super::sandbox::Settings;
use super::site::Site;
use super::{Input, Order, Process, Report, ServerOrder, ServerReport, Shells, Status, lock};
use crate::error::{Result, fail};
use crate::gate::{Access, Act, Authority, OperatorCommand, Permit, Route, Sandbox, SshSandbox};
use crate::os;
use crate::text::{size, tail};

const MAX_JOBS: usize = 4;
/// How many of a turn's commands may have left something running.
const MAX_TREES: usize = 32;
/// Linux refuses an argument of 128 KiB.
const MAX_COMMAND_BYTES: usize = 120 << 10;
/// How much of what a shell has been sent is checked again with the next write.
const REMEMBERED_INPUT_BYTES: usize = 16 << 10;

pub(crate) struct Shell {
    shells: Arc<Shells>,
    authority: Arc<Authority>,
    mint: Mint,
    /// Made for the first command, since most turns run none.
    used: OnceLock<Used>,
}

struct Used {
    agent: Arc<Agent>,
    slots: Arc<Semaphore>,
    /// What ends with the turn, and the sandbox that each needs until then.
    trees: Mutex<Vec<(Arc<Process>, Arc<Site>)>>,
    has_ended: watch::Sender<bool>,
}

/// Kills a command if its caller stops waiting for it.
struct Awaited(Option<Arc<Process>>);

impl Drop for Awaited {
    fn drop(&mut self) {
        self.0.as_ref().inspect(|process| process.stop(Status::Killed));
    }
}

/// Keeps a job from ending with its turn, while it lives.
pub(crate) struct Carried {
    job: (Arc<Process>, Arc<Site>),
    turn_has_ended: watch::Receiver<bool>,
}

impl Drop for Carried {
    fn drop(&mut self) {
        self.job.0.carry_over(false);
        if *self.turn_has_ended.borrow() {
            self.job.0.stop(Status::Killed);
        }
    }
}

impl Shell {
    pub fn new(shells: Arc<Shells>, authority: Arc<Authority>, mint: Mint) -> Self {
        Self { shells, authority, mint, used: OnceLock::new() }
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
        Settings {
            sandbox: grant.sandbox.clone(),
            agent: grant.agent_name().to_owned(),
            workspace: grant.workspace.clone(),
            is_read_only: grant.is_read_only(),
            passed_variables: grant.passed_variables.clone(),
        }
    }

    /// For a command that was allowed at `level`, and may have waited since.
    fn site(&self, level: Access) -> Result<Arc<Site>> {
        if self.authority.now().level() < level {
            fail!(PermissionDenied, "Your access was lowered before the command could start.");
        }
        self.used().agent.site(&self.shells.engine, self.settings())
    }

    fn grantor<N>(&self, permit: &Permit<N>) -> Grantor {
        let gate = permit.gate(None, self.shells.engine.limits.max_calls);
        Grantor {
            level: permit.level,
            gate,
            mint: self.mint.clone(),
            turn_has_ended: self.used().has_ended.subscribe(),
        }
    }

    /// The home folder and the command's own, as far as the guards can know them.
    fn folders(&self, cwd: Option<&str>) -> [String; 2] {
        let grant = &self.authority.grant;
        let home = match &grant.sandbox {
            Sandbox::Ssh(SshSandbox { user: Some(user), .. }) if user != "root" => {
                Path::new("/home").join(user)
            }
            Sandbox::Ssh(SshSandbox { user: Some(_), .. }) => "/root".into(),
            _ => dirs::home_dir().unwrap_or("/root".into()),
        };
        let enter = |from: &Path, to: Option<&str>| {
            let to = Path::new(to.unwrap_or_default());
            to.strip_prefix("~").map_or(from.join(to), |rest| home.join(rest))
        };
        let start = match &grant.sandbox {
            Sandbox::Ssh(ssh) => enter(&home, ssh.workdir.as_deref()),
            _ => {
                grant.workspace.clone().or_else(|| std::env::current_dir().ok()).unwrap_or_default()
            }
        };
        [&home, &enter(&start, cwd)].map(|path| os::name_to_text(path.as_os_str()))
    }

    /// Applies the safety guards to a command and its input. Gives whether it runs that input.
    pub fn screen(&self, Order { command, cwd, input, .. }: &Order) -> Result<bool> {
        if command.trim().is_empty()
            || command.contains('\0')
            || cwd.as_ref().is_some_and(|cwd| cwd.contains('\0'))
        {
            fail!(
                BadRequest,
                "`command` must not be empty, and neither it nor `cwd` can hold a NUL."
            );
        }
        if command.len() > MAX_COMMAND_BYTES {
            fail!(
                BadRequest,
                "`command` can be {}. Put it in a script file, and run that.",
                size(MAX_COMMAND_BYTES)
            );
        }
        let [home, folder] = &self.folders(cwd.as_deref());
        let runs_input = guard::screen(command, Place { home, folder })?;
        if let (Input::Text(text), true) = (input, runs_input) {
            guard::screen(text, Place { home, folder })?;
        }
        Ok(runs_input)
    }

    /// Applies the guards to what is about to be written to a background process.
    pub fn screen_write(&self, id: &str, text: &str) -> Result<()> {
        let about = self.background(id).ok().map(|(_, about)| about);
        let Some(script) = about.as_ref().and_then(|about| about.script.as_ref()) else {
            return Ok(());
        };
        self.screened(&lock(script), text).map(drop)
    }

    /// Gives what a shell has been sent, with `text` after it, if the guards pass that.
    fn screened(&self, (folder, sent): &(String, String), text: &str) -> Result<String> {
        let ([home, _], whole) = (&self.folders(None), format!("{sent}{text}"));
        guard::screen(&whole, Place { home, folder }).map(|_| whole)
    }

    /// The agent's access may have been lowered while the command was starting.
    fn note_start(&self, process: &Arc<Process>, level: Access) {
        self.used().agent.note_start(process, level);
        if self.authority.now().level() < level {
            process.stop(Status::Killed);
        }
    }

    async fn start(
        &self,
        grantor: Grantor,
        order: Order,
        slot: Option<OwnedSemaphorePermit>,
    ) -> Result<Arc<Process>> {
        let Used { trees, has_ended, .. } = self.used();
        lock(trees).retain(|(process, _)| !process.is_gone());
        if lock(trees).len() >= MAX_TREES {
            fail!(
                Busy,
                "{MAX_TREES} of this turn's commands have left processes running. Go on in another turn, which ends them."
            );
        }
        let (site, level) = (self.site(grantor.level)?, grantor.level);
        let process = site.start(order, Some(grantor), slot).await?;
        self.note_start(&process, level);
        lock(trees).push((process.clone(), site));
        if *has_ended.borrow() {
            process.stop(Status::Killed);
        }
        Ok(process)
    }

    /// Runs a command. If it outlasts `budget` it becomes a job, whose id this gives.
    pub async fn run_for(
        &self,
        permit: &Permit<Act>,
        order: Order,
        budget: Duration,
    ) -> Result<(Report, Option<String>)> {
        let Ok(slot) = self.used().slots.clone().try_acquire_owned() else {
            fail!(
                Busy,
                "{MAX_JOBS} jobs are running already. Wait for one with shell_job, or kill one."
            );
        };
        let process = self.start(self.grantor(permit), order, Some(slot)).await?;
        let report = attend(&process, budget).await?;
        let job = (report.status == Status::Running).then(|| process.id.clone());
        job.as_ref().inspect(|_| self.used().agent.jobs.add(process, ()));
        Ok((report, job))
    }

    /// Runs a command to its end, after waiting for room if four others are running.
    pub async fn run(&self, permit: &Permit<Act>, order: Order) -> Result<Report> {
        let room = timeout(
            order.timeout.unwrap_or(Duration::MAX),
            self.used().slots.clone().acquire_owned(),
        );
        let Ok(Ok(slot)) = room.await else {
            fail!(
                Busy,
                "{MAX_JOBS} other commands ran for as long as this one could wait. Let them end first."
            );
        };
        attend(&self.start(self.grantor(permit), order, Some(slot)).await?, Duration::MAX).await
    }

    pub async fn run_for_operator(
        &self,
        permit: &Permit<OperatorCommand>,
        order: Order,
    ) -> Result<Report> {
        attend(&self.start(self.grantor(permit), order, None).await?, Duration::MAX).await
    }

    /// Gives a warning for a command that a model keeps sending, and in the end refuses it.
    pub fn count_repeat(
        &self,
        permit: &Permit<Act>,
        Order { command, cwd, input, .. }: &Order,
    ) -> Result<Option<String>> {
        if permit.route() != Route::Direct {
            return Ok(None);
        }
        let input = if let Input::Text(text) = input { text } else { "" };
        let whole = [command, cwd.as_deref().unwrap_or_default(), input].join("\0");
        self.used().agent.count_repeat(
            &whole,
            self.shells.engine.limits.command_repeats,
            self.authority.grant.allows_repeats,
        )
    }

    /// Running the tests after each edit is no loop.
    pub fn note_change(&self) {
        self.used().agent.forget_repeats();
    }

    pub fn job(&self, _: &Permit<Act>, id: &str) -> Result<Arc<Process>> {
        Ok(self.used().agent.jobs.get(id, "job", "Use a `job_id` from shell_exec")?.0)
    }

    /// None for a command that does not end with this turn anyway.
    pub fn carry_over(&self, process: &Process) -> Option<Carried> {
        let Used { trees, has_ended, .. } = self.used();
        let job = lock(trees).iter().find(|(own, _)| own.id == process.id)?.clone();
        process.carry_over(true);
        Some(Carried { job, turn_has_ended: has_ended.subscribe() })
    }

    /// Gives up to `most` bytes of a spool from `offset`, and its length.
    pub fn read_spool(
        &self,
        permit: &Permit<Act>,
        id: &str,
        offset: u64,
        most: u64,
    ) -> Result<(Vec<u8>, u64)> {
        self.shells.engine.spools.read(permit.agent(), id, offset, most)
    }

    pub async fn start_in_background(
        &self,
        permit: &Permit<Act>,
        order: Order,
        runs_input: bool,
    ) -> Result<Arc<Process>> {
        let agent = &self.used().agent;
        let slot = agent.make_room()?;
        let [_, folder] = self.folders(order.cwd.as_deref());
        let site = self.site(permit.level)?;
        let process = site.start(order, Some(self.grantor(permit)), slot).await?;
        self.note_start(&process, permit.level);
        let script = runs_input.then(|| Mutex::new((folder, String::new())));
        agent.background.add(process.clone(), Background { site, script });
        Ok(process)
    }

    fn background(&self, id: &str) -> Result<(Arc<Process>, Arc<Background>)> {
        self.used().agent.background.get(id, "background process", "process_list shows them")
    }

    pub fn process(&self, _: &Permit<Act>, id: &str) -> Result<Arc<Process>> {
        Ok(self.background(id)?.0)
    }

    pub fn processes(&self, _: &Permit<Act>) -> Vec<Arc<Process>> {
        self.used().agent.background.all()
    }

    pub fn write(&self, _: &Permit<Act>, id: &str, text: &str, closes: bool) -> Result<()> {
        let (process, about) = self.background(id)?;
        if !about.site.settings.is_within(&self.settings()) {
            fail!(
                PermissionDenied,
                "{id} was started outside this turn's sandbox, or with variables that it lacks. Start a process of your own."
            );
        }
        let Some(script) = &about.script else { return process.write(text.as_bytes(), closes) };
        // Again, since another write may have come between the first check and the approval.
        let mut script = lock(script);
        let whole = self.screened(&script, text)?;
        process.write(text.as_bytes(), closes)?;
        script.1 = tail(&whole, REMEMBERED_INPUT_BYTES).to_owned();
        Ok(())
    }

    pub async fn start_server(
        &self,
        permit: &Permit<Act>,
        order: ServerOrder,
    ) -> Result<ServerReport> {
        if matches!(&self.authority.grant.sandbox, Sandbox::Native(native) if !native.network) {
            fail!(
                Unavailable,
                "The native sandbox has no network, so nothing can listen. Set `native: {{network: true}}` for the agent."
            );
        }
        let servers = &self.used().agent.servers;
        let started = servers.start(order, self.site(permit.level)?, self.grantor(permit)).await;
        if self.authority.now().level() < permit.level {
            servers.lower(self.authority.now().level());
        }
        started
    }

    pub fn servers(&self, _: &Permit<Act>) -> &super::server::Servers {
        &self.used().agent.servers
    }

    /// Revokes the turn's capabilities, and begins to end its commands.
    pub fn halt(&self) -> Vec<Arc<Process>> {
        let Some(Used { trees, has_ended, .. }) = self.used.get() else { return Vec::new() };
        has_ended.send_replace(true);
        let mut processes: Vec<_> =
            lock(trees).iter().map(|(process, _)| process.clone()).collect();
        processes.retain(|process| !process.is_carried_over());
        processes.iter().for_each(|process| process.stop(Status::Killed));
        processes
    }

    pub async fn end(&self) {
        join_all(self.halt().iter().map(|process| process.kill())).await;
    }
}

/// Waits up to `patience` for a command to end, and reports on it either way.
async fn attend(process: &Arc<Process>, patience: Duration) -> Result<Report> {
    let mut awaited = Awaited(Some(process.clone()));
    let _ = timeout(patience, process.ended()).await;
    awaited.0 = None;
    process.report()
}

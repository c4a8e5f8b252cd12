//! From flags and the configuration to a host and a turn.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use turnbox_core::run::{Lifetime, LogSink};
use turnbox_core::store::{Folders, create_folder};
use turnbox_gate::{
    Access, DEFAULT_AGENT, ErrorCode, Grant, Language, Limits, Result, Sandbox, Switch,
    check_plain_agent_name, error,
};

use super::approver::Prompt;
use super::config::{self, Agent, Config, OutsideWrites, Repeats, SandboxKind, Unattended};
use super::flags::{LimitArgs, TurnArgs};
use super::runs::Flags;
use super::{Exit, Stop, audit, terminal};
use crate::agents::AgentRegistry;
use crate::host::{Host, HostBuilder, Turn, TurnBuilder};
use crate::mcp::{Endpoint, SessionConfig, Surface, Turns};
use crate::mounts::Program;
use crate::os;
use crate::runs::Listener;
use crate::store::Wakeable;
use crate::web::Network;

/// `--home`, which holds for every command.
static HOME: OnceLock<Option<PathBuf>> = OnceLock::new();

/// A client's settings pass through no shell, so `~` comes as it was written.
pub fn set_home(given: Option<PathBuf>) {
    HOME.get_or_init(|| given.map(|path| shellexpand::path::tilde(&path).into_owned()));
}

pub fn given_home() -> Option<PathBuf> {
    HOME.get().cloned().flatten()
}

pub fn folders() -> Exit<Folders> {
    Folders::new(given_home(), None).map_err(Stop::usage)
}

#[derive(Clone)]
pub struct Setup {
    pub(super) flags: TurnArgs,
    given_limits: LimitArgs,
    /// Whether they hold for every agent, as those of `serve` do, and not only for this turn.
    pub flags_hold_for_all: bool,
    pub folders: Folders,
    pub(super) config_file: PathBuf,
    pub(super) agent: Agent,
    pub config: Arc<Config>,
    pub limits: Limits,
    pub log_sink: Option<LogSink>,
    /// Whether its turn ends with its one call.
    pub is_for_one_call: bool,
    /// Whether someone at the terminal is asked for approvals.
    pub may_prompt: bool,
    pub listener: Option<Listener>,
    /// Whether a plugin's crash names files and lines.
    pub is_debugging: bool,
}

impl Setup {
    pub fn new(flags: &TurnArgs) -> Exit<Self> {
        let folders = folders()?;
        let config_file = match &flags.config {
            Some(file) => {
                std::path::absolute(file).map_err(|cause| usage!("--config: {cause}."))?
            }
            None => folders.config(),
        };
        let has_file = flags.config.is_some() || config_file.symlink_metadata().is_ok();
        let config = if has_file { Config::load(&config_file)? } else { Arc::default() };
        let agent = config.agent(flags.agent.as_deref().unwrap_or(DEFAULT_AGENT));
        Ok(Self {
            flags: flags.clone(),
            given_limits: LimitArgs::default(),
            flags_hold_for_all: false,
            folders,
            config_file,
            agent,
            limits: config.limits(),
            config,
            log_sink: None,
            is_for_one_call: false,
            may_prompt: true,
            listener: None,
            is_debugging: false,
        })
    }

    /// For a command that may run a script or a plugin, and shows what they print.
    pub fn for_guests(flags: &TurnArgs, given: &LimitArgs) -> Exit<Self> {
        let mut setup = Self::new(flags)?;
        setup.given_limits = given.clone();
        let limits = &mut setup.limits;
        limits.timeout = given.timeout.unwrap_or(limits.timeout);
        limits.memory_bytes = given.memory.unwrap_or(limits.memory_bytes);
        limits.max_calls = given.max_calls.unwrap_or(limits.max_calls);
        if !flags.json {
            setup.log_sink = Some(terminal::note);
        }
        Ok(setup)
    }

    /// The same flags, for an agent as the configuration has it now.
    pub fn for_agent(&self, name: Option<&str>) -> Result<Self> {
        let flags = TurnArgs { agent: name.map(Into::into), ..self.flags.clone() };
        let Self { agent, config, .. } = Self::new(&flags).map_err(|stop| match stop {
            Stop::Usage(why) => {
                error!(Unavailable, "The configuration is wrong: {why}")
            }
            _ => error!(Unavailable, "The configuration cannot be read."),
        })?;
        Ok(Self { flags, agent, config, ..self.clone() })
    }

    /// That of a script which names none.
    pub fn language(&self) -> Language {
        self.flags.language.or(self.agent.language).unwrap_or_default()
    }

    /// Of all its flags, only `--config`.
    pub fn config_flag(&self) -> TurnArgs {
        TurnArgs { config: self.flags.config.clone(), ..TurnArgs::default() }
    }

    pub fn network(&self) -> Exit<Arc<Network>> {
        self.config.network(&self.config_file).map(Arc::new).map_err(Stop::Usage)
    }

    pub(super) fn builder(&self) -> Exit<HostBuilder> {
        let mut builder = Host::builder().limits(self.limits.clone());
        if let Some(Some(home)) = HOME.get() {
            builder = builder.home(home);
        }
        builder.own_files = self.config.secret_files(&self.config_file);
        builder.own_files.extend(self.flags.config.is_some().then(|| self.config_file.clone()));
        builder.secrets = self.config.secrets();
        builder = self.config.with_store(builder, &self.config_file)?;
        let flags = if self.flags_hold_for_all { self.flags.clone() } else { self.config_flag() };
        builder.registry = Some(Arc::new(Self { flags, ..self.clone() }));
        builder.web = self.config.web();
        (builder.plugin_configs, builder.is_debugging) =
            (self.config.plugin_configs(), self.is_debugging);
        let network = self.network()?;
        builder.mounts =
            self.config.mounts(&self.config_file, &self.limits, &self.folders, &network);
        builder.runs.listener.clone_from(&self.listener);
        let on_approval = self.config.on_approval.clone();
        builder.runs.notify = on_approval.map(|it| {
            it.notify(&self.config_file, self.folders.scratch(), &builder.secrets, network.clone())
        });
        let turn = TurnArgs {
            config: self.flags.config.as_ref().map(|_| self.config_file.clone()),
            workspace: None,
            ..self.flags.clone()
        };
        builder.runs.flags =
            serde_json::to_value(Flags { turn, limits: self.given_limits.clone() }).ok();
        builder.web.network = Arc::unwrap_or_clone(network);
        builder.web.secrets = self.config.sent_secrets(&self.config_file);
        Ok(builder)
    }

    /// A host for one command.
    pub fn host(&self) -> Exit<Host> {
        self.host_from(self.builder()?)
    }

    pub(super) fn host_from(&self, mut builder: HostBuilder) -> Exit<Host> {
        if self.may_prompt && Prompt::is_attended() {
            builder = builder.approver(Prompt);
        }
        builder.lifetime = Lifetime::OneRun;
        builder.log_sink = self.log_sink;
        let host = builder.build().map_err(Stop::usage)?;
        if host.0.catalogue.has_mounts() {
            let workspace =
                self.workspace().ok().flatten().and_then(|folder| os::canonical(folder).ok());
            workspace.iter().for_each(|workspace| host.0.catalogue.note_workspace(workspace));
        }
        Ok(host)
    }

    /// A host that stays up, and asks its clients rather than the terminal.
    pub fn endpoint(&self) -> Exit<Arc<Endpoint>> {
        audit::record_to(self.folders.audit());
        let host = self.builder()?.keep_runs(true).build().map_err(Stop::usage)?;
        watch(&host);
        Ok(Endpoint::new(host, self.config.mcp_result_bytes())?)
    }

    pub fn session_config(&self, surface: Option<Surface>) -> SessionConfig {
        let setup = self.clone();
        let grant = Arc::new(move || setup.for_agent(setup.flags.agent.as_deref())?.grant());
        let surface = surface.or(self.agent.surface).unwrap_or_default();
        SessionConfig { turns: Turns::Own(grant), surface, needs_root: false }
    }

    pub fn begin_turn(&self) -> Exit<Turn> {
        self.begin_turn_with(self.grant().map_err(Stop::at_start)?)
    }

    /// For a command that only shows what there is.
    pub fn begin_looking(&self) -> Exit<Turn> {
        let grant = self.grant().map_err(Stop::at_start)?;
        begin_on(&self.watched_host()?, TurnBuilder::only_looking(grant))
    }

    pub fn begin_turn_with(&self, grant: Grant) -> Exit<Turn> {
        begin_on(&self.watched_host()?, grant)
    }

    /// A host for one turn, whose calls are audited.
    pub fn watched_host(&self) -> Exit<Host> {
        audit::record_to(self.folders.audit());
        self.host().inspect(watch)
    }

    pub fn grant(&self) -> Result<Grant> {
        let flags = &self.flags;
        let mut grant =
            Grant::new().access(flags.access.or(self.agent.access).unwrap_or(Access::Approval));
        grant.agent = flags.agent.clone();
        grant.workspace = self.workspace()?;
        grant.has_own_folder = flags.no_workspace || flags.workspace.is_some();
        grant.follows_folder = flags.agent.is_some() && !grant.has_own_folder;
        grant.follows_access = flags.access.is_none();
        grant.has_worktree = self.agent.worktree == Some(true);
        grant.worktree_setup = self.agent.setup.clone();
        grant.done_when = self.agent.done_when.clone();
        grant.skips_checkpoints = self.agent.checkpoints == Some(false);
        grant.checkpoint_max_bytes =
            self.agent.checkpoint_max_mb.map(|mebibytes| (mebibytes * 1_048_576.0) as u64);
        grant.sandbox =
            self.sandbox(flags.sandbox.or(self.agent.sandbox).unwrap_or(SandboxKind::None));
        grant.passed_variables = self.agent.pass_env.clone().unwrap_or_default();
        grant.time_zone = self.agent.time_zone.clone();
        grant.locale = self.agent.locale.clone();
        grant.imports = flags.imports.or(self.agent.imports).unwrap_or_default();
        grant.language = self.language();
        grant.allows_repeats = self.agent.repeated_commands == Some(Repeats::Warn);
        grant.is_for_one_call = self.is_for_one_call;
        grant.may_write_outside = self.agent.outside_writes == Some(OutsideWrites::Ask);
        for (is_off, switch) in [
            (flags.no_code, Switch::Code),
            (flags.no_servers, Switch::Servers),
            (flags.no_web, Switch::Web),
        ] {
            if is_off {
                grant = grant.without(switch);
            }
        }
        let Agent { allow, ask, deny, .. } = &self.agent;
        grant = allow.iter().flatten().chain(&flags.allow).cloned().fold(grant, Grant::allow);
        grant = ask.iter().flatten().chain(&flags.ask).cloned().fold(grant, Grant::ask);
        grant = deny.iter().flatten().chain(&flags.deny).cloned().fold(grant, Grant::deny);
        grant.scripts_ask = flags.scripts_ask || self.agent.scripts_ask == Some(true);
        grant.pauses = flags.unattended.or(self.agent.unattended) == Some(Unattended::Pause);
        grant.is_recorded = flags.record || self.agent.record == Some(true);
        grant.secrets = self.agent.secrets.clone().unwrap_or_default();
        if let Some(tools) = &flags.tools {
            grant =
                grant.tools(tools.iter().map(|name| name.trim()).filter(|name| !name.is_empty()));
        }
        Ok(grant.planning(flags.plan))
    }

    pub fn runner(&self) -> Result<Program> {
        let name = self.flags.agent.as_deref().unwrap_or(DEFAULT_AGENT);
        let Some((command, arguments)) =
            self.agent.runner.as_ref().and_then(|words| words.split_first())
        else {
            return Err(error!(Unavailable, "`{name}` has no `runner`."));
        };
        Ok(Program {
            command: config::program(command.into(), &self.config_file),
            arguments: arguments.to_vec(),
            environment: crate::shell::without_own(&self.config.secrets()),
            // An agent's program reads settings and hooks from its folder, which the agent must not write.
            folder: self.folders.runner(name),
            has_hosts_folder: true,
        })
    }

    /// A sandbox, with the agent's settings for it.
    pub fn sandbox(&self, kind: SandboxKind) -> Sandbox {
        let Agent { native, docker, ssh, .. } = self.agent.clone();
        let expand = |path: &mut PathBuf| *path = config::expand(&*path, &self.config_file);
        match kind {
            SandboxKind::None => Sandbox::None,
            SandboxKind::Native => {
                let mut native = native.unwrap_or_default();
                native.writable.iter_mut().chain(&mut native.readable).for_each(expand);
                Sandbox::Native(native)
            }
            SandboxKind::Docker => Sandbox::Docker(docker.unwrap_or_default()),
            SandboxKind::Ssh => {
                let mut ssh = ssh.unwrap_or_default();
                ssh.known_hosts.iter_mut().chain(&mut ssh.key_file).for_each(expand);
                Sandbox::Ssh(ssh)
            }
        }
    }

    /// Whether the workspace is the current folder for want of any other.
    pub fn has_default_workspace(&self) -> bool {
        let TurnArgs { workspace, no_workspace, agent, .. } = &self.flags;
        !no_workspace && workspace.is_none() && agent.is_none()
    }

    fn workspace(&self) -> Result<Option<PathBuf>> {
        let TurnArgs { workspace, no_workspace, agent, .. } = &self.flags;
        if *no_workspace || workspace.is_some() {
            return Ok(workspace.clone());
        }
        let Some(name) = agent else { return Ok(Some(".".into())) };
        match self.agent.workspace.as_deref() {
            Some("none") => Ok(None),
            Some(path) => Ok(Some(config::expand(path, &self.config_file))),
            None => {
                check_plain_agent_name(name)?;
                let folder = self.folders.default_workspace(name);
                create_folder(&folder)?;
                Ok(Some(folder))
            }
        }
    }
}

impl AgentRegistry for Setup {
    fn check_name(&self, agent: &str) -> Result<()> {
        check_plain_agent_name(agent)
    }

    fn grant(&self, agent: &str) -> Result<Grant> {
        Self::grant(&self.for_agent(Some(agent))?)
    }

    fn wakeable(&self) -> Result<Wakeable> {
        let Self { config, .. } = self.for_agent(None)?;
        Ok(Arc::new(move |name| {
            check_plain_agent_name(name).is_ok()
                && config.agent(name).runner.is_some_and(|it| !it.is_empty())
        }))
    }

    fn edition(&self) -> u64 {
        self.for_agent(None).map_or(0, |it| it.config.edition)
    }

    fn label(&self, agent: &str) -> Result<Option<String>> {
        Ok(self.for_agent(Some(agent))?.agent.label)
    }
}

pub fn begin_on(host: &Host, turn: impl Into<TurnBuilder>) -> Exit<Turn> {
    host.begin_turn(turn).map_err(|error| match error.code {
        // That is no mistake in the command.
        ErrorCode::Unavailable if host.0.agents.ledger.is_remote() => error.into(),
        _ => Stop::at_start(error),
    })
}

/// Has a host take in changes of access that other processes make, even while no call comes.
/// With a database every host does.
fn watch(host: &Host) {
    let (agents, ledger) = (Arc::downgrade(&host.0.agents), host.0.agents.ledger.clone());
    if ledger.is_remote() {
        return;
    }
    tokio::spawn(async move {
        // Most commands have ended by then, and so never pay for a subscription.
        tokio::time::sleep(Duration::from_millis(200)).await;
        let mut changes = ledger.subscribe();
        while let Some(agents) = agents.upgrade() {
            agents.reload_all().await;
            drop(agents);
            changes.settled().await;
        }
    });
}

/// Ends a turn, and with it the host: nothing that either started is left running.
pub async fn end(turn: Turn) {
    let host = turn.host.clone();
    turn.end().await;
    host.stop_processes().await;
}

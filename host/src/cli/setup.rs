//! From flags and the configuration to a host and a turn.

use std::path::PathBuf;
use std::sync::Arc;

use super::approver::Prompt;
use super::args::{LimitArgs, TurnArgs};
use super::config::{self, Agent, Config, OutsideWrites, Repeats, SandboxKind};
use super::{Exit, Stop, audit, terminal};
use crate::error::{ErrorCode, Result};
use crate::folders::Folders;
use crate::gate::{Access, Grant, Sandbox, Switch};
use crate::host::{Host, HostBuilder, check_agent_name};
use crate::limits::Limits;
use crate::mcp::{Endpoint, Seat, Surface};
use crate::run::{Lifetime, LogSink};
use crate::store::create_folder;
use crate::turn::Turn;

#[derive(Clone)]
pub struct Setup {
    flags: TurnArgs,
    pub folders: Folders,
    config_file: PathBuf,
    agent: Agent,
    pub config: Arc<Config>,
    pub limits: Limits,
    pub log_sink: Option<LogSink>,
}

impl Setup {
    pub fn new(flags: &TurnArgs) -> Exit<Self> {
        let folders = Folders::new(None, None).map_err(Stop::usage)?;
        let config_file = match &flags.config {
            Some(file) => std::path::absolute(file)
                .map_err(|cause| Stop::Usage(format!("--config: {cause}.")))?,
            None => folders.config(),
        };
        let has_file = flags.config.is_some() || config_file.symlink_metadata().is_ok();
        let config = if has_file { Config::load(&config_file)? } else { Config::default() };
        let agent = config.agent(flags.agent.as_deref().unwrap_or("default"));
        Ok(Self {
            flags: flags.clone(),
            folders,
            config_file,
            agent,
            limits: config.limits(),
            config: Arc::new(config),
            log_sink: None,
        })
    }

    /// For a command that may run a script or a plugin, and shows what they print.
    pub fn for_guests(flags: &TurnArgs, given: &LimitArgs) -> Exit<Self> {
        let mut setup = Self::new(flags)?;
        let limits = &mut setup.limits;
        limits.timeout = given.timeout.unwrap_or(limits.timeout);
        limits.memory_bytes = given.memory.unwrap_or(limits.memory_bytes);
        limits.max_calls = given.max_calls.unwrap_or(limits.max_calls);
        if !flags.json {
            setup.log_sink = Some(|log| terminal::note(&log.text));
        }
        Ok(setup)
    }

    /// The same flags, for an agent as the configuration has it now.
    pub fn for_agent(&self, name: Option<&str>) -> Result<Self> {
        let flags = TurnArgs { agent: name.map(Into::into), ..self.flags.clone() };
        let Self { agent, .. } = Self::new(&flags).map_err(|stop| match stop {
            Stop::Usage(why) => {
                ErrorCode::Unavailable.because(format!("The configuration is wrong: {why}"))
            }
            _ => ErrorCode::Unavailable.because("The configuration cannot be read."),
        })?;
        Ok(Self { flags, agent, ..self.clone() })
    }

    fn builder(&self) -> HostBuilder {
        let mut builder = Host::builder().limits(self.limits.clone());
        builder.config_file = self.flags.config.is_some().then(|| self.config_file.clone());
        builder.secrets = self.config.secrets();
        builder.web = self.config.web();
        builder.mounts = self.config.mounts(&self.config_file, &self.limits);
        builder
    }

    /// A host for one command.
    pub fn host(&self) -> Exit<Host> {
        let mut builder = self.builder();
        if Prompt::is_attended() {
            builder = builder.approver(Prompt);
        }
        builder.lifetime = Lifetime::OneRun;
        builder.log_sink = self.log_sink;
        let host = builder.build().map_err(Stop::usage)?;
        if host.0.catalogue.has_mounts() {
            let workspace =
                self.workspace().ok().flatten().and_then(|folder| folder.canonicalize().ok());
            workspace.iter().for_each(|workspace| host.0.catalogue.note_workspace(workspace));
        }
        Ok(host)
    }

    /// A host that stays up, and asks its clients rather than the terminal.
    pub fn endpoint(&self) -> Exit<Arc<Endpoint>> {
        audit::record_to(self.folders.audit());
        Ok(Endpoint::new(self.builder().build().map_err(Stop::usage)?)?)
    }

    pub fn seat(&self, surface: Option<Surface>) -> Seat {
        let setup = self.clone();
        let grant = Arc::new(move || setup.for_agent(setup.flags.agent.as_deref())?.grant());
        Seat { grant, surface: surface.or(self.agent.surface).unwrap_or_default() }
    }

    pub fn begin_turn(&self) -> Exit<Turn> {
        audit::record_to(self.folders.audit());
        let host = self.host()?;
        self.grant().and_then(|grant| host.begin_turn(grant)).map_err(Stop::at_start)
    }

    pub fn grant(&self) -> Result<Grant> {
        let flags = &self.flags;
        let mut grant =
            Grant::new().access(flags.access.or(self.agent.access).unwrap_or(Access::Approval));
        grant.agent = flags.agent.clone();
        grant.workspace = self.workspace()?;
        grant.skips_checkpoints = self.agent.checkpoints == Some(false);
        grant.checkpoint_max_bytes =
            self.agent.checkpoint_max_mb.map(|mebibytes| (mebibytes * 1_048_576.0) as u64);
        grant.sandbox =
            self.sandbox(flags.sandbox.or(self.agent.sandbox).unwrap_or(SandboxKind::None));
        grant.passed_variables = self.agent.pass_env.clone().unwrap_or_default();
        grant.allows_repeats = self.agent.repeated_commands == Some(Repeats::Warn);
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
        if let Some(tools) = &flags.tools {
            grant =
                grant.tools(tools.iter().map(|name| name.trim()).filter(|name| !name.is_empty()));
        }
        Ok(if flags.plan { grant.planning() } else { grant })
    }

    /// A sandbox, with the agent's settings for it.
    pub fn sandbox(&self, kind: SandboxKind) -> Sandbox {
        let Agent { native, docker, ssh, .. } = self.agent.clone();
        let expand = |path: &mut PathBuf| *path = config::expand(&*path, &self.config_file);
        match kind {
            SandboxKind::None => Sandbox::None,
            SandboxKind::Native => {
                let mut native = native.unwrap_or_default();
                native.writable.iter_mut().for_each(expand);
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
                check_agent_name(name)?;
                let folder = self.folders.default_workspace(name);
                create_folder(&folder)?;
                Ok(Some(folder))
            }
        }
    }
}

/// Ends a turn, and with it the host: nothing that either started is left running.
pub async fn end(turn: Turn) {
    let host = turn.host.clone();
    turn.end().await;
    host.stop_processes().await;
}

//! From flags and the configuration to a host and a turn.

use std::path::PathBuf;

use super::approver::Prompt;
use super::args::{LimitArgs, TurnArgs};
use super::config::{self, Agent, Config, OutsideWrites, Repeats, SandboxKind};
use super::{Exit, Stop, audit, terminal};
use crate::folders::Folders;
use crate::gate::{Access, Grant, Sandbox, Switch};
use crate::host::{Host, check_agent_name};
use crate::limits::Limits;
use crate::run::{Lifetime, LogSink};
use crate::store::create_folder;
use crate::turn::Turn;

pub struct Setup<'a> {
    flags: &'a TurnArgs,
    pub folders: Folders,
    config_file: PathBuf,
    agent: Agent,
    secrets: Vec<String>,
    pub limits: Limits,
    pub log_sink: Option<LogSink>,
}

impl<'a> Setup<'a> {
    pub fn new(flags: &'a TurnArgs) -> Exit<Self> {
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
            flags,
            folders,
            config_file,
            agent,
            secrets: config.secrets(),
            limits: config.limits(),
            log_sink: None,
        })
    }

    /// For a command that may run a script or a plugin, and shows what they print.
    pub fn for_guests(flags: &'a TurnArgs, given: &LimitArgs) -> Exit<Self> {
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

    pub fn host(&self) -> Exit<Host> {
        let mut builder = Host::builder().limits(self.limits.clone());
        builder.config_file = self.flags.config.is_some().then(|| self.config_file.clone());
        builder.secrets = self.secrets.clone();
        if Prompt::is_attended() {
            builder = builder.approver(Prompt);
        }
        builder.lifetime = Lifetime::OneRun;
        builder.log_sink = self.log_sink;
        builder.build().map_err(Stop::usage)
    }

    pub fn begin_turn(&self) -> Exit<Turn> {
        audit::record_to(self.folders.audit());
        let begun = self.host()?.begin_turn(self.grant()?);
        begun.map_err(|error| {
            if error.code == crate::ErrorCode::Busy { error.into() } else { Stop::usage(error) }
        })
    }

    fn grant(&self) -> Exit<Grant> {
        let flags = self.flags;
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

    fn workspace(&self) -> Exit<Option<PathBuf>> {
        let TurnArgs { workspace, no_workspace, agent, .. } = self.flags;
        if *no_workspace || workspace.is_some() {
            return Ok(workspace.clone());
        }
        let Some(name) = agent else { return Ok(Some(".".into())) };
        match self.agent.workspace.as_deref() {
            Some("none") => Ok(None),
            Some(path) => Ok(Some(config::expand(path, &self.config_file))),
            None => {
                check_agent_name(name).map_err(Stop::usage)?;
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

//! The configuration file. None is needed, and none is ever looked for in a workspace.

mod mounts;
mod serve;
mod units;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use self::units::{Size, Time};
pub use self::units::{parse_duration, parse_size};
use super::{Exit, Stop, input};
use crate::done::DoneWhen;
use crate::folders::reached_from;
use crate::gate::{Access, DockerSandbox, NativeSandbox, SshSandbox};
use crate::limits::Limits;
use crate::mcp::Surface;
use crate::text::{clipped, did_you_mean};
use crate::web;

const MAX_BYTES: usize = 1 << 20;

/// A section may be left empty, as when all its lines are commented out.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    agents: Option<BTreeMap<String, Option<Agent>>>,
    limits: Option<LimitsSection>,
    mcp_servers: Option<BTreeMap<mounts::Name, mounts::Entry>>,
    serve: Option<serve::Section>,
    tools: Option<ToolsSection>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ToolsSection {
    allow_private_urls: bool,
    web_search: Option<web::Service>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Agent {
    /// A folder, or `none`.
    pub workspace: Option<String>,
    pub access: Option<Access>,
    pub checkpoints: Option<bool>,
    pub checkpoint_max_mb: Option<f64>,
    pub sandbox: Option<SandboxKind>,
    pub native: Option<NativeSandbox>,
    pub docker: Option<DockerSandbox>,
    pub ssh: Option<SshSandbox>,
    pub pass_env: Option<Vec<String>>,
    pub repeated_commands: Option<Repeats>,
    pub outside_writes: Option<OutsideWrites>,
    pub surface: Option<Surface>,
    pub worktree: Option<bool>,
    /// A program and its arguments.
    pub runner: Option<Vec<String>>,
    pub done_when: Option<DoneWhen>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum SandboxKind {
    /// here, with your whole authority
    None,
    /// here, writing only in the workspace and with no network
    Native,
    /// in the agent's container
    Docker,
    /// on the agent's remote machine
    Ssh,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Repeats {
    Pause,
    Warn,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutsideWrites {
    Deny,
    Ask,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LimitsSection {
    timeout: Option<Time>,
    memory: Option<Size>,
    max_calls: Option<u32>,
    source: Option<Size>,
    result: Option<Size>,
    logs: Option<Size>,
    call: Option<Size>,
    search_timeout: Option<Time>,
    document_timeout: Option<Time>,
    document_memory: Option<Size>,
    web_timeout: Option<Time>,
    web_response: Option<Size>,
    concurrent_runs: Option<u32>,
    total_memory: Option<Size>,
    journal_changes: Option<u32>,
    journal_size: Option<Size>,
    total_checkpoints: Option<Size>,
    spool: Option<Size>,
    total_spools: Option<Size>,
    command_repeats: Option<u32>,
    capability_lifetime: Option<Time>,
    approval_timeout: Option<Time>,
    turn_timeout: Option<Time>,
    runner_attempts: Option<u32>,
    runner_back_off: Option<Time>,
    chain_turns: Option<u32>,
}

impl Config {
    pub fn load(path: &Path) -> Exit<Self> {
        let text = input::text(Some(path), MAX_BYTES)?.ok_or_else(|| {
            Stop::Usage(format!("{} is over 1 MiB. Is it the right file?", path.display()))
        })?;
        let config: Option<Self> = serde_saphyr::from_str(&text)
            .map_err(|problem| Stop::Usage(explain(path, &text, &problem)))?;
        Ok(config.unwrap_or_default())
    }

    /// Those whose names can be used.
    pub fn agents(&self) -> impl Iterator<Item = (&String, Option<&Agent>)> {
        self.agents
            .iter()
            .flatten()
            .filter(|(name, _)| crate::names::check_agent_name(name).is_ok())
            .map(|(name, agent)| (name, agent.as_ref()))
    }

    pub fn agent(&self, name: &str) -> Agent {
        self.agents.as_ref().and_then(|agents| agents.get(name)?.clone()).unwrap_or_default()
    }

    /// The variables that hold secrets, whichever agent they are for.
    pub fn secrets(&self) -> Vec<String> {
        let agents = self.agents.iter().flat_map(BTreeMap::values).flatten();
        let keys = agents.filter_map(|agent| agent.ssh.as_ref()?.key_env.clone());
        let servers = self.mcp_servers.iter().flat_map(BTreeMap::values);
        let search = self.web().service.and_then(|service| service.key_env);
        keys.chain(servers.flat_map(mounts::Entry::secret_variables)).chain(search).collect()
    }

    pub fn web(&self) -> web::Settings {
        let ToolsSection { allow_private_urls, web_search } =
            self.tools.clone().unwrap_or_default();
        web::Settings {
            allows_private_urls: allow_private_urls,
            provider: None,
            service: web_search,
        }
    }

    pub fn limits(&self) -> Limits {
        let usual = Limits::default();
        let Some(given) = &self.limits else { return usual };
        let size = |given: Option<Size>, usual| given.map_or(usual, |Size(bytes)| bytes);
        let large = |given: Option<Size>, usual| given.map_or(usual, |Size(bytes)| bytes as u64);
        let time = |given: Option<Time>, usual| given.map_or(usual, |Time(time)| time);
        Limits {
            timeout: time(given.timeout, usual.timeout),
            memory_bytes: size(given.memory, usual.memory_bytes),
            max_calls: given.max_calls.unwrap_or(usual.max_calls),
            source_bytes: size(given.source, usual.source_bytes),
            result_bytes: size(given.result, usual.result_bytes),
            log_bytes: size(given.logs, usual.log_bytes),
            call_bytes: size(given.call, usual.call_bytes),
            search_timeout: time(given.search_timeout, usual.search_timeout),
            document_timeout: time(given.document_timeout, usual.document_timeout),
            document_memory_bytes: size(given.document_memory, usual.document_memory_bytes),
            web_timeout: time(given.web_timeout, usual.web_timeout),
            web_bytes: size(given.web_response, usual.web_bytes),
            concurrent_runs: given.concurrent_runs.unwrap_or(usual.concurrent_runs),
            total_memory_bytes: large(given.total_memory, usual.total_memory_bytes),
            journal_changes: given.journal_changes.unwrap_or(usual.journal_changes),
            journal_bytes: large(given.journal_size, usual.journal_bytes),
            total_checkpoint_bytes: large(given.total_checkpoints, usual.total_checkpoint_bytes),
            spool_bytes: large(given.spool, usual.spool_bytes),
            total_spool_bytes: large(given.total_spools, usual.total_spool_bytes),
            command_repeats: given.command_repeats.unwrap_or(usual.command_repeats),
            capability_lifetime: time(given.capability_lifetime, usual.capability_lifetime),
            approval_timeout: time(given.approval_timeout, usual.approval_timeout),
            turn_timeout: time(given.turn_timeout, usual.turn_timeout),
            runner_attempts: given.runner_attempts.unwrap_or(usual.runner_attempts),
            runner_back_off: time(given.runner_back_off, usual.runner_back_off),
            chain_turns: given.chain_turns.unwrap_or(usual.chain_turns),
            ..usual
        }
    }
}

/// A path from the configuration at `file`: `~` is the home folder, and a relative path starts
/// beside that file.
pub fn expand(path: impl AsRef<Path>, file: &Path) -> PathBuf {
    reached_from(&file.with_file_name(""), path.as_ref())
}

/// A bare name is left to be looked for along the `PATH`.
pub fn program(command: PathBuf, file: &Path) -> PathBuf {
    if command.components().count() > 1 { expand(command, file) } else { command }
}

fn explain(path: &Path, source: &str, problem: &serde_saphyr::Error) -> String {
    use serde_saphyr::Error as Yaml;
    let choices = |what: &str, wrong: &str, known: &[&str]| {
        format!(
            "unknown {what} `{wrong}`.{} The {what}s here are: {}.",
            did_you_mean(wrong, known.iter().copied()),
            known.join(", ")
        )
    };
    let cause = match problem.without_snippet() {
        Yaml::SerdeUnknownField { field, expected, .. } => choices("key", field, expected),
        Yaml::SerdeUnknownVariant { variant, expected, .. } => choices("value", variant, expected),
        other => {
            let text = other.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            let cause = text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause);
            let line = problem
                .location()
                .and_then(|at| source.lines().nth((at.line() as usize).checked_sub(1)?));
            // As a literal, so that a space which is not one shows.
            let quoted =
                line.map(|line| format!(", in {:?}", clipped(line.trim_matches(' '), 200)));
            format!(
                "{}{}",
                cause.replace("invalid floating point", "this must be a plain number"),
                quoted.unwrap_or_default()
            )
        }
    };
    let line = problem.location().map(|at| format!(", line {}", at.line())).unwrap_or_default();
    format!("{}{line}: {cause}", path.display())
}

//! The configuration file. None is needed, and none is ever looked for in a workspace.

mod limits;
mod mounts;
mod network;
mod on_approval;
mod serve;
mod store;
mod units;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use turnbox_core::text::did_you_mean;
use turnbox_gate::{
    Access, DockerSandbox, DoneWhen, Imports, Language, Limits, NativeSandbox, Rule, SshSandbox,
    clipped,
};

use self::limits::LimitsSection;
use self::units::Size;
pub use self::units::{parse_duration, parse_size};
use super::{Exit, Stop, input};
use crate::mcp::Surface;
use crate::web;

const MAX_BYTES: usize = 1 << 20;

/// A section may be left empty, as when all its lines are commented out.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// It grows each time that this process finds the file changed.
    #[serde(skip)]
    pub edition: u64,
    agents: Option<BTreeMap<String, Option<Agent>>>,
    limits: Option<LimitsSection>,
    mcp_servers: Option<BTreeMap<mounts::Name, mounts::Entry>>,
    network: Option<network::Section>,
    pub on_approval: Option<on_approval::Section>,
    plugins: Option<BTreeMap<String, Option<PluginSection>>>,
    secrets: Option<BTreeMap<String, network::SecretEntry>>,
    serve: Option<serve::Section>,
    store: Option<store::Section>,
    tools: Option<ToolsSection>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PluginSection {
    config: Option<BTreeMap<String, String>>,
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
    pub allow: Option<Vec<Rule>>,
    pub ask: Option<Vec<Rule>>,
    pub deny: Option<Vec<Rule>>,
    pub scripts_ask: Option<bool>,
    pub unattended: Option<Unattended>,
    pub record: Option<bool>,
    pub secrets: Option<Vec<String>>,
    pub checkpoints: Option<bool>,
    pub checkpoint_max_mb: Option<f64>,
    pub sandbox: Option<SandboxKind>,
    pub native: Option<NativeSandbox>,
    pub docker: Option<DockerSandbox>,
    pub ssh: Option<SshSandbox>,
    pub pass_env: Option<Vec<String>>,
    pub time_zone: Option<String>,
    pub locale: Option<String>,
    pub imports: Option<Imports>,
    pub language: Option<Language>,
    pub repeated_commands: Option<Repeats>,
    pub outside_writes: Option<OutsideWrites>,
    pub surface: Option<Surface>,
    pub worktree: Option<bool>,
    pub setup: Option<String>,
    /// A program and its arguments.
    pub runner: Option<Vec<String>>,
    pub done_when: Option<DoneWhen>,
    /// That of the hosts which take its turns.
    pub label: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Unattended {
    /// the answer is no
    Deny,
    /// it is kept for `turnbox approve`, and its run pauses
    Pause,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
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

impl Config {
    /// A server asks several times in each turn, so the same text is parsed once.
    pub fn load(path: &Path) -> Exit<Arc<Self>> {
        static LAST: Mutex<Option<(String, Arc<Config>)>> = Mutex::new(None);
        let text = input::text(Some(path), MAX_BYTES)?
            .ok_or_else(|| usage!("{} is over 1 MiB. Is it the right file?", path.display()))?;
        if let Some((_, config)) = LAST.lock().as_ref().filter(|(last, _)| *last == text) {
            return Ok(config.clone());
        }
        let (config, mut last) = (Self::parse(path, &text)?, LAST.lock());
        let edition = last.as_ref().map_or(0, |(_, it)| it.edition) + 1;
        Ok(last.insert((text, Arc::new(Self { edition, ..config }))).1.clone())
    }

    pub fn parse(path: &Path, text: &str) -> Exit<Self> {
        let config: Option<Self> = serde_saphyr::from_str(text)
            .map_err(|problem| Stop::Usage(explain(path, text, &problem)))?;
        let config = config.unwrap_or_default();
        let wanted = config.agents().filter_map(|(_, agent)| agent?.secrets.as_ref());
        let is_missing =
            |name: &&String| config.secrets.as_ref().is_none_or(|all| !all.contains_key(*name));
        if let Some(name) = wanted.flatten().find(is_missing) {
            return Err(usage!(
                "{}: an agent lists the secret `{name}`, which the section `secrets` lacks. Add it there.",
                path.display()
            ));
        }
        let is_idle = |it: &Agent| it.setup.is_some() && it.worktree != Some(true);
        if let Some((name, _)) = config.agents().find(|(_, agent)| agent.is_some_and(is_idle)) {
            return Err(usage!(
                "{}: `{name}` has a `setup`, which prepares a worktree, and no `worktree: true`. Add one, or remove the other.",
                path.display()
            ));
        }
        Ok(config)
    }

    /// Those whose names can be used.
    pub fn agents(&self) -> impl Iterator<Item = (&String, Option<&Agent>)> {
        let usable = self
            .agents
            .iter()
            .flatten()
            .filter(|it| turnbox_gate::check_plain_agent_name(it.0).is_ok());
        usable.map(|(name, agent)| (name, agent.as_ref()))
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
        let sent = self.secrets.iter().flatten().filter_map(|(_, secret)| secret.variable());
        keys.chain(sent)
            .chain(servers.flat_map(mounts::Entry::secret_variables))
            .chain(search)
            .chain(self.store().iter().flat_map(store::Section::secret_variables))
            .collect()
    }

    pub fn web(&self) -> web::Settings {
        let ToolsSection { allow_private_urls, web_search } =
            self.tools.clone().unwrap_or_default();
        web::Settings {
            allows_private_urls: allow_private_urls,
            service: web_search,
            ..web::Settings::default()
        }
    }

    pub fn plugin_configs(&self) -> crate::plugins::Configs {
        let own = |(name, it): (&String, &Option<PluginSection>)| {
            Some((name.clone(), it.as_ref()?.config.clone()?.into()))
        };
        self.plugins.iter().flatten().filter_map(own).collect()
    }

    pub fn mcp_result_bytes(&self) -> Option<usize> {
        self.limits.as_ref()?.mcp_result.map(|Size(bytes)| bytes)
    }

    pub fn limits(&self) -> Limits {
        self.limits.as_ref().map(LimitsSection::limits).unwrap_or_default()
    }
}

/// A path from the configuration at `file`: `~` is the home folder, and a relative path starts
/// beside that file.
pub fn expand(path: impl AsRef<Path>, file: &Path) -> PathBuf {
    file.with_file_name("").join(shellexpand::path::tilde(path.as_ref()))
}

/// A bare name is left to be looked for along the `PATH`.
pub fn program(command: PathBuf, file: &Path) -> PathBuf {
    if command.components().count() > 1 { expand(command, file) } else { command }
}

pub fn explain(path: &Path, source: &str, problem: &serde_saphyr::Error) -> String {
    use serde_saphyr::Error as Yaml;
    let choices = |what: &str, wrong: &str, known: &[&str]| {
        let advice = did_you_mean(wrong, known.iter().copied());
        format!("unknown {what} `{wrong}`.{advice} The {what}s here are: {}.", known.join(", "))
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
            let cause = cause.replace("invalid floating point", "this must be a plain number");
            cause + &quoted.unwrap_or_default()
        }
    };
    let line = problem.location().map(|at| format!(", line {}", at.line())).unwrap_or_default();
    format!("{}{line}: {cause}", path.display())
}

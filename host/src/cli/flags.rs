//! The flags that many commands share. A kept run stores those of its turn and its limits.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::{PossibleValue, TypedValueParser};
use serde::{Deserialize, Serialize};
use turnbox_gate::{Access, Imports, Language, Rule};

use super::config::{SandboxKind, Unattended, parse_duration, parse_size};
use super::setup::Setup;
use super::{Exit, terminal};
use crate::host::Host;

#[derive(Args, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Limits of a script or a plugin")]
pub struct LimitArgs {
    /// Its time, not counting waits for its calls [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub timeout: Option<Duration>,
    /// Its memory [default: 256MiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub memory: Option<usize>,
    /// Its calls to the host [default: 100]
    #[arg(long, value_name = "N")]
    pub max_calls: Option<u32>,
}

#[derive(Args, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "The turn")]
pub struct TurnArgs {
    /// The folder to work in [default: the agent's, or with no --agent the current one]
    #[arg(long, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
    /// Make the turn chat-only, with no files
    #[arg(long, conflicts_with = "workspace")]
    pub no_workspace: bool,
    /// What the turn may do [default: the agent's, or approval]
    #[arg(long, value_name = "MODE", value_parser = access())]
    pub access: Option<Access>,
    /// Act as this agent, with its settings from the configuration
    #[arg(long, value_name = "NAME")]
    pub agent: Option<String>,
    /// Allow this unasked, such as 'command(cargo test *)'; it may repeat
    #[arg(long, value_name = "RULE", value_parser = rule)]
    pub allow: Vec<Rule>,
    /// Ask a person before this, such as 'write(migrations/**)'; it may repeat
    #[arg(long, value_name = "RULE", value_parser = rule)]
    pub ask: Vec<Rule>,
    /// Refuse this, such as 'read(*.pem)'; it may repeat
    #[arg(long, value_name = "RULE", value_parser = rule)]
    pub deny: Vec<Rule>,
    /// Ask a person for what a script would be refused under approval
    #[arg(long)]
    pub scripts_ask: bool,
    /// What becomes of a question that nobody can answer now [default: the agent's, or deny]
    #[arg(long, value_name = "WHAT", value_enum)]
    pub unattended: Option<Unattended>,
    /// Keep every answer that a script is given, for `turnbox replay`
    #[arg(long)]
    pub record: bool,
    /// What scripts may import [default: the agent's, or sdk]
    #[arg(long, value_name = "WHAT", value_parser = imports())]
    pub imports: Option<Imports>,
    /// What a script is written in [default: by its file's name, the agent's, or javascript]
    #[arg(long, value_name = "NAME", value_parser = language())]
    pub language: Option<Language>,
    /// Allow no commands; scripts still run
    #[arg(long)]
    pub no_code: bool,
    /// Allow no servers
    #[arg(long)]
    pub no_servers: bool,
    /// Allow no web search or fetch
    #[arg(long)]
    pub no_web: bool,
    /// Allow only these tools, and no SDK calls
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub tools: Option<Vec<String>>,
    /// Make it a planning turn, which is read-only
    #[arg(long)]
    pub plan: bool,
    /// Where commands run [default: the agent's, or none]
    #[arg(long, value_name = "KIND", value_enum)]
    pub sandbox: Option<SandboxKind>,
    /// The configuration [default: $TURNBOX_HOME/config.yaml, if it exists]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Print the whole result as one line of JSON
    #[arg(long)]
    pub json: bool,
}

impl LimitArgs {
    /// With those that are `given` in place of its own.
    pub fn with(self, given: &Self) -> Self {
        Self {
            timeout: given.timeout.or(self.timeout),
            memory: given.memory.or(self.memory),
            max_calls: given.max_calls.or(self.max_calls),
        }
    }
}

impl TurnArgs {
    /// With those that are `given` added, or in place of its own.
    pub fn with(self, given: Self) -> Self {
        Self {
            access: given.access.or(self.access),
            allow: [self.allow, given.allow].concat(),
            ask: [self.ask, given.ask].concat(),
            deny: [self.deny, given.deny].concat(),
            scripts_ask: self.scripts_ask || given.scripts_ask,
            unattended: given.unattended.or(self.unattended),
            imports: given.imports.or(self.imports),
            language: given.language.or(self.language),
            no_workspace: self.no_workspace || given.no_workspace,
            no_code: self.no_code || given.no_code,
            no_servers: self.no_servers || given.no_servers,
            no_web: self.no_web || given.no_web,
            tools: given.tools.or(self.tools),
            plan: self.plan || given.plan,
            sandbox: given.sandbox.or(self.sandbox),
            config: given.config.or(self.config),
            json: given.json,
            ..self
        }
    }
}

// For a command that takes no turn. Clap would take a doc comment for that command's own.
#[derive(Args)]
pub struct StateArgs {
    /// The configuration [default: $TURNBOX_HOME/config.yaml, if it exists]
    #[arg(long, value_name = "FILE", global = true, help_heading = "Options")]
    config: Option<PathBuf>,
    /// Print the whole result as one line of JSON
    #[arg(long, global = true, help_heading = "Options")]
    pub json: bool,
}

impl StateArgs {
    pub fn setup(&self) -> Exit<Setup> {
        Setup::new(&TurnArgs { config: self.config.clone(), ..TurnArgs::default() })
    }

    pub fn host(&self) -> Exit<Host> {
        self.setup()?.host()
    }

    pub fn print(&self, value: &impl Serialize, text: &str) -> Exit {
        terminal::either(self.json, value, text)
    }
}

pub fn access() -> impl TypedValueParser<Value = Access> {
    let modes = [
        PossibleValue::new("read-only").help("read the workspace"),
        PossibleValue::new("approval").help("also write inside it; ask before a command"),
        PossibleValue::new("full")
            .help("also run any command or Action, change .git, and read outside"),
    ];
    clap::builder::PossibleValuesParser::new(modes).map(|name| match name.as_str() {
        "full" => Access::Full,
        "approval" => Access::Approval,
        _ => Access::ReadOnly,
    })
}

pub fn rule(text: &str) -> Result<Rule, String> {
    text.to_owned().try_into()
}

fn imports() -> impl TypedValueParser<Value = Imports> {
    let choices = [
        PossibleValue::new("sdk").help("only the SDK, and what comes with Python"),
        PossibleValue::new("workspace")
            .help("also its modules, and packages in its node_modules or .venv"),
    ];
    clap::builder::PossibleValuesParser::new(choices)
        .map(|name| if name == "workspace" { Imports::Workspace } else { Imports::Sdk })
}

pub fn language() -> impl TypedValueParser<Value = Language> {
    let choices = [
        PossibleValue::new("javascript").aliases(["js", "typescript", "ts"]),
        PossibleValue::new("python").alias("py"),
    ];
    clap::builder::PossibleValuesParser::new(choices)
        .map(|name| if name.starts_with("py") { Language::Python } else { Language::JavaScript })
}

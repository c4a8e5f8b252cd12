//! The command line's grammar, and its help.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValue, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use serde::{Deserialize, Serialize};
use turnbox_gate::{Access, Imports, Rule};

use super::agents::{AgentCommand, TaskCommand, WakeCommand};
use super::chat::SendArgs;
use super::config::{SandboxKind, Unattended, parse_duration, parse_size};
use super::init::InitArgs;
use super::logs::LogArgs;
use super::merge::MergeArgs;
use super::plugin::PluginArgs;
use super::policy::{self, PolicyCommand};
use super::runs::{AgainArgs, RunsArgs};
use super::setup::Setup;
use super::token::TokenArgs;
use super::work::LockCommand;
use super::{Exit, terminal};
use crate::host::Host;
use crate::mcp::Surface;

const AFTER_HELP: &str = "\
Exit status: 0 on success, 1 if the script or tool failed, 2 for bad usage or configuration.
State is kept in $TURNBOX_HOME and compiled code in $TURNBOX_CACHE; the defaults are the
platform's data and cache folders.";

const RUN_EXAMPLES: &str = r#"Examples:
  turnbox run -e 'import { fs } from "@arg/sdk"; return fs.glob("**/*.md")'
  turnbox run report.ts --input '{"top": 5}' --access read-only --json
  turnbox run rename.js --dry-run | git apply --stat

`turnbox types` prints what a script can import."#;

const CALL_EXAMPLES: &str = r#"Examples:
  turnbox call workspace_list
  turnbox call workspace_read '{"path": "README.md", "max_lines": 20}'

`turnbox tools` lists the tools."#;

const EXEC_EXAMPLES: &str = "\
Examples:
  turnbox exec -- node report.mjs
  turnbox exec --sandbox native --access read-only -- make check

It exits with the command's own status.";

const SERVE_EXAMPLES: &str = "\
Examples:
  turnbox token new coder    # prints the token that acts as the agent `coder`
  turnbox serve

Each token has its agent's settings. A flag of the turn holds for every agent, and --agent serves
only that one.";

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  source <(turnbox completions bash)    # in ~/.bashrc; likewise for zsh
  turnbox completions fish > ~/.config/fish/completions/turnbox.fish";

/// Runs what AI agents write, with exactly the authority of the agent's current turn.
#[derive(Parser)]
#[command(name = "turnbox", version, after_help = AFTER_HELP, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// The state folder [default: $TURNBOX_HOME]
    #[arg(long, value_name = "DIR", global = true, help_heading = "Options")]
    pub home: Option<PathBuf>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run a JavaScript or TypeScript script in a fresh isolate
    #[command(after_help = RUN_EXAMPLES)]
    Run(RunArgs),
    /// Call one tool, and print its result as JSON
    #[command(after_help = CALL_EXAMPLES)]
    Call(CallArgs),
    /// Run a command whose Node scripts can import @arg/sdk, with this turn's grant
    #[command(after_help = EXEC_EXAMPLES)]
    Exec {
        #[command(flatten)]
        turn: TurnArgs,
        /// The program and its arguments
        #[arg(required = true, trailing_var_arg = true, help_heading = "Arguments")]
        command: Vec<OsString>,
    },
    /// Look at a project, and propose an agent for it: its secrets hidden, its tests allowed
    Init(InitArgs),
    /// Check a call against the rules, or list and withdraw what has been approved for always
    #[command(after_help = policy::EXAMPLES)]
    Policy {
        #[command(subcommand)]
        command: PolicyCommand,
    },
    /// Log in to a mounted MCP server, with OAuth
    Login {
        /// Its name in `mcp_servers`
        name: String,
        #[command(flatten)]
        state: StateArgs,
    },
    /// Forget a mounted server's login
    Logout {
        /// Its name in `mcp_servers`
        name: String,
        #[command(flatten)]
        state: StateArgs,
    },
    /// Serve the tools to one agent, as MCP on standard input and output
    Mcp(McpArgs),
    /// Serve the tools to many agents, as MCP over HTTP, and deliver their wakes
    #[command(after_help = SERVE_EXAMPLES)]
    Serve {
        /// Where to listen; port 0 takes a free one [default: 127.0.0.1:7878]
        #[arg(long, value_name = "IP:PORT")]
        listen: Option<SocketAddr>,
        #[command(flatten)]
        args: McpArgs,
    },
    /// Serve the operator's page, with approvals, runs, agents and checkpoints, and print its address
    Console {
        /// Where to listen, on loopback [default: 127.0.0.1:7879, or else a free port]
        #[arg(long, value_name = "IP:PORT")]
        listen: Option<SocketAddr>,
        #[command(flatten)]
        state: StateArgs,
    },
    /// Make, list and revoke the bearer tokens of `turnbox serve`
    Token(TokenArgs),
    /// Send an agent a message, for which it gets a turn
    Send(SendArgs),
    /// List the chats, or read one
    Chat {
        /// An agent, for its main chat; or a chat's id
        which: Option<String>,
        /// The most to show, of the latest
        #[arg(long, default_value_t = 50, value_name = "N")]
        limit: u32,
        #[command(flatten)]
        state: StateArgs,
    },
    /// List the agents; or pause one, or change its access or folder
    Agents {
        #[command(subcommand)]
        command: Option<AgentCommand>,
        #[command(flatten)]
        state: StateArgs,
    },
    /// List the latest tasks, or add or complete one
    Tasks {
        #[command(subcommand)]
        command: Option<TaskCommand>,
        /// The most to show
        #[arg(long, default_value_t = 50, value_name = "N")]
        limit: u32,
        #[command(flatten)]
        state: StateArgs,
    },
    /// List the turns that are still to come, soonest first, or cancel one
    Wakes {
        #[command(subcommand)]
        command: Option<WakeCommand>,
        /// The most to show
        #[arg(long, default_value_t = 50, value_name = "N")]
        limit: u32,
        #[command(flatten)]
        state: StateArgs,
    },
    /// List the questions that wait for you
    Approvals {
        /// One of them, to show the whole of its diff
        id: Option<String>,
        /// The most to show, of the oldest
        #[arg(long, default_value_t = 50, value_name = "N")]
        limit: u32,
        #[command(flatten)]
        state: StateArgs,
    },
    /// Say yes to a question that waits, or to a plan that was sent with --review
    Approve {
        /// From `turnbox approvals`; or a plan's message's, or a subtask's
        id: String,
        /// Also allow exactly that call from now on
        #[arg(long)]
        always: bool,
        /// Wait for a plan's result, and print that
        #[arg(long, conflicts_with = "always")]
        wait: bool,
        #[command(flatten)]
        state: StateArgs,
    },
    /// Say no to a question that waits
    Deny {
        /// From `turnbox approvals`
        id: String,
        /// What the agent is told
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        #[command(flatten)]
        state: StateArgs,
    },
    /// List the runs and direct calls that are kept, newest first, or show one
    Runs(RunsArgs),
    /// Go on with a paused run, once its question has been answered
    Resume(AgainArgs),
    /// Run a recorded script again from its record, with no effect
    Replay {
        #[command(flatten)]
        args: AgainArgs,
        /// Run this script in its place, to see whether it makes the same calls
        #[arg(long, value_name = "FILE", help_heading = "Options")]
        code: Option<PathBuf>,
    },
    /// Try a message that failed or was cancelled again, or a plan from the subtask where it stopped
    Retry {
        /// A wake's, or a task's
        id: String,
        /// Wait for its result, and print that
        #[arg(long)]
        wait: bool,
        #[command(flatten)]
        state: StateArgs,
    },
    /// Show what an agent's runner has printed
    Logs(LogArgs),
    /// List the agents' locks on files, or free some
    Locks {
        #[command(subcommand)]
        command: Option<LockCommand>,
        #[command(flatten)]
        state: StateArgs,
    },
    /// Land an agent's worktree on its base branch, if the merged result passes its Done-when
    Merge(MergeArgs),
    /// List the tools, or search them; with --json, give their schemas
    Tools {
        /// Words for what you need, such as "edit file"
        query: Vec<String>,
        #[command(flatten)]
        turn: TurnArgs,
    },
    /// Print the SDK's TypeScript declarations, with every installed Action
    Types {
        #[command(flatten)]
        turn: TurnArgs,
    },
    /// List the changes made to the workspace, newest first
    History {
        /// The most changes to show
        #[arg(long, default_value_t = 20, value_name = "N")]
        limit: u32,
        #[command(flatten)]
        turn: TurnArgs,
    },
    /// Reverse one change or one run; or with no id, what the latest turn that changed something did
    Undo {
        /// A change's or a run's, from `turnbox history`. Without one, each use goes one turn further back
        #[arg(value_name = "ID")]
        change_id: Option<String>,
        /// Do not ask first. It asks only on a terminal, and only with no id
        #[arg(short, long)]
        yes: bool,
        /// Leave the files that have changed since the turn as they are, and undo the rest
        #[arg(long, conflicts_with = "change_id")]
        keep_changed: bool,
        #[command(flatten)]
        turn: TurnArgs,
    },
    /// List the snapshots taken before turns changed the workspace, newest first
    Checkpoints {
        #[command(flatten)]
        turn: TurnArgs,
    },
    /// Restore the workspace, or one path, to a checkpoint, after showing what would change
    Rollback {
        /// An id from `turnbox checkpoints`
        id: String,
        /// The file or folder to restore [default: the whole workspace]
        path: Option<String>,
        /// Do not ask first
        #[arg(short, long)]
        yes: bool,
        #[command(flatten)]
        turn: TurnArgs,
    },
    /// Say whether an interrupted change is blocking writes, or settle one that is
    Recover {
        /// Accept the files as they are
        #[arg(long, conflicts_with = "restore")]
        keep: bool,
        /// Put back what was there before it, as a change that can be undone
        #[arg(long)]
        restore: bool,
        #[command(flatten)]
        turn: TurnArgs,
    },
    /// Show the gate's latest decisions, oldest first
    Audit {
        /// The most decisions to show
        #[arg(long, default_value_t = 100, value_name = "N")]
        limit: usize,
        #[command(flatten)]
        turn: TurnArgs,
    },
    /// Write, build and install plugins, whose tools become Actions
    Plugin(PluginArgs),
    /// Say which sandboxes and helpers work on this machine, and how to get the rest
    Doctor {
        #[command(flatten)]
        turn: TurnArgs,
    },
    /// Print the script with which a shell completes turnbox's commands and flags
    #[command(after_help = COMPLETIONS_EXAMPLES)]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct RunArgs {
    /// The script, or - for standard input
    pub file: Option<PathBuf>,
    /// The script itself, in place of a file
    #[arg(short, long, value_name = "CODE", conflicts_with = "file", allow_hyphen_values = true)]
    pub eval: Option<String>,
    /// The value of the script's global `input`
    #[arg(long, value_name = "JSON", allow_hyphen_values = true)]
    pub input: Option<String>,
    /// Stage the script's writes, and make them one change if it succeeds
    #[arg(long, conflicts_with = "dry_run")]
    pub atomic: bool,
    /// Stage the script's writes, print them as a diff, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub limits: LimitArgs,
    #[command(flatten)]
    pub turn: TurnArgs,
}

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

#[derive(Args)]
pub struct CallArgs {
    /// A name from `turnbox tools`
    pub tool: String,
    /// Its input, or - to read that from standard input
    #[arg(value_name = "JSON", default_value = "{}")]
    pub input: String,
    #[command(flatten)]
    pub limits: LimitArgs,
    #[command(flatten)]
    pub turn: TurnArgs,
}

#[derive(Args)]
pub struct McpArgs {
    /// Which tools are listed at first [default: the agent's, or standard]
    #[arg(long, value_name = "KIND", value_enum)]
    pub surface: Option<Surface>,
    #[command(flatten)]
    pub limits: LimitArgs,
    #[command(flatten)]
    pub turn: TurnArgs,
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
        PossibleValue::new("sdk").help("only @arg/sdk"),
        PossibleValue::new("workspace").help("also its modules, and packages in its node_modules"),
    ];
    clap::builder::PossibleValuesParser::new(choices)
        .map(|name| if name == "workspace" { Imports::Workspace } else { Imports::Sdk })
}

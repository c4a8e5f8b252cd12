//! The command line's grammar, and its help.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::agents::{AgentCommand, TaskCommand, WakeCommand};
use super::chat::SendArgs;
use super::flags::{LimitArgs, StateArgs, TurnArgs};
use super::init::InitArgs;
use super::logs::LogArgs;
use super::merge::MergeArgs;
use super::plugin::PluginArgs;
use super::policy::{self, PolicyCommand};
use super::runs::{AgainArgs, RunsArgs};
use super::token::TokenArgs;
use super::work::LockCommand;
use crate::mcp::Surface;

const AFTER_HELP: &str = "\
Exit status: 0 on success, 1 if the script or tool failed, 2 for bad usage or configuration.
State is kept in $TURNBOX_HOME and compiled code in $TURNBOX_CACHE; the defaults are the
platform's data and cache folders.";

const RUN_EXAMPLES: &str = r#"Examples:
  turnbox run -e 'import { fs } from "@arg/sdk"; return fs.glob("**/*.md")'
  turnbox run report.ts --input '{"top": 5}' --access read-only --json
  turnbox run clean.py --atomic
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
    /// Run a JavaScript, TypeScript or Python script in a fresh instance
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
    /// Serve the Python or TypeScript client that has started this process
    Rpc,
    /// Compile the built-in guests into a folder, for a package to carry
    #[command(hide = true)]
    Precompile { folder: PathBuf },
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
    /// Move from the state folder to PostgreSQL
    Store {
        #[command(subcommand)]
        command: super::store::StoreCommand,
        #[command(flatten)]
        state: StateArgs,
    },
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
    /// Print the SDK's declarations, for TypeScript or Python, with every installed Action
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

//! The `turnbox` command: it parses, calls and prints. Not part of the library's API.

#![allow(clippy::disallowed_methods, reason = "these are the operator's files and turnbox's own")]

/// A [`Stop::Usage`] with a formatted message.
macro_rules! usage {
    ($($message:tt)+) => {
        $crate::cli::Stop::Usage(format!($($message)+))
    };
}

mod agents;
mod approvals;
mod approver;
mod args;
mod audit;
mod call;
mod catalogue;
mod chat;
mod checkpoints;
mod config;
mod console;
mod doctor;
mod exec;
mod flags;
mod history;
mod init;
mod input;
mod login;
mod logs;
mod merge;
mod metrics;
#[cfg(feature = "otel")]
mod otel;
mod plugin;
mod policy;
mod rpc;
mod run;
mod runner;
mod runs;
mod serve;
mod setup;
mod store;
mod terminal;
mod token;
mod work;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};
use tokio::runtime::Builder;
use turnbox_core::run::shipped;
use turnbox_core::workspace::Goal;
use turnbox_gate::{Error, ErrorCode, error};

use self::args::{Cli, Command};

/// Why a command did not succeed.
#[derive(derive_more::From)]
enum Stop {
    /// The script or the tool failed, and that has been reported.
    Reported,
    /// The operator's command ended with this status.
    Status(u8),
    /// The work failed.
    #[from]
    Failed(Error),
    /// The command line or the configuration is wrong.
    Usage(String),
}

impl Stop {
    fn usage(error: Error) -> Self {
        Self::Usage(error.message)
    }

    /// A turn that cannot begin was asked for wrongly, unless it may yet begin later.
    fn at_start(error: Error) -> Self {
        match error.code {
            ErrorCode::Busy | ErrorCode::FolderChangePending => error.into(),
            _ => Self::usage(error),
        }
    }
}

type Exit<T = ()> = Result<T, Stop>;

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let matches = Cli::command().get_matches();
    let Cli { command, home } = Cli::from_arg_matches(&matches).unwrap_or_else(|it| it.exit());
    // A client's user has no flags to change.
    if !matches!(command, Command::Rpc) {
        turnbox_gate::note_command_line();
    }
    setup::set_home(home);
    shipped::enable();
    if matches!(command, Command::Mcp(_)) {
        crate::os::login_path::adopt_login_path();
    }
    let wants_json = matches.subcommand().is_some_and(|(name, own)| {
        let own = own.subcommand().filter(|_| name == "policy").map_or(own, |(_, inner)| inner);
        !matches!(name, "mcp" | "serve") && matches!(own.try_get_one("json"), Ok(Some(true)))
    });
    let mut runtime = match command {
        Command::Serve { .. } | Command::Console { .. } => Builder::new_multi_thread(),
        _ => Builder::new_current_thread(),
    };
    let exit = match runtime.enable_all().build() {
        Ok(runtime) => {
            let exit = runtime.block_on(dispatch(command));
            // Every write has been awaited, so there is nothing to wait for.
            runtime.shutdown_background();
            #[cfg(feature = "otel")]
            otel::flush();
            exit
        }
        Err(cause) => Err(error!(Unavailable, "turnbox cannot start: {cause}.").into()),
    };
    match exit {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Stop::Status(status)) => return status.into(),
        Err(Stop::Reported) => {}
        Err(Stop::Failed(error)) if wants_json => {
            drop(terminal::json(&serde_json::json!({ "error": error }), true))
        }
        Err(Stop::Failed(error)) => terminal::error(&error.to_string()),
        Err(Stop::Usage(message)) => {
            terminal::error(&message);
            return ExitCode::from(2);
        }
    }
    ExitCode::FAILURE
}

async fn dispatch(command: Command) -> Exit {
    match command {
        Command::Run(args) => run::run(args).await,
        Command::Call(args) => call::call(args).await,
        Command::Exec { command, turn } => exec::exec(&command, &turn).await,
        Command::Init(args) => init::init(args).await,
        Command::Policy { command } => policy::dispatch(command).await,
        Command::Login { name, state } => login::login(&name, &state).await,
        Command::Logout { name, state } => login::logout(&name, &state),
        Command::Mcp(args) => serve::stdio(&args).await,
        Command::Rpc => rpc::serve().await,
        Command::Precompile { folder } => shipped::write(&folder, crate::run::all_libraries())
            .map_err(|cause| {
                error!(Unavailable, "The guests cannot be compiled: {cause:#}.").into()
            }),
        Command::Serve { listen, args } => serve::http(listen, args).await,
        Command::Console { listen, state } => console::run(listen, &state).await,
        Command::Token(args) => token::dispatch(&args).await,
        Command::Store { command, state } => store::dispatch(command, &state).await,
        Command::Send(args) => chat::send(args).await,
        Command::Chat { which, limit, state } => chat::show(which.as_deref(), limit, &state).await,
        Command::Agents { command, state } => agents::agents(command, &state).await,
        Command::Tasks { command, limit, state } => agents::tasks(command, limit, &state).await,
        Command::Wakes { command, limit, state } => agents::wakes(command, limit, &state).await,
        Command::Approvals { id, limit, state } => approvals::list(id, limit, &state).await,
        Command::Approve { id, wait, state, .. }
            if id.starts_with("wake-") || id.starts_with("task-") =>
        {
            work::approve(&id, wait, &state).await
        }
        Command::Approve { id, always, state, .. } => approvals::approve(&id, always, &state).await,
        Command::Deny { id, reason, state } => {
            approvals::deny(&id, reason.as_deref(), &state).await
        }
        Command::Runs(args) => runs::runs(args).await,
        Command::Resume(args) => runs::resume(args).await,
        Command::Replay { args, code } => runs::replay(code, args).await,
        Command::Retry { id, wait, state } => work::retry(&id, wait, &state).await,
        Command::Locks { command, state } => work::locks(command, &state).await,
        Command::Logs(args) => logs::show(args).await,
        Command::Merge(args) => merge::merge(args).await,
        Command::Doctor { turn } => doctor::doctor(&turn).await,
        Command::Tools { query, turn } => catalogue::tools(&query.join(" "), &turn).await,
        Command::Types { turn } => catalogue::types(&turn).await,
        Command::History { limit, turn } => history::history(limit, &turn).await,
        Command::Undo { change_id: Some(id), turn, .. } => history::undo(id, &turn),
        Command::Undo { change_id: None, yes, keep_changed, turn } => checkpoints::roll_back(
            &Goal::BeforeLastTurn { keeps_changed: keep_changed },
            yes,
            &turn,
        ),
        Command::Checkpoints { turn } => checkpoints::list(&turn).await,
        Command::Rollback { id, path, yes, turn } => {
            checkpoints::roll_back(&Goal::Checkpoint { id, path }, yes, &turn)
        }
        Command::Recover { keep, restore, turn } => history::recover(keep, restore, &turn),
        Command::Audit { limit, turn } => audit::show(limit, &turn),
        Command::Plugin(args) => plugin::dispatch(args).await,
        Command::Completions { shell } => completions(shell),
    }
}

fn completions(shell: clap_complete::Shell) -> Exit {
    // Written straight to a closed pipe, it would panic.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "turnbox", &mut script);
    terminal::result(&String::from_utf8_lossy(&script))
}

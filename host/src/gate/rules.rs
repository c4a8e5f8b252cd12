//! Who may do what. Everything here is a pure function of the grant.

use super::grant::{Access, Grant, Switch};
use super::requested::Capability;
use super::{Bounds, Sandbox};

/// What an embedder's [`Action`](crate::Action) does, which decides who may run it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effect {
    /// It changes nothing. Any turn may call it; a script needs more than read-only access.
    Read,
    /// It reads the web: as `Read`, under [`Switch::Web`].
    Web,
    /// It changes something, and needs full access or approval.
    #[default]
    Write,
    /// It runs a command: as `Write`, under [`Switch::Code`], and only with a workspace.
    Command,
    /// It starts a server: as `Command`, and under [`Switch::Servers`] too.
    Server,
}

/// Everything that can be asked of the gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    /// Asks about the host: its Actions, past runs, the principal.
    Inquire,
    RunCode,
    ReadFiles,
    /// Reads at an absolute path outside the workspace.
    ReadOutside,
    WriteFiles,
    /// Writes to or under a `.git`, where a hook or a setting would run as the user.
    WriteGit,
    /// Writes at an absolute path outside the workspace.
    WriteOutside,
    /// Reads the web, and writes a file.
    Download,
    /// Restores a checkpoint. Only the operator or the embedder asks for this: no tool does.
    Rollback,
    Act(Effect),
    /// Reads the output of a command that was allowed, or stops it.
    Supervise {
        is_server: bool,
    },
    /// `turnbox exec`. The command is the operator's own, and the grant bounds its capability.
    OperatorCommand,
    /// Runs a plugin, whose own calls then come to the gate.
    Plugin {
        is_read_scoped: bool,
    },
    /// Keeps the turn's own account: its notes, its checklist, and its end.
    Report,
    /// Puts a question to the person.
    Clarify,
    /// Has a later turn started for the same agent: `wait` and `remind`.
    Defer,
    /// Ends a planning turn.
    Plan,
    ReadChats,
    /// Takes or gives up a lock, or makes a worktree.
    Coordinate,
}

impl Operation {
    /// Its name in the audit record.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Inquire => "inquire",
            Self::RunCode => "run_code",
            Self::ReadFiles => "read_files",
            Self::ReadOutside => "read_outside",
            Self::WriteFiles => "write_files",
            Self::WriteGit => "write_git",
            Self::WriteOutside => "write_outside",
            Self::Download => "download",
            Self::Supervise { .. } => "supervise",
            Self::OperatorCommand => "operator_command",
            Self::Rollback => "rollback",
            Self::Act(Effect::Read) => "read_action",
            Self::Act(Effect::Web) => "web",
            Self::Act(Effect::Write) => "write_action",
            Self::Act(Effect::Command) => "command",
            Self::Act(Effect::Server) => "server",
            Self::Plugin { is_read_scoped: true } => "read_plugin",
            Self::Plugin { is_read_scoped: false } => "write_plugin",
            Self::Report => "report",
            Self::Clarify => "clarify",
            Self::Defer => "defer",
            Self::Plan => "plan",
            Self::ReadChats => "read_chats",
            Self::Coordinate => "coordinate",
        }
    }
}

/// How a request reached the gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// A tool call by MCP, the command line or Rust.
    Direct,
    /// A guest's call to an interface.
    Sdk,
    /// A guest running a tool as an Action.
    Action,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Request<'a> {
    pub operation: Operation,
    pub route: Route,
    /// The tool or the SDK method.
    pub name: &'a str,
    pub bounds: &'a Bounds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Allow,
    Ask,
}

/// The error is the rule that forbids `request`, with what would allow it.
pub(super) fn verdict(grant: &Grant, request: Request<'_>) -> Result<Verdict, String> {
    use {Effect as E, Operation as O};
    if request.operation == O::OperatorCommand && request.route == Route::Direct {
        return Ok(Verdict::Allow);
    }
    let refusal = restriction(grant, request)
        .or_else(|| unrequested(request))
        .or_else(|| lack(grant, request))
        .or_else(|| shortfall(grant, request));
    let asks = match request.operation {
        O::WriteOutside => true,
        O::Act(E::Write | E::Command | E::Server) | O::Plugin { is_read_scoped: false } => {
            grant.access < Access::Full
        }
        _ => false,
    };
    refusal.map_or(Ok(if asks { Verdict::Ask } else { Verdict::Allow }), Err)
}

/// The rule that forbids an operation in every mode.
pub(super) fn bar(grant: &Grant, operation: Operation) -> Option<&'static str> {
    let writes =
        matches!(operation, Operation::WriteFiles | Operation::WriteOutside | Operation::Rollback);
    (writes && matches!(grant.sandbox, Sandbox::Ssh(_))).then_some(
        "this turn's commands run on another machine, which would not see a change here. Change \
         files there, with shell_exec",
    )
}

fn restriction(grant: &Grant, Request { route, name, bounds, .. }: Request<'_>) -> Option<String> {
    // A plugin runs only if its tool is on the list, and what it does is that tool's work.
    let tools = grant.tools.as_ref().filter(|_| bounds.plugin.is_none())?;
    let list = if tools.is_empty() { "none".to_owned() } else { tools.join(", ") };
    match route {
        Route::Direct if tools.iter().any(|tool| tool == name) => None,
        Route::Direct => {
            Some(format!("this turn has only these tools: {list}. Add it to `--tools`"))
        }
        Route::Sdk | Route::Action => Some(format!(
            "a turn restricted by `--tools` cannot use the SDK. Call its tools directly: {list}"
        )),
    }
}

/// What the caller, if it is a plugin, would have had to ask for.
fn unrequested(Request { operation, bounds, .. }: Request<'_>) -> Option<String> {
    use {Capability as C, Effect as E, Operation as O};
    let requested = bounds.plugin.as_deref()?;
    let needed: &[C] = match operation {
        O::Inquire => &[],
        O::ReadFiles => &[C::Read],
        O::WriteFiles | O::Coordinate => &[C::Write],
        // Each is as much as running a command, and more than `read` or `write` tells the operator.
        O::ReadOutside | O::WriteGit | O::Act(E::Command | E::Server) | O::Supervise { .. } => {
            &[C::Shell]
        }
        O::Act(E::Read) | O::Report | O::Clarify | O::ReadChats => &[C::Actions],
        O::Act(E::Write) | O::Defer => &[C::Actions, C::Write],
        O::Act(E::Web) => &[C::Web],
        O::Download => &[C::Web, C::Write],
        O::RunCode
        | O::Rollback
        | O::Plan
        | O::WriteOutside
        | O::OperatorCommand
        | O::Plugin { .. } => {
            return Some("no plugin may use it. Call it from a script, or directly".to_owned());
        }
    };
    let missing = needed.iter().find(|&&capability| !requested.has(capability))?;
    Some(format!(
        "the plugin `{}` did not request `{missing}`. Add that to its capabilities, then build and \
         add it again",
        requested.plugin
    ))
}

/// What the operation needs besides access, and the turn does not have.
fn lack(grant: &Grant, Request { operation, route, bounds, .. }: Request<'_>) -> Option<String> {
    use {Effect as E, Operation as O};
    let (needs_workspace, switches, can_be_staged): (_, &[Switch], _) = match operation {
        O::RunCode if route != Route::Direct => {
            return Some("a script cannot start another. Put the code in this one".to_owned());
        }
        O::WriteOutside if route != Route::Direct || !grant.may_write_outside => {
            return Some(
                "only a direct call may write outside, with `outside_writes: ask`".to_owned(),
            );
        }
        O::Plan if !grant.is_planning => {
            return Some("only a planning turn has it. Use finish".to_owned());
        }
        O::Plan if route != Route::Direct => {
            return Some("no script may end a planning turn with it. Call it directly".to_owned());
        }
        O::OperatorCommand => return Some("only the operator may use it".to_owned()),
        O::Inquire
        | O::ReadChats
        | O::RunCode
        | O::Act(E::Read)
        | O::Plugin { .. }
        | O::Clarify => (false, &[], true),
        O::ReadFiles | O::ReadOutside | O::WriteFiles | O::WriteGit => (true, &[], true),
        O::Rollback | O::WriteOutside | O::Coordinate => (true, &[], false),
        O::Act(E::Web) => (false, &[Switch::Web], true),
        O::Download => (true, &[Switch::Web], true),
        O::Act(E::Write) | O::Report | O::Defer | O::Plan => (false, &[], false),
        O::Act(E::Command) | O::Supervise { is_server: false } => (true, &[Switch::Code], false),
        O::Act(E::Server) | O::Supervise { is_server: true } => {
            (true, &[Switch::Code, Switch::Servers], false)
        }
    };
    if needs_workspace && grant.workspace.is_none() {
        return Some("this turn is chat-only. Give it a folder with `--workspace`".to_owned());
    }
    if let Some(switch) = switches.iter().find(|switch| grant.switched_off.contains(switch)) {
        let name = format!("{switch:?}").to_lowercase();
        return Some(format!("the `{name}` switch is off. Start the turn without `--no-{name}`"));
    }
    (bounds.is_staged && !can_be_staged).then(|| {
        "its effect cannot be staged. Run the script without `--atomic` or `--dry-run`".to_owned()
    })
}

/// The access that the operation needs, if the turn has less.
fn shortfall(grant: &Grant, Request { operation, route, .. }: Request<'_>) -> Option<String> {
    use {Effect as E, Operation as O};
    let (needed, what) = match (operation, route) {
        (O::Inquire | O::RunCode | O::OperatorCommand | O::Report | O::Plan, _)
        | (O::Clarify | O::Defer, Route::Direct)
        | (O::ReadFiles | O::ReadChats, Route::Direct | Route::Sdk)
        | (O::Act(E::Read | E::Web) | O::Plugin { is_read_scoped: true }, Route::Direct) => {
            return None;
        }
        (
            O::ReadFiles
            | O::ReadChats
            | O::Act(E::Read | E::Web)
            | O::Plugin { is_read_scoped: true },
            _,
        ) => (Access::Approval, "running an Action from a script or a plugin"),
        (O::Clarify, _) => (Access::Approval, "from a script, asking the person"),
        (O::Defer, _) => (Access::Full, "from a script, starting a later turn"),
        (O::Coordinate, _) => (Access::Approval, "a lock or a new worktree"),
        (O::WriteFiles | O::WriteOutside | O::Download, _) => (Access::Approval, "writing"),
        (O::Rollback, Route::Direct) => (Access::Approval, "rolling back"),
        (O::Rollback, _) => (Access::Full, "from a script, rolling back"),
        (O::ReadOutside, _) => (Access::Full, "reading outside the workspace"),
        (O::WriteGit, _) => (Access::Full, "changing a `.git`"),
        (O::Act(E::Write) | O::Plugin { .. }, Route::Direct) => {
            (Access::Approval, "an Action that writes")
        }
        (O::Act(E::Command | E::Server) | O::Supervise { .. }, Route::Direct) => {
            (Access::Approval, "a command")
        }
        (O::Act(E::Write) | O::Plugin { .. }, _) => {
            (Access::Full, "from a script, an Action that writes")
        }
        (O::Act(E::Command | E::Server) | O::Supervise { .. }, _) => {
            (Access::Full, "from a script, a command")
        }
    };
    if grant.is_planning {
        return Some(format!(
            "a planning turn is read-only, and {what} is not. Do it after `--plan`"
        ));
    }
    let access = grant.access;
    (access < needed).then(|| match grant.was_lowered {
        true => format!("{what} needs {needed} access, and the operator has set this agent's to {access} with `turnbox agents set`"),
        false => format!("{what} needs `--access {needed}`, and this turn has {access}"),
    })
}

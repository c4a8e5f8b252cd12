//! The access table: who may do what, before any rule. Everything here is a pure function of the grant.

use crate::gate::Bounds;
use crate::{Access, Capability, Grant, Sandbox, Switch, hint};

pub(crate) const ONLY_BY_RULES: &str =
    "this turn has only what its rules allow. search_tools and actions.list() show that";

/// What an embedder's `Action` does, which decides who may run it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effect {
    /// It changes nothing, so read-only access is enough.
    Read,
    /// It reads the web, under [`Switch::Web`]. A script needs more than read-only access.
    Web,
    /// It changes something, and needs full access or approval.
    #[default]
    Write,
    /// It runs a command: as `Write`, under [`Switch::Code`], and only with a workspace.
    Command,
    /// It starts a server: as `Command`, and under [`Switch::Servers`] too.
    Server,
}

/// Everything that can be asked of the gate. It is shown as the audit record names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
#[display(rename_all = "snake_case")]
pub enum Operation {
    /// Asks about the host: its Actions, past runs, the principal.
    Inquire,
    /// Runs a script, whose own calls then come to the gate.
    RunCode,
    /// Reads the workspace.
    ReadFiles,
    /// Reads at an absolute path outside the workspace.
    ReadOutside,
    /// Changes the workspace.
    WriteFiles,
    /// Writes to or under a `.git`, where a hook or a setting would run as the user.
    WriteGit,
    /// Reads, moves or changes a file that holds secrets.
    UseSecret,
    /// Writes a file that a client, an editor or a shell obeys unasked.
    WriteObeyed,
    /// Writes at an absolute path outside the workspace.
    WriteOutside,
    /// Reads the web, and writes a file.
    Download,
    /// Makes a request of any method, with any headers.
    Fetch,
    /// Restores a checkpoint. Only the operator or the embedder asks for this: no tool does.
    Rollback,
    /// Runs a command, uses the web, sends a message, or runs an Action that has this effect.
    #[display("{}", _0.audit_name())]
    Act(Effect),
    /// Reads the output of a command that was allowed, or stops it.
    #[display("supervise")]
    Supervise {
        /// Whether the command is a server.
        is_server: bool,
    },
    /// `turnbox exec`. The command is the operator's own, and the grant bounds its capability.
    OperatorCommand,
    /// Runs a plugin, whose own calls then come to the gate.
    #[display("{}_plugin", if *is_read_scoped { "read" } else { "write" })]
    Plugin {
        /// Whether it requested nothing that changes anything.
        is_read_scoped: bool,
    },
    /// A plugin's use of its own store.
    #[display("{}_plugin_store", if *is_write { "write" } else { "read" })]
    PluginStore {
        /// Whether it sets or deletes a key.
        is_write: bool,
    },
    /// Keeps the turn's own account: its notes, its checklist, and its end.
    Report,
    /// Puts a question to the person.
    Clarify,
    /// Has a later turn started for the same agent: `wait` and `remind`.
    Defer,
    /// Ends a planning turn.
    Plan,
    /// Reads the agent's chats and notes.
    ReadChats,
    /// Takes or gives up a lock, names a checkpoint, or makes a worktree.
    Coordinate,
}

impl Operation {
    /// Whether its result may hold something of the user's. A write says so itself when it does.
    pub(crate) fn reads_the_users(self) -> bool {
        use Effect as E;
        use Operation as O;
        let is_no_work = matches!(self, O::Inquire | O::RunCode | O::Plugin { .. });
        !is_no_work && !matches!(self, O::WriteFiles | O::Download | O::Act(E::Web))
    }
}

impl Effect {
    fn audit_name(self) -> &'static str {
        match self {
            Self::Read => "read_action",
            Self::Web => "web",
            Self::Write => "write_action",
            Self::Command => "command",
            Self::Server => "server",
        }
    }
}

/// How a request reached the gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// A tool call by MCP, the command line or Rust.
    Direct,
    /// A guest's call to an interface.
    Sdk,
    /// A guest running a tool as an Action.
    Action,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Request<'a> {
    pub operation: Operation,
    pub route: Route,
    /// The tool or the SDK method.
    pub name: &'a str,
    pub bounds: &'a Bounds,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Allow,
    Ask,
    /// Refused for this reason, unless a rule allows it or asks about it.
    Unless(String),
    /// Refused, unless a grant of nothing has a rule for it. It is then judged as any other grant's would be.
    IfOpened(Box<Verdict>),
}

/// Whether `grant` allows a direct call of this tool, at once or with a person's approval.
pub fn could_allow(grant: &Grant, operation: Operation, name: &str) -> bool {
    let request = Request { operation, route: Route::Direct, name, bounds: &Bounds::default() };
    always_blocked(grant, operation).is_none() && verdict(grant, request).is_ok()
}

/// Whether a grant of [nothing](Grant::nothing) has it only by a rule.
pub fn needs_a_rule(grant: &Grant, operation: Operation) -> bool {
    use Operation as O;
    grant.needs_rules
        && match operation {
            O::Act(_) | O::Plugin { .. } | O::Download | O::Fetch => true,
            O::Report | O::Clarify | O::Defer | O::ReadChats | O::Coordinate => true,
            // Whoever can start a command can follow it.
            O::Supervise { .. } => !grant.rules.could_open("command", "", &[]),
            O::UseSecret | O::WriteObeyed | O::PluginStore { .. } => false,
            O::Inquire | O::RunCode | O::Plan | O::OperatorCommand => false,
            O::ReadFiles | O::ReadOutside | O::Rollback => false,
            O::WriteFiles | O::WriteGit | O::WriteOutside => false,
        }
}

/// The error is the rule that forbids `request`, with what would allow it.
pub(crate) fn verdict(grant: &Grant, request: Request<'_>) -> Result<Verdict, String> {
    let verdict = by_access(grant, request)?;
    if !grant.needs_rules || request.bounds.is_operators {
        return Ok(verdict);
    }
    if matches!(request.operation, Operation::UseSecret | Operation::WriteObeyed) {
        return Ok(Verdict::Unless(ONLY_BY_RULES.to_owned()));
    }
    Ok(if needs_a_rule(grant, request.operation) {
        Verdict::IfOpened(verdict.into())
    } else {
        verdict
    })
}

fn by_access(grant: &Grant, request: Request<'_>) -> Result<Verdict, String> {
    use Effect as E;
    use Operation as O;
    if let Some(refusal) = beyond_a_tenant(grant, request.operation) {
        return Err(refusal.to_owned());
    }
    if request.operation == O::OperatorCommand && request.bounds.is_operators {
        return Ok(Verdict::Allow);
    }
    let refusal = outside_tool_list(grant, request)
        .or_else(|| not_requested(request))
        .or_else(|| missing_prerequisite(grant, request));
    if let Some(refusal) = refusal {
        return Err(refusal);
    }
    // Whether more than approval access can be made up for, by a person or a rule.
    let is_negotiable = match request.operation {
        O::Act(E::Read | E::Web | E::Write | E::Command | E::Server) | O::Plugin { .. } => true,
        O::UseSecret | O::WriteObeyed | O::Download | O::Fetch | O::Supervise { .. } | O::Defer => {
            true
        }
        O::ReadOutside | O::WriteGit | O::WriteOutside | O::Rollback | O::OperatorCommand => false,
        O::Inquire | O::RunCode | O::ReadFiles | O::WriteFiles | O::Coordinate => false,
        O::Report | O::Clarify | O::Plan | O::ReadChats | O::PluginStore { .. } => false,
    };
    let is_under_approval = grant.access == Access::Approval && !grant.is_planning;
    match insufficient_access(grant, request) {
        None if request.operation == O::WriteOutside => Ok(Verdict::Ask),
        None => Ok(Verdict::Allow),
        Some(refusal) if is_negotiable && is_under_approval => {
            let may_ask = request.route == Route::Direct || grant.scripts_ask;
            let refusal = refusal + ", or allow just this with a rule";
            Ok(if may_ask { Verdict::Ask } else { Verdict::Unless(refusal) })
        }
        // Opening a file to reading does not lift read-only.
        Some(refusal) if request.operation == O::UseSecret => Ok(Verdict::Unless(refusal)),
        Some(refusal) => Err(refusal),
    }
}

/// The rule that forbids an operation in every mode.
pub(crate) fn always_blocked(grant: &Grant, operation: Operation) -> Option<&'static str> {
    let writes =
        matches!(operation, Operation::WriteFiles | Operation::WriteOutside | Operation::Rollback);
    (writes && matches!(grant.sandbox, Sandbox::Ssh(_))).then_some(
        "this turn's commands run on another machine, which would not see a change here. Change \
         files there, with shell_exec",
    )
}

/// What could reach another tenant's files, and so is refused whatever the access and the rules.
fn beyond_a_tenant(grant: &Grant, operation: Operation) -> Option<&'static str> {
    use Effect as E;
    use Operation as O;
    grant.tenant.name()?;
    match operation {
        O::ReadOutside | O::WriteOutside => {
            Some("this turn has nothing outside its workspace. Use a path inside it")
        }
        O::WriteGit => Some("this turn cannot change a `.git`. Do without it"),
        O::Act(E::Command | E::Server) | O::Supervise { .. } | O::OperatorCommand => {
            matches!(grant.sandbox, Sandbox::None | Sandbox::Native(_)).then_some(
                "a tenant's commands run only in a container or on another machine, and this turn has neither. Use a script",
            )
        }
        O::Act(E::Read | E::Web | E::Write) | O::Plugin { .. } | O::Download | O::Fetch => None,
        O::ReadFiles | O::WriteFiles | O::UseSecret | O::WriteObeyed | O::Rollback => None,
        O::Inquire | O::RunCode | O::Report | O::Clarify | O::Defer | O::Plan => None,
        O::ReadChats | O::Coordinate | O::PluginStore { .. } => None,
    }
}

fn outside_tool_list(
    grant: &Grant,
    Request { route, name, bounds, .. }: Request<'_>,
) -> Option<String> {
    // A plugin runs only if its tool is on the list, and what it does is that tool's work.
    let tools = grant.tools.as_ref().filter(|_| bounds.plugin.is_none() && !bounds.is_operators)?;
    let list = if tools.is_empty() { "none".to_owned() } else { tools.join(", ") };
    match route {
        Route::Direct if tools.iter().any(|tool| tool == name) => None,
        Route::Direct => Some(format!(
            "this turn has only these tools: {list}. The operator can {}",
            hint!("add it to `--tools`", "add it")
        )),
        Route::Sdk | Route::Action => Some(format!(
            "a turn that the operator restricted{} cannot use the SDK. Call its tools directly: {list}",
            hint!(" with `--tools`", " to a list of tools")
        )),
    }
}

/// What the caller, if it is a plugin, would have had to ask for.
fn not_requested(Request { operation, bounds, .. }: Request<'_>) -> Option<String> {
    use Capability as C;
    use Effect as E;
    use Operation as O;
    let requested = bounds.plugin.as_deref()?;
    let needed: &[C] = match operation {
        O::Inquire | O::PluginStore { .. } => &[],
        // It only extends a read or a write, which has been checked.
        O::UseSecret => &[],
        O::ReadFiles => &[C::Read],
        O::WriteFiles | O::WriteObeyed | O::Coordinate => &[C::Write],
        // Each is as much as running a command, and more than `read` or `write` tells the operator.
        O::ReadOutside | O::WriteGit | O::Act(E::Command | E::Server) | O::Supervise { .. } => {
            &[C::Shell]
        }
        O::Act(E::Read) | O::Report | O::Clarify | O::ReadChats => &[C::Actions],
        O::Act(E::Write) | O::Defer => &[C::Actions, C::Write],
        O::Act(E::Web) | O::Fetch => &[C::Web],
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
    needed.iter().find_map(|&capability| requested.lack_of(capability))
}

/// What the operation needs besides access, and the turn does not have.
fn missing_prerequisite(
    grant: &Grant,
    Request { operation, route, bounds, .. }: Request<'_>,
) -> Option<String> {
    use Effect as E;
    use Operation as O;
    let (needs_workspace, switches, can_be_staged): (_, &[Switch], _) = match operation {
        O::RunCode if route != Route::Direct => {
            return Some("a script cannot start another. Put the code in this one".to_owned());
        }
        O::WriteOutside if route != Route::Direct || !grant.may_write_outside => {
            return Some(format!(
                "only a direct call may write outside{}",
                hint!(", with `outside_writes: ask`", ", where its grant says so")
            ));
        }
        O::Plan if !grant.is_planning => {
            return Some("only a planning turn has it. Use finish".to_owned());
        }
        O::Plan if route != Route::Direct => {
            return Some("no script may end a planning turn with it. Call it directly".to_owned());
        }
        O::OperatorCommand => return Some("only the operator may use it".to_owned()),
        O::PluginStore { .. } if bounds.plugin.is_none() => {
            return Some("only a plugin has such a store. Use the SDK's `store`".to_owned());
        }
        O::PluginStore { is_write } => (false, &[], !is_write),
        O::Inquire
        | O::ReadChats
        | O::RunCode
        | O::Act(E::Read)
        | O::Plugin { .. }
        | O::Clarify => (false, &[], true),
        O::ReadFiles | O::ReadOutside | O::UseSecret => (true, &[], true),
        O::WriteFiles | O::WriteGit | O::WriteObeyed => (true, &[], true),
        O::Rollback | O::WriteOutside | O::Coordinate => (true, &[], false),
        O::Act(E::Web) | O::Fetch => (false, &[Switch::Web], true),
        O::Download => (true, &[Switch::Web], true),
        O::Act(E::Write) | O::Report | O::Defer | O::Plan => (false, &[], false),
        O::Act(E::Command) | O::Supervise { is_server: false } => (true, &[Switch::Code], false),
        O::Act(E::Server) | O::Supervise { is_server: true } => {
            (true, &[Switch::Code, Switch::Servers], false)
        }
    };
    let needs_a_disk = matches!(
        operation,
        O::ReadOutside | O::WriteOutside | O::Act(E::Command | E::Server) | O::Supervise { .. }
    );
    if needs_a_disk && grant.is_in_memory {
        return Some("this turn's workspace is in memory, with nothing outside it and no commands. Use a script, and paths inside it".to_owned());
    }
    if needs_workspace && !grant.has_files() {
        return Some(format!(
            "this turn is chat-only. The operator can give it a folder{}",
            hint!(" with `--workspace`")
        ));
    }
    let writes = matches!(
        operation,
        O::WriteFiles | O::WriteGit | O::WriteObeyed | O::WriteOutside | O::Download | O::Rollback
    );
    if grant.needs_rules && matches!(operation, O::ReadOutside | O::WriteOutside | O::WriteGit) {
        return Some(
            "this turn has nothing outside its workspace, and cannot change a `.git`".to_owned(),
        );
    }
    if writes && grant.only_reads_files && !grant.rules.could_open("write", "", &[]) {
        return Some(
            "this turn can read its files, and not change them. Return the result instead"
                .to_owned(),
        );
    }
    if let Some(switch) = switches.iter().find(|switch| grant.switched_off.contains(switch)) {
        let name = format!("{switch:?}").to_lowercase();
        return Some(format!(
            "the `{name}` switch is off. Do without it, or ask the operator to {}",
            hint!("drop `--no-{name}`", "turn it on")
        ));
    }
    (bounds.is_staged && !can_be_staged).then(|| {
        "its effect cannot be staged. Do it in a run that is neither atomic nor a dry run"
            .to_owned()
    })
}

/// The access that the operation needs with nobody asked, if the turn has less.
fn insufficient_access(
    grant: &Grant,
    Request { operation, route, bounds, .. }: Request<'_>,
) -> Option<String> {
    use Effect as E;
    use Operation as O;
    let (needed, what) = match (operation, route) {
        (O::UseSecret | O::WriteObeyed, _) if bounds.is_restoring => return None,
        (O::UseSecret, _) => (Access::Full, "a secret file"),
        (O::WriteObeyed, _) => (Access::Full, "changing what a client, an editor or a shell obeys"),
        // The model has not seen what a script has read, so nobody would see it leave.
        (O::Act(E::Web) | O::Download, Route::Sdk | Route::Action) if bounds.could_leak => (
            Access::Full,
            "this script has read something of the user's. Use the web first, or in a run of its own: afterwards it",
        ),
        (O::Inquire | O::RunCode | O::OperatorCommand | O::Report | O::Plan, _)
        | (O::Act(E::Read) | O::PluginStore { .. }, _)
        | (O::Clarify | O::Defer, Route::Direct)
        | (O::ReadFiles | O::ReadChats, Route::Direct | Route::Sdk)
        | (O::Act(E::Web) | O::Plugin { is_read_scoped: true }, Route::Direct) => {
            return None;
        }
        (O::ReadFiles | O::ReadChats | O::Act(E::Web) | O::Plugin { is_read_scoped: true }, _) => {
            (Access::Approval, "running an Action from a script or a plugin")
        }
        (O::Clarify, _) => (Access::Approval, "from a script, asking the person"),
        (O::Defer, _) => (Access::Full, "from a script, starting a later turn"),
        (O::Coordinate, _) => (Access::Approval, "a lock, a named checkpoint or a new worktree"),
        (O::WriteFiles | O::WriteOutside | O::Download, _) => (Access::Approval, "writing"),
        (O::Rollback, Route::Direct) => (Access::Approval, "rolling back"),
        (O::Rollback, _) => (Access::Full, "from a script, rolling back"),
        (O::ReadOutside, _) => (Access::Full, "reading outside the workspace"),
        (O::WriteGit, _) => (Access::Full, "changing a `.git`"),
        (O::Fetch, _) => (Access::Full, "a request that no `http` rule matches"),
        (O::Supervise { .. }, Route::Direct) => (Access::Approval, "a command"),
        // A guest that can start a command can follow it.
        (O::Supervise { .. }, _) if grant.scripts_ask || grant.rules.can_start_commands() => {
            (Access::Approval, "a command")
        }
        (O::Act(E::Write) | O::Plugin { .. }, Route::Direct) => {
            (Access::Full, "an Action that writes")
        }
        (O::Act(E::Command | E::Server), Route::Direct) => (Access::Full, "a command"),
        (O::Act(E::Write) | O::Plugin { .. }, _) => {
            (Access::Full, "from a script, an Action that writes")
        }
        (O::Act(E::Command | E::Server) | O::Supervise { .. }, _) => {
            (Access::Full, "from a script, a command")
        }
    };
    if grant.is_planning {
        return Some(format!(
            "a planning turn is read-only, and {what} is not. Do it once the plan has been approved"
        ));
    }
    let (access, is_asked) =
        (grant.access, route == Route::Direct && matches!(operation, O::Act(_) | O::Plugin { .. }));
    if access >= needed {
        return None;
    }
    // The least that would do is what the operator should be asked for.
    let needed = if is_asked { Access::Approval } else { needed };
    Some(match grant.was_lowered {
        true => format!(
            "{what} needs {needed} access, and the operator has set this agent's to {access}{}",
            hint!(" with `turnbox agents set`")
        ),
        false => format!(
            "{what} needs {needed} access, and this turn has {access}. Only the operator can raise that{}",
            hint!(", with `--access {needed}`")
        ),
    })
}

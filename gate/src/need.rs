//! What a call can be admitted for. A permit has the type of the need that was judged.

use std::sync::Arc;

use crate::{Effect, Operation, Requested};

/// A kind of call. Only this crate has any.
#[expect(private_bounds, reason = "the trait is sealed")]
pub trait Need: Sealed + Clone + Send + Sync + 'static {
    /// What the rules are asked.
    fn operation(&self) -> Operation;

    /// The kind of rule that covers it, if any does.
    fn kind_of_rule(&self) -> Option<&'static str>;

    /// Whether a rule may decide it as a whole. Those on files decide each path.
    fn is_ruled(&self) -> bool {
        !matches!(self.kind_of_rule(), None | Some("read" | "write"))
    }
}

trait Sealed {}

/// A need that nobody is asked to approve, so that admission alone gives its permit.
pub trait Immediate: Need {}

/// A need whose permit checks URLs.
pub trait Fetches: Immediate {}
impl Fetches for UseWeb {}
impl Fetches for Download {}
impl Fetches for Fetch {}

macro_rules! need {
    ($name:ident, $this:pat => $operation:expr, $kind:expr) => {
        impl Sealed for $name {}
        impl Need for $name {
            fn operation(&self) -> Operation {
                let $this = self;
                $operation
            }

            #[allow(unused_variables)]
            fn kind_of_rule(&self) -> Option<&'static str> {
                let $this = self;
                $kind
            }
        }
    };
}

macro_rules! immediate {
    ($($name:ident => $operation:expr, $kind:expr;)*) => {$(
        #[doc = concat!("The need for `", stringify!($operation), "`.")]
        #[derive(Clone, Copy)]
        pub struct $name;
        impl Immediate for $name {}
        need!($name, _ => $operation, $kind);
    )*};
}

const ACTION: Option<&str> = Some("action");

immediate! {
    Inquire => Operation::Inquire, None;
    RunCode => Operation::RunCode, None;
    ReadFiles => Operation::ReadFiles, Some("read");
    ReadRepository => Operation::ReadFiles, ACTION;
    WriteFiles => Operation::WriteFiles, Some("write");
    Rollback => Operation::Rollback, None;
    UseWeb => Operation::Act(Effect::Web), Some("http");
    Download => Operation::Download, Some("http");
    Fetch => Operation::Fetch, Some("http");
    Supervise => Operation::Supervise { is_server: false }, ACTION;
    SuperviseServers => Operation::Supervise { is_server: true }, ACTION;
    Report => Operation::Report, ACTION;
    Clarify => Operation::Clarify, ACTION;
    Defer => Operation::Defer, ACTION;
    Plan => Operation::Plan, ACTION;
    ReadChats => Operation::ReadChats, ACTION;
    Coordinate => Operation::Coordinate, ACTION;
    ReadPluginStore => Operation::PluginStore { is_write: false }, None;
    WritePluginStore => Operation::PluginStore { is_write: true }, None;
}

/// Starting a command, or writing to one.
#[derive(Clone, Copy)]
pub enum RunCommand {
    /// An agent's job or background process.
    Agent,
    /// An agent's server.
    Server,
    /// A Done-when command, where the access table does not ask about it.
    DoneWhen,
    /// The operator's own.
    Operator,
}
need!(RunCommand, kind => match kind {
    Self::Agent => Operation::Act(Effect::Command),
    Self::Server => Operation::Act(Effect::Server),
    Self::DoneWhen | Self::Operator => Operation::OperatorCommand,
}, (!matches!(kind, Self::Operator)).then_some("command"));

/// Advancing the base branch of a worktree, and with it the shared checkout.
#[derive(Clone, Copy)]
pub enum Integrate {
    /// By the agent.
    Agent,
    /// By the operator, whom no rule on that tool stops.
    Operator,
}
need!(Integrate, by => match by {
    Self::Agent => Operation::Act(Effect::Write),
    Self::Operator => Operation::OperatorCommand,
}, ACTION.filter(|_| matches!(by, Self::Agent)));

/// Running an embedder's Action, or a mounted server's tool.
#[derive(Clone, Copy)]
pub struct RunAction(pub Effect);
need!(RunAction, Self(effect) => Operation::Act(*effect), ACTION);

/// Running a plugin's tool.
#[derive(Clone)]
pub struct RunPlugin(pub Arc<Requested>);
need!(RunPlugin, Self(plugin) => Operation::Plugin { is_read_scoped: plugin.is_read_scoped() }, ACTION);

/// Making a chat with an agent, or sending it a message.
#[derive(Clone, Copy)]
pub struct SendMessage;
need!(SendMessage, _ => Operation::Act(Effect::Write), ACTION);

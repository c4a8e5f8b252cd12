//! What a call can be admitted for. A permit has the type of the need that was judged.

use std::sync::Arc;

use crate::{Effect, Operation, Requested};

/// A kind of call. Only this crate has any.
#[expect(private_bounds, reason = "the trait is sealed")]
pub trait Need: Sealed + Clone + Send + Sync + 'static {
    /// What the rules are asked.
    fn operation(&self) -> Operation;
}

trait Sealed {}

/// A need that nobody is asked to approve, so that admission alone gives its permit.
pub trait Immediate: Need {}

/// A need whose permit checks URLs.
pub trait Fetches: Immediate {}
impl Fetches for UseWeb {}
impl Fetches for Download {}

macro_rules! need {
    ($name:ident, $this:pat => $operation:expr) => {
        impl Sealed for $name {}
        impl Need for $name {
            fn operation(&self) -> Operation {
                let $this = self;
                $operation
            }
        }
    };
}

macro_rules! immediate {
    ($($name:ident => $operation:expr,)*) => {$(
        #[doc = concat!("The need for `", stringify!($operation), "`.")]
        #[derive(Clone, Copy)]
        pub struct $name;
        impl Immediate for $name {}
        need!($name, _ => $operation);
    )*};
}

immediate! {
    Inquire => Operation::Inquire,
    RunCode => Operation::RunCode,
    ReadFiles => Operation::ReadFiles,
    WriteFiles => Operation::WriteFiles,
    Rollback => Operation::Rollback,
    UseWeb => Operation::Act(Effect::Web),
    Download => Operation::Download,
    Supervise => Operation::Supervise { is_server: false },
    SuperviseServers => Operation::Supervise { is_server: true },
    Report => Operation::Report,
    Clarify => Operation::Clarify,
    Defer => Operation::Defer,
    Plan => Operation::Plan,
    ReadChats => Operation::ReadChats,
    Coordinate => Operation::Coordinate,
}

/// Starting a command, or writing to one.
#[derive(Clone, Copy)]
pub enum RunCommand {
    /// An agent's job or background process.
    Agent,
    /// An agent's server.
    Server,
    /// The operator's own.
    Operator,
}
need!(RunCommand, kind => match kind {
    Self::Agent => Operation::Act(Effect::Command),
    Self::Server => Operation::Act(Effect::Server),
    Self::Operator => Operation::OperatorCommand,
});

/// Running an embedder's Action, or a mounted server's tool.
#[derive(Clone, Copy)]
pub struct RunAction(pub Effect);
need!(RunAction, Self(effect) => Operation::Act(*effect));

/// Running a plugin's tool.
#[derive(Clone)]
pub struct RunPlugin(pub Arc<Requested>);
need!(RunPlugin, Self(plugin) => Operation::Plugin { is_read_scoped: plugin.is_read_scoped() });

/// Making a chat with an agent, or sending it a message.
#[derive(Clone, Copy)]
pub struct SendMessage;
need!(SendMessage, _ => Operation::Act(Effect::Write));

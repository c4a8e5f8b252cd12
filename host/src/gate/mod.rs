//! The one place where grants, the budget and the audit record are decided.
//!
//! A capability's functions take a [`Permit`], and only the gate can make one.

mod grant;
mod requested;
mod rules;

use std::borrow::Cow;
use std::marker::PhantomData;
use std::sync::Arc;

pub use self::grant::{Access, Grant, Switch};
pub(crate) use self::requested::{Capability, Requested};
pub use self::rules::Effect;
pub(crate) use self::rules::Route;
use self::rules::{Operation, Request};
use crate::error::{ErrorCode, Result, clipped};

/// The `tracing` target of audit events.
pub(crate) const AUDIT: &str = "turnbox::audit";

/// How many refused calls past its budget a run may try before it is ended.
const GRACE_CALLS: u32 = 100;

/// A turn's grant, and the name that its audit events share.
#[derive(Debug)]
pub(crate) struct Authority {
    pub grant: Grant,
    pub turn_id: String,
}

/// What a caller is trying.
#[derive(Clone, Debug)]
pub(crate) struct Attempt<'a> {
    pub route: Route,
    /// The tool or the SDK method.
    pub name: Cow<'static, str>,
    /// What it is aimed at, for the audit record: a path or an id, never content.
    pub target: &'a str,
}

/// What narrows the turn's grant for one run.
#[derive(Clone, Debug, Default)]
struct Bounds {
    /// Whether all its effects must be staged.
    is_staged: bool,
    plugin: Option<Arc<Requested>>,
}

/// The gate as one run, or one direct call, meets it.
pub(crate) struct Gate {
    authority: Arc<Authority>,
    bounds: Bounds,
    max_calls: u32,
    calls: u32,
}

impl Gate {
    pub fn direct(authority: Arc<Authority>) -> Self {
        Self::for_script(authority, u32::MAX, false)
    }

    pub fn for_script(authority: Arc<Authority>, max_calls: u32, is_staged: bool) -> Self {
        Self { authority, bounds: Bounds { is_staged, plugin: None }, max_calls, calls: 0 }
    }

    /// Admits a call to a plugin, and gives the gate that the plugin's own calls will meet.
    pub fn admit_plugin(
        &mut self,
        plugin: &Arc<Requested>,
        max_calls: u32,
        attempt: Attempt<'_>,
    ) -> Result<Self> {
        let operation = Operation::Plugin { is_read_scoped: plugin.is_read_scoped() };
        let Permit::<Act> { authority, bounds, .. } = self.admit_operation(operation, attempt)?;
        let bounds = Bounds { plugin: Some(plugin.clone()), ..bounds };
        Ok(Self { authority, bounds, max_calls, calls: 0 })
    }

    /// Counts one call, and allows or refuses it.
    pub fn admit<N: Need>(&mut self, attempt: Attempt<'_>) -> Result<Permit<N>> {
        self.admit_operation(N::OPERATION, attempt)
    }

    pub fn admit_action(&mut self, effect: Effect, attempt: Attempt<'_>) -> Result<Permit<Act>> {
        self.admit_operation(Operation::Act(effect), attempt)
    }

    fn admit_operation<N>(
        &mut self,
        operation: Operation,
        attempt: Attempt<'_>,
    ) -> Result<Permit<N>> {
        self.calls = self.calls.saturating_add(1);
        let Attempt { route, name, target } = attempt;
        let (authority, bounds) = (self.authority.clone(), self.bounds.clone());
        let permit = Permit { authority, route, name, bounds, need: PhantomData };
        let decision = if self.calls > self.max_calls {
            Err(self.over_budget())
        } else {
            permit.decide(operation)
        };
        permit.audit(operation, target, decision).map(|()| permit)
    }

    fn over_budget(&self) -> crate::Error {
        ErrorCode::BudgetExceeded.because(format!(
            "A run may make {} calls, and this one has. Handle many files in one call with \
             fs.readMany, fs.writeMany, fs.glob or fs.search, or go on in another run.",
            self.max_calls
        ))
    }

    /// Fails once a run has gone on calling long after it was refused.
    pub fn check_patience(&self) -> Result<()> {
        let has_ignored_refusals = self.calls > self.max_calls.saturating_add(GRACE_CALLS);
        if has_ignored_refusals { Err(self.over_budget()) } else { Ok(()) }
    }
}

/// What a [`Permit`] can be for.
pub(crate) trait Need: Send + Sync + 'static {
    const OPERATION: Operation;
}

macro_rules! needs {
    ($($name:ident),*) => {$(
        pub(crate) enum $name {}

        impl Need for $name {
            const OPERATION: Operation = Operation::$name;
        }
    )*};
}
needs!(Inquire, RunCode, ReadFiles, WriteFiles, Rollback);

/// A permit for one of the embedder's Actions.
pub(crate) enum Act {}

/// Proof that the gate allowed a call.
pub(crate) struct Permit<N> {
    authority: Arc<Authority>,
    route: Route,
    name: Cow<'static, str>,
    bounds: Bounds,
    need: PhantomData<N>,
}

impl<N> Permit<N> {
    pub fn route(&self) -> Route {
        self.route
    }

    /// The tool or the SDK method that was allowed.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn agent(&self) -> &str {
        self.authority.grant.agent_name()
    }

    fn decide(&self, operation: Operation) -> Result<()> {
        let Self { route, bounds, name, .. } = self;
        let request = Request { operation, route: *route, name, bounds };
        rules::refusal(&self.authority.grant, request).map_or(Ok(()), |rule| {
            Err(ErrorCode::PermissionDenied.because(format!("`{name}` is refused: {rule}.")))
        })
    }

    fn audit(&self, operation: Operation, target: &str, decision: Result<()>) -> Result<()> {
        tracing::info!(
            target: AUDIT,
            agent = self.agent(),
            turn = self.authority.turn_id,
            caller = if self.route == Route::Direct { "direct" } else { "guest" },
            plugin = self.bounds.plugin.as_ref().map(|requested| &*requested.plugin),
            call = self.name(),
            operation = operation.name(),
            target = &*clipped(target, 256),
            allowed = decision.is_ok(),
            code = decision.as_ref().err().map(|error| tracing::field::display(error.code)),
        );
        decision
    }

    fn extend(&self, operation: Operation, path: &str) -> Result<()> {
        self.audit(operation, path, self.decide(operation))
    }
}

impl Permit<ReadFiles> {
    /// Asks again, now that the path is known to lie outside the workspace.
    pub fn extend_outside(&self, path: &str) -> Result<()> {
        self.extend(Operation::ReadOutside, path)
    }
}

impl Permit<Rollback> {
    /// A rollback writes under the same rules on paths as any other change.
    pub fn to_write(&self) -> Permit<WriteFiles> {
        let Self { authority, route, name, bounds, .. } = self;
        Permit {
            authority: authority.clone(),
            route: *route,
            name: name.clone(),
            bounds: bounds.clone(),
            need: PhantomData,
        }
    }
}

impl Permit<WriteFiles> {
    /// Asks again, now that the path is known to be part of a `.git`.
    pub fn extend_to_git(&self, path: &str) -> Result<()> {
        self.extend(Operation::WriteGit, path)
    }
}

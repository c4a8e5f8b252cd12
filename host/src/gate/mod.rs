//! The one place where grants, the budget and the audit record are decided.
//!
//! A capability's functions take a [`Permit`], and only the gate can make one.

mod approval;
mod grant;
mod requested;
mod rules;
mod sandbox;

use std::borrow::Cow;
use std::marker::PhantomData;
use std::sync::Arc;

use serde_json::Value;

pub(crate) use self::approval::{AnyApprover, Asker};
pub use self::approval::{ApprovalRequest, Approver, Decision};
pub use self::grant::{Access, Grant, Switch};
pub(crate) use self::requested::{Capability, Requested};
pub use self::rules::Effect;
pub(crate) use self::rules::{Operation, Route};
use self::rules::{Request, Verdict};
pub use self::sandbox::{DockerSandbox, NativeSandbox, Sandbox, SshSandbox};
use crate::error::{Error, ErrorCode, Result, clipped};

/// The `tracing` target of audit events.
pub(crate) const AUDIT: &str = "turnbox::audit";

/// How many refused calls past its budget a run may try before it is ended.
const GRACE_CALLS: u32 = 100;

/// A turn's grant, and the name that its audit events share.
pub(crate) struct Authority {
    pub grant: Grant,
    pub turn_id: String,
    pub asker: Arc<Asker>,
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
#[derive(Clone)]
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

    pub fn is_a_plugins(&self) -> bool {
        self.bounds.plugin.is_some()
    }

    /// Counts one call, and allows or refuses it.
    pub fn admit<N: Need>(&mut self, attempt: Attempt<'_>) -> Result<Permit<N>> {
        let (target, permit) = (attempt.target, self.count(attempt));
        let decision = self.check_budget().and_then(|()| permit.decide(N::OPERATION));
        permit.audit(N::OPERATION, target, decision).map(|()| permit)
    }

    /// Counts one call, and allows it, refuses it, or leaves it to a person.
    pub fn admit_or_ask<N>(
        &mut self,
        operation: Operation,
        attempt: Attempt<'_>,
    ) -> Result<Admission<N>> {
        let (target, permit) = (attempt.target, self.count(attempt));
        match self.check_budget().and_then(|()| permit.verdict(operation)) {
            Ok(Verdict::Ask) => Ok(Admission::Unanswered(Question { permit, operation })),
            decision => permit
                .audit(operation, target, decision.map(drop))
                .map(|()| Admission::Granted(permit)),
        }
    }

    /// Counts and records one call that a safety guard has refused.
    pub fn block(&mut self, operation: Operation, attempt: Attempt<'_>, blocked: Error) -> Error {
        let (target, permit) = (attempt.target, self.count::<Act>(attempt));
        let refusal = self.check_budget().err().unwrap_or(blocked);
        permit.record(operation, target, Some(&refusal));
        refusal
    }

    fn count<N>(&mut self, Attempt { route, name, .. }: Attempt<'_>) -> Permit<N> {
        self.calls = self.calls.saturating_add(1);
        let (authority, bounds) = (self.authority.clone(), self.bounds.clone());
        Permit { authority, route, name, bounds, need: PhantomData }
    }

    fn check_budget(&self) -> Result<()> {
        if self.calls > self.max_calls { Err(self.over_budget()) } else { Ok(()) }
    }

    fn over_budget(&self) -> Error {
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

pub(crate) enum Admission<N> {
    Granted(Permit<N>),
    Unanswered(Question<N>),
}

/// A call that is allowed if a person approves it.
pub(crate) struct Question<N> {
    permit: Permit<N>,
    operation: Operation,
}

impl<N> Question<N> {
    /// `is_command` says that the call is one of the shell's.
    pub async fn ask(self, input: Value, is_command: bool) -> Result<Permit<N>> {
        let Self { permit, operation } = self;
        let Authority { grant, asker, .. } = &*permit.authority;
        let request = ApprovalRequest {
            agent: permit.agent().to_owned(),
            tool: permit.name().to_owned(),
            input,
            workspace: grant.workspace.clone(),
            sandbox: grant.sandbox.name(),
        };
        let next = match operation {
            Operation::WriteOutside => "Write inside the workspace",
            _ => "Do without it, or ask the operator for `--access full`",
        };
        let decision = asker
            .ask(request, is_command)
            .await
            .map_err(|why| permit.refusal(&format!("{why}. {next}")));
        permit.audit(operation, "", decision).map(|()| permit)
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
needs!(Inquire, RunCode, ReadFiles, WriteFiles, Rollback, OperatorCommand);

/// A permit for a command, a plugin, or one of the embedder's Actions.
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

    /// The gate that a plugin or a command which this permit starts will meet, with its own budget.
    pub fn gate(&self, plugin: Option<Arc<Requested>>, max_calls: u32) -> Gate {
        let bounds = Bounds { plugin: plugin.or(self.bounds.plugin.clone()), ..self.bounds };
        Gate { authority: self.authority.clone(), bounds, max_calls, calls: 0 }
    }

    fn verdict(&self, operation: Operation) -> Result<Verdict> {
        let (Self { route, bounds, name, .. }, grant) = (self, &self.authority.grant);
        if let Some(rule) = rules::bar(grant, operation) {
            return Err(Error { code: ErrorCode::Blocked, ..self.refusal(rule) });
        }
        rules::verdict(grant, Request { operation, route: *route, name, bounds })
            .map_err(|rule| self.refusal(&rule))
    }

    /// For what nobody is asked about.
    fn decide(&self, operation: Operation) -> Result<()> {
        match self.verdict(operation)? {
            Verdict::Allow => Ok(()),
            Verdict::Ask => Err(self.refusal("it needs a person's approval")),
        }
    }

    fn refusal(&self, rule: &str) -> Error {
        ErrorCode::PermissionDenied.because(format!("`{}` is refused: {rule}.", self.name))
    }

    fn audit(&self, operation: Operation, target: &str, decision: Result<()>) -> Result<()> {
        self.record(operation, target, decision.as_ref().err());
        decision
    }

    fn record(&self, operation: Operation, target: &str, refusal: Option<&Error>) {
        tracing::info!(
            target: AUDIT,
            agent = self.agent(),
            turn = self.authority.turn_id,
            caller = if self.route == Route::Direct { "direct" } else { "guest" },
            plugin = self.bounds.plugin.as_ref().map(|requested| &*requested.plugin),
            call = self.name(),
            operation = operation.name(),
            target = &*clipped(target, 256),
            allowed = refusal.is_none(),
            code = refusal.map(|error| tracing::field::display(error.code)),
        );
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

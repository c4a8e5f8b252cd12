//! The proof that a call was allowed, and what its holder can ask the gate on the way.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::sync::Arc;

use super::rules::{self, Request, Verdict};
use super::{
    AUDIT, Access, Authority, Bounds, Capability, Ceiling, Clarification, Effect, Gate, Operation,
    Requested, Route, Switch,
};
use crate::error::{Error, ErrorCode, Result};
use crate::text::clipped;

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
    pub(super) authority: Arc<Authority>,
    pub(super) route: Route,
    pub(super) name: Cow<'static, str>,
    pub(super) bounds: Bounds,
    /// The turn's access when it was given.
    pub level: Access,
    pub(super) need: PhantomData<N>,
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
        let bounds =
            Bounds { plugin: plugin.or(self.bounds.plugin.clone()), ..self.bounds.clone() };
        Gate { authority: self.authority.clone(), bounds, max_calls, calls: 0 }
    }

    pub(super) fn verdict(&self, operation: Operation) -> Result<Verdict> {
        let (Self { route, bounds, name, .. }, grant) = (self, &*self.authority.now());
        if self.authority.has_ended() {
            return Err(self.refusal("this turn has ended. Go on in the next one"));
        }
        if let Some(rule) = rules::bar(grant, operation) {
            return Err(Error { code: ErrorCode::Blocked, ..self.refusal(rule) });
        }
        rules::verdict(grant, Request { operation, route: *route, name, bounds })
            .map_err(|rule| self.refusal(&rule))
    }

    /// For what nobody is asked about.
    pub(super) fn decide(&self, operation: Operation) -> Result<()> {
        match self.verdict(operation)? {
            Verdict::Allow => Ok(()),
            Verdict::Ask => Err(self.refusal("it needs a person's approval")),
        }
    }

    pub(super) fn refusal(&self, rule: &str) -> Error {
        ErrorCode::PermissionDenied.because(format!("`{}` is refused: {rule}.", self.name))
    }

    pub(super) fn audit(
        &self,
        operation: Operation,
        target: &str,
        decision: Result<()>,
    ) -> Result<()> {
        self.record(operation, target, decision.as_ref().err());
        decision
    }

    pub(super) fn record(&self, operation: Operation, target: &str, refusal: Option<&Error>) {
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

    fn recast<M>(&self) -> Permit<M> {
        let (authority, name, bounds) =
            (self.authority.clone(), self.name.clone(), self.bounds.clone());
        Permit { authority, route: self.route, name, bounds, level: self.level, need: PhantomData }
    }

    fn extend(&self, operation: Operation, path: &str) -> Result<()> {
        self.audit(operation, path, self.decide(operation))
    }
}

impl Permit<RunCode> {
    /// Fails if the turn no longer has the access under which the run staged its changes.
    pub fn renew(&self) -> Result<()> {
        if self.authority.has_ended() || self.authority.level() < self.level {
            let rule = "the turn ended, or its access was lowered, while the script ran. Nothing was changed";
            return Err(self.refusal(rule));
        }
        Ok(())
    }
}

impl Permit<Act> {
    /// The most that a turn which this call starts may have.
    pub fn ceiling(&self) -> Ceiling {
        let mut grant = self.authority.now().into_owned();
        let lacks =
            |capability| self.bounds.plugin.as_ref().is_some_and(|own| !own.has(capability));
        if lacks(Capability::Web) {
            grant = grant.without(Switch::Web);
        }
        if lacks(Capability::Shell) {
            grant = grant.without(Switch::Code);
            grant.access = grant.access.min(Access::Approval);
        }
        Ceiling::of(&grant)
    }

    /// Asks again, now that finishing would run the turn's Done-when command.
    pub fn extend_to_done_command(&self) -> Result<()> {
        if self.bounds.plugin.is_none() {
            return Ok(());
        }
        let rule = "no plugin may finish this turn, since that runs its Done-when command. Call `finish` directly";
        self.audit(Operation::Act(Effect::Command), "", Err(self.refusal(rule)))
    }

    /// Asks again, now that a file is to be read for the call.
    pub fn to_read(&self, path: &str) -> Result<Permit<ReadFiles>> {
        self.extend(Operation::ReadFiles, path).map(|()| self.recast())
    }

    /// Asks again, now that a file is to be written for the call.
    pub fn to_write(&self, path: &str) -> Result<Permit<WriteFiles>> {
        self.extend(Operation::WriteFiles, path).map(|()| self.recast())
    }

    /// Asks again, now that the call is known to be about a command.
    pub fn extend_to_jobs(&self, id: &str) -> Result<()> {
        self.extend(Operation::Supervise { is_server: false }, id)
    }

    /// Asks again, now that a worktree would have to be made.
    pub fn extend_to_provisioning(&self) -> Result<()> {
        self.extend(Operation::Coordinate, "")
    }

    pub fn has_person(&self) -> bool {
        self.bounds.present.is_some() || self.authority.asker.approver.is_some()
    }

    /// Puts a question to the person. The error says why there is no answer.
    pub async fn clarify(&self, question: String) -> Result<String, &'static str> {
        let question = Clarification { agent: self.agent().to_owned(), question };
        self.authority.asker.clarify(self.bounds.present.as_ref(), question).await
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
        self.recast()
    }
}

impl Permit<WriteFiles> {
    /// Asks again, now that the path is known to be part of a `.git`.
    pub fn extend_to_git(&self, path: &str) -> Result<()> {
        self.extend(Operation::WriteGit, path)
    }
}

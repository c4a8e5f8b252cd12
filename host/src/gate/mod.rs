//! The one place where grants, the budget and the audit record are decided.
//!
//! A capability's functions take a [`Permit`], and only the gate can make one.

mod approval;
mod ceiling;
mod grant;
mod permit;
mod requested;
mod rules;
mod sandbox;
#[cfg(feature = "cli")]
mod shown;

use std::borrow::Cow;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};

use serde_json::Value;

pub(crate) use self::approval::{AnyApprover, Asker, Remembered};
pub use self::approval::{ApprovalRequest, Approver, Clarification, Decision};
pub(crate) use self::ceiling::Ceiling;
pub use self::grant::{Access, Grant, Switch};
pub(crate) use self::permit::{
    Act, Inquire, Need, OperatorCommand, Permit, ReadFiles, Rollback, RunCode, WriteFiles,
};
pub(crate) use self::requested::{Capability, Requested};
pub use self::rules::Effect;
pub(crate) use self::rules::{Operation, Route};
use self::rules::{Request, Verdict};
pub use self::sandbox::{DockerSandbox, NativeSandbox, Sandbox, SshSandbox};
#[cfg(feature = "cli")]
pub(crate) use self::shown::shown;
use crate::error::{Error, ErrorCode, Result};

/// The `tracing` target of audit events.
pub(crate) const AUDIT: &str = "turnbox::audit";

/// How many refused calls past its budget a run may try before it is ended.
const GRACE_CALLS: u32 = 100;

/// A turn's grant, and the name that its audit events share.
pub(crate) struct Authority {
    /// As it was when the turn began. [`Self::now`] has what is left of it.
    pub grant: Grant,
    pub turn_id: String,
    pub asker: Arc<Asker>,
    has_ended: AtomicBool,
    /// Its [`Access`], which can only fall.
    level: AtomicU8,
}

impl Authority {
    pub fn new(grant: Grant, asker: Arc<Asker>) -> Self {
        let (level, has_ended) = ((grant.access as u8).into(), false.into());
        Self { grant, turn_id: crate::os::unique_id(), asker, has_ended, level }
    }

    pub fn lower(&self, access: Access) {
        self.level.fetch_min(access as u8, Ordering::SeqCst);
    }

    fn level(&self) -> Access {
        [Access::ReadOnly, Access::Approval, Access::Full]
            [usize::from(self.level.load(Ordering::SeqCst))]
    }

    pub fn now(&self) -> Cow<'_, Grant> {
        match self.level() {
            level if level == self.grant.access => Cow::Borrowed(&self.grant),
            level => Cow::Owned(self.grant.clone().under(Some(level))),
        }
    }

    /// From now on every call is refused.
    pub fn end(&self) {
        self.has_ended.store(true, Ordering::SeqCst);
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended.load(Ordering::SeqCst)
    }
}

/// Whether `grant` allows a direct call of this tool, at once or with a person's approval.
pub(crate) fn could_allow(grant: &Grant, operation: Operation, name: &str) -> bool {
    let request = Request { operation, route: Route::Direct, name, bounds: &Bounds::default() };
    rules::bar(grant, operation).is_none() && rules::verdict(grant, request).is_ok()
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
    /// Who is asked in place of the host's approver.
    present: Option<AnyApprover>,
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
    pub fn direct(authority: Arc<Authority>, present: Option<AnyApprover>) -> Self {
        let bounds = Bounds { present, ..Bounds::default() };
        Self { authority, bounds, max_calls: u32::MAX, calls: 0 }
    }

    /// A gate that allows no call at all.
    pub fn closed(authority: Arc<Authority>) -> Self {
        Self { max_calls: 0, ..Self::direct(authority, None) }
    }

    /// Refuses whatever cannot be staged, if `is_staged`.
    pub fn staged(mut self, is_staged: bool) -> Self {
        self.bounds.is_staged |= is_staged;
        self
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

    /// Counts and records one call that a safety guard, or a rule on paths, has refused.
    pub fn block(&mut self, operation: Operation, attempt: Attempt<'_>, blocked: Error) -> Error {
        let (target, permit) = (attempt.target, self.count::<Act>(attempt));
        let refusal = self.check_budget().err().unwrap_or(blocked);
        permit.record(operation, target, Some(&refusal));
        refusal
    }

    fn count<N>(&mut self, Attempt { route, name, .. }: Attempt<'_>) -> Permit<N> {
        self.calls = self.calls.saturating_add(1);
        let (authority, bounds) = (self.authority.clone(), self.bounds.clone());
        Permit { level: authority.level(), authority, route, name, bounds, need: PhantomData }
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
            sandbox: grant.sandbox.name().to_owned(),
        };
        let next = match operation {
            Operation::WriteOutside => "Write inside the workspace",
            _ => "Do without it, or ask the operator for `--access full`",
        };
        let decision = asker
            .ask(permit.bounds.present.as_ref(), request, is_command)
            .await
            .map_err(|why| permit.refusal(&format!("{why}. {next}")))
            // The turn may have ended meanwhile.
            .and_then(|()| permit.verdict(operation).map(drop));
        permit.audit(operation, "", decision).map(|()| permit)
    }
}

//! The first step: counting a call, judging its kind, and recording the decision.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use crate::audit::CallPaths;
use crate::need::{Immediate, Need, ReadFiles, WriteFiles};
use crate::observer::Observed;
use crate::table::{self, Request, Verdict};
use crate::{
    Access, AnyApprover, Authority, Effect, Error, ErrorCode, Observer, Operation, Permit,
    Requested, Result, Route, ScriptLine, error,
};

/// How many refused calls past its budget a run may try before it is ended.
const GRACE_CALLS: u32 = 100;

/// What a caller is trying.
pub struct Attempt<'a> {
    /// The tool or the SDK method.
    pub name: Cow<'static, str>,
    /// For the audit record: a path, an id, a URL or a command.
    pub target: &'a str,
    /// Whether a guest is running a tool as an Action, which needs more than an SDK method does.
    pub is_action: bool,
}

impl<'a> Attempt<'a> {
    /// A direct call, or a guest's call of an SDK method.
    pub fn new(name: impl Into<Cow<'static, str>>, target: &'a str) -> Self {
        Self { name: name.into(), target, is_action: false }
    }
}

/// What narrows the turn's grant for one run, or one direct call.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bounds {
    pub is_guests: bool,
    pub is_operators: bool,
    /// Whether all its effects must be staged.
    pub is_staged: bool,
    pub plugin: Option<Arc<Requested>>,
    /// Who is asked in place of the host's approver.
    pub approver: Option<AnyApprover>,
    /// Whether it is the operator's rollback, which shows nothing and adds nothing new.
    pub is_restoring: bool,
    /// Whether it commits what has been staged. A person has then approved any protected files, and is yet to be asked what the rules on writing ask.
    pub is_approved: bool,
    /// Where the script is, if it has said.
    pub line: Option<Arc<ScriptLine>>,
    /// For a call that is only checked: why it is allowed.
    pub explanation: Option<Arc<OnceLock<String>>>,
    /// Whether the run, or a plugin that it called, has read anything of the user's.
    pub has_read: Arc<AtomicBool>,
    /// Whether it had when the call was admitted. For a plugin, whether its caller had: the
    /// operator has agreed to the plugin's own reads.
    pub could_leak: bool,
    pub observed: Option<Observed>,
}

/// What a run has used of its gate, as plain data that outlasts a pause.
#[derive(Serialize, Deserialize)]
pub struct Spent {
    calls: u32,
    has_read: bool,
    line: Option<ScriptLine>,
}

/// The gate as one run, or one direct call, meets it.
#[derive(Clone)]
pub struct Gate {
    authority: Arc<Authority>,
    bounds: Bounds,
    max_calls: u32,
    calls: u32,
}

/// A call that has been counted, and that is not refused whatever its target.
#[must_use]
pub struct Admitted<N> {
    pub(crate) call: CallContext,
    pub(crate) need: N,
    /// If its target may yet decide it: the table's verdict, and what to record the decision under.
    pub(crate) pending: Option<(Verdict, String)>,
}

impl Gate {
    pub(crate) fn new(authority: Arc<Authority>, bounds: Bounds, max_calls: u32) -> Self {
        Self { authority, bounds, max_calls, calls: 0 }
    }

    /// The turn that it belongs to.
    pub fn authority(&self) -> &Arc<Authority> {
        &self.authority
    }

    /// Whether its caller is a plugin, or a command that one started.
    pub fn is_a_plugins(&self) -> bool {
        self.bounds.plugin.is_some()
    }

    /// Says which line of the script makes the calls that follow.
    pub fn note_line(&mut self, line: Option<ScriptLine>) {
        self.bounds.line = line.map(Arc::new);
    }

    /// For a guest that one call of another has started.
    pub(crate) fn nested(mut self) -> Self {
        self.bounds.observed.iter_mut().for_each(|it| (it.is_fixed, it.may_pause) = (true, false));
        self
    }

    /// Has `observer` follow its calls, and those of any guest that they start.
    pub fn observed_by(mut self, observer: Option<Arc<dyn Observer>>) -> Self {
        self.bounds.observed = observer.map(Observed::by);
        self
    }

    /// What its run has used so far.
    pub fn spent(&self) -> Spent {
        let (has_read, line) =
            (self.bounds.has_read.load(Ordering::SeqCst), self.bounds.line.as_deref().cloned());
        Spent { calls: self.calls, has_read, line }
    }

    /// Goes on from there. What has been read stays read.
    pub fn take_up(&mut self, Spent { calls, has_read, line }: Spent) {
        self.calls = calls;
        self.bounds.has_read.fetch_or(has_read, Ordering::SeqCst);
        self.note_line(line);
    }

    /// Has its caller start as one that has read something of the user's.
    pub fn note_reading(&self) {
        self.bounds.has_read.store(true, Ordering::SeqCst);
    }

    /// Counts one call, and refuses it if the turn may make none of its kind.
    pub fn admit<N: Need>(&mut self, need: N, attempt: Attempt<'_>) -> Result<Admitted<N>> {
        let (target, call) = (attempt.target, self.count(attempt));
        let verdict = self.check_budget().and_then(|()| call.verdict(need.operation()));
        call.admit(need, target, verdict)
    }

    /// Admits a call that needs nobody's approval.
    pub fn permit<N: Immediate>(&mut self, need: N, attempt: Attempt<'_>) -> Result<Permit<N>> {
        self.admit(need, attempt)?.into_permit()
    }

    /// Admits the reading of a script's own code, which costs no call.
    pub fn permit_code(&self, attempt: Attempt<'_>) -> Result<Permit<ReadFiles>> {
        let mut free = Self { calls: 0, max_calls: 1, ..self.clone() };
        free.bounds.observed.iter_mut().for_each(|observed| observed.is_fixed = true);
        free.permit(ReadFiles, attempt)
    }

    /// Refuses now a write that would be refused later for its path's name. Only a refusal is counted
    /// and recorded. It permits nothing: the write itself must still be admitted.
    pub fn foresee_write(&mut self, attempt: Attempt<'_>) -> Result<()> {
        let mut ahead = self.clone();
        ahead.bounds.observed = None;
        let call = ahead.count(Attempt::new(attempt.name.clone(), attempt.target));
        let foreseen = ahead.check_budget().and_then(|()| call.verdict(Operation::WriteFiles));
        let review = Permit { call, need: WriteFiles }.review();
        let foreseen = foreseen.and_then(|_| review.check_path(attempt.target));
        foreseen.map_err(|refusal| self.block(&WriteFiles, attempt, refusal))
    }

    /// Counts and records one call that a safety guard has refused.
    pub fn block(&mut self, need: &impl Need, attempt: Attempt<'_>, blocked: Error) -> Error {
        let (target, call) = (attempt.target, self.count(attempt));
        let refusal = self.check_budget().err().unwrap_or(blocked);
        call.record(need.operation(), target, Some(&refusal));
        refusal
    }

    fn count(&mut self, Attempt { name, is_action, .. }: Attempt<'_>) -> CallContext {
        self.calls = self.calls.saturating_add(1);
        let (authority, mut bounds) = (self.authority.clone(), self.bounds.clone());
        if bounds.plugin.is_none() {
            bounds.could_leak = bounds.has_read.load(Ordering::SeqCst);
        }
        if let Some(observed) =
            bounds.observed.as_mut().filter(|it| bounds.is_guests && !it.is_fixed)
        {
            observed.number = self.calls;
        }
        let route = match (bounds.is_guests, is_action) {
            (false, _) => Route::Direct,
            (true, false) => Route::Sdk,
            (true, true) => Route::Action,
        };
        let (level, serial) = (authority.level(), authority.calls.fetch_add(1, Ordering::Relaxed));
        CallContext { level, authority, route, name, serial, bounds, paths: None }
    }

    fn check_budget(&self) -> Result<()> {
        if self.calls > self.max_calls { Err(self.over_budget()) } else { Ok(()) }
    }

    fn over_budget(&self) -> Error {
        error!(BudgetExceeded, "A run may make {} calls, and this one has.", self.max_calls)
    }

    /// Fails once a run has gone on calling long after it was refused.
    pub fn check_ignored_refusals(&self) -> Result<()> {
        let has_ignored_refusals = self.calls > self.max_calls.saturating_add(GRACE_CALLS);
        if has_ignored_refusals { Err(self.over_budget()) } else { Ok(()) }
    }
}

/// Who is making one call, and how.
#[derive(Clone)]
pub(crate) struct CallContext {
    pub authority: Arc<Authority>,
    pub route: Route,
    pub name: Cow<'static, str>,
    /// Its place among the turn's calls.
    pub serial: u64,
    pub bounds: Bounds,
    /// The turn's access when the call was admitted.
    pub level: Access,
    /// Only a call on files has them.
    pub paths: Option<Arc<CallPaths>>,
}

impl CallContext {
    /// A call that its script may pause at is made again by a later turn, and so is known by its run.
    pub fn id(&self) -> String {
        match self.bounds.observed.as_ref().filter(|it| it.number > 0 && !it.is_fixed) {
            Some(Observed { observer, number, .. }) => format!("{}-{number}", observer.run_id()),
            None => format!("{}-{}", self.authority.turn_id, self.serial),
        }
    }

    pub fn verdict(&self, operation: Operation) -> Result<Verdict> {
        let (Self { route, bounds, name, .. }, grant) = (self, &*self.authority.now());
        if self.authority.has_ended() {
            return Err(self.refusal("this turn has ended. Go on in the next one"));
        }
        self.authority.check_condition()?;
        if let Some(rule) = table::always_blocked(grant, operation) {
            return Err(Error { code: ErrorCode::Blocked, ..self.refusal(rule) });
        }
        if let Some(why) = bounds.observed.as_ref().and_then(|it| it.denied(name)) {
            return Err(self.refusal(&format!("{why}. Do without it")));
        }
        table::verdict(grant, Request { operation, route: *route, name, bounds })
            .map_err(|rule| self.refusal(&rule))
    }

    /// Records the verdict, unless a rule or a person has yet to give it.
    pub fn admit<N: Need>(
        mut self,
        need: N,
        target: &str,
        verdict: Result<Verdict>,
    ) -> Result<Admitted<N>> {
        if matches!(need.operation(), Operation::ReadFiles | Operation::WriteFiles) {
            self.paths = Some(CallPaths::starting_with(target));
        }
        let is_confined = self.bounds.plugin.as_ref().is_some_and(|it| it.hosts.is_some());
        let goes_anywhere =
            need.operation() == Operation::Act(Effect::Web) && need.kind_of_rule() != Some("http");
        let verdict = match is_confined && goes_anywhere {
            true => Err(self.refusal("the plugin has named its hosts, and that Action could reach any. Call it from a script")),
            false => verdict,
        };
        // A plugin's hosts are rules too.
        let has_hosts = self.bounds.plugin.is_some() && need.kind_of_rule() == Some("http");
        let is_ruled = has_hosts || (need.is_ruled() && self.rules().is_some());
        let pending = match verdict {
            Ok(verdict) if is_ruled || verdict == Verdict::Ask => {
                Some((verdict, target.to_owned()))
            }
            verdict => {
                let decision = verdict.and_then(|verdict| self.judge_aim(verdict, None));
                self.audit(need.operation(), target, decision.map(drop)).map(|()| None)?
            }
        };
        Ok(Admitted { call: self, need, pending })
    }

    pub fn refusal(&self, rule: &str) -> Error {
        error!(PermissionDenied, "`{}` is refused: {rule}.", self.name)
    }
}

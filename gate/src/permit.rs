//! The proof that a call was allowed, and the second step for commands, URLs and Actions.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use derive_more::Deref;

use crate::gate::{Bounds, CallContext};
use crate::need::{self, Fetches, Immediate, Need, RunCommand};
use crate::ruling::Subject;
use crate::{
    Access, Admitted, Capability, Ceiling, Clarification, Error, Gate, Question, Result, Route,
    Ruling, Sandbox, Switch, error,
};

/// Proof that the gate allowed a call.
#[derive(Clone)]
pub struct Permit<N> {
    pub(crate) call: CallContext,
    pub(crate) need: N,
}

/// What a call is aimed at: a command or a URL. `()` stands for a call that has only its input.
pub trait Target: Send + 'static {
    /// Whether it is a command, whose approval for always holds for any timeout.
    const IS_COMMAND: bool = false;

    /// Its text in the audit record, with no credentials.
    fn label(&self) -> String {
        String::new()
    }

    /// Why the safety guards refuse it, whatever the grant.
    fn objection(&self) -> Option<&Error> {
        None
    }
}

impl Target for () {}

/// A target that the gate has checked, which cannot be changed.
#[derive(Deref)]
pub struct Checked<N, T> {
    permit: Permit<N>,
    #[deref]
    target: T,
}

impl<N, T> Checked<N, T> {
    /// The permit of its call.
    pub fn permit(&self) -> &Permit<N> {
        &self.permit
    }
}

impl<N: Need> Admitted<N> {
    /// Checks what the call is aimed at. `input` is the JSON that a person would be shown.
    pub fn check<T: Target>(self, target: T, input: &str) -> Result<Ruling<Checked<N, T>>> {
        if let Some(objection) = target.objection() {
            return Err(objection.clone());
        }
        let Self { call, need, pending } = self;
        let value = Checked { permit: Permit { call, need }, target };
        let Some(target) = pending else { return Ok(Ruling::Allowed(value)) };
        let input = serde_json::from_str(input)
            .map_err(|cause| error!(BadRequest, "The input is not JSON: {cause}."))?;
        let Permit { call, need } = value.permit.clone();
        let subject =
            Subject { operation: need.operation(), target, input, is_command: T::IS_COMMAND };
        Ok(Ruling::Ask(Box::new(Question { call, subject, value })))
    }
}

impl<N: Immediate> Admitted<N> {
    /// Its permit. The paths and URLs that it resolves are checked through that.
    pub fn into_permit(self) -> Result<Permit<N>> {
        match self.pending {
            Some(_) => Err(self.call.refusal("it needs a person's approval")),
            None => Ok(Permit { call: self.call, need: self.need }),
        }
    }
}

impl<N> Permit<N> {
    /// How the call reached the gate.
    pub fn route(&self) -> Route {
        self.call.route
    }

    /// The tool or the SDK method that was allowed.
    pub fn name(&self) -> &str {
        &self.call.name
    }

    /// Whose turn it is.
    pub fn agent(&self) -> &str {
        self.call.authority.grant.agent_name()
    }

    /// The turn's access when the call was allowed.
    pub fn level(&self) -> Access {
        self.call.level
    }

    /// Says that the call's result, or its error, may hold something of the user's.
    pub fn note_reading(&self) {
        self.call.bounds.has_read.store(true, Ordering::SeqCst);
    }

    /// Judges a further need that the call turns out to have. It is not counted again.
    pub fn extend<M: Immediate>(&self, need: M, target: &str) -> Result<Permit<M>> {
        let verdict = self.call.verdict(need.operation());
        self.call.clone().admit(need, target, verdict)?.into_permit()
    }

    /// The most that a turn which this call starts may have.
    pub fn ceiling(&self) -> Ceiling {
        let CallContext { authority, bounds, .. } = &self.call;
        let mut grant = authority.now().into_owned();
        let lacks = |capability| bounds.plugin.as_ref().is_some_and(|own| !own.has(capability));
        if lacks(Capability::Web) {
            grant = grant.without(Switch::Web);
        }
        if lacks(Capability::Shell) {
            grant = grant.without(Switch::Code);
            grant.access = grant.access.min(Access::Approval);
        }
        Ceiling::of(&grant)
    }

    fn guest_gate(&self, max_calls: u32, narrow: impl FnOnce(&mut Bounds)) -> Gate {
        let mut bounds =
            Bounds { is_guests: true, is_operators: false, ..self.call.bounds.clone() };
        narrow(&mut bounds);
        Gate::new(self.call.authority.clone(), bounds, max_calls)
    }
}

impl Permit<need::RunCode> {
    /// The gate that the script meets. If `is_staged`, it refuses whatever cannot be staged.
    pub fn script_gate(&self, max_calls: u32, is_staged: bool) -> Gate {
        self.guest_gate(max_calls, |own| {
            (own.has_read, own.is_staged) = (Arc::default(), is_staged)
        })
    }

    /// Lets the script's staged writes be committed, if the turn still has the access that they had.
    pub fn to_commit(&self) -> Result<Permit<need::WriteFiles>> {
        let CallContext { authority, level, .. } = &self.call;
        let mut call = self.call.clone();
        call.bounds.is_operators = true;
        if authority.has_ended() || authority.level() < *level {
            let rule = "the turn ended, or its access was lowered, while the script ran. Nothing was changed";
            call.audit(need::WriteFiles.operation(), "", Err(call.refusal(rule)))?;
        }
        call.verdict(need::WriteFiles.operation())?;
        Ok(Permit { call, need: need::WriteFiles })
    }
}

impl Permit<need::RunPlugin> {
    /// The gate that the plugin meets, which allows only what it requested.
    pub fn plugin_gate(&self, max_calls: u32) -> Gate {
        self.guest_gate(max_calls, |own| own.plugin = Some(self.need.0.clone()))
    }
}

impl Permit<RunCommand> {
    /// The gate that the command's own use of the SDK meets.
    pub fn command_gate(&self, max_calls: u32) -> Gate {
        self.guest_gate(max_calls, |own| own.has_read = Arc::default())
    }
}

impl<N: Fetches> Permit<N> {
    /// Checks a URL before it is requested: the first, and each redirect.
    pub fn check_url<T: Target>(&self, url: T) -> Result<Checked<N, T>> {
        let (call, operation) = (&self.call, self.need.operation());
        if let Some(refusal) = url.objection().cloned().or_else(|| call.verdict(operation).err()) {
            self.note_refused_url(&url, &refusal);
            return Err(refusal);
        }
        Ok(Checked { permit: self.clone(), target: url })
    }

    /// Records that a URL was refused, as it is when its name leads to a private address.
    pub fn note_refused_url(&self, url: &impl Target, refusal: &Error) {
        self.call.record(need::UseWeb.operation(), &url.label(), Some(refusal));
    }
}

impl Permit<need::Report> {
    /// Testing a Done-when is the host's own doing, whoever called `finish`.
    fn as_host(&self) -> CallContext {
        let CallContext { authority, bounds, .. } = self.call.clone();
        let bounds = Bounds { is_operators: true, approver: bounds.approver, ..Bounds::default() };
        let level = authority.level();
        CallContext {
            authority,
            route: Route::Direct,
            name: "finish".into(),
            bounds,
            level,
            paths: None,
        }
    }

    /// Lets the host look for the files that the turn's Done-when names.
    pub fn for_done_files(&self) -> Result<Permit<need::ReadFiles>> {
        Permit { call: self.as_host(), need: () }.extend(need::ReadFiles, "")
    }

    /// Admits the turn's Done-when command. One such as `cargo test` runs whatever the agent has
    /// written, so outside a sandbox it needs what any other command would.
    pub fn for_done_command(&self, label: &str) -> Result<Admitted<RunCommand>> {
        let (call, grant) = (self.as_host(), self.call.authority.now());
        let is_unasked = grant.sandbox != Sandbox::None || grant.access == Access::Full;
        let need = if is_unasked { RunCommand::Operator } else { RunCommand::Agent };
        if self.call.bounds.plugin.is_some() {
            let rule = "no plugin may finish this turn, since that runs its Done-when command. Call `finish` directly";
            self.call.audit(RunCommand::Agent.operation(), label, Err(self.call.refusal(rule)))?;
        }
        let verdict = call.verdict(need.operation());
        call.admit(need, label, verdict)
    }
}

impl Permit<need::Clarify> {
    /// Whether anyone is there to ask.
    pub fn has_person(&self) -> bool {
        self.call.bounds.approver.is_some() || self.call.authority.approvals.approver.is_some()
    }

    /// Puts a question to the person. The error says why there is no answer.
    pub async fn clarify(&self, question: String) -> Result<String, &'static str> {
        let question = Clarification { agent: self.agent().to_owned(), question };
        self.call.authority.approvals.clarify(self.call.bounds.approver.as_ref(), question).await
    }
}

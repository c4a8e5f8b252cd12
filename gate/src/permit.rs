//! The proof that a call was allowed, and the second step for commands, URLs and Actions.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use derive_more::Deref;

use crate::gate::{Bounds, CallContext};
use crate::judgement::Judgement;
use crate::need::{self, Fetches, Immediate, Need, RunCommand};
use crate::ruling::Subject;
use crate::table::Verdict;
use crate::{
    Access, ActionCall, Admitted, Aim, Authority, Capability, Ceiling, Clarification, Error, Gate,
    Grant, Question, Requested, Result, Route, Ruling, Sandbox, Switch, error,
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

    /// What rules see of it. It is asked only where there are rules, or a person may want one.
    fn aim(&self) -> Option<Aim> {
        None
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
        self.check_tool(None, target, input)
    }

    /// The same for a tool or an Action, given its id and its aliases.
    pub fn check_tool<T: Target>(
        self,
        names: Option<(&str, &[&str])>,
        target: T,
        input: &str,
    ) -> Result<Ruling<Checked<N, T>>> {
        let Self { call, need, pending } = self;
        let (operation, objection) = (need.operation(), target.objection().cloned());
        let Some((verdict, label)) = pending else {
            let value = Checked { permit: Permit { call, need }, target };
            return objection.map_or(Ok(Ruling::Allowed(value)), Err);
        };
        let parsed = || {
            serde_json::from_str(input)
                .map_err(|cause| error!(BadRequest, "The input is not JSON: {cause}."))
        };
        let aim = match names.filter(|_| need.kind_of_rule() == Some("action")) {
            Some((id, aliases)) => Some(Aim::Action(ActionCall::new(id, aliases, parsed()?))),
            None => target.aim(),
        };
        let judged =
            call.judge_aim(verdict, aim.as_ref()).and_then(|it| objection.map_or(Ok(it), Err));
        let Ok(Judgement::Asked(reason)) = judged else {
            call.audit(operation, &label, judged.map(drop))?;
            return Ok(Ruling::Allowed(Checked { permit: Permit { call, need }, target }));
        };
        let tool = names.filter(|_| call.route == Route::Action).map_or(&*call.name, |(id, _)| id);
        let subject = Subject {
            targets: vec![(operation, label)],
            aims: aim.into_iter().collect(),
            tool: tool.to_owned(),
            input: parsed()?,
            reason,
            diff: None,
            change_hash: None,
            is_command: T::IS_COMMAND,
        };
        let value = Checked { permit: Permit { call: call.clone(), need }, target };
        Ok(Ruling::Ask(Box::new(Question { call, subject, value })))
    }

    /// For a call of a tool whose input is wrong. If no rule could allow it anyway, the table's refusal comes first.
    pub fn refuse(self, (id, aliases): (&str, &[&str]), fault: Error) -> Error {
        let (rules, kind) = (&self.call.authority.grant.rules, self.need.kind_of_rule());
        let is_hopeless = |verdict: &Verdict| match verdict {
            Verdict::Unless(_) => !rules.can_lift(),
            Verdict::IfOpened(_) => !kind.is_some_and(|kind| rules.could_open(kind, id, aliases)),
            Verdict::Allow | Verdict::Ask => false,
        };
        match self.pending {
            Some((verdict, label)) if is_hopeless(&verdict) => {
                let decision = self.call.judge_aim(verdict, None).map(drop);
                self.call.audit(self.need.operation(), &label, decision).err().unwrap_or(fault)
            }
            _ => fault,
        }
    }
}

impl<N: Immediate> Admitted<N> {
    /// Its permit. The paths and URLs that it resolves are checked through that.
    pub fn into_permit(self) -> Result<Permit<N>> {
        match self.check((), "{}")? {
            Ruling::Allowed(checked) => Ok(checked.permit),
            Ruling::Ask(question) => Err(question.call.refusal("it needs a person's approval")),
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

    /// The plugin that made the call, if one did.
    pub fn plugin(&self) -> Option<&Requested> {
        self.call.bounds.plugin.as_deref()
    }

    /// The turn's access when the call was allowed.
    pub fn level(&self) -> Access {
        self.call.level
    }

    /// The turn's grant, as it began.
    pub fn grant(&self) -> &Grant {
        &self.call.authority.grant
    }

    /// The turn that the call belongs to.
    pub fn authority(&self) -> &Arc<Authority> {
        &self.call.authority
    }

    /// An id that no other call has.
    pub fn call_id(&self) -> String {
        self.call.id()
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
        let names_hosts = bounds.plugin.as_ref().is_some_and(|own| own.hosts.is_some());
        if lacks(Capability::Web) || names_hosts {
            grant = grant.without(Switch::Web);
        }
        if let Some(plugin) = &bounds.plugin {
            grant.secrets.retain(|name| plugin.secrets.contains(name));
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
        (call.bounds.is_operators, call.bounds.is_approved) = (true, true);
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
        self.guest_gate(max_calls, |own| own.plugin = Some(self.need.0.clone())).nested()
    }

    /// One that allows nothing, for work of the plugin's that other callers will share.
    pub fn closed_gate(&self) -> Gate {
        let plugin = Requested { plugin: self.need.0.plugin.clone(), ..Requested::default() };
        self.guest_gate(0, |own| own.plugin = Some(plugin.into())).nested()
    }
}

impl Permit<RunCommand> {
    /// The gate that the command's own use of the SDK meets.
    pub fn command_gate(&self, max_calls: u32) -> Gate {
        self.guest_gate(max_calls, |own| (own.has_read, own.line) = (Arc::default(), None)).nested()
    }
}

impl<N: Fetches> Permit<N> {
    /// Checks a URL that a redirect leads to. `input` is the JSON that a person would be shown.
    pub fn check_redirect<T: Target>(&self, url: T, input: &str) -> Result<Ruling<Checked<N, T>>> {
        let (call, label) = (self.call.clone(), url.label());
        let verdict = call
            .verdict(self.need.operation())
            .inspect_err(|it| self.note_refused_url(&url, it))?;
        Admitted { call, need: self.need.clone(), pending: Some((verdict, label)) }
            .check(url, input)
    }

    /// Refuses a request that may change something, in a run whose effects must be staged.
    pub fn check_unstaged(&self) -> Result<()> {
        let rule = "only GET, HEAD and OPTIONS can be staged. Do it in a run that is neither atomic nor a dry run";
        if self.call.bounds.is_staged { Err(self.call.refusal(rule)) } else { Ok(()) }
    }

    /// Records that a URL was refused, as it is when its name leads to a private address.
    pub fn note_refused_url(&self, url: &impl Target, refusal: &Error) {
        self.call.record(need::UseWeb.operation(), &url.label(), Some(refusal));
    }
}

impl Permit<need::Integrate> {
    /// Lets the host test the Done-when, as for `finish`.
    pub fn to_test(&self) -> Permit<need::Report> {
        Permit { call: self.call.clone(), need: need::Report }
    }

    /// Lets the paths that are to land be judged as writes. It fails if the turn may no longer write.
    pub fn to_write(&self) -> Result<Permit<need::WriteFiles>> {
        let call = CallContext { level: self.call.authority.level(), ..self.call.clone() };
        if call.level < self.call.level {
            return Err(call.refusal("the turn's access has been lowered meanwhile"));
        }
        Permit { call, need: () }.extend(need::WriteFiles, "")
    }
}

impl Permit<need::Report> {
    /// Refuses a plugin that may only read, before it replaces something that the agent keeps.
    pub fn check_may_replace(&self) -> Result<()> {
        match self.plugin().and_then(|plugin| plugin.lack_of(Capability::Write)) {
            Some(lack) => self.call.audit(self.need.operation(), "", Err(self.call.refusal(&lack))),
            None => Ok(()),
        }
    }

    /// Testing a Done-when is the host's own doing, whoever asked for that.
    fn as_host(&self) -> CallContext {
        let CallContext { authority, bounds, serial, .. } = self.call.clone();
        let Bounds { approver, line, observed, .. } = bounds;
        let bounds = Bounds { is_operators: true, approver, line, observed, ..Bounds::default() };
        let level = authority.level();
        CallContext {
            authority,
            route: Route::Direct,
            name: "finish".into(),
            serial,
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
        let need = if is_unasked { RunCommand::DoneWhen } else { RunCommand::Agent };
        if self.call.bounds.plugin.is_some() {
            let rule = "no plugin may do that in this turn, since it runs the Done-when command. Call the tool directly";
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
        let tenant = self.grant().tenant.name().map(Into::into);
        let question = Clarification { tenant, agent: self.agent().to_owned(), question };
        let Authority { approvals, limits, .. } = &*self.call.authority;
        approvals
            .clarify(self.call.bounds.approver.as_ref(), question, limits.approval_timeout)
            .await
    }
}

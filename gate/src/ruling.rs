//! What the second step gives: a checked value, or a question that a person must answer first.

use scopeguard::{ScopeGuard, guard};
use serde_json::Value;

use crate::approval::Consent;
use crate::gate::CallContext;
use crate::{Aim, ApprovalRequest, Operation, Result, Rule, Rules, hint};

/// More than this many would not be read before they were agreed to.
const MAX_PROPOSED_RULES: usize = 5;

/// A `T` that may be used now, or once a person has approved it.
#[must_use]
pub enum Ruling<T> {
    /// Nobody need be asked.
    Allowed(T),
    /// The holder must release any lock, and then [ask](Question::ask).
    Ask(Box<Question<T>>),
}

impl<T> Ruling<T> {
    /// Gives a function that hands the value to `then`, under the same question.
    pub fn defer<A, R>(
        self,
        then: impl FnOnce(T, A) -> R + Send + 'static,
    ) -> Ruling<Box<dyn FnOnce(A) -> R + Send>>
    where
        T: Send + 'static,
    {
        let deferred = |value| Box::new(|argument| then(value, argument)) as _;
        match self {
            Self::Allowed(value) => Ruling::Allowed(deferred(value)),
            Self::Ask(question) => {
                let Question { call, subject, value } = *question;
                Ruling::Ask(Box::new(Question { call, subject, value: deferred(value) }))
            }
        }
    }

    /// Asks if it must.
    pub async fn wait(self) -> Result<T> {
        match self {
            Self::Allowed(value) => Ok(value),
            Self::Ask(question) => Box::pin(question.ask()).await,
        }
    }
}

/// A `T` that is held back until a person approves its call.
pub struct Question<T> {
    pub(crate) call: CallContext,
    pub(crate) subject: Subject,
    pub(crate) value: T,
}

/// What a person is asked about.
#[derive(Default)]
pub(crate) struct Subject {
    /// What the answer is recorded under.
    pub targets: Vec<(Operation, String)>,
    pub aims: Vec<Aim>,
    pub tool: String,
    pub input: Value,
    pub reason: String,
    pub diff: Option<String>,
    pub change_hash: Option<String>,
    pub is_command: bool,
}

fn allow_all(rules: &Rules, more: &[Rule], aims: &[Aim]) -> bool {
    let allows = |aim| !rules.restricts(aim) && rules.allowing(more).of(aim).is_some();
    !aims.is_empty() && aims.iter().all(allows)
}

/// The further rules under which nobody would be asked. Empty if there are none such.
fn proposal(rules: &Rules, remembered: &[Rule], aims: &[Aim]) -> Vec<Rule> {
    let (allowing, mut proposed) = (rules.allowing(remembered), Vec::new());
    for aim in aims.iter().filter(|aim| allowing.of(aim).is_none()).take(MAX_PROPOSED_RULES) {
        for rule in aim.proposed_rules(|simple| allowing.of_command(simple).is_some()) {
            proposed.extend((!proposed.contains(&rule)).then_some(rule));
        }
    }
    let suffices = proposed.len() <= MAX_PROPOSED_RULES
        && allow_all(rules, &[remembered, &proposed].concat(), aims);
    if suffices { proposed } else { Vec::new() }
}

/// What the operator could give, so that nobody need be asked.
fn remedy(rules: &[Rule]) -> String {
    let flag = |rule: &Rule| format!("--allow '{}'", rule.to_string().replace('\'', r"'\''"));
    let flags = rules.iter().map(flag).collect::<Vec<_>>().join(" ");
    let named = rules.iter().map(|rule| format!("`{rule}`")).collect::<Vec<_>>().join(" and ");
    match rules {
        [] => hint!(", or ask the operator for `--access full`"),
        _ => hint!(
            ", or ask the operator for `{flags}` or `--access full`",
            ", or ask the operator to allow {named}"
        ),
    }
}

impl<T> Question<T> {
    /// Asks, and records the answer. Dropping the future records a refusal.
    pub async fn ask(self) -> Result<T> {
        let Self { call, mut subject, value } = self;
        let targets = std::mem::take(&mut subject.targets);
        let unanswered = guard((), |()| {
            let refusal = call.refusal("nobody answered");
            targets.iter().for_each(|(operation, it)| call.record(*operation, it, Some(&refusal)));
        });
        let is_outside = targets.iter().any(|(operation, _)| *operation == Operation::WriteOutside);
        let mut decision = call.consent(subject, is_outside).await;
        ScopeGuard::into_inner(unanswered);
        for (operation, target) in &targets {
            // The turn may have ended meanwhile, or lost its access.
            let now =
                decision.and_then(|()| call.verdict(*operation)).and_then(|_| call.check_level());
            decision = call.audit(*operation, target, now);
        }
        decision.map(|()| value)
    }
}

impl CallContext {
    fn check_level(&self) -> Result<()> {
        match self.authority.level() < self.level {
            true => Err(self.refusal("the turn's access was lowered while a person was asked")),
            false => Ok(()),
        }
    }

    async fn consent(&self, subject: Subject, is_outside: bool) -> Result<()> {
        let Subject { aims, tool, input, reason, diff, change_hash, is_command, .. } = subject;
        let (grant, approvals) = (&self.authority.grant, &self.authority.approvals);
        let mut request = ApprovalRequest {
            tenant: grant.tenant.name().map(Into::into),
            agent: grant.agent_name().to_owned(),
            turn_id: self.authority.turn_id.clone(),
            call_id: self.id(),
            tool,
            input,
            workspace: grant.workspace.clone(),
            sandbox: grant.sandbox.name().to_owned(),
            reason: reason.clone(),
            line: self.bounds.line.as_deref().cloned(),
            diff,
            change_hash,
            rules: Vec::new(),
        };
        let (rules, remembered) = (&*grant.rules, approvals.remembered_rules(&request).await);
        if allow_all(rules, &remembered, &aims) {
            let rule = aims.iter().find_map(|aim| rules.allowing(&remembered).of(aim));
            rule.inspect(|rule| {
                self.explain(|| format!("The remembered rule `{rule}` allows it."))
            });
            return Ok(());
        }
        request.rules = proposal(rules, &remembered, &aims);
        let is_by_rule = aims.iter().any(|aim| rules.restricts(aim));
        let (next, remedy) = match () {
            () if is_by_rule => (format!("{reason} Do without it"), String::new()),
            () if is_outside => ("Write inside the workspace".to_owned(), String::new()),
            () => ("Do without it".to_owned(), remedy(&request.rules)),
        };
        match approvals
            .ask(&self.bounds, request, is_command, self.authority.limits.approval_timeout)
            .await
        {
            Consent::Given => Ok(()),
            Consent::Kept(error) => Err(error),
            Consent::Remembered => {
                self.explain(|| "Exactly this has been approved for always.".to_owned());
                Ok(())
            }
            Consent::Refused(why) => Err(self.refusal(&format!("{why}. {next}"))),
            Consent::Unanswered(why) => {
                Err(self
                    .refusal(&format!("it needs a person's approval, and {why}. {next}{remedy}")))
            }
        }
    }
}

//! What the access table and the rules come to together, for one resolved target.

use crate::gate::CallContext;
use crate::rules::Restriction;
use crate::table::{ONLY_BY_RULES, Verdict};
use crate::{Aim, Error, Result, Rule, Rules, Stance, UNKNOWN};

pub(crate) enum Judgement {
    Allowed,
    /// With why, as a sentence for the person.
    Asked(String),
}

impl CallContext {
    /// None if there are none, or they do not bind this call.
    pub fn rules(&self) -> Option<&Rules> {
        let rules = &*self.authority.grant.rules;
        (!rules.is_empty() && !self.bounds.is_restoring).then_some(rules)
    }

    pub fn denial(&self, rule: &Rule) -> Error {
        self.refusal(&format!(
            "the rule `{rule}` denies it. Do without it, since only the operator can change a rule; get_workspace lists them"
        ))
    }

    /// `deny` beats `ask`, which beats `allow`, which beats the table's `verdict`.
    pub fn judge<'r>(
        &self,
        verdict: Verdict,
        restriction: Option<Restriction<'r>>,
        allowance: impl FnOnce() -> Option<&'r Rule>,
    ) -> Result<Judgement> {
        let why = match (restriction, verdict) {
            (Some((Stance::Deny, rule)), _) => return Err(self.denial(rule)),
            (Some((_, rule)), _) => format!("The rule `{rule}` asks."),
            (None, Verdict::Allow) => return Ok(Judgement::Allowed),
            (None, verdict) => match (allowance(), verdict) {
                (Some(rule), _) => {
                    self.explain(|| format!("The rule `{rule}` allows it."));
                    return Ok(Judgement::Allowed);
                }
                (None, Verdict::Unless(refusal)) => return Err(self.refusal(&refusal)),
                (None, _) => format!("No rule allows it, and the turn has {} access.", self.level),
            },
        };
        Ok(Judgement::Asked(why))
    }

    pub fn judge_aim(&self, verdict: Verdict, aim: Option<&Aim>) -> Result<Judgement> {
        if let (Some(plugin), Some(Aim::Http(request))) = (&self.bounds.plugin, aim)
            && let Some(objection) = plugin.objection_to(request)
        {
            return Err(self.refusal(&objection));
        }
        let verdict = match verdict {
            Verdict::IfOpened(then)
                if aim.is_some_and(|it| self.authority.grant.rules.opens(it)) =>
            {
                *then
            }
            Verdict::IfOpened(_) => return Err(self.refusal(ONLY_BY_RULES)),
            Verdict::Allow | Verdict::Ask | Verdict::Unless(_) => verdict,
        };
        let both = self.rules().zip(aim);
        let restriction = both.and_then(|(rules, aim)| rules.restriction(aim));
        let judged = self.judge(verdict, restriction, || {
            both.and_then(|(rules, aim)| rules.allowing(&[]).of(aim))
        });
        judged.map_err(|mut refusal| {
            if let (Some((_, rule)), Some(Aim::Command(line))) = (restriction, aim) {
                if rule.is_on_paths() {
                    refusal.message += " A word of the command is the name of such a file, or a glob that finds one.";
                } else if line.possible.iter().flatten().any(|word| word.contains(UNKNOWN)) {
                    refusal.message += " What a command does not spell out counts as anything that it could be.";
                }
            }
            refusal
        })
    }

    /// Tells whoever is only checking why a call is allowed.
    pub fn explain(&self, reason: impl FnOnce() -> String) {
        if let Some(explanation) = &self.bounds.explanation {
            explanation.get_or_init(reason);
        }
    }
}

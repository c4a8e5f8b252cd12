//! What the rules of a grant of [nothing](crate::Grant::nothing) give it: all that they allow or ask about.

use std::sync::LazyLock;

use super::{ActionCall, Aim, PathUse, Pattern, Rule, Rules, Stance};

static NONE: LazyLock<Rules> = LazyLock::new(Rules::default);

impl Rules {
    /// For each such grant that led to the turn, its rules. One grant's question gives nothing to another.
    pub(super) fn openings(&self) -> Vec<Vec<Rule>> {
        let own =
            || [Stance::Allow, Stance::Ask].into_iter().flat_map(|it| self.listed(it)).cloned();
        if self.opened.is_empty() { vec![own().collect()] } else { self.opened.clone() }
    }

    pub(crate) fn opens(&self, aim: &Aim) -> bool {
        self.openings().iter().all(|rules| NONE.allowing(rules).of(aim).is_some())
    }

    /// Whether every such grant has this very rule.
    pub(crate) fn is_opening(&self, rule: &Rule) -> bool {
        self.opened.iter().all(|rules| rules.contains(rule))
    }

    /// Whether a rule of this `kind` may open some call of the tool with these names.
    pub fn could_open(&self, kind: &str, id: &str, aliases: &[&str]) -> bool {
        let call = ActionCall::new(id, aliases, Default::default());
        let covers = |rule: &Rule| match &*rule.pattern {
            Pattern::Action(pattern) => kind == "action" && pattern.is_about(&call),
            Pattern::Command(_) => kind == "command",
            Pattern::Http(_) => kind == "http",
            Pattern::Path(used, _) => kind == "write" && *used == PathUse::Write,
        };
        self.openings().iter().all(|rules| rules.iter().any(covers))
    }
}

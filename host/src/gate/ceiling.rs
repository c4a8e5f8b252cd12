//! What a turn hands on to the turns that it starts: the most that they may have.

use serde::{Deserialize, Serialize};

use super::{Access, Grant, Sandbox, Switch};

/// Its JSON is a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Ceiling {
    access: Access,
    switched_off: Vec<Switch>,
    tools: Option<Vec<String>>,
    has_workspace: bool,
    is_planning: bool,
    /// The name of its kind.
    sandbox: String,
    passed_variables: Vec<String>,
    may_write_outside: bool,
}

impl Ceiling {
    pub fn of(grant: &Grant) -> Self {
        Self {
            access: grant.access,
            switched_off: grant.switched_off.clone(),
            tools: grant.tools.clone(),
            has_workspace: grant.workspace.is_some(),
            is_planning: grant.is_planning,
            sandbox: grant.sandbox.name().to_owned(),
            passed_variables: grant.passed_variables.clone(),
            may_write_outside: grant.may_write_outside,
        }
    }

    /// For the subtasks of a plan, which is what a planning turn's access was held back for.
    pub fn after_planning(self) -> Self {
        Self { is_planning: false, ..self }
    }

    /// What both this and `grant` allow.
    pub fn limit(&self, mut grant: Grant) -> Grant {
        grant.access = grant.access.min(self.access);
        grant.is_planning |= self.is_planning;
        grant.may_write_outside &= self.may_write_outside;
        grant.workspace.take_if(|_| !self.has_workspace);
        grant.passed_variables.retain(|name| self.passed_variables.contains(name));
        if let Some(most) = &self.tools {
            grant.tools.get_or_insert_with(|| most.clone()).retain(|name| most.contains(name));
        }
        // Two kinds of sandbox have no part in common in which a command could run.
        let is_another_sandbox =
            ![Sandbox::None.name(), grant.sandbox.name()].contains(&&*self.sandbox);
        let off =
            self.switched_off.iter().copied().chain(is_another_sandbox.then_some(Switch::Code));
        off.fold(grant, Grant::without)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::gate::{Effect, NativeSandbox, Operation, could_allow};

    fn grants() -> impl Strategy<Value = Grant> {
        let access = prop::sample::select(&[Access::ReadOnly, Access::Approval, Access::Full][..]);
        let off =
            prop::sample::subsequence(&[Switch::Code, Switch::Servers, Switch::Web][..], 0..=2);
        let tools = prop::option::weighted(
            0.3,
            prop::sample::subsequence(vec!["a".to_owned(), "b".to_owned()], 0..=2),
        );
        (access, off, tools, any::<[bool; 4]>()).prop_map(
            |(
                access,
                switched_off,
                tools,
                [has_folder, is_planning, may_write_outside, is_boxed],
            )| Grant {
                access,
                switched_off,
                tools,
                workspace: has_folder.then(|| ".".into()),
                is_planning,
                may_write_outside,
                sandbox: if is_boxed {
                    Sandbox::Native(NativeSandbox::default())
                } else {
                    Sandbox::None
                },
                ..Grant::new()
            },
        )
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_started_turn_may_do_only_what_both_grants_allow(origin in grants(), own in grants()) {
            let both = Ceiling::of(&origin).limit(own.clone());
            let effects = [Effect::Read, Effect::Web, Effect::Write, Effect::Command, Effect::Server].map(Operation::Act);
            let others = [Operation::ReadFiles, Operation::ReadOutside, Operation::WriteFiles, Operation::WriteOutside];
            for operation in effects.into_iter().chain(others) {
                let [by_origin, by_own, by_both] = [&origin, &own, &both].map(|grant| could_allow(grant, operation, "a"));
                let is_a_way_out = origin.sandbox != Sandbox::None && own.sandbox == Sandbox::None
                    && matches!(operation, Operation::Act(Effect::Command | Effect::Server));
                prop_assert_eq!(by_both, by_origin && by_own && !is_a_way_out, "{:?}", operation);
            }
        }
    }
}

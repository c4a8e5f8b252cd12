//! What a turn hands on to the turns that it starts: the most that they may have.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Access, Grant, Rules, Sandbox, Switch};

/// The most that a turn may have. Its JSON is a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ceiling {
    access: Access,
    switched_off: Vec<Switch>,
    tools: Option<Vec<String>>,
    has_workspace: bool,
    is_planning: bool,
    sandbox: Sandbox,
    passed_variables: Vec<String>,
    may_write_outside: bool,
    #[serde(default)]
    rules: Arc<Rules>,
    #[serde(default)]
    scripts_ask: bool,
    #[serde(default)]
    secrets: Vec<String>,
    #[serde(default)]
    needs_rules: bool,
    #[serde(default)]
    only_reads_files: bool,
}

impl Sandbox {
    /// Without the paths that JSON cannot hold.
    fn storable(mut self) -> Self {
        if let Self::Native(native) = &mut self {
            native.writable.retain(|path| path.to_str().is_some());
            native.readable.retain(|path| path.to_str().is_some());
        }
        self
    }

    /// Brings `sandbox` within this one. Gives false if they have no part in common.
    fn enclose(&self, sandbox: &mut Sandbox) -> bool {
        match (self, sandbox) {
            (Self::None, _) => {}
            (Self::Native(most), sandbox @ Sandbox::None) => {
                *sandbox = Sandbox::Native(most.clone())
            }
            (Self::Native(most), Sandbox::Native(own)) => {
                own.network &= most.network;
                own.writable.retain(|path| most.writable.contains(path));
                own.readable.retain(|path| most.readable.contains(path));
            }
            (Self::Docker(most), Sandbox::Docker(own)) if most == own => {}
            (Self::Ssh(most), Sandbox::Ssh(own)) if most == own => {}
            _ => return false,
        }
        true
    }
}

impl Ceiling {
    /// All that `grant` has.
    pub fn of(grant: &Grant) -> Self {
        Self {
            access: grant.access,
            switched_off: grant.switched_off.clone(),
            tools: grant.tools.clone(),
            has_workspace: grant.has_files(),
            is_planning: grant.is_planning,
            sandbox: grant.sandbox.clone().storable(),
            passed_variables: grant.passed_variables.clone(),
            may_write_outside: grant.may_write_outside,
            rules: grant.rules.clone(),
            scripts_ask: grant.scripts_ask,
            secrets: grant.secrets.clone(),
            needs_rules: grant.needs_rules,
            only_reads_files: grant.only_reads_files,
        }
    }

    /// For the subtasks of a plan, which is what a planning turn's access was held back for.
    pub fn after_planning(self) -> Self {
        Self { is_planning: false, ..self }
    }

    /// What both this and `grant` allow.
    pub fn limit(&self, mut grant: Grant) -> Grant {
        let [is_full, is_own_full] = [self.access, grant.access].map(|it| it == Access::Full);
        let own = (&*grant.rules, is_own_full, grant.needs_rules);
        grant.rules = Rules::of_both([own, (&self.rules, is_full, self.needs_rules)]).into();
        // A grant of nothing leaves it to its rules whether a person is asked.
        let (is_full, is_own_full) =
            (is_full || self.needs_rules, is_own_full || grant.needs_rules);
        grant.scripts_ask = match (grant.scripts_ask, self.scripts_ask) {
            (true, origin) => origin || is_full,
            (false, origin) => origin && is_own_full,
        };
        grant.secrets.retain(|name| self.secrets.contains(name));
        grant.access = grant.access.min(self.access);
        grant.is_planning |= self.is_planning;
        grant.needs_rules |= self.needs_rules;
        grant.only_reads_files |= self.only_reads_files;
        grant.may_write_outside &= self.may_write_outside;
        grant.workspace.take_if(|_| !self.has_workspace);
        grant.is_in_memory &= self.has_workspace;
        grant.passed_variables.retain(|name| self.passed_variables.contains(name));
        if let Some(most) = &self.tools {
            grant.tools.get_or_insert_with(|| most.clone()).retain(|name| most.contains(name));
        }
        let is_apart = !self.sandbox.enclose(&mut grant.sandbox);
        if is_apart && matches!(self.sandbox, Sandbox::Ssh(_)) {
            // Its origin could change no file on this machine.
            grant.access = Access::ReadOnly;
        }
        let off = self.switched_off.iter().copied().chain(is_apart.then_some(Switch::Code));
        off.fold(grant, Grant::without)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::{DockerSandbox, Effect, NativeSandbox, Operation, SshSandbox, could_allow};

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
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_started_turn_may_do_only_what_both_grants_allow(origin in grants(), own in grants()) {
            use Effect::{Command, Read, Server, Web, Write};
            use Operation::{Act, ReadFiles, ReadOutside, WriteFiles, WriteOutside};

            let both = Ceiling::of(&origin).limit(own.clone());
            let effects = [Read, Web, Write, Command, Server].map(Act);
            for operation in [ReadFiles, ReadOutside, WriteFiles, WriteOutside].into_iter().chain(effects) {
                let allows = |grant| could_allow(grant, operation, "a");
                prop_assert_eq!(allows(&both), allows(&origin) && allows(&own), "{:?}", operation);
            }
            let is_boxed = |grant: &Grant| grant.sandbox != Sandbox::None;
            prop_assert_eq!(is_boxed(&both), is_boxed(&origin) || is_boxed(&own));
        }
    }

    #[test]
    fn a_sandboxs_settings_are_handed_on() {
        let under = |origin, own| {
            let [origin, own] =
                [origin, own].map(|it| Grant::new().access(Access::Full).sandbox(it));
            let both = Ceiling::of(&origin).limit(own);
            (both.access, !both.switched_off.contains(&Switch::Code), both.sandbox)
        };
        let native = |network, folders: &[&str]| {
            let writable: Vec<_> = folders.iter().map(Into::into).collect();
            Sandbox::Native(NativeSandbox { network, readable: writable.clone(), writable })
        };
        let docker = |network| Sandbox::Docker(DockerSandbox { network, ..Default::default() });
        assert_eq!(
            under(native(false, &["/a", "/b"]), native(true, &["/b", "/c"])),
            (Access::Full, true, native(false, &["/b"]))
        );
        assert_eq!(under(docker(false), docker(false)), (Access::Full, true, docker(false)));
        assert_eq!(under(docker(false), docker(true)), (Access::Full, false, docker(true)));
        assert_eq!(
            under(Sandbox::Ssh(SshSandbox::default()), Sandbox::None),
            (Access::ReadOnly, false, Sandbox::None)
        );
    }
}

//! The Actions as one turn finds them.

use std::sync::Arc;

use turnbox_gate::{Language, Result};

use super::{Action, Scope, sdk, types};

impl Scope {
    /// Finds an Action by its id or an alias, for a call that the gate is yet to judge.
    pub fn action(&self, name: &str) -> Result<Arc<Action>> {
        if let Some(own) = self.own_actions.iter().find(|action| *action.id == *name) {
            return Ok(own.clone());
        }
        self.catalogue.find(name)?.ok_or_else(|| self.catalogue.unknown(name, &self.listed()))
    }

    /// The same, to describe it.
    pub fn shown_action(&self, name: &str) -> Result<Arc<Action>> {
        let action = Some(self.action(name)?).filter(|action| self.is_shown(action));
        action.ok_or_else(|| self.catalogue.unknown(name, &self.listed()))
    }

    pub fn listed(&self) -> Vec<Arc<Action>> {
        let mut all = self.catalogue.listed();
        // A plugin may be added at any time, and must not take the place of the turn's own.
        all.retain(|action| self.own_actions.iter().all(|own| own.id != action.id));
        all.extend(self.own_actions.iter().cloned());
        all.retain(|action| self.is_shown(action));
        all
    }

    /// The SDK's modules that the turn has a use for, with the types of the Actions that are not built in.
    pub fn types(&self) -> String {
        let grant = &*self.authority.now();
        let is_of_use = |module: &&str| {
            let mut behind = self.catalogue.behind_module(module).peekable();
            match behind.peek() {
                Some(_) => behind.any(|tool| tool.could_be_allowed(grant)),
                None => *module != "fs" || grant.has_files(),
            }
        };
        let modules: Vec<_> = sdk::MODULES.iter().map(|it| it.name).filter(is_of_use).collect();
        self.with_action_types(&sdk::declarations_of(&modules, grant.language))
    }

    pub fn action_types(&self) -> String {
        let is_python = self.authority.grant.language == Language::Python;
        self.with_action_types(if is_python { types::ANY_TOOLS } else { "" }).trim().to_owned()
    }

    fn with_action_types(&self, sdk: &str) -> String {
        let (grant, mut actions) = (&*self.authority.now(), self.listed());
        actions.retain(|action| !action.is_built_in() && action.could_be_allowed(grant));
        match grant.language {
            Language::Python => types::in_python(sdk, &actions),
            _ => types::in_typescript(sdk, &actions),
        }
    }

    /// A turn that has only what its rules allow is not told what else there is.
    fn is_shown(&self, action: &Action) -> bool {
        !self.authority.grant.needs_rules || action.could_be_allowed(&self.authority.grant)
    }
}

//! The tools, as a model is told of them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use turnbox_gate::{Grant, Limits, Operation};

use super::{Host, Turn};
use crate::actions::{Action, Impact, Listing};
use crate::runs::RESUME_RUN;
use crate::schema::flat;

/// A tool or an Action, as a model is told of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tool {
    /// The name to [call](Turn::call) it by.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its input, in the plain form that models' APIs accept.
    pub input_schema: Value,
    /// Whether it changes nothing.
    pub is_read_only: bool,
    /// Whether it may replace or remove something, and not only add.
    pub is_destructive: bool,
    /// Whether it may reach beyond the workspace and turnbox's own records.
    pub is_open_world: bool,
}

fn is_listed(action: &Action, listing: Listing, grant: &Grant) -> bool {
    action.listing <= listing || (grant.pauses && *action.id == *RESUME_RUN)
}

fn described(actions: Vec<Arc<Action>>, grant: &Grant, limits: &Limits) -> Vec<Tool> {
    let describe = |action: Arc<Action>| {
        let operation = action.handler.operation;
        let is_harmless_script = operation == Operation::RunCode && grant.is_read_only();
        let impact = if is_harmless_script { Impact::Reads } else { action.impact() };
        Tool {
            name: action.id.to_string(),
            description: action.description_for(grant, limits),
            input_schema: flat(action.input_schema.value()).into(),
            is_read_only: impact == Impact::Reads,
            is_destructive: impact == Impact::Alters,
            is_open_world: !is_harmless_script
                && matches!(
                    operation,
                    Operation::Act(_) | Operation::Plugin { .. } | Operation::RunCode
                ),
        }
    };
    actions.into_iter().filter(|action| action.could_be_allowed(grant)).map(describe).collect()
}

impl Turn {
    /// Lists what this turn may call, at once or with approval, for an embedder to offer its model.
    pub fn tools(&self) -> Vec<Tool> {
        described(self.scope.listed(), &self.scope.authority.now(), &self.scope.limits)
    }

    /// A shorter list: with [`Listing::Common`], the one that MCP gives. It has the embedder's Actions,
    /// and `search_tools`, with which a model finds the rest.
    pub fn tools_up_to(&self, listing: Listing) -> Vec<Tool> {
        let (mut actions, grant) = (self.scope.listed(), &*self.scope.authority.now());
        actions.retain(|action| grant.tools.is_some() || is_listed(action, listing, grant));
        described(actions, grant, &self.scope.limits)
    }

    /// Declarations for a model's prompt, in the grant's language: of the SDK's modules that this turn can
    /// use, and of its Actions and plugins' tools.
    pub fn types(&self) -> String {
        self.scope.types()
    }

    /// Of those, only the Actions and plugins' tools, for a model that has `run_code`'s description.
    pub fn action_types(&self) -> String {
        self.scope.action_types()
    }
}

impl Host {
    /// A shorter list than [`Turn::tools`]: those up to `listing`, and those that `also` names. A
    /// restricted grant cannot search for others, so it has all of its own.
    pub async fn tools(&self, grant: &Grant, listing: Listing, also: &[String]) -> Vec<Tool> {
        let (catalogue, mut grant) = (&self.0.catalogue, grant.clone());
        grant.tenant = self.0.agents.tenant().clone();
        let grant = &grant;
        let mut actions = Vec::new();
        if let Some(names) = &grant.tools {
            for name in names {
                catalogue.learn(name).await;
                actions.extend(catalogue.get(name));
            }
        } else {
            if listing >= Listing::Found {
                catalogue.learn_all().await;
            }
            actions = catalogue.listed();
            actions
                .retain(|it| is_listed(it, listing, grant) || also.iter().any(|id| **id == *it.id));
        }
        described(actions, grant, self.limits())
    }

    /// The tool that a name or an alias stands for, and how readily it is listed.
    pub fn find_tool(&self, name: &str) -> Option<(String, Listing)> {
        self.0.catalogue.get(name).ok().map(|action| (action.id.to_string(), action.listing))
    }

    /// Text that changes whenever a plugin is added, replaced or removed.
    #[doc(hidden)]
    pub fn plugins_stamp(&self) -> String {
        crate::actions::Installations::stamp(&*self.0.plugins)
    }

    /// Whether other MCP servers are mounted, whose results may link to resources.
    pub fn has_mounts(&self) -> bool {
        self.0.catalogue.has_mounts()
    }

    /// The tool that reads `uri`, if a mounted server's result has linked to it for this grant's agent.
    pub fn reader_of(&self, grant: &Grant, uri: &str) -> Option<String> {
        self.0.catalogue.reader_of(grant.agent_name(), uri)
    }
}

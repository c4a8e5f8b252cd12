//! One declaration, from which MCP, the command line and scripts learn an Action's name, types and effect.

use std::borrow::Cow;
use std::sync::Arc;

use turnbox_gate::{Effect, Grant, Limits, Operation, could_allow, needs_a_rule};

use super::Handler;
use super::custom::Custom;
use crate::schema::Schema;

/// How readily a model is shown a tool. Any tool can be called, shown or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Listing {
    /// Even a small model has it from the start.
    Core,
    /// Most models have it from the start.
    Common,
    /// It is found by searching.
    Found,
    /// It is never shown.
    Unlisted,
}

/// The most that a call can do to what is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Impact {
    Reads,
    Adds,
    /// It may replace or remove something.
    Alters,
}

/// A function of the embedder's that agents can call as a tool, and scripts with `actions.run`.
///
/// Its JSON Schemas are derived from its types, whose doc comments become their descriptions.
///
/// ```
/// use turnbox::{Access, Action, Effect, Grant, Host};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Words {
///     /// The text to count.
///     text: String,
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), turnbox::Error> {
/// let count = Action::new("count_words", "Counts words.", |input: Words| async move {
///     Ok(input.text.split_whitespace().count())
/// });
/// let host = Host::builder().action(count.effect(Effect::Read)).build()?;
///
/// let turn = host.start_turn(Grant::new().access(Access::Approval)).await?;
/// let script = r#"
///     import { actions } from "@arg/sdk";
///     (await actions.run("count_words", { text: "one two" })).output"#;
/// assert_eq!(turn.run_code(script).await.value, 2);
/// # Ok(())
/// # }
/// ```
#[derive(Clone, derive_more::Debug)]
#[debug("Action {id:?}")]
#[must_use]
pub struct Action {
    pub(crate) id: Arc<str>,
    pub(crate) description: Cow<'static, str>,
    /// In place of that, where it depends on the turn.
    pub(crate) describe: Option<fn(&Grant, &Limits) -> String>,
    pub(crate) handler: Handler,
    pub(crate) input_schema: Schema,
    pub(crate) output_schema: Schema,
    /// Other names that call it, which no listing shows.
    pub(crate) aliases: &'static [&'static str],
    pub(crate) listing: Listing,
    /// Where its operation alone would overstate it.
    impact: Option<Impact>,
    /// Whether it is of no use with a workspace in memory.
    needs_a_disk: bool,
    /// The SDK methods that it carries out.
    pub(crate) methods: &'static [&'static str],
    pub(super) custom: Option<Custom>,
}

impl Action {
    pub(crate) fn declare(
        id: Arc<str>,
        description: Cow<'static, str>,
        [input_schema, output_schema]: [Schema; 2],
        handler: Handler,
    ) -> Self {
        Self {
            id,
            description,
            describe: None,
            handler,
            input_schema,
            output_schema,
            aliases: &[],
            listing: Listing::Common,
            impact: None,
            needs_a_disk: false,
            methods: &[],
            custom: None,
        }
    }

    pub(crate) fn also_called(mut self, aliases: &'static [&'static str]) -> Self {
        self.aliases = aliases;
        self
    }

    pub(crate) fn listing(mut self, listing: Listing) -> Self {
        self.listing = listing;
        self
    }

    pub(crate) fn at_most(mut self, impact: Impact) -> Self {
        self.impact = Some(self.impact().min(impact));
        self
    }

    pub(crate) fn behind(mut self, methods: &'static [&'static str]) -> Self {
        self.methods = methods;
        self
    }

    pub(crate) fn on_a_disk(mut self) -> Self {
        self.needs_a_disk = true;
        self
    }

    pub(crate) fn in_order(mut self) -> Self {
        self.handler.is_in_order = true;
        self
    }

    pub(crate) fn description_for(&self, grant: &Grant, limits: &Limits) -> String {
        self.describe.map_or_else(|| self.description.to_string(), |it| it(grant, limits))
    }

    /// Every other kind comes with its schemas.
    pub(crate) fn is_built_in(&self) -> bool {
        matches!(self.input_schema, Schema::Derived(_))
    }

    pub(crate) fn impact(&self) -> Impact {
        self.impact.unwrap_or(if self.scope() == "read" { Impact::Reads } else { Impact::Alters })
    }

    /// `read` if it changes nothing, otherwise `write`.
    pub(crate) fn scope(&self) -> &'static str {
        match self.handler.operation {
            Operation::Inquire
            | Operation::Clarify
            | Operation::ReadChats
            | Operation::ReadFiles
            | Operation::Act(Effect::Read | Effect::Web)
            | Operation::Plugin { is_read_scoped: true } => "read",
            _ => "write",
        }
    }

    pub(crate) fn could_be_allowed(&self, grant: &Grant) -> bool {
        let Handler { operation, kind_of_rule, is_aimed, .. } = self.handler;
        // Only an `action` rule can match a call that has no command or URL.
        let kind = kind_of_rule.filter(|&kind| is_aimed || kind == "action");
        let has_rule = || kind.is_some_and(|it| grant.rules.could_open(it, &self.id, self.aliases));
        !(self.needs_a_disk && grant.is_in_memory)
            && could_allow(grant, operation, &self.id)
            && (!needs_a_rule(grant, operation) || has_rule())
    }
}

//! One declaration, from which every front door learns an Action's name, types and effect.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Json, PluginCall, Schema, Scope, parse, to_json};
use crate::agents::Conduct;
use crate::error::{Error, Result};
use crate::gate::{
    Act, Effect, Grant, Operation, Permit, ReadFiles, Requested, WriteFiles, could_allow,
};
use crate::shell::Shell;
use crate::workspace::Files;

/// An Action's work. Nothing happens until it is polled.
pub(crate) type Reply = BoxFuture<'static, Result<Json>>;

/// Checks the input, and gives the work. Each kind takes what the gate hands out for it.
type Begin<Needs> = Arc<dyn Fn(Needs, &str) -> Result<Reply> + Send + Sync>;

/// The rest of a call whose input has been checked, and which may yet have to wait for approval.
pub(crate) type Later<Needs> = Box<dyn FnOnce(Needs) -> Reply + Send>;

type PlanPlugin = Arc<dyn Fn(&str) -> Result<Later<PluginCall>> + Send + Sync>;
type PlanCommand = Arc<dyn Fn(&Shell, &str) -> Result<Later<ShellCall>> + Send + Sync>;
type PlanScoped = Arc<dyn Fn(&str) -> Result<Later<ScopedCall>> + Send + Sync>;

/// What a tool works with that needs more of its turn than the files or the shell.
pub(crate) struct ScopedCall {
    pub scope: Scope,
    pub permit: Permit<Act>,
    pub files: Option<Files>,
}

/// What a tool of the shell works with.
pub(crate) struct ShellCall {
    pub shell: Arc<Shell>,
    pub conduct: Arc<Conduct>,
    pub permit: Permit<Act>,
    pub files: Files,
}

#[derive(Clone)]
pub(crate) enum Handler {
    /// `run_code`, which only a turn can carry out.
    Script,
    Read(Begin<(Files, Permit<ReadFiles>)>),
    Write(Begin<(Files, Permit<WriteFiles>)>),
    Custom(Effect, Begin<()>),
    Plugin(Arc<Requested>, PlanPlugin),
    Shell(Operation, PlanCommand),
    Scoped(Operation, PlanScoped),
}

/// How readily a model is shown a tool. Any tool can be called, shown or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tier {
    /// Even a small model has it from the start.
    Core,
    Common,
    /// It is found by searching.
    Found,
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
/// let turn = host.begin_turn(Grant::new().access(Access::Approval))?;
/// let script = r#"
///     import { actions } from "@arg/sdk";
///     (await actions.run("count_words", { text: "one two" })).output"#;
/// assert_eq!(turn.run_code(script).await.value, 2);
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Action {
    pub(crate) id: Arc<str>,
    pub(crate) description: Cow<'static, str>,
    pub(crate) handler: Handler,
    pub(crate) input_schema: Schema,
    pub(crate) output_schema: Schema,
    /// Other names that call it, which no listing shows.
    pub(crate) aliases: &'static [&'static str],
    pub(crate) tier: Tier,
    /// Where its operation alone would overstate it.
    impact: Option<Impact>,
}

impl Action {
    /// Declares an Action. Its `id` is 1 to 64 letters, digits, `_`, `-` and `.`, and starts
    /// with no `.`.
    ///
    /// It is taken to change something until [`Self::effect`] says otherwise. An error or a panic
    /// in `run` is the Action's failure; `run` must not block its thread.
    pub fn new<I, O, F>(
        id: impl Into<String>,
        description: impl Into<String>,
        run: impl Fn(I) -> F + Send + Sync + 'static,
    ) -> Self
    where
        I: DeserializeOwned + JsonSchema + Send + 'static,
        O: Serialize + JsonSchema,
        F: Future<Output = Result<O, Error>> + Send + 'static,
    {
        let run = Arc::new(run);
        let begin = move |(), input: &str| {
            let (run, input) = (run.clone(), parse::<I>(input)?);
            Ok(async move { to_json(&run(input).await?) }.boxed())
        };
        let handler = Handler::Custom(Effect::default(), Arc::new(begin));
        Self::declare::<I, O>(id.into().into(), description.into().into(), handler)
    }

    /// Says what the Action does, which decides who may run it.
    pub fn effect(mut self, effect: Effect) -> Self {
        if let Handler::Custom(own, _) = &mut self.handler {
            *own = effect;
        }
        self
    }

    pub(crate) fn declare<I: JsonSchema, O: JsonSchema>(
        id: Arc<str>,
        description: Cow<'static, str>,
        handler: Handler,
    ) -> Self {
        Self::with_schemas(id, description, Schema::pair::<I, O>(), handler)
    }

    pub(crate) fn with_schemas(
        id: Arc<str>,
        description: Cow<'static, str>,
        [input_schema, output_schema]: [Schema; 2],
        handler: Handler,
    ) -> Self {
        Self {
            id,
            description,
            handler,
            input_schema,
            output_schema,
            aliases: &[],
            tier: Tier::Common,
            impact: None,
        }
    }

    pub(crate) fn also_called(mut self, aliases: &'static [&'static str]) -> Self {
        self.aliases = aliases;
        self
    }

    pub(crate) fn tier(mut self, tier: Tier) -> Self {
        self.tier = tier;
        self
    }

    pub(crate) fn at_most(mut self, impact: Impact) -> Self {
        self.impact = Some(self.impact().min(impact));
        self
    }

    /// What the gate is asked for it.
    pub(crate) fn operation(&self) -> Operation {
        match &self.handler {
            Handler::Script => Operation::RunCode,
            Handler::Read(_) => Operation::ReadFiles,
            Handler::Write(_) => Operation::WriteFiles,
            Handler::Custom(effect, _) => Operation::Act(*effect),
            Handler::Plugin(requested, _) => {
                Operation::Plugin { is_read_scoped: requested.is_read_scoped() }
            }
            Handler::Shell(operation, _) | Handler::Scoped(operation, _) => *operation,
        }
    }

    pub(crate) fn impact(&self) -> Impact {
        self.impact.unwrap_or(if self.scope() == "read" { Impact::Reads } else { Impact::Alters })
    }

    /// `read` if it changes nothing, otherwise `write`.
    pub(crate) fn scope(&self) -> &'static str {
        match self.operation() {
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
        could_allow(grant, self.operation(), &self.id)
    }
}

impl fmt::Debug for Action {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Action").field("id", &self.id).finish_non_exhaustive()
    }
}

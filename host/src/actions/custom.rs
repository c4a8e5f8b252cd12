//! The embedder's own Actions: declaring them, checking their input, and containing their code.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::{FutureExt, TryFutureExt};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use turnbox_core::dispatch::Work;
use turnbox_gate::need::RunAction;
use turnbox_gate::{Authority, Effect, Error, Limits, Result, clipped, error, fail, size};

use super::{Action, Context, Handler, Scope};
use crate::schema::{CheckedSchema, Schema, parse, takes_objects, to_json};

/// Begins an Action's work on input that has been checked.
type Begin = Box<dyn FnOnce(Context) -> Work + Send>;

/// Checks an Action's input. The outer error says why it cannot be an Action at all.
pub(super) type Custom = Result<Arc<dyn Fn(&str) -> Result<Begin> + Send + Sync>, String>;

impl Action {
    /// Declares an Action. Its `id` is 1 to 64 letters, digits, `_`, `-` and `.`, and starts
    /// with no `.`. Its input is a struct, a map or `()`, and is held to its schema before `run` has it.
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
        Self::with_context(id, description, move |input, _| run(input))
    }

    /// As [`Self::new`], for a `run` that must know whose call it is.
    pub fn with_context<I, O, F>(
        id: impl Into<String>,
        description: impl Into<String>,
        run: impl Fn(I, Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        I: DeserializeOwned + JsonSchema + Send + 'static,
        O: Serialize + JsonSchema,
        F: Future<Output = Result<O, Error>> + Send + 'static,
    {
        // A `JsonSchema` that is written by hand may say something else later.
        let [input, output] = Schema::pair::<I, O>().map(|schema| schema.value().clone());
        Self::custom(id.into(), description.into(), [input, output], run)
    }

    /// As [`Self::with_context`], for an Action whose input is known only as a JSON Schema, of drafts 6 to 2020-12.
    ///
    /// ```
    /// use serde_json::json;
    ///
    /// let schema = json!({ "type": "object", "properties": { "text": { "type": "string" } }, "required": ["text"] });
    /// let echo = turnbox::Action::from_schema("echo", "Says it again.", schema, |input, _| async move {
    ///     Ok(input["text"].clone())
    /// });
    /// ```
    pub fn from_schema<F>(
        id: impl Into<String>,
        description: impl Into<String>,
        input_schema: Value,
        run: impl Fn(Value, Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Value, Error>> + Send + 'static,
    {
        Self::custom(id.into(), description.into(), [input_schema, json!({})], run)
    }

    /// Sets the JSON Schema that describes its output to models. The output is not checked against it.
    pub fn output_schema(mut self, schema: Value) -> Self {
        self.output_schema = Schema::Given(schema.into());
        self
    }

    /// Says what the Action does, which decides who may run it.
    pub fn effect(mut self, effect: Effect) -> Self {
        if let Some(custom) = &self.custom {
            self.handler = handler(effect, custom.clone());
        }
        self
    }

    fn custom<I, O, F>(
        id: String,
        description: String,
        [mut input, output]: [Value; 2],
        run: impl Fn(I, Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        I: DeserializeOwned + Send + 'static,
        O: Serialize,
        F: Future<Output = Result<O, Error>> + Send + 'static,
    {
        let takes_nothing = input["type"] == "null";
        if takes_nothing {
            input = json!({ "type": "object", "properties": {}, "additionalProperties": false });
        }
        let (run, schemas) = (Arc::new(run), [input, output].map(Arc::new));
        let custom: Custom = checked(&schemas[0]).map(|schema| {
            Arc::new(move |text: &str| {
                if !(takes_nothing && text == "null") {
                    schema.check(text)?;
                }
                let (run, input) = (run.clone(), parse(if takes_nothing { "null" } else { text })?);
                Ok(Box::new(|call| async move { to_json(&run(input, call).await?) }.boxed())
                    as Begin)
            }) as _
        });
        let (schemas, handler) =
            (schemas.map(Schema::Given), handler(Effect::default(), custom.clone()));
        let mut action = Self::declare(id.into(), description.into(), schemas, handler);
        action.custom = Some(custom);
        action
    }

    /// Refuses one that no model could call.
    pub(super) fn check_schema(&self) -> Result<()> {
        if let Some(Err(problem)) = &self.custom {
            let (id, problem) = (&self.id, clipped(problem, 500));
            fail!(BadRequest, "The input schema of the Action `{id}` cannot be used: {problem}.");
        }
        Ok(())
    }
}

fn checked(schema: &Arc<Value>) -> Result<CheckedSchema, String> {
    let checked = CheckedSchema::new(schema.clone())?;
    let problem = "a model's input is always an object. Make this a field of a struct";
    if takes_objects(schema) { Ok(checked) } else { Err(problem.to_owned()) }
}

/// One that changes something may change the workspace.
fn handler(effect: Effect, custom: Custom) -> Handler {
    let parse = move |_: &Scope, input: &str| {
        let check = custom.as_ref().map_err(|problem| error!(Internal, "{problem}."))?;
        Ok(((), check(input)?))
    };
    Handler::new(RunAction(effect), parse, move |scope, checked, files, begin| {
        let cancellation = scope.closing.child_token();
        let work = begin(Context {
            authority: scope.authority.clone(),
            call_id: checked.permit().call_id(),
            values: scope.values.clone(),
            cancellation: cancellation.clone(),
        });
        let work = contained(work, cancellation, &scope.authority);
        match files.filter(|_| !matches!(effect, Effect::Read | Effect::Web)) {
            Some(files) => {
                files.begin_command(checked.permit()).and_then(|it| it.during(work)).boxed()
            }
            None => work,
        }
    })
}

/// Turns a panic, a hang or an outsize answer in the embedder's code into the Action's failure.
/// What a panic says is not for a customer to read.
fn contained(work: Work, cancellation: CancellationToken, turn: &Authority) -> Work {
    let Limits { action_timeout, call_bytes, .. } = *turn.limits;
    let is_a_tenants = turn.grant.tenant.name().is_some();
    let contained = async move {
        let unless_ended = cancellation.drop_guard_ref();
        let timed = tokio::time::timeout(action_timeout, AssertUnwindSafe(work).catch_unwind());
        let next = "Check whether it took effect before trying again";
        let Some(timed) = cancellation.run_until_cancelled(timed).await else {
            fail!(Cancelled, "The Action was stopped, since its turn has ended. {next}.");
        };
        let Ok(ended) = timed else {
            let time = humantime::format_duration(action_timeout);
            fail!(Timeout, "The Action gave no answer in {time}, and was stopped. {next}.");
        };
        unless_ended.disarm();
        let output = ended.map_err(|panic| {
            let formatted = panic.downcast_ref::<String>().map(String::as_str);
            let text = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
            if is_a_tenants {
                tracing::error!("an Action panicked: {text}");
                return error!(
                    Internal,
                    "The Action failed unexpectedly. Report this to its author."
                );
            }
            error!(Internal, "The Action panicked: {text}. Report this to its author.")
        })??;
        if output.len() > call_bytes {
            fail!(
                TooLarge,
                "The Action's output is {}, and a call can carry {}. Ask for less.",
                size(output.len()),
                size(call_bytes)
            );
        }
        Ok(output)
    };
    contained.boxed()
}

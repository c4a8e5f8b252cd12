//! One declaration, from which every front door learns an Action's name, types and effect.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::PluginCall;
use crate::error::{Error, ErrorCode, Result, clipped};
use crate::gate::{Act, Effect, Operation, Permit, ReadFiles, Requested, Route, WriteFiles};
use crate::shell::Shell;
use crate::store::ChangeId;
use crate::workspace::{Files, Reader, Writer};

/// One JSON value, as text.
pub(crate) type Json = String;

/// An Action's work. Nothing happens until it is polled.
pub(crate) type Reply = BoxFuture<'static, Result<Json>>;

/// Checks the input, and gives the work. Each kind takes what the gate hands out for it.
type Begin<Needs> = Arc<dyn Fn(Needs, &str) -> Result<Reply> + Send + Sync>;

/// The rest of a call whose input has been checked, and which may yet have to wait for approval.
pub(crate) type Later<Needs> = Box<dyn FnOnce(Needs) -> Reply + Send>;

type PlanPlugin = Arc<dyn Fn(&str) -> Result<Later<PluginCall>> + Send + Sync>;
type PlanCommand = Arc<dyn Fn(&Shell, &str) -> Result<Later<ShellCall>> + Send + Sync>;

/// What a tool of the shell works with.
pub(crate) struct ShellCall {
    pub shell: Arc<Shell>,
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
}

/// A JSON Schema.
#[derive(Clone)]
pub(crate) enum Schema {
    /// Built when asked for, so that a run that needs none pays for none.
    Derived(fn() -> Value),
    Given(Arc<Value>),
}

impl Schema {
    pub fn to_value(&self) -> Value {
        match self {
            Self::Derived(derive) => derive(),
            Self::Given(schema) => Value::clone(schema),
        }
    }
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
    pub(crate) is_listed: bool,
}

impl Action {
    /// Declares an Action. Its `id` is 1 to 64 letters, digits, `_`, `-` and `.`.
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
        let input = || schema_of::<I>(SchemaSettings::draft2020_12());
        let output = || schema_of::<O>(SchemaSettings::draft2020_12().for_serialize());
        Self::with_schemas(id, description, [input, output].map(Schema::Derived), handler)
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
            is_listed: true,
        }
    }

    /// A tool that reads the workspace.
    pub(crate) fn reading<I, O>(
        id: &'static str,
        description: &'static str,
        run: fn(&Reader<'_>, I) -> Result<O>,
    ) -> Self
    where
        I: DeserializeOwned + JsonSchema + Send + 'static,
        O: Serialize + JsonSchema + 'static,
    {
        let begin = move |(files, permit): (Files, _), input: &str| {
            let input = parse::<I>(input)?;
            Ok(async move {
                files.read(Arc::new(permit), move |reader| to_json(&run(reader, input)?)).await
            }
            .boxed())
        };
        Self::declare::<I, O>(id.into(), description.into(), Handler::Read(Arc::new(begin)))
    }

    /// A tool that makes one change to the workspace, and adds the change's id to its result.
    pub(crate) fn writing<I, O>(
        id: &'static str,
        description: &'static str,
        run: fn(&mut Writer<'_>, I) -> Result<O>,
    ) -> Self
    where
        I: DeserializeOwned + JsonSchema + Send + 'static,
        O: Serialize + JsonSchema + Send + 'static,
    {
        let begin = move |(files, permit): (Files, Permit<_>), input: &str| {
            let (input, is_direct) = (parse::<I>(input)?, permit.route() == Route::Direct);
            let work = async move {
                let (result, id) = files.write(permit, move |writer| run(writer, input)).await?;
                // In a script, a warning is left for the outcome.
                let warning = is_direct.then(|| files.take_warnings().pop()).flatten();
                to_json(&Changed {
                    change_id: id.as_ref().map(ChangeId::to_string),
                    result,
                    warning,
                })
            };
            Ok(work.boxed())
        };
        Self::declare::<I, Changed<O>>(
            id.into(),
            description.into(),
            Handler::Write(Arc::new(begin)),
        )
    }

    /// A tool of the shell. `check` sees the input before anyone is asked, and applies the guards.
    pub(crate) fn commanding<I, C, O, F>(
        (id, operation): (&'static str, Operation),
        description: &'static str,
        check: fn(&Shell, I) -> Result<C>,
        run: fn(ShellCall, C) -> F,
    ) -> Self
    where
        I: DeserializeOwned + JsonSchema + 'static,
        C: Send + 'static,
        O: Serialize + JsonSchema,
        F: Future<Output = Result<O>> + Send + 'static,
    {
        let plan = move |shell: &Shell, input: &str| {
            let checked = check(shell, parse(input)?)?;
            Ok(Box::new(move |call| async move { to_json(&run(call, checked).await?) }.boxed())
                as Later<_>)
        };
        Self::declare::<I, O>(
            id.into(),
            description.into(),
            Handler::Shell(operation, Arc::new(plan)),
        )
    }

    pub(crate) fn also_called(mut self, aliases: &'static [&'static str]) -> Self {
        self.aliases = aliases;
        self
    }

    pub(crate) fn unlisted(mut self) -> Self {
        self.is_listed = false;
        self
    }

    /// `read` if it changes nothing, otherwise `write`.
    pub(crate) fn scope(&self) -> &'static str {
        match &self.handler {
            Handler::Read(_) | Handler::Custom(Effect::Read | Effect::Web, _) => "read",
            Handler::Plugin(requested, _) if requested.is_read_scoped() => "read",
            Handler::Script
            | Handler::Write(_)
            | Handler::Custom(..)
            | Handler::Plugin(..)
            | Handler::Shell(..) => "write",
        }
    }
}

impl fmt::Debug for Action {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Action").field("id", &self.id).finish_non_exhaustive()
    }
}

#[derive(Serialize, JsonSchema)]
struct Changed<O> {
    /// For `workspace_undo`. Null if the change is only staged, or if nothing had to change.
    change_id: Option<String>,
    #[serde(flatten)]
    result: O,
    /// What went less than well, such as a skipped checkpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

/// Schemas have no references where they can do without, since some model providers refuse them.
fn schema_of<T: JsonSchema>(mut settings: SchemaSettings) -> Value {
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}

pub(crate) fn parse<I: DeserializeOwned>(input: &str) -> Result<I> {
    // Tracking the path costs an allocation for each field, so it is done only to explain.
    serde_json::from_str(input).map_err(|problem| {
        let traced = serde_path_to_error::deserialize::<_, I>(
            &mut serde_json::Deserializer::from_str(input),
        );
        let field = traced
            .err()
            .map(|error| error.path().to_string())
            .filter(|path| !matches!(path.as_str(), "." | "?"));
        let problem = problem.to_string();
        let problem = problem.rsplit_once(" at line ").map_or(&*problem, |(cause, _)| cause);
        wrong_input(field.as_deref(), problem)
    })
}

pub(crate) fn wrong_input(field: Option<&str>, problem: &str) -> Error {
    let place = field.map(|field| format!(" at `{}`", clipped(field, 100))).unwrap_or_default();
    ErrorCode::BadRequest.because(format!(
        "The input is wrong{place}: {}. Check it against the input schema.",
        clipped(problem, 500)
    ))
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<Json> {
    serde_json::to_string(value)
        .map_err(|cause| ErrorCode::Internal.because(format!("The output is not JSON: {cause}.")))
}

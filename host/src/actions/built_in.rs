//! How each kind of built-in tool is declared.

use std::borrow::Cow;
use std::sync::Arc;

use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use turnbox_core::store::ChangeId;
use turnbox_core::workspace::{Files, Reader, Writer};
use turnbox_gate::need::{Need, ReadFiles, WriteFiles};
use turnbox_gate::{Checked, ErrorCode, Permit, Result, Review, Route, Target};

use super::{Action, Handler, Scope, outside};
use crate::schema::{Schema, parse, to_json};

/// What a tool works with.
#[derive(derive_more::Deref)]
pub(crate) struct ToolCall<N> {
    #[deref(forward)]
    pub scope: Arc<Scope>,
    pub permit: Permit<N>,
    /// As the caller sees them, with whatever it has staged.
    pub files: Option<Files>,
}

impl<N> ToolCall<N> {
    /// For a need that the gate gives only to a turn with a workspace.
    pub fn files(&self) -> Result<&Files> {
        Files::required(self.files.as_ref())
    }
}

pub(crate) trait Input: DeserializeOwned + JsonSchema + Send + 'static {}
impl<T: DeserializeOwned + JsonSchema + Send + 'static> Input for T {}

pub(crate) trait Output: Serialize + JsonSchema + Send + 'static {}
impl<T: Serialize + JsonSchema + Send + 'static> Output for T {}

impl Action {
    /// A tool that is aimed at a command or a URL, which `aim` finds in its input.
    pub(crate) fn aimed<N: Need, I: Input, T: Target, X: Send + 'static, O: Output, F>(
        (id, need): (&'static str, N),
        description: impl Into<Cow<'static, str>>,
        aim: impl Fn(&Scope, I) -> Result<(T, X)> + Send + Sync + 'static,
        run: impl Fn(ToolCall<N>, Checked<N, T>, X) -> F + Clone + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<O>> + Send + 'static,
    {
        let handler = Handler::new(
            need,
            move |scope, input| aim(scope, parse(input)?),
            move |scope, target, files, rest| {
                let work =
                    run(ToolCall { scope, permit: target.permit().clone(), files }, target, rest);
                work.map(|output| to_json(&output?)).boxed()
            },
        );
        Self::declare(id.into(), description.into(), Schema::pair::<I, O>(), handler)
    }

    pub(crate) fn tool<N: Need, I: Input, O: Output, F>(
        id_and_need: (&'static str, N),
        description: impl Into<Cow<'static, str>>,
        run: impl Fn(ToolCall<N>, I) -> F + Clone + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<O>> + Send + 'static,
    {
        let run = move |call, _, input| run(call, input);
        Self::aimed(id_and_need, description, |_, input| Ok(((), input)), run)
    }

    /// A tool that reads the workspace.
    pub(crate) fn reading<I: Input + Clone, O: Output>(
        id: &'static str,
        description: &'static str,
        run: fn(&Reader<'_>, I) -> Result<O>,
    ) -> Self {
        let read = move |call: ToolCall<ReadFiles>, input: I| async move {
            let files = Files::required(call.files.as_ref())?;
            files.read(call.permit, move |reader| run(reader, input.clone())).await
        };
        Self::tool((id, ReadFiles), description, read).in_order()
    }

    /// A tool that makes one change to the workspace, and adds the change's id to its result.
    pub(crate) fn writing<I: Input, O: Output>(
        id: &'static str,
        description: &'static str,
        run: fn(&mut Writer<'_>, I) -> Result<O>,
    ) -> Self {
        let parse_and_keep = |scope: &Scope, input: &str| {
            let kept = scope.authority.grant.may_write_outside.then(|| input.to_owned());
            Ok(((), (parse(input)?, kept)))
        };
        let handler =
            Handler::new(WriteFiles, parse_and_keep, move |scope, checked, files, input| {
                write(ToolCall { scope, permit: checked.permit().clone(), files }, input, run)
                    .boxed()
            });
        let schemas = Schema::pair::<I, Changed<O>>();
        Self::declare(id.into(), description.into(), schemas, handler).in_order()
    }
}

/// `text` is the input as it came, if the turn may ask to write outside its workspace.
async fn write<I: Input, O: Output>(
    call: ToolCall<WriteFiles>,
    (input, text): (I, Option<String>),
    run: fn(&mut Writer<'_>, I) -> Result<O>,
) -> Result<String> {
    let review = call.permit.clone().review();
    let inside = Changed::by(&call.scope, call.files()?, review, move |it| run(it, input)).await;
    let is_outside = inside.as_ref().is_err_and(|it| it.code == ErrorCode::OutsideWorkspace);
    if let Some(text) = text.filter(|_| is_outside && call.permit.route() == Route::Direct)
        && let mut input = parse::<Value>(&text)?
        && let Some(planned) = outside::plan(&call.scope, call.permit, &mut input)
    {
        let ((files, review), parsed) = (planned?, parse(&input.to_string())?);
        let mut output =
            json!(Changed::by(&call.scope, &files, review, move |it| run(it, parsed)).await?);
        // It is no change to this workspace, and `workspace_undo` cannot reach it.
        (output["change_id"], output["path"]) = (Value::Null, input["path"].take());
        return to_json(&output);
    }
    to_json(&inside?)
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Changed<O> {
    /// For `workspace_undo`. Null if the change is only staged, or if nothing had to change.
    change_id: Option<String>,
    #[serde(flatten)]
    result: O,
    /// What went less than well, such as a file that no longer parses.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

impl<O: Send + 'static> Changed<O> {
    /// Makes what `body` stages into one change.
    pub async fn by(
        scope: &Scope,
        files: &Files,
        review: Review,
        body: impl FnOnce(&mut Writer<'_>) -> Result<O> + Send + 'static,
    ) -> Result<Self> {
        let is_direct = review.permit().route() == Route::Direct;
        let (result, id) = files.write(review, body).await?;
        // In a script, a warning is left for the outcome.
        if is_direct {
            scope.sources.warn_of_syntax(files).await;
        }
        let warning =
            is_direct.then(|| files.take_warnings().join(" ")).filter(|all| !all.is_empty());
        Ok(Self { change_id: id.as_ref().map(ChangeId::to_string), result, warning })
    }
}

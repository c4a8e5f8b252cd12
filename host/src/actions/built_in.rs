//! How each kind of built-in tool is declared.

use std::sync::Arc;

use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Action, Handler, Later, ScopedCall, ShellCall, parse, to_json};
use crate::document::Documents;
use crate::error::Result;
use crate::gate::{Operation, Permit, Route, WriteFiles};
use crate::shell::Shell;
use crate::store::ChangeId;
use crate::workspace::{Files, Reader, Writer};

impl Action {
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

    /// A tool that parses the file which its input names.
    pub(crate) fn parsing<I, O, F>(
        id: &'static str,
        description: &'static str,
        documents: &Arc<Documents>,
        path: fn(&I) -> &String,
        run: fn(Arc<Documents>, Vec<u8>, I) -> F,
    ) -> Self
    where
        I: DeserializeOwned + JsonSchema + Send + Sync + 'static,
        O: Serialize + JsonSchema,
        F: Future<Output = Result<O>> + Send + 'static,
    {
        let documents = documents.clone();
        let begin = move |(files, permit): (Files, _), input: &str| {
            let (input, documents) = (parse::<I>(input)?, documents.clone());
            let work = async move {
                let bytes = files.bytes(Arc::new(permit), path(&input)).await?;
                to_json(&run(documents, bytes, input).await?)
            };
            Ok(work.boxed())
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
            let input = parse::<I>(input)?;
            let work = async move {
                to_json(&Changed::by(&files, permit, move |writer| run(writer, input)).await?)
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

    /// A tool that works with its turn as a whole.
    pub(crate) fn scoped<I, O, F>(
        (id, operation): (&'static str, Operation),
        description: &'static str,
        run: impl Fn(ScopedCall, I) -> F + Clone + Send + Sync + 'static,
    ) -> Self
    where
        I: DeserializeOwned + JsonSchema + Send + 'static,
        O: Serialize + JsonSchema,
        F: Future<Output = Result<O>> + Send + 'static,
    {
        let plan = move |input: &str| {
            let (input, run) = (parse(input)?, run.clone());
            Ok(Box::new(move |call| async move { to_json(&run(call, input).await?) }.boxed())
                as Later<_>)
        };
        let handler = Handler::Scoped(operation, Arc::new(plan));
        Self::declare::<I, O>(id.into(), description.into(), handler)
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Changed<O> {
    /// For `workspace_undo`. Null if the change is only staged, or if nothing had to change.
    change_id: Option<String>,
    #[serde(flatten)]
    result: O,
    /// What went less than well, such as a skipped checkpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

impl<O: Send + 'static> Changed<O> {
    /// Makes what `body` stages into one change.
    pub async fn by(
        files: &Files,
        permit: Permit<WriteFiles>,
        body: impl FnOnce(&mut Writer<'_>) -> Result<O> + Send + 'static,
    ) -> Result<Self> {
        let is_direct = permit.route() == Route::Direct;
        let (result, id) = files.write(permit, body).await?;
        // In a script, a warning is left for the outcome.
        let warning = is_direct.then(|| files.take_warnings().pop()).flatten();
        Ok(Self { change_id: id.as_ref().map(ChangeId::to_string), result, warning })
    }
}

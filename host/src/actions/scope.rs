//! What one turn's tools work with, and how the dispatcher reaches them.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;
use turnbox_core::dispatch::{
    Actions, Caller, Details, Dispatch, Dispatcher, Json, Prepared, Receipts, Summary, unsupported,
};
use turnbox_core::run::Isolates;
use turnbox_core::workspace::{Files, Workspace};
use turnbox_core::{Outcome, Script};
use turnbox_gate::{Attempt, Authority, Gate, Limits, Permit, Result, clipped, error, need, size};

use super::handler::Request;
use super::{Action, Catalogue, Handler, Values, ranking};
use crate::agents::AgentTurn;
use crate::document::{Documents, Sources};
use crate::runs::Runs;
use crate::schema::coerce;
use crate::shell::Shell;

pub(crate) struct Scope {
    pub authority: Arc<Authority>,
    pub workspace: Option<Arc<Workspace>>,
    pub catalogue: Arc<Catalogue>,
    /// Those that are this turn's alone.
    pub own_actions: Vec<Arc<Action>>,
    pub values: Values,
    /// Cancels the embedder's Actions that are under way.
    pub closing: CancellationToken,
    pub shell: Shell,
    pub agent_turn: AgentTurn,
    pub documents: Arc<Documents>,
    pub sources: Arc<Sources>,
    pub isolates: Arc<Isolates>,
    pub limits: Arc<Limits>,
    pub runs: Arc<Runs>,
    /// The turn's.
    pub span: tracing::Span,
}

impl Scope {
    /// The turn's files, for a caller that stages nothing.
    pub fn files(&self) -> Option<Files> {
        self.workspace.clone().map(|workspace| Files::new(workspace, false))
    }

    pub fn dispatcher(self: &Arc<Self>, gate: Gate, files: Option<Files>) -> Box<dyn Dispatch> {
        Box::new(Dispatcher::new(gate, files, Some(self.clone()), &self.limits))
    }

    /// Notes that the turn has changed the workspace.
    pub fn note_change(&self) {
        self.shell.note_change();
        self.agent_turn.note_progress();
    }
}

fn summary(action: &Action) -> Summary {
    let (id, description) = (action.id.to_string(), action.description.to_string());
    Summary { id, description, scope: action.scope().to_owned() }
}

#[async_trait::async_trait]
impl Actions for Scope {
    fn learn<'a>(&'a self, id: Option<&'a str>) -> Option<BoxFuture<'a, ()>> {
        self.catalogue.has_mounts().then(|| match id {
            Some(id) => self.catalogue.learn(id).boxed(),
            None => self.catalogue.learn_all().boxed(),
        })
    }

    fn search(&self, query: &str) -> Vec<Summary> {
        ranking::rank(self.listed(), query, 0.0).iter().map(|action| summary(action)).collect()
    }

    fn describe(&self, id: &str) -> Result<Details> {
        let action = self.shown_action(id)?;
        let [input_schema, output_schema] = [&action.input_schema, &action.output_schema]
            .map(|it| Json { json: it.value().to_string() });
        Ok(Details { summary: summary(&action), input_schema, output_schema })
    }

    fn may_change(&self, caller: Caller, name: &str) -> bool {
        let action = if matches!(caller, Caller::Method) {
            self.catalogue.behind(name)
        } else {
            self.action(name).ok()
        };
        action.is_none_or(|action| action.scope() != "read")
    }

    fn receipts(&self) -> Arc<Receipts> {
        self.agent_turn.receipts()
    }

    fn prepare(
        self: Arc<Self>,
        gate: &mut Gate,
        caller: Caller,
        name: &str,
        input: &str,
    ) -> Result<Prepared> {
        let attempt = |id| match caller {
            Caller::Direct => Attempt::new(String::from(id), ""),
            Caller::Actions(method) => Attempt { is_action: true, ..Attempt::new(method, id) },
            Caller::Method => Attempt::new(clipped(name, 64).into_owned(), id),
        };
        let found = match caller {
            Caller::Method => {
                self.catalogue.behind(name).ok_or_else(|| unsupported(&clipped(name, 64)))
            }
            Caller::Direct | Caller::Actions(_) => self.action(name),
        };
        let action = match (found, caller) {
            (Ok(action), _) => action,
            (Err(unknown), Caller::Direct) => return Err(unknown),
            (Err(unknown), _) => {
                return gate.permit(need::Inquire, attempt(name)).and(Err(unknown));
            }
        };
        let Handler { is_in_order, prepare, .. } = &action.handler;
        let limit = self.limits.call_bytes;
        let fitting = Some(input).filter(|input| input.len() <= limit).ok_or_else(|| {
            let (given, limit) = (size(input.len()), size(limit));
            error!(TooLarge, "The input is {given}, and a call can carry {limit}. Send less.")
        });
        let coerced =
            fitting.as_ref().ok().and_then(|input| coerce(input, action.input_schema.value()));
        let input = coerced.as_deref().map_or(fitting, Ok);
        let (attempt, names) = (attempt(&action.id), (&*action.id, action.aliases));
        let start = prepare(Request { scope: self, gate, attempt, names, input })?;
        Ok(Prepared { id: action.id.clone(), is_in_order: *is_in_order, start })
    }

    async fn warn_of_syntax(&self, files: &Files) {
        self.sources.warn_of_syntax(files).await;
    }

    async fn run_script(self: Arc<Self>, permit: Permit<need::RunCode>, script: Script) -> Outcome {
        self.run_afresh(permit, script).await
    }
}

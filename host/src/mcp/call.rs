//! One `tools/call`, with its progress, its questions and its cancellation.
//!
//! Where the protocol has a handshake, a question is a request to the client. From 2026-07-28 it is
//! the call's result, and the client answers by calling again; the call is parked meanwhile.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use rmcp::RoleServer;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, InputRequest, InputRequiredResult,
    ProgressNotificationParam,
};
use rmcp::service::RequestContext;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use super::elicitation::{self, Answer, Question};
use super::result;
use super::session::Session;
use crate::error::{Result, fail};
use crate::os;
use crate::sync::lock;

const FIRST_PROGRESS: Duration = Duration::from_millis(500);
const PROGRESS_PERIOD: Duration = Duration::from_secs(1);
const MAX_PARKED: usize = 64;
/// The key of the one question in a result that asks for input.
const QUESTION: &str = "question";

struct Call {
    tool: String,
    work: BoxFuture<'static, Result<Value>>,
    questions: mpsc::Receiver<Question>,
}

/// The calls that are waiting for an answer, by the secret that resumes each.
#[derive(Default)]
pub(super) struct Parked(Mutex<HashMap<String, Waiting>>);

/// A call, where its answer goes, and since when it has waited.
type Waiting = (Call, oneshot::Sender<Answer>, Instant);

impl Parked {
    fn park(
        &self,
        call: Call,
        Question { form, reply }: Question,
        patience: Duration,
    ) -> Result<InputRequiredResult> {
        let (state, mut parked) = (os::secret()?, lock(&self.0));
        parked.retain(|_, (.., since)| since.elapsed() < patience);
        // A client that gives up on a question does not say so.
        let oldest =
            parked.iter().min_by_key(|(_, (.., since))| since).map(|(state, _)| state.clone());
        if let Some(oldest) = oldest.filter(|_| parked.len() >= MAX_PARKED) {
            parked.remove(&oldest);
        }
        parked.insert(state.clone(), (call, reply, Instant::now()));
        let requests = [(QUESTION.to_owned(), InputRequest::Elicitation(form))];
        Ok(InputRequiredResult::new(Some(requests.into()), Some(state)))
    }

    fn resume(
        &self,
        request: &CallToolRequestParams,
        state: &str,
        patience: Duration,
    ) -> Result<Call> {
        let found = lock(&self.0).remove(state);
        let Some((call, reply, _)) = found
            .filter(|(call, _, since)| call.tool == request.name && since.elapsed() < patience)
        else {
            fail!(
                PermissionDenied,
                "That question is no longer open, and nothing was done. Call the tool again."
            );
        };
        let answer = request.input_responses.as_ref().and_then(|answers| answers.get(QUESTION));
        let _ = reply.send(answer.and_then(elicitation::accepted));
        Ok(call)
    }

    pub fn clear(&self) {
        lock(&self.0).clear();
    }
}

pub(super) async fn answer(
    session: &Arc<Session>,
    request: CallToolRequestParams,
    context: &RequestContext<RoleServer>,
) -> CallToolResponse {
    let _under_way = session.endpoint.calls.token();
    let changes = session.list_changes.subscribe();
    let response = attend(session, request, context).await;
    if has_handshake(context) && changes.has_changed().unwrap_or(false) {
        let _ = context.peer.notify_tool_list_changed().await;
    }
    response.unwrap_or_else(|error| result::failure(&error).into())
}

fn has_handshake(context: &RequestContext<RoleServer>) -> bool {
    context.protocol_version().is_none_or(|version| version.has_initialize())
}

fn start(
    session: &Arc<Session>,
    request: CallToolRequestParams,
    context: &RequestContext<RoleServer>,
) -> Call {
    let (present, questions) = elicitation::person(context);
    let (session, tool) = (session.clone(), request.name.into_owned());
    let (name, input) = (tool.clone(), request.arguments.unwrap_or_default().into());
    let endpoint = session.endpoint.clone();
    let work = async move {
        endpoint.work(async move { session.call(present, &name, input).await }).await
    };
    Call { tool, work: work.boxed(), questions }
}

async fn attend(
    session: &Arc<Session>,
    request: CallToolRequestParams,
    context: &RequestContext<RoleServer>,
) -> Result<CallToolResponse> {
    let (endpoint, started) = (&session.endpoint, Instant::now());
    let patience = endpoint.host.0.limits.approval_timeout;
    let mut call = match &request.request_state {
        Some(state) => session.parked.resume(&request, state, patience)?,
        None => start(session, request, context),
    };
    let token = context.meta.get_progress_token();
    let mut beats = interval_at(started + FIRST_PROGRESS, PROGRESS_PERIOD);
    beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut asking = FuturesUnordered::new();
    loop {
        tokio::select! {
            biased;
            () = context.ct.cancelled() => fail!(Cancelled, "The call was cancelled."),
            () = session.closed.cancelled() => fail!(Cancelled, "The session was closed."),
            () = endpoint.stopping.cancelled() => {
                fail!(Cancelled, "turnbox is shutting down. Check what the call had done before trying again.")
            }
            output = &mut call.work => return Ok(result::success(&call.tool, output?).into()),
            Some(question) = call.questions.recv() => {
                if !has_handshake(context) {
                    return Ok(session.parked.park(call, question, patience)?.into());
                }
                asking.push(elicitation::put(&context.peer, question));
            }
            Some(()) = asking.next() => {}
            Some(token) = async { beats.tick().await; token.clone() }, if token.is_some() => {
                let seconds = started.elapsed().as_millis() as f64 / 1000.0;
                let doing = if asking.is_empty() { "has run" } else { "has waited for a person" };
                let progress = ProgressNotificationParam::new(token, seconds)
                    .with_message(format!("{} {doing} for {seconds:.0} s", call.tool));
                let _ = context.peer.notify_progress(progress).await;
            }
        }
    }
}

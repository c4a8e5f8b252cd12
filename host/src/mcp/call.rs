//! One `tools/call`, with its progress, its questions and its cancellation.
//!
//! Where the protocol has a handshake, a question is a request to the client. From 2026-07-28 it is
//! the call's result, and the client answers by calling again; the call is parked meanwhile.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use rmcp::RoleServer;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, InputRequest, InputRequiredResult,
    ProgressNotificationParam,
};
use rmcp::service::RequestContext;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, MissedTickBehavior, interval_at};
use turnbox_gate::{Result, fail};

use super::elicitation::{self, Answer, Question};
use super::result::take_pictures;
use super::session::Session;
use super::{own_tools, roots};
use crate::json_rpc::message;
use crate::os;

const FIRST_PROGRESS: Duration = Duration::from_millis(500);
const PROGRESS_PERIOD: Duration = Duration::from_secs(1);
const MAX_PARKED: usize = 64;
/// The key of the one question in a result that asks for input.
const QUESTION: &str = "question";

struct Call {
    tool: String,
    work: BoxFuture<'static, Result<CallToolResult>>,
    questions: mpsc::Receiver<Question>,
}

/// The calls that are waiting for an answer, by the secret that resumes each.
#[derive(Default)]
pub(super) struct Parked(Arc<Mutex<HashMap<String, Waiting>>>);

/// A call, where its answer goes, and since when it has waited.
type Waiting = (Call, oneshot::Sender<Answer>, Instant);

impl Parked {
    fn park(
        &self,
        call: Call,
        Question { form, reply }: Question,
        time_limit: Duration,
    ) -> Result<InputRequiredResult> {
        let (state, mut parked) = (os::secret()?, self.0.lock());
        // A client that gives up on a question does not say so.
        let (all, expiring) = (Arc::downgrade(&self.0), state.clone());
        tokio::spawn(async move {
            tokio::time::sleep(time_limit).await;
            all.upgrade().map(|all| all.lock().remove(&expiring))
        });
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
        time_limit: Duration,
    ) -> Result<Call> {
        let found = self.0.lock().remove(state);
        let Some((call, reply, _)) = found
            .filter(|(call, _, since)| call.tool == request.name && since.elapsed() < time_limit)
        else {
            fail!(
                PermissionDenied,
                "That question is no longer open, and nothing was done. Call the tool again."
            );
        };
        let answer = request.input_responses.as_ref().and_then(|answers| answers.get(QUESTION));
        let _ = reply.send(elicitation::read(answer));
        Ok(call)
    }

    pub fn count(&self) -> usize {
        self.0.lock().len()
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}

pub(super) async fn answer(
    session: &Arc<Session>,
    request: CallToolRequestParams,
    context: &RequestContext<RoleServer>,
) -> CallToolResponse {
    let _under_way = session.endpoint.calls.token();
    let changes = session.list_changes.subscribe();
    let response = wait_for(session, request, context).await;
    if has_handshake(context) && changes.has_changed().unwrap_or(false) {
        let _ = context.peer.notify_tool_list_changed().await;
    }
    response.unwrap_or_else(|error| session.endpoint.results.failure(&error).into())
}

pub(super) fn has_handshake(context: &RequestContext<RoleServer>) -> bool {
    context.protocol_version().is_none_or(|version| version.has_initialize())
}

fn start(
    session: &Arc<Session>,
    request: CallToolRequestParams,
    context: &RequestContext<RoleServer>,
) -> Call {
    let (approver, questions) = elicitation::person(context);
    let (session, tool) = (session.clone(), request.name.into_owned());
    let (name, input) = (tool.clone(), message::unpack(request.arguments.unwrap_or_default()));
    let (endpoint, may_list_more) = (session.endpoint.clone(), has_handshake(context));
    let work = async move {
        let ((name, input), endpoint) = (own_tools::unwrap(name, input)?, &session.endpoint);
        if name == own_tools::READ_RESULT {
            let page = own_tools::read_result(&endpoint.results, &input)?;
            return endpoint.results.success(&name, Some(&input), page, Vec::new());
        }
        // A page's cursor is made from the input. A large one is not worth holding twice for that.
        let copy = (input.len() <= message::LARGE_BYTES).then(|| input.clone());
        let (id, mut output) = session.call(approver, name, input, may_list_more).await?;
        let pictures = take_pictures(&endpoint.host, &mut output).await;
        endpoint.results.success(&id, copy.as_deref(), output, pictures)
    };
    Call { tool, work: async move { endpoint.workers.run(work).await }.boxed(), questions }
}

async fn wait_for(
    session: &Arc<Session>,
    request: CallToolRequestParams,
    context: &RequestContext<RoleServer>,
) -> Result<CallToolResponse> {
    let (endpoint, started) = (&session.endpoint, Instant::now());
    let time_limit = endpoint.host.limits().approval_timeout;
    let mut call = match &request.request_state {
        Some(state) => session.parked.resume(&request, state, time_limit)?,
        None => {
            roots::find(session, context).await?;
            start(session, request, context)
        }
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
            result = &mut call.work => return Ok(result?.into()),
            Some(question) = call.questions.recv() => {
                if !has_handshake(context) {
                    return Ok(session.parked.park(call, question, time_limit)?.into());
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

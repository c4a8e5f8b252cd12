//! The tools with which an agent ends its turn, waits, and keeps notes.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnbox_gate::{Result, error, fail, need};

use super::{Nothing, Time};
use crate::actions::{Action, Impact, Listing, ToolCall};
use crate::agents::{Accepted, Finished, Reply, Target, Waited, check_text};
use crate::store::{Item, ItemStatus, Subtask};

const MAX_QUESTION_CHARACTERS: usize = 4000;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const LONGEST: Duration = DAY.saturating_mul(366);

pub(super) fn all() -> [Action; 9] {
    [
        Action::tool(
            ("finish", need::Report),
            "Ends the turn, stops its shell jobs, and posts `summary` as your reply. Call it once every \
             result that was asked for exists, and never in order to wait.",
            finish,
        ).behind(&["turn.finish"])
        .listing(Listing::Core),
        Action::tool(
            ("wait", need::Defer),
            "Ends the turn and sleeps until a time has passed, a task is done or a shell job has ended. You \
             are then woken with `note`. If that is so already, the turn goes on.",
            wait,
        ).behind(&["turn.wait"]),
        Action::tool(
            ("remind", need::Defer),
            "Schedules a reminder: a later turn that gets `note`. This turn goes on.",
            remind,
        ).behind(&["turn.remind"]),
        Action::tool(
            ("save_notes", need::Report),
            "Replaces your notes, which you get back when you are woken, after your context is reset, \
             and from read_notes. The first 4,000 characters are kept.",
            save_notes,
        ).behind(&["turn.saveNotes"]),
        Action::tool(("read_notes", need::ReadChats), "Gives your saved notes.", read_notes)
            .listing(Listing::Found),
        Action::tool(
            ("todo", need::Report),
            "Keeps the checklist of the task in hand, until you finish. With no input it gives the list.",
            todo,
        ).behind(&["turn.todo"]),
        Action::tool(("clarify", need::Clarify), "Asks the person a question, and waits for the answer.", clarify).behind(&["turn.clarify"]),
        Action::tool(
            ("answer_user", need::Plan),
            "Ends a planning turn with an answer or a question, when no file needs changing.",
            answer_user,
        ).behind(&["turn.answerUser"])
        .listing(Listing::Core),
        Action::tool(
            ("submit_plan", need::Plan),
            "Ends a planning turn with a plan. Its subtasks are then run in order, each in a turn of its own.",
            submit_plan,
        ).behind(&["turn.submitPlan"])
        .listing(Listing::Core),
    ]
    .map(|tool| tool.at_most(Impact::Adds))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Finish {
    /// Your reply, in up to 32,000 characters.
    summary: Option<String>,
    /// A message that you have posted already, to stand as the reply in place of `summary`.
    reply_message_id: Option<String>,
}

async fn finish(call: ToolCall<need::Report>, input: Finish) -> Result<Finished> {
    let reply = input
        .reply_message_id
        .filter(|id| !id.is_empty())
        .map_or(Reply::Text(input.summary.unwrap_or_default()), Reply::Earlier);
    call.agent_turn
        .finish(&call.permit, reply, &call.shell, call.files.as_ref())
        .await
        .inspect(|_| drop(call.shell.halt()))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Wait {
    /// Seconds, or a time such as "10m". Give exactly one of this, `task_id` and `job_id`.
    after: Option<Time>,
    /// From `submit_plan`, or the operator.
    task_id: Option<String>,
    /// A shell job, which then outlives the turn; or a background process.
    job_id: Option<String>,
    /// The longest to wait for a task or a job, written as `after` is: a day by default.
    timeout: Option<Time>,
    /// What to do when you are woken, in up to 1,500 characters.
    note: String,
}

async fn wait(call: ToolCall<need::Defer>, input: Wait) -> Result<Waited> {
    let Wait { after, task_id, job_id, timeout, note } = input;
    let timeout = timeout.map(|time| time.up_to("timeout", LONGEST)).transpose()?;
    let given = |id: Option<String>| id.filter(|id| !id.is_empty());
    let target = match (after, given(task_id), given(job_id)) {
        (Some(after), None, None) => (Target::Time, after.up_to("after", LONGEST)?),
        (None, Some(task), None) => (Target::Task(task), timeout.unwrap_or(DAY)),
        (None, None, Some(job)) => (Target::Job(job), timeout.unwrap_or(DAY)),
        _ => fail!(BadRequest, "Give exactly one of `after`, `task_id` and `job_id`."),
    };
    let waited = call.agent_turn.wait(&call.permit, target, note, &call.shell).await;
    if call.authority.has_ended() {
        call.shell.halt();
    }
    waited
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Remind {
    /// Seconds, or a time such as "10m".
    after: Time,
    /// What to do then, in up to 1,500 characters.
    note: String,
}

async fn remind(call: ToolCall<need::Defer>, Remind { after, note }: Remind) -> Result<Waited> {
    call.agent_turn.remind(&call.permit, after.up_to("after", LONGEST)?, note).await
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Notes {
    /// All that you want to keep.
    notes: String,
}

#[derive(Serialize, JsonSchema)]
struct Saved {
    /// Whether the notes were too long.
    truncated: bool,
    /// How many characters were cut from their end.
    dropped_chars: usize,
}

async fn save_notes(call: ToolCall<need::Report>, Notes { notes }: Notes) -> Result<Saved> {
    let dropped_chars = call.agent_turn.save_notes(&call.permit, &notes).await?;
    Ok(Saved { truncated: dropped_chars > 0, dropped_chars })
}

async fn read_notes(call: ToolCall<need::ReadChats>, _: Nothing) -> Result<Notes> {
    Ok(Notes { notes: call.agent_turn.notes(&call.permit).await? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Todo {
    /// The whole list, in place of the last: up to 100 items of 500 characters. `content` is taken
    /// for `text`, and `completed` for `done`.
    #[serde(default)]
    items: Option<Vec<Item>>,
    /// The positions of items to tick, from 1.
    done: Option<Vec<usize>>,
}

#[derive(Serialize, JsonSchema)]
struct Checklist {
    items: Vec<Item>,
    /// How many are not done.
    open: usize,
}

async fn todo(call: ToolCall<need::Report>, Todo { items, done }: Todo) -> Result<Checklist> {
    let items = call.agent_turn.todo(&call.permit, items, done.unwrap_or_default()).await?;
    Ok(Checklist {
        open: items.iter().filter(|item| item.status != ItemStatus::Done).count(),
        items,
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Question {
    /// Up to 4,000 characters.
    question: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Answer {
    /// The answer, as text.
    answer: String,
}

async fn clarify(call: ToolCall<need::Clarify>, Question { question }: Question) -> Result<Answer> {
    check_text("question", &question, MAX_QUESTION_CHARACTERS)?;
    let answer = match call.permit.has_person() || call.agent_turn.actor.wake.is_none() {
        true => call.permit.clarify(question).await,
        false => call
            .agent_turn
            .ask_in_chat(&call.permit, question, call.limits.approval_timeout)
            .await?
            .ok_or("No answer came in time"),
    };
    let next = "Go on with an assumption that you state, or finish with the question";
    answer.map(|answer| Answer { answer }).map_err(|why| error!(Unavailable, "{why}. {next}."))
}

async fn answer_user(call: ToolCall<need::Plan>, Answer { answer }: Answer) -> Result<Finished> {
    call.agent_turn.answer(&call.permit, answer).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Plan {
    /// One line.
    summary: String,
    /// From 1 to 12.
    subtasks: Vec<Subtask>,
}

async fn submit_plan(call: ToolCall<need::Plan>, input: Plan) -> Result<Accepted> {
    call.agent_turn.submit_plan(&call.permit, &input.summary, input.subtasks).await
}

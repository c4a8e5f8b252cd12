//! The tools with which an agent conducts its turn.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Time;
use super::processes::Nothing;
use crate::actions::{Action, Impact, ScopedCall, Tier};
use crate::agents::{Accepted, Finished, Reply, Target, Waited, blocking, check_text};
use crate::error::{ErrorCode, Result, fail};
use crate::gate::Operation;
use crate::store::{Item, Mark, Subtask};

const MAX_QUESTION_CHARACTERS: usize = 4000;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const LONGEST: Duration = DAY.saturating_mul(366);

pub(super) fn all() -> [Action; 9] {
    [
        Action::scoped(
            ("finish", Operation::Report),
            "Ends the turn, stops its shell jobs, and posts `summary` as your reply. Call it once every \
             result that was asked for exists, and never in order to wait.",
            finish,
        )
        .tier(Tier::Core),
        Action::scoped(
            ("wait", Operation::Defer),
            "Ends the turn and sleeps until a time has passed, a task is done or a shell job has ended. You \
             are then woken with `note`. If that is so already, the turn goes on.",
            wait,
        ),
        Action::scoped(
            ("remind", Operation::Defer),
            "Schedules a reminder: a later turn that gets `note`. This turn goes on.",
            remind,
        ),
        Action::scoped(
            ("save_notes", Operation::Report),
            "Replaces your notes, which you get back when you are woken, after your context is reset, \
             and from read_notes. The first 4,000 characters are kept.",
            save_notes,
        ),
        Action::scoped(("read_notes", Operation::ReadChats), "Gives your saved notes.", read_notes)
            .tier(Tier::Found),
        Action::scoped(
            ("todo", Operation::Report),
            "Keeps the checklist of the task in hand, until you finish. With no input it gives the list.",
            todo,
        ),
        Action::scoped(("clarify", Operation::Clarify), "Asks the person a question, and waits for the answer.", clarify),
        Action::scoped(
            ("answer_user", Operation::Plan),
            "Ends a planning turn with an answer or a question, when no file needs changing.",
            answer_user,
        )
        .tier(Tier::Core),
        Action::scoped(
            ("submit_plan", Operation::Plan),
            "Ends a planning turn with a plan. Its subtasks are then run in order, each in a turn of its own.",
            submit_plan,
        )
        .tier(Tier::Core),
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

async fn finish(
    ScopedCall { scope, permit, files }: ScopedCall,
    Finish { summary, reply_message_id }: Finish,
) -> Result<Finished> {
    let reply = reply_message_id
        .filter(|id| !id.is_empty())
        .map_or(Reply::Text(summary.unwrap_or_default()), Reply::Earlier);
    scope
        .conduct
        .finish(&permit, reply, &scope.shell, files.as_ref())
        .await
        .inspect(|_| drop(scope.shell.halt()))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Wait {
    /// Seconds, or a time such as "10m". Give exactly one of this, `task_id` and `job_id`.
    after: Option<Time>,
    task_id: Option<String>,
    /// A shell job, which then outlives the turn; or a background process.
    job_id: Option<String>,
    /// The longest to wait for a task or a job, written as `after` is: a day by default.
    timeout: Option<Time>,
    /// What to do when you are woken, in up to 1,500 characters.
    note: String,
}

async fn wait(
    ScopedCall { scope, permit, .. }: ScopedCall,
    Wait { after, task_id, job_id, timeout, note }: Wait,
) -> Result<Waited> {
    let timeout = timeout.map(|time| time.up_to("timeout", LONGEST)).transpose()?;
    let given = |id: Option<String>| id.filter(|id| !id.is_empty());
    let target = match (after, given(task_id), given(job_id)) {
        (Some(after), None, None) => (Target::Time, after.up_to("after", LONGEST)?),
        (None, Some(task), None) => (Target::Task(task), timeout.unwrap_or(DAY)),
        (None, None, Some(job)) => (Target::Job(job), timeout.unwrap_or(DAY)),
        _ => fail!(BadRequest, "Give exactly one of `after`, `task_id` and `job_id`."),
    };
    let waited = scope.conduct.wait(&permit, target, note, &scope.shell).await;
    if scope.authority.has_ended() {
        scope.shell.halt();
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

async fn remind(
    ScopedCall { scope, permit, .. }: ScopedCall,
    Remind { after, note }: Remind,
) -> Result<Waited> {
    blocking(&scope.conduct, move |conduct| {
        conduct.remind(&permit, after.up_to("after", LONGEST)?, note)
    })
    .await
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Notes {
    /// All that you want to keep.
    notes: String,
}

#[derive(Serialize, JsonSchema)]
struct Saved {
    truncated: bool,
    dropped_chars: usize,
}

async fn save_notes(
    ScopedCall { scope, permit, .. }: ScopedCall,
    Notes { notes }: Notes,
) -> Result<Saved> {
    let dropped_chars =
        blocking(&scope.conduct, move |conduct| conduct.save_notes(&permit, &notes)).await?;
    Ok(Saved { truncated: dropped_chars > 0, dropped_chars })
}

async fn read_notes(ScopedCall { scope, permit, .. }: ScopedCall, _: Nothing) -> Result<Notes> {
    blocking(&scope.conduct, move |conduct| Ok(Notes { notes: conduct.notes(&permit)? })).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Todo {
    /// The whole list, in place of the last: up to 100 items of 500 characters.
    #[serde(default, alias = "todos")]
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

async fn todo(
    ScopedCall { scope, permit, .. }: ScopedCall,
    Todo { items, done }: Todo,
) -> Result<Checklist> {
    let items = blocking(&scope.conduct, move |conduct| {
        conduct.todo(&permit, items, &done.unwrap_or_default())
    })
    .await?;
    Ok(Checklist { open: items.iter().filter(|item| item.status != Mark::Done).count(), items })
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
    answer: String,
}

async fn clarify(
    ScopedCall { scope, permit, .. }: ScopedCall,
    Question { question }: Question,
) -> Result<Answer> {
    check_text("question", &question, MAX_QUESTION_CHARACTERS)?;
    let answer = match permit.has_person() || !scope.conduct.was_woken() {
        true => permit.clarify(question).await,
        false => {
            scope.conduct.ask_in_chat(&permit, question).await?.ok_or("No answer came in time")
        }
    };
    let next = "Go on with an assumption that you state, or finish with the question";
    answer
        .map(|answer| Answer { answer })
        .map_err(|why| ErrorCode::Unavailable.because(format!("{why}. {next}.")))
}

async fn answer_user(
    ScopedCall { scope, permit, .. }: ScopedCall,
    Answer { answer }: Answer,
) -> Result<Finished> {
    blocking(&scope.conduct, move |conduct| conduct.answer(&permit, answer)).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Plan {
    /// One line.
    summary: String,
    /// From 1 to 12.
    subtasks: Vec<Subtask>,
}

async fn submit_plan(
    ScopedCall { scope, permit, .. }: ScopedCall,
    Plan { summary, subtasks }: Plan,
) -> Result<Accepted> {
    blocking(&scope.conduct, move |conduct| conduct.submit_plan(&permit, &summary, subtasks)).await
}

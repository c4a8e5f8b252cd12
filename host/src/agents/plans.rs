//! Plans, whose subtasks are run one after another, and tasks of any kind.

use std::fmt::Write;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Agents, Conduct, check_text};
use crate::error::{Result, fail};
use crate::gate::{Act, Permit};
use crate::store::{Author, Errand, Id, Ledger, Plan, Progress, Subtask, Task, WakeReason};

const MAX_SUBTASKS: usize = 12;
const MAX_LINE_CHARACTERS: usize = 300;
const MAX_TEXT_CHARACTERS: usize = 8000;
const MAX_FILES: usize = 100;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Accepted {
    /// `accepted`. The turn has ended.
    status: &'static str,
    /// One for each subtask, in order. `wait` can name them.
    task_ids: Vec<String>,
    /// Why the subtasks may not run.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

fn check_line(name: &str, text: &str) -> Result<()> {
    if text.trim().contains(['\n', '\r']) {
        fail!(BadRequest, "`{name}` must be one line.");
    }
    check_text(name, text, MAX_LINE_CHARACTERS)
}

fn check(summary: &str, subtasks: &[Subtask]) -> Result<()> {
    check_line("summary", summary)?;
    if !(1..=MAX_SUBTASKS).contains(&subtasks.len()) {
        fail!(
            BadRequest,
            "A plan has 1 to {MAX_SUBTASKS} subtasks, not {}. If nothing needs changing, use answer_user.",
            subtasks.len()
        );
    }
    subtasks.iter().enumerate().try_for_each(
        |(index, Subtask { title, instruction, target_files, acceptance })| {
            let field = |name| format!("subtasks[{index}].{name}");
            if target_files.len() > MAX_FILES {
                fail!(
                    BadRequest,
                    "`{}` can name {MAX_FILES} files. Name their folders.",
                    field("target_files")
                );
            }
            check_line(&field("title"), title)?;
            target_files.iter().try_for_each(|path| check_line(&field("target_files"), path))?;
            check_text(&field("instruction"), instruction, MAX_TEXT_CHARACTERS)?;
            check_text(&field("acceptance"), acceptance, MAX_TEXT_CHARACTERS)
        },
    )
}

impl Task {
    /// Whether `other` is this task, or a later one of its plan. A plan's ids are consecutive.
    pub(super) fn holds_up(&self, other: &Self) -> bool {
        let later = self.plan.as_ref().map_or(0, |plan| plan.length - plan.position);
        (0..=later as i64).contains(&(other.id.number() - self.id.number()))
    }

    /// Another agent's result is for that agent's chats.
    pub(super) fn evidence_for(&self, agent: &str) -> Value {
        let result =
            self.result.as_ref().filter(|_| self.agent.as_ref().is_none_or(|own| own == agent));
        json!({ "task_id": self.id, "title": self.work.title, "status": self.status, "result": result })
    }
}

impl Conduct {
    pub fn submit_plan(
        &self,
        permit: &Permit<Act>,
        summary: &str,
        subtasks: Vec<Subtask>,
    ) -> Result<Accepted> {
        check(summary, &subtasks)?;
        let (summary, length, warning) =
            (summary.trim(), subtasks.len(), self.agents.without_runner(self.agent()));
        let has_own_folder = self.own_folder()?.is_some();
        let ceiling = permit.ceiling().after_planning();
        self.end_as(Progress::Completed, |ledger, chat| {
            let (mut text, mut task_ids) = (format!("Plan: {summary}"), Vec::<String>::new());
            for (position, work) in (1..).zip(subtasks) {
                let plan = Some(Plan { summary: summary.to_owned(), position, length });
                let mut task =
                    Task { agent: Some(self.agent().to_owned()), work, plan, ..Task::default() };
                let (id, usual) =
                    (ledger.save(&mut task)?, self.follow_up(ledger, ceiling.clone())?);
                let errand = Errand {
                    reason: WakeReason::Task,
                    task: Some(id),
                    is_midway: position < length,
                    has_own_folder,
                    due_ms: (position == 1).then_some(ledger.now),
                    target: task_ids.last().cloned(),
                    done_when: self
                        .errand
                        .as_ref()
                        .and_then(|own| own.done_when.clone())
                        .filter(|_| position == length),
                    ..usual
                };
                ledger.enqueue(errand, self.agents.limits.chain_turns)?;
                let _ = write!(text, "\n{position}. {} ({id})", task.work.title.trim());
                task_ids.push(id.to_string());
            }
            ledger.post(chat, Author::Agent(self.agent().to_owned()), text.clone())?;
            Ok((text, Accepted { status: "accepted", task_ids, warning }))
        })
    }
}

impl Agents {
    /// Wakes whoever waits for the task. The rest of its plan goes on only if it was completed.
    pub(super) fn end_task(
        &self,
        ledger: &Ledger<'_>,
        id: Id<Task>,
        status: Progress,
        result: &str,
    ) -> Result<()> {
        let mut task = Task { status, result: Some(result.to_owned()), ..ledger.get(id)? };
        ledger.save(&mut task)?;
        for errand in ledger.all::<Errand>("target = ?", [id])? {
            if errand.reason == WakeReason::Task && status != Progress::Completed {
                let next = errand.task.unwrap_or(id);
                let why = format!("{next} was cancelled, since {id} before it was not completed.");
                ledger.post(errand.chat, Author::Host, why.clone())?;
                self.conclude(ledger, errand, Progress::Cancelled, why, &[])?;
            } else {
                let evidence = task.evidence_for(&errand.agent);
                ledger.fire(errand, evidence)?;
            }
        }
        Ok(())
    }

    pub fn add_task(&self, title: String) -> Result<String> {
        check_line("title", &title)?;
        let mut task = Task { work: Subtask { title, ..Subtask::default() }, ..Task::default() };
        self.ledger(|ledger| Ok(ledger.save(&mut task)?.to_string()))
    }

    pub fn complete_task(&self, id: &str, result: &str) -> Result<()> {
        check_text("result", result, MAX_TEXT_CHARACTERS)?;
        self.change(|ledger| {
            let task: Task = ledger.named(id)?;
            if task.status != Progress::Pending {
                fail!(Conflict, "{id} has ended already.");
            }
            match ledger.first::<Errand>("task = ?", [task.id])? {
                Some(Errand { reason: WakeReason::Task, target: Some(before), .. }) => {
                    fail!(
                        Conflict,
                        "{id} comes after {before}, which has not ended. Complete that first."
                    )
                }
                Some(errand) => {
                    self.conclude(ledger, errand, Progress::Completed, result.to_owned(), &[])
                }
                None => self.end_task(ledger, task.id, Progress::Completed, result),
            }
        })
    }
}

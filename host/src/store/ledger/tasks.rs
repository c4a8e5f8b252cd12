//! Tasks: the subtasks of plans, and the embedder's own.

use serde_json::{Value, json};
use turnbox_gate::{Result, fail};

use super::{Ledger, Transaction};
use crate::store::{Author, Id, Subtask, Task, WakeReason, WakeRecord, WorkState};

impl Task {
    /// A plan's ids are consecutive.
    pub fn whole_plan(&self) -> Vec<Id<Self>> {
        let (position, length) = self.plan.as_ref().map_or((1, 1), |it| (it.position, it.length));
        (1..=length as i64)
            .map(|other| Id::new(self.id.number() + other - position as i64))
            .collect()
    }

    /// The rest of its plan.
    pub fn later(&self) -> Vec<Id<Self>> {
        self.whole_plan().into_iter().filter(|other| other.number() > self.id.number()).collect()
    }

    /// Whether `other` is this task, or a later one of its plan.
    pub fn holds_up(&self, other: &Self) -> bool {
        other.id == self.id || self.later().contains(&other.id)
    }

    /// What `agent` is told of it. It is not told another agent's result.
    pub fn evidence_for(&self, agent: &str) -> Value {
        let result =
            self.result.as_ref().filter(|_| self.agent.as_ref().is_none_or(|own| own == agent));
        json!({ "task_id": self.id, "title": self.work.title, "status": self.status, "result": result })
    }
}

impl Ledger {
    pub async fn task(&self, id: String) -> Result<Task> {
        self.read(move |sql| sql.named(&id)).await
    }

    /// The latest first.
    pub async fn tasks(&self, limit: u32) -> Result<Vec<Task>> {
        self.read(move |sql| sql.all("true ORDER BY id DESC LIMIT ?", [limit])).await
    }

    pub async fn pending_tasks(&self, agent: &str) -> Result<Vec<Task>> {
        let agent = agent.to_owned();
        self.read(move |sql| sql.all("agent = ? AND status = 'pending' ORDER BY id", [agent])).await
    }

    pub async fn add_task(&self, title: String) -> Result<Id<Task>> {
        self.write(|sql| {
            sql.save(&mut Task { work: Subtask { title, ..Subtask::default() }, ..Task::default() })
        })
        .await
    }

    pub async fn complete_task(&self, id: String, result: String) -> Result<()> {
        self.write(move |sql| {
            let task: Task = sql.named(&id)?;
            if task.status != WorkState::Pending {
                fail!(Conflict, "{id} has ended already.");
            }
            match sql.first::<WakeRecord>("task = ?", [task.id])? {
                Some(WakeRecord { reason: WakeReason::Task, target: Some(before), .. }) => {
                    fail!(
                        Conflict,
                        "{id} comes after {before}, which has not ended. Complete that first."
                    )
                }
                Some(wake) => sql.end_wake(wake, WorkState::Completed, result, &|_| false),
                None => sql.end_task(task.id, WorkState::Completed, &result),
            }
        })
        .await
    }
}

impl Transaction<'_> {
    /// Wakes whoever waits for the task. The rest of its plan goes on only if it was completed.
    pub fn end_task(&self, id: Id<Task>, status: WorkState, result: &str) -> Result<()> {
        let mut task = Task { status, result: Some(result.to_owned()), ..self.get(id)? };
        self.save(&mut task)?;
        for wake in self.all::<WakeRecord>("target = ? ORDER BY id", [id])? {
            if wake.reason == WakeReason::Task && status != WorkState::Completed {
                let why = format!(
                    "{} was cancelled, since {id} before it was not completed.",
                    wake.task.unwrap_or(id)
                );
                self.post(wake.chat, Author::Host, why.clone())?;
                self.end_wake(wake, WorkState::Cancelled, why, &|_| false)?;
            } else {
                let evidence = task.evidence_for(&wake.agent);
                self.make_due(wake, evidence)?;
            }
        }
        Ok(())
    }
}

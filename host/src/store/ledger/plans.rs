//! What the operator does about a plan, or a message, once it has been sent: approving it, and trying it again.

use turnbox_gate::{Result, fail, hint};

use super::{Ledger, Transaction};
use crate::store::{Author, Id, Task, WakeReason, WakeRecord, WorkState};

impl Ledger {
    /// The wake that shows how a message stands: its own, or for a plan that of the subtask it has got to.
    pub async fn leading_wake(&self, id: String) -> Result<WakeRecord> {
        self.read(move |sql| sql.leading_wake(&id)).await
    }

    pub async fn approve_plan(&self, id: String) -> Result<WakeRecord> {
        self.write(move |sql| {
            let wake = sql.leading_wake(&id)?;
            if !wake.awaits_review() {
                fail!(
                    Conflict,
                    "{id} has no plan that waits for approval.{}",
                    hint!(" `turnbox wakes` shows those that do.", " Check its status.")
                );
            }
            sql.post(wake.chat, Author::Host, "The operator has approved the plan.".to_owned())?;
            let mut wake = WakeRecord { due_ms: Some(sql.now), ..wake };
            sql.save(&mut wake).map(|_| wake)
        })
        .await
    }

    /// Queues failed or cancelled work again: a message, or a plan from its first subtask that was not completed.
    pub async fn retry(&self, id: String) -> Result<WakeRecord> {
        self.write(move |sql| {
            let first = sql.leading_wake(&id)?;
            match first.state {
                WorkState::Completed => {
                    fail!(Conflict, "{id} has been completed. Send a new message.")
                }
                WorkState::Pending => {
                    fail!(Conflict, "{id} has not ended, so there is nothing to try again.")
                }
                _ if sql.is_up(first.owner.as_deref())? => {
                    fail!(Busy, "The turn for {id} is still being stopped. Try again in a second.")
                }
                WorkState::Failed | WorkState::Cancelled => {}
            }
            let what =
                first.task.map_or(first.id.to_string(), |task| format!("the plan from {task}"));
            sql.post(first.chat, Author::Host, format!("The operator is trying {what} again."))?;
            // A plan that was never approved still waits for that.
            let is_unapproved =
                first.reason == WakeReason::Task && first.due_ms.is_none() && first.is_reviewed;
            let later = first
                .task
                .map(|task| sql.get(task))
                .transpose()?
                .map(|task| task.later())
                .unwrap_or_default();
            let mut before = first.task;
            let first = sql.revive(first, (!is_unapproved).then_some(sql.now), None)?;
            for task in later {
                sql.revive(sql.wake_of(task)?, None, before.replace(task))?;
            }
            Ok(first)
        })
        .await
    }
}

impl Transaction<'_> {
    fn wake_of(&self, task: Id<Task>) -> Result<WakeRecord> {
        match self.first("task = ?", [task])? {
            Some(wake) => Ok(wake),
            None => fail!(NotFound, "{task} is no subtask of a plan, or is too old to be kept."),
        }
    }

    /// `id` is a wake's or a task's.
    pub fn leading_wake(&self, id: &str) -> Result<WakeRecord> {
        let mut wake = match Id::<Task>::parse(id) {
            Some(_) => self.wake_of(self.named::<Task>(id)?.id)?,
            None => self.named(id)?,
        };
        let Some(task) = wake.subtasks.first().copied().or(wake.task) else { return Ok(wake) };
        for task in self.get(task)?.whole_plan() {
            wake = self.wake_of(task)?;
            if wake.state != WorkState::Completed {
                break;
            }
        }
        Ok(wake)
    }

    fn revive(
        &self,
        old: WakeRecord,
        due_ms: Option<i64>,
        after: Option<Id<Task>>,
    ) -> Result<WakeRecord> {
        if let Some(task) = old.task {
            self.save(&mut Task { status: WorkState::Pending, result: None, ..self.get(task)? })?;
        }
        self.count_pending(&old.agent, (old.state != WorkState::Pending).into());
        let tries = old.attempts + old.interruptions;
        let mut wake = WakeRecord {
            state: WorkState::Pending,
            due_ms,
            target: after.map(|task| task.to_string()),
            attempts: 0,
            interruptions: tries,
            deferrals: 0,
            outcome: old.outcome.clone().filter(|_| tries > 0),
            owner: None,
            retry_ms: None,
            question: None,
            ..old
        };
        self.save(&mut wake).map(|_| wake)
    }
}

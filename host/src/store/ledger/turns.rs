//! How a turn ends, and the later turns that it sets up. Ending is fenced: a turn whose claim has been
//! cancelled or taken over changes nothing.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use turnbox_gate::{Result, fail};

use super::{Ledger, Plan, Transaction, Wakeable, millis};
use crate::store::backend::Purpose;
use crate::store::{
    Actor, Author, Chat, Checklist, Id, Post, Sender, Subtask, Task, WakeReason, WakeRecord,
    WorkState, stored,
};

/// What a turn ends with.
pub(crate) struct Ending {
    pub state: WorkState,
    /// The reply, which whoever waits for the turn is given.
    pub text: String,
    /// What to post in the turn's chat, in order.
    pub posts: Vec<(Author, String)>,
}

/// What ends a wait, besides its time.
pub(crate) enum WakeWhen {
    Time,
    Task(Id<Task>),
    /// A job or a background process of this host's.
    Command(String),
    /// The operator's answer.
    Approval(String),
}

pub(crate) struct Sleep {
    pub until: WakeWhen,
    /// The longest to wait, if there is a limit.
    pub time: Option<Duration>,
    pub note: Option<String>,
}

impl Ledger {
    /// Makes `body`'s changes and ends the turn, or does neither. Writes run one at a time, so a turn
    /// ends in only one way.
    async fn end_turn<T: Send + 'static>(
        &self,
        actor: Arc<Actor>,
        body: impl FnOnce(&Transaction<'_>, &Actor) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let end = move |ledger: &Self| {
            if actor.authority.has_ended() {
                fail!(PermissionDenied, "This turn has ended already. Go on in the next one.");
            }
            let mut may_be_made = false;
            let ended = ledger.transaction(Purpose::WriteLedger, |sql| {
                sql.fence(&actor)?;
                body(sql, &actor).inspect(|_| may_be_made = ledger.is_remote())
            });
            // If the answer to the commit was lost, a second try could post twice. The queue has the truth.
            if ended.is_ok() || may_be_made {
                actor.authority.end();
            }
            ended
        };
        self.on(self.writer(), super::Size::Small, end).await
    }

    /// Ends a turn and its wake. Gives the chat, and the ids of the posts.
    pub async fn finish(
        &self,
        actor: &Arc<Actor>,
        ending: Ending,
        wakeable: Wakeable,
    ) -> Result<(Id<Chat>, Vec<Id<Post>>)> {
        self.end_turn(actor.clone(), move |sql, actor| sql.finish(actor, ending, &*wakeable)).await
    }

    /// Ends a planning turn, and queues a turn for each subtask, after the one before it.
    pub async fn submit_plan(
        &self,
        from: Sender,
        summary: String,
        subtasks: Vec<Subtask>,
        wakeable: Wakeable,
    ) -> Result<Vec<String>> {
        self.end_turn(from.actor.clone(), move |sql, actor| {
            let (mut text, mut task_ids, length) =
                (format!("Plan: {summary}"), Vec::<Id<Task>>::new(), subtasks.len());
            let is_reviewed = actor.wake.as_ref().is_some_and(|own| own.is_reviewed);
            let done_when = actor.wake.as_ref().and_then(|own| own.done_when.clone());
            sql.check_room(actor.agent())?;
            for (position, work) in (1..).zip(subtasks) {
                let plan = Some(Plan { summary: summary.clone(), position, length });
                let mut task =
                    Task { agent: Some(actor.agent().to_owned()), work, plan, ..Task::default() };
                let (id, usual) = (sql.save(&mut task)?, sql.follow_up(&from)?);
                sql.check_chain(usual.chain)?;
                sql.enqueue(WakeRecord {
                    reason: WakeReason::Task,
                    task: Some(id),
                    is_midway: position < length,
                    due_ms: (position == 1 && !is_reviewed).then_some(sql.now),
                    target: task_ids.last().map(ToString::to_string),
                    is_reviewed,
                    done_when: done_when.clone().filter(|_| position == length),
                    ..usual
                })?;
                let _ = write!(text, "\n{position}. {} ({id})", task.work.title.trim());
                if is_reviewed {
                    let Subtask { instruction, target_files, acceptance, .. } = &task.work;
                    let files = (!target_files.is_empty())
                        .then(|| format!("Files: {}\n", target_files.join(", ")));
                    let details = format!(
                        "{}\n{}Done when: {acceptance}",
                        instruction.trim(),
                        files.unwrap_or_default()
                    );
                    text.extend(details.lines().map(|line| format!("\n   {line}")));
                }
                task_ids.push(id);
            }
            if let Some(own) = sql.current_wake(actor)? {
                sql.save(&mut WakeRecord { subtasks: task_ids.clone(), ..own })?;
            }
            let posts = vec![(Author::Agent(actor.agent().to_owned()), text.clone())];
            sql.finish(actor, Ending { state: WorkState::Completed, text, posts }, &*wakeable)
                .map(|_| task_ids.iter().map(ToString::to_string).collect())
        })
        .await
    }

    /// Ends a turn, and sets its wake, or a new one, to go on later. The checklist and the locks go with it.
    pub async fn sleep(&self, from: Sender, sleep: Sleep) -> Result<WakeRecord> {
        self.end_turn(from.actor.clone(), move |sql, actor| {
            let fresh = sql.follow_up(&from)?;
            sql.check_chain(fresh.chain)?;
            let wake =
                match sql.current_wake(actor)?.filter(|wake| wake.state == WorkState::Pending) {
                    Some(own) => WakeRecord {
                        waits: own.waits + 1,
                        attempts: 0,
                        interruptions: 0,
                        deferrals: 0,
                        evidence: None,
                        outcome: None,
                        question: None,
                        ceiling: fresh.ceiling,
                        folder: fresh.folder,
                        ..own
                    },
                    None => fresh,
                };
            let wake = sql.enqueue_for(WakeRecord { reason: WakeReason::Wait, ..wake }, sleep)?;
            sql.pass_on_locks(actor, wake.id)?;
            let mut list = Checklist { subject: wake.id.to_string(), ..sql.checklist_of(actor)? };
            if !list.items.is_empty() {
                sql.save(&mut list)?;
            }
            Ok(wake)
        })
        .await
    }

    /// Adds a later turn for the same agent, while this one goes on. It runs wherever the agent is by then.
    pub async fn schedule(
        &self,
        from: Sender,
        reason: WakeReason,
        sleep: Sleep,
    ) -> Result<WakeRecord> {
        self.write(move |sql| {
            sql.fence(&from.actor)?;
            sql.check_room(from.actor.agent())?;
            let wake =
                WakeRecord { reason, folder: from.own_folder.clone(), ..sql.follow_up(&from)? };
            sql.check_chain(wake.chain)?;
            sql.enqueue_for(wake, sleep)
        })
        .await
    }

    pub async fn find_post(&self, id: String) -> Result<Post> {
        self.read(move |sql| sql.named(&id)).await
    }
}

impl Transaction<'_> {
    /// The turn's wake as it is now, which others may have changed since the turn began.
    pub fn current_wake(&self, actor: &Actor) -> Result<Option<WakeRecord>> {
        actor.wake.as_ref().map(|wake| self.get(wake.id)).transpose()
    }

    /// A wake for the sender's own agent, in its chat, folder and chain.
    pub fn follow_up(&self, Sender { actor, ceiling, own_folder }: &Sender) -> Result<WakeRecord> {
        Ok(WakeRecord {
            agent: actor.agent().to_owned(),
            chat: self.chat_of(actor)?,
            ceiling: Some(ceiling.clone()),
            folder: Some(stored(actor.folder.as_deref())),
            has_own_folder: own_folder.is_some(),
            // A reminder must not be a way around the review.
            is_reviewed: actor
                .wake
                .as_ref()
                .is_some_and(|wake| wake.is_reviewed && wake.task.is_none()),
            chain: actor.wake.as_ref().map(|wake| wake.chain.unwrap_or(wake.id)),
            ..WakeRecord::default()
        })
    }

    fn enqueue_for(
        &self,
        mut wake: WakeRecord,
        Sleep { until, time, note }: Sleep,
    ) -> Result<WakeRecord> {
        (wake.note, wake.due_ms) = (note, time.map(|time| self.now + millis(time)));
        match until {
            WakeWhen::Time => {}
            WakeWhen::Approval(id) => wake.target = Some(id),
            WakeWhen::Command(id) => {
                (wake.target, wake.watcher) = (Some(id), Some(self.ledger.backend().lease()?.host))
            }
            WakeWhen::Task(id) => match self.get(id)? {
                Task { status: WorkState::Pending, .. } => wake.target = Some(id.to_string()),
                ended => {
                    (wake.due_ms, wake.evidence) =
                        (Some(self.now), Some(ended.evidence_for(&wake.agent)))
                }
            },
        }
        self.enqueue(wake)
    }

    fn finish(
        &self,
        actor: &Actor,
        Ending { state, text, posts }: Ending,
        wakeable: &dyn Fn(&str) -> bool,
    ) -> Result<(Id<Chat>, Vec<Id<Post>>)> {
        let chat = self.chat_of(actor)?;
        let posted = posts.into_iter().map(|(author, text)| self.post(chat, author, text));
        let ids = posted.collect::<Result<_>>()?;
        let subject = actor.wake.as_ref().map_or(chat.to_string(), |wake| wake.id.to_string());
        self.remove::<Checklist>("subject = ?", [subject])?;
        match self.current_wake(actor)? {
            Some(wake) => self.end_wake(wake, state, text, wakeable)?,
            None => self.direct_locks(actor)?.iter().try_for_each(|lock| self.free(lock))?,
        }
        Ok((chat, ids))
    }
}

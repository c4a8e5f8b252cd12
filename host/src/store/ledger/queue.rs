//! The queue of wakes: adding to it, and what follows when one ends.

use std::sync::Arc;

use serde_json::{Value, json};
use turnbox_gate::{Result, fail};

use super::{Ledger, Transaction};
use crate::store::{Author, Checklist, Id, Sent, Task, WakeReason, WakeRecord, WorkState};

/// Old records are deleted at each wake whose number is a multiple of this.
const TIDY_EVERY: i64 = 1000;

/// Says whether an agent has a runner.
pub(crate) type Wakeable = Arc<dyn Fn(&str) -> bool + Send + Sync>;

impl Ledger {
    /// Withdraws a wake, or the rest of its plan, and gives its agent. A host that is delivering it sees that, and stops the turn.
    pub async fn cancel(&self, id: String, wakeable: Wakeable) -> Result<String> {
        self.write(move |sql| {
            let named =
                sql.named::<WakeRecord>(&id).ok().filter(|it| it.state == WorkState::Pending);
            let wake = named.map_or_else(|| sql.leading_wake(&id), Ok)?;
            if wake.state != WorkState::Pending {
                fail!(Conflict, "{id} has ended already.");
            }
            let (agent, why) = (wake.agent.clone(), format!("The operator cancelled {id}."));
            sql.post(wake.chat, Author::Host, why.clone())?;
            sql.end_wake(wake, WorkState::Cancelled, why, &*wakeable).map(|()| agent)
        })
        .await
    }

    /// Makes a wake due, if it still waits for the command or the approval `target`.
    pub async fn target_ended(
        &self,
        wake: Id<WakeRecord>,
        target: String,
        evidence: Value,
    ) -> Result<()> {
        self.write(move |sql| match sql.get(wake)? {
            wake if wake.target == Some(target) => sql.make_due(wake, evidence),
            _ => Ok(()),
        })
        .await
    }

    pub async fn waiting_for_approvals(&self) -> Result<Vec<WakeRecord>> {
        self.read(|sql| sql.all("target > 'approval-' AND target < 'approval.'", ())).await
    }

    /// The keys of the tenants that have such wakes.
    pub async fn tenants_waiting_for_approvals(&self) -> Result<Vec<String>> {
        let query = "SELECT DISTINCT tenant FROM main.wakes WHERE target > 'approval-' AND target < 'approval.'";
        self.read_sized(super::Size::Small, |sql| sql.rows(query, ())).await
    }

    pub async fn is_pending(&self, wake: Id<WakeRecord>) -> Result<bool> {
        self.read(move |sql| {
            Ok(sql.count::<WakeRecord>("id = ? AND state = 'pending'", [wake.number()])? > 0)
        })
        .await
    }

    /// The agent's wake that a host which is up is delivering, or else the next that is to be.
    pub async fn foremost_wake(&self, agent: &str) -> Result<Option<WakeRecord>> {
        let agent = agent.to_owned();
        self.read(move |sql| {
            let claimed = sql.all::<WakeRecord>("owner IS NOT NULL AND agent = ? AND state = 'pending'", [&agent])?;
            for wake in claimed {
                if sql.is_up(wake.owner.as_deref())? {
                    return Ok(Some(wake));
                }
            }
            // A reminder is nothing that it waits for.
            let next = "agent = ? AND state = 'pending' AND body ->> 'reason' != 'reminder' ORDER BY due IS NULL, due, id";
            sql.first(next, [&agent])
        })
        .await
    }

    /// The soonest first.
    pub async fn pending_wakes(&self, limit: u32) -> Result<Vec<WakeRecord>> {
        self.read(move |sql| {
            sql.all("state = 'pending' ORDER BY due IS NULL, due, id LIMIT ?", [limit])
        })
        .await
    }
}

impl Transaction<'_> {
    /// Refuses one more turn in a chain that has reached its limit.
    pub fn check_chain(&self, chain: Option<Id<WakeRecord>>) -> Result<()> {
        let (Some(first), most) = (chain, self.limits.chain_turns) else { return Ok(()) };
        let mut links = self.all::<WakeRecord>("chain = ?", [first])?;
        links.extend(
            self.first::<WakeRecord>(
                "id = ? AND chain IS DISTINCT FROM ?",
                (first.number(), first),
            )?,
        );
        if links.iter().map(|link| 1 + link.waits).sum::<u32>() >= most {
            fail!(
                BudgetExceeded,
                "This chain of turns starting turns has had its {most}. Finish, and say what is left; a new message starts a new chain."
            );
        }
        Ok(())
    }

    pub fn enqueue(&self, mut wake: WakeRecord) -> Result<WakeRecord> {
        if wake.id == Id::default() {
            self.count_pending(&wake.agent, 1);
        }
        if self.save(&mut wake)?.number() % TIDY_EVERY == 0 {
            // The wakes of a chain that goes on are kept, since its length is counted from them.
            let old_wakes = "state != 'pending' AND owner IS NULL
                AND id <= (SELECT id FROM wakes WHERE state != 'pending' ORDER BY id DESC LIMIT 1 OFFSET ?)
                AND NOT EXISTS (SELECT 1 FROM wakes WHERE chain = coalesce(old.chain, 'wake-' || old.id) AND state || '' = 'pending')";
            self.remove::<WakeRecord>(old_wakes, [self.limits.kept_wakes])?;
            self.remove::<Task>(
                "status != 'pending' AND id < (SELECT max(id) FROM tasks) - ?",
                [self.limits.kept_wakes],
            )?;
        }
        Ok(wake)
    }

    /// For a wake whose target has ended.
    pub fn make_due(&self, wake: WakeRecord, evidence: Value) -> Result<()> {
        let (due_ms, evidence) = (Some(self.now), Some(evidence));
        self.save(&mut WakeRecord { due_ms, evidence, target: None, watcher: None, ..wake })
            .map(drop)
    }

    /// Ties an agent's wakes to `folder`, but for reminders and notices of processes that have not begun.
    pub fn tie_to_folder(&self, agent: &str, folder: &str) -> Result<()> {
        for wake in
            self.all::<WakeRecord>("agent = ? AND state = 'pending' AND folder IS NULL", [agent])?
        {
            if wake.owner.is_some()
                || !matches!(wake.reason, WakeReason::Reminder | WakeReason::Process)
            {
                self.save(&mut WakeRecord { folder: Some(folder.to_owned()), ..wake })?;
            }
        }
        Ok(())
    }

    /// Ends a wake and its task, and tells the agent that asked for it.
    pub fn end_wake(
        &self,
        mut wake: WakeRecord,
        state: WorkState,
        text: String,
        wakeable: &dyn Fn(&str) -> bool,
    ) -> Result<()> {
        if wake.state != WorkState::Pending {
            return Ok(());
        }
        (wake.state, wake.outcome, wake.target, wake.watcher) =
            (state, Some(text.clone()), None, None);
        self.save(&mut wake)?;
        self.count_pending(&wake.agent, -1);
        self.remove::<Checklist>("subject = ?", [wake.id])?;
        self.end_locks(&wake.id.to_string())?;
        wake.task.map_or(Ok(()), |task| self.end_task(task, state, &text))?;
        let Some(Sent { author: Author::Agent(sender), sender: Some((chat, ceiling)), .. }) =
            wake.call
        else {
            return Ok(());
        };
        let author =
            if state == WorkState::Completed { Author::Agent(wake.agent) } else { Author::Host };
        let call = Sent { author, text, ..Sent::default() };
        let chain = wake.chain.or(Some(wake.id));
        if chat != wake.chat {
            self.post_with(chat, &call)?;
        }
        // A sender that was itself woken has a runner, if not on this host.
        let has_runner = wakeable(&sender) || (self.ledger.is_remote() && wake.chain.is_some());
        if !has_runner {
            return Ok(());
        }
        if let Err(error) = self.check_chain(chain) {
            let notice = format!("`{sender}` was not woken for this reply. {}", error.message);
            return self.post(chat, Author::Host, notice).map(drop);
        }
        let reply = WakeRecord {
            agent: sender,
            chat,
            reason: WakeReason::Reply,
            due_ms: Some(self.now),
            call: Some(call),
            evidence: Some(json!({ "call_id": wake.id, "chat_id": wake.chat, "status": state })),
            ceiling: Some(ceiling),
            has_own_folder: wake.reply_folder.is_some(),
            folder: wake.reply_folder,
            chain,
            ..WakeRecord::default()
        };
        self.enqueue(reply).map(drop)
    }
}

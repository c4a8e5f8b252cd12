//! The queue of wakes, from which any number of hosts deliver.
//!
//! A host claims a wake in one transaction. The claim holds while that host is up and the turn is within
//! its time. So no two hosts deliver one wake, and one whose host was killed is delivered again.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use turnbox_gate::{Error, ErrorCode, Result, Tenant, clipped, fail};

use super::{Ledger, Size, Transaction, millis};
use crate::store::{Author, Checklist, Id, Item, Sent, Task, WakeReason, WakeRecord, WorkState};

const MAX_PENDING: u32 = 250_000;
/// A wake or a task that has ended is deleted once this many later ones exist.
const KEPT: i64 = 10_000;
/// The queue is counted, and old records deleted, at each wake whose number is a multiple of this.
const TIDY_EVERY: i64 = 1000;
/// How long after a turn's time its host has to stop it, before another takes over.
const GRACE_MS: i64 = 3000;
/// A rate limit lasts longer than the pauses between tries, so each try but the first is worth this many.
const DEFERRALS_PER_TRY: u32 = 5;
const NEXT: &str = "agent = ? AND state = 'pending' AND due IS NOT NULL ORDER BY due, id";
/// While an agent is moving, only wakes that are tied to a folder run. The `+` makes SQLite use the
/// index by folder, and so skip those that are held.
const NEXT_WITH_FOLDER: &str =
    "agent = ? AND state = 'pending' AND +due IS NOT NULL AND folder IS NOT NULL ORDER BY +due, id";

/// A wake that this host has claimed, with all that its turn is told.
pub(crate) struct ClaimedWake {
    pub wake: WakeRecord,
    pub notes: String,
    pub task: Option<Task>,
    pub checklist: Vec<Item>,
}

impl Ledger {
    /// Claims the earliest due wake of each of `agents` that has none under way, and gives how long
    /// it is until the next is due. With each agent is whether it is moving. `wakeable` are the agents
    /// that have a runner, here and below.
    ///
    /// Each wake goes through `hold` at once, so that a caller who has gone away can release it.
    pub async fn claim<T: Send + 'static>(
        &self,
        mut agents: Vec<(String, bool)>,
        wakeable: Vec<String>,
        hold: impl Fn(ClaimedWake) -> T + Send + 'static,
    ) -> Result<(Vec<T>, Duration)> {
        self.write_sized(Size::Small, move |sql| {
            let host = sql.ledger.host_id()?;
            sql.recover(&host, &wakeable)?;
            let under_way = sql.all::<WakeRecord>("owner IS NOT NULL", [])?;
            agents.retain(|(agent, _)| under_way.iter().all(|other| other.agent != *agent));
            let (mut claimed, mut next) = (Vec::new(), Duration::MAX);
            for (agent, is_moving) in agents {
                let filter = if is_moving { NEXT_WITH_FOLDER } else { NEXT };
                let Some(mut wake) = sql.first::<WakeRecord>(filter, [agent])? else { continue };
                match wake.retry_ms.take().max(wake.due_ms).unwrap_or(0) - sql.now {
                    ahead @ 1.. => next = next.min(Duration::from_millis(ahead.unsigned_abs())),
                    _ => claimed.push(hold(sql.claim(wake, &host)?)),
                }
            }
            Ok((claimed, next))
        })
        .await
    }

    /// Those of `tenants` that have a wake pending.
    pub async fn with_wakes(&self, tenants: Vec<Tenant>) -> Result<Vec<Tenant>> {
        self.read(|sql| {
            let any = "SELECT 1 FROM main.wakes INDEXED BY wakes_by_time WHERE tenant = ? AND state = 'pending'";
            sql.run(any, |query| {
                let has_one = |it: Tenant| query.exists([it.key()]).map(|has| has.then_some(it)).transpose();
                tenants.into_iter().filter_map(has_one).collect()
            })
        })
        .await
    }

    /// Fails if the turn that was begun for `claimed` may not go on.
    pub async fn check_claim(&self, claimed: Arc<WakeRecord>) -> Result<()> {
        self.read(move |sql| sql.check_claim(&claimed)).await
    }

    /// Gives up this host's claim, whether or not the future is awaited. `failure` is why the turn did
    /// not end. With none, the try does not count. Gives the wake as that leaves it.
    pub fn release(
        &self,
        claimed: Arc<WakeRecord>,
        failure: Option<Error>,
        wakeable: Vec<String>,
    ) -> impl Future<Output = Result<WakeRecord>> + use<> {
        self.write_sized(Size::Small, move |sql| {
            let mut wake = sql.get(claimed.id)?;
            if !wake.is_claimed_as(&claimed) {
                return Ok(wake);
            }
            wake.owner = None;
            // A `wait` sets the attempts back to zero.
            let is_unfinished = wake.attempts > 0 && wake.state == WorkState::Pending;
            let most_deferrals =
                DEFERRALS_PER_TRY.saturating_mul(sql.limits.runner_attempts.saturating_sub(1));
            match failure {
                Some(error)
                    if is_unfinished
                        && error.code == ErrorCode::Busy
                        && wake.deferrals < most_deferrals =>
                {
                    let pause =
                        sql.limits.runner_back_off.saturating_mul(1 << wake.deferrals.min(9));
                    (wake.attempts, wake.interruptions) =
                        (wake.attempts - 1, wake.interruptions + 1);
                    (wake.deferrals, wake.retry_ms) =
                        (wake.deferrals + 1, Some(sql.now + millis(pause)));
                    wake.outcome = Some(clipped(&error.message, 4000).into_owned());
                }
                // Another try would do the work again, and be refused again.
                Some(error)
                    if wake.attempts >= sql.limits.runner_attempts
                        || error.code == ErrorCode::PermissionDenied =>
                {
                    sql.save(&mut wake)?;
                    return sql
                        .give_up(wake, &error.message, &wakeable)
                        .and_then(|()| sql.get(claimed.id));
                }
                Some(error) if is_unfinished => {
                    let factor = 4_u32.saturating_pow(wake.attempts - 1);
                    let pause = sql.limits.runner_back_off.saturating_mul(factor);
                    wake.retry_ms = Some(sql.now + millis(pause));
                    wake.outcome = Some(clipped(&error.message, 4000).into_owned());
                }
                None if is_unfinished => {
                    (wake.attempts, wake.outcome) = (wake.attempts - 1, None);
                    wake.interruptions += 1;
                }
                _ => {}
            }
            sql.save(&mut wake).map(|_| wake)
        })
    }

    /// Withdraws a wake, or the rest of its plan, and gives its agent. A host that is delivering it sees that, and stops the turn.
    pub async fn cancel(&self, id: String, wakeable: Vec<String>) -> Result<String> {
        self.write(move |sql| {
            let named =
                sql.named::<WakeRecord>(&id).ok().filter(|it| it.state == WorkState::Pending);
            let wake = named.map_or_else(|| sql.leading_wake(&id), Ok)?;
            if wake.state != WorkState::Pending {
                fail!(Conflict, "{id} has ended already.");
            }
            let (agent, why) = (wake.agent.clone(), format!("The operator cancelled {id}."));
            sql.post(wake.chat, Author::Host, why.clone())?;
            sql.end_wake(wake, WorkState::Cancelled, why, &wakeable).map(|()| agent)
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
        self.read(|sql| sql.all("target > 'approval-' AND target < 'approval.'", [])).await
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
            let is_up = |it: &WakeRecord| it.owner.as_ref().is_some_and(|host| sql.ledger.is_host_up(host));
            // A reminder is nothing that it waits for.
            let next = "agent = ? AND state = 'pending' AND body ->> 'reason' != 'reminder' ORDER BY due IS NULL, due, id";
            claimed.into_iter().find(is_up).map_or_else(|| sql.first(next, [&agent]), |it| Ok(Some(it)))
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
            self.first::<WakeRecord>("id = ? AND chain IS NOT ?", (first.number(), first))?,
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
        let number = self.save(&mut wake)?.number();
        if number % TIDY_EVERY == 0 {
            // The wakes of a chain that goes on are kept, since its length is counted from them.
            let old_wakes =
                "id < ? AND state != 'pending' AND owner IS NULL AND coalesce(chain, 'wake-' || id)
                NOT IN (SELECT chain FROM wakes WHERE chain IS NOT NULL AND state = 'pending')";
            self.remove::<WakeRecord>(old_wakes, [number - KEPT])?;
            self.remove::<Task>(
                "status != 'pending' AND id < (SELECT max(id) FROM tasks) - ?",
                [KEPT],
            )?;
            // Refusing rolls the insert back, so the next wake gets this number and is counted too.
            if self.count::<WakeRecord>("state = 'pending'", [])? > MAX_PENDING {
                fail!(
                    Busy,
                    "{MAX_PENDING} wakes are pending. The operator can deliver them, or cancel some."
                );
            }
        }
        Ok(wake)
    }

    fn claim(&self, mut wake: WakeRecord, host: &str) -> Result<ClaimedWake> {
        if let Some(target) = wake.target.take() {
            (wake.evidence, wake.watcher) =
                (Some(json!({ "timed_out": true, "waited_for": target })), None);
        }
        (wake.owner, wake.attempts) = (Some(host.to_owned()), wake.attempts + 1);
        wake.claimed_until_ms = Some(self.now + millis(self.limits.turn_timeout) + GRACE_MS);
        self.save(&mut wake)?;
        Ok(ClaimedWake {
            notes: self.account(&self.owner_of(&wake)?)?.notes,
            task: wake.task.map(|task| self.get(task)).transpose()?,
            checklist: self.checklist(wake.id.to_string())?.items,
            wake,
        })
    }

    pub fn check_claim(&self, claimed: &WakeRecord) -> Result<()> {
        let now = self.get(claimed.id)?;
        if now.state == WorkState::Cancelled {
            fail!(PermissionDenied, "The operator has cancelled this turn.");
        }
        if !now.is_claimed_as(claimed) {
            fail!(PermissionDenied, "This turn has had its time, and another host has taken over.");
        }
        Ok(())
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

    /// Frees the claims of hosts that have stopped or overrun, and wakes those who wait for a command
    /// that such a host ran.
    fn recover(&self, own: &str, wakeable: &[String]) -> Result<()> {
        let has_gone =
            |host: &Option<String>| host.as_ref().is_some_and(|host| !self.ledger.is_host_up(host));
        for mut wake in self.all::<WakeRecord>("owner IS NOT NULL AND owner != ?", [own])? {
            if has_gone(&wake.owner) || wake.claimed_until_ms.is_some_and(|until| until < self.now)
            {
                wake.owner = None;
                self.save(&mut wake)?;
                if wake.attempts >= self.limits.runner_attempts {
                    self.give_up(wake, "its host stopped", wakeable)?;
                }
            }
        }
        let watched = self.all::<WakeRecord>("watcher IS NOT NULL", [])?;
        watched.into_iter().filter(|wake| has_gone(&wake.watcher)).try_for_each(|wake| {
            let evidence = json!({ "id": wake.target, "status": "killed", "detail": "It ended with the host that ran it." });
            self.make_due(wake, evidence)
        })
    }

    fn give_up(&self, wake: WakeRecord, why: &str, wakeable: &[String]) -> Result<()> {
        let (WakeRecord { agent, id, .. }, why) = (&wake, clipped(why, 4000));
        let attempts = wake.attempts + wake.deferrals;
        let text =
            format!("`{agent}` could not take its turn for {id}, in {attempts} tries: {why}");
        if wake.state == WorkState::Pending {
            self.post(wake.chat, Author::Host, text.clone())?;
        }
        self.end_wake(wake, WorkState::Failed, text, wakeable)
    }

    /// Ends a wake and its task, and tells the agent that asked for it.
    pub fn end_wake(
        &self,
        mut wake: WakeRecord,
        state: WorkState,
        text: String,
        wakeable: &[String],
    ) -> Result<()> {
        if wake.state != WorkState::Pending {
            return Ok(());
        }
        (wake.state, wake.outcome, wake.target, wake.watcher) =
            (state, Some(text.clone()), None, None);
        self.save(&mut wake)?;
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
        if !wakeable.contains(&sender) {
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

//! The queue of wakes, from which any number of hosts deliver.
//!
//! A host claims a wake in one transaction, and the claim holds for as long as that host is up. So no
//! two deliver one, and one whose host was killed is delivered again.

use serde_json::{Value, json};

use super::standing::restored;
use super::{Agents, millis};
use crate::error::{Error, Result, fail};
use crate::gate::Grant;
use crate::store::{Author, Checklist, Errand, Id, Item, Ledger, Progress, Task, WakeReason};
use crate::text::clipped;

const MAX_PENDING: u32 = 250_000;
/// How many later wakes, or tasks, there are before one that has ended is forgotten.
const KEPT: i64 = 10_000;
/// The queue is counted and tidied at each wake whose number is a multiple of this.
const TIDY_EVERY: i64 = 1000;
const DUE: &str = "agent = ? AND state = 'pending' AND due <= ? ORDER BY due, id";
/// The `+` has SQLite go by the folder, and so past the many that are held.
const DUE_AND_ACCEPTED: &str =
    "agent = ? AND state = 'pending' AND +due <= ? AND folder IS NOT NULL ORDER BY +due, id";

/// A wake that this host has claimed, with all that its turn is told.
pub(crate) struct Briefing {
    pub errand: Errand,
    pub notes: String,
    pub task: Option<Task>,
    pub checklist: Vec<Item>,
}

impl Ledger<'_> {
    /// Refuses one more turn in a chain that has had its share.
    pub(super) fn lengthen(&self, chain: Option<Id<Errand>>, most: u32) -> Result<()> {
        let Some(first) = chain else { return Ok(()) };
        let links = self.all::<Errand>("chain = ? OR id = ?", (first, first.number()))?;
        if links.iter().map(|link| 1 + link.waits).sum::<u32>() >= most {
            fail!(
                BudgetExceeded,
                "This chain of turns starting turns has had its {most}. Finish, and say what is left; a new message starts a new chain."
            );
        }
        Ok(())
    }

    pub(super) fn enqueue(&self, mut errand: Errand, most_in_chain: u32) -> Result<Errand> {
        self.lengthen(errand.chain, most_in_chain)?;
        let number = self.save(&mut errand)?.number();
        if number % TIDY_EVERY == 0 {
            self.tidy(number)?;
            // A refusal gives the number back, so the next wake is counted too.
            if self.count::<Errand>("state = 'pending'", [])? > MAX_PENDING {
                fail!(
                    Busy,
                    "{MAX_PENDING} wakes are pending. The operator can deliver them, or cancel some."
                );
            }
        }
        Ok(errand)
    }

    /// Forgets what ended long ago, but for the links of a chain that goes on, which are its count.
    fn tidy(&self, latest: i64) -> Result<()> {
        let old_wakes = "id < ? AND state != 'pending' AND owner IS NULL
            AND coalesce(chain, body ->> 'id')
                NOT IN (SELECT chain FROM wakes WHERE chain IS NOT NULL AND state = 'pending')";
        self.remove::<Errand>(old_wakes, [latest - KEPT])?;
        let old_tasks = "status != 'pending' AND id < (SELECT max(id) FROM tasks) - ?";
        self.remove::<Task>(old_tasks, [KEPT])
    }

    /// Makes a wake due, now that its target has ended.
    pub(super) fn fire(&self, mut errand: Errand, evidence: Value) -> Result<()> {
        (errand.due_ms, errand.evidence) = (Some(self.now), Some(evidence));
        (errand.target, errand.watcher) = (None, None);
        self.save(&mut errand).map(drop)
    }
}

impl Agents {
    /// Claims the earliest due wake of each of `agents` that is not having one delivered already.
    pub fn claim(&self, agents: &[String]) -> Result<Vec<Briefing>> {
        let host = self.host_id()?;
        let mut free = Vec::new();
        for agent in agents {
            match self.try_to_move(agent) {
                Ok(has_moved) => free.push((agent, has_moved)),
                Err(error) => tracing::debug!("{}", error.message),
            }
        }
        let wakeable = self.directory.wakeable()?;
        self.ledger(|ledger| {
            self.recover(ledger, &wakeable)?;
            let busy = ledger.all::<Errand>("owner IS NOT NULL", [])?;
            let mut claimed = Vec::new();
            free.retain(|(agent, _)| busy.iter().all(|other| other.agent != **agent));
            for (agent, has_moved) in free {
                let filter = if has_moved { DUE } else { DUE_AND_ACCEPTED };
                let Some(mut errand) = ledger.first::<Errand>(filter, (agent, ledger.now))? else {
                    continue;
                };
                if let Some(target) = errand.target.take() {
                    (errand.evidence, errand.watcher) =
                        (Some(json!({ "timed_out": true, "waited_for": target })), None);
                }
                (errand.owner, errand.attempts) = (Some(host.clone()), errand.attempts + 1);
                ledger.save(&mut errand)?;
                claimed.push(Briefing {
                    notes: ledger.account(agent)?.notes,
                    task: errand.task.map(|task| ledger.get(task)).transpose()?,
                    checklist: ledger.checklist(errand.id.to_string())?.items,
                    errand,
                });
            }
            Ok(claimed)
        })
    }

    /// Takes up what hosts that have gone were delivering or watching.
    fn recover(&self, ledger: &Ledger<'_>, wakeable: &[String]) -> Result<()> {
        let has_gone =
            |host: &Option<String>| host.as_ref().is_some_and(|host| !self.store.has_pulse(host));
        for mut errand in ledger
            .all::<Errand>("owner IS NOT NULL", [])?
            .into_iter()
            .filter(|errand| has_gone(&errand.owner))
        {
            errand.owner = None;
            ledger.save(&mut errand)?;
            if errand.attempts >= self.limits.runner_attempts {
                self.give_up(ledger, errand, "its host stopped", wakeable)?;
            }
        }
        for errand in ledger
            .all::<Errand>("watcher IS NOT NULL", [])?
            .into_iter()
            .filter(|errand| has_gone(&errand.watcher))
        {
            let evidence = json!({ "id": errand.target, "status": "killed", "detail": "It ended with the host that ran it." });
            ledger.fire(errand, evidence)?;
        }
        Ok(())
    }

    /// What both the wake's origin and the agent have now.
    pub fn grant_for(&self, errand: &Errand) -> Result<Grant> {
        let mut grant = self.current_grant(&errand.agent)?;
        if let Some(folder) = &errand.folder {
            // A folder that was taken from the agent is not given back by a wake.
            grant.workspace = restored(folder).filter(|_| grant.workspace.is_some());
        }
        (grant.follows_access, grant.follows_folder) = (false, false);
        let grant = if errand.is_planning { grant.planning(true) } else { grant };
        Ok(errand.ceiling.iter().fold(grant, |grant, ceiling| ceiling.limit(grant)))
    }

    /// Gives up this host's claim. `failure` is why the turn did not end, and with none that try does not count.
    pub fn release(&self, claimed: Id<Errand>, failure: Option<&Error>) -> Result<()> {
        let wakeable = self.directory.wakeable().unwrap_or_default();
        self.change(|ledger| {
            let mut errand = ledger.get(claimed)?;
            errand.owner = None;
            match failure {
                Some(error) if errand.attempts >= self.limits.runner_attempts => {
                    ledger.save(&mut errand)?;
                    return self.give_up(ledger, errand, &error.message, &wakeable);
                }
                // A wait has begun the count again.
                Some(error) if errand.attempts > 0 && errand.state == Progress::Pending => {
                    let pause = self
                        .limits
                        .runner_back_off
                        .saturating_mul(4_u32.saturating_pow(errand.attempts - 1));
                    (errand.due_ms, errand.outcome) = (
                        Some(ledger.now + millis(pause)),
                        Some(clipped(&error.message, 4000).into_owned()),
                    );
                }
                _ => errand.attempts = errand.attempts.saturating_sub(1),
            }
            ledger.save(&mut errand).map(drop)
        })
    }

    fn give_up(
        &self,
        ledger: &Ledger<'_>,
        errand: Errand,
        why: &str,
        wakeable: &[String],
    ) -> Result<()> {
        let Errand { agent, id, attempts, .. } = &errand;
        let text = format!(
            "`{agent}` could not take its turn for {id}, in {attempts} tries: {}",
            clipped(why, 4000)
        );
        if errand.state == Progress::Pending {
            ledger.post(errand.chat, Author::Host, text.clone())?;
        }
        self.conclude(ledger, errand, Progress::Failed, text, wakeable)
    }

    /// Ends an errand and its task, and tells the agent that asked for it.
    pub(super) fn conclude(
        &self,
        ledger: &Ledger<'_>,
        mut errand: Errand,
        state: Progress,
        text: String,
        wakeable: &[String],
    ) -> Result<()> {
        if errand.state != Progress::Pending {
            return Ok(());
        }
        (errand.state, errand.outcome, errand.target, errand.watcher) =
            (state, Some(text.clone()), None, None);
        ledger.save(&mut errand)?;
        ledger.remove::<Checklist>("subject = ?", [errand.id])?;
        if let Some(task) = errand.task {
            self.end_task(ledger, task, state, &text)?;
        }
        let Some(mut call) = errand.call else { return Ok(()) };
        let (Author::Agent(sender), Some((chat, ceiling))) = (call.author, call.sender.take())
        else {
            return Ok(());
        };
        call.author =
            if state == Progress::Completed { Author::Agent(errand.agent) } else { Author::Host };
        (call.text, call.attachments) = (text, Vec::new());
        if chat != errand.chat {
            ledger.post(chat, call.author.clone(), call.text.clone())?;
        }
        let chain = errand.chain.or(Some(errand.id));
        if !wakeable.contains(&sender) {
            return Ok(());
        }
        if let Err(error) = ledger.lengthen(chain, self.limits.chain_turns) {
            let notice = format!("`{sender}` was not woken for this reply. {}", error.message);
            return ledger.post(chat, Author::Host, notice).map(drop);
        }
        let reply = Errand {
            agent: sender,
            chat,
            reason: WakeReason::Reply,
            due_ms: Some(ledger.now),
            call: Some(call),
            evidence: Some(
                json!({ "call_id": errand.id, "chat_id": errand.chat, "status": state }),
            ),
            ceiling: Some(ceiling),
            has_own_folder: errand.reply_folder.is_some(),
            folder: errand.reply_folder,
            chain,
            ..Errand::default()
        };
        ledger.enqueue(reply, u32::MAX).map(drop)
    }

    /// Whether a host that is up has claimed it.
    pub(super) fn is_claimed(&self, errand: &Errand) -> bool {
        errand.owner.as_ref().is_some_and(|host| self.store.has_pulse(host))
    }

    pub fn was_cancelled(&self, wake: Id<Errand>) -> Result<bool> {
        self.ledger(|ledger| Ok(ledger.get(wake)?.state == Progress::Cancelled))
    }

    /// The host that is delivering it, if one is, sees that and stops its turn.
    pub fn cancel(&self, id: &str) -> Result<()> {
        let wakeable = self.directory.wakeable()?;
        let agent = self.change(|ledger| {
            let errand: Errand = ledger.named(id)?;
            if errand.state != Progress::Pending {
                fail!(Conflict, "{id} has ended already.");
            }
            let agent = errand.agent.clone();
            let why = format!("The operator cancelled {id}.");
            self.conclude(ledger, errand, Progress::Cancelled, why, &wakeable).map(|()| agent)
        })?;
        self.try_to_move(&agent).map(drop)
    }
}

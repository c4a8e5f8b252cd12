//! Sleeping until something happens, and being reminded.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::standing::stored;
use super::{Agents, Conduct, blocking, check_text, millis, shown_time};
use crate::error::{Result, fail};
use crate::gate::{Act, Ceiling, Permit};
use crate::shell::{Process, Shell, Status};
use crate::store::{Errand, Id, Ledger, Progress, Task, WakeReason};
use crate::text::{clipped, tail};

const MAX_NOTE_CHARACTERS: usize = 1500;
const QUOTED_BYTES: usize = 4000;
const LOOK_PERIOD: Duration = Duration::from_secs(1);

/// What a `wait` leaves for the turn that follows it.
struct Sleep {
    /// At most.
    time: Duration,
    note: String,
    ceiling: Ceiling,
}

pub(crate) enum Target {
    Time,
    Task(String),
    Job(String),
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Waited {
    /// `waiting`, and the turn has ended; `met`, and it goes on; or for a reminder `scheduled`.
    status: &'static str,
    /// What had become of a target that was met already.
    #[serde(skip_serializing_if = "Option::is_none")]
    evidence: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wake_id: Option<String>,
    /// When you are woken at the latest.
    #[serde(skip_serializing_if = "Option::is_none")]
    due: Option<String>,
    /// Why the wake may not come.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

impl Waited {
    fn met(evidence: Value) -> Self {
        Self { status: "met", evidence: Some(evidence), wake_id: None, due: None, warning: None }
    }

    fn set(status: &'static str, errand: &Errand, agents: &Agents) -> Self {
        let (wake_id, due) = (Some(errand.id.to_string()), errand.due_ms.map(shown_time));
        Self { status, evidence: None, wake_id, due, warning: agents.without_runner(&errand.agent) }
    }
}

/// How a command ended.
fn ending_of(process: &Process) -> Value {
    let mut evidence = json!({ "id": process.id, "command": clipped(&process.command, 500), "status": Status::Failed });
    if let Ok(report) = process.report() {
        let output = tail((report.stdout + &report.stderr).trim_end(), QUOTED_BYTES).to_owned();
        (evidence["status"], evidence["exit_code"]) =
            (json!(report.status), json!(report.exit_code));
        (evidence["output"], evidence["spool_id"]) = (json!(output), json!(report.spool_id));
    }
    evidence
}

impl Conduct {
    /// `time` is how long to sleep, or to wait for the target at most.
    pub async fn wait(
        self: &Arc<Self>,
        permit: &Permit<Act>,
        (target, time): (Target, Duration),
        note: String,
        shell: &Shell,
    ) -> Result<Waited> {
        check_text("note", &note, MAX_NOTE_CHARACTERS)?;
        let sleep = Sleep { time, note, ceiling: permit.ceiling() };
        let id = match target {
            Target::Time if time.is_zero() => return Ok(Waited::met(json!({ "after": 0 }))),
            Target::Time => {
                return blocking(self, move |conduct| Ok(conduct.sleep(sleep, |_, _| Ok(()))?.1))
                    .await;
            }
            Target::Task(id) => {
                return blocking(self, move |conduct| conduct.wait_for_task(&id, sleep)).await;
            }
            Target::Job(id) => id,
        };
        permit.extend_to_jobs(&id)?;
        let process = shell.process(permit, &id).or_else(|_| shell.job(permit, &id))?;
        if process.status() != Status::Running {
            return Ok(Waited::met(ending_of(&process)));
        }
        // Before the turn is seen to end, which would end the job too.
        let carried = shell.carry_over(&process);
        let (conduct, runtime) = (self.clone(), tokio::runtime::Handle::current());
        blocking(self, move |_| {
            let host = conduct.agents.host_id()?;
            let (errand, waited) = conduct.sleep(sleep, |_, errand| {
                (errand.target, errand.watcher) = (Some(id), Some(host));
                Ok(())
            })?;
            runtime.spawn(watch(conduct.agents.clone(), errand, process, carried));
            Ok(waited)
        })
        .await
    }

    fn wait_for_task(&self, id: &str, sleep: Sleep) -> Result<Waited> {
        let task: Task = self.agents.ledger(|ledger| ledger.named(id))?;
        if task.status != Progress::Pending {
            return Ok(Waited::met(task.evidence_for(self.agent())));
        }
        let own =
            self.task().map(|own| self.agents.ledger(|ledger| ledger.get(own))).transpose()?;
        if own.is_some_and(|own| own.holds_up(&task)) {
            fail!(
                BadRequest,
                "{id} cannot end before this turn's own task, so the wait would never end. Do that task, and finish."
            );
        }
        let aim = |ledger: &Ledger<'_>, errand: &mut Errand| {
            match ledger.get(task.id)? {
                Task { status: Progress::Pending, .. } => errand.target = Some(task.id.to_string()),
                ended => {
                    (errand.due_ms, errand.evidence) =
                        (Some(ledger.now), Some(ended.evidence_for(self.agent())))
                }
            }
            Ok(())
        };
        Ok(self.sleep(sleep, aim)?.1)
    }

    /// Ends the turn, and sets its errand, or a new one, to go on later.
    fn sleep(
        &self,
        Sleep { time, note, ceiling }: Sleep,
        aim: impl FnOnce(&Ledger<'_>, &mut Errand) -> Result<()>,
    ) -> Result<(Id<Errand>, Waited)> {
        let has_own_folder = self.own_folder()?.is_some();
        let errand = self.end_with(|ledger| {
            let fresh = Errand { has_own_folder, ..self.follow_up(ledger, ceiling)? };
            ledger.lengthen(fresh.chain, self.agents.limits.chain_turns)?;
            let own = self.errand_now(ledger)?;
            let mut errand = match own.filter(|errand| errand.state == Progress::Pending) {
                Some(own) => Errand {
                    waits: own.waits + 1,
                    attempts: 0,
                    evidence: None,
                    outcome: None,
                    question: None,
                    ceiling: fresh.ceiling,
                    folder: fresh.folder,
                    ..own
                },
                None => fresh,
            };
            (errand.reason, errand.note, errand.due_ms) =
                (WakeReason::Wait, Some(note), Some(ledger.now + millis(time)));
            aim(ledger, &mut errand)?;
            let errand = ledger.enqueue(errand, u32::MAX)?;
            self.hand_on_checklist(ledger, errand.id).map(|()| errand)
        })?;
        Ok((errand.id, Waited::set("waiting", &errand, &self.agents)))
    }

    /// The turn's folder, if it is not the agent's. A wake for which this is none goes where the agent does.
    pub(super) fn own_folder(&self) -> Result<Option<String>> {
        if let Some(errand) = &self.errand {
            return Ok(errand.folder.clone().filter(|_| errand.has_own_folder));
        }
        let [own, agents] = [&self.folder, &self.agents.current_grant(self.agent())?.workspace]
            .map(|folder| stored(folder.as_deref()));
        Ok((own != agents).then_some(own))
    }

    fn schedule(
        &self,
        ceiling: Ceiling,
        complete: impl FnOnce(Errand, i64) -> Errand,
    ) -> Result<Errand> {
        let folder = self.own_folder()?;
        self.agents.change(|ledger| {
            let usual = Errand {
                has_own_folder: folder.is_some(),
                folder,
                ..self.follow_up(ledger, ceiling)?
            };
            ledger.enqueue(complete(usual, ledger.now), self.agents.limits.chain_turns)
        })
    }

    pub fn remind(&self, permit: &Permit<Act>, time: Duration, note: String) -> Result<Waited> {
        check_text("note", &note, MAX_NOTE_CHARACTERS)?;
        let errand = self.schedule(permit.ceiling(), |errand, now| Errand {
            reason: WakeReason::Reminder,
            due_ms: Some(now + millis(time)),
            note: Some(note),
            ..errand
        })?;
        Ok(Waited::set("scheduled", &errand, &self.agents))
    }

    /// Has the agent woken when a background process ends. Gives why that may not happen.
    pub async fn notify(
        self: &Arc<Self>,
        permit: &Permit<Act>,
        process: Arc<Process>,
    ) -> Result<Option<String>> {
        let (target, ceiling) = (Some(process.id.clone()), permit.ceiling());
        let errand = blocking(self, |conduct| {
            let watcher = Some(conduct.agents.host_id()?);
            conduct.schedule(ceiling, |errand, _| Errand {
                reason: WakeReason::Process,
                target,
                watcher,
                ..errand
            })
        });
        tokio::spawn(watch(self.agents.clone(), errand.await?.id, process, ()));
        Ok(self.agents.without_runner(self.agent()))
    }
}

/// Fires a wake when its command ends. `held` lasts until then, or until the wake's work has ended.
fn watch(
    agents: Arc<Agents>,
    errand: Id<Errand>,
    process: Arc<Process>,
    held: impl Send,
) -> impl Future<Output = ()> {
    // A host that is dropped ends its commands, so this must not keep it.
    let agents = Arc::downgrade(&agents);
    async move {
        let is_open = move |agents: &Agents| {
            let filter = "id = ? AND state = 'pending'";
            agents.ledger(|ledger| ledger.count::<Errand>(filter, [errand.number()]))
        };
        while tokio::time::timeout(LOOK_PERIOD, process.ended()).await.is_err() {
            let Some(agents) = agents.upgrade() else { return };
            if let Ok(0) = blocking(&agents, is_open).await {
                return;
            }
        }
        drop(held);
        let Some(agents) = agents.upgrade() else { return };
        let fire = move |agents: &Agents| {
            agents.change(|ledger| match ledger.get(errand)? {
                errand if errand.target.as_ref() == Some(&process.id) => {
                    ledger.fire(errand, ending_of(&process))
                }
                _ => Ok(()),
            })
        };
        if let Err(error) = blocking(&agents, fire).await {
            tracing::warn!("{errand} will come late. {}", error.message);
        }
    }
}

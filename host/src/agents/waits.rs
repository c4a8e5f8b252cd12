//! Sleeping until something happens, and being reminded.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use turnbox_gate::{ErrorCode, Permit, Result, clipped, error, fail, need};

use super::{AgentTurn, Agents, check_text};
use crate::shell::{Process, Shell, Status};
use crate::store::{Ledger, Sleep, Task, WakeReason, WakeRecord, WakeWhen, WorkState, shown_time};

const MAX_NOTE_CHARACTERS: usize = 1500;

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
    /// What the operator can cancel it by.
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

    fn set(status: &'static str, wake: &WakeRecord, agents: &Agents) -> Self {
        let (wake_id, due) = (Some(wake.id.to_string()), wake.due_ms.map(shown_time));
        Self { status, evidence: None, wake_id, due, warning: agents.without_runner(&wake.agent) }
    }
}

/// How a command ended.
fn ending_of(process: &Process) -> Value {
    let mut evidence = json!({ "id": process.id, "command": clipped(&process.command, 500), "status": Status::Failed });
    if let Ok((status, exit_code, _)) = process.progress() {
        (evidence["status"], evidence["exit_code"]) = (json!(status), json!(exit_code));
        evidence["output"] = json!(process.last_output().trim_end());
        evidence["spool_id"] = json!(process.spool_id());
    }
    evidence
}

impl AgentTurn {
    /// `time` is how long to sleep, or to wait for the target at most.
    pub async fn wait(
        &self,
        permit: &Permit<need::Defer>,
        (target, time): (Target, Duration),
        note: String,
        shell: &Shell,
    ) -> Result<Waited> {
        check_text("note", &note, MAX_NOTE_CHARACTERS)?;
        let (until, command) = match target {
            Target::Time if time.is_zero() => return Ok(Waited::met(json!({ "after": 0 }))),
            Target::Time => (WakeWhen::Time, None),
            Target::Task(id) => match self.ledger().task(id).await? {
                task if task.status != WorkState::Pending => {
                    return Ok(Waited::met(task.evidence_for(self.agent())));
                }
                task => (self.check_can_end(&task).await.map(|()| WakeWhen::Task(task.id))?, None),
            },
            Target::Job(id) => {
                let permit = permit.extend(need::Supervise, &id)?;
                let process = shell.process(&permit, &id).or_else(|_| shell.job(&permit, &id))?;
                if process.status() != Status::Running {
                    return Ok(Waited::met(ending_of(&process)));
                }
                // Before the turn is seen to end, which would end the job too.
                (WakeWhen::Command(id), Some((shell.carry_over(&process), process)))
            }
        };
        let (from, agents) = (self.sender(permit.ceiling()).await?, self.agents.clone());
        // In a task, so that a wake which has been stored is watched for even if this call is dropped.
        let sleep = tokio::spawn(async move {
            let sleep = Sleep { until, time: Some(time), note: Some(note) };
            let wake = agents.ledger.sleep(from, sleep).await?;
            if let Some((kept_alive, process)) = command {
                tokio::spawn(watch(agents.ledger.clone(), wake.clone(), process, kept_alive));
            }
            Ok(Waited::set("waiting", &wake, &agents))
        });
        sleep.await.map_err(|_| error!(Cancelled, "The host is shutting down."))?
    }

    async fn check_can_end(&self, task: &Task) -> Result<()> {
        if let Some(own) = self.actor.task()
            && self.ledger().task(own.to_string()).await?.holds_up(task)
        {
            fail!(
                BadRequest,
                "{} cannot end before this turn's own task, so the wait would never end. Do that task, and finish.",
                task.id
            );
        }
        Ok(())
    }

    pub async fn remind(
        &self,
        permit: &Permit<need::Defer>,
        time: Duration,
        note: String,
    ) -> Result<Waited> {
        check_text("note", &note, MAX_NOTE_CHARACTERS)?;
        let from = self.sender(permit.ceiling()).await?;
        let sleep = Sleep { until: WakeWhen::Time, time: Some(time), note: Some(note) };
        let wake = self.ledger().schedule(from, WakeReason::Reminder, sleep).await?;
        Ok(Waited::set("scheduled", &wake, &self.agents))
    }

    /// Has the agent woken when a background process ends. Gives why that may not happen.
    pub async fn notify(
        &self,
        permit: &Permit<need::RunCommand>,
        process: Arc<Process>,
    ) -> Result<Option<String>> {
        let sleep = Sleep { until: WakeWhen::Command(process.id.clone()), time: None, note: None };
        let from = self.sender(permit.ceiling()).await?;
        let wake = self.ledger().schedule(from, WakeReason::Process, sleep).await?;
        tokio::spawn(watch(self.ledger().clone(), wake, process, ()));
        Ok(self.agents.without_runner(self.agent()))
    }
}

/// Makes a wake due when its command ends. `held` lasts until then, or until the wake is withdrawn.
async fn watch(ledger: Ledger, wake: WakeRecord, process: Arc<Process>, held: impl Send) {
    let (mut changes, wake) = (ledger.subscribe_to(&wake.agent), wake.id);
    // With the lease, other hosts do not take the command for killed before its end is written.
    let _lease = ledger.lease().await;
    let withdrawn = async {
        while ledger.is_pending(wake).await != Ok(false) {
            changes.settled().await;
        }
    };
    tokio::select! {
        () = withdrawn => return,
        () = process.ended() => drop(held),
    }
    let write = || ledger.target_ended(wake, process.id.clone(), ending_of(&process));
    let Err(error) = write().await else { return };
    tracing::warn!("{wake} will come late. {}", error.message);
    while write().await.is_err_and(|it| matches!(it.code, ErrorCode::Busy | ErrorCode::Unavailable))
    {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

//! A woken turn sleeps until the operator has answered its question.

use serde_json::json;
use turnbox_gate::{Ceiling, Result};

use super::{AgentTurn, Agents};
use crate::store::{Answer, Sleep, WakeReason, WakeWhen};

const NOTE: &str = "A call of yours waited for the operator's approval. If the answer below has a `run_id`, call resume_run with that, \
    whether it is yes or no. Otherwise make the call again if it is approved, and go on without it if not.";

impl AgentTurn {
    /// Ends a woken turn. Gives what its agent must then be told.
    pub async fn sleep_until_answered(&self, approvals: Vec<String>) -> Option<&'static str> {
        if self.actor.wake.is_none() || approvals.is_empty() {
            return None;
        }
        let (ceiling, time) = (
            Ceiling::of(&self.actor.authority.now()),
            Some(self.agents.workspaces.limits.pause_timeout),
        );
        for id in approvals {
            let sleep = Sleep { until: WakeWhen::Approval(id), time, note: Some(NOTE.to_owned()) };
            let from = self.sender(ceiling.clone()).await.ok()?;
            match self.actor.authority.has_ended() {
                false => self.ledger().sleep(from, sleep).await.ok()?,
                true => self.ledger().schedule(from, WakeReason::Wait, sleep).await.ok()?,
            };
        }
        // The answer may have come already.
        let _ = self.agents.wake_the_answered().await;
        Some(" This turn has ended, and you are woken with the answer.")
    }
}

impl Agents {
    pub async fn wake_the_answered(&self) -> Result<()> {
        let waiting = self.ledger.waiting_for_approvals().await?;
        let ids: Vec<_> = waiting.iter().filter_map(|wake| wake.target.clone()).collect();
        if ids.is_empty() {
            return Ok(());
        }
        for Answer { id, is_yes, reason, run_id } in
            self.with_runs(move |store| store.answers(&ids)).await?
        {
            let evidence = json!({ "approval_id": id, "answer": if is_yes { "approved" } else { "denied" }, "reason": reason, "run_id": run_id });
            for wake in waiting.iter().filter(|wake| wake.target.as_ref() == Some(&id)) {
                self.ledger.target_ended(wake.id, id.clone(), evidence.clone()).await?;
            }
        }
        Ok(())
    }
}

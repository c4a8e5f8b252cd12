//! The runs that a host has kept, and the questions that wait for its operator.

use serde_json::json;
use turnbox_core::Outcome;
use turnbox_gate::{Attempt, Remembered, Result, error, need};

use super::{Host, Turn};
use crate::agents::check_text;
use crate::runs::RESUME_RUN;
use crate::store::{PendingApproval, RunDetails, RunFilter, RunSummary};

const MAX_REASON_CHARACTERS: usize = 2000;

/// Each of these sees every process on the state folder, and fails if an id is unknown or that folder cannot be used.
impl Host {
    /// Lists the runs and direct calls that [are kept](crate::HostBuilder::keep_runs), newest first.
    pub async fn runs(&self, filter: RunFilter) -> Result<Vec<RunSummary>> {
        self.0.agents.with_runs(|store| store.list(filter)).await
    }

    /// Gives all that is kept of one.
    pub async fn run(&self, run_id: &str) -> Result<(RunSummary, RunDetails)> {
        let id = run_id.to_owned();
        self.0.agents.with_runs(move |store| store.get(&id)).await
    }

    /// Lists up to `limit` of the questions that [wait](turnbox_gate::Grant::pause_unattended), oldest first.
    pub async fn approvals(&self, limit: u32) -> Result<Vec<PendingApproval>> {
        self.0.agents.with_runs(move |store| store.pending(None, limit)).await
    }

    /// Answers one with yes, and wakes a durable agent that sleeps for it. With `is_for_always` it is
    /// remembered, as by [`Decision::Always`](crate::Decision::Always). A second answer is a `conflict`.
    pub async fn approve(&self, approval_id: &str, is_for_always: bool) -> Result<PendingApproval> {
        let approval = self.answer(approval_id, true, None).await?;
        if is_for_always {
            let mut exactly = approval.request.clone();
            exactly.input.clone_from(&approval.exact_input);
            let kept = self.0.agents.ledger.add(&exactly).await;
            kept.map_err(|it| {
                it.code.because(format!("It is approved, and only once. {}", it.message))
            })?;
        }
        Ok(approval)
    }

    /// Answers one with no, likewise. The agent is told the `reason`.
    pub async fn deny(&self, approval_id: &str, reason: Option<&str>) -> Result<PendingApproval> {
        let reason = reason.map(str::trim).filter(|text| !text.is_empty());
        reason.iter().try_for_each(|text| check_text("reason", text, MAX_REASON_CHARACTERS))?;
        self.answer(approval_id, false, reason.map(Into::into)).await
    }

    async fn answer(
        &self,
        id: &str,
        is_yes: bool,
        reason: Option<String>,
    ) -> Result<PendingApproval> {
        let (agents, id) = (&self.0.agents, id.to_owned());
        let approval =
            agents.with_runs(move |store| store.answer(&id, is_yes, reason.as_deref())).await?;
        if let Err(error) = agents.wake_the_answered().await {
            tracing::warn!("its agent will be woken late. {}", error.message);
        }
        Ok(approval)
    }
}

impl Turn {
    /// Goes on with a paused run of this agent's in this workspace, under this turn's grant, and gives
    /// the whole run's outcome. No effect is repeated. A failure to go on is in the outcome.
    pub async fn resume(&self, run_id: &str) -> Outcome {
        let outcome = self.call(RESUME_RUN, json!({ "run_id": run_id })).await;
        let read =
            |value| serde_json::from_value(value).map_err(|cause| error!(Internal, "{cause}"));
        outcome.and_then(read).unwrap_or_else(Outcome::from)
    }

    /// Runs a [recorded](turnbox_gate::Grant::record) script again, or `code` in its place, with the answers
    /// that it was given. Nothing is done, and only a secret file that the run read is read again.
    ///
    /// # Errors
    ///
    /// If the run has no record; and as `conflict`, at the first call that differs from that.
    pub async fn replay(&self, run_id: &str, code: Option<&str>) -> Result<Outcome> {
        let permit =
            self.gate.for_operator().permit(need::RunCode, Attempt::new("replay", run_id))?;
        self.scope.clone().replay(permit, run_id.to_owned(), code.map(Into::into)).await
    }
}

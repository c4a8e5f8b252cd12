//! Running a script in a turn: for the first time, on from a pause, or again from its record.

use std::sync::Arc;

use turnbox_core::record::Past;
use turnbox_core::{Outcome, Script};
use turnbox_gate::{Error, Permit, Result, error, need};

use super::Scope;
use crate::runs::{Following, LiveRun, RUN_CODE};

impl Scope {
    pub(super) async fn run_afresh(
        self: Arc<Self>,
        permit: Permit<need::RunCode>,
        script: Script,
    ) -> Outcome {
        let run = LiveRun::of(&permit);
        let mut outcome = self.evaluate(permit, script, run.as_ref().map(|run| (run, None))).await;
        self.conclude(run, &mut outcome).await;
        outcome
    }

    async fn evaluate(
        self: &Arc<Self>,
        permit: Permit<need::RunCode>,
        script: Script,
        run: Option<(&Arc<LiveRun>, Option<Past>)>,
    ) -> Outcome {
        let record = run.map(|(run, past)| (run.recording(), past));
        self.isolates.run(permit, self.workspace.clone(), Some(self.clone()), script, record).await
    }

    async fn conclude(&self, run: Option<Arc<LiveRun>>, outcome: &mut Outcome) {
        if !outcome.changes.is_empty() {
            self.note_change();
        }
        let Some(run) = run else { return };
        let questions = run.end_script(outcome).await;
        if let Some(notice) = self.agent_turn.sleep_until_answered(questions).await {
            outcome
                .error
                .iter_mut()
                .filter(|it| it.approval_id.is_some())
                .for_each(|it| it.message += notice);
        }
    }

    /// A failure to go on is in the outcome, and leaves the run as it was.
    pub async fn resume(self: Arc<Self>, permit: Permit<need::RunCode>, run_id: String) -> Outcome {
        let failed = |error: Error| {
            let mut outcome = Outcome::from(error);
            outcome.run_id = Some(turnbox_gate::clipped(&run_id, 80).into_owned());
            outcome
        };
        let folder = self.agent_turn.actor.folder.as_deref();
        let (Following { run, script, past, denial }, _claim) =
            match self.runs.resume(run_id.clone(), &self.authority, folder, &self.span).await {
                Ok(claimed) => claimed,
                Err(error) => {
                    self.agent_turn
                        .sleep_until_answered(
                            error.approval_id.iter().map(ToString::to_string).collect(),
                        )
                        .await;
                    return failed(error);
                }
            };
        let mut outcome = self
            .evaluate(
                permit.going_on(RUN_CODE, run.clone(), denial),
                script,
                Some((&run, Some(past))),
            )
            .await;
        if let Some(error) = run.failure_to_go_on(&outcome) {
            return failed(error);
        }
        self.conclude(Some(run), &mut outcome).await;
        outcome
    }

    /// `code` is run in place of the script's own.
    pub async fn replay(
        self: Arc<Self>,
        permit: Permit<need::RunCode>,
        run_id: String,
        code: Option<String>,
    ) -> Result<Outcome> {
        let (Following { run, mut script, past, .. }, recorded) =
            self.runs.replay(run_id.clone(), &self.authority).await?;
        let is_same_code = code.is_none();
        script.code = code.or(script.code);
        let mut outcome = self
            .evaluate(
                permit.going_on(RUN_CODE, run.clone(), None),
                script,
                Some((&run, Some(past))),
            )
            .await;
        run.divergence().map_or(Ok(()), Err)?;
        if let Some(recorded) = recorded {
            let ending =
                |it: &Outcome| (it.value.clone(), it.error.as_ref().map(|error| error.code));
            if is_same_code && ending(&outcome) != ending(&recorded) {
                return Err(error!(
                    Conflict,
                    "{run_id} made the same calls again, and ended otherwise. Its limits, or turnbox's version, may differ."
                ));
            }
            // A run that has paused has no end in its record.
            if outcome.error.as_ref().is_some_and(|error| error.approval_id.is_some()) {
                (outcome.calls, outcome.changes, outcome.warnings) =
                    (recorded.calls, recorded.changes, recorded.warnings);
            }
        }
        outcome.run_id = Some(run_id);
        Ok(outcome)
    }
}

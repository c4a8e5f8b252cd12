//! Taking up a run from its record: to go on with it, or only to see it again.

use std::path::Path;
use std::sync::Arc;

use serde_json::value::RawValue;
use tracing::Span;
use turnbox_core::record::{Past, Then};
use turnbox_core::{Outcome, Script};
use turnbox_gate::{Authority, Denial, ErrorCode, Result, clipped, error, fail, hint};

use super::live::{Phase, State};
use super::questions::{pending, said_no};
use super::recording::bytes_of;
use super::{LiveRun, RUN_CODE, Runs, is_withheld};
use crate::store::{Claimed, RunDetails, RunStatus, RunSummary};

const MAX_RESULT_BYTES: usize = 16 << 10;

/// A run that is about to follow its record.
pub(crate) struct Following {
    pub run: Arc<LiveRun>,
    pub script: Script,
    pub past: Past,
    pub denial: Option<Denial>,
}

/// This host's hold on a run. Dropping it puts the run back as it was, unless that has gone on.
pub(crate) struct Claim(Arc<LiveRun>, RunStatus);

impl Drop for Claim {
    fn drop(&mut self) {
        let Self(run, was) = self;
        if run.state.lock().phase != Phase::Following {
            return run.interrupt();
        }
        run.leave_as_it_was();
        if let Err(error) = run.runs.store.release(&run.id, *was) {
            tracing::warn!("{} stays with this host until it stops. {}", run.id, error.message);
        }
    }
}

impl LiveRun {
    /// Why it did not get past its record, if it did not. `outcome` is how its script ended.
    pub fn failure_to_go_on(&self, outcome: &Outcome) -> Option<turnbox_gate::Error> {
        let state = self.state.lock();
        let own = outcome.error.as_ref().map(|it| it.code.because(&it.message));
        let unknown = || error!(Internal, "{} could not go on. Please report this.", self.id);
        (state.phase == Phase::Following)
            .then(|| state.failure_to_follow.clone().or(own).unwrap_or_else(unknown))
    }

    /// For a replay: where it left its record, if it did.
    pub fn divergence(&self) -> Option<turnbox_gate::Error> {
        self.state.lock().failure_to_follow.clone()
    }
}

fn script_of(details: &RunDetails) -> (Script, String) {
    let mut script = Script::new(details.source.clone().unwrap_or_default())
        .mode(details.mode)
        .language(details.language);
    script.input = details.input.clone().and_then(|json| RawValue::from_string(json).ok());
    script.saved_at.clone_from(&details.path);
    script.reports_lines = details.origin.as_ref().is_some_and(|it| it.reports_lines);
    (script, details.origin.as_ref().map(|it| it.guest.clone()).unwrap_or_default())
}

fn check_can_go_on(
    RunSummary { run_id: id, status, call, .. }: &RunSummary,
    details: &RunDetails,
    waits_for: Option<String>,
    has_state: bool,
) -> Result<()> {
    match (status, waits_for) {
        _ if call != RUN_CODE => fail!(
            BadRequest,
            "{id} is a direct call, and no script. To go on with it, make it again."
        ),
        (RunStatus::Running, _) => {
            fail!(
                Busy,
                "{id} is running already. {}.",
                hint!("`turnbox runs {id}` shows how it ends", "Wait for it to end")
            )
        }
        (RunStatus::Succeeded | RunStatus::Failed, _) => {
            // Its agent needs the result, if it was the operator who resumed it.
            let result = match details.outcome.as_ref().filter(|_| !is_withheld(details)) {
                Some(Outcome { error: Some(error), .. }) => format!(" Its error was {error}"),
                Some(outcome) => format!(" Its result was {}", outcome.value),
                None => String::new(),
            };
            fail!(
                Conflict,
                "{id} has {status} already, and nothing was done again.{}",
                clipped(&result, MAX_RESULT_BYTES)
            )
        }
        (RunStatus::Expired, _) => fail!(
            Timeout,
            "{id} was paused for too long, and has expired. {}.",
            hint!(
                "`turnbox runs {id}` shows what it had done",
                "Check what it had done, and do the rest in a new run"
            )
        ),
        (RunStatus::Paused, Some(approval)) => Err(pending(
            approval.clone(),
            format!(
                "{id} still waits for {}. Resume it once that is answered.",
                hint!("`turnbox approve {approval}`", "the operator to answer {approval}")
            ),
        )),
        _ if has_state => Ok(()),
        _ => {
            let doubt = match &details.under_way[..] {
                [] => String::new(),
                effects => format!(
                    " Whether this took effect is unknown, and it is not tried again: {}.",
                    effects.join("; ")
                ),
            };
            fail!(
                Cancelled,
                "{id} was interrupted, and cannot go on.{doubt}{} Check, and do the rest in a new run.",
                hint!(" `turnbox runs {id}` shows the calls that it had made.")
            )
        }
    }
}

impl Runs {
    /// Claims a run for a turn of its agent, in its workspace.
    pub async fn resume(
        self: &Arc<Self>,
        id: String,
        authority: &Arc<Authority>,
        folder: Option<&Path>,
        turn: &Span,
    ) -> Result<(Following, Claim)> {
        let (agent, workspace) =
            (authority.grant.agent_name().to_owned(), super::workspace_of(&authority.grant));
        let here = self.store.folder_id()?.map(str::to_owned);
        let check = move |summary: &RunSummary, details: &RunDetails, waits_for, has_state| {
            if summary.agent != agent || details.workspace != workspace {
                fail!(
                    NotFound,
                    "This agent has no run `{}` in this workspace.",
                    clipped(&summary.run_id, 80)
                );
            }
            let there = details.origin.as_ref().and_then(|it| it.state_folder.as_ref());
            if let Some(there) =
                there.filter(|there| here.as_ref().is_some_and(|here| here != *there))
            {
                fail!(
                    Unavailable,
                    "{} has its files on a host of the state folder `{there}`. Resume it there.",
                    summary.run_id
                );
            }
            check_can_go_on(summary, details, waits_for, has_state)
        };
        let tenant = authority.grant.tenant.clone();
        let (runs, authority, folder, turn) =
            (self.clone(), authority.clone(), folder.map(Path::to_owned), turn.clone());
        // Once it is claimed, something must hold it that lets it go even if this future has been dropped.
        let claim = move |store: &crate::store::RunStore| {
            let Claimed { mut summary, details, entries, state, denied } =
                store.claim(&id, check)?;
            let denial =
                denied.map(|(number, call, reason)| Denial { number, call, why: said_no(reason) });
            let ((script, guest), record_bytes) =
                (script_of(&details), entries.iter().map(bytes_of).sum());
            let was = std::mem::replace(&mut summary.status, RunStatus::Running);
            let mut own = State::default();
            (own.summary, own.details, own.record_bytes) = (summary, details, record_bytes);
            (own.phase, own.keeps_answers) = (Phase::Following, true);
            let run = runs.follow(&authority, folder.as_deref(), &turn, own, true);
            Ok((
                Following {
                    run: run.clone(),
                    script,
                    past: Past { entries, then: Then::Resume(state), guest },
                    denial,
                },
                Claim(run, was),
            ))
        };
        self.with(&tenant, claim).await
    }

    /// Gives the outcome that it had too.
    pub async fn replay(
        self: &Arc<Self>,
        id: String,
        authority: &Arc<Authority>,
    ) -> Result<(Following, Option<Outcome>)> {
        let ((summary, details), entries) = self
            .with(&authority.grant.tenant, move |store| Ok((store.get(&id)?, store.entries(&id)?)))
            .await?;
        let id = &summary.run_id;
        if !details.has_record {
            let why = details.omissions.first().filter(|_| details.origin.is_some());
            let how = hint!(
                "with `--record` or `--unattended pause`",
                "under a grant that records or pauses"
            );
            let why = why.cloned().unwrap_or(format!("Only a script that was run {how} has one."));
            fail!(NotFound, "{id} has no record to replay. {why}");
        }
        let Some(outcome) = details.outcome.clone() else {
            fail!(
                Conflict,
                "{id} is {}, so its record is not whole.{}",
                summary.status,
                hint!(" `turnbox runs {id}` shows the calls that it has made.")
            );
        };
        let is_the_hosts = |code| {
            [ErrorCode::Timeout, ErrorCode::MemoryExceeded, ErrorCode::ApprovalPending]
                .contains(&code)
        };
        let stop =
            outcome.error.as_ref().filter(|it| is_the_hosts(it.code) && it.line.is_none()).map(
                |stop| match &stop.approval_id {
                    Some(approval) => pending(approval.clone(), stop.message.clone()),
                    None => stop.code.because(&stop.message),
                },
            );
        let ((script, guest), recorded) =
            (script_of(&details), (!is_withheld(&details)).then_some(outcome));
        let mut own = State::default();
        (own.summary, own.phase) = (summary, Phase::Following);
        let run = self.follow(authority, None, &Span::none(), own, false);
        Ok((
            Following {
                run,
                script,
                past: Past { entries, then: Then::Stop(stop), guest },
                denial: None,
            },
            recorded,
        ))
    }
}

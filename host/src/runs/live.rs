//! One run or direct call, while it goes on.

use std::any::Any;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use parking_lot::Mutex;
use tracing::Span;
use tracing::field::Empty;
use turnbox_core::Outcome;
use turnbox_core::record::Entry;
use turnbox_core::store::RunStep;
use turnbox_gate::{Authority, Decided, Error, ErrorCode, Permit, Result, Tenant, clipped, fail};

use super::{RUN_CODE, Runs, SPANS, kept};
use crate::os;
use crate::store::{CallRecord, GateDecision, RunDetails, RunStatus, RunSummary, Saving};

const MAX_DECISIONS: usize = 50;

pub(crate) struct LiveRun {
    pub(super) runs: Arc<Runs>,
    pub(super) id: String,
    pub(super) authority: Arc<Authority>,
    /// The folder that its turn was granted.
    pub(super) folder: Option<String>,
    pub(super) is_stored: bool,
    pub(super) state: Mutex<State>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Phase {
    #[default]
    First,
    /// It is following its record, and has done nothing of its own.
    Following,
    Resumed,
}

#[derive(Default)]
pub(super) struct State {
    pub summary: RunSummary,
    pub details: RunDetails,
    pub phase: Phase,
    /// When this stretch of it began, and how long those before took.
    started: Option<(Instant, f64)>,
    pub is_unsaved: bool,
    has_ended: bool,

    pub keeps_answers: bool,
    /// Those that are yet to be written.
    pub entries: Vec<Entry>,
    pub record_bytes: usize,
    /// What it can go on from, after all of its entries.
    pub resume_from: Option<Vec<u8>>,
    pub paused_at: Option<String>,
    pub failure_to_follow: Option<Error>,
    /// Whether a call has been given a secret: since the record last asked, and ever.
    pub has_new_secret: bool,
    pub has_secret: bool,

    /// The questions that it has had kept, each with its call's number and whether it is new.
    pub questions: Vec<(u32, Error, bool)>,
    /// The approvals that a direct call has used up.
    pub used: Vec<String>,

    /// The run's, and those of its calls that are under way.
    span: Option<Span>,
    call_spans: HashMap<u32, Span>,
}

impl State {
    fn elapsed_ms(&self) -> f64 {
        self.started
            .map_or(0.0, |(since, before)| before + since.elapsed().as_micros() as f64 / 1000.0)
    }

    pub fn is_script(&self) -> bool {
        self.summary.call == RUN_CODE
    }

    pub fn call(&mut self, number: u32) -> Option<&mut CallRecord> {
        self.details.calls.iter_mut().rfind(|call| call.number == number)
    }

    pub fn end_call(&mut self, number: u32, error: Option<&Error>) {
        let now = self.elapsed_ms();
        if let Some(call) = self.call(number) {
            (call.duration_ms, call.error) = (Some(now - call.started_ms), error.map(kept::error));
        }
        self.call_spans.remove(&number).inspect(|span| note_result(span, error.map(|it| it.code)));
        self.is_unsaved = true;
    }
}

fn note_result(span: &Span, failure: Option<ErrorCode>) {
    if let Some(code) = failure {
        span.record("error.type", tracing::field::display(code));
        span.record("otel.status_code", (code != ErrorCode::ApprovalPending).then_some("ERROR"));
    }
}

impl Runs {
    /// None if nothing is to come of following it. `input` is a direct call's.
    pub fn begin(
        self: &Arc<Self>,
        authority: &Arc<Authority>,
        folder: Option<&Path>,
        turn: &Span,
        call: &str,
        input: Option<&str>,
    ) -> Option<Arc<LiveRun>> {
        let grant = &authority.grant;
        let keeps_answers = grant.is_recorded || grant.pauses;
        let is_stored = keeps_answers || (self.settings.keeps_all && self.limits.kept_runs > 0);
        if !is_stored && turn.is_disabled() {
            return None;
        }
        let summary = RunSummary {
            run_id: RunStep::new_id(),
            agent: grant.agent_name().to_owned(),
            call: clipped(call, 64).into_owned(),
            started: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            ..RunSummary::default()
        };
        let mut details = RunDetails {
            workspace: super::workspace_of(grant),
            turn: authority.turn_id.clone(),
            ..RunDetails::default()
        };
        input
            .filter(|_| is_stored && call != RUN_CODE)
            .inspect(|input| kept::set_input(&mut details, input));
        let state = State {
            summary,
            details,
            keeps_answers: keeps_answers && call == RUN_CODE,
            is_unsaved: is_stored,
            ..State::default()
        };
        Some(self.follow(authority, folder, turn, state, is_stored))
    }

    pub(super) fn follow(
        self: &Arc<Self>,
        authority: &Arc<Authority>,
        folder: Option<&Path>,
        turn: &Span,
        mut state: State,
        is_stored: bool,
    ) -> Arc<LiveRun> {
        let RunSummary { run_id, call, duration_ms, .. } = &state.summary;
        let name = if state.is_script() { "run" } else { call };
        let span = tracing::debug_span!(
            target: SPANS, parent: turn, "run", otel.name = name, otel.status_code = Empty, error.r#type = Empty, turnbox.run_id = run_id, turnbox.call = call, turnbox.target = Empty
        );
        let id = run_id.clone();
        (state.started, state.span) = (Some((Instant::now(), *duration_ms)), Some(span));
        let folder =
            folder.filter(|_| state.keeps_answers).and_then(|it| std::path::absolute(it).ok());
        let (runs, authority, folder) =
            (self.clone(), authority.clone(), folder.map(os::name_to_text));
        let run = Arc::new(LiveRun { runs, id, authority, folder, is_stored, state: state.into() });
        if is_stored {
            self.enqueue(&run);
        }
        run
    }
}

impl LiveRun {
    /// The one that follows a permit's call.
    pub fn of<N>(permit: &Permit<N>) -> Option<Arc<Self>> {
        (permit.observer()?.clone() as Arc<dyn Any + Send + Sync>).downcast().ok()
    }

    pub(super) fn note(
        &self,
        Decided { number, call, operation, target, line, refusal }: Decided<'_>,
    ) {
        let mut state = self.state.lock();
        let is_only_its_start = number == 0
            && state.is_script()
            && call == RUN_CODE
            && target.is_empty()
            && refusal.is_none();
        if state.has_ended || state.phase == Phase::Following || is_only_its_start {
            return;
        }
        if state.call(number).is_none() {
            state.summary.call_count += usize::from(number > 0);
            let (name, started_ms) = (clipped(call, 64).into_owned(), state.elapsed_ms());
            state.details.calls.push(CallRecord {
                number,
                name,
                started_ms,
                line: line.cloned(),
                ..CallRecord::default()
            });
        }
        if let Some(run) = state.span.clone().filter(|it| !it.is_disabled()) {
            let begin = || {
                tracing::debug_span!(
                    target: SPANS, parent: &run, "call", otel.name = call, otel.status_code = Empty, error.r#type = Empty, turnbox.call = call, turnbox.target = Empty
                )
            };
            let is_first = state.call(number).is_some_and(|it| it.target.is_empty());
            let span = if number == 0 {
                &run
            } else {
                state.call_spans.entry(number).or_insert_with(begin)
            };
            span.record("turnbox.target", Some(target).filter(|it| is_first && !it.is_empty()));
        }
        let Some(record) = state.call(number) else { return };
        if record.target.is_empty() {
            target.clone_into(&mut record.target);
        }
        let refusal = refusal.map(|error| error.code);
        record.decision = match (refusal, &*record.decision) {
            (Some(ErrorCode::ApprovalPending), _) => "pending",
            (None, "pending" | "approved") => "approved",
            (Some(_), "pending" | "denied") => "denied",
            (Some(_), _) | (None, "refused") => "refused",
            (None, _) => "allowed",
        }
        .to_owned();
        if record.decisions.len() < MAX_DECISIONS {
            record.decisions.push(GateDecision {
                operation: operation.to_string(),
                target: target.to_owned(),
                refusal,
            });
        }
        state.is_unsaved = true;
    }

    pub(super) fn tenant(&self) -> &Tenant {
        &self.authority.grant.tenant
    }

    pub(super) fn is_unsaved(&self) -> bool {
        self.is_stored && self.state.lock().is_unsaved
    }

    pub(super) fn has_ended(&self) -> bool {
        self.state.lock().has_ended
    }

    /// Its record goes with it only once it has ended, or `with_record`: a state holds only for the entries up to it.
    pub(super) fn take_saving(&self, with_record: bool) -> Option<Saving> {
        let state = &mut *self.state.lock();
        if !std::mem::take(&mut state.is_unsaved) && !with_record {
            return None;
        }
        // One that was cut off can still go on from what it last saved.
        let is_whole = state.has_ended
            && state.summary.status != RunStatus::Interrupted
            && state.details.origin.is_some();
        let record = (with_record || is_whole)
            .then(|| (std::mem::take(&mut state.entries), state.resume_from.take()));
        if !state.has_ended {
            state.summary.duration_ms = state.elapsed_ms();
        }
        if !state.is_script()
            && let Some(call) = state.details.calls.first()
        {
            state.summary.about.clone_from(&call.target);
        }
        let details = serde_json::to_string(&state.details).unwrap_or_default();
        let (paused_at, has_questions) = (state.paused_at.clone(), !state.questions.is_empty());
        Some(Saving {
            tenant: self.tenant().clone(),
            summary: state.summary.clone(),
            details,
            record,
            paused_at,
            has_questions,
        })
    }

    /// Writes it now.
    pub(super) async fn save_now(self: &Arc<Self>, is_synced: bool) -> Result<()> {
        let run = self.clone();
        os::unblock(move || {
            if !run.runs.store.save(is_synced, || run.take_saving(true).into_iter().collect())? {
                fail!(
                    Unavailable,
                    "This run's host was out of touch, so it counts as interrupted, and stops here."
                );
            }
            Ok(())
        })
        .await
    }

    fn end(&self, state: &mut State, status: RunStatus, failure: Option<ErrorCode>) {
        let duration_ms = state.elapsed_ms();
        (state.summary.status, state.summary.error_code, state.summary.duration_ms) =
            (status, failure, duration_ms);
        if state.call(0).is_some_and(|call| call.duration_ms.is_none()) {
            let error = state.details.error.clone();
            state.end_call(0, error.as_ref());
        }
        if status != RunStatus::Interrupted {
            state.details.under_way.clear();
        }
        (state.has_ended, state.is_unsaved) = (true, true);
        state.call_spans.clear();
        state.span.take().inspect(|span| note_result(span, failure));
        self.runs.settings.listener.iter().for_each(|listener| listener(&state.summary));
    }

    /// For a call whose future has been dropped. It does nothing once the run has ended.
    pub fn interrupt(&self) {
        let state = &mut *self.state.lock();
        if !state.has_ended {
            self.end(state, RunStatus::Interrupted, Some(ErrorCode::Cancelled));
            self.runs.nudge();
        }
    }

    /// For a run that has followed its record and no more.
    pub(super) fn leave_as_it_was(&self) {
        let state = &mut *self.state.lock();
        (state.has_ended, state.is_unsaved, state.span) = (true, false, None);
    }

    /// Ends a direct call, or a script that never began. Gives the questions that now wait.
    pub async fn end_call(self: &Arc<Self>, result: Result<&str, &Error>) -> Vec<String> {
        {
            let state = &mut *self.state.lock();
            if state.has_ended {
                return Vec::new();
            }
            let failure = result.err().map(|error| error.code);
            if self.is_stored {
                kept::set_result(state, result, self.authority.grant.is_recorded);
            }
            self.end(
                state,
                if failure.is_some() { RunStatus::Failed } else { RunStatus::Succeeded },
                failure,
            );
        }
        self.conclude().await.unwrap_or_default()
    }

    /// Ends a script, and says in its outcome how it can go on. Gives the questions that now wait.
    pub async fn end_script(self: &Arc<Self>, outcome: &mut Outcome) -> Vec<String> {
        {
            let (state, id) = (&mut *self.state.lock(), &self.id);
            let is_paused = state.resume_from.is_some() && state.paused_at.is_some();
            if let Some(error) = outcome.error.as_mut().filter(|it| it.approval_id.is_some()) {
                error.message += &match is_paused {
                    true => format!(" The run has paused. Once that is answered, resume_run {{\"run_id\": \"{id}\"}} goes on from here."),
                    false => " The run could not pause there, and has ended. Once that is approved, the same call passes.".to_owned(),
                };
            }
            if state.keeps_answers {
                outcome.run_id = Some(id.clone());
            } else if self.authority.grant.is_recorded {
                outcome.warnings.extend(state.details.omissions.first().cloned());
            }
            if self.is_stored {
                kept::set_outcome(state, outcome);
            }
            let status = match outcome.ok {
                _ if is_paused => RunStatus::Paused,
                true => RunStatus::Succeeded,
                false => RunStatus::Failed,
            };
            self.end(state, status, outcome.error.as_ref().map(|error| error.code));
        }
        self.conclude().await.unwrap_or_else(|error| {
            match outcome.error.as_mut().filter(|it| it.approval_id.is_some()) {
                Some(pause) => {
                    *pause = error
                        .code
                        .because(format!(
                            "The run could not be kept, and so cannot go on. {}",
                            error.message
                        ))
                        .into()
                }
                None => {
                    outcome.warnings.push(format!("This run's end was not kept. {}", error.message))
                }
            }
            Vec::new()
        })
    }

    /// Another process may act on a run that has paused or has been resumed, so that is written at once.
    async fn conclude(self: &Arc<Self>) -> Result<Vec<String>> {
        let (has_questions, is_resumed) = {
            let state = self.state.lock();
            (!state.questions.is_empty(), state.phase == Phase::Resumed)
        };
        if !has_questions && !is_resumed {
            self.runs.nudge();
            return Ok(Vec::new());
        }
        self.save_now(has_questions).await?;
        Ok(self.announce_questions().await)
    }
}

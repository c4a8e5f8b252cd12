//! A run as its recorder meets it.

use std::ops::RangeInclusive;
use std::sync::Arc;

use turnbox_core::Script;
use turnbox_core::record::{Entry, Recorded, Recording};
use turnbox_gate::{Ceiling, Error, Result, size};

use super::live::{Phase, State};
use super::{LiveRun, kept};
use crate::store::Origin;

/// What an entry counts for besides its answer.
const ENTRY_BYTES: usize = 64;

pub(super) fn bytes_of(entry: &Entry) -> usize {
    ENTRY_BYTES + if let Recorded::Whole(bytes) = &entry.reply { bytes.len() } else { 0 }
}

impl State {
    fn abandon(&mut self, why: &str) {
        if std::mem::take(&mut self.keeps_answers) {
            (self.entries, self.resume_from, self.details.has_record) = Default::default();
            self.details.omissions.insert(0, format!("This run has no record, since {why}."));
        }
    }
}

impl LiveRun {
    pub fn recording(self: &Arc<Self>) -> Arc<dyn Recording> {
        Arc::new(Handle(self.clone()))
    }
}

struct Handle(Arc<LiveRun>);

#[async_trait::async_trait]
impl Recording for Handle {
    fn run_id(&self) -> &str {
        &self.0.id
    }

    fn begin(&self, script: &Script, guest: &str) {
        let (Self(run), state) = (self, &mut *self.0.state.lock());
        if state.phase != Phase::First || !run.is_stored {
            return;
        }
        kept::set_script(state, script);
        state.details.has_record = state.keeps_answers;
        state.details.origin = state.keeps_answers.then(|| Origin {
            guest: guest.to_owned(),
            reports_lines: script.reports_lines,
            is_agent_named: run.authority.grant.agent.is_some(),
            folder: run.folder.clone(),
            state_folder: run
                .folder
                .as_ref()
                .and_then(|_| run.runs.store.folder_id().ok()?)
                .map(Into::into),
            ceiling: Ceiling::of(&run.authority.now()),
            flags: run.runs.settings.flags.clone(),
        });
        state.is_unsaved = true;
    }

    fn call_ended(&self, number: u32, error: Option<&Error>) {
        self.0.state.lock().end_call(number, error);
    }

    fn keeps_answers(&self) -> bool {
        self.0.state.lock().keeps_answers
    }

    fn add(&self, entry: Entry) {
        let (mut state, most) = (self.0.state.lock(), self.0.runs.limits.record_bytes);
        state.record_bytes += bytes_of(&entry);
        state.entries.push(entry);
        if state.record_bytes > most {
            state.abandon(&format!("that came to over {}", size(most)));
        }
    }

    fn take_secret(&self) -> bool {
        std::mem::take(&mut self.0.state.lock().has_new_secret)
    }

    fn abandon(&self, why: &str) {
        self.0.state.lock().abandon(why);
    }

    fn kept_question(&self, numbers: RangeInclusive<u32>) -> Option<Error> {
        let state = self.0.state.lock();
        state.questions.iter().rfind(|(number, ..)| numbers.contains(number)).map(|it| it.1.clone())
    }

    fn pause(&self, resume_from: Vec<u8>, question: &Error) {
        let mut state = self.0.state.lock();
        (state.resume_from, state.paused_at) =
            (Some(resume_from), question.approval_id.clone().map(Into::into));
    }

    fn is_resumed(&self) -> bool {
        self.0.state.lock().phase == Phase::Resumed
    }

    async fn save(&self, under_way: Vec<String>, resume_from: Option<Vec<u8>>) -> Result<()> {
        // Only the loss of this could have a resumed run do something twice.
        let is_synced = self.is_resumed() && resume_from.is_none();
        {
            let mut state = self.0.state.lock();
            (state.details.under_way, state.resume_from) = (under_way, resume_from);
        }
        match self.0.save_now(is_synced).await {
            Err(error) if !self.is_resumed() => {
                self.abandon(&format!("that could not be written ({})", error.message));
                Ok(())
            }
            saved => saved,
        }
    }

    fn go_live(&self) {
        let mut state = self.0.state.lock();
        (state.phase, state.details.outcome) = (Phase::Resumed, None);
    }

    fn fail_to_follow(&self, error: Error) {
        self.0.state.lock().failure_to_follow.get_or_insert(error);
    }
}

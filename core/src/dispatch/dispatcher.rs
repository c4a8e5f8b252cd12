//! What lasts from one call of a run to the next.

use std::sync::Arc;
use std::time::Instant;

use futures_util::future::BoxFuture;
use turnbox_gate::need::{ReadFiles, RunCode};
use turnbox_gate::{Gate, Limits, Permit};

use super::answer::OneCall;
use super::pending::PendingActions;
use super::time_zone::Zones;
use super::{Actions, Answer, Call, Dispatch, Ending, Mode, Receipts, Reply, SdkCall};
use crate::workspace::{Draft, Files, Watcher};

/// The live [`Dispatch`] of one run, or of one direct call.
pub struct Dispatcher {
    pub(super) gate: Gate,
    files: Option<Files>,
    pub(super) actions: Option<Arc<dyn Actions>>,
    pub(super) call_bytes: usize,
    /// For a script, what lets its draft be committed.
    pub(crate) script: Option<Permit<RunCode>>,
    /// A plugin has its own, since its caller's may hold what it has no right to read.
    pub(super) receipts: Option<Arc<Receipts>>,
    pub(super) started: Instant,
    pub(super) zones: Zones,
    /// The counted calls so far. An Action that is under way is known by its place here.
    pub(super) calls: Vec<SdkCall>,
    pub(super) pending: PendingActions,
    pub(super) watchers: Vec<(Permit<ReadFiles>, Watcher)>,
}

#[async_trait::async_trait]
impl Dispatch for Dispatcher {
    async fn call(&mut self, call: Call, draft: Option<&Arc<Draft>>) -> Reply {
        if let Call::End { mode } = call {
            let ending = Box::pin(self.end(mode, draft.cloned())).await;
            return Reply { answer: Ok(Answer::End(ending)), staged: None, is_fatal: false };
        }
        let fatal = |error| Reply { answer: Err(error), staged: None, is_fatal: true };
        if let Err(error) = self.gate.check_ignored_refusals() {
            return fatal(error);
        }
        let staged = self.files.as_ref().zip(draft).map(|(files, draft)| files.over(draft));
        let files = staged.clone().or_else(|| self.files.clone());
        let (name, first_call) = (call.name(), self.calls.len());
        let answer = OneCall { run: self, name, files }.answer(call).await;
        if answer.is_err() {
            self.calls[first_call..].iter_mut().for_each(|call| call.ok = false);
        }
        let staged = staged.and_then(|files| files.take_plan()).map(Draft::into_edits);
        let reply = Reply { answer, staged, is_fatal: false };
        self.gate.check_ignored_refusals().map_or_else(fatal, |()| reply)
    }

    fn ending_of(&self, pending: u32) -> BoxFuture<'static, ()> {
        Box::pin(self.pending.ending(pending))
    }
}

impl Dispatcher {
    pub fn new(
        gate: Gate,
        files: Option<Files>,
        actions: Option<Arc<dyn Actions>>,
        limits: &Limits,
    ) -> Self {
        let (receipts, zones, calls, pending, watchers) = Default::default();
        let (call_bytes, started) = (limits.call_bytes, Instant::now());
        Self {
            gate,
            files,
            actions,
            call_bytes,
            script: None,
            receipts,
            started,
            zones,
            calls,
            pending,
            watchers,
        }
    }

    async fn end(&mut self, mode: Mode, draft: Option<Arc<Draft>>) -> Ending {
        self.pending = PendingActions::default();
        let mut ending = Ending { calls: std::mem::take(&mut self.calls), ..Ending::default() };
        ending.diff = (mode == Mode::DryRun).then(String::new);
        let Some(files) = &self.files else { return ending };
        let ended = match (mode, draft.filter(|draft| draft.has_writes), &self.script) {
            (Mode::Atomic, Some(draft), Some(permit)) => {
                files.commit(permit, draft).await.map(|()| None)
            }
            (Mode::DryRun, Some(draft), _) => files.preview(draft).await.map(Some),
            _ => Ok(ending.diff.take()),
        };
        (ending.diff, ending.error) =
            ended.map_or_else(|error| (None, Some(error)), |diff| (diff, None));
        Ending { changes: files.take_changes(), warnings: files.take_warnings(), ..ending }
    }
}

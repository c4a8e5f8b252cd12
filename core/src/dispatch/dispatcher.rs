//! What lasts from one call of a run to the next.

use std::sync::Arc;
use std::time::Instant;

use futures_util::future::BoxFuture;
use turnbox_gate::need::{ReadFiles, RunCode};
use turnbox_gate::{Deadline, Error, ErrorCode, Gate, Limits, Permit};

use super::answer::OneCall;
use super::call_list::CallList;
use super::imports::Modules;
use super::pending::PendingActions;
use super::time_zone::Zones;
use super::{
    Actions, Answer, Call, Dispatch, Ending, Listener, Log, Mode, Printed, Receipts, Reply, budget,
};
use crate::store::RunStep;
use crate::workspace::{Draft, Files, Stream, Watcher};

/// The live [`Dispatch`] of one run, or of one direct call.
pub struct Dispatcher {
    pub(super) gate: Gate,
    pub(super) files: Option<Files>,
    pub(super) actions: Option<Arc<dyn Actions>>,
    pub(super) call_bytes: usize,
    /// For a script, what lets its draft be committed.
    pub(super) script: Option<Permit<RunCode>>,
    /// A plugin has its own, since its caller's may hold what it has no right to read.
    pub(super) receipts: Option<Arc<Receipts>>,
    pub(super) started: Instant,
    /// It bounds the waits that come after the script: for its commit, and before a pause.
    pub(super) deadline: Deadline,
    pub(super) zones: Zones,
    pub(super) calls: CallList,
    pub(super) pending: PendingActions,
    /// Whether it was suspended with some that the script had yet to collect.
    pub(super) has_kept_receipts: bool,
    pub(super) watchers: Vec<(Permit<ReadFiles>, Watcher)>,
    pub(super) streams: Vec<Option<Stream>>,
    pub(super) modules: Modules,
    /// For what its file system looks at, which costs no call.
    pub(super) looking: Option<Permit<ReadFiles>>,
    /// Made when it first starts an Action.
    pub(super) printed: Option<Printed>,
}

#[async_trait::async_trait]
impl Dispatch for Dispatcher {
    async fn call(&mut self, call: Call, draft: Option<&Arc<Draft>>) -> Reply {
        if let Call::End { mode } = call {
            let ending = Box::pin(self.end(mode, draft.cloned())).await;
            return Reply { printed: self.take_printed(), ..Answer::End(ending).into() };
        }
        let fatal = |this: &Self, error| Reply::fatal(this.explained(error, draft.is_some()));
        if let Err(error) = self.gate.check_ignored_refusals() {
            return fatal(self, error);
        }
        let staged = self.files.as_ref().zip(draft).map(|(files, draft)| files.over(draft));
        let files = staged.clone().or_else(|| self.files.clone());
        let (name, first_call) = (call.name(), self.calls.len());
        let answer = OneCall { run: self, name, files }.answer(call).await;
        let code = answer.as_ref().err().map(|error| error.code);
        self.calls.end_from(first_call, code, |id| self.pending.has(id));
        let answer = answer.map_err(|error| self.explained(error, draft.is_some()));
        let staged = staged.and_then(|files| files.take_plan()).map(Draft::into_edits);
        match self.gate.check_ignored_refusals() {
            Ok(()) => Reply { answer, staged, is_fatal: false, printed: self.take_printed() },
            Err(error) => fatal(self, error),
        }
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
        let (receipts, zones, calls, pending, watchers, streams, modules) = Default::default();
        let (call_bytes, started) = (limits.call_bytes, Instant::now());
        Self {
            gate,
            files,
            actions,
            call_bytes,
            script: None,
            receipts,
            started,
            deadline: Deadline::default(),
            zones,
            calls,
            pending,
            has_kept_receipts: false,
            watchers,
            streams,
            modules,
            looking: None,
            printed: None,
        }
    }

    /// Makes it a script's. `path` is where the script is saved, if it is.
    pub(crate) fn for_script(
        mut self,
        permit: Permit<RunCode>,
        path: Option<String>,
        listener: Listener,
        deadline: Deadline,
    ) -> Self {
        self.deadline = deadline;
        (self.script, self.modules.script, self.calls.listener) = (Some(permit), path, listener);
        self
    }

    fn take_printed(&self) -> Vec<Log> {
        self.printed.as_ref().map(Printed::take).unwrap_or_default()
    }

    /// Adds to `budget_exceeded` how to do the work in fewer calls, and what has been done so far.
    fn explained(&self, mut error: Error, is_staged: bool) -> Error {
        if error.code != ErrorCode::BudgetExceeded {
            return error;
        }
        error.message += &budget::advice(&self.calls);
        let changed = self.files.as_ref().and_then(|it| it.changed_so_far().zip(it.run_step()));
        error.message += &match changed {
            Some(((count, last), RunStep { run_id, number })) => format!(
                " Its {number} changes to {count} paths, the last to {last}, have been applied and stay. \
                 workspace_undo {{\"run_id\": \"{run_id}\"}} reverses them all."
            ),
            None if is_staged => " None of its writes has been applied.".to_owned(),
            None => String::new(),
        };
        error
    }

    async fn end(&mut self, mode: Mode, draft: Option<Arc<Draft>>) -> Ending {
        for (id, (receipt, time)) in self.pending.end_all() {
            self.calls.end(id as usize, receipt.error.map(|error| error.code), time);
        }
        self.calls.end_from(0, Some(ErrorCode::Cancelled), |_| false);
        let mut ending = Ending { calls: self.calls.replace(Vec::new()), ..Ending::default() };
        ending.diff = (mode == Mode::DryRun).then(String::new);
        let Some(files) = &self.files else { return ending };
        let ended = match (mode, draft.filter(|draft| draft.has_writes), &self.script) {
            (Mode::Atomic, Some(draft), Some(permit)) => {
                files.commit(permit, draft, self.deadline).await.map(|()| None)
            }
            (Mode::DryRun, Some(draft), _) => files.preview(draft).await.map(Some),
            _ => Ok(ending.diff.take()),
        };
        files.close();
        (ending.diff, ending.error) =
            ended.map_or_else(|error| (None, Some(error)), |diff| (diff, None));
        if let Some(actions) = self.actions.as_ref().filter(|_| files.changed_so_far().is_some()) {
            actions.warn_of_syntax(files).await;
        }
        let (changes, run_id) = (files.take_changes(), files.run_step().map(|step| step.run_id));
        Ending { changes, run_id, warnings: files.take_warnings(), ..ending }
    }
}

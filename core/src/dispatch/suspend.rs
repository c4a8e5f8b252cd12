//! Putting a run's dispatcher aside as plain data, and taking it up again in any process.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use turnbox_gate::{Attempt, Result, Spent};

use super::{Call, Caller, Dispatcher, Ending, Receipt, SdkCall};
use crate::workspace::{Copies, Draft, Edits, Files, Remembered, Watcher};

#[derive(Serialize, Deserialize)]
pub(crate) struct Suspended {
    calls: Vec<SdkCall>,
    spent: Spent,
    elapsed: Duration,
    /// The Actions that the script has yet to collect, each with what it has staged.
    ended: Vec<(u32, Receipt, Option<Edits>)>,
    files: Option<Remembered>,
    watchers: Vec<Watcher>,
    /// Each open one's path, and how far it has been read.
    streams: Vec<Option<(String, u64)>>,
    modules: (HashSet<String>, usize),
}

/// How things stood before a call.
pub(crate) struct Mark {
    /// How many had been counted.
    pub count: u32,
    spent: Spent,
    copies: Option<Copies>,
}

impl Dispatcher {
    pub(crate) fn count(&self) -> u32 {
        self.calls.len() as u32
    }

    pub(crate) fn is_quiet(&self) -> bool {
        self.pending.ids().is_empty()
    }

    pub(crate) fn has_kept_receipts(&self) -> bool {
        self.has_kept_receipts
    }

    /// Whether making it twice could do something twice.
    pub(crate) fn has_effect(&self, call: &Call, is_staged: bool) -> bool {
        let changes = |caller, name: &str| {
            self.actions.as_ref().is_some_and(|it| it.may_change(caller, name))
        };
        match call {
            Call::Run { id, .. } => changes(Caller::Direct, id),
            Call::RunBatch { requests } => {
                requests.0.iter().any(|(id, _)| changes(Caller::Direct, id))
            }
            Call::Method { method, .. } => changes(Caller::Method, method),
            call => call.is_write() && !is_staged,
        }
    }

    /// `is_for_a_write` if the call is one that may be taken back.
    pub(crate) fn mark(&self, is_for_a_write: bool) -> Mark {
        let copies = self.files.as_ref().filter(|_| is_for_a_write).map(Files::copies);
        Mark { count: self.count(), spent: self.gate.spent(), copies }
    }

    /// Takes back a call that has done nothing but ask.
    pub(crate) fn rewind(&mut self, Mark { count, spent, copies }: Mark) {
        self.calls.truncate(count as usize);
        self.gate.take_up(spent);
        self.files.iter().zip(copies).for_each(|(files, copies)| files.set_copies(copies));
    }

    /// Likewise, for the end of a run whose commit has done nothing but ask.
    pub(crate) fn take_back(&mut self, ending: &Ending) {
        self.calls.replace(ending.calls.clone());
    }

    /// Waits for any Actions. With `is_long`, it notes how the files that the run has read are now.
    pub(crate) async fn suspend(
        &mut self,
        draft: Option<&Arc<Draft>>,
        is_long: bool,
    ) -> Result<Suspended> {
        let mut ended = Vec::new();
        for id in self.pending.ids() {
            let (mut receipt, fork, time) =
                self.deadline.limiting(self.pending.finish(id)).await??;
            let own = self.files.as_ref().zip(draft).map(|(files, draft)| files.over(draft));
            if let Some(Err(conflict)) = own.as_ref().zip(fork).map(|(own, fork)| own.join(&fork)) {
                receipt = Receipt::new(receipt.run_id, receipt.action_id, Err(conflict));
            }
            self.calls.end(id as usize, receipt.error.as_ref().map(|error| error.code), time);
            ended.push((id, receipt, own.and_then(|own| own.take_plan()).map(Draft::into_edits)));
        }
        self.has_kept_receipts = !ended.is_empty();
        let files = match &self.files {
            Some(files) => Some(files.remember(is_long).await?),
            None => None,
        };
        let place = |stream: &mut Option<crate::workspace::Stream>| {
            stream.as_mut().map(|it| it.place()).transpose()
        };
        Ok(Suspended {
            calls: self.calls.to_vec(),
            spent: self.gate.spent(),
            elapsed: self.started.elapsed(),
            ended,
            files,
            watchers: self.watchers.iter().map(|(_, watcher)| watcher.clone()).collect(),
            streams: self.streams.iter_mut().map(place).collect::<Result<_>>()?,
            modules: (self.modules.found.clone(), self.modules.bytes_read),
        })
    }

    /// Fails if a file that the run has read has changed, or may no longer be read.
    pub(crate) async fn take_up(
        &mut self,
        state: Suspended,
        draft: Option<&Arc<Draft>>,
    ) -> Result<()> {
        let Suspended { calls, spent, elapsed, ended, files, watchers, streams, modules } = state;
        let staged = |files: &Files| draft.map_or_else(|| files.clone(), |draft| files.over(draft));
        if let Some(remembered) = files {
            let (own, permit) = (
                Files::required(self.files.as_ref())?,
                self.gate.permit_code(Attempt::new("resume", ""))?,
            );
            own.recall(permit.clone(), remembered).await?;
            self.watchers = watchers.into_iter().map(|watcher| (permit.clone(), watcher)).collect();
            let reopen = staged(own);
            let reopening = reopen.read(permit, move |reader| {
                let open = |(path, offset): &(String, u64)| reader.stream_at(path, *offset);
                streams.iter().map(|place| place.as_ref().map(open).transpose()).collect()
            });
            self.streams = reopening.await?;
        }
        for (id, receipt, edits) in ended {
            let fork = self.files.as_ref().map(|files| staged(files).holding(edits));
            self.pending.start(id, fork, std::future::ready(receipt));
        }
        self.calls.replace(calls);
        (self.modules.found, self.modules.bytes_read) = modules;
        self.started = Instant::now().checked_sub(elapsed).unwrap_or(self.started);
        self.gate.take_up(spent);
        Ok(())
    }
}

//! The thread that writes runs some at a time, so that no call waits for that.

use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use turnbox_gate::{Result, Tenant};

use super::{LiveRun, Runs};
use crate::store::Job;

/// Between two writes. A kill loses what has ended within this, unless that could have been resumed.
const PERIOD: Duration = Duration::from_millis(10);
/// How often it looks at the runs and commands that are still going on.
const RECHECK: Duration = Duration::from_millis(500);
/// If the disk falls this far behind, further runs are not kept.
const MAX_UNWRITTEN: usize = 4096;

impl Runs {
    pub(super) fn enqueue(self: &Arc<Self>, run: &Arc<LiveRun>) {
        let mut unwritten = self.unwritten.lock();
        let has_room = unwritten.len() < MAX_UNWRITTEN;
        unwritten.extend(has_room.then(|| run.clone()));
        let start = || {
            let runs = Arc::downgrade(self);
            thread::Builder::new().name("turnbox-runs".into()).spawn(|| write_for_ever(runs)).ok()
        };
        self.writer.get_or_init(|| start().map(|it| it.thread().clone()));
    }

    /// Has what has changed written soon.
    pub(super) fn nudge(&self) {
        self.writer.get().into_iter().flatten().for_each(thread::Thread::unpark);
    }

    pub(super) fn write_queued(&self) -> Result<()> {
        let queued = self.unwritten.lock().clone();
        let has_news = queued.iter().any(|run| run.is_unsaved());
        let take = || queued.iter().filter_map(|run| run.take_saving(false)).collect();
        let saved = if has_news { self.store.save(false, take).map(drop) } else { Ok(()) };
        // One that cannot be written is not tried for ever.
        self.unwritten.lock().retain(|run| !run.has_ended() || (run.is_unsaved() && saved.is_ok()));
        saved
    }

    /// For a host that is about to stop.
    pub async fn flush(self: &Arc<Self>) {
        if !self.unwritten.lock().is_empty()
            && let Err(error) = self.with(&Tenant::default(), |_| Ok(())).await
        {
            tracing::warn!("the latest runs were not kept. {}", error.message);
        }
    }
}

fn write_for_ever(runs: Weak<Runs>) {
    let (mut jobs, mut last_failure) = (Vec::<Job>::new(), None);
    loop {
        thread::park_timeout(RECHECK);
        let Some(runs) = runs.upgrade() else { return };
        let mut failure = runs.write_queued().err();
        let now = runs.shells.jobs();
        if now != jobs {
            (failure, jobs) = (failure.or(runs.store.set_jobs(&now).err()), now);
        }
        if let Some(error) = failure.take_if(|error| last_failure.as_ref() != Some(error)) {
            tracing::warn!("runs are not being kept. {}", last_failure.insert(error).message);
        }
        drop(runs);
        thread::sleep(PERIOD);
    }
}

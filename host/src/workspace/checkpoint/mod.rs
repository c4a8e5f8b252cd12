//! Snapshots of the whole workspace, taken before a turn first changes it.
//!
//! The journal reverses what turnbox's own tools did. A checkpoint also covers what a command did.

mod rollback;
mod scan;
mod snapshot;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

pub(crate) use self::rollback::{Goal, Preview};
use self::snapshot::Excess;
use super::Workspace;
use super::read::{Reader, timestamp};
use crate::error::Result;
use crate::store::{Checkpoint, Occasion, Origin, Shadow, WriteLock};

/// A turn's settings for checkpoints, and whether it has had its own.
#[derive(Debug)]
pub(crate) struct Checkpoints {
    is_due: AtomicBool,
    max_bytes: u64,
}

impl Checkpoints {
    pub fn new(are_on: bool, max_bytes: u64) -> Self {
        Self { is_due: AtomicBool::new(are_on), max_bytes }
    }

    pub(super) fn is_due(&self) -> bool {
        self.is_due.load(Ordering::Relaxed)
    }
}

impl Workspace {
    /// Takes the turn's checkpoint, unless it has one. Work goes on without it, so a failure is
    /// only a warning, which this gives.
    pub(super) fn checkpoint(
        &self,
        _: &WriteLock,
        occasion: Occasion,
        origin: &Origin,
    ) -> Option<String> {
        if !self.checkpoints.is_due.swap(false, Ordering::Relaxed) {
            return None;
        }
        let taken = self
            .store
            .shadow(&self.real_path)
            .and_then(|mut shadow| self.record(&mut shadow, occasion, origin));
        taken
            .err()
            .map(|error| format!("No checkpoint was taken before this turn. {}", error.message))
    }

    /// A turn's skipped checkpoint is listed too, so that `turnbox undo` cannot walk past it unawares.
    fn record(&self, shadow: &mut Shadow<'_>, occasion: Occasion, origin: &Origin) -> Result<u64> {
        let excess =
            if occasion == Occasion::Rollback { Excess::LeaveOutLargest } else { Excess::Skip };
        let snapshot = self.snapshot(shadow, excess);
        let is_repeat = |last: &Checkpoint| {
            last.occasion == Occasion::Rollback && last.snapshot.as_ref() == snapshot.as_ref().ok()
        };
        if occasion == Occasion::Rollback
            && (snapshot.is_err() || shadow.checkpoints().last().is_some_and(is_repeat))
        {
            return snapshot;
        }
        let added = shadow.add(Checkpoint {
            number: shadow.next_number(),
            time: timestamp(SystemTime::now()),
            agent: origin.agent.clone(),
            occasion,
            source: origin.source.clone(),
            snapshot: snapshot.as_ref().ok().copied(),
            skipped: snapshot.as_ref().err().map(|error| error.message.clone()),
            is_undone: false,
        });
        snapshot.and_then(|snapshot| added.map(|()| snapshot))
    }
}

impl Reader<'_> {
    /// Newest first.
    pub fn checkpoints(&self) -> Result<Vec<Checkpoint>> {
        let Workspace { store, real_path, .. } = self.workspace;
        Ok(store.shadow(real_path)?.checkpoints().iter().rev().cloned().collect())
    }
}

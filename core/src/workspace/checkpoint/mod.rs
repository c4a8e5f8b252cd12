//! Snapshots of the whole workspace: before a turn first changes it, and around its commands.
//!
//! The journal reverses what turnbox's own tools did. Snapshots also cover what a command did.

mod effects;
mod named;
mod rollback;
mod scan;
mod since;
mod snapshot;
mod span;
mod stats;
mod tracked;
mod uncaptured;
mod undo_turn;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::SystemTime;

use parking_lot::Mutex;
use turnbox_gate::{Result, size};

pub use self::named::WentBack;
pub use self::rollback::{Goal, Preview};
pub use self::since::Difference;
use self::snapshot::Snapshot;
use self::span::Commands;
pub use self::span::Running;
pub use self::tracked::Tracked;
use super::Workspace;
use super::read::{Reader, timestamp};
use crate::os;
use crate::store::{Checkpoint, Origin, Shadow, Step, Trigger, WriteLock};

/// A turn's settings for checkpoints, and how far it has got.
#[derive(Default)]
pub struct Checkpoints {
    /// None for work that is no turn's, and that no undo of a turn reverses.
    turn: Option<String>,
    are_on: bool,
    max_bytes: u64,
    has_own: AtomicBool,
    steps: AtomicU32,
    running: Mutex<Commands>,
    /// Those that its agent has named, each with the number of steps before it.
    named: Mutex<BTreeMap<String, u32>>,
}

impl Checkpoints {
    pub fn of_a_turn(are_on: bool, max_bytes: u64) -> Self {
        Self { turn: Some(os::unique_id()), are_on, max_bytes, ..Self::default() }
    }

    /// Only the holder of the write lock takes a step.
    pub(super) fn next_step(&self) -> Option<Step> {
        Some(Step { turn: self.turn.clone()?, number: self.steps.load(Ordering::Relaxed) + 1 })
    }

    pub(super) fn count_step(&self) -> u32 {
        self.steps.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// Gives whether the turn's checkpoint is due, once.
    fn take_due(&self) -> bool {
        self.are_on && !self.has_own.swap(true, Ordering::Relaxed)
    }
}

impl Workspace {
    /// Takes the turn's checkpoint before a write, unless it has one. Gives what to warn of.
    pub(super) fn checkpoint(&self, _: &WriteLock, origin: &Origin) -> Option<String> {
        if !self.checkpoints.take_due() {
            return None;
        }
        let shadow = self.shadow();
        self.warning(
            &shadow.and_then(|mut shadow| self.record(&mut shadow, Trigger::Write, origin)),
        )
    }

    /// Work goes on without a checkpoint, or with part of one.
    fn warning(&self, taken: &Result<Snapshot>) -> Option<String> {
        const MAX_NAMED: usize = 10;
        let left_out = match taken {
            Ok(Snapshot { left_out, .. }) => left_out,
            Err(error) => {
                return Some(format!(
                    "No checkpoint was taken before this turn. {}",
                    error.message
                ));
            }
        };
        let shown = left_out.iter().filter(|path| !self.hides(path));
        let named: Vec<_> = shown.take(MAX_NAMED).map(String::as_str).collect();
        let rest = Some(left_out.len() - named.len()).filter(|&rest| rest > 0);
        let more = rest.map(|rest| format!(" and {rest} more")).unwrap_or_default();
        (!named.is_empty()).then(|| {
            format!(
                "To keep within {}, this turn's checkpoint leaves out {}{more}. Raise `checkpoint_max_mb` to cover them, or name them in .gitignore.",
                size(self.snapshot_limit()),
                named.join(", ")
            )
        })
    }

    /// A turn's skipped checkpoint is listed too.
    fn record(
        &self,
        shadow: &mut Shadow<'_>,
        trigger: Trigger,
        origin: &Origin,
    ) -> Result<Snapshot> {
        let taken = shadow.repair().and_then(|_| self.snapshot(shadow));
        let snapshot = taken.as_ref().ok().map(|taken| taken.number);
        let is_repeat =
            |last: &Checkpoint| last.trigger == Trigger::Rollback && last.snapshot == snapshot;
        let is_for_a_turn = trigger != Trigger::Rollback;
        if !is_for_a_turn && (taken.is_err() || shadow.checkpoints().last().is_some_and(is_repeat))
        {
            return taken;
        }
        let checkpoint = Checkpoint {
            number: shadow.next_number(),
            time: timestamp(SystemTime::now()),
            agent: origin.agent.clone(),
            trigger,
            source: origin.source.clone(),
            snapshot,
            skipped: taken.as_ref().err().map(|error| error.message.clone()),
            is_undone: false,
            turn: self.checkpoints.turn.clone().filter(|_| is_for_a_turn),
        };
        let added = shadow.update(snapshot, |checkpoints, _| checkpoints.push(checkpoint));
        taken.and_then(|taken| added.map(|()| taken))
    }
}

impl Reader<'_> {
    /// Newest first.
    pub fn checkpoints(&self) -> Result<Vec<Checkpoint>> {
        let shadow = self.workspace.shadow()?;
        Ok(shadow.checkpoints().iter().rev().cloned().collect())
    }
}

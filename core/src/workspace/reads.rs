//! What a run has read from the disk, so that it does not write over what it has not seen.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use turnbox_gate::{Result, fail};

use super::copies::Copies;
use super::draft::Draft;
use super::tree::Stat;
use super::view::View;
use crate::store::{Entry, Hash, State};

/// A missing file costs a guest nothing to name, so only this many reads may be of those.
const MAX_MISSING: usize = 10_000;

pub(super) struct Reads {
    is_staged: bool,
    /// By real path. None for a file that was missing.
    pub seen: Mutex<BTreeMap<String, Option<Hash>>>,
    /// The size and time of each file that was read as a stream or in part, and so has no hash.
    pub glimpsed: Mutex<BTreeMap<String, Stat>>,
    pub copies: Mutex<Copies>,
}

impl Reads {
    pub fn new(is_staged: bool) -> Self {
        let (seen, glimpsed, copies) = Default::default();
        Self { is_staged, seen, glimpsed, copies }
    }

    /// A run that waited for a file to appear no longer takes it to be missing.
    pub fn note_present(&self, real: &str) {
        let mut seen = self.seen.lock();
        if seen.get(real) == Some(&None) {
            seen.remove(real);
        }
    }

    /// A staged run rests on its first read of a file, and any other on its latest.
    pub fn note(&self, real: &str, sha256: Option<Hash>) {
        let mut seen = self.seen.lock();
        let is_wanted = match seen.contains_key(real) {
            true => !self.is_staged,
            false => sha256.is_some() || seen.len() < MAX_MISSING,
        };
        if is_wanted {
            seen.insert(real.to_owned(), sha256);
        }
        if !self.is_staged {
            self.glimpsed.lock().remove(real);
        }
    }

    pub fn note_glimpse(&self, real: &str, stat: Stat) {
        self.glimpsed.lock().insert(real.to_owned(), stat);
    }

    fn has_changed_since_glimpse(&self, disk: View<'_>, real: &str) -> Result<bool> {
        let then = self.glimpsed.lock().get(real).copied();
        Ok(then.is_some() && disk.tree.stat(real)? != then)
    }

    /// A staged run also rests on what its edits, moves and copies found.
    pub fn note_if_staged(&self, real: &str, found: &State) {
        if let (true, Some(sha256)) = (self.is_staged, found.sha256()) {
            self.note(real, Some(sha256.clone()));
        }
    }

    pub fn has_seen(&self, real: &str) -> bool {
        self.seen.lock().contains_key(real)
    }

    /// The run knows what it has itself written.
    pub fn note_written(&self, draft: &Draft) {
        let mut seen = self.seen.lock();
        for Entry { path, after, .. } in draft.iter().map(|staged| &staged.entry) {
            self.glimpsed.lock().remove(path);
            if let Some(known) = seen.get_mut(path) {
                *known = after.sha256().cloned();
            }
        }
    }

    /// Fails if a write that is made at once would replace something other than what was read.
    pub fn check_write(&self, disk: View<'_>, real: &str, found: &State) -> Result<()> {
        let has_changed = |seen: &Option<Hash>| seen.as_ref() != found.sha256();
        if self.has_changed_since_glimpse(disk, real)?
            || (!self.is_staged && self.seen.lock().get(real).is_some_and(has_changed))
        {
            fail!(
                Conflict,
                "{real} has changed since this run read it, so it was not written. Read it again, and redo the change on what is there now."
            );
        }
        Ok(())
    }

    /// Fails if the disk no longer has what a staged run read, or what it would replace.
    pub fn check_commit(&self, disk: View<'_>, draft: &Draft) -> Result<()> {
        let changed = |path: &str| {
            fail!(
                Conflict,
                "{path} changed while the writes were waiting to be made, so none were. Read it again, and redo the change."
            )
        };
        let seen = self.seen.lock();
        for (path, sha256) in &*seen {
            if disk.state(path)?.sha256() != sha256.as_ref() {
                return changed(path);
            }
        }
        for Entry { path, before, .. } in draft.iter().map(|staged| &staged.entry) {
            let is_same = match seen.get(path) {
                Some(Some(sha256)) => {
                    before.sha256() == Some(sha256) && disk.existing(path)?.mode == before.mode()
                }
                _ => disk.state(path)? == *before,
            };
            if !is_same {
                return changed(path);
            }
        }
        Ok(())
    }
}

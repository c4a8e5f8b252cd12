//! The commit protocol: how a draft becomes a change that is whole or absent, whatever happens.
//!
//! 1. Take the workspace's lock, and settle any change that was interrupted.
//! 2. Mark the workspace unsettled, where a reader sees it without opening the journal.
//! 3. Record the change as pending, with all that it replaces, and sync the journal.
//! 4. [Apply](super::apply) it, and sync the folders.
//! 5. Record it as whole, and clear the mark.
//!
//! After a failure or a kill between 3 and 5, [`super::recover`] compares the disk with the record.

use std::collections::{BTreeMap, HashSet};

use super::draft::Draft;
use super::view::View;
use super::{Workspace, path};
use crate::error::{Result, fail};
use crate::outcome::Change;
use crate::store::{ChangeId, Entry, Failure, Hash, Journal, Origin, WriteLock};

impl Workspace {
    pub(super) fn journal<T>(
        &self,
        body: impl FnOnce(&Journal<'_>) -> Result<T, Failure>,
    ) -> Result<T> {
        self.store.journal(&self.key, body)
    }

    /// Waits until nobody else is changing the workspace, and nothing is half changed.
    pub(super) fn lock(&self) -> Result<WriteLock> {
        let lock = self.store.lock(&self.real_path)?;
        self.settle(&lock).map(|()| lock)
    }

    pub(super) fn commit(
        &self,
        lock: &WriteLock,
        draft: &Draft,
        origin: &Origin,
    ) -> Result<Option<ChangeId>> {
        let entries = draft.entries();
        if entries.is_empty() {
            return Ok(None);
        }
        let token = crate::os::unique_id();
        let moved = moved_content(&entries);
        let replaced = |entry: &Entry| {
            let is_kept = |sha256| !(entry.after.is_absent() && moved.contains(sha256));
            entry
                .before
                .sha256()
                .is_some_and(is_kept)
                .then(|| self.tree.open_file(&entry.path))
                .transpose()
        };

        lock.mark_settled(false)?;
        let id = self.journal(|journal| journal.begin(origin, &token, &entries, replaced))?;
        if let Err(error) = self.apply(draft, &token) {
            // If this fails too, the change stays pending and the next use tries again.
            if self.roll_back(id, &entries, &token).is_ok() {
                lock.mark_settled(true)?;
            }
            return Err(error);
        }
        // The change is whole and durable. If this is not recorded now, the next use will find so.
        if self.journal(|journal| journal.complete(id)).is_ok() {
            let _ = lock.mark_settled(true);
        }
        Ok(Some(id))
    }

    /// Fails if the disk no longer has what a staged run read, or what it would replace.
    pub(super) fn check_unchanged(
        &self,
        draft: &Draft,
        reads: &BTreeMap<String, Hash>,
    ) -> Result<()> {
        let disk = View::of(&self.tree);
        let changed = |path: &str| {
            fail!(
                Conflict,
                "{path} changed while the script ran, so none of its writes were made. Run it again."
            )
        };
        for (path, seen) in reads {
            if disk.state(path)?.sha256() != Some(seen) {
                return changed(path);
            }
        }
        for Entry { path, before, .. } in draft.iter().map(|staged| &staged.entry) {
            let is_same = match reads.get(path) {
                Some(seen) => {
                    before.sha256() == Some(seen) && disk.existing(path)?.mode == before.mode()
                }
                None => disk.state(path)? == *before,
            };
            if !is_same {
                return changed(path);
            }
        }
        Ok(())
    }
}

/// The content that a change only moves. It is never off the disk, so it need not be copied to
/// the journal: a change that swaps a file and a folder removes first, and gets no such saving.
fn moved_content(entries: &[Entry]) -> HashSet<&Hash> {
    if entries.iter().any(Entry::swaps_kind) {
        return HashSet::new();
    }
    entries
        .iter()
        .filter(|entry| entry.before.is_absent())
        .filter_map(|entry| entry.after.sha256())
        .collect()
}

/// A change as callers are told of it: a folder is left out if something in it is listed.
pub(super) fn summarise(entries: &[Entry], id: Option<ChangeId>) -> Vec<Change> {
    let parents: HashSet<_> = entries.iter().map(|entry| path::split(&entry.path).0).collect();
    let listed =
        entries.iter().filter(|entry| entry.swaps_kind() || !parents.contains(entry.path.as_str()));
    let change_id = id.map(|id| id.to_string());
    listed
        .map(|entry| Change {
            change_id: change_id.clone(),
            path: entry.path.clone(),
            kind: entry.kind(),
        })
        .collect()
}

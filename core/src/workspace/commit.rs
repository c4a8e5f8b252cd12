//! The commit protocol: how a draft becomes a change that is whole or absent, whatever happens.
//!
//! 1. Take the workspace's lock, and settle any change that was interrupted.
//! 2. Mark the workspace unsettled, where a reader sees it without opening the journal.
//! 3. Record the change as pending, with all that it replaces, and sync the journal.
//! 4. [Apply](super::apply) it, and sync the folders.
//! 5. Record it as whole, and clear the mark.
//!
//! After a failure or a kill between 3 and 5, [`super::recover`] compares the disk with the record.

use std::collections::HashSet;

use turnbox_gate::{Authorised, Result};

use super::apply::removes_first;
use super::draft::Draft;
use super::{MemoryWorkspace, Workspace, path};
use crate::store::{Change, ChangeId, Entry, Hash, Origin, WriteLock};

impl Workspace {
    /// Waits until nobody else is changing the workspace, and nothing is half changed.
    pub(super) fn lock(&self) -> Result<WriteLock> {
        let lock = self
            .tree
            .memory()
            .map_or_else(|| self.store().lock(&self.real_path), MemoryWorkspace::lock)?;
        self.tree.forget_listings();
        self.settle(&lock).map(|()| lock)
    }

    /// A file is replaced whole, so its other names keep the old content. This says so.
    pub(super) fn split_links(&self, draft: &Draft) -> Option<String> {
        const MAX_NAMED: usize = 20;
        let entries = draft.iter().map(|staged| &staged.entry);
        let replaced =
            entries.filter(|it| it.before.sha256().is_some() && it.after.sha256().is_some());
        let is_linked = |path: &&str| {
            let metadata = self.tree.at(path, |folder, name| folder.symlink_metadata(name));
            metadata.is_ok_and(|metadata| cap_fs_ext::MetadataExt::nlink(&metadata) > 1)
        };
        let linked: Vec<_> =
            replaced.map(|entry| &*entry.path).filter(is_linked).take(MAX_NAMED).collect();
        (!linked.is_empty()).then(|| {
            format!(
                "{} had other hard links, which keep the old content. Write those too if they should match.",
                linked.join(", ")
            )
        })
    }

    pub(super) fn commit(
        &self,
        lock: &WriteLock,
        draft: &Authorised<Draft>,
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
            let open = || self.tree.read(&entry.path).map(|file| file as _);
            entry.before.sha256().is_some_and(is_kept).then(open).transpose()
        };

        let written = |entry: &Entry| super::undo_merge::mergeable(draft, entry);

        lock.mark_settled(false)?;
        let id = self.journal.begin(origin, &token, &entries, &replaced, &written)?;
        if let Err(error) = self.apply(draft, &token) {
            // If this fails too, the change stays pending and the next use tries again.
            if self.roll_back(id, &entries, &token).is_ok() {
                lock.mark_settled(true)?;
            }
            return Err(error);
        }
        // The change is whole and durable. If this is not recorded now, the next use will find so.
        if self.journal.complete(id).is_ok() {
            let _ = lock.mark_settled(true);
        }
        Ok(Some(id))
    }
}

/// The content that a change only moves. It is never off the disk, so it need not be copied to
/// the journal. A change that removes first gets no such saving.
fn moved_content(entries: &[Entry]) -> HashSet<&Hash> {
    if removes_first(entries.iter()) {
        return HashSet::new();
    }
    let created = entries.iter().filter(|entry| entry.before.is_absent());
    created.filter_map(|entry| entry.after.sha256()).collect()
}

/// A change as callers are told of it: a folder is left out if something in it is listed.
pub(super) fn summarise(entries: &[Entry], id: Option<ChangeId>) -> Vec<Change> {
    let parents: HashSet<_> = entries.iter().map(|entry| path::split(&entry.path).0).collect();
    let listed =
        entries.iter().filter(|entry| entry.swaps_kind() || !parents.contains(entry.path.as_str()));
    let change_id = id.map(|id| id.to_string());
    listed.map(|it| Change::new(change_id.clone(), it.path.clone(), it.kind())).collect()
}

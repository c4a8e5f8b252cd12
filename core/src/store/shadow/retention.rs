//! Keeps checkpoints within their limits. The oldest go first, and the newest always stays.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use turnbox_gate::Result;

use super::Shadow;
use super::catalogue::Catalogue;
use super::git::REFS;
use crate::store::lock;

/// For each workspace.
const MAX_CHECKPOINTS: usize = 100;
const MAX_SPANS: usize = 500;

/// Each snapshot is a pack, and git slows down with many.
const MAX_PACKS: usize = 128;

/// The number of packs in a repository, and their size, which is nearly all of its own.
fn packs(repository: &Path) -> (usize, u64) {
    let files: Vec<_> =
        fs::read_dir(repository.join("objects/pack")).into_iter().flatten().flatten().collect();
    let is_pack = |path: std::path::PathBuf| path.extension().is_some_and(|it| it == "pack");
    let count = files.iter().filter(|file| is_pack(file.path())).count();
    (
        count,
        files.iter().filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum(),
    )
}

impl Shadow<'_> {
    pub(super) fn forget_beyond_count(&mut self) {
        let Catalogue { checkpoints, spans, undone, .. } = &mut self.catalogue;
        undone.drain(..undone.len().saturating_sub(MAX_CHECKPOINTS));
        spans.drain(..spans.len().saturating_sub(MAX_SPANS));
        checkpoints.drain(..checkpoints.len().saturating_sub(MAX_CHECKPOINTS));
    }

    pub(super) fn keep_within_size(&mut self) -> Result<()> {
        let limit = self.store.checkpoint_bytes;
        let (count, size) = packs(&self.folder);
        if count > MAX_PACKS || size > limit {
            self.collect()?;
        }
        while packs(&self.folder).1 > limit
            && (self.checkpoints().len() > 1 || self.spans().len() > 1)
        {
            let Catalogue { checkpoints, spans, .. } = &mut self.catalogue;
            checkpoints.drain(..checkpoints.len() / 2);
            spans.drain(..spans.len() / 2);
            self.save()?;
            self.collect()?;
        }
        self.evict_others(limit.saturating_sub(packs(&self.folder).1));
        Ok(())
    }

    /// Removes the snapshots that nothing names, and the content that only they had.
    fn collect(&self) -> Result<()> {
        let kept: BTreeSet<_> = self.snapshots().map(|kept| format!("{REFS}/{kept}")).collect();
        let refs = self.run(&["for-each-ref", "--format=%(refname)", REFS], "")?;
        let refs = String::from_utf8_lossy(&refs);
        let unused = refs.lines().filter(|name| !kept.contains(*name));
        let deletions: String = unused.map(|name| format!("delete {name}\n")).collect();
        self.run(&["update-ref", "--stdin"], &deletions)?;
        self.run(&["repack", "-a", "-d", "-q", "-n", "--window=0", "--no-write-bitmap-index"], "")
            .map(drop)
    }

    /// Removes the repositories of other workspaces, least recently used first, until they fit.
    fn evict_others(&self, room: u64) {
        let entries = fs::read_dir(&self.store.checkpoints).into_iter().flatten().flatten();
        let others = entries.filter(|entry| entry.path() != self.folder);
        let mut others: Vec<_> = others
            .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry)))
            .collect();
        others.sort_by_key(|(used, _)| std::cmp::Reverse(*used));
        let mut total = 0;
        for (_, entry) in others {
            let size = packs(&entry.path()).1;
            total += size;
            // One that is in use now is left for another time.
            if total > room
                && size > 0
                && let Some(_lock) = lock::exclusive_if_free(
                    &self.store.folder,
                    &entry.file_name().to_string_lossy(),
                )
            {
                // Its list goes first, so that a half-removed repository offers no checkpoints.
                let _ = fs::remove_file(entry.path().join(super::catalogue::FILE))
                    .and_then(|()| fs::remove_dir_all(entry.path()));
            }
        }
    }
}

//! What one change in the journal did, or one run's, as a diff.

use std::collections::{BTreeMap, HashMap};

use turnbox_gate::Result;

use super::diff::{Binary, render};
use super::view::View;
use super::{Difference, Reader, Sight, Undoable};
use crate::store::{Entry, Hash, State, hash};

/// Of all of the files that are shown.
const MAX_BYTES: u64 = 8 << 20;

impl Reader<'_> {
    /// The journal keeps what was replaced, so what was written is known only if the disk still has it, or a later change has kept it.
    pub fn diff_of(&self, what: &Undoable) -> Result<Difference> {
        let (workspace, mut net) = (self.workspace, BTreeMap::<String, Entry>::new());
        for header in workspace.changes_of(what)? {
            for entry in workspace.journal.entries(header.id)? {
                let before = entry.before.clone();
                net.entry(entry.path.clone()).or_insert(entry).before = before;
            }
        }
        let mut entries: Vec<_> =
            net.into_values().filter(|it| !self.view.hides(&it.path)).collect();

        let (disk, mut contents, mut total) = (View::of(&workspace.tree), HashMap::new(), 0);
        for entry in &entries {
            let size = entry.before.size() + entry.after.size();
            if total + size > MAX_BYTES {
                continue;
            }
            total += size;
            let on_disk = |sha256: &Hash| {
                let bytes = self
                    .locate(&entry.path)
                    .and_then(|_| disk.read_entry(entry, MAX_BYTES as usize));
                bytes.ok().filter(|bytes| hash(bytes) == *sha256)
            };
            for sha256 in [&entry.before, &entry.after].into_iter().filter_map(State::sha256) {
                contents.extend(
                    workspace
                        .kept(sha256)
                        .or_else(|| on_disk(sha256))
                        .map(|it| (sha256.clone(), it)),
                );
            }
        }
        let is_shown = |Entry { path, before, after }: &Entry| {
            let mut sides = [before, after].into_iter().filter_map(State::sha256);
            sides.all(|it| {
                contents.get(it).is_some_and(|bytes| self.sight(path, bytes) == Sight::Open)
            })
        };
        let skipped = entries.extract_if(.., |entry| !is_shown(entry)).map(|it| it.path).collect();
        let content = |_: &Entry, _, sha256: &Hash| Ok(contents[sha256].clone());
        let diff = render(&entries, content, Binary::Named, self.call_bytes())?;
        Ok(Difference { diff, skipped, warning: None })
    }
}

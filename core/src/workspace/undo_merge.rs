//! Taking one change out of a text file that has been edited since.

use similar::TextMerge;
use turnbox_gate::{Result, fail, size};

use super::draft::{Draft, Source};
use super::write::Writer;
use crate::store::{ChangeId, Entry, State};

/// Comparing two texts can take time by the square of their length.
const MAX_BYTES: u64 = 1 << 20;

/// What an entry of `draft` leaves, if it is an edit that could later be merged out.
pub(super) fn mergeable<'d>(draft: &'d Draft, entry: &Entry) -> Option<&'d [u8]> {
    let Source::Memory(bytes) = draft.get(&entry.path)?.source.as_ref()? else { return None };
    let is_small = entry.before.size().max(entry.after.size()) <= MAX_BYTES;
    (is_small && entry.before.sha256().is_some() && str::from_utf8(bytes).is_ok()).then_some(bytes)
}

impl Writer<'_> {
    /// Stages the file as it is `now`, without what the entry did to it.
    pub(super) fn merge_out(
        &mut self,
        id: ChangeId,
        Entry { path, before, after }: &Entry,
        now: State,
    ) -> Result<()> {
        let kept = |state: &State| {
            let sha256 = state.sha256().filter(|_| state.size() <= MAX_BYTES)?;
            String::from_utf8(self.workspace.kept(sha256)?).ok()
        };
        let current = (now.sha256().is_some() && now.size() <= MAX_BYTES)
            .then(|| self.read(path))
            .transpose()?;
        let current = current.and_then(|bytes| String::from_utf8(bytes).ok());
        let (Some(left), Some(current), Some(earlier)) = (kept(after), current, kept(before))
        else {
            fail!(
                Conflict,
                "{path} has changed since change {id}, so nothing was undone. Only an edit of UTF-8 text of up to {} can be merged. Undo the later changes first.",
                size(MAX_BYTES)
            );
        };
        let merged = TextMerge::from_lines(&left, &current, &earlier);
        if let Some(conflict) = merged.conflicts().next() {
            fail!(
                Conflict,
                "Change {id} and a later edit meet at line {} of {path}, so nothing was undone. Undo that later edit first, or edit the file.",
                conflict.ours_range().start + 1
            );
        }
        let bytes = merged.to_string().into_bytes();
        let after = State::of_file(&bytes, now.mode());
        self.stage(path, now, after, Some(Source::Memory(bytes.into())))
    }
}

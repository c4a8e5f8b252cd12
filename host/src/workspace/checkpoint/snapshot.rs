//! Takes a snapshot, reading only the files that have changed since the last.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::scan::{Scan, Seen, scan};
use crate::error::{Result, fail};
use crate::git;
use crate::os;
use crate::store::{Extras, Import, Object, Shadow};
use crate::text::size;
use crate::workspace::Workspace;

/// What to do when the new and changed files are over the limit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Excess {
    Skip,
    LeaveOutLargest,
}

/// For each file of the last snapshot, its stamp and hash; and a digest of its extras. This is a
/// cache: one that is lost or not understood only costs time.
#[derive(Default)]
struct Stats<'b> {
    extras: u64,
    files: HashMap<&'b [u8], (u64, [u8; 20])>,
}

const STATS_FORMAT: u8 = 1;

impl<'b> Stats<'b> {
    fn parse(bytes: &'b [u8]) -> Option<Self> {
        let (extras, mut rest) = bytes.strip_prefix(&[STATS_FORMAT])?.split_first_chunk()?;
        let mut files = HashMap::with_capacity(rest.len() / 48);
        while let Some((stamp, after)) = rest.split_first_chunk() {
            let (hash, after) = after.split_first_chunk()?;
            let (path, after) = after.split_at(memchr::memchr(0, after)?);
            files.insert(path, (u64::from_le_bytes(*stamp), *hash));
            rest = &after[1..];
        }
        Some(Self { extras: u64::from_le_bytes(*extras), files })
    }

    fn encode(extras: u64, files: &[(Seen, [u8; 20])]) -> Vec<u8> {
        let mut bytes = [&[STATS_FORMAT][..], &extras.to_le_bytes()].concat();
        for (Seen { path, stamp, .. }, hash) in files {
            bytes.extend(
                [&stamp.unwrap_or(0).to_le_bytes()[..], hash, path.as_bytes(), b"\0"].concat(),
            );
        }
        bytes
    }

    fn hash_of(&self, file: &Seen) -> Option<[u8; 20]> {
        self.files
            .get(file.path.as_bytes())
            .filter(|(stamp, _)| Some(*stamp) == file.stamp)
            .map(|(_, hash)| *hash)
    }
}

fn digest(extras: &Extras) -> u64 {
    let mut hasher = DefaultHasher::new();
    extras.hash(&mut hasher);
    hasher.finish()
}

impl Workspace {
    /// Gives the snapshot's number, which is the last one's if nothing has changed.
    pub(super) fn snapshot(&self, shadow: &Shadow<'_>, excess: Excess) -> Result<u64> {
        let saved = shadow.stats();
        let parse = || saved.as_ref().and_then(|(_, bytes)| Stats::parse(bytes));
        let (scanned, stats) = rayon::join(|| scan(&self.tree, self.limits.search_timeout), parse);
        let Scan { files, uncaptured, empty_folders, folder_modes } = scanned?;
        let mut extras = Extras {
            uncaptured: uncaptured.into_iter().collect(),
            empty_folders: empty_folders.into_iter().collect(),
            modes: folder_modes.into_iter().collect(),
        };

        let (mut known, mut changed) = (Vec::with_capacity(files.len()), Vec::new());
        for file in files {
            match stats.as_ref().and_then(|stats| stats.hash_of(&file)) {
                Some(hash) => known.push((file, hash)),
                None => changed.push(file),
            }
        }
        let is_same = |stats: &Stats<'_>| {
            changed.is_empty()
                && known.len() == stats.files.len()
                && digest(&extras) == stats.extras
        };
        if let (Some((last, _)), true) = (&saved, stats.as_ref().is_some_and(is_same)) {
            return Ok(*last);
        }

        extras.uncaptured.extend(self.make_room(&mut changed, excess)?);
        let mut import = shadow.import()?;
        for file in changed {
            match self.store_content(&mut import, &file) {
                Some(hash) => known.push((file, hash)),
                None => drop(extras.uncaptured.insert(file.path)),
            }
        }
        let unusual = |(file, _): &(Seen, _)| {
            file.mode
                .filter(|mode| git::file_mode(*mode) & 0o777 != *mode)
                .map(|mode| (file.path.clone(), mode))
        };
        // The next scan knows no files' modes, which their stamps cover.
        let digest = digest(&extras);
        extras.modes.extend(known.iter().filter_map(unusual));

        let number = shadow.next_number();
        let objects = known
            .iter()
            .map(|(file, hash)| (file.path.as_str(), Object { hash: *hash, mode: file.mode }));
        import.commit(number, objects, &extras).inspect_err(|_| shadow.forget_stats())?;
        shadow.save_stats(number, Stats::encode(digest, &known))?;
        Ok(number)
    }

    /// Decides by sizes, before anything is copied. Gives the paths that it takes out of `changed`.
    fn make_room(&self, changed: &mut Vec<Seen>, excess: Excess) -> Result<Vec<String>> {
        let limit = self.checkpoints.max_bytes.min(self.limits.total_checkpoint_bytes);
        let mut total = changed.iter().fold(0, |total: u64, file| total.saturating_add(file.size));
        let mut left_out = Vec::new();
        if total > limit {
            if excess == Excess::Skip {
                fail!(
                    TooLarge,
                    "Its new and changed files come to {}, over the limit of {}. Name large ones in .gitignore, or raise `checkpoint_max_mb`.",
                    size(total),
                    size(limit)
                );
            }
            changed.sort_by_key(|file| file.size);
            while let Some(largest) = changed.pop_if(|_| total > limit) {
                total = total.saturating_sub(largest.size);
                left_out.push(largest.path);
            }
        }
        Ok(left_out)
    }

    fn store_content(&self, import: &mut Import<'_>, file: &Seen) -> Option<[u8; 20]> {
        if file.mode.is_some() {
            return import.blob(self.tree.open_file(&file.path).ok()?, file.size);
        }
        let target = self.tree.read_link(&file.path).ok()?;
        let target = os::name_from_text(&target);
        import.blob(target.as_encoded_bytes(), target.len() as u64)
    }
}

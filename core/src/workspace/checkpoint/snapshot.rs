//! Takes a snapshot, reading only the files that have changed since the last.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};

use sha1::Digest;
use turnbox_gate::Result;

use super::scan::{Scan, Seen, scan};
use super::stats::{Known, Stats};
use crate::os;
use crate::store::{Extras, Object, Shadow, git_format as git};
use crate::workspace::Workspace;

pub(super) struct Snapshot {
    /// The last one's, if nothing has changed.
    pub number: u64,
    /// The files that were left out to keep within the limit, largest first.
    pub left_out: Vec<String>,
}

fn digest(extras: &Extras, limit: u64) -> u64 {
    let mut hasher = DefaultHasher::new();
    (extras, limit).hash(&mut hasher);
    hasher.finish()
}

/// Takes the largest files out of `changed` until the rest fit.
fn make_room(changed: &mut Vec<Seen>, limit: u64) -> Vec<Seen> {
    let mut total = changed.iter().fold(0, |total: u64, file| total.saturating_add(file.size));
    if total > limit {
        changed.sort_by_key(|file| file.size);
    }
    let next = || {
        changed.pop_if(|_| total > limit).inspect(|file| total = total.saturating_sub(file.size))
    };
    std::iter::from_fn(next).collect()
}

impl Workspace {
    /// How much new content one snapshot may add.
    pub(super) fn snapshot_limit(&self) -> u64 {
        self.checkpoints.max_bytes.min(self.limits().total_checkpoint_bytes)
    }

    pub(super) fn snapshot(&self, shadow: &Shadow<'_>) -> Result<Snapshot> {
        let (saved, limit) = (shadow.stats(), self.snapshot_limit());
        let (scanned, stats) = rayon::join(
            || scan(&self.tree, &self.real_path, self.limits().search_timeout),
            || saved.as_ref().and_then(|(_, bytes)| Stats::parse(bytes)),
        );
        let Scan { files, uncaptured, too_large, empty_folders, folder_modes } = scanned?;

        let (mut known, mut changed, mut over) = (Vec::with_capacity(files.len()), vec![], vec![]);
        for file in files {
            match stats.as_ref().and_then(|stats| stats.of(&file)) {
                Some(Known::Content(hash)) => known.push((file, hash)),
                Some(Known::Unsure(hash)) if self.hash_of(&file) == Some(hash) => {
                    known.push((file, hash));
                }
                // It stays out, or every snapshot would take in another limit's worth.
                Some(Known::Over(old_limit)) if limit <= old_limit => over.push(file),
                _ => changed.push(file),
            }
        }
        over.extend(make_room(&mut changed, limit));
        over.sort_by_key(|file| std::cmp::Reverse(file.size));
        let left_out: Vec<_> = over.iter().map(|file| file.path.clone()).collect();
        let large = || too_large.iter().chain(&over);
        let mut extras = Extras {
            uncaptured: uncaptured
                .into_iter()
                .chain(large().map(|file| file.path.clone()))
                .collect(),
            empty_folders: empty_folders.into_iter().collect(),
            modes: folder_modes.into_iter().collect(),
            too_large: large().map(|file| (file.path.clone(), file.stamp)).collect(),
        };
        // The next scan knows no files' modes, which their stamps cover.
        let digest = digest(&extras, limit);
        if let (Some((last, _)), Some(stats)) = (&saved, &stats)
            && changed.is_empty()
            && (stats.digest, stats.len()) == (digest, known.len() + over.len())
        {
            return Ok(Snapshot { number: *last, left_out });
        }

        let mut import = shadow.import()?;
        for file in changed {
            match self.content_of(&file).and_then(|(content, size)| import.blob(content, size)) {
                Some(hash) => known.push((file, hash)),
                None => drop(extras.uncaptured.insert(file.path)),
            }
        }
        let unusual = |(file, _): &(Seen, _)| {
            file.mode
                .filter(|mode| git::file_mode(*mode) & 0o777 != *mode)
                .map(|mode| (file.path.clone(), mode))
        };
        extras.modes.extend(known.iter().filter_map(unusual));

        let number = shadow.next_snapshot();
        let objects = known
            .iter()
            .map(|(file, hash)| (file.path.as_str(), Object { hash: *hash, mode: file.mode }));
        import.commit(number, objects, &extras).inspect_err(|_| shadow.forget_stats())?;
        let kept = known.iter().map(|(file, hash)| match file.is_settled {
            true => (file, Known::Content(*hash)),
            false => (file, Known::Unsure(*hash)),
        });
        let all = kept.chain(over.iter().map(|file| (file, Known::Over(limit))));
        shadow.save_stats(number, Stats::encode(digest, all))?;
        Ok(Snapshot { number, left_out })
    }

    /// What git stores of a file or a link, and its size.
    fn content_of(&self, file: &Seen) -> Option<(Box<dyn Read>, u64)> {
        if file.mode.is_some() {
            return Some((Box::new(self.tree.open_file(&file.path).ok()?), file.size));
        }
        let target = self.tree.read_link(&file.path).ok()?;
        let target = os::name_from_text(&target).as_encoded_bytes().to_vec();
        let size = target.len() as u64;
        Some((Box::new(io::Cursor::new(target)), size))
    }

    fn hash_of(&self, file: &Seen) -> Option<[u8; 20]> {
        let (content, size) = self.content_of(file)?;
        let mut hasher = git::blob_hasher(size);
        io::copy(&mut content.take(size + 1), &mut hasher).ok()?;
        Some(hasher.finalize().into())
    }
}

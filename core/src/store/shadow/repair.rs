//! Removes damage from the repository, so that later snapshots do not build on it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use turnbox_gate::Result;

use super::Shadow;
use super::git::REFS;
use crate::store::unusable;

const HASH_BYTES: usize = 20;

/// A pack ends with its checksum, and its index has that just before its own.
fn is_whole(index: &Path) -> bool {
    let checksum = |path: &Path, hashes_from_end: i64| {
        let (mut file, mut hash) = (File::open(path)?, [0; HASH_BYTES]);
        file.seek(SeekFrom::End(-hashes_from_end * HASH_BYTES as i64))?;
        file.read_exact(&mut hash)?;
        io::Result::Ok(hash)
    };
    let both = checksum(index, 2).ok().zip(checksum(&index.with_extension("pack"), 1).ok());
    both.is_some_and(|(wanted, found)| wanted == found)
}

impl Shadow<'_> {
    /// Removes packs that were cut short, or are not SHA-1, and gives up the snapshots that needed
    /// them. Gives whether there were any.
    pub fn repair(&mut self) -> Result<bool> {
        let (folder, settings) = (self.folder.clone(), self.folder.join("config"));
        let failed = |cause| unusable(&folder, &cause);
        if fs::read_to_string(&settings).is_ok_and(|text| text.contains("sha256")) {
            // No snapshot could be made in such a repository.
            fs::remove_file(settings)
                .and_then(|()| fs::remove_dir_all(folder.join("objects")))
                .map_err(failed)?;
        }
        let files = fs::read_dir(folder.join("objects/pack")).into_iter().flatten().flatten();
        let indexes =
            files.map(|file| file.path()).filter(|path| path.extension() == Some("idx".as_ref()));
        let damaged: Vec<_> = indexes.filter(|index| !is_whole(index)).collect();
        if damaged.is_empty() {
            return Ok(false);
        }
        self.forget_stats();
        for index in damaged {
            let _ = fs::remove_file(index.with_extension("pack"));
            fs::remove_file(index).map_err(failed)?;
        }
        let is_lost = |snapshot: &u64| {
            self.run(&["rev-list", "--quiet", "--objects", &format!("{REFS}/{snapshot}")], "")
                .is_err()
        };
        let lost: BTreeSet<_> =
            BTreeSet::from_iter(self.snapshots()).into_iter().filter(is_lost).collect();
        let catalogue = &mut self.catalogue;
        for checkpoint in &mut catalogue.checkpoints {
            if checkpoint.snapshot.take_if(|snapshot| lost.contains(snapshot)).is_some() {
                checkpoint.skipped =
                    Some("Its stored content was damaged, and is lost.".to_owned());
            }
        }
        for end in catalogue.spans.iter_mut().flat_map(|span| [&mut span.before, &mut span.after]) {
            end.take_if(|snapshot| lost.contains(snapshot));
        }
        self.save()?;
        // git will not list a ref that leads nowhere.
        for entry in fs::read_dir(folder.join(REFS)).into_iter().flatten().flatten() {
            let number = entry.file_name().to_str().and_then(|name| name.parse().ok());
            if number.is_none_or(|n| lost.contains(&n) || self.snapshots().all(|kept| kept != n)) {
                fs::remove_file(entry.path()).map_err(failed)?;
            }
        }
        Ok(true)
    }
}

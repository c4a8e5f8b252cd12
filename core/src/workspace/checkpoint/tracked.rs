//! The files that git tracks, read from its index. git itself would also read the repository's settings.

#![allow(clippy::disallowed_methods, reason = "a repository reaches above the workspace")]

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::os;
use crate::workspace::{checkout_around, git_folder, path};

const MAX_INDEX_BYTES: u64 = 256 << 20;
const MAX_INDEXES: usize = 32;
/// The times, ids, mode and size that an entry has before its hash.
const STAT_BYTES: usize = 40;

/// Paths from some folder, in order.
#[derive(Default)]
pub struct Tracked(Vec<String>);

impl Tracked {
    /// What is tracked under `folder`, by the repository that it is in.
    pub fn under(folder: &Path) -> Self {
        let find = || {
            let top = checkout_around(folder)?;
            let prefix = os::name_to_text(folder.strip_prefix(top).ok()?);
            // A split index keeps most of its entries in another file.
            let files = fs::read_dir(git_folder(top)).ok()?.flatten().filter(|file| {
                file.file_name()
                    .to_str()
                    .is_some_and(|name| name == "index" || name.starts_with("sharedindex."))
            });
            // An index does not say whether its hashes are SHA-1 or SHA-256.
            let listed = |index: Vec<u8>| paths(&index, 20).or_else(|| paths(&index, 32));
            let all =
                files.take(MAX_INDEXES).filter_map(|file| listed(read(&file.path())?)).flatten();
            let own: BTreeSet<_> =
                all.filter_map(|path| Some(path::under(&path, &prefix)?.to_owned())).collect();
            Some(own.into_iter().collect())
        };
        find().map(Self).unwrap_or_default()
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.binary_search_by(|tracked| tracked.as_str().cmp(path)).is_ok()
    }

    pub fn has_any_in(&self, folder: &str) -> bool {
        let prefix = format!("{folder}/");
        let first = self.0.partition_point(|tracked| *tracked < prefix);
        self.0.get(first).is_some_and(|tracked| tracked.starts_with(&prefix))
    }
}

fn read(path: &Path) -> Option<Vec<u8>> {
    fs::metadata(path).ok().filter(|file| file.is_file() && file.len() <= MAX_INDEX_BYTES)?;
    fs::read(path).ok()
}

/// The paths in an index of version 2, 3 or 4, as gitformat-index(5) describes them.
fn paths(index: &[u8], hash_bytes: usize) -> Option<Vec<String>> {
    let mut rest = index.strip_prefix(b"DIRC")?;
    let mut number = || Some(u32::from_be_bytes(*rest.split_off(..4)?.first_chunk()?));
    let (version, count) = (number()?, number()?);
    let (mut paths, mut name, mut room) = (Vec::new(), Vec::new(), MAX_INDEX_BYTES as usize);
    for _ in 0..count {
        let start = rest.len();
        let flags =
            u16::from_be_bytes(*rest.split_off(..STAT_BYTES + hash_bytes + 2)?.last_chunk()?);
        if flags & 0x4000 != 0 {
            rest.split_off(..2)?;
        }
        // From version 4, a path drops the end of the one before it and adds its own.
        let dropped = if version == 4 { offset(&mut rest)? } else { name.len() };
        name.truncate(name.len().checked_sub(dropped)?);
        name.extend(rest.split_off(..memchr::memchr(0, rest)?)?);
        rest.split_off(..if version == 4 { 1 } else { 8 - (start - rest.len()) % 8 })?;
        room = room.checked_sub(name.len())?;
        if name.len().min(0xFFF) != usize::from(flags & 0xFFF) {
            return None;
        }
        paths.push(os::bytes_to_text(&name));
    }
    Some(paths)
}

/// A number in git's encoding of variable length.
fn offset(rest: &mut &[u8]) -> Option<usize> {
    let mut value = 0_usize;
    loop {
        let byte = rest.split_off_first()?;
        value = value.checked_add(usize::from(byte & 0x7F))?;
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(128)?;
    }
}

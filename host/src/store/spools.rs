//! What commands have printed: a file for each, of standard output and error together.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use turnbox_core::store::unusable;
use turnbox_gate::{Result, clipped, fail, size};

use crate::os;

/// The format's version is in the path, so that a file is nothing but the output.
const FORMAT: &str = "v1";

const MAX_FILES: usize = 1000;

/// A spool that grows past this makes room at once. Smaller ones take turns to.
const LARGE_BYTES: u64 = 1 << 20;

#[derive(Clone)]
pub(crate) struct Spools {
    folder: PathBuf,
    each_bytes: u64,
    total_bytes: u64,
}

impl Spools {
    pub fn new(folder: &Path, each_bytes: u64, total_bytes: u64) -> Self {
        Self { folder: folder.join(FORMAT), each_bytes, total_bytes }
    }

    fn path(&self, agent: &str, id: &str) -> PathBuf {
        self.folder.join(format!("{id}@{agent}"))
    }

    /// A spool whose file is made when it is first needed.
    pub fn spool(&self, agent: &str, id: &str) -> Spool {
        let (path, room) = (self.path(agent, id), Some(self.each_bytes));
        let makes_room = id.ends_with('0');
        Spool { spools: self.clone(), path, makes_room, file: None, exists: false, room }
    }

    /// Gives up to `most` bytes from `offset`, and the spool's length.
    pub fn read(&self, agent: &str, id: &str, offset: u64, most: u64) -> Result<(Vec<u8>, u64)> {
        let path = self.path(agent, id);
        let is_id = id.len() <= 64 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
        if !is_id || !path.exists() {
            fail!(
                NotFound,
                "This agent has no spool `{}`. Use a `spool_id` from a command's result; the oldest \
                 spools are removed in time.",
                clipped(id, 80)
            );
        }
        let read = || {
            let (mut file, mut bytes) = (File::open(&path)?, Vec::new());
            let length = file.metadata()?.len();
            file.seek(SeekFrom::Start(offset.min(length)))?;
            file.take(most.min(length.saturating_sub(offset))).read_to_end(&mut bytes)?;
            Ok((bytes, length))
        };
        read().map_err(|cause| unusable(&path, &cause))
    }

    /// Removes those that were written longest ago, until one more of full size would fit.
    fn make_room(&self) {
        let described = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        };
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut spools: Vec<_> = entries.filter_map(described).collect();
        spools.sort();
        let mut total = self.each_bytes;
        for (newer, (_, bytes, path)) in spools.into_iter().rev().enumerate() {
            total = total.saturating_add(bytes);
            if newer > 0 && (newer >= MAX_FILES || total > self.total_bytes) {
                let _ = fs::remove_file(path);
            }
        }
    }
}

pub(crate) struct Spool {
    spools: Spools,
    path: PathBuf,
    makes_room: bool,
    file: Option<File>,
    exists: bool,
    /// None once it is full, or its disk is.
    room: Option<u64>,
}

impl Spool {
    fn file(&mut self) -> io::Result<&mut File> {
        match &mut self.file {
            Some(file) => Ok(file),
            closed => {
                let file = os::append_to(&self.path)?;
                if std::mem::take(&mut self.makes_room) {
                    self.spools.make_room();
                }
                self.exists = true;
                Ok(closed.insert(file))
            }
        }
    }

    /// Makes the file if it is not there, and gives whether it is.
    pub fn open(&mut self) -> bool {
        self.file().is_ok()
    }

    pub fn close(&mut self) {
        self.file = None;
    }

    pub fn exists(&self) -> bool {
        self.exists
    }

    /// A command goes on whether or not its output can be kept.
    pub fn append(&mut self, bytes: &[u8]) {
        let Some(room) = self.room else { return };
        let (limit, length) = (self.spools.each_bytes, bytes.len() as u64);
        if (limit - room..limit - room + length).contains(&LARGE_BYTES) {
            self.spools.make_room();
        }
        let written = self.file().and_then(|file| {
            file.write_all(&bytes[..length.min(room) as usize])?;
            if length > room {
                write!(file, "\n[too_large: the spool ends here, at {}.]\n", size(limit))?;
            }
            Ok(())
        });
        self.room = room.checked_sub(length).filter(|_| written.is_ok());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_spools_make_room() {
        let folder = tempfile::tempdir().unwrap();
        let spools = Spools::new(folder.path(), 10, 35);
        for (age, id) in [(3, "a"), (2, "b"), (1, "c"), (0, "d0")] {
            let mut spool = spools.spool("agent", id);
            spool.append(b"0123456789");
            let written = std::time::SystemTime::now() - std::time::Duration::from_secs(age * 60);
            spool.file().unwrap().set_modified(written).unwrap();
        }
        let kept = ["a", "b", "c", "d0"].map(|id| spools.read("agent", id, 0, 1).is_ok());
        assert_eq!(kept, [false, true, true, true]);
    }
}

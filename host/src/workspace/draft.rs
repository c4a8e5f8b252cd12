//! A change that has not reached the disk.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;
use std::time::SystemTime;

use super::path;
use super::tree::{Kind, Stat};
use crate::store::{Entry, State};

/// Where the content of a staged file is.
#[derive(Clone, Debug)]
pub(super) enum Source {
    Memory(Arc<[u8]>),
    /// In the file that the disk has at this path before the change.
    Disk(String),
    /// In the journal, under its hash.
    Kept,
}

#[derive(Clone, Debug)]
pub(super) struct Staged {
    pub entry: Entry,
    /// Present when the entry ends as a file.
    pub source: Option<Source>,
    pub time: SystemTime,
}

impl Staged {
    pub fn stat(&self) -> Option<Stat> {
        let after = &self.entry.after;
        let kind = match after {
            State::Absent => return None,
            State::File { .. } => Kind::File,
            State::Link { .. } => Kind::Link,
            State::Folder { .. } => Kind::Folder,
        };
        Some(Stat { kind, size: after.size(), mode: after.mode(), modified: self.time })
    }

    fn bytes_in_memory(&self) -> usize {
        if let Some(Source::Memory(bytes)) = &self.source { bytes.len() } else { 0 }
    }
}

/// The paths that a change would leave different. A folder comes before what is in it.
#[derive(Clone, Debug, Default)]
pub(super) struct Draft {
    staged: BTreeMap<String, Staged>,
    bytes_in_memory: usize,
    bytes_replaced: u64,
}

impl Draft {
    pub const EMPTY: &'static Self =
        &Self { staged: BTreeMap::new(), bytes_in_memory: 0, bytes_replaced: 0 };

    pub fn get(&self, path: &str) -> Option<&Staged> {
        self.staged.get(path)
    }

    /// Stages an entry in place of any other for its path. One that changes nothing is dropped.
    pub fn set(&mut self, entry: Entry, source: Option<Source>) {
        if let Some(old) = self.staged.remove(&entry.path) {
            self.bytes_in_memory -= old.bytes_in_memory();
            self.bytes_replaced -= old.entry.before.size();
        }
        let keeps_mode = entry.after.mode().is_none() || entry.after.mode() == entry.before.mode();
        if !(keeps_mode && entry.before.has_content_of(&entry.after)) {
            let staged = Staged { entry, source, time: SystemTime::now() };
            self.bytes_in_memory += staged.bytes_in_memory();
            self.bytes_replaced += staged.entry.before.size();
            self.staged.insert(staged.entry.path.clone(), staged);
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Staged> + ExactSizeIterator {
        self.staged.values()
    }

    pub fn entries(&self) -> Vec<Entry> {
        self.iter().map(|staged| staged.entry.clone()).collect()
    }

    /// What is staged directly inside `folder`, by name.
    pub fn inside<'d>(&'d self, folder: &str) -> impl Iterator<Item = (&'d str, &'d Staged)> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let length = prefix.len();
        let from = self.staged.range::<str, _>((Bound::Included(&*prefix), Bound::Unbounded));
        from.take_while(move |(path, _)| path.starts_with(&prefix))
            .filter(move |(path, _)| !path[length..].contains('/'))
            .map(|(path, staged)| (path::split(path).1, staged))
    }

    pub fn len(&self) -> usize {
        self.staged.len()
    }

    pub fn bytes_in_memory(&self) -> usize {
        self.bytes_in_memory
    }

    /// The size of the files that the change replaces, moves or removes.
    pub fn bytes_replaced(&self) -> u64 {
        self.bytes_replaced
    }
}

//! A change that has not reached the disk.

use std::collections::{BTreeMap, HashSet};
use std::ops::Bound;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use turnbox_gate::PlannedChange;

use super::path;
use super::tree::{Kind, Stat};
use crate::store::{Entry, State};

/// Where the content of a staged file is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Source {
    Memory(Arc<[u8]>),
    /// In the file that the disk has at this path before the change.
    Disk(String),
    /// In the journal, under its hash.
    Kept,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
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
///
/// One may lie over another, which it shows through wherever it has nothing of its own. So a call
/// plans on top of all that its run has staged, without copying that.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    base: Option<Arc<Draft>>,
    /// None hides an entry of the base: the path is as the disk has it again.
    own: BTreeMap<String, Option<Staged>>,
    /// These count the base too.
    len: usize,
    bytes_in_memory: usize,
    bytes_replaced: u64,
    /// Whether a write has been added to it, even one that changes nothing.
    pub has_writes: bool,
}

/// What a draft had of its own, as plain data.
#[derive(Serialize, Deserialize)]
pub struct Edits(BTreeMap<String, Option<Staged>>);

impl Draft {
    pub const EMPTY: &'static Self = &Self {
        base: None,
        own: BTreeMap::new(),
        len: 0,
        bytes_in_memory: 0,
        bytes_replaced: 0,
        has_writes: false,
    };

    pub fn over(base: &Arc<Self>) -> Self {
        Self { base: Some(base.clone()), own: BTreeMap::new(), has_writes: false, ..**base }
    }

    pub(super) fn get(&self, path: &str) -> Option<&Staged> {
        self.own.get(path).map_or_else(|| self.base.as_ref()?.get(path), Option::as_ref)
    }

    /// Stages an entry in place of any other for its path. One that changes nothing is dropped.
    pub(super) fn set(&mut self, entry: Entry, source: Option<Source>) {
        let keeps_mode = entry.after.mode().is_none() || entry.after.mode() == entry.before.mode();
        let is_change = !(keeps_mode && entry.before.has_content_of(&entry.after));
        let path = entry.path.clone();
        self.put(path, is_change.then(|| Staged { entry, source, time: SystemTime::now() }));
    }

    fn put(&mut self, path: String, staged: Option<Staged>) {
        let cost = |staged: Option<&Staged>| {
            staged.map_or((0, 0, 0), |it| (1, it.bytes_in_memory(), it.entry.before.size()))
        };
        let (old, new) = (cost(self.get(&path)), cost(staged.as_ref()));
        self.len = self.len - old.0 + new.0;
        self.bytes_in_memory = self.bytes_in_memory - old.1 + new.1;
        self.bytes_replaced = self.bytes_replaced - old.2 + new.2;
        match (staged, &self.base) {
            (None, None) => self.own.remove(&path),
            (staged, _) => self.own.insert(path, staged),
        };
    }

    pub fn into_edits(self) -> Edits {
        Edits(self.own)
    }

    pub fn add(&mut self, Edits(edits): Edits) {
        self.has_writes = true;
        edits.into_iter().for_each(|(path, staged)| self.put(path, staged));
    }

    /// A path where this cannot be added to `current`, which has changed there since this was laid over it.
    pub(super) fn conflict_with(&self, current: &Arc<Self>) -> Option<&str> {
        let base = self.base.as_ref().filter(|base| !Arc::ptr_eq(base, current))?;
        let has_diverged = |path: &&str| {
            let [own, then, now] = [self, base, current].map(|it| Some(&it.get(path)?.entry.after));
            now != then && now != own && !(own.is_none() && now.is_some_and(State::is_folder))
        };
        self.own.keys().flat_map(|own| path::ancestors(own).chain([&**own])).find(has_diverged)
    }

    /// Its own entries, which for one that can be committed are all.
    pub(super) fn iter(&self) -> impl DoubleEndedIterator<Item = &Staged> + Clone {
        self.own.values().flatten()
    }

    pub(super) fn entries(&self) -> Vec<Entry> {
        self.iter().map(|staged| staged.entry.clone()).collect()
    }

    /// What is staged directly inside `folder`, by name.
    pub(super) fn inside(&self, folder: &str) -> BTreeMap<&str, &Staged> {
        let mut inside = self.base.as_ref().map(|base| base.inside(folder)).unwrap_or_default();
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let mut from = Bound::Included(prefix.clone());
        while let Some((path, staged)) = self.own.range((from, Bound::Unbounded)).next()
            && let Some(name) = path.strip_prefix(&prefix)
        {
            from = Bound::Excluded(path.clone());
            match (name.split_once('/'), staged) {
                // `0` follows `/`, so this passes over all that is further in.
                (Some((inner, _)), _) => from = Bound::Included(format!("{prefix}{inner}0")),
                (None, Some(staged)) => drop(inside.insert(name, staged)),
                (None, None) => drop(inside.remove(name)),
            }
        }
        inside
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn bytes_in_memory(&self) -> usize {
        self.bytes_in_memory
    }

    /// The size of the files that the change replaces, moves or removes.
    pub(super) fn bytes_replaced(&self) -> u64 {
        self.bytes_replaced
    }
}

impl PlannedChange for Draft {
    fn paths(&self) -> impl Iterator<Item = &str> {
        let parents: HashSet<_> = self.iter().map(|it| path::split(&it.entry.path).0).collect();
        let is_made_to_hold = move |Entry { path, before, after }: &Entry| {
            before.is_absent() && after.is_folder() && parents.contains(&**path)
        };
        self.iter().map(|it| &it.entry).filter(move |it| !is_made_to_hold(it)).map(|it| &*it.path)
    }
}

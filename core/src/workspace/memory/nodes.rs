//! The files, folders and links of a workspace in memory.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::workspace::path;
use crate::workspace::tree::{Kind, Stat};

/// What an entry counts for besides its path and content, so that the limit bounds their number too.
pub(super) const ENTRY_BYTES: usize = 256;

pub(super) struct Node {
    pub stat: Stat,
    /// A file's bytes, or a link's target.
    pub content: Arc<[u8]>,
}

pub(super) struct Nodes {
    root: Node,
    /// By folder, and then by name.
    all: HashMap<String, HashMap<String, Node>>,
    bytes: usize,
    latest: SystemTime,
}

impl Node {
    fn new(kind: Kind, mode: Option<u32>, modified: SystemTime, content: Arc<[u8]>) -> Self {
        let (size, usual) =
            if kind == Kind::File { (content.len() as u64, 0o644) } else { (0, 0o755) };
        Self { stat: Stat { kind, size, mode: mode.or(Some(usual)), modified }, content }
    }

    pub fn cost(path: &str, content: &[u8]) -> usize {
        ENTRY_BYTES + path.len() + content.len()
    }
}

impl Default for Nodes {
    fn default() -> Self {
        let latest = SystemTime::now();
        let root = Node::new(Kind::Folder, None, latest, Arc::default());
        Self { root, all: HashMap::new(), bytes: 0, latest }
    }
}

impl Nodes {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn get(&self, path: &str) -> Option<&Node> {
        let (folder, name) = path::split(path);
        if path.is_empty() { Some(&self.root) } else { self.all.get(folder)?.get(name) }
    }

    pub fn inside(&self, folder: &str) -> impl Iterator<Item = (&String, &Node)> {
        self.all.get(folder).into_iter().flatten()
    }

    pub fn files(&self) -> impl Iterator<Item = String> {
        self.all.iter().flat_map(|(folder, inside)| {
            let files = inside.iter().filter(|(_, node)| node.stat.kind == Kind::File);
            files.map(|(name, _)| path::join(folder, name))
        })
    }

    /// With no `mode`, it keeps that of what it replaces.
    pub fn put(&mut self, path: &str, kind: Kind, mode: Option<u32>, content: Arc<[u8]>) {
        let old = self.get(path).map(|old| old.stat).filter(|old| old.kind == kind);
        self.remove(path);
        // Readers tell that a file has changed by its time.
        self.latest = SystemTime::now().max(self.latest + Duration::from_micros(1));
        self.bytes += Node::cost(path, &content);
        let node = Node::new(kind, mode.or(old.and_then(|old| old.mode)), self.latest, content);
        let (folder, name) = path::split(path);
        self.all.entry(folder.to_owned()).or_default().insert(name.to_owned(), node);
    }

    /// Only the entry itself. A change lists all that is in a folder that it removes.
    pub fn remove(&mut self, path: &str) {
        let (folder, name) = path::split(path);
        let Some(inside) = self.all.get_mut(folder) else { return };
        self.bytes -= inside.remove(name).map_or(0, |old| Node::cost(path, &old.content));
        if inside.is_empty() {
            self.all.remove(folder);
        }
    }
}

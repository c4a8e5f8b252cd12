//! A workspace that is on no disk.

mod history;
mod nodes;

use std::io::Read;
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};
use turnbox_gate::{Result, Tenant, clipped, fail, size};

use self::history::{History, OneTenant};
use self::nodes::{Node, Nodes};
use super::draft::{Draft, Source, Staged};
use super::tree::{Kind, Stat};
use super::{Workspace, path, resolve};
use crate::store::{Journal, State, WriteLock, hash};

const MAX_NAME_BYTES: usize = 255;

/// Files in memory, which a turn uses as it would a folder: with the same tools, rules, changes and
/// undo. Clones are the same workspace, and it lasts as long as they do.
///
/// Its own methods are the embedder's, and pass no gate. Like another program's writes to a folder, they are in
/// no history, and wait for a change that is being made. Paths have forward slashes, and start at its root.
///
/// ```
/// let files = turnbox_core::MemoryWorkspace::new();
/// files.write("in/orders.csv", "id,total\n1,20\n")?;
/// assert_eq!(files.paths(), ["in/orders.csv"]);
/// # Ok::<(), turnbox_core::Error>(())
/// ```
#[derive(Clone, Default, derive_more::Debug)]
#[debug("MemoryWorkspace")]
pub struct MemoryWorkspace(Arc<Shared>);

#[derive(Default)]
struct Shared {
    id: OnceLock<String>,
    /// Held while a change is planned and made.
    writing: Arc<tokio::sync::Mutex<()>>,
    nodes: RwLock<Nodes>,
    history: Arc<Mutex<History>>,
}

/// A file here may be written to a disk later.
fn check_names(path: &str) -> Result<()> {
    if path::parts(path).any(|name| name.len() > MAX_NAME_BYTES) {
        fail!(
            BadRequest,
            "{} has a name of over {MAX_NAME_BYTES} bytes. Use another path.",
            clipped(path, 100)
        );
    }
    Ok(())
}

fn tidied(given: &str) -> Result<String> {
    resolve::check_form(given).and_then(|()| check_names(given))?;
    let parts: Vec<_> = path::parts(given).collect();
    if parts.is_empty() || parts.contains(&"..") || given.contains('\\') {
        fail!(
            BadRequest,
            "{:?} names no file. Give a path such as `in/data.csv`, with no `..`.",
            clipped(given, 300)
        );
    }
    Ok(parts.join("/"))
}

impl MemoryWorkspace {
    /// Where scripts are told that it is.
    #[doc(hidden)]
    pub const LOCATION: &str = "/workspace";

    /// An empty one.
    pub fn new() -> Self {
        Self::default()
    }

    /// Creates or replaces a file, and makes its folders.
    ///
    /// # Errors
    ///
    /// If the path is malformed, is a folder's, or leads through something that is no folder.
    pub fn write(&self, path: &str, content: impl Into<Vec<u8>>) -> Result<()> {
        let (path, _lock) = (tidied(path)?, self.lock()?);
        let mut nodes = self.0.nodes.write();
        let is_folder = |path: &str| nodes.get(path).map(|node| node.stat.kind == Kind::Folder);
        if is_folder(&path) == Some(true) {
            fail!(Conflict, "{path} is a folder. Name a file in it.");
        }
        if let Some(file) = path::ancestors(&path).find(|it| is_folder(it) == Some(false)) {
            fail!(
                Conflict,
                "{path} cannot be made, since {file} is no folder. Choose another path."
            );
        }
        for folder in path::ancestors(&path) {
            if nodes.get(folder).is_none() {
                nodes.put(folder, Kind::Folder, None, Arc::default());
            }
        }
        nodes.put(&path, Kind::File, None, content.into().into());
        Ok(())
    }

    /// A file's content. None if there is no such file.
    pub fn read(&self, path: &str) -> Option<Vec<u8>> {
        Some(self.content(&tidied(path).ok()?, Kind::File)?.to_vec())
    }

    /// Removes a file, and gives whether there was one. Its folder stays.
    ///
    /// # Errors
    ///
    /// If the path is malformed.
    pub fn remove(&self, path: &str) -> Result<bool> {
        let (path, _lock) = (tidied(path)?, self.lock()?);
        let is_file = self.content(&path, Kind::File).is_some();
        if is_file {
            self.0.nodes.write().remove(&path);
        }
        Ok(is_file)
    }

    /// What stands for its path in a run's record.
    #[doc(hidden)]
    pub fn id(&self) -> &str {
        self.0.id.get_or_init(|| format!("memory:{}", crate::os::unique_id()))
    }

    /// The paths of all its files, in order.
    pub fn paths(&self) -> Vec<String> {
        let mut all: Vec<_> = self.0.nodes.read().files().collect();
        all.sort_unstable();
        all
    }

    pub(super) fn lock(&self) -> Result<WriteLock> {
        WriteLock::in_memory(&self.0.writing)
    }

    pub(super) fn journal(&self, tenant: &Tenant, max_changes: u32) -> Box<dyn Journal> {
        Box::new(OneTenant { history: self.0.history.clone(), tenant: tenant.clone(), max_changes })
    }

    pub(super) fn stat(&self, path: &str) -> Option<Stat> {
        self.0.nodes.read().get(path).map(|node| node.stat)
    }

    /// A file's bytes, or a link's target.
    pub(super) fn content(&self, path: &str, kind: Kind) -> Option<Arc<[u8]>> {
        let nodes = self.0.nodes.read();
        nodes.get(path).filter(|node| node.stat.kind == kind).map(|node| node.content.clone())
    }

    pub(super) fn children(&self, folder: &str) -> Vec<(String, Kind)> {
        self.0
            .nodes
            .read()
            .inside(folder)
            .map(|(name, node)| (name.clone(), node.stat.kind))
            .collect()
    }
}

impl Workspace {
    /// Makes all of a change at once, or none of it.
    pub(super) fn apply_in_memory(&self, memory: &MemoryWorkspace, draft: &Draft) -> Result<()> {
        let contents = draft.iter().map(|staged| self.new_content(memory, staged));
        let (contents, limit) =
            (contents.collect::<Result<Vec<_>>>()?, self.limits().workspace_bytes);
        let mut nodes = memory.0.nodes.write();
        let mut bytes = nodes.bytes();
        for (Staged { entry, .. }, content) in draft.iter().zip(&contents) {
            bytes += content.as_ref().map_or(0, |(_, it)| Node::cost(&entry.path, it));
            bytes -= nodes.get(&entry.path).map_or(0, |old| Node::cost(&entry.path, &old.content));
        }
        if bytes > limit.max(nodes.bytes()) {
            fail!(
                TooLarge,
                "This workspace holds {}, and would need {}, so nothing was changed. Remove some files, or write less.",
                size(limit),
                size(bytes)
            );
        }
        for (Staged { entry, .. }, content) in draft.iter().zip(contents) {
            match content {
                Some((kind, content)) => nodes.put(&entry.path, kind, entry.after.mode(), content),
                None => nodes.remove(&entry.path),
            }
        }
        memory.0.history.lock().max_bytes = limit;
        Ok(())
    }

    /// None for what is removed.
    fn new_content(
        &self,
        memory: &MemoryWorkspace,
        Staged { entry, source, .. }: &Staged,
    ) -> Result<Option<(Kind, Arc<[u8]>)>> {
        check_names(&entry.path)?;
        let sha256 = match &entry.after {
            State::Absent => return Ok(None),
            State::Folder { .. } => return Ok(Some((Kind::Folder, Arc::default()))),
            State::Link { target } => return Ok(Some((Kind::Link, target.as_bytes().into()))),
            State::File { sha256, .. } => sha256,
        };
        let content = match source {
            Some(Source::Memory(bytes)) => return Ok(Some((Kind::File, bytes.clone()))),
            Some(Source::Disk(old)) => memory.content(old, Kind::File),
            Some(Source::Kept) | None => {
                let mut bytes = Vec::new();
                self.journal.content(sha256).read_to_end(&mut bytes).ok().map(|_| bytes.into())
            }
        };
        match content.filter(|content| hash(content) == *sha256) {
            Some(content) => Ok(Some((Kind::File, content))),
            None => {
                fail!(Conflict, "The new content of {} is not what it was. Look again.", entry.path)
            }
        }
    }
}

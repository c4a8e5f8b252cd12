//! A tree as a caller sees it: the disk, with that caller's staged changes on top.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};
use std::time::{Duration, Instant};

use super::apply::is_temporary;
use super::draft::{Draft, Source};
use super::path;
use super::tree::{Kind, Stat, Tree};
use crate::error::{Result, fail};
use crate::store::{Hashing, State};
use crate::text::{clipped, did_you_mean, size};

/// The time of one call on the workspace.
const CALL_TIME: Duration = Duration::from_secs(120);

/// When a piece of work must stop.
#[derive(Clone, Copy, Debug)]
pub(super) struct Deadline {
    started: Instant,
    allowed: Duration,
}

impl Deadline {
    pub fn after(allowed: Duration) -> Self {
        Self { started: Instant::now(), allowed }
    }

    pub fn of_a_call() -> Self {
        Self::after(CALL_TIME)
    }

    pub fn check(self) -> io::Result<()> {
        if self.started.elapsed() < self.allowed {
            return Ok(());
        }
        let message = format!("the call took over {} s", self.allowed.as_secs());
        Err(io::Error::new(io::ErrorKind::TimedOut, message))
    }
}

/// A reader that fails once its deadline has passed.
pub(super) struct Timed<R>(pub R, pub Deadline);

impl<R: Read> Read for Timed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.check().and_then(|()| self.0.read(buffer))
    }
}

#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub tree: &'a Tree,
    pub draft: &'a Draft,
    pub deadline: Deadline,
}

impl<'a> View<'a> {
    /// The disk alone.
    pub fn of(tree: &'a Tree) -> Self {
        Self { tree, draft: Draft::EMPTY, deadline: Deadline::of_a_call() }
    }

    pub fn stat(&self, path: &str) -> Result<Option<Stat>> {
        self.deadline.check().map_err(|cause| self.tree.error(path, &cause))?;
        self.draft.get(path).map_or_else(|| self.tree.stat(path), |staged| Ok(staged.stat()))
    }

    pub fn kind(&self, path: &str) -> Result<Option<Kind>> {
        Ok(self.stat(path)?.map(|stat| stat.kind))
    }

    /// What is at `path`, or a `not_found` that suggests a name nearby.
    pub fn existing(&self, path: &str) -> Result<Stat> {
        if let Some(stat) = self.stat(path)? {
            return Ok(stat);
        }
        let (folder, name) = path::split(path);
        let beside = self.children(folder).unwrap_or_default();
        let advice = match did_you_mean(name, beside.keys().take(2000).map(String::as_str)) {
            nothing if nothing.is_empty() => {
                " List or glob the folder to see what is there.".to_owned()
            }
            suggestion => suggestion,
        };
        fail!(NotFound, "{} does not exist.{advice}", clipped(&self.tree.show(path), 300))
    }

    /// The regular file at `path`.
    pub fn file(&self, path: &str) -> Result<Stat> {
        let (stat, shown) = (self.existing(path)?, self.tree.show(path));
        match stat.kind {
            Kind::File => Ok(stat),
            Kind::Folder => {
                fail!(BadRequest, "{shown} is a folder. Name a file in it, or list it.")
            }
            _ => fail!(
                BadRequest,
                "{shown} is not a regular file. FIFOs, sockets and devices are refused."
            ),
        }
    }

    pub fn read_link(&self, path: &str) -> Result<String> {
        match self.draft.get(path).map(|staged| &staged.entry.after) {
            Some(State::Link { target }) => Ok(target.clone()),
            _ => self.tree.read_link(path),
        }
    }

    /// Where the content of the file at `path` is.
    pub fn source(&self, path: &str) -> Source {
        let staged = self.draft.get(path).and_then(|staged| staged.source.clone());
        staged.unwrap_or_else(|| Source::Disk(path.to_owned()))
    }

    pub fn open(&self, path: &str) -> Result<Box<dyn Read + Send>> {
        match self.source(path) {
            Source::Memory(bytes) => Ok(Box::new(Cursor::new(bytes))),
            Source::Disk(path) => Ok(Box::new(Timed(self.tree.open_file(&path)?, self.deadline))),
            Source::Kept => fail!(Conflict, "{path} is being restored. Read it in a later run."),
        }
    }

    /// The whole of a file of at most `limit` bytes.
    pub fn read(&self, path: &str, limit: usize) -> Result<Vec<u8>> {
        let expected = self.file(path)?.size;
        let mut bytes = Vec::new();
        if expected <= limit as u64 {
            bytes.reserve_exact(expected as usize + 1);
            let read = self.open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes);
            if read.map_err(|cause| self.tree.error(path, &cause))? <= limit {
                return Ok(bytes);
            }
        }
        let (path, found, limit) = (self.tree.show(path), size(expected), size(limit));
        fail!(
            TooLarge,
            "{path} is {found}, and this call can carry {limit}. If it is text, page through it \
             with `workspace_read`, or search it. Otherwise split it, or raise `limits.call`."
        )
    }

    /// A folder's entries, without turnbox's own.
    pub fn children(&self, folder: &str) -> Result<BTreeMap<String, Kind>> {
        let mut children = self.all_children(folder)?;
        let reserved = &self.tree.reserved;
        children.retain(|name, _| {
            !is_temporary(name)
                && (reserved.is_empty() || !reserved.covers(&path::join(folder, name)))
        });
        Ok(children)
    }

    pub fn is_empty(&self, folder: &str) -> Result<bool> {
        Ok(self.all_children(folder)?.is_empty())
    }

    pub fn all_children(&self, folder: &str) -> Result<BTreeMap<String, Kind>> {
        let mut children = BTreeMap::from_iter(self.tree.children(folder)?);
        for (name, staged) in self.draft.inside(folder) {
            match staged.stat() {
                Some(stat) => children.insert(name.to_owned(), stat.kind),
                None => children.remove(name),
            };
        }
        Ok(children)
    }

    /// What is at `path`, as the journal would record it. This reads a file through.
    pub fn state(&self, path: &str) -> Result<State> {
        if let Some(staged) = self.draft.get(path) {
            return Ok(staged.entry.after.clone());
        }
        let Some(Stat { kind, mode, .. }) = self.stat(path)? else { return Ok(State::Absent) };
        Ok(match kind {
            Kind::Folder => State::Folder { mode },
            Kind::Link => State::Link { target: self.read_link(path)? },
            Kind::File | Kind::Special => {
                let size = self.file(path)?.size;
                let sha256 = Hashing::new(self.open(path)?).finish();
                State::File { sha256: sha256.map_err(|e| self.tree.error(path, &e))?, size, mode }
            }
        })
    }
}

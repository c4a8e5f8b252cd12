//! A tree as a caller sees it: the disk, with that caller's staged changes on top.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read, Seek};
use std::time::{Duration, Instant};

use turnbox_gate::{CheckedPath, Result, Screen, clipped, fail, hint, protected, size};

use super::apply::is_temporary;
use super::draft::{Draft, Source};
use super::path;
use super::tree::{Kind, Stat, Tree};
use crate::store::{Entry, Hashing, State};
use crate::text::{did_you_mean, skeleton};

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

/// A file on the disk, or one that is staged.
pub(super) trait Opened: Read + Seek + Send {}
impl<T: Read + Seek + Send> Opened for T {}

#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub tree: &'a Tree,
    pub draft: &'a Draft,
    pub deadline: Deadline,
    /// Whether a path exists only as the disk [spells](super::spelling) it. A reader need not care.
    pub is_exact: bool,
    /// What keeps denied paths out of sight. None where there are no rules.
    pub screen: Option<Screen<'a>>,
}

impl<'a> View<'a> {
    /// The disk alone.
    pub fn of(tree: &'a Tree) -> Self {
        Self {
            tree,
            draft: Draft::EMPTY,
            deadline: Deadline::of_a_call(),
            is_exact: true,
            screen: None,
        }
    }

    pub fn for_reading(tree: &'a Tree, draft: &'a Draft, screen: Screen<'a>) -> Self {
        Self { draft, is_exact: false, ..Self::of(tree).behind(screen) }
    }

    pub fn behind(self, screen: Screen<'a>) -> Self {
        Self { screen: screen.has_rules().then_some(screen), ..self }
    }

    pub fn hides(&self, real: &str) -> bool {
        self.screen.is_some_and(|screen| screen.hides(real))
    }

    /// How the disk spells `path`, if that differs and matters.
    pub fn respelled(&self, path: &str) -> Result<Option<String>> {
        if self.is_exact && self.draft.get(path).is_none() {
            return self.tree.respelled(path);
        }
        Ok(None)
    }

    pub fn stat(&self, path: &str) -> Result<Option<Stat>> {
        self.deadline.check().map_err(|cause| self.tree.error(path, &cause))?;
        match self.draft.get(path) {
            Some(staged) => Ok(staged.stat()),
            None => match self.tree.stat(path)? {
                Some(stat) if self.respelled(path)?.is_none() => Ok(Some(stat)),
                _ => Ok(None),
            },
        }
    }

    pub fn kind(&self, path: &str) -> Result<Option<Kind>> {
        Ok(self.stat(path)?.map(|stat| stat.kind))
    }

    /// What is at `path`, or a `not_found` that suggests a name nearby.
    pub fn existing(&self, path: &str) -> Result<Stat> {
        if let Some(stat) = self.stat(path)? {
            return Ok(stat);
        }
        let is_missing = |folder: &&str| matches!(self.stat(folder), Ok(None));
        let (folder, name) = path::split(path::ancestors(path).find(is_missing).unwrap_or(path));
        let (beside, sought) = (self.children(folder).unwrap_or_default(), skeleton(name));
        let twin = beside.keys().find(|other| skeleton(other) == sought);
        let candidates = beside.keys().take(2000).chain(twin).map(String::as_str);
        let advice = match did_you_mean(name, candidates) {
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

    /// Nothing of a secret is given unless the gate allows that.
    pub fn open(&self, path: &CheckedPath<'_>) -> Result<impl Read + use<>> {
        let (start, rest) = self.open_checked(path)?;
        Ok(Cursor::new(start).chain(Timed(rest, self.deadline)))
    }

    /// Likewise, for a caller that reads on after this call. It must seek first.
    pub fn open_untimed(&self, path: &CheckedPath<'_>) -> Result<Box<dyn Opened>> {
        Ok(self.open_checked(path)?.1)
    }

    /// Gives the start that was checked, and the file after it.
    fn open_checked(&self, path: &CheckedPath<'_>) -> Result<(Vec<u8>, Box<dyn Opened>)> {
        let (mut file, mut start) = (self.open_unchecked(path)?, Vec::new());
        let read = file.by_ref().take(protected::SAMPLE_BYTES).read_to_end(&mut start);
        read.map_err(|cause| self.tree.error(path, &cause))?;
        self.check_content(path, &start).map(|()| (start, file.0))
    }

    /// The whole of a file of at most `limit` bytes, likewise.
    pub fn read(&self, path: &CheckedPath<'_>, limit: usize) -> Result<Vec<u8>> {
        let bytes = self.read_unchecked(path, limit)?;
        self.check_content(path, &bytes).map(|()| bytes)
    }

    /// For a path in a draft, which the gate saw when it was staged.
    pub fn read_entry(&self, entry: &Entry, limit: usize) -> Result<Vec<u8>> {
        self.read_unchecked(&entry.path, limit)
    }

    /// What a caller has staged is the caller's own.
    fn check_content(&self, path: &CheckedPath<'_>, start: &[u8]) -> Result<()> {
        let is_staged = self.draft.get(path).is_some();
        if is_staged { Ok(()) } else { path.check_content(start) }
    }

    fn open_unchecked(&self, path: &str) -> Result<Timed<Box<dyn Opened>>> {
        let file: Box<dyn Opened> = match self.source(path) {
            Source::Memory(bytes) => Box::new(Cursor::new(bytes)),
            Source::Disk(path) => self.tree.read(&path)?,
            Source::Kept => fail!(Conflict, "{path} is being restored. Read it in a later run."),
        };
        Ok(Timed(file, self.deadline))
    }

    fn read_unchecked(&self, path: &str, limit: usize) -> Result<Vec<u8>> {
        let expected = self.file(path)?.size;
        let mut bytes = Vec::new();
        if expected <= limit as u64 {
            bytes.reserve_exact(expected as usize + 1);
            let read = self.open_unchecked(path)?.take(limit as u64 + 1).read_to_end(&mut bytes);
            if read.map_err(|cause| self.tree.error(path, &cause))? <= limit {
                return Ok(bytes);
            }
        }
        let (path, found, limit) = (self.tree.show(path), size(expected), size(limit));
        fail!(
            TooLarge,
            "{path} is {found}, and this call can carry {limit}. A script can go through it with \
             csv.rows(await fs.stream(path)) or (await fs.stream(path)).lines(). Or page through it \
             with `workspace_read`, search it, or raise {}.",
            hint!("`limits.call`", "the limit")
        )
    }

    /// A folder's entries, without turnbox's own and those that a rule hides.
    pub fn children(&self, folder: &str) -> Result<BTreeMap<String, Kind>> {
        let mut children = self.all_children(folder)?;
        let reserved = &self.tree.reserved;
        children.retain(|name, _| {
            let is_plain = reserved.is_empty() && self.screen.is_none();
            let is_withheld =
                |path: &str| (!reserved.is_empty() && reserved.covers(path)) || self.hides(path);
            !is_temporary(name) && (is_plain || !is_withheld(&path::join(folder, name)))
        });
        Ok(children)
    }

    pub fn is_empty(&self, folder: &str) -> Result<bool> {
        Ok(self.all_children(folder)?.is_empty())
    }

    pub fn all_children(&self, folder: &str) -> Result<BTreeMap<String, Kind>> {
        let mut children = BTreeMap::new();
        if self.draft.get(folder).is_none_or(|staged| staged.entry.before.is_folder()) {
            children.extend(self.tree.children(folder)?);
        }
        for (name, staged) in self.draft.inside(folder) {
            match staged.stat() {
                Some(stat) => children.insert(name.to_owned(), stat.kind),
                None => children.remove(name),
            };
        }
        Ok(children)
    }

    /// Whether the disk has a secret at `real`. What a caller has staged is the caller's own.
    pub fn is_secret(&self, real: &str) -> Result<bool> {
        if self.draft.get(real).is_some()
            || self.kind(real)?.is_none_or(|kind| kind == Kind::Folder)
        {
            return Ok(false);
        }
        let mut start = Vec::new();
        if self.kind(real)? == Some(Kind::File) {
            let read =
                self.open_unchecked(real)?.take(protected::SAMPLE_BYTES).read_to_end(&mut start);
            read.map_err(|cause| self.tree.error(real, &cause))?;
        }
        Ok(protected::has_secret_name(real) || protected::has_secret_content(real, &start))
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
                let sha256 = Hashing::new(self.open_unchecked(path)?).finish();
                State::File { sha256: sha256.map_err(|e| self.tree.error(path, &e))?, size, mode }
            }
        })
    }
}

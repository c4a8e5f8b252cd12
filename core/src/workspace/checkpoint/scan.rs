//! Finds what a snapshot should hold, from names, sizes and times alone.

use std::io::Read;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, DirEntry};
use ignore::gitignore::Gitignore;
use rayon::prelude::*;
use turnbox_gate::{Result, fail, protected};

use super::tracked::Tracked;
use crate::os;
use crate::workspace::apply::is_temporary;
use crate::workspace::tree::{Kind, Tree, open_unwaited};
use crate::workspace::view::Deadline;
use crate::workspace::{ignored, path, skip};

const MAX_FILES: usize = 500_000;
const MAX_DEPTH: usize = 64;
/// Ignored files are captured up to this size, and ignored folders up to this many entries. So a
/// `.env` is, and a build's output is not.
const SMALL_FILE_BYTES: u64 = 1 << 20;
const SMALL_FOLDER_ENTRIES: usize = 1000;

/// A file or a link.
pub(super) struct Seen {
    pub path: String,
    pub size: u64,
    /// None for a link.
    pub mode: Option<u32>,
    /// Differs whenever the file does, if it is settled.
    pub stamp: u64,
    /// False if it changed so recently that it could change again and keep its stamp.
    pub is_settled: bool,
}

#[derive(Default)]
pub(super) struct Scan {
    pub files: Vec<Seen>,
    pub uncaptured: Vec<String>,
    /// Ignored files that are not small.
    pub too_large: Vec<Seen>,
    pub empty_folders: Vec<String>,
    /// The folders whose permissions are not 755.
    pub folder_modes: Vec<(String, u32)>,
}

impl Scan {
    fn join(mut self, mut other: Self) -> Self {
        self.files.append(&mut other.files);
        self.uncaptured.append(&mut other.uncaptured);
        self.too_large.append(&mut other.too_large);
        self.empty_folders.append(&mut other.empty_folders);
        self.folder_modes.append(&mut other.folder_modes);
        self
    }

    fn leaving_out(path: String) -> Self {
        Self { uncaptured: vec![path], ..Self::default() }
    }
}

/// The `.gitignore` files that hold in a folder, innermost first.
struct Ignores<'a> {
    folder: &'a str,
    rules: Gitignore,
    outer: Option<&'a Ignores<'a>>,
}

impl Ignores<'_> {
    fn cover(&self, path: &str, is_folder: bool) -> bool {
        match self.rules.matched(path::under(path, self.folder).unwrap_or(path), is_folder) {
            ignore::Match::None => self.outer.is_some_and(|outer| outer.cover(path, is_folder)),
            decided => decided.is_ignore(),
        }
    }
}

/// The repository that a folder is in. Its index is read on first need.
struct Repository<'a> {
    folder: &'a str,
    tracked: OnceLock<Tracked>,
}

/// Which of a folder's files are captured.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wanted {
    All,
    TrackedOrSmall,
    Tracked,
}

/// What a folder inherits from those around it.
#[derive(Clone, Copy)]
struct Context<'a> {
    ignores: Option<&'a Ignores<'a>>,
    repository: &'a Repository<'a>,
    wanted: Wanted,
}

struct Scanner<'a> {
    tree: &'a Tree,
    real_path: &'a Path,
    started: SystemTime,
    deadline: Deadline,
    count: AtomicUsize,
}

pub(super) fn scan(tree: &Tree, real_path: &Path, time: Duration) -> Result<Scan> {
    let repository = &Repository { folder: "", tracked: OnceLock::new() };
    let context = Context { ignores: None, repository, wanted: Wanted::All };
    let (started, deadline) = (SystemTime::now(), Deadline::after(time));
    let scanner = Scanner { tree, real_path, started, deadline, count: AtomicUsize::new(0) };
    let root = tree.folder("").and_then(|root| scanner.folder(&root, "", context));
    if scanner.must_stop() {
        fail!(
            TooLarge,
            "The workspace has over {MAX_FILES} files, or took over {} s to list. Name large folders in .gitignore.",
            time.as_secs()
        );
    }
    root.map_err(|cause| tree.error("", &cause))
}

impl Scanner<'_> {
    fn must_stop(&self) -> bool {
        self.count.load(Ordering::Relaxed) > MAX_FILES || self.deadline.check().is_err()
    }

    fn is_tracked(&self, context: Context<'_>, path: &str, kind: Kind) -> bool {
        let Repository { folder, tracked } = context.repository;
        let tracked = tracked
            .get_or_init(|| Tracked::under(&self.real_path.join(os::name_from_text(folder))));
        let path = path::under(path, folder).unwrap_or(path);
        if kind == Kind::Folder { tracked.has_any_in(path) } else { tracked.has(path) }
    }

    fn folder(&self, folder: &Dir, here: &str, mut context: Context<'_>) -> std::io::Result<Scan> {
        let named = |entry: DirEntry| (os::name_to_text(entry.file_name()), entry);
        let entries = folder.entries()?.map(|entry| entry.map(named));
        let entries = entries.take(MAX_FILES + 1).collect::<Result<Vec<_>, _>>()?;
        self.count.fetch_add(entries.len(), Ordering::Relaxed);
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        if !here.is_empty() && skip::by_content(path::split(here).1, has) {
            context.wanted = Wanted::Tracked;
        }
        let is_unwanted =
            context.wanted == Wanted::Tracked && !self.is_tracked(context, here, Kind::Folder);
        if self.must_stop() || is_unwanted {
            return Ok(Scan::leaving_out(here.to_owned()));
        }
        let rules = has(".gitignore").then(|| read_rules(folder)).flatten();
        let ignores = rules.map(|rules| Ignores { folder: here, rules, outer: context.ignores });
        let repository = has(".git").then(|| Repository { folder: here, tracked: OnceLock::new() });
        let context = Context {
            ignores: ignores.as_ref().or(context.ignores),
            repository: repository.as_ref().unwrap_or(context.repository),
            ..context
        };

        let (mut scan, mut folders) = (Scan::default(), Vec::new());
        for (name, entry) in entries.iter().filter(|(name, _)| !is_temporary(name)) {
            let path = path::join(here, name);
            let Ok(metadata) = entry.metadata() else {
                scan.uncaptured.push(path);
                continue;
            };
            let kind = Kind::from(metadata.file_type());
            let wanted = context.wanted_of(entry, &path, kind);
            if self.leaves_out(name, &path, kind)
                || (wanted == Wanted::Tracked && !self.is_tracked(context, &path, kind))
            {
                scan.uncaptured.push(path);
            } else if kind == Kind::Folder {
                let mode = os::mode_of(&metadata);
                scan.folder_modes.extend((mode != 0o755).then(|| (path.clone(), mode)));
                folders.push((entry.file_name(), path, wanted));
            } else {
                let (stamp, changed) = os::file_stamp(&metadata);
                let mode = (kind == Kind::File).then(|| os::mode_of(&metadata));
                let (size, is_settled) = (metadata.len(), self.is_settled(changed));
                let is_wanted = wanted == Wanted::All
                    || size <= SMALL_FILE_BYTES
                    || self.is_tracked(context, &path, kind);
                let list = if is_wanted { &mut scan.files } else { &mut scan.too_large };
                list.push(Seen { path, size, mode, stamp, is_settled });
            }
        }
        if scan.files.is_empty() && folders.is_empty() && !here.is_empty() {
            scan.empty_folders.push(here.to_owned());
        }
        drop(entries);

        let inner = folders.into_par_iter().map(|(name, path, wanted)| {
            let scanned = folder
                .open_dir_nofollow(name)
                .and_then(|inner| self.folder(&inner, &path, Context { wanted, ..context }));
            scanned.unwrap_or_else(|_| Scan::leaving_out(path))
        });
        Ok(inner.reduce(Scan::default, Scan::join).join(scan))
    }

    fn leaves_out(&self, name: &str, path: &str, kind: Kind) -> bool {
        // Only such names can be a spelling of `.git`, and folding every one would be slow.
        let is_git = (name.starts_with(['.', 'g', 'G']) || !name.is_ascii())
            && protected::has_git_part(name);
        let reserved = &self.tree.reserved;
        is_git
            || (!reserved.is_empty()
                && (reserved.covers(path) || (kind == Kind::Link && reserved.leads_through(path))))
            || match kind {
                Kind::Folder => path.matches('/').count() >= MAX_DEPTH,
                Kind::Special => true,
                Kind::File | Kind::Link => false,
            }
    }

    /// A second write within one tick of the file system's clock would leave the same stamp.
    fn is_settled(&self, changed: SystemTime) -> bool {
        let is_coarse = changed
            .duration_since(SystemTime::UNIX_EPOCH)
            .is_ok_and(|time| time.subsec_nanos() == 0);
        let tick = Duration::from_millis(if is_coarse { 2000 } else { 20 });
        self.started.duration_since(changed).is_ok_and(|age| age > tick)
    }
}

impl Context<'_> {
    fn wanted_of(&self, entry: &DirEntry, path: &str, kind: Kind) -> Wanted {
        let is_folder = kind == Kind::Folder;
        if is_folder && skip::by_name(path::split(path).1) {
            return Wanted::Tracked;
        }
        if self.wanted != Wanted::All
            || !self.ignores.is_some_and(|rules| rules.cover(path, is_folder))
        {
            return self.wanted;
        }
        if !is_folder || room_after(entry, SMALL_FOLDER_ENTRIES, MAX_DEPTH).is_some() {
            return Wanted::TrackedOrSmall;
        }
        Wanted::Tracked
    }
}

/// What is left of `room` after the entries under a folder. None if they are too many, or too deep.
fn room_after(folder: &DirEntry, room: usize, depth: usize) -> Option<usize> {
    folder.open_dir().ok()?.entries().ok()?.try_fold(room, |room, entry| {
        let (entry, room) = (entry.ok()?, room.checked_sub(1)?);
        match entry.file_type().ok()?.is_dir() {
            true => room_after(&entry, room, depth.checked_sub(1)?),
            false => Some(room),
        }
    })
}

fn read_rules(folder: &Dir) -> Option<Gitignore> {
    let mut bytes = Vec::new();
    let file = open_unwaited(folder, ignored::FILE.as_ref()).ok()?;
    file.take(256 << 10).read_to_end(&mut bytes).ok()?;
    ignored::parse(&bytes)
}

//! Finds what a snapshot should hold, from names, sizes and times alone.

use std::io::Read;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rayon::prelude::*;

use crate::error::{Result, fail};
use crate::os;
use crate::workspace::apply::is_temporary;
use crate::workspace::tree::{Kind, Tree, open_unwaited};
use crate::workspace::view::Deadline;
use crate::workspace::{path, skip, text};

const MAX_FILES: usize = 500_000;
const MAX_DEPTH: usize = 64;

/// A file or a link.
pub(super) struct Seen {
    pub path: String,
    pub size: u64,
    /// None for a link.
    pub mode: Option<u32>,
    /// Differs whenever the file does. None if it changed too recently for that to be sure.
    pub stamp: Option<u64>,
}

#[derive(Default)]
pub(super) struct Scan {
    pub files: Vec<Seen>,
    pub uncaptured: Vec<String>,
    pub empty_folders: Vec<String>,
    /// The folders whose permissions are not 755.
    pub folder_modes: Vec<(String, u32)>,
}

impl Scan {
    fn join(mut self, mut other: Self) -> Self {
        self.files.append(&mut other.files);
        self.uncaptured.append(&mut other.uncaptured);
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

struct Scanner<'a> {
    tree: &'a Tree,
    started: SystemTime,
    deadline: Deadline,
    count: AtomicUsize,
}

pub(super) fn scan(tree: &Tree, time: Duration) -> Result<Scan> {
    let scanner = Scanner {
        tree,
        started: SystemTime::now(),
        deadline: Deadline::after(time),
        count: AtomicUsize::new(0),
    };
    let root = tree.folder("").and_then(|root| scanner.folder(&root, "", None));
    if scanner.must_stop() {
        fail!(
            TooLarge,
            "The workspace has over {MAX_FILES} files, or took over {} s to list. Name some in .gitignore.",
            time.as_secs()
        );
    }
    root.map_err(|cause| tree.error("", &cause))
}

impl Scanner<'_> {
    fn must_stop(&self) -> bool {
        self.count.load(Ordering::Relaxed) > MAX_FILES || self.deadline.check().is_err()
    }

    fn folder(
        &self,
        folder: &Dir,
        here: &str,
        outer: Option<&Ignores<'_>>,
    ) -> std::io::Result<Scan> {
        let named = |entry: cap_std::fs::DirEntry| (os::name_to_text(&entry.file_name()), entry);
        let entries = folder
            .entries()?
            .map(|entry| entry.map(named))
            .take(MAX_FILES + 1)
            .collect::<Result<Vec<_>, _>>()?;
        self.count.fetch_add(entries.len(), Ordering::Relaxed);
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        if self.must_stop() || (!here.is_empty() && skip::by_content(path::split(here).1, has)) {
            return Ok(Scan::leaving_out(here.to_owned()));
        }
        let own = has(".gitignore").then(|| read_rules(folder)).flatten().map(|rules| Ignores {
            folder: here,
            rules,
            outer,
        });
        let ignores = own.as_ref().or(outer);

        let (mut scan, mut folders) = (Scan::default(), Vec::new());
        for (name, entry) in entries.iter().filter(|(name, _)| !is_temporary(name)) {
            let path = path::join(here, name);
            let Ok(metadata) = entry.metadata() else {
                scan.uncaptured.push(path);
                continue;
            };
            let kind = Kind::from(metadata.file_type());
            if self.leaves_out(name, &path, kind)
                || ignores.is_some_and(|rules| rules.cover(&path, kind == Kind::Folder))
            {
                scan.uncaptured.push(path);
            } else if kind == Kind::Folder {
                let mode = os::mode_of(&metadata);
                scan.folder_modes.extend((mode != 0o755).then(|| (path.clone(), mode)));
                folders.push((entry.file_name(), path));
            } else {
                let (stamp, changed) = os::file_stamp(&metadata);
                let mode = (kind == Kind::File).then(|| os::mode_of(&metadata));
                scan.files.push(Seen {
                    path,
                    size: metadata.len(),
                    mode,
                    stamp: self.is_settled(changed).then_some(stamp),
                });
            }
        }
        if scan.files.is_empty() && folders.is_empty() && !here.is_empty() {
            scan.empty_folders.push(here.to_owned());
        }
        drop(entries);

        let inner = folders.into_par_iter().map(|(name, path)| {
            let scanned = folder
                .open_dir_nofollow(name)
                .and_then(|inner| self.folder(&inner, &path, ignores));
            scanned.unwrap_or_else(|_| Scan::leaving_out(path))
        });
        Ok(inner.reduce(Scan::default, Scan::join).join(scan))
    }

    fn leaves_out(&self, name: &str, path: &str, kind: Kind) -> bool {
        // Only such names can be a spelling of `.git`, and folding every one would be slow.
        let is_git =
            (name.starts_with(['.', 'g', 'G']) || !name.is_ascii()) && path::has_git_part(name);
        let reserved = &self.tree.reserved;
        is_git
            || (!reserved.is_empty()
                && (reserved.covers(path) || (kind == Kind::Link && reserved.leads_through(path))))
            || match kind {
                Kind::Folder => skip::by_name(name) || path.matches('/').count() >= MAX_DEPTH,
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

fn read_rules(folder: &Dir) -> Option<Gitignore> {
    let mut bytes = Vec::new();
    open_unwaited(folder, ".gitignore".as_ref())
        .ok()?
        .take(256 << 10)
        .read_to_end(&mut bytes)
        .ok()?;
    let text = text::try_decode(&bytes)
        .map_or_else(|| String::from_utf8_lossy(&bytes).into_owned(), |(text, _)| text);
    let mut rules = GitignoreBuilder::new("");
    // As git does, pass over a line that is no pattern. Deep braces would exhaust the stack.
    for line in text.lines().filter(|line| line.matches('{').count() <= 64) {
        let _ = rules.add_line(None, line);
    }
    rules.build().ok()
}

//! From a parsed patch to a staged change.

use std::collections::{BTreeMap, BTreeSet};

use turnbox_gate::{Result, fail};

use super::{FilePatch, Style, hunk, parse};
use crate::store::State;
use crate::store::git_format::{self as git, EXECUTABLE, LINK};
use crate::workspace::draft::Source;
use crate::workspace::resolve::{LastLink, Resolved};
use crate::workspace::tree::Kind;
use crate::workspace::write::{Touched, Writer};
use crate::workspace::{path, text};

/// A file as the patch has left it so far.
#[derive(Clone)]
enum Version {
    /// As it is at this real path.
    Unread(String, State),
    File(Vec<u8>, Option<u32>),
    Link(Vec<u8>),
}

/// What the patch comes to, by real path.
#[derive(Default)]
struct Plan {
    removed: BTreeMap<String, (Resolved, Style)>,
    written: BTreeMap<String, (Resolved, Version)>,
    /// What the paths that this commit has touched held when it began.
    originals: BTreeMap<String, Version>,
    /// Those that another file has been moved onto, before their own move.
    displaced: BTreeSet<String>,
    bytes: usize,
}

impl Writer<'_> {
    pub fn apply_patch(&mut self, patch: &str) -> Result<Vec<Touched>> {
        self.review.permit().note_reading();
        let files = parse(patch)?;
        let is_vacated =
            |file: &&FilePatch| file.style == Style::Git && !file.is_copy && file.old != file.new;
        let mut plan = Plan::default();
        for commit in files.chunk_by(|a, b| a.commit == b.commit) {
            let vacated: BTreeSet<_> =
                commit.iter().filter(is_vacated).filter_map(|file| file.old.as_deref()).collect();
            for file in commit {
                self.plan_file(file, &vacated, &mut plan)?;
            }
            plan.originals.clear();
            plan.displaced.clear();
        }
        self.carry_out(plan)
    }

    fn plan_file(
        &mut self,
        file: &FilePatch,
        vacated: &BTreeSet<&str>,
        plan: &mut Plan,
    ) -> Result<()> {
        let (old, new) = self.names(file, plan)?;
        let stays = old == new;
        let mut version = Version::File(Vec::new(), None);
        let mut source = None;
        if let Some(old) = old {
            let last_link =
                if stays && file.mode != Some(LINK) { LastLink::Follow } else { LastLink::Keep };
            let from = if file.is_copy {
                self.resolve(old, last_link)?
            } else {
                self.target(old, last_link)?
            };
            // Within one git diff, a copy is of the file as it was, and two files may change places.
            let is_original = file.is_copy || (!stays && plan.displaced.remove(&from.real));
            version = match plan.originals.get(&from.real).filter(|_| is_original) {
                Some(original) => original.clone(),
                None => self.latest(plan, &from)?,
            };
            if file.style == Style::Git && !file.is_copy {
                plan.originals.entry(from.real.clone()).or_insert_with(|| version.clone());
            }
            if !stays && !file.is_copy {
                if !is_original {
                    plan.written.remove(&from.real);
                }
                plan.removed.insert(from.real.clone(), (from.clone(), file.style));
            }
            if stays {
                self.note_edit(&from.real);
            }
            source = Some(from);
        }

        let name = new.or(old).unwrap_or_default();
        let version = self.patched(name, version, file)?;
        let Some(new) = new else {
            if matches!(&version, Version::File(rest, _) | Version::Link(rest) if !rest.is_empty())
            {
                fail!(
                    Conflict,
                    "{name} has more in it than the patch deletes. Read it again. Nothing was changed."
                );
            }
            return Ok(());
        };
        let mut target = match source.clone().filter(|_| stays) {
            Some(same) => same,
            None => self
                .new_place(new, |path| vacated.contains(path) || plan.removed.contains_key(path))?,
        };
        // On a disk that ignores letter case, a new spelling leads to the source itself.
        if !stays && !file.is_copy && source.is_some_and(|source| source.real == target.real) {
            target.real = path::join(path::split(&target.real).0, path::split(&target.spelled).1);
        }
        // git quotes a backslash that is really part of a name.
        if file.style != Style::Git {
            self.check_new_path(new, &target.real)?;
        }
        // A folder is in the way only if the patch leaves something in it, which is seen later.
        let is_on_disk =
            self.view().stat(&target.real)?.is_some_and(|stat| stat.kind != Kind::Folder);
        let is_taken = plan.written.contains_key(&target.real)
            || (is_on_disk && !plan.removed.contains_key(&target.real));
        if !stays && is_taken {
            if !vacated.contains(new) || plan.originals.contains_key(&target.real) {
                fail!(
                    AlreadyExists,
                    "{new} already exists. Update it, or delete it earlier in the patch. Nothing was changed."
                );
            }
            plan.originals.insert(target.real.clone(), self.latest(plan, &target)?);
            plan.displaced.insert(target.real.clone());
        }
        if let Version::File(bytes, _) = &version {
            plan.bytes += bytes.len();
            self.check_memory(plan.bytes)?;
        }
        plan.written.insert(target.real.clone(), (target, version));
        Ok(())
    }

    /// The file as the patch has left it so far.
    fn latest(&self, plan: &Plan, Resolved { real, spelled }: &Resolved) -> Result<Version> {
        match plan.written.get(real) {
            Some((_, earlier)) => Ok(earlier.clone()),
            None if plan.removed.contains_key(real) => {
                fail!(Conflict, "The patch changes {spelled} after removing it. Use its new name.")
            }
            None => self.unread(real),
        }
    }

    /// Where a new name leads once the patch has removed the links that it does.
    fn new_place(&mut self, name: &str, is_going: impl Fn(&str) -> bool) -> Result<Resolved> {
        let Some(going) = path::ancestors(name).find(|outer| is_going(outer)) else {
            return self.target(name, LastLink::Keep);
        };
        let (kept, going) = (self.draft.clone(), self.target(going, LastLink::Keep)?.real);
        self.stage(&going, self.state(&going)?, State::Absent, None)?;
        let target = self.target(name, LastLink::Keep);
        self.draft = kept;
        target
    }

    /// The file's names before and after. A plain diff does not say what two different names mean,
    /// and may add a file without calling the old one `/dev/null`.
    fn names<'f>(
        &self,
        file: &'f FilePatch,
        plan: &Plan,
    ) -> Result<(Option<&'f str>, Option<&'f str>)> {
        let (Some(old), Some(new)) = (file.old.as_deref(), file.new.as_deref()) else {
            return Ok((file.old.as_deref(), file.new.as_deref()));
        };
        let exists = |name| -> Result<bool> {
            let real = self.resolve(name, LastLink::Keep)?.real;
            Ok(plan.written.contains_key(&real) || self.view().stat(&real)?.is_some())
        };
        let (old, new) = match &file.as_written {
            Some((old, new)) if exists(old).unwrap_or(false) => (old.as_str(), new.as_str()),
            _ => match old.strip_prefix("a/").or(old.strip_prefix("b/")) {
                Some(bare) if old == new && !exists(old)? && exists(bare)? => (bare, bare),
                _ => (old, new),
            },
        };
        let only_adds = file.style != Style::Envelope
            && matches!(&file.hunks[..], [only] if only.old_lines().next().is_none());
        Ok(if old == new && only_adds && !exists(old)? {
            (None, Some(new))
        } else if file.style == Style::Unified
            && exists(new)?
            && (old.starts_with(new) || !exists(old)?)
        {
            (Some(new), Some(new))
        } else if file.style == Style::Unified
            && new.strip_prefix(old).is_some_and(|end| [".new", ".modified"].contains(&end))
        {
            (Some(old), Some(old))
        } else {
            (Some(old), Some(new))
        })
    }

    fn unread(&self, real: &str) -> Result<Version> {
        self.view().existing(real)?;
        Ok(match self.state(real)? {
            State::Folder { .. } => fail!(
                BadRequest,
                "{real} is a folder, and a patch changes files. Name each of them."
            ),
            state => Version::Unread(real.to_owned(), state),
        })
    }

    fn patched(&self, name: &str, version: Version, file: &FilePatch) -> Result<Version> {
        let with_mode = |old: Option<u32>| match (file.mode, old) {
            (Some(EXECUTABLE), None) => Some(0o755),
            (Some(EXECUTABLE), Some(mode)) if mode & 0o100 == 0 => Some(mode | (mode & 0o444) >> 2),
            (Some(other), Some(mode)) if other != EXECUTABLE => Some(mode & !0o111),
            _ => old,
        };
        let limit = self.workspace.limits().call_bytes;
        // git lists no lines of a deleted file that was empty or binary: its hash says what it held.
        let is_git_deletion = file.style == Style::Git && file.new.is_none();
        let needs_content = !file.hunks.is_empty() || file.binary.is_some() || is_git_deletion;
        let (bytes, mode, is_link) = match version {
            Version::Unread(real, mut state) if !needs_content => {
                if let State::File { mode, .. } = &mut state {
                    *mode = with_mode(*mode);
                }
                return Ok(Version::Unread(real, state));
            }
            Version::Unread(_, State::Link { target }) => (target.into_bytes(), None, true),
            Version::Unread(real, state) => (self.read(&real)?, state.mode(), false),
            Version::File(bytes, mode) => {
                (bytes, mode, file.mode == Some(LINK) && file.old.is_none())
            }
            Version::Link(target) => (target, None, true),
        };
        if is_link && file.style != Style::Git {
            fail!(
                BadRequest,
                "{name} is a link. Patch the file that it leads to, and move or delete the link by itself."
            );
        }

        let is_its_base = file.old_hash.as_ref().is_some_and(|start| git::has_hash(&bytes, start));
        file.hunks.iter().try_for_each(|hunk| hunk.check_whole(&bytes, is_its_base))?;
        let bytes = match &file.binary {
            Some(_) if file.old.is_some() && !is_its_base => {
                fail!(
                    Conflict,
                    "{name} is not the file that this binary patch was made from. Make the patch again."
                )
            }
            Some(binary) => binary.apply(&bytes, limit)?,
            None if file.hunks.is_empty() && file.new.is_none() => {
                if is_git_deletion && !is_its_base { bytes } else { Vec::new() }
            }
            None => match (file.old.is_none() || is_its_base)
                .then(|| hunk::apply_exactly(&bytes, &file.hunks))
                .flatten()
            {
                Some(exact) => exact,
                None => {
                    let (old, encoding) = text::decode(name, &bytes, None)?;
                    let new = hunk::apply(name, &old, &file.hunks, self.view().deadline)?;
                    if file.new.is_none() {
                        new.into_bytes()
                    } else {
                        encoding.encode_marked(name, &new)?
                    }
                }
            },
        };
        Ok(if is_link { Version::Link(bytes) } else { Version::File(bytes, with_mode(mode)) })
    }

    fn carry_out(&mut self, Plan { removed, written, .. }: Plan) -> Result<Vec<Touched>> {
        // Where each unread file's content is, before anything is staged over it.
        let source = |(_, version): &(_, Version)| match version {
            Version::Unread(real, State::File { .. }) => Some(self.view().source(real)),
            _ => None,
        };
        let sources: Vec<Option<Source>> = written.values().map(source).collect();

        let mut touched = Vec::new();
        let mut emptied = BTreeSet::new();
        for (real, (gone, style)) in removed.iter().filter(|(real, _)| !written.contains_key(*real))
        {
            self.stage(real, self.state(real)?, State::Absent, None)?;
            emptied.extend(path::ancestors(real).filter(|_| *style != Style::Envelope));
            touched.push(Touched { path: gone.spelled.clone(), revision: None });
        }
        // A diff knows no folders: one goes with its last file, as it does under git.
        for folder in emptied.into_iter().rev() {
            self.remove_if_empty(folder)?;
        }
        for ((target, version), source) in written.into_values().zip(sources) {
            let current = self.state(&target.real)?;
            if current.is_folder() {
                fail!(
                    AlreadyExists,
                    "{} is a folder. Name a file in it. Nothing was changed.",
                    target.spelled
                );
            }
            let after = match version {
                Version::File(bytes, mode) => {
                    touched.push(self.put_with_mode(target, current, bytes, mode)?);
                    continue;
                }
                Version::Link(target) => State::Link { target: crate::os::bytes_to_text(&target) },
                Version::Unread(_, state) => state,
            };
            touched.push(Touched { path: target.spelled, revision: after.sha256().cloned() });
            self.make_parents(&target.real)?;
            self.stage(&target.real, current, after, source)?;
        }
        touched.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(touched)
    }
}

//! Makes the disk match a draft.
//!
//! All new content is first written, and synced, to temporary files. A full disk therefore stops a
//! change before any of it shows, and what is left to do is renames, which are each atomic.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, ErrorKind, Read, Write};

use cap_std::fs::{File, OpenOptions};
use rayon::prelude::*;
use turnbox_gate::{Result, fail};

use super::draft::{Draft, Source, Staged};
use super::tree::{Kind, is_missing};
use super::{Workspace, path, spelling};
use crate::os;
use crate::store::{Entry, Hashing, State};

const PREFIX: &str = ".turnbox-";
const SUFFIX: &str = ".tmp";

pub(super) fn is_temporary(name: &str) -> bool {
    name.starts_with(PREFIX) && name.ends_with(SUFFIX)
}

/// Whether something that goes is in the way of something that comes. Otherwise removing is left
/// to the end, so that a moved file is always at one of its two paths.
pub(super) fn removes_first<'e>(entries: impl Iterator<Item = &'e Entry> + Clone) -> bool {
    entries.clone().any(Entry::swaps_kind) || spelling::respells(entries)
}

/// A file or a link that is to be put in place.
struct Placement<'d> {
    staged: &'d Staged,
    temporary: String,
    /// Whether it is the one new home of a file that is going, and so can share its inode.
    is_move: bool,
}

fn plan<'d>(draft: &'d Draft, token: &str) -> Vec<Placement<'d>> {
    let mut moved = HashSet::new();
    let mut placements = Vec::new();
    for staged in draft
        .iter()
        .filter(|staged| matches!(staged.entry.after, State::File { .. } | State::Link { .. }))
    {
        // Beside its destination, or in the nearest folder that is there yet: the same disk.
        let is_there =
            |folder: &&str| draft.get(folder).is_none_or(|new| new.entry.before.is_folder());
        let folder = path::ancestors(&staged.entry.path).rfind(is_there).unwrap_or_default();
        let temporary =
            path::join(folder, &format!("{PREFIX}{token}-{}{SUFFIX}", placements.len()));
        let is_move = match &staged.source {
            Some(Source::Disk(old)) => {
                let leaves_as_it_is = |gone: &Staged| gone.entry.before == staged.entry.after;
                draft.get(old).is_some_and(leaves_as_it_is) && moved.insert(old)
            }
            _ => false,
        };
        placements.push(Placement { staged, temporary, is_move });
    }
    placements
}

impl Workspace {
    /// `token` names the temporary files, so that [`Self::remove_temporaries`] can find them.
    pub(super) fn apply(&self, draft: &Draft, token: &str) -> Result<()> {
        if let Some(memory) = self.tree.memory() {
            return self.apply_in_memory(memory, draft);
        }
        let placements = plan(draft, token);
        match placements.as_slice() {
            [only] => self.prepare(only)?,
            many => many.par_iter().try_for_each(|placement| self.prepare(placement))?,
        }

        let entries = || draft.iter().map(|staged| &staged.entry);
        let is_going = |entry: &&Entry| entry.after.is_absent() || entry.swaps_kind();
        let remove_old =
            || entries().rev().filter(is_going).try_for_each(|entry| self.remove(entry));
        let must_remove_first = removes_first(entries());
        if must_remove_first {
            remove_old()?;
        }
        let folders = || entries().filter(|entry| entry.after.is_folder());
        for entry in folders().filter(|entry| !entry.before.is_folder()) {
            self.on(&entry.path, |folder, name| folder.create_dir(name))?;
        }
        for Placement { staged, temporary, .. } in &placements {
            let Entry { path, before, .. } = &staged.entry;
            if before.is_absent() && self.tree.is_taken(path)? {
                fail!(
                    Conflict,
                    "{path} was to be new, and its name is taken: by a file that has just been made, or by one that differs only in letter case. Nothing was changed."
                );
            }
            self.on(path, |to, new| {
                self.tree.at(temporary, |from, old| os::when_unused(|| from.rename(old, to, new)))
            })?;
        }
        if !must_remove_first {
            remove_old()?;
        }
        for (entry, mode) in folders().rev().filter_map(|entry| Some((entry, entry.after.mode()?)))
        {
            let folder = self.tree.folder(&entry.path);
            let set = folder.and_then(|folder| os::set_folder_mode(&folder, mode));
            set.map_err(|cause| self.tree.error(&entry.path, &cause))?;
        }
        self.sync_folders(entries())
    }

    fn on<T>(
        &self,
        path: &str,
        act: impl FnOnce(&cap_std::fs::Dir, &std::ffi::OsStr) -> io::Result<T>,
    ) -> Result<T> {
        self.tree.at(path, act).map_err(|cause| self.tree.error(path, &cause))
    }

    fn prepare(&self, Placement { staged, temporary, is_move }: &Placement<'_>) -> Result<()> {
        let Entry { path, before, after } = &staged.entry;
        let failed = |cause: io::Error| self.tree.error(path, &cause);
        if let State::Link { target } = after {
            return self
                .tree
                .at(temporary, |folder, name| {
                    os::make_link(folder, &os::name_from_text(target), name)
                })
                .map_err(failed);
        }
        if let (Some(Source::Disk(old)), true) = (&staged.source, is_move) {
            let link = |from: &_, name: &_| {
                self.tree.at(temporary, |to, new| cap_std::fs::Dir::hard_link(from, name, to, new))
            };
            // Where that is not possible, as between disks, it is copied.
            if self.tree.at(old, link).is_ok() {
                return Ok(());
            }
        }

        let mut options = OpenOptions::new();
        options.write(true).create_new(true);
        if after.mode().is_some() {
            os::create_privately(&mut options);
        }
        let opened = self.tree.at(temporary, |folder, name| folder.open_with(name, &options));
        let mut file = opened.map_err(failed)?;
        self.fill(&mut file, staged)?;
        let replaced = before.sha256().and_then(|_| self.tree.open_file(path).ok());
        match (after.mode(), replaced) {
            (Some(mode), Some(replaced)) => os::take_place_of(&file, replaced, mode),
            (Some(mode), None) => os::set_mode(&file, mode),
            (None, _) => Ok(()),
        }
        .and_then(|()| file.sync_all())
        .map_err(failed)
    }

    fn fill(&self, file: &mut File, Staged { entry, source, .. }: &Staged) -> Result<()> {
        let failed = |cause: io::Error| self.tree.error(&entry.path, &cause);
        let sha256 = entry.after.sha256().map_or("", String::as_str);
        let content: Box<dyn Read> = match source {
            Some(Source::Memory(bytes)) => return file.write_all(bytes).map_err(failed),
            Some(Source::Disk(old)) => Box::new(self.tree.open_file(old)?),
            Some(Source::Kept) | None => self.journal.content(sha256),
        };
        let mut content = Hashing::new(content.take(entry.after.size() + 1));
        io::copy(&mut io::BufReader::with_capacity(256 << 10, &mut content), file)
            .map_err(failed)?;
        if content.finish().map_err(failed)? != sha256 {
            return Err(failed(io::Error::new(
                ErrorKind::InvalidData,
                "its new content is not what it was",
            )));
        }
        Ok(())
    }

    fn remove(&self, Entry { path, before, .. }: &Entry) -> Result<()> {
        self.on(path, |folder, name| {
            os::when_unused(|| {
                if before.is_folder() { folder.remove_dir(name) } else { folder.remove_file(name) }
            })
        })
    }

    pub(super) fn sync_folders<'e>(&self, entries: impl Iterator<Item = &'e Entry>) -> Result<()> {
        for folder in entries.map(|entry| path::split(&entry.path).0).collect::<BTreeSet<_>>() {
            match self.tree.folder(folder).and_then(|opened| os::sync_folder(&opened)) {
                Err(cause) if !is_missing(&cause) => return Err(self.tree.error(folder, &cause)),
                _ => {}
            }
        }
        Ok(())
    }

    /// Removes whatever an [`Self::apply`] of these entries, or of their reverse, left behind.
    pub(super) fn remove_temporaries(&self, entries: &[Entry], token: &str) -> Result<()> {
        let ours = format!("{PREFIX}{token}-");
        let folders = entries.iter().flat_map(|entry| path::ancestors(&entry.path)).chain([""]);
        for folder in folders.collect::<BTreeSet<_>>() {
            // A folder that cannot be listed could not be written in either.
            for (name, kind) in self.tree.children(folder).unwrap_or_default() {
                if kind != Kind::Folder && name.starts_with(&ours) {
                    self.on(&path::join(folder, &name), |folder, name| folder.remove_file(name))?;
                }
            }
        }
        Ok(())
    }
}

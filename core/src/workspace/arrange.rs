//! Making, moving, copying and removing files and folders.

use turnbox_gate::{Result, fail};

use super::path;
use super::read::MAX_PATHS;
use super::resolve::{LastLink, own_files};
use super::tree::Kind;
use super::write::{Precondition, Touched, Writer};
use crate::store::State;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Transfer {
    Move,
    Copy,
}

impl Writer<'_> {
    pub fn mkdir(&mut self, given: &str) -> Result<Touched> {
        let target = self.destination(given, LastLink::Follow)?;
        match self.view().kind(&target.real)? {
            Some(Kind::Folder) => {}
            Some(_) => fail!(
                AlreadyExists,
                "{given} is a file. Move it, or use another name for the folder."
            ),
            None => {
                self.make_parents(&target.real)?;
                self.stage(&target.real, State::Absent, State::Folder { mode: None }, None)?;
            }
        }
        Ok(Touched { path: self.workspace.tree.show(&target.spelled), revision: None })
    }

    pub fn set_mode(&mut self, given: &str, new: u32) -> Result<Touched> {
        let target = self.target(given, LastLink::Follow)?;
        self.view().existing(&target.real)?;
        let before = self.state(&target.real)?;
        let (mut after, least) = (before.clone(), if before.is_folder() { 0o700 } else { 0o400 });
        if new & least != least {
            fail!(
                BadRequest,
                "{given} must keep at least the mode {least:#o}, so that a change can be undone."
            );
        }
        if let State::File { mode, .. } | State::Folder { mode } = &mut after {
            *mode = Some(new).filter(|_| cfg!(unix)).or(*mode);
        }
        let revision = after.sha256().cloned();
        let content = revision.as_ref().map(|_| self.view().source(&target.real));
        self.stage(&target.real, before, after, content)?;
        Ok(Touched { path: target.spelled, revision })
    }

    /// A link is removed itself, and what it leads to stays.
    pub fn remove(
        &mut self,
        given: &str,
        is_recursive: bool,
        expect: &Precondition,
    ) -> Result<Touched> {
        let target = self.target(given, LastLink::Keep)?;
        let kind = self.view().existing(&target.real)?.kind;
        if kind == Kind::Folder && !is_recursive && !self.view().is_empty(&target.real)? {
            fail!(
                BadRequest,
                "{given} is a folder with things in it. To remove them too, use fs.remove with `recursive: true`."
            );
        }
        if !matches!(expect, Precondition::Any) {
            self.check(given, &self.state(&target.real)?, expect)?;
        }
        for real in self.subtree(&target.real)? {
            self.stage(&real, self.state(&real)?, State::Absent, None)?;
        }
        Ok(Touched { path: target.spelled, revision: None })
    }

    /// Gives whether it did.
    pub(super) fn remove_if_empty(&mut self, folder: &str) -> Result<bool> {
        let view = self.view();
        let is_empty = view.kind(folder)? == Some(Kind::Folder) && view.is_empty(folder)?;
        if is_empty {
            self.stage(folder, self.state(folder)?, State::Absent, None)?;
        }
        Ok(is_empty)
    }

    pub fn rename(&mut self, from: &str, to: &str, overwrite: bool) -> Result<Touched> {
        self.transfer(Transfer::Move, from, to, overwrite)
    }

    pub fn copy(&mut self, from: &str, to: &str, overwrite: bool) -> Result<Touched> {
        self.transfer(Transfer::Copy, from, to, overwrite)
    }

    fn transfer(
        &mut self,
        transfer: Transfer,
        from: &str,
        to: &str,
        overwrite: bool,
    ) -> Result<Touched> {
        self.review.permit().note_reading();
        let (source, mut target) = match transfer {
            Transfer::Move => {
                (self.target(from, LastLink::Keep)?, self.target(to, LastLink::Keep)?)
            }
            Transfer::Copy => {
                (self.resolve(from, LastLink::Follow)?, self.target(to, LastLink::Follow)?)
            }
        };
        // On a disk that ignores letter case, a new spelling leads to the source itself.
        if transfer == Transfer::Move && source.real == target.real {
            target.real = path::join(path::split(&source.real).0, path::split(&target.spelled).1);
        }
        // A file may take an odd name with it.
        let (folder, name) = path::split(&target.real);
        let keeps_name = name == path::split(&source.real).1;
        self.check_new_path(to, if keeps_name { folder } else { &target.real })?;
        let is_folder = self.view().existing(&source.real)?.kind == Kind::Folder;
        match self.view().kind(&target.real)? {
            None if to.ends_with('/') && !is_folder => {
                fail!(BadRequest, "{to} names a folder. Give the file's whole new path.")
            }
            None => {}
            Some(Kind::Folder) => fail!(
                AlreadyExists,
                "{to} is a folder that already exists. Give the whole new path, or remove that folder first."
            ),
            Some(_) if !overwrite => {
                fail!(AlreadyExists, "{to} already exists. To replace it, pass `overwrite: true`.")
            }
            Some(_) => {}
        }
        if source.real == target.real {
            return Ok(Touched {
                revision: self.state(&source.real)?.sha256().cloned(),
                path: target.spelled,
            });
        }
        if overwrite
            && self.resolve(from, LastLink::Follow).is_ok_and(|end| end.real == target.real)
        {
            fail!(
                BadRequest,
                "{from} is a link to {to}, so the move would destroy the file. Remove the link instead."
            );
        }
        if path::under(&target.real, &source.real).is_some() {
            fail!(BadRequest, "{to} is inside {from}. Choose a destination outside it.");
        }

        let paths = self.subtree(&source.real)?;
        self.make_parents(&target.real)?;
        for old in &paths {
            let new = path::join(&target.real, path::under(old, &source.real).unwrap_or_default());
            let state = self.state(old)?;
            let content = state.sha256().map(|_| self.view().source(old));
            let (replaced, mut after) = (self.state(&new)?, state.clone());
            if let (Transfer::Copy, State::File { mode: kept, .. }, State::File { mode, .. }) =
                (transfer, &replaced, &mut after)
            {
                *mode = *kept;
            }
            self.stage(&new, replaced, after, content)?;
            if transfer == Transfer::Move {
                self.stage(old, state, State::Absent, None)?;
            }
        }
        Ok(Touched { revision: self.state(&target.real)?.sha256().cloned(), path: target.spelled })
    }

    /// `root` and everything under it, each folder before its content. Sizes alone decide whether
    /// it is too much, so that a refusal is quick.
    fn subtree(&self, root: &str) -> Result<Vec<String>> {
        if root.is_empty() {
            fail!(
                BadRequest,
                "The workspace itself cannot be moved, copied or removed. Name a path inside it."
            );
        }
        if self.workspace.tree.reserved.leads_through(root) {
            return Err(own_files(root));
        }
        let view = self.view();
        let (mut paths, mut done, mut bytes) = (vec![root.to_owned()], 0, 0u64);
        while let Some(next) = paths.get(done).cloned() {
            self.review.screen().check_visible(&next).map_err(|mut refusal| {
                refusal.message.insert_str(0, &format!("{root} holds something that is denied. "));
                refusal
            })?;
            let stat = view.existing(&next)?;
            if stat.kind == Kind::Folder {
                paths.extend(view.all_children(&next)?.keys().map(|name| path::join(&next, name)));
            }
            if paths.len() > MAX_PATHS {
                fail!(
                    TooLarge,
                    "{root} holds over {MAX_PATHS} paths, the most in one change. Do it in parts."
                );
            }
            bytes = bytes.saturating_add(stat.size);
            self.check_room(bytes)?;
            done += 1;
        }
        Ok(paths)
    }
}

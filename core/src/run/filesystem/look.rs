//! Looking at a path and listing a folder, with the open files as they now stand.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::ErrorKind;
use std::time::SystemTime;

use turnbox_gate::ErrorCode;

use super::place::{OUTSIDE, Place};
use super::{Descriptor, Fault, File, Filesystem, Result, ask};
use crate::workspace::path::{ancestors, split};
use crate::workspace::{Kind, Lookup, Stat};

/// Why a folder may not be listed, as on any disk.
const UNLISTABLE: [ErrorCode; 3] =
    [ErrorCode::NotFound, ErrorCode::OutsideWorkspace, ErrorCode::PermissionDenied];

const FOLDER: Stat =
    Stat { kind: Kind::Folder, size: 0, mode: None, modified: SystemTime::UNIX_EPOCH };

/// It is the same in every process, as a record needs.
pub(super) fn identity(of: impl std::hash::Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(of)
}

/// Only a folder's path may end with a slash.
pub(super) fn check_ending(path: &str, found: Option<Stat>) -> Result<()> {
    let is_wrong = path.ends_with('/') && found.is_some_and(|it| it.kind == Kind::File);
    if is_wrong { Err(ErrorKind::NotADirectory.into()) } else { Ok(()) }
}

impl Filesystem<'_> {
    /// The file that stands in for what the disk has at `real`.
    pub(super) fn held(&mut self, real: &str) -> Option<File> {
        if let Some(journal) =
            self.database_of(real).and_then(|(it, ending)| it.journals.get(ending))
        {
            return Some(journal.clone());
        }
        let open = self.state().open.get(real)?;
        open.file.lock().is_changed.then(|| open.file.clone())
    }

    pub(super) async fn look_up(&mut self, path: &str, follows: bool) -> Result<Lookup> {
        let Lookup { real, stat } = ask!(self, LookUp { path: path.to_owned(), follows })?;
        check_ending(path, stat)?;
        let stat = match self.held(&real) {
            Some(file) => {
                let held = file.lock().stat();
                Some(Stat { mode: held.mode.or(stat.and_then(|it| it.mode)), ..held })
            }
            None => stat,
        };
        Ok(Lookup { real, stat })
    }

    fn noted(&mut self, identity: u64, stat: Stat) -> Stat {
        let usual = if stat.kind == Kind::File { 0o644 } else { 0o755 };
        self.state().details = (identity, stat.mode.unwrap_or(usual) & 0o777);
        stat
    }

    pub async fn stat_at(&mut self, path: &str, follows: bool) -> Result<Stat> {
        let (identity, stat) = match self.place(path).await? {
            // A plugin's library goes there as it starts, whether or not it may read.
            Place::Workspace(path)
                if path.is_empty() && self.0.kind == crate::run::Kind::Plugin =>
            {
                (identity(&path), FOLDER)
            }
            Place::Workspace(path) => {
                let Lookup { real, stat } = self.look_up(&path, follows).await?;
                (identity(&real), self.existing(&real, stat).await?)
            }
            Place::Scratch(path) if !path.is_empty() => {
                let entry = self.state().scratch.get(&path)?;
                let identity = entry.file.lock().identity;
                (identity, entry.stat())
            }
            Place::Scratch(_) | Place::Above => (identity(path), FOLDER),
        };
        Ok(self.noted(identity, stat))
    }

    pub async fn stat(&mut self, descriptor: &Descriptor) -> Result<Stat> {
        let file = match descriptor {
            Descriptor::Folder(path) => return self.stat_at(path, true).await,
            Descriptor::File { file, .. } => file,
        };
        self.refresh(file).await?;
        let on_disk = self.open_file(file).and_then(|(_, open)| open.on_disk?.mode);
        let (identity, stat) = {
            let content = file.lock();
            (content.identity, content.stat())
        };
        Ok(self.noted(identity, Stat { mode: stat.mode.or(on_disk), ..stat }))
    }

    pub async fn read_link(&mut self, path: &str) -> Result<String> {
        self.stat_at(path, false).await?;
        let target = match self.place(path).await? {
            Place::Workspace(path) => ask!(self, LinkTarget { path })?,
            Place::Scratch(_) | Place::Above => None,
        };
        Ok(target.ok_or(ErrorKind::InvalidInput)?)
    }

    pub async fn list(&mut self, folder: &str) -> Result<Vec<(String, Kind)>> {
        let path = match self.place(folder).await? {
            Place::Workspace(path) => path,
            Place::Scratch(path) => return self.state().scratch.list(&path),
            Place::Above => format!("{OUTSIDE}{}", folder.trim_matches(['/', '.'])),
        };
        let mut entries = match ask!(self, Entries { path: path.clone() }) {
            // What walks a tree passes over a folder that it cannot list, and would give a silent part.
            Err(Fault::Refused(error)) if !UNLISTABLE.contains(&error.code) => {
                return Err(Fault::Fatal(error));
            }
            listed => listed?,
        };
        if self.state().open.values().any(|open| open.on_disk.is_none()) {
            let Lookup { real, .. } = self.look_up(&path, true).await?;
            let new = self.state().open.iter().filter(|(_, open)| open.on_disk.is_none());
            let here = new.map(|(path, _)| split(path)).filter(|(folder, _)| *folder == real);
            entries.extend(here.map(|(_, name)| (name.to_owned(), Kind::File)));
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|a, b| a.0 == b.0);
        }
        Ok(entries)
    }

    /// What was found at `real`, or else the error that a disk would give.
    pub(super) async fn existing(&mut self, real: &str, found: Option<Stat>) -> Result<Stat> {
        match found {
            Some(stat) => Ok(stat),
            None => self.check_parent(real).await.and(Err(ErrorKind::NotFound.into())),
        }
    }

    /// Fails unless the folder that is to hold `real` is there.
    pub(super) async fn check_parent(&mut self, real: &str) -> Result<()> {
        let folders: Vec<_> = ancestors(real).collect();
        // The parent is tried first. Then the deepest that exists is found by halves, since each look
        // goes down the whole path.
        let (mut existing, mut missing) = (0, folders.len());
        let mut next = missing.saturating_sub(1);
        while existing < missing {
            match self.look_up(folders[next], true).await?.stat.map(|stat| stat.kind) {
                Some(Kind::Folder) => existing = next + 1,
                Some(_) => return Err(ErrorKind::NotADirectory.into()),
                None => missing = next,
            }
            next = existing.midpoint(missing);
        }
        if existing == folders.len() { Ok(()) } else { Err(ErrorKind::NotFound.into()) }
    }
}

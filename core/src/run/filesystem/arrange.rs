//! Making, renaming and removing. In the workspace each is one change, and fails as it would on a disk.

use std::io::ErrorKind;

use super::place::Place;
use super::{Fault, File, Filesystem, Result, ask};
use crate::workspace::path::{join, split, under};
use crate::workspace::{Content, Kind, Lookup, Precondition};

const TIMES_ARE_NOT_KEPT: &str = "A file's times were set, which the workspace does not keep: a file has the time of its last write.";

/// Fails if one of the two is a folder and the other is not.
pub(super) fn check_kind(found: Kind, expected: Kind) -> Result<()> {
    match (found == Kind::Folder, expected == Kind::Folder) {
        (true, false) => Err(ErrorKind::IsADirectory.into()),
        (false, true) => Err(ErrorKind::NotADirectory.into()),
        _ => Ok(()),
    }
}

impl Filesystem<'_> {
    pub async fn create_folder(&mut self, path: &str) -> Result<()> {
        match self.place(path).await? {
            Place::Workspace(path) => {
                let Lookup { real, stat: None } = self.look_up(&path, false).await? else {
                    return Err(ErrorKind::AlreadyExists.into());
                };
                self.check_parent(&real).await?;
                ask!(self, Mkdir { path }).map(drop)
            }
            Place::Scratch(path) => self.new_scratch_entry(&path, Kind::Folder).await.map(drop),
            Place::Above => Err(ErrorKind::AlreadyExists.into()),
        }
    }

    /// The open files at or under `real`.
    fn open_under(&mut self, real: &str) -> Vec<String> {
        self.state().open.keys().filter(|path| under(path, real).is_some()).cloned().collect()
    }

    /// `kind` is what the caller takes it for.
    pub async fn remove(&mut self, path: &str, kind: Kind) -> Result<()> {
        let path = match self.place(path).await? {
            Place::Workspace(path) => path,
            Place::Scratch(path) => return self.state().scratch.remove(&path, kind),
            Place::Above => return Err(ErrorKind::PermissionDenied.into()),
        };
        let Lookup { real, stat } = self.look_up(&path, false).await?;
        if self.database_of(&real).and_then(|(it, ending)| it.journals.remove(ending)).is_some() {
            return Ok(());
        }
        check_kind(self.existing(&real, stat).await?.kind, kind)?;
        if kind == Kind::Folder && !self.is_empty(&path, &real).await? {
            return Err(ErrorKind::DirectoryNotEmpty.into());
        }
        if self.state().open.get(&real).is_none_or(|open| open.on_disk.is_some()) {
            ask!(self, Remove { path, recursive: false })?;
        }
        self.state().open.remove(&real);
        Ok(())
    }

    async fn is_empty(&mut self, path: &str, real: &str) -> Result<bool> {
        Ok(self.open_under(real).is_empty() && ask!(self, IsEmpty { path: path.to_owned() })?)
    }

    pub async fn rename(&mut self, from: &str, to: &str) -> Result<()> {
        match (self.place(from).await?, self.place(to).await?) {
            (Place::Workspace(from), Place::Workspace(to)) => self.rename_within(from, to).await,
            (Place::Scratch(from), Place::Scratch(to)) => self.state().scratch.rename(&from, &to),
            (Place::Scratch(from), Place::Workspace(to)) => self.bring_in(&from, to).await,
            _ => Err(ErrorKind::CrossesDevices.into()),
        }
    }

    /// Looks at where something of this kind is to go.
    async fn destination(&mut self, to: &str, kind: Kind) -> Result<Lookup> {
        let target = self.look_up(to, false).await?;
        match target.stat {
            Some(stat) => check_kind(stat.kind, kind)?,
            None => self.check_parent(&target.real).await?,
        }
        Ok(target)
    }

    async fn rename_within(&mut self, from: String, to: String) -> Result<()> {
        let source = self.look_up(&from, false).await?;
        let kind = source.stat.ok_or(ErrorKind::NotFound)?.kind;
        let target = self.destination(&to, kind).await?;
        let is_same = source.real == target.real;
        // With another spelling, it is a change of letter case on a disk that ignores that.
        if is_same && split(&from).1 == split(&to).1 {
            return Ok(());
        }
        if !is_same && under(&target.real, &source.real).is_some() {
            return Err(ErrorKind::InvalidInput.into());
        }
        let moved = self.open_under(&source.real);
        for real in &moved {
            self.save(real, false).await?;
        }
        if kind == Kind::Folder && target.stat.is_some() && !is_same {
            if !self.is_empty(&to, &target.real).await? {
                return Err(ErrorKind::DirectoryNotEmpty.into());
            }
            ask!(self, Remove { path: to.clone(), recursive: false })?;
        }
        ask!(self, Move { from, to: to.clone(), overwrite: true })?;
        if !is_same {
            self.state().open.remove(&target.real);
        }
        for real in moved {
            let rest = under(&real, &source.real).unwrap_or_default();
            let on_disk = ask!(self, LookUp { path: join(&to, rest), follows: true })?;
            if let Some(mut open) = self.state().open.remove(&real) {
                (open.path, open.on_disk) = (join(&to, rest), on_disk.stat);
                self.state().open.insert(on_disk.real, open);
            }
        }
        Ok(())
    }

    /// Programs write a temporary file and rename it, so that is made to work from `/tmp`.
    async fn bring_in(&mut self, from: &str, to: String) -> Result<()> {
        let entry = self.state().scratch.get(from)?;
        // One that is still open would go on being written here, where nobody sees it.
        if entry.kind != Kind::File || File::strong_count(&entry.file) > 1 {
            return Err(ErrorKind::CrossesDevices.into());
        }
        let (content, mode) = {
            let content = entry.file.lock();
            (Content::Bytes(content.bytes().to_vec()), content.mode)
        };
        let target = self.destination(&to, Kind::File).await?;
        ask!(self, Save { path: to, content, expect: Precondition::Any, mode })?;
        self.state().open.remove(&target.real);
        self.state().scratch.remove(from, Kind::File)
    }

    pub async fn set_mode(&mut self, path: &str, mode: u32) -> Result<()> {
        let mode = mode & 0o777;
        let file = match self.place(path).await? {
            Place::Workspace(path) => {
                let Lookup { real, stat } = self.look_up(&path, true).await?;
                let stat = stat.ok_or(ErrorKind::NotFound)?;
                match self.held(&real) {
                    _ if stat.mode.is_some_and(|now| now & 0o777 == mode) => return Ok(()),
                    Some(file) => file,
                    None => return ask!(self, SetMode { path, mode }).map(drop),
                }
            }
            Place::Scratch(path) => self.state().scratch.get(&path)?.file.clone(),
            Place::Above => return Err(ErrorKind::PermissionDenied.into()),
        };
        file.lock().mode = Some(mode);
        Ok(())
    }

    /// With no time, it is now.
    pub async fn set_modified(
        &mut self,
        path: &str,
        time: Option<std::time::SystemTime>,
    ) -> Result<()> {
        self.stat_at(path, true).await?;
        let Place::Scratch(path) = self.place(path).await? else {
            self.0.warn(TIMES_ARE_NOT_KEPT);
            return Ok(());
        };
        let time = match time {
            Some(time) => time,
            None => self.now().await?,
        };
        self.state().scratch.get(&path)?.file.lock().modified = time;
        Ok(())
    }

    /// For what no workspace can be given.
    pub fn unsupported(what: &str) -> Fault {
        Fault::Refused(turnbox_gate::error!(
            UnsupportedCapability,
            "{what} cannot be made through this file system. Copy the file, or run a command."
        ))
    }
}

//! Opening a file or a folder.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::SystemTime;

use super::content::Content;
use super::journals::MARK;
use super::look::{check_ending, identity};
use super::place::Place;
use super::scratch::Entry;
use super::{Fault, File, Filesystem, OpenFile, Result, ask};
use crate::workspace::path::split;
use crate::workspace::{Kind, Lookup, Stat};

#[derive(Clone, Copy, Debug, Default)]
pub struct OpenOptions {
    pub reads: bool,
    pub writes: bool,
    pub creates: bool,
    pub is_exclusive: bool,
    pub truncates: bool,
    pub is_folder: bool,
}

#[derive(Clone)]
pub enum Descriptor {
    /// By the guest's path.
    Folder(String),
    File {
        file: File,
        reads: bool,
        writes: bool,
    },
}

impl Descriptor {
    pub fn readable(&self) -> Result<&File> {
        match self {
            Self::File { file, reads: true, .. } => Ok(file),
            Self::File { .. } => Err(ErrorKind::NotConnected.into()),
            Self::Folder(_) => Err(ErrorKind::IsADirectory.into()),
        }
    }

    pub fn writable(&self) -> Result<&File> {
        match self {
            Self::File { file, writes: true, .. } => Ok(file),
            _ => Err(ErrorKind::NotConnected.into()),
        }
    }
}

impl OpenOptions {
    /// Fails if what is there cannot be opened so. Gives whether that is a folder.
    fn check(self, found: Option<Kind>) -> Result<bool> {
        Err(match found {
            None if self.creates && !self.is_folder => return Ok(false),
            None => ErrorKind::NotFound,
            Some(_) if self.creates && self.is_exclusive => ErrorKind::AlreadyExists,
            Some(Kind::Folder) if self.writes || self.creates => ErrorKind::IsADirectory,
            Some(Kind::Folder) => return Ok(true),
            Some(_) if self.is_folder => ErrorKind::NotADirectory,
            Some(_) => return Ok(false),
        }
        .into())
    }
}

impl Filesystem<'_> {
    pub(super) fn new_file(&mut self, identity: u64, modified: SystemTime) -> Result<File> {
        Ok(Arc::new(Content::empty(self.0.memory.sharing(), identity, modified)?.into()))
    }

    pub(super) async fn new_scratch_entry(&mut self, path: &str, kind: Kind) -> Result<File> {
        let now = self.now().await?;
        let file = self.new_file(identity((path, now)), now)?;
        self.state().scratch.create(path, Entry { kind, file: file.clone() })?;
        Ok(file)
    }

    /// The workspace's file that this is, with its real path.
    pub(super) fn open_file(&mut self, file: &File) -> Option<(&String, &mut OpenFile)> {
        self.state().open.iter_mut().find(|(_, open)| Arc::ptr_eq(&open.file, file))
    }

    pub async fn open(&mut self, given: &str, options: OpenOptions) -> Result<Descriptor> {
        if options.creates && given.ends_with('/') {
            return Err(ErrorKind::IsADirectory.into());
        }
        let file = match self.place(given).await? {
            Place::Workspace(path) => self.open_in_workspace(path, options).await?,
            Place::Scratch(path) if !path.is_empty() => {
                self.state().scratch.check_folder(split(&path).0)?;
                let found = self.state().scratch.get(&path).ok().cloned();
                match (options.check(found.as_ref().map(|it| it.kind))?, found) {
                    (true, _) => None,
                    (false, Some(entry)) => Some(entry.file),
                    (false, None) => Some(self.new_scratch_entry(&path, Kind::File).await?),
                }
            }
            Place::Scratch(_) | Place::Above => options.check(Some(Kind::Folder)).map(|_| None)?,
        };
        let Some(file) = file else { return Ok(Descriptor::Folder(given.to_owned())) };
        if options.truncates {
            let now = self.now().await?;
            let mut content = file.lock();
            content.reset(0)?;
            (content.is_changed, content.modified) = (true, now);
        }
        Ok(Descriptor::File { file, reads: options.reads, writes: options.writes })
    }

    /// None for a folder.
    async fn open_in_workspace(
        &mut self,
        path: String,
        options: OpenOptions,
    ) -> Result<Option<File>> {
        let changes = options.writes || options.creates || options.truncates;
        let looked = ask!(self, LookUp { path: path.clone(), follows: true });
        let Lookup { real, stat: on_disk } = match looked {
            // The call itself says why, and is counted and recorded as any refused one is.
            Err(Fault::Refused(refusal)) => {
                ask!(self, Open { path })?;
                return Err(Fault::Refused(refusal));
            }
            looked => looked?,
        };
        check_ending(&path, on_disk)?;
        // SQLite opens a new journal to be both read and written.
        let is_journal = |(database, ending): (&mut OpenFile, _)| {
            database.journals.contains_key(ending) || (options.reads && options.writes)
        };
        if self.database_of(&real).is_some_and(is_journal) {
            return self.open_journal(path, &real, on_disk, options).await.map(Some);
        }
        let found = self.held(&real).map(|_| Kind::File).or(on_disk.map(|it| it.kind));
        if found.is_none() {
            match self.check_parent(&real).await {
                // The call names what is nearest.
                Ok(()) | Err(Fault::Plain(ErrorKind::NotFound))
                    if !changes && !options.is_folder =>
                {
                    ask!(self, Open { path: path.clone() })?;
                }
                checked => checked?,
            }
        }
        if options.check(found)? {
            return Ok(None);
        }
        if changes {
            ask!(self, ForeseeWrite { path: path.clone() })?;
        }
        let is_updated = options.reads && options.writes && !options.truncates;
        if is_updated && on_disk.is_some() {
            self.check_unused(&real).await?;
        }

        let file = match self.share(&real, on_disk).await? {
            Some(file) => file,
            None => self.unfetched(&real, on_disk).await?,
        };
        let needs_content = !file.lock().is_fetched && on_disk.is_some() && !options.truncates;
        if needs_content && (options.reads || !options.writes) {
            self.fetch(&file, path.clone()).await?;
        }
        file.lock().is_fetched |= on_disk.is_none() || options.truncates;
        let was_database = options.reads
            && !options.truncates
            && self.read(&file, 0, MARK.len() as u64).await? == MARK;
        let open = self.state().open.entry(real).or_insert_with(|| OpenFile {
            file: file.clone(),
            path,
            on_disk,
            is_exclusive: options.is_exclusive,
            readers: 0,
            writers: 0,
            is_in_doubt: false,
            is_updated: false,
            was_database,
            journals: Default::default(),
        });
        open.is_updated |= is_updated;
        *if options.writes { &mut open.writers } else { &mut open.readers } += 1;
        file.lock().is_closed = open.writers == 0;
        Ok(Some(file))
    }

    /// Stands for what is at `real`, or is new if nothing is.
    async fn unfetched(&mut self, real: &str, on_disk: Option<Stat>) -> Result<File> {
        let modified = match on_disk {
            Some(stat) => stat.modified,
            None => self.now().await?,
        };
        let file = self.new_file(identity(real), modified)?;
        let mut content = file.lock();
        content.reset(on_disk.map_or(0, |it| it.size))?;
        content.is_changed = on_disk.is_none();
        content.max_bytes = Some(self.0.runtime.limits.call_bytes);
        Ok(file.clone())
    }

    /// The file that is open at `real` already, unless the disk has another there by now.
    async fn share(&mut self, real: &str, on_disk: Option<Stat>) -> Result<Option<File>> {
        let Some(open) = self.state().open.get_mut(real) else { return Ok(None) };
        let file = open.file.clone();
        if open.on_disk != on_disk && open.writers == 0 && !file.lock().is_changed {
            // Its readers keep what they have, as they would of a file that had been replaced.
            self.state().open.remove(real);
            return Ok(None);
        }
        open.is_in_doubt |= open.on_disk != on_disk;
        self.refresh(&file).await.map(|()| Some(file))
    }
}

//! Opening a file, and reading and writing through its descriptor.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::SystemTime;

use turnbox_gate::error;

use super::content::Content;
use super::journals::MARK;
use super::look::{check_ending, identity};
use super::place::Place;
use super::scratch::Entry;
use super::{Fault, File, Filesystem, OpenFile, Result, ask};
use crate::run::Kind as GuestKind;
use crate::workspace::path::split;
use crate::workspace::{Kind, Lookup, Stat};

/// A larger file is read a part at a time.
const MAX_WHOLE_BYTES: u64 = 1 << 20;
/// How much of it is fetched for one who reads it through, and for one who skips about.
const READ_AHEAD_BYTES: u64 = 256 << 10;
const PAGE_BYTES: u64 = 16 << 10;
const MAX_READ_BYTES: u64 = 8 << 20;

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
            None => {
                let modified = match on_disk {
                    Some(stat) => stat.modified,
                    None => self.now().await?,
                };
                let file = self.new_file(identity(&real), modified)?;
                let mut content = file.lock();
                content.reset(on_disk.map_or(0, |it| it.size))?;
                content.is_changed = on_disk.is_none();
                content.max_bytes = Some(self.0.runtime.limits.call_bytes);
                file.clone()
            }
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
        Ok(Some(file))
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

    /// Makes what is on the disk readable. It costs a call.
    async fn fetch(&mut self, file: &File, path: String) -> Result<()> {
        let length = file.lock().unloaded.length;
        // A plugin reads through WASI's streams, which cannot wait for a call.
        if length <= MAX_WHOLE_BYTES || self.0.kind == GuestKind::Plugin {
            let bytes = ask!(self, Open { path })?.into_vec();
            file.lock().load(bytes)?;
        } else {
            let stream = ask!(self, OpenLarge { path })?;
            file.lock().unloaded.stream = Some(stream);
        }
        file.lock().is_fetched = true;
        Ok(())
    }

    /// Brings all of it here, so that any part can be changed.
    pub(super) async fn load(&mut self, file: &File) -> Result<()> {
        let (length, stream, limit) = {
            let content = file.lock();
            (content.unloaded.length, content.unloaded.stream, content.max_bytes)
        };
        let start = match stream {
            _ if length == 0 => return Ok(()),
            Some(_) if limit.is_some_and(|limit| length > limit as u64) => {
                return Err(super::content::too_large(limit.unwrap_or_default()));
            }
            Some(stream) => ask!(self, ReadAt { stream, offset: 0, length })?,
            None => {
                let path = self.open_file(file).ok_or(ErrorKind::NotFound)?.1.path.clone();
                ask!(self, Open { path })?
            }
        };
        file.lock().is_fetched = true;
        file.lock().load(start.into_vec())
    }

    /// Takes up what the run's other calls have done to a file that is open for writing, and unchanged.
    pub(super) async fn refresh(&mut self, file: &File) -> Result<()> {
        let Some((_, open)) = self.open_file(file) else { return Ok(()) };
        if !std::mem::take(&mut open.is_in_doubt) || open.writers == 0 || file.lock().is_changed {
            return Ok(());
        }
        // A log's pages would not fit another file.
        if open.journals.values().any(|journal| journal.lock().length() > 0) {
            return Ok(());
        }
        let (path, before) = (open.path.clone(), open.on_disk);
        let now = ask!(self, LookUp { path: path.clone(), follows: true })?.stat;
        let Some(stat) = now.filter(|_| now != before) else { return Ok(()) };
        self.close_stream(file).await?;
        self.open_file(file).into_iter().for_each(|(_, open)| open.on_disk = now);
        file.lock().reset(stat.size)?;
        let was_fetched = std::mem::take(&mut file.lock().is_fetched);
        if was_fetched { self.fetch(file, path).await } else { Ok(()) }
    }

    /// Gives fewer than `length` bytes at the file's end, and may where that is over 8 MiB.
    pub async fn read(&mut self, file: &File, offset: u64, length: u64) -> Result<Vec<u8>> {
        self.refresh(file).await?;
        let (mut bytes, length) = (Vec::new(), length.min(MAX_READ_BYTES));
        loop {
            let (at, left) =
                (offset.saturating_add(bytes.len() as u64), length - bytes.len() as u64);
            let (stream, wanted) = {
                let content = file.lock();
                match content.read(at, left) {
                    Some([]) => return Ok(bytes),
                    Some(part) => {
                        bytes.extend_from_slice(part);
                        continue;
                    }
                    None if left == 0 => return Ok(bytes),
                    None => {}
                }
                let (start, window) = &content.unloaded.window;
                let is_next = at == start + window.len() as u64;
                let ahead = if is_next { READ_AHEAD_BYTES } else { PAGE_BYTES };
                (content.unloaded.stream, left.max(ahead).min(content.unloaded.length - at))
            };
            let stream = stream.ok_or(ErrorKind::NotConnected)?;
            let part = ask!(self, ReadAt { stream, offset: at, length: wanted })?.into_vec();
            if part.is_empty() {
                let cut =
                    error!(Conflict, "The file was cut short while it was open. Open it again.");
                return Err(Fault::Refused(cut));
            }
            file.lock().set_window(at, part)?;
        }
    }

    pub async fn write(&mut self, file: &File, offset: u64, data: &[u8]) -> Result<()> {
        self.refresh(file).await?;
        if offset < file.lock().unloaded.length {
            self.load(file).await?;
        }
        file.lock().write(offset, data)
    }

    pub async fn set_length(&mut self, file: &File, length: u64) -> Result<()> {
        self.refresh(file).await?;
        if length == 0 {
            file.lock().reset(0)?;
            file.lock().is_fetched = true;
        } else if length < file.lock().unloaded.length {
            self.load(file).await?;
        }
        file.lock().set_length(length)
    }
}

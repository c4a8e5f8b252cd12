//! A folder on disk, reached only through its cap-std handle; or the files that stand for one in memory.
//!
//! Paths here have had their links resolved, so none is followed: a folder that has since been
//! swapped for a link is an error, and never a way out.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, File, FileType, Metadata, OpenOptions};
use parking_lot::Mutex;
use turnbox_gate::{Error, ErrorCode, Result, clipped};

use super::reserved::Reserved;
use super::spelling::Listings;
use super::view::Opened;
use super::{MemoryWorkspace, path};
use crate::os;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Kind {
    File,
    Folder,
    Link,
    /// A FIFO, a socket or a device.
    Special,
}

impl From<FileType> for Kind {
    fn from(kind: FileType) -> Self {
        match (kind.is_file(), kind.is_dir(), kind.is_symlink()) {
            (true, ..) => Self::File,
            (_, true, _) => Self::Folder,
            (.., true) => Self::Link,
            _ => Self::Special,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Stat {
    pub kind: Kind,
    pub size: u64,
    pub mode: Option<u32>,
    pub modified: SystemTime,
}

impl From<Metadata> for Stat {
    fn from(metadata: Metadata) -> Self {
        Self {
            kind: metadata.file_type().into(),
            size: if metadata.is_file() { metadata.len() } else { 0 },
            mode: Some(os::mode_of(&metadata)),
            modified: metadata.modified().map_or(SystemTime::UNIX_EPOCH, |time| time.into_std()),
        }
    }
}

enum Root {
    OnDisk(Mutex<Arc<Dir>>),
    InMemory(MemoryWorkspace),
}

pub(super) struct Tree {
    root: Root,
    /// The absolute paths that lead to the root, without their first slash. The real one is first.
    pub locations: Vec<String>,
    pub reserved: Reserved,
    pub listings: Listings,
    /// Whether this is the whole system, whose paths are shown as absolute.
    pub is_system: bool,
}

impl Tree {
    pub fn open(real: &Path, locations: Vec<String>, reserved: Reserved) -> io::Result<Self> {
        let root = Root::OnDisk(open_root(real)?.into());
        let is_system = locations.is_empty();
        Ok(Self { root, is_system, locations, reserved, listings: Listings::default() })
    }

    pub fn in_memory(memory: MemoryWorkspace) -> Self {
        let locations = vec![MemoryWorkspace::LOCATION[1..].to_owned()];
        let (reserved, listings) = Default::default();
        Self { root: Root::InMemory(memory), is_system: false, locations, reserved, listings }
    }

    pub fn memory(&self) -> Option<&MemoryWorkspace> {
        if let Root::InMemory(memory) = &self.root { Some(memory) } else { None }
    }

    fn root(&self) -> io::Result<Arc<Dir>> {
        let Root::OnDisk(root) = &self.root else { return Err(ErrorKind::Unsupported.into()) };
        Ok(root.lock().clone())
    }

    /// The open folder that `path` starts from, and its way from there.
    fn start_of<'p>(&self, path: &'p str) -> io::Result<(Arc<Dir>, &'p str)> {
        match self.is_system.then(|| os::split_drive(path)).flatten().transpose()? {
            Some((drive, rest)) => Ok((open_root(&drive)?, rest)),
            None => Ok((self.root()?, path)),
        }
    }

    /// Opens the folder that is now at `real`, unless a link leads there.
    pub fn reopen_if_replaced(&self, real: &Path) -> io::Result<()> {
        if let Root::OnDisk(open) = &self.root
            && !os::is_still_at(&*self.root()?, real)
        {
            let root = open_root(real)?;
            if os::canonical(real)? != real || !os::is_still_at(&root, real) {
                return Err(ErrorKind::NotFound.into());
            }
            *open.lock() = root;
        }
        Ok(())
    }

    /// `path` as callers write it.
    pub fn show(&self, path: &str) -> String {
        match (self.is_system, path) {
            (true, _) => format!("{}{path}", os::ROOT),
            (false, "") => ".".to_owned(),
            (false, _) => path.to_owned(),
        }
    }

    pub fn folder(&self, path: &str) -> io::Result<Dir> {
        let ((root, path), mut folder) = (self.start_of(path)?, None);
        if let Some(opened) =
            os::open_beneath(&root, &os::name_from_text(path)).filter(|_| !path.is_empty())
        {
            return opened;
        }
        for part in path::parts(path) {
            let outer: &Dir = folder.as_ref().unwrap_or(&root);
            folder = Some(outer.open_dir_nofollow(os::name_from_text(part))?);
        }
        folder.map_or_else(|| root.try_clone(), Ok)
    }

    /// Acts on `path` by its name in the folder that holds it.
    pub fn at<T>(
        &self,
        path: &str,
        act: impl FnOnce(&Dir, &OsStr) -> io::Result<T>,
    ) -> io::Result<T> {
        match path::split(path) {
            ("", _) => match self.start_of(path)? {
                (root, "") => act(&root, OsStr::new(".")),
                (root, name) => act(&root, &os::name_from_text(name)),
            },
            (folder, name) => act(&self.folder(folder)?, &os::name_from_text(name)),
        }
    }

    pub fn stat(&self, path: &str) -> Result<Option<Stat>> {
        if let Some(memory) = self.memory() {
            return Ok(memory.stat(path));
        }
        match self.at(path, |folder, name| folder.symlink_metadata(name)) {
            Ok(metadata) => Ok(Some(metadata.into())),
            Err(cause) if is_missing(&cause) => Ok(None),
            Err(cause) => Err(self.error(path, &cause)),
        }
    }

    /// None on a disk.
    fn content(&self, path: &str, kind: Kind) -> Option<Result<Arc<[u8]>>> {
        let content = self.memory()?.content(path, kind);
        Some(content.ok_or_else(|| self.error(path, &ErrorKind::NotFound.into())))
    }

    pub fn read_link(&self, path: &str) -> Result<String> {
        if let Some(target) = self.content(path, Kind::Link) {
            return Ok(String::from_utf8_lossy(&target?).into_owned());
        }
        let target = self.at(path, |folder, name| folder.read_link_contents(name));
        Ok(os::name_to_text(target.map_err(|cause| self.error(path, &cause))?.as_os_str()))
    }

    pub fn read(&self, path: &str) -> Result<Box<dyn Opened>> {
        Ok(match self.content(path, Kind::File) {
            Some(content) => Box::new(io::Cursor::new(content?)),
            None => Box::new(self.open_file(path)?),
        })
    }

    /// Only on a disk.
    pub fn open_file(&self, path: &str) -> Result<File> {
        self.at(path, open_unwaited).map_err(|cause| self.error(path, &cause))
    }

    /// A folder's entries, in no order; none if it is not there.
    pub fn children(&self, path: &str) -> Result<Vec<(String, Kind)>> {
        if let Some(memory) = self.memory() {
            return Ok(memory.children(path));
        }
        let list = || -> io::Result<_> {
            let mut children = Vec::new();
            for entry in self.folder(path)?.entries()? {
                let entry = entry?;
                let kind = match entry.file_type()?.into() {
                    // Some file systems give no type with the name.
                    Kind::Special => entry.metadata()?.file_type().into(),
                    kind => kind,
                };
                children.push((os::name_to_text(entry.file_name()), kind));
            }
            Ok(children)
        };
        list().or_else(|cause| {
            if is_missing(&cause) { Ok(Vec::new()) } else { Err(self.error(path, &cause)) }
        })
    }

    /// Puts the system's error about `path` into words.
    pub fn error(&self, path: &str, cause: &io::Error) -> Error {
        use ErrorCode as Code;
        use ErrorKind as Io;
        let folder = self.show(path::split(path).0);
        let (code, next): (_, Cow<'_, str>) = match cause.kind() {
            _ if os::is_in_use(cause) => {
                (Code::Busy, "Another program has it open. Have that closed, and try again".into())
            }
            Io::PermissionDenied | Io::ReadOnlyFilesystem => {
                let fix = os::PROTECTED_FOLDER_FIX;
                let next = format!(
                    "The system protects it or its folder `{folder}`. {fix}; do not write elsewhere instead"
                );
                (Code::PermissionDenied, next.into())
            }
            Io::StorageFull | Io::QuotaExceeded | Io::FileTooLarge => {
                (Code::Unavailable, "Free some space on its disk".into())
            }
            Io::InvalidFilename | Io::InvalidInput => (Code::BadRequest, "Use another path".into()),
            Io::TimedOut => (Code::Timeout, "Ask for less at a time".into()),
            Io::AlreadyExists | Io::DirectoryNotEmpty | Io::IsADirectory | Io::InvalidData => {
                (Code::Conflict, "Something else is changing it; look again".into())
            }
            _ if is_missing(cause) => {
                (Code::NotFound, "It or its folder has just gone; look again".into())
            }
            _ => (Code::Unavailable, "Check the disk, and try again".into()),
        };
        code.because(format!("{}: {cause}. {next}.", clipped(&self.show(path), 300)))
    }
}

/// The only use of ambient authority in the workspace layer.
fn open_root(real: &Path) -> io::Result<Arc<Dir>> {
    Dir::open_ambient_dir(real, cap_std::ambient_authority()).map(Arc::new)
}

/// Opens what was just seen to be a regular file. A FIFO put in its place is not waited on.
pub(super) fn open_unwaited(folder: &Dir, name: &OsStr) -> io::Result<File> {
    folder.open_with(name, OpenOptions::new().read(true).follow(FollowSymlinks::No).nonblock(true))
}

pub(super) fn is_missing(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
        || os::is_link_in_the_way(cause)
}

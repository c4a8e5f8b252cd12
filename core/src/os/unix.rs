#![allow(clippy::disallowed_methods, reason = "this module is where the system is reached")]

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, MetadataExt as _, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use cap_std::fs::{Dir, File, Metadata, MetadataExt, OpenOptions, OpenOptionsExt};
use rustix::process::{Resource, geteuid, getrlimit};

/// What to do about a folder that the system will not let us use.
pub const PROTECTED_FOLDER_FIX: &str = if cfg!(target_os = "macos") {
    "Ask the operator to allow it in System Settings > Privacy & Security > Files and Folders, or to change its permissions"
} else {
    "Ask the operator to change its owner or permissions (chown, chmod)"
};

/// What comes before the parts of an absolute path.
pub const ROOT: &str = "/";

/// Where the host's own memory and environment are, and where other files appear under other names.
pub const NEVER_REACHED: &[&str] = if cfg!(target_os = "macos") {
    &["/System/Volumes/Data", "/.vol", "/.nofollow", "/.resolve", "/dev/fd"]
} else {
    &["/proc"]
};

pub const PROGRAM_ENDINGS: &[&str] = &[""];
pub const PYTHON: &str = "python3";
pub const NPM: &str = "npm";
/// Where a Python virtual environment has its programs.
pub const VENV_PROGRAMS: &str = "bin";

/// A byte of a name that is not UTF-8 is shown as this private-use character plus the byte.
const ESCAPES: u32 = 0x10_FE00;

/// A file name as text, in a form that [`name_from_text`] reverses.
pub fn name_to_text(name: impl AsRef<OsStr>) -> String {
    let name = name.as_ref();
    let mut text = String::with_capacity(name.len());
    let escape = |byte: u8| char::from_u32(ESCAPES + u32::from(byte));
    for chunk in name.as_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            match unescape(character) {
                Some(_) => {
                    text.extend(character.encode_utf8(&mut [0; 4]).bytes().filter_map(escape))
                }
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().copied().filter_map(escape));
    }
    text
}

/// A name as git or a link holds it.
pub fn bytes_to_text(name: &[u8]) -> String {
    name_to_text(OsStr::from_bytes(name))
}

/// Only bytes outside ASCII are ever escaped, so no escape can hide a slash or a dot.
fn unescape(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(ESCAPES)?).ok().filter(|byte| !byte.is_ascii())
}

pub fn name_from_text(text: &str) -> Cow<'_, OsStr> {
    if text.chars().all(|character| unescape(character).is_none()) {
        return OsStr::new(text).into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match unescape(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    OsString::from_vec(bytes).into()
}

/// An argument or a variable. Unlike a path, it is the same on every system.
pub use self::{name_from_text as word_from_text, name_to_text as word_to_text};

/// Where a path leads, in the form in which paths are compared.
pub fn canonical(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    fs::canonicalize(path)
}

/// A path as a caller wrote it, with slashes between its parts.
pub fn with_slashes(path: &str) -> Cow<'_, str> {
    path.into()
}

pub use self::with_slashes as glob_with_slashes;

/// Whether every disk of this system takes these for one name.
pub fn is_same_name(one: &str, other: &str) -> bool {
    one == other
}

/// Why no file can have this name.
pub fn flaw_in_name(_: &str) -> Option<&'static str> {
    None
}

pub fn is_drive(_: &str) -> bool {
    false
}

/// The drive on which a path under the system's root lies, and the rest of it. None where there are no drives.
pub fn split_drive(_: &str) -> Option<io::Result<(PathBuf, &str)>> {
    None
}

/// Whether a file could not be read, replaced or removed because a program has it open or locked.
pub fn is_in_use(_: &io::Error) -> bool {
    false
}

/// Renames or removes a file, waiting a little for any program that is in the way.
pub fn when_unused<T>(mut act: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    act()
}

/// Where to start a program that must find nothing of an agent's there.
pub fn neutral_folder() -> PathBuf {
    "/".into()
}

/// An absolute path as the parts under the system's root, with slashes between them.
pub fn under_root(path: &str) -> Option<Cow<'_, str>> {
    path.strip_prefix('/').map(Cow::Borrowed)
}

/// The permission bits. Set-user-ID and set-group-ID are never restored or copied to a file.
pub fn mode_of(metadata: &Metadata) -> u32 {
    metadata.mode() & if metadata.is_dir() { 0o7777 } else { 0o777 }
}

pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(cap_std::fs::Permissions::from_std(fs::Permissions::from_mode(mode)))
}

pub fn set_folder_mode(folder: &Dir, mode: u32) -> io::Result<()> {
    set_mode(&folder.open(".")?, mode)
}

/// Keeps a new file private until it has its mode.
pub fn create_privately(options: &mut OpenOptions) {
    options.mode(0o600);
}

/// Gives `file` its `mode`, and what else the one that it replaces had: owner, group, set-group-ID,
/// access list and extended attributes, each where we are allowed to.
pub fn take_place_of(file: &File, replaced: File, mode: u32) -> io::Result<()> {
    use xattr::FileExt;
    const ACCESS_LIST: &str = "system.posix_acl_access";
    const SET_GROUP_ID: u32 = 0o2000;
    let (new, old) = (file.try_clone()?.into_std(), replaced.into_std());
    let metadata = old.metadata()?;
    let _ = fchown(file, Some(metadata.uid()), None);
    let has_group = fchown(file, None, Some(metadata.gid())).is_ok();
    // A new file has its folder's default list, which the old one may not have had.
    let _ = new.remove_xattr(ACCESS_LIST);
    // Like set-user-ID, a capability was granted to the old content.
    for name in old.list_xattr().into_iter().flatten().filter(|name| name != "security.capability")
    {
        if let Ok(Some(value)) = old.get_xattr(&name) {
            let _ = new.set_xattr(&name, &value);
        }
    }
    set_mode(file, if has_group { mode | (metadata.mode() & SET_GROUP_ID) } else { mode })
}

/// Whether `path` still names this open folder.
pub fn is_still_at(folder: &Dir, path: &Path) -> bool {
    let both = folder.dir_metadata().ok().zip(fs::symlink_metadata(path).ok());
    both.is_some_and(|(open, named)| (open.dev(), open.ino()) == (named.dev(), named.ino()))
}

/// Opens a folder under `root` in one step, through no link. None where the system cannot.
#[cfg(target_os = "linux")]
pub fn open_beneath(root: &Dir, path: &OsStr) -> Option<io::Result<Dir>> {
    use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};
    use rustix::io::Errno;
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    match openat2(
        root,
        path,
        flags,
        Mode::empty(),
        ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS,
    ) {
        Ok(folder) => Some(Ok(Dir::from(folder))),
        Err(sure @ (Errno::NOENT | Errno::NOTDIR | Errno::LOOP)) => Some(Err(sure.into())),
        Err(_) => None,
    }
}

#[cfg(not(target_os = "linux"))]
pub fn open_beneath(_: &Dir, _: &OsStr) -> Option<io::Result<Dir>> {
    None
}

pub fn make_link(folder: &Dir, target: &OsStr, name: &OsStr) -> io::Result<()> {
    folder.symlink_contents(target, name)
}

/// Whether an open failed because it would have had to follow a link.
pub fn is_link_in_the_way(error: &io::Error) -> bool {
    error.raw_os_error() == Some(rustix::io::Errno::LOOP.raw_os_error())
}

/// Makes a folder's list of names durable.
pub fn sync_folder(folder: &Dir) -> io::Result<()> {
    match folder.open(".")?.sync_all() {
        // Some network and user-space file systems have no such thing.
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(()),
        result => result,
    }
}

/// Creates a folder and its parents, for this user alone.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Options under which a new file is for this user alone.
pub fn private_file() -> fs::OpenOptions {
    let mut options = fs::OpenOptions::new();
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Lets every user who can reach a file or a folder read it, whatever the umask.
pub fn share(path: &Path) -> io::Result<()> {
    fs::set_permissions(path, fs::Permissions::from_mode(if path.is_dir() { 0o755 } else { 0o644 }))
}

/// Whether nobody but this user, or root, can have written a file.
pub fn is_trusted(metadata: &fs::Metadata) -> bool {
    [0, geteuid().as_raw()].contains(&metadata.uid()) && metadata.mode() & 0o022 == 0
}

/// Whether a file is as much to be trusted as `program`, beside which it was installed.
pub fn is_as_trusted_as(metadata: &fs::Metadata, program: &fs::Metadata) -> bool {
    metadata.uid() == program.uid() && metadata.mode() & 0o002 == 0
}

/// Text that changes whenever a file is written or replaced.
pub fn stamp(metadata: &fs::Metadata) -> String {
    format!("{} {} {}.{}", metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec())
}

/// What tells a folder from another that has had its name.
pub fn identity(path: &Path) -> Option<(u64, Option<SystemTime>)> {
    fs::metadata(path).ok().map(|metadata| (metadata.ino(), metadata.created().ok()))
}

/// A number that changes whenever a file or its mode does, and when that last happened.
pub fn file_stamp(metadata: &Metadata) -> (u64, SystemTime) {
    let (seconds, nanos) = (metadata.ctime().unsigned_abs(), metadata.ctime_nsec().unsigned_abs());
    let fields = [
        metadata.ino(),
        metadata.len(),
        metadata.mode().into(),
        seconds,
        nanos,
        metadata.mtime_nsec().unsigned_abs(),
    ];
    (super::mixed(fields), SystemTime::UNIX_EPOCH + Duration::new(seconds, nanos as u32))
}

/// Whether a pool of instances costs only addresses.
pub const IS_POOL_FREE: bool = true;

/// Whether the process may not reserve as many addresses as it likes (`ulimit -v`).
pub fn is_address_space_limited() -> bool {
    getrlimit(Resource::As).current.is_some()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_name_survives_being_text(
            parts in prop::collection::vec(prop_oneof![
                any::<u8>().prop_map(|byte| vec![byte]),
                Just("\u{10fe80}".as_bytes().to_vec()),
                Just("é".as_bytes().to_vec()),
            ], 0..12)
        ) {
            let name = OsString::from_vec(parts.concat());
            prop_assert_eq!(name_from_text(&name_to_text(&name)).into_owned(), name);
        }
    }
}

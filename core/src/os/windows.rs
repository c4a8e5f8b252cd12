#![allow(clippy::disallowed_methods, reason = "this module is where the system is reached")]

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::Path;
use std::time::SystemTime;
use std::{fs, io};

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, File, Metadata, OpenOptions};

pub const PROTECTED_FOLDER_FIX: &str = "Ask the operator to change its permissions, or to allow turnbox under Controlled folder access";

pub fn name_to_text(name: impl AsRef<OsStr>) -> String {
    name.as_ref().to_string_lossy().into_owned()
}

pub fn bytes_to_text(name: &[u8]) -> String {
    String::from_utf8_lossy(name).into_owned()
}

pub fn name_from_text(text: &str) -> Cow<'_, OsStr> {
    OsStr::new(text).into()
}

pub fn under_root(path: &str) -> Option<Cow<'_, str>> {
    let path = path.trim_start_matches(r"\\?\");
    Path::new(path)
        .has_root()
        .then(|| path.replace('\\', "/").trim_start_matches('/').to_owned().into())
}

pub fn mode_of(metadata: &Metadata) -> u32 {
    if metadata.permissions().readonly() { 0o444 } else { 0o644 }
}

pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    file.set_permissions(permissions)
}

/// A new file inherits its folder's access list.
pub fn create_privately(_: &mut OpenOptions) {}

pub fn take_place_of(file: &File, _: File, mode: u32) -> io::Result<()> {
    set_mode(file, mode)
}

/// An open folder cannot be moved or removed.
pub fn is_still_at(_: &Dir, _: &Path) -> bool {
    true
}

pub fn open_beneath(_: &Dir, _: &OsStr) -> Option<io::Result<Dir>> {
    None
}

pub fn make_link(folder: &Dir, target: &OsStr, name: &OsStr) -> io::Result<()> {
    DirExt::symlink(folder, target, name)
}

/// NTFS journals a folder's names itself.
pub fn sync_folder(_: &Dir) -> io::Result<()> {
    Ok(())
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

pub fn private_file() -> fs::OpenOptions {
    fs::OpenOptions::new()
}

/// The user's profile is private to that user.
pub fn is_trusted(_: &fs::Metadata) -> bool {
    true
}

pub fn stamp(metadata: &fs::Metadata) -> String {
    format!("{} {:?} {:?}", metadata.len(), metadata.created().ok(), metadata.modified().ok())
}

pub fn file_stamp(metadata: &Metadata) -> (u64, SystemTime) {
    let changed = metadata.modified().map_or_else(|_| SystemTime::now(), |time| time.into_std());
    let nanos =
        changed.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
    (super::mixed([metadata.len(), mode_of(metadata).into(), nanos]), changed)
}

pub fn is_address_space_limited() -> bool {
    false
}

pub fn is_link_in_the_way(error: &io::Error) -> bool {
    const ERROR_STOPPED_ON_SYMLINK: i32 = 681;
    error.raw_os_error() == Some(ERROR_STOPPED_ON_SYMLINK)
}

pub const PYTHON: &str = "python";
pub const NPM: &str = "npm.cmd";
/// Where a Python virtual environment has its programs.
pub const VENV_PROGRAMS: &str = "Scripts";

pub fn share(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn identity(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|metadata| metadata.created()).ok()
}

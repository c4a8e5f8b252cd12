#![allow(clippy::disallowed_methods, reason = "this module is where the system is reached")]

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::windows::io::{AsRawHandle, HandleOrInvalid, OwnedHandle};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io, ptr, thread};

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, File, Metadata, OpenOptions};
use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION, ERROR_STOPPED_ON_SYMLINK,
    ERROR_USER_MAPPED_FILE, WIN32_ERROR,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetKernelObjectSecurity, SetKernelObjectSecurity,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, ReOpenFile, WRITE_DAC,
};

use super::windows_paths::{self, with_backslashes};
pub use super::windows_paths::{flaw_in_name, glob_with_slashes, is_drive, under_root};

pub const PROTECTED_FOLDER_FIX: &str = "Close any program that has it open. Otherwise ask the operator to change its permissions, or to allow turnbox under Controlled folder access";

pub const ROOT: &str = "";
pub const NEVER_REACHED: &[&str] = &[];
pub const PROGRAM_ENDINGS: &[&str] = &[".exe", ".com", ".cmd", ".bat", ""];

pub fn name_to_text(name: impl AsRef<OsStr>) -> String {
    windows_paths::with_slashes(&name.as_ref().to_string_lossy())
}

pub fn bytes_to_text(name: &[u8]) -> String {
    String::from_utf8_lossy(name).into_owned()
}

pub fn name_from_text(text: &str) -> Cow<'_, OsStr> {
    OsString::from(with_backslashes(text)).into()
}

pub fn word_to_text(word: impl AsRef<OsStr>) -> String {
    word.as_ref().to_string_lossy().into_owned()
}

pub fn word_from_text(text: &str) -> Cow<'_, OsStr> {
    OsStr::new(text).into()
}

/// Never with `\\?\`, which compares equal to no other path. The standard library adds that for a long one.
pub fn canonical(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    fs::canonicalize(path).map(|real| with_backslashes(&name_to_text(real)).into())
}

pub fn with_slashes(path: &str) -> Cow<'_, str> {
    windows_paths::with_slashes(path).into()
}

pub fn is_same_name(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}

pub fn neutral_folder() -> PathBuf {
    std::env::var_os("SystemRoot").map_or(r"C:\Windows".into(), PathBuf::from)
}

/// A letter that stands for a folder is refused, since no rule would know that folder by it.
pub fn split_drive(path: &str) -> Option<io::Result<(PathBuf, &str)>> {
    let (drive, rest) = path.split_once('/').unwrap_or((path, ""));
    let refuse = |why: String| Err(io::Error::new(io::ErrorKind::InvalidInput, why));
    if !is_drive(drive) {
        return Some(refuse("outside the workspace a path starts with a drive, as in C:/".into()));
    }
    let root = PathBuf::from(with_backslashes(drive));
    Some(match canonical(&root) {
        Ok(real) if real != root => refuse(format!("{drive} stands for {}", name_to_text(real))),
        real => real.map(|real| (real, rest)),
    })
}

fn is_one_of(error: &io::Error, codes: &[WIN32_ERROR]) -> bool {
    error.raw_os_error().is_some_and(|own| codes.contains(&own.cast_unsigned()))
}

pub fn is_in_use(error: &io::Error) -> bool {
    is_one_of(error, &[ERROR_SHARING_VIOLATION, ERROR_LOCK_VIOLATION, ERROR_USER_MAPPED_FILE])
}

/// Virus scanners and indexers open each new file for a moment. Renaming over one gives "access denied".
pub fn when_unused<T>(mut act: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    const PAUSES_MS: [u64; 7] = [1, 10, 50, 100, 200, 300, 400];
    for pause in PAUSES_MS {
        match act() {
            Err(cause) if is_in_use(&cause) || is_one_of(&cause, &[ERROR_ACCESS_DENIED]) => {
                thread::sleep(Duration::from_millis(pause));
            }
            done => return done,
        }
    }
    act()
}

pub fn mode_of(metadata: &Metadata) -> u32 {
    if metadata.permissions().readonly() { 0o444 } else { 0o644 }
}

pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    file.set_permissions(permissions)
}

/// Windows gives a folder's read-only attribute another meaning.
pub fn set_folder_mode(_: &Dir, _: u32) -> io::Result<()> {
    Ok(())
}

/// A new file inherits its folder's access list.
pub fn create_privately(_: &mut OpenOptions) {}

/// Gives `file` its `mode`, and the access list of the one that it replaces, where the disk has those.
pub fn take_place_of(file: &File, replaced: File, mode: u32) -> io::Result<()> {
    copy_access_list(&replaced, file);
    set_mode(file, mode)
}

#[allow(unsafe_code)]
fn copy_access_list(from: &File, to: &File) {
    const SHARED: u32 = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    const WHAT: u32 = DACL_SECURITY_INFORMATION;
    let (from, mut bytes) = (from.as_raw_handle(), 0);
    // SAFETY: both files are open. The descriptor's buffer has the length that is given for it, and
    // is read only once it is filled. The reopened handle is ours alone.
    unsafe {
        GetKernelObjectSecurity(from, WHAT, ptr::null_mut(), 0, &raw mut bytes);
        let mut buffer = vec![0_u64; (bytes as usize).div_ceil(8)];
        let descriptor = buffer.as_mut_ptr().cast();
        let reopened = ReOpenFile(to.as_raw_handle(), WRITE_DAC, SHARED, 0);
        if let Ok(to) = OwnedHandle::try_from(HandleOrInvalid::from_raw_handle(reopened))
            && GetKernelObjectSecurity(from, WHAT, descriptor, bytes, &raw mut bytes) != 0
        {
            SetKernelObjectSecurity(to.as_raw_handle(), WHAT, descriptor);
        }
    }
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

pub fn is_as_trusted_as(_: &fs::Metadata, _: &fs::Metadata) -> bool {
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

/// A pool's tables would be charged in full against the system's memory: about 2 GB for each host.
pub const IS_POOL_FREE: bool = false;

pub fn is_address_space_limited() -> bool {
    false
}

pub fn is_link_in_the_way(error: &io::Error) -> bool {
    is_one_of(error, &[ERROR_STOPPED_ON_SYMLINK])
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

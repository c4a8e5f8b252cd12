//! What stands in for a hidden file or folder.

#![allow(clippy::disallowed_methods, reason = "these are turnbox's own files")]

use std::io;
use std::path::Path;

/// An empty file would read as one, and be committed as one. On Linux this is a socket, which not even root can open.
pub fn create_unreadable_file(path: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    return Ok(rustix::fs::mknodat(
        rustix::fs::CWD,
        path,
        rustix::fs::FileType::Socket,
        rustix::fs::Mode::empty(),
        0,
    )?);
    #[cfg(not(target_os = "linux"))]
    std::fs::File::create_new(path).map(drop)
}

/// It can be listed, so that it can be removed, and no name can be looked up in it.
pub fn create_unreadable_folder(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return Ok(rustix::fs::mkdir(path, rustix::fs::Mode::RUSR)?);
    #[cfg(not(unix))]
    std::fs::create_dir(path)
}

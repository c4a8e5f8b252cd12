//! Links that need no privilege. What they lead to need not exist.

#![allow(clippy::disallowed_methods, reason = "this module is where the system is reached")]

#[cfg(unix)]
pub use std::os::unix::fs::{symlink as link_file, symlink as link_folder};

#[cfg(windows)]
pub use junction::create as link_folder;

/// Windows has no such link for a file, so this is a copy, which is only for reading.
#[cfg(windows)]
pub fn link_file(target: std::path::PathBuf, link: std::path::PathBuf) -> std::io::Result<()> {
    if target.try_exists()? { std::fs::copy(target, link).map(drop) } else { Ok(()) }
}

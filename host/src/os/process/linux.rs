//! What a keeper needs that only Linux has.

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;
use std::{fs, io};

use super::confine::confine;
pub use super::confine::confinement_level;
pub use super::cover::can_cover;
use crate::os::{Confinement, Launch, name_from_text};

pub const CONFINED_BY: &str = "Landlock and seccomp";
pub const OPEN_FILES: &str = "/proc/self/fd";
const EXECUTABLE: &str = "/proc/self/exe";

/// This program's file, even if it has been replaced, provided that `function` is in it.
pub fn own_executable(function: usize) -> io::Result<PathBuf> {
    static IS_LINKED_IN: OnceLock<bool> = OnceLock::new();
    let look = || {
        let maps = fs::read("/proc/self/maps").ok()?;
        let executable = fs::read_link(EXECUTABLE).ok()?;
        let holds_it = |line: &&str| {
            let mut bounds = line.split([' ', '-']).map(|bound| usize::from_str_radix(bound, 16));
            matches!([bounds.next(), bounds.next()], [Some(Ok(from)), Some(Ok(to))] if (from..to).contains(&function))
        };
        let maps = String::from_utf8_lossy(&maps);
        Some(maps.lines().find(holds_it)?.ends_with(&*executable.to_string_lossy()))
    };
    if !IS_LINKED_IN.get_or_init(|| look() == Some(true)) {
        return Err(io::Error::other(
            "commands need /proc, and turnbox linked into the program rather than a shared library",
        ));
    }
    Ok(EXECUTABLE.into())
}

/// The launch's program, which confines itself before it starts.
pub fn confined(launch: &Launch, confinement: &Confinement) -> io::Result<Command> {
    let mut command = Command::new(name_from_text(&launch.program));
    confine(command.current_dir(name_from_text(&launch.folder)), confinement)?;
    Ok(command)
}

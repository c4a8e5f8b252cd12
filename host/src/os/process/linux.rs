//! What a keeper needs that only Linux has.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::{fs, io};

use rustix::process::{Pid, getpid, set_child_subreaper};

pub use super::confine::{confine, confinement_level};
pub use super::cover::can_cover;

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

pub fn adopt_orphans() -> io::Result<()> {
    Ok(set_child_subreaper(Some(getpid()))?)
}

fn numbered(folder: &str) -> Vec<i32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// A file that the host left open across `exec` would otherwise reach every command.
pub fn close_inherited_files() {
    for file in numbered("/proc/self/fd").into_iter().filter(|&file| file > 2) {
        #[allow(unsafe_code)]
        // SAFETY: the keeper has just started, and owns no file yet. The one that was opened to
        // make the list is closed already, which is only an error.
        unsafe {
            libc::close(file);
        }
    }
}

/// Parents come before their children.
pub fn descendants() -> Option<Vec<Pid>> {
    let parent_of = |pid: i32| {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        // The name, in brackets, may hold anything. After it come the state and the parent.
        let rest = &stat[memchr::memrchr(b')', &stat)? + 1..];
        str::from_utf8(rest).ok()?.split_whitespace().nth(1)?.parse::<i32>().ok()
    };
    let mut children = HashMap::<_, Vec<_>>::new();
    for pid in numbered("/proc") {
        children.entry(parent_of(pid)).or_default().push(pid);
    }
    let (mut family, mut next) = (vec![getpid().as_raw_pid()], 0);
    while let Some(&parent) = family.get(next) {
        family.extend(children.remove(&Some(parent)).unwrap_or_default());
        next += 1;
    }
    Some(family.into_iter().skip(1).filter_map(Pid::from_raw).collect())
}

//! A keeper's tree on Linux, where it is a subreaper: whatever a command starts stays its descendant.

use std::collections::HashMap;
use std::{fs, io};

use rustix::process::{Pid, getpid, set_child_subreaper};

use super::keeper::numbered;

pub fn adopt_orphans() -> io::Result<()> {
    Ok(set_child_subreaper(Some(getpid()))?)
}

pub fn mark() -> Option<(&'static str, String)> {
    None
}

/// None can stray.
pub fn wait_for_strays() {}

/// Parents come before their children.
pub fn members() -> Vec<Pid> {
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
    family.into_iter().skip(1).filter_map(Pid::from_raw).collect()
}

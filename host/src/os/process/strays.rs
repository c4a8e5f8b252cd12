//! A keeper's tree where orphans go to the system, as on macOS.
//!
//! A process belongs to it if it is in the keeper's session, has the keeper's mark among its
//! variables, or descends from one that does. Only an orphan that has shed both is lost. macOS hides the
//! variables of its own programs, so for those only the session counts.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::Duration;
use std::{io, thread};

use rustix::process::{Pid, test_kill_process};
use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

const MARK: &str = "TURNBOX_TREE";
static TREE: LazyLock<String> = LazyLock::new(crate::os::unique_id);

const PAUSE: Duration = Duration::from_millis(20);
/// Listing every process is slow, so between listings it only asks whether the known ones remain.
const PAUSES_BETWEEN_LISTINGS: usize = 100;

pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

pub fn mark() -> Option<(&'static str, String)> {
    Some((MARK, TREE.clone()))
}

/// Blocks until nothing is left of a tree whose first process has ended.
pub fn wait_for_strays() {
    while let known @ [_, ..] = &members()[..] {
        let any_remains = |_: &usize| known.iter().any(|&pid| test_kill_process(pid).is_ok());
        (0..PAUSES_BETWEEN_LISTINGS).take_while(any_remains).for_each(|_| thread::sleep(PAUSE));
        thread::sleep(PAUSE);
    }
}

pub fn members() -> Vec<Pid> {
    let (mut system, keeper) = (System::new(), sysinfo::Pid::from_u32(std::process::id()));
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let is_live = |it: &&Process| it.pid() != keeper && it.status() != ProcessStatus::Zombie;
    let (all, mark) = (|| system.processes().values().filter(is_live), format!("{MARK}={}", *TREE));
    let is_ours = |it: &&Process| {
        it.session_id() == Some(keeper) || it.environ().iter().any(|variable| *variable == *mark)
    };
    let mut found: BTreeSet<_> = all().filter(is_ours).map(Process::pid).collect();
    let mut count = 0;
    while count != found.len() {
        count = found.len();
        let is_child = |it: &&Process| it.parent().is_some_and(|parent| found.contains(&parent));
        found.extend(all().filter(is_child).map(Process::pid).collect::<Vec<_>>());
    }
    found.into_iter().filter_map(|pid| Pid::from_raw(pid.as_u32().cast_signed())).collect()
}

#[cfg(test)]
mod tests {
    use super::super::Keepers;
    use super::*;
    use crate::os::{Event, Launch, Stop, Streams};

    fn is_running(pid: &str) -> bool {
        let (mut system, pid) = (System::new(), pid.parse().unwrap());
        system.refresh_processes(ProcessesToUpdate::Some(&[pid]), true);
        system.process(pid).is_some_and(|it| it.status() != ProcessStatus::Zombie)
    }

    #[test]
    #[ignore = "needs Node"]
    fn what_a_command_leaves_running_ends_with_its_tree() {
        // One is plain, one has no variables, and one has a session of its own.
        let script = r#"
            /bin/sleep 300 & echo $!
            /usr/bin/env -i /bin/sleep 300 & echo $!
            "$0" -p 'const it = child_process.spawn(process.execPath, ["-e", "setTimeout(Date, 3e5)"], { detached: true, stdio: "ignore" }); it.unref(); it.pid'"#;
        let node = crate::os::find_program_outside("node", "/none".as_ref()).unwrap();
        let arguments = ["-c", script, node.to_str().unwrap()];
        let launch = Launch::new("/bin/sh".as_ref(), &arguments, "/", Stop::default());
        let (tree, handle) = Keepers::default().start(launch, Streams::default()).unwrap();
        let (mut printed, mut survivors) = (String::new(), 0);
        tree.follow(None, |event| match event {
            Event::Output(_, bytes) => printed += str::from_utf8(bytes).unwrap(),
            Event::Exited(_) => {
                survivors = printed.lines().filter(|pid| is_running(pid)).count();
                handle.stop(Stop::default());
            }
            _ => {}
        });
        assert_eq!(survivors, 3, "{printed}");
        assert_eq!(printed.lines().find(|pid| is_running(pid)), None);
    }
}

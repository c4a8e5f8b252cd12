//! A state folder and a cache on disks that are full, shared or `noexec`.

use crate::letter_case::Disk;
use crate::sandbox::{BINARY, Printed};

/// The disk is mounted as `ws`, so the workspace is another folder.
fn turnbox(disk: &Disk, variable: &str, arguments: &[&str]) -> Printed {
    disk.0.put("../other/a", "");
    let mut command = disk.0.program(BINARY);
    command.current_dir(disk.0.path("../other")).env(variable, disk.0.path("own"));
    command.args(arguments).output().unwrap().into()
}

const WRITE: [&str; 3] = ["call", "write_file", r#"{"path": "b", "content": "b"}"#];

#[test]
#[ignore = "needs root, FUSE and exFAT"]
fn a_disk_that_may_be_shared_has_no_write_ahead_log() {
    let disk = Disk::new();
    turnbox(&disk, "TURNBOX_HOME", &WRITE).success();
    // SQLite's header has 2 here for a write-ahead log.
    assert_eq!(disk.0.bytes("own/store/journal.db")[18], 1);
}

#[test]
#[ignore = "needs root"]
fn a_full_disk_is_called_full() {
    let disk = Disk::mounted("mount -t tmpfs -o size=16k,uid=${SUDO_UID:-0} tmpfs ws");
    let Printed { stdout, stderr, .. } = turnbox(&disk, "TURNBOX_HOME", &WRITE);
    let said = stdout + &stderr;
    assert!(said.contains("disk is full") && !said.contains("writable"), "{said}");
}

#[test]
#[ignore = "needs root"]
fn a_cache_that_cannot_be_mapped_as_code_is_still_used() {
    let disk = Disk::mounted("mount -t tmpfs -o noexec,mode=700,uid=${SUDO_UID:-0} tmpfs ws");
    disk.0.turnbox(&["run", "-e", "1"]).success();
    let copy = disk.0.program("sh").args(["-c", "cp -R \"$TURNBOX_CACHE\" own"]).status();
    assert!(copy.unwrap().success());
    let printed = turnbox(&disk, "TURNBOX_CACHE", &["run", "-e", "6 * 7"]);
    assert_eq!((&*printed.stdout, &*printed.stderr), ("42\n", ""));
}

//! Nothing is lost on a disk that ignores letter case.

use std::path::PathBuf;

use serde_json::json;
use turnbox::ErrorCode::Conflict;

use crate::sandbox::{Printed, Sandbox, assert_says};

/// A sandbox whose workspace is a disk of its own.
pub struct Disk(pub Sandbox);

impl Disk {
    /// In exFAT.
    pub fn new() -> Self {
        Self::mounted(
            "truncate -s 8M disk && mkfs.exfat disk && device=$(losetup --find --show disk) &&
             mount.exfat-fuse -o uid=${SUDO_UID:-0} $device ws; losetup --detach $device; mountpoint ws",
        )
    }

    pub fn mounted(script: &str) -> Self {
        let disk = Self(Sandbox::new());
        disk.as_root(script).success();
        disk
    }

    fn as_root(&self, script: &str) -> Printed {
        let choose = r#"if [ "$(id -u)" = 0 ]; then sh -c "$0"; else sudo -n sh -c "$0"; fi"#;
        let mut shell = self.0.program("sh");
        shell.current_dir(self.0.path("..")).args(["-c", choose, script]).output().unwrap().into()
    }

    fn files(&self) -> Vec<String> {
        let file = |(path, (mode, text)): (&PathBuf, &(String, String))| {
            mode.starts_with("100").then(|| format!("{}={text}", path.display()))
        };
        self.0.tree().iter().filter_map(file).collect()
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        self.as_root("umount --lazy ws");
    }
}

#[test]
#[ignore = "needs exfat-fuse, and root or sudo"]
fn a_change_of_letter_case_is_made_and_undone() {
    let disk = Disk::new();
    let sandbox = &disk.0;
    sandbox.put("a.txt", "1");
    sandbox.put("d/b", "2");
    let before = disk.files();
    for (script, after) in [
        ("fs.move('a.txt', 'A.txt')", ["A.txt=1", "d/b=2"]),
        ("fs.move('a.txt', 'A.txt', { overwrite: true })", ["A.txt=1", "d/b=2"]),
        (
            "fs.applyPatch('diff --git a/a.txt b/A.txt\\nrename from a.txt\\nrename to A.txt\\n')",
            ["A.txt=1", "d/b=2"],
        ),
        ("fs.move('d', 'D')", ["D/b=2", "a.txt=1"]),
        ("fs.write('D/B', '3')", ["a.txt=1", "d/b=3"]),
    ] {
        let receipt = sandbox.value(script);
        assert_eq!(disk.files(), after, "{script}");
        sandbox.call("workspace_undo", json!({ "change_id": receipt["change_id"] })).unwrap();
        assert_eq!(disk.files(), before, "{script}");
    }

    let twins = "fs.writeMany([{ path: 'n', content: '1' }, { path: 'N', content: '2' }])";
    assert_says(&sandbox.error(twins), Conflict, "letter case");
    assert_eq!(disk.files(), before);

    let command = json!({ "command": "mv a.txt t && mv t A.txt && mv d t && mv t D" }).to_string();
    sandbox.turnbox(&["call", "--access", "full", "shell_exec", &command]).success();
    sandbox.turnbox(&["undo"]).success();
    assert_eq!(disk.files(), before);
}

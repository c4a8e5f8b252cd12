//! The cache of compiled code mends itself.

use std::fs;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::process::Stdio;

use crate::sandbox::{BINARY, Printed, Sandbox};

#[test]
fn the_cache_is_built_once_and_rebuilt_when_damaged() {
    let sandbox = Sandbox::new();
    let start = || {
        let mut command = sandbox.program(BINARY);
        command.args(["run", "-e", "6 * 7"]).env("TURNBOX_CACHE", sandbox.path("../cache"));
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let compiled = |child: std::process::Child| {
        let printed = Printed::from(child.wait_with_output().unwrap());
        let did_compile = printed.stderr.contains("compiling");
        assert_eq!(printed.success(), "42\n");
        did_compile
    };

    let together = [start(), start(), start(), start()];
    assert_eq!(together.map(compiled).into_iter().filter(|&did_compile| did_compile).count(), 1);
    assert_eq!(fs::metadata(sandbox.path("../cache")).unwrap().mode() & 0o777, 0o700);
    let mut entries =
        fs::read_dir(sandbox.path("../cache/compiled")).unwrap().map(|entry| entry.unwrap().path());
    let code = entries.find(|path| path.extension().unwrap() == "cwasm").unwrap();

    // A copy has another inode and the same bytes.
    fs::copy(&code, sandbox.path("../copy")).unwrap();
    fs::rename(sandbox.path("../copy"), &code).unwrap();
    assert!(!compiled(start()));

    // Damage in the middle, with the size and the time of change left as they were.
    std::thread::sleep(std::time::Duration::from_millis(20));
    let file = fs::File::options().write(true).open(&code).unwrap();
    let before = file.metadata().unwrap();
    file.write_all_at(&[0xCC; 4096], before.len() / 3).unwrap();
    file.set_modified(before.modified().unwrap()).unwrap();
    assert!(compiled(start()));
    assert!(!compiled(start()));
}

#[test]
fn scripts_run_even_with_no_cache_no_state_and_few_addresses() {
    let sandbox = Sandbox::new().with([("../file", "")]);
    let mut command = sandbox.program("sh");
    command.args(["-c", r#"ulimit -v 2000000 && exec "$0" run -e '6 * 7'"#, BINARY]);
    command
        .env("TURNBOX_CACHE", sandbox.path("../file/cache"))
        .env("TURNBOX_HOME", sandbox.path("../file/home"));
    let printed = Printed::from(command.output().unwrap());
    assert!(
        printed.stderr.contains("TURNBOX_CACHE") && printed.stderr.contains("not being audited"),
        "{printed:?}"
    );
    assert_eq!(printed.success(), "42\n");
}

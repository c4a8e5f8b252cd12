use std::fs::{self, File};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;

use serde_json::json;
use turnbox::ErrorCode::{BadRequest, OutsideWorkspace, PermissionDenied};
use turnbox::{Access, Grant};
use windows_sys::Win32::Storage::FileSystem::GetShortPathNameW;

use crate::sandbox::{Sandbox, assert_says, error_of, refusal, value_of, wait, with_sdk};

/// An absolute path in each way that Windows takes one.
fn spellings(sandbox: &Sandbox, relative: &str) -> [String; 4] {
    let real = sandbox.path(relative).display().to_string().replace('/', r"\");
    [real.replace('\\', "/"), real.to_uppercase(), format!(r"\\?\{real}"), real]
}

#[test]
fn backslashes_and_drives_name_the_workspaces_files() {
    let sandbox = Sandbox::new().with([("src/a.txt", "one")]);
    for path in spellings(&sandbox, "src/a.txt").into_iter().chain([r".\src\A.TXT".into()]) {
        assert_eq!(sandbox.value(&format!("fs.read({})", json!(path))), "one", "{path}");
    }
    let outcome = sandbox.run(r"await fs.write('new\\b.txt', 'two'); return fs.glob('**\\*.txt')");
    assert_eq!(outcome.changes.last().unwrap().path, "new/b.txt");
    assert_eq!(value_of(outcome), json!(["new/b.txt", "src/a.txt"]));
    let pattern = json!(spellings(&sandbox, "src/*.txt")[3]);
    assert_eq!(sandbox.value(&format!("fs.glob({pattern})")), json!(["src/a.txt"]));
}

#[test]
fn no_script_leaves_the_workspace() {
    let sandbox = Sandbox::new().with([("../beside.txt", "secret")]);
    for path in spellings(&sandbox, "../beside.txt").into_iter().chain([r"..\beside.txt".into()]) {
        for call in ["fs.read(PATH)", "fs.write(PATH, '')"] {
            assert_says(
                &sandbox.error(&call.replace("PATH", &json!(path).to_string())),
                OutsideWorkspace,
                "outside",
            );
        }
    }
    assert_says(&sandbox.error(r"fs.write('\\\\host\\share\\a', '')"), OutsideWorkspace, "outside");
    assert_eq!(sandbox.text("../beside.txt"), "secret");
}

#[test]
fn turnboxs_state_is_protected_under_every_spelling() {
    let sandbox = Sandbox::new().with([("../home/tokens/a", "secret"), ("../beside.txt", "plain")]);
    let read =
        |turn: &turnbox::Turn, path: &str| wait(turn.call("read_file", json!({ "path": path })));
    let mut turns = vec![sandbox.turn(Access::Full)];
    for top in spellings(&sandbox, "..") {
        turns.push(
            sandbox.host.begin_turn(Grant::new().workspace(top).access(Access::Full)).unwrap(),
        );
    }
    for turn in &turns {
        for path in spellings(&sandbox, "../home/tokens/a") {
            assert_says(&read(turn, &path).unwrap_err(), PermissionDenied, "turnbox's own");
        }
        for path in spellings(&sandbox, "../beside.txt") {
            assert!(read(turn, &path).unwrap().to_string().contains("plain"), "{path}");
        }
    }
    let write = with_sdk(r"fs.write('HOME\\config.yaml', '')");
    assert_says(&error_of(wait(turns[1].run_code(write))), PermissionDenied, "turnbox's own");
}

#[test]
fn a_write_outside_must_start_with_a_drive() {
    let sandbox = Sandbox::new();
    let turn = sandbox.host.begin_turn(sandbox.grant(Access::Full).outside_writes(true)).unwrap();
    let path = format!(r"\\.\{}", spellings(&sandbox, "../home/config.yaml")[3]);
    let refusal = refusal(&turn, "write_file", json!({ "path": path, "content": "" }));
    assert_says(&refusal, PermissionDenied, "starts with a drive");
}

#[test]
fn a_rule_with_a_backslash_is_refused() {
    for rule in [r"read(secrets\**)", r"read(keys\*.pem)", r"write(a\_b)"] {
        let error = rule.parse::<turnbox::Rule>().unwrap_err();
        assert!(error.to_string().contains("forward slashes"), "{error}");
    }
}

#[test]
fn a_name_that_would_reach_something_else_is_refused() {
    let sandbox = Sandbox::new().with([(".env", "KEY=1"), ("a.txt", "")]);
    let before = sandbox.tree();
    for (name, words) in [
        (".env::$DATA", "stream"),
        ("a.txt:hidden", "stream"),
        ("C:a.txt", "stream"),
        ("a.txt.", "dot or a space"),
        ("a.txt /b", "dot or a space"),
        ("nul", "device"),
        ("logs/COM1.txt", "device"),
        ("what?.txt", "cannot have"),
    ] {
        for call in ["fs.read(PATH)", "fs.write(PATH, 'x')"] {
            assert_says(
                &sandbox.error(&call.replace("PATH", &json!(name).to_string())),
                BadRequest,
                words,
            );
        }
    }
    assert_eq!(sandbox.tree(), before);
}

fn short_name(path: &Path) -> String {
    let long: Vec<_> = path.as_os_str().encode_wide().chain([0]).collect();
    let mut short = [0; 1000];
    #[allow(unsafe_code)]
    // SAFETY: the first ends with a NUL, and the second has the length that is given.
    let length = unsafe { GetShortPathNameW(long.as_ptr(), short.as_mut_ptr(), 1000) };
    String::from_utf16_lossy(&short[..length as usize]).rsplit('\\').next().unwrap().to_owned()
}

#[test]
fn a_short_name_goes_round_no_rule() {
    let sandbox =
        Sandbox::new().with([("quarterly salaries.txt", "secret"), ("own~1.txt", "plain")]);
    let short = short_name(&sandbox.path("quarterly salaries.txt"));
    assert!(short.contains('~'), "this disk has no short names: {short}");
    let turn = sandbox.ruled(Access::Full, &["deny read(quarterly*)"]);
    assert_says(&refusal(&turn, "read_file", json!({ "path": short })), BadRequest, "short name");
    assert_eq!(sandbox.value("fs.read('own~1.txt')"), "plain");
}

#[test]
fn a_rule_can_start_with_a_drive() {
    let sandbox = Sandbox::new().with([("../private/a.txt", "secret")]);
    let real = fs::canonicalize(sandbox.path("../private")).unwrap().display().to_string();
    let rule = format!("deny read({}/**)", real.trim_start_matches(r"\\?\").replace('\\', "/"));
    let turn = sandbox.ruled(Access::Full, &[&rule]);
    for path in spellings(&sandbox, "../private/a.txt") {
        assert_says(
            &refusal(&turn, "read_file", json!({ "path": path })),
            PermissionDenied,
            "rule",
        );
    }
}

#[test]
fn a_file_that_a_program_has_open_is_waited_for_and_never_half_changed() {
    const SHARE_READ: u32 = 1;
    let sandbox = Sandbox::new().with([("a.txt", "old"), ("b.txt", "old")]);
    let hold =
        || File::options().read(true).share_mode(SHARE_READ).open(sandbox.path("b.txt")).unwrap();
    let write =
        "fs.writeMany([{ path: 'a.txt', content: 'new' }, { path: 'b.txt', content: 'new' }])";
    let (before, held) = (sandbox.tree(), hold());
    let error = sandbox.error(write).message;
    assert!(error.contains("b.txt") && error.contains("has it open"), "{error}");
    assert_eq!(sandbox.tree(), before);

    std::thread::scope(|scope| {
        scope.spawn(|| {
            crate::shell::eventually("the change began", || {
                fs::read(sandbox.path("a.txt")).is_ok_and(|it| it == b"new")
            });
            drop(held);
        });
        sandbox.value(write);
    });
    assert_eq!(sandbox.text("b.txt"), "new");
}

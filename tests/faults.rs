//! Things going wrong around the host: each gives a clear error, and loses nothing.

use std::fs;

use serde_json::json;
use turnbox::{Access, ErrorCode};

use crate::sandbox::{BINARY, Printed, Sandbox, assert_says, error_of, refusal, wait, with_sdk};

#[test]
fn a_workspace_that_vanishes_is_named_and_not_made_again() {
    let sandbox = Sandbox::new().with([("a.txt", "a")]);
    let turn = sandbox.turn(Access::Full);
    fs::remove_dir_all(sandbox.path("")).unwrap();
    for (tool, input) in [
        ("workspace_read", json!({ "path": "a.txt" })),
        ("workspace_list", json!({})),
        ("write_file", json!({ "path": "b.txt", "content": "" })),
    ] {
        assert_says(&refusal(&turn, tool, input), ErrorCode::NotFound, "removed");
    }
    assert!(wait(turn.call("shell_exec", json!({ "command": "true" }))).is_err());
    let error = error_of(wait(turn.run_code(with_sdk("await fs.mkdir('new')"))));
    assert_says(&error, ErrorCode::NotFound, "removed");
    assert!(!sandbox.has(""));
}

#[test]
fn a_damaged_ledger_is_named_and_kept_and_stops_nothing_else() {
    let sandbox = Sandbox::new();
    let damage = "not a database ".repeat(500);
    sandbox.put("../home/store/ledger.db", &damage);
    let error = sandbox.call("save_notes", json!({ "notes": "n" })).unwrap_err();
    assert_says(&error, ErrorCode::Unavailable, "ledger.db");
    sandbox.value("await fs.write('a.txt', 'a')");
    assert_eq!(sandbox.text("../home/store/ledger.db"), damage);
}

#[test]
#[ignore = "needs util-linux's setpriv"]
fn a_read_only_state_folder_is_named_and_only_stops_what_needs_it() {
    let sandbox = Sandbox::new();
    sandbox.value("await fs.write('a.txt', 'a')");
    let chmod = |mode| sandbox.program("chmod").args(["-R", mode, "../home"]).status().unwrap();
    assert!(chmod("a-w").success());
    let unprivileged =
        r#"[ "$(id -u)" = 0 ] && set -- setpriv --bounding-set=-dac_override "$@"; exec "$@""#;
    let run = |code: &str| {
        let mut confined = sandbox.program("sh");
        confined.args(["-c", unprivileged, "sh", BINARY, "run", "-e", &with_sdk(code)]);
        Printed::from(confined.output().unwrap())
    };
    assert_eq!(run("fs.read('a.txt')").success(), "a\n");
    let refused = run("fs.write('a.txt', 'b')");
    assert!(refused.status == Some(1) && refused.stderr.contains("TURNBOX_HOME"), "{refused:?}");
    assert_eq!(sandbox.text("a.txt"), "a");
    assert!(chmod("u+w").success());
}

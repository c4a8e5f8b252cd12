//! A Python script pauses, goes on and is replayed with its open files as they were.

use serde_json::json;
use turnbox::ErrorCode::{Conflict, PermissionDenied};
use turnbox::{Access, Mode};

use super::paused;
use crate::python::python;
use crate::sandbox::{Sandbox, assert_says, error_of, value_of, wait};

#[test]
fn it_pauses_as_a_file_is_closed_and_goes_on_with_all_that_it_had_open() {
    let sandbox = Sandbox::new().with([("big", "0123456789".repeat(200_000))]);
    let code = "import datetime, random, sqlite3
        seed = [random.random(), datetime.datetime.now().isoformat()]
        with open('log', 'a') as log: print(seed, file=log)
        big, draft, db = open('big', 'rb'), open('draft', 'w'), sqlite3.connect('a.db')
        big.seek(1_500_001); first = big.read(2)
        draft.write('before '); draft.flush(); db.execute('create table t(n)'); open('/tmp/a', 'w').write('kept')
        with open('asked', 'w') as file:
            file.write('new')
        draft.write(open('/tmp/a').read()); big.seek(7)
        str(seed), first + big.read(2)";
    let turn = sandbox.pausing(&["ask write(asked)"]);
    let first = wait(turn.run_code(python(code)));
    let (run_id, question) = (paused(&first), json!(sandbox.question()));
    assert_eq!(
        (&question["request"]["line"]["number"], first.warnings.len()),
        (&json!(7), 0),
        "{question}"
    );
    assert!(
        question["request"]["diff"].as_str().unwrap().contains("+new") && !sandbox.has("draft")
    );

    sandbox.approve();
    let whole = sandbox.ask(&["resume", run_id, "--ask", "write(asked)", "--unattended", "pause"]);
    assert_eq!(whole["value"], json!([sandbox.text("log").trim_end(), "1278"]), "{whole}");
    assert_eq!([sandbox.text("asked"), sandbox.text("draft")], ["new", "before kept"]);

    let before = sandbox.tree();
    assert_eq!(sandbox.ask(&["replay", run_id])["value"], whole["value"]);
    assert_eq!(
        (sandbox.tree(), &sandbox.ask(&["runs", run_id])["language"]),
        (before, &json!("python"))
    );
}

#[test]
fn a_file_that_is_left_open_or_staged_is_asked_about_at_the_end() {
    for mode in [Mode::Apply, Mode::Atomic] {
        let sandbox = Sandbox::new();
        let turn = sandbox.pausing(&["ask write(a)"]);
        let first =
            wait(turn.run_code(python("file = open('a', 'w')\nfile.write('x')").mode(mode)));
        assert!(!sandbox.has("a"));
        sandbox.approve();
        assert_eq!(value_of(wait(turn.resume(paused(&first)))), 1);
        assert_eq!(sandbox.text("a"), "x");
    }
}

#[test]
fn a_denial_is_raised_in_the_script_and_a_changed_input_is_a_conflict() {
    let sandbox = Sandbox::new().with([("in", "1")]);
    let turn = sandbox.pausing(&["ask write(a)"]);
    let start =
        || wait(turn.run_code(python("text = open('in').read()\nopen('a', 'w').write(text)")));
    let first = start();
    wait(sandbox.host.deny(&sandbox.question().id, Some("not now"))).unwrap();
    assert_says(&error_of(wait(turn.resume(paused(&first)))), PermissionDenied, "not now");

    let second = start();
    sandbox.approve();
    sandbox.put("in", "2");
    assert_says(&error_of(wait(turn.resume(paused(&second)))), Conflict, "in has changed");
    assert!(!sandbox.has("a"));
}

#[test]
fn a_secret_that_was_opened_is_in_no_record() {
    let sandbox = Sandbox::new().with([(".env", "KEY=hunter2hunter2")]);
    let grant =
        crate::rules::with_rules(sandbox.grant(Access::Full), &["allow read(.env)"]).record(true);
    let outcome =
        wait(sandbox.host.begin_turn(grant).unwrap().run_code(python("len(open('.env').read())")));
    wait(sandbox.host.stop_processes());
    assert_eq!(
        sandbox.ask(&["replay", outcome.run_id.as_ref().unwrap(), "--allow", "read(.env)"])["value"],
        18
    );
    let state = crate::sandbox::tree(&sandbox.path("../home"));
    assert!(state.values().all(|(_, content)| !content.contains("hunter2")));
}

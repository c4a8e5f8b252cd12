//! The grant, the rules and the modes hold for Python's own files as they do for the SDK.

use serde_json::json;
use turnbox::ErrorCode::{Conflict, OutsideWorkspace, PermissionDenied, UnsupportedCapability};
use turnbox::{Access, Grant, Mode, Outcome};

use super::python;
use crate::rules::with_rules;
use crate::sandbox::{Sandbox, assert_says, error_of, value_of, wait};

const CHANGES: [&str; 14] = [
    "open('d/a', 'w').write('x')",
    "open('d/a', 'a').write('x')",
    "open('d/a', 'r+').write('x')",
    "open('d/new', 'x').close()",
    "open('link', 'w').write('x')",
    "os.truncate('d/a', 0)",
    "os.remove('d/a')",
    "os.rename('d/a', 'b')",
    "os.mkdir('d/e')",
    "os.chmod('d/a', 0o700)",
    "shutil.rmtree('d')",
    "shutil.copy('free', 'd/a')",
    "open('/tmp/a', 'w').close(); os.replace('/tmp/a', 'd/a')",
    "sqlite3.connect('d/a.db').execute('create table t(n)').connection.close()",
];

fn sandbox() -> Sandbox {
    let sandbox =
        Sandbox::new().with([("d/a", "private"), ("free", "1"), ("../beside", "private")]);
    sandbox.link("link", "d/a");
    sandbox
}

fn run(sandbox: &Sandbox, grant: Grant, line: &str) -> Outcome {
    let code = format!("import glob, os, pathlib, shutil, sqlite3\n{line}");
    wait(sandbox.host.begin_turn(grant).unwrap().run_code(python(&code)))
}

#[test]
fn every_way_to_change_a_file_is_refused_where_the_sdk_would_be() {
    let sandbox = sandbox();
    let before = sandbox.tree();
    let full = || sandbox.grant(Access::Full);
    let ruled = |rule| with_rules(full(), &[rule]);
    for grant in [
        sandbox.grant(Access::ReadOnly),
        ruled("deny write(d/**)"),
        ruled("deny read(d/**)"),
        ruled("ask write(d/**)"),
    ] {
        for line in CHANGES {
            // Nothing after a write that failed may run, even where Python drops the file without a word.
            let outcome = run(&sandbox, grant.clone(), &format!("{line}\nprint('went on')"));
            assert!(outcome.logs.is_empty(), "{line}: {outcome:?}");
            assert_eq!(
                outcome.error.as_ref().map(|it| it.code),
                Some(PermissionDenied),
                "{line}: {outcome:?}"
            );
            assert_eq!(sandbox.tree(), before, "{line}");
        }
    }
}

#[test]
fn a_refusal_is_an_os_error_with_the_rule_in_it_and_is_among_the_calls() {
    let sandbox = sandbox();
    let grant = with_rules(sandbox.grant(Access::Full), &["deny write(free)"]);
    let outcome = run(
        &sandbox,
        grant,
        "try: open('free', 'w')\nexcept PermissionError as error: error.filename, error.strerror",
    );
    assert_eq!(
        outcome.calls.iter().map(|it| (&*it.name, it.ok)).collect::<Vec<_>>(),
        [("write", false)]
    );
    assert!(
        outcome.value[0] == "free" && outcome.value[1].as_str().unwrap().contains("write(free)"),
        "{outcome:?}"
    );
}

#[test]
fn what_may_not_be_read_is_not_read_listed_or_described() {
    let sandbox = sandbox().with([(".env", "KEY=private")]);
    let grant = || with_rules(sandbox.grant(Access::Approval), &["deny read(d/a)"]);
    for line in [
        "open('d/a').read()",
        "open('link').read()",
        "os.stat('d/a')",
        "os.readlink('link')",
        "shutil.copy('d/a', '/tmp')",
        "open('.env').read()",
        "open('.env', 'a+').read()",
        "open('.env', 'a'); open('.env').read()",
    ] {
        let error = error_of(run(&sandbox, grant(), line));
        assert!(
            error.code == PermissionDenied && !error.message.contains("private"),
            "{line}: {error}"
        );
    }
    assert_eq!(
        value_of(run(&sandbox, grant(), "os.listdir('d'), glob.glob('d/*')")),
        json!([[], []])
    );
}

#[test]
fn nothing_outside_the_workspace_is_reached() {
    let sandbox = sandbox();
    sandbox.link("out", "../beside");
    for line in [
        "open('../beside').read()",
        "open('out').read()",
        "open('../new', 'w')",
        "os.listdir('/')",
        "os.stat('/etc')",
        "os.rename('free', '../b')",
    ] {
        assert_says(
            &error_of(run(&sandbox, sandbox.grant(Access::Full), line)),
            OutsideWorkspace,
            "outside",
        );
    }
    assert_says(
        &sandbox.py_error("import os\nos.symlink('free', 'b')"),
        UnsupportedCapability,
        "link",
    );
    assert_eq!(sandbox.py_value("import os\nsorted(os.environ)"), json!(["HOME", "PWD", "TMPDIR"]));
    assert_eq!(value_of(run(&sandbox, Grant::new(), "open('/tmp/a', 'w').write('x')")), 1);
    assert_says(
        &error_of(run(&sandbox, Grant::new(), "open('free')")),
        PermissionDenied,
        "chat-only",
    );
}

#[test]
fn staged_changes_are_seen_by_the_script_and_reach_the_disk_together_or_not_at_all() {
    let sandbox = sandbox();
    let before = sandbox.tree();
    let code = "import os
        os.rename('d', 'e'); os.remove('link')
        with open('e/a', 'a') as file: file.write('!')
        left_open = open('new', 'w'); left_open.write('n')
        assert (open('e/a').read(), sorted(os.listdir())) == ('private!', ['e', 'free', 'new'])";
    let failed = sandbox.run_exactly(python(&format!("{code}\n1 / 0")).mode(Mode::Atomic));
    assert!(error_of(failed).message.contains("ZeroDivisionError"));
    let diff = sandbox.run_exactly(python(code).mode(Mode::DryRun)).diff.unwrap();
    assert!(diff.contains("+private!") && diff.contains("+++ b/new"), "{diff}");
    assert_eq!(sandbox.tree(), before);

    let mut ids: Vec<_> = sandbox
        .run_exactly(python(code).mode(Mode::Atomic))
        .changes
        .into_iter()
        .map(|it| it.change_id)
        .collect();
    ids.dedup();
    assert_eq!((ids.len(), &*sandbox.text("e/a"), &*sandbox.text("new")), (1, "private!", "n"));
}

#[test]
fn a_file_that_has_changed_since_it_was_read_is_not_written_over() {
    let sandbox = sandbox();
    let code = "from arg_sdk import code
        text = open('free').read()
        code.run('echo theirs > fre?')
        open('free', 'w').write(text + '2')";
    assert_says(
        &error_of(run(&sandbox, sandbox.grant(Access::Full), code)),
        Conflict,
        "has changed",
    );
    assert_eq!(sandbox.text("free"), "theirs\n");
}

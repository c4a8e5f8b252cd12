//! `turnbox plugin add`, `list` and `remove`.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use turnbox::{Access, Action, ApprovalRequest, Approver, Decision, ErrorCode, Host};

use super::{EVALUATE, assert_fails, patched, probe};
use crate::sandbox::{BINARY, Printed, Sandbox, assert_says, wait};

const GIVE: &str = r#"{"do": "give", "with": "1"}"#;

fn components(sandbox: &Sandbox) -> Vec<std::path::PathBuf> {
    let files =
        fs::read_dir(sandbox.path("../home/plugins")).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|ending| ending == "wasm")).collect()
}

#[test]
fn adding_shows_the_requests_and_needs_a_yes() {
    let (sandbox, wasm) = (Sandbox::new(), probe("asker", "write,web"));
    let (declined, sha256) = (sandbox.add(&wasm, &[]), hex::encode(Sha256::digest(&wasm)));
    for words in ["write: read and change the workspace", "web: search", "--yes", &sha256] {
        assert_fails(&declined, words);
    }
    assert_eq!(sandbox.plugins(), json!([]));

    sandbox.put("../answer", "y\n");
    let answer = fs::File::open(sandbox.path("../answer")).unwrap();
    let agreed =
        sandbox.program(BINARY).args(["plugin", "add", "../new.wasm"]).stdin(answer).output();
    assert_eq!(Printed::from(agreed.unwrap()).success(), "Added asker 1.0.0, with asker.\n");
    let plugin = &sandbox.plugins()[0];
    assert_eq!(
        json!([plugin["sha256"], plugin["capabilities"]]),
        json!([sha256, ["write", "web"]])
    );
}

#[test]
fn a_plugin_is_precompiled_replaced_and_removed() {
    let sandbox = Sandbox::new().with_probe("passing", "");
    fs::remove_file(sandbox.path("../new.wasm")).unwrap();
    let called = sandbox.turnbox(&["call", "passing", GIVE]);
    assert_eq!((&*called.stdout, &*called.stderr), ("1\n", ""));

    let replaced = sandbox.add(&probe("passing", "read"), &["--yes"]);
    assert!(replaced.stderr.contains("It replaces passing 1.0.0. `read` is a new request."));
    assert_eq!(components(&sandbox).len(), 1);

    assert_fails(&sandbox.turnbox(&["plugin", "remove", "pasing"]), "Did you mean `passing`?");
    assert_fails(&sandbox.turnbox(&["plugin", "remove", "../plugins/passing"]), "not_found");
    sandbox.turnbox(&["plugin", "remove", "passing"]).success();
    assert_fails(&sandbox.turnbox(&["call", "passing", GIVE]), "not_found");
    assert_eq!(components(&sandbox).len(), 0);
}

#[test]
fn what_is_not_a_plugin_is_told_why() {
    let (sandbox, good) = (Sandbox::new(), probe("probe", ""));
    let changed = |old, new| patched(good.clone(), old, new);
    for (wasm, words) in [
        (Vec::new(), "is not WebAssembly"),
        (b"#!/bin/sh".into(), "is not WebAssembly"),
        (b"\0asm\x01\0\0\0".into(), "is a core WebAssembly module"),
        (b"\0asm\x0d\0\x01\0".into(), "has no function that can be a tool: it exports nothing"),
        (good[..good.len() / 2].into(), "is not a valid component"),
        (
            changed("turnbox:host/turn@", "turnbox:host/burn@"),
            "does not provide: component imports instance `turnbox:host/burn",
        ),
        (
            changed("/turn@1.0.0", "/turn@1.2.0"),
            "newer WIT version: it uses turnbox:host/turn@1.2.0",
        ),
        (changed("/tools@1.0.0", "/tools@2.0.0"), "newer WIT version"),
        (probe("probe", "network"), "the capability \"network\""),
    ] {
        assert_fails(&sandbox.add(&wasm, &["--yes"]), words);
    }
    assert_fails(&sandbox.turnbox(&["plugin", "add", "."]), "turnbox plugin build");
    assert_fails(&sandbox.turnbox(&["plugin", "add", "/dev/zero"]), "not a regular file");
    assert_fails(
        &sandbox.turnbox(&["plugin", "add", "http://localhost/a.wasm"]),
        "not fetched from a URL",
    );
    assert_fails(
        &sandbox.add(&good, &["--yes", "--grant", "write"]),
        "has its own name and requests",
    );
    assert_eq!(sandbox.plugins(), json!([]));
}

#[test]
fn a_changed_file_is_refused_until_it_is_added_again() {
    let sandbox = Sandbox::new().with_probe("probe", "");
    fs::write(&components(&sandbox)[0], probe("probe", "shell")).unwrap();
    assert_fails(&sandbox.turnbox(&["call", "probe", GIVE]), "has changed since it was added");
    assert_eq!(sandbox.plugins()[0]["error"]["code"], "plugin_error");
    sandbox.with_probe("probe", "").turnbox(&["call", "probe", GIVE]).success();
}

#[test]
fn a_damaged_or_newer_record_costs_only_its_own_plugin() {
    let sandbox = Sandbox::new().with_probe("probe", "").with([
        ("../home/plugins/later.json", r#"{"format": 3}"#),
        ("../home/plugins/torn.json", r#"{"format": 1, "na"#),
    ]);
    sandbox.turnbox(&["call", "probe", GIVE]).success();
    assert_fails(&sandbox.turnbox(&["call", "later_tool"]), "has format 3");
    assert!(sandbox.turnbox(&["tools"]).stderr.contains("`torn`"));
    sandbox.turnbox(&["plugin", "remove", "torn"]).success();
    assert_eq!(sandbox.plugins().as_array().unwrap().len(), 2);
}

#[test]
fn a_record_of_format_1_is_read() {
    let wasm = probe("probe", "");
    let sha256 = hex::encode(Sha256::digest(&wasm));
    let tool = json!({ "name": "probe", "description": "d", "input_schema": { "type": "object" }, "output_schema": {} });
    let record = json!({ "format": 1, "name": "probe", "version": "1", "capabilities": ["read"], "tools": [tool], "sha256": sha256 });
    let sandbox = Sandbox::new()
        .with([("../home/plugins/probe.json", record.to_string()), ("a", "one".into())]);
    sandbox.put(format!("../home/plugins/probe@{}.wasm", &sha256[..16]), wasm);
    assert_eq!(sandbox.call("probe", json!({ "do": "read", "with": "a" })).unwrap(), "one");
}

#[test]
fn colliding_ids_are_refused() {
    let mut sandbox = Sandbox::new().with_probe("probe", "");
    assert_fails(
        &sandbox.add(&probe("read_file", ""), &["--yes"]),
        "`read_file` is the id of a built-in",
    );
    let action = Action::new("probe", "", |_: Value| async { Ok(()) });
    assert_says(
        &sandbox.rehost(|host| host.action(action)).unwrap_err(),
        ErrorCode::AlreadyExists,
        "`probe`",
    );

    fs::rename(
        sandbox.path("../home/plugins/probe.json"),
        sandbox.path("../home/plugins/other.json"),
    )
    .unwrap();
    sandbox.put(
        "../home/plugins/other.json",
        sandbox.text("../home/plugins/other.json").replacen("probe", "other", 1),
    );
    assert_fails(
        &sandbox.add(&probe("probe", ""), &["--yes"]),
        "`other` already has a tool `probe`",
    );
}

#[test]
#[ignore = "needs strace"]
fn a_script_that_uses_no_plugin_does_not_look_at_them() {
    let sandbox = Sandbox::new().with_probe("probe", "");
    let opens_plugins = |code: &str| {
        let mut strace = sandbox.program("strace");
        strace.args(["-f", "-e", "trace=openat", "-o", "../trace", BINARY, "run", "-e"]);
        Printed::from(strace.arg(crate::sandbox::with_sdk(code)).output().unwrap()).success();
        sandbox.text("../trace").contains("home/plugins")
    };
    assert!(!opens_plugins("actions.run('workspace_list')"));
    assert!(opens_plugins("actions.list()"));
}

#[test]
fn a_component_that_cannot_be_linked_is_refused_before_it_is_compiled() {
    let sandbox = Sandbox::new();
    sandbox.put("a.wasm", patched(probe("probe", ""), "turnbox:host/turn@", "turnbox:host/burn@"));
    let mut add = sandbox.program(BINARY);
    add.args(["plugin", "add", "--yes", "a.wasm"]).env("TURNBOX_CACHE", sandbox.path("../cache"));
    assert_fails(&add.output().unwrap().into(), "does not provide");
    assert!(!sandbox.has("../cache"));
}

#[test]
fn an_edit_with_no_build_is_not_added_and_the_same_bytes_replace_nothing() {
    let sandbox = Sandbox::new();
    sandbox.add_python("", EVALUATE).success();
    let add = || sandbox.turnbox(&["plugin", "add", "../project"]);
    sandbox.put("../project/README.md", "Not a source.");
    assert_eq!(add().success(), "own 1 is installed already, with these same bytes.\n");

    let source = fs::File::options().write(true).open(sandbox.path("../project/app.py")).unwrap();
    source.set_modified(SystemTime::now() + Duration::from_secs(5)).unwrap();
    assert_fails(&add(), "app.py has changed since the last build");
}

#[test]
fn an_upgrade_shows_what_more_it_requests() {
    let sandbox = Sandbox::new();
    let add = |all: &str, own: &str| {
        let other = format!("@plugin.tool({own})\ndef other():\n    'Other.'\n{EVALUATE}");
        let printed = sandbox.add_python(all, &other);
        assert_eq!(printed.status, Some(0), "{printed:?}");
        printed.stderr
    };
    let first = add("hosts=['GET a.example']", "capabilities=['write'], secrets=['key']");
    let requests = "    web: make requests, only to the hosts that it names\n    host: GET a.example\n    For other:\n      \
                    write: read and change the workspace\n      secret: key\n";
    assert!(first.contains(requests) && first.contains("`http(GET a.example)`"), "{first}");
    for (all, own, more) in [
        ("hosts=['GET a.example']", "capabilities=['write']", "It replaces own 1.\n"),
        (
            "hosts=['GET a.example'], capabilities=['write']",
            "",
            "1. `write` is a new request of ev.\n",
        ),
        (
            "hosts=['a.example'], secrets=['b']",
            "",
            "1. The host `a.example` is a new request. The secret `b` is a new request.\n",
        ),
        ("['write'], hosts=['a.example']", "", "1. `write` is a new request.\n"),
        ("['read'], hosts=['a.example']", "", "It replaces own 1.\n"),
        ("['web']", "", "1. Reading from any host is a new request.\n"),
    ] {
        let shown = add(all, own);
        assert!(shown.contains(more), "{shown}");
    }
}

#[test]
fn a_running_host_follows_changes_and_a_call_under_way_ends_on_the_old_plugin() {
    /// Replaces the plugin while its call waits, before that has ever been loaded.
    struct Replacing(Host);
    impl Approver for Replacing {
        async fn approve(&self, _: ApprovalRequest) -> Decision {
            self.0.add_plugin(probe("probe", "read")).await.unwrap();
            Decision::Once
        }
    }
    let mut sandbox = Sandbox::new().with_probe("probe", "write");
    let other = sandbox.host.clone();
    sandbox.rehost(|host| host.approver(Replacing(other))).unwrap();
    let turn = sandbox.turn(Access::Approval);
    let write = || wait(turn.call("probe", json!({ "do": "write", "with": "a", "more": "one" })));
    write().unwrap();
    assert_eq!(sandbox.text("a"), "one");
    assert_says(&write().unwrap_err(), ErrorCode::PermissionDenied, "did not request `write`");
    sandbox.turnbox(&["plugin", "remove", "probe"]).success();
    assert_says(&write().unwrap_err(), ErrorCode::NotFound, "no tool or Action `probe`");
}

//! `turnbox plugin add`, `list` and `remove`.

use std::fs;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use turnbox::{Action, ErrorCode};

use super::{patched, probe};
use crate::sandbox::{BINARY, Printed, Sandbox, assert_says};

const GIVE: &str = r#"{"do": "give", "with": "1"}"#;

#[track_caller]
fn assert_fails(printed: &Printed, words: &str) {
    let text = format!("{}{}", printed.stdout, printed.stderr);
    assert!(printed.status == Some(1) && text.contains(words), "wanted {words:?}: {printed:?}");
}

fn listed(sandbox: &Sandbox) -> Value {
    sandbox.turnbox(&["plugin", "list", "--json"]).json()["plugins"].take()
}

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
    assert_eq!(listed(&sandbox), json!([]));

    sandbox.put("../answer", "y\n");
    let answer = fs::File::open(sandbox.path("../answer")).unwrap();
    let agreed =
        sandbox.program(BINARY).args(["plugin", "add", "../new.wasm"]).stdin(answer).output();
    assert_eq!(Printed::from(agreed.unwrap()).success(), "Added asker 1.0.0, with asker.\n");
    let plugin = &listed(&sandbox)[0];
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
        (b"\0asm\x0d\0\x01\0".into(), "does not export turnbox:host/tools"),
        (good[..good.len() / 2].into(), "is not a valid component"),
        (
            changed("turnbox:host/turn@", "turnbox:host/burn@"),
            "does not provide: component imports instance `turnbox:host/burn",
        ),
        (
            changed("/turn@1.0.0", "/turn@1.1.0"),
            "newer WIT version: it uses turnbox:host/turn@1.1.0",
        ),
        (changed("/tools@1.0.0", "/tools@2.0.0"), "newer WIT version"),
        (probe("probe", "network"), "the capability \"network\""),
    ] {
        assert_fails(&sandbox.add(&wasm, &["--yes"]), words);
    }
    assert_fails(&sandbox.turnbox(&["plugin", "add", "."]), "turnbox plugin build");
    assert_fails(&sandbox.turnbox(&["plugin", "add", "/dev/zero"]), "not a regular file");
    assert_eq!(listed(&sandbox), json!([]));
}

#[test]
fn a_changed_file_is_refused_until_it_is_added_again() {
    let sandbox = Sandbox::new().with_probe("probe", "");
    fs::write(&components(&sandbox)[0], probe("probe", "shell")).unwrap();
    assert_fails(&sandbox.turnbox(&["call", "probe", GIVE]), "has changed since it was added");
    assert_eq!(listed(&sandbox)[0]["error"]["code"], "plugin_error");
    sandbox.with_probe("probe", "").turnbox(&["call", "probe", GIVE]).success();
}

#[test]
fn a_damaged_or_newer_record_costs_only_its_own_plugin() {
    let sandbox = Sandbox::new().with_probe("probe", "").with([
        ("../home/plugins/later.json", r#"{"format": 2}"#),
        ("../home/plugins/torn.json", r#"{"format": 1, "na"#),
    ]);
    sandbox.turnbox(&["call", "probe", GIVE]).success();
    assert_fails(&sandbox.turnbox(&["call", "later_tool"]), "has format 2");
    assert!(sandbox.turnbox(&["tools"]).stderr.contains("`torn`"));
    sandbox.turnbox(&["plugin", "remove", "torn"]).success();
    assert_eq!(listed(&sandbox).as_array().unwrap().len(), 2);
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

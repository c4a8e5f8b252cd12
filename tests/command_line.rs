//! The binary: what goes to which stream, and the exit status.

use std::fs::File;

use serde_json::json;

use crate::sandbox::{BINARY, Printed, Sandbox, with_sdk};

#[test]
fn only_the_result_goes_to_standard_output() {
    let sandbox = Sandbox::new();
    let printed = sandbox.turnbox(&[
        "run",
        "-e",
        &with_sdk("console.log('hi'); await fs.write('a', ''); input"),
        "--input",
        "[1]",
    ]);
    assert!(printed.stderr.ends_with("hi\ncreated a (c1)\n"), "{printed:?}");
    assert_eq!(printed.success(), "[\n  1\n]\n");
    assert_eq!(sandbox.turnbox(&["run", "-e", "'text'"]).success(), "text\n");
    assert_eq!(sandbox.turnbox(&["run", "-e", "-1"]).success(), "-1\n");
}

#[test]
fn json_output_is_the_whole_outcome() {
    let printed = Sandbox::new().turnbox(&[
        "run",
        "--json",
        "-e",
        &with_sdk("console.log('hi'); await fs.write('a.txt', ''); 3"),
    ]);
    let mut outcome = printed.json();
    assert!(outcome.as_object_mut().unwrap().remove("duration_ms").unwrap().is_f64());
    assert!(outcome["calls"][0].as_object_mut().unwrap().remove("duration_ms").unwrap().is_f64());
    assert!(outcome.as_object_mut().unwrap().remove("run_id").unwrap().is_string());
    let changes = json!([{ "change_id": "c1", "path": "a.txt", "kind": "created" }]);
    let logs = json!([{ "level": "log", "text": "hi" }]);
    let calls = json!([{ "name": "fs.write", "ok": true }]);
    assert_eq!(
        outcome,
        json!({ "ok": true, "value": 3, "logs": logs, "calls": calls, "changes": changes })
    );
}

#[test]
fn a_failure_is_shown_with_a_caret() {
    let printed =
        Sandbox::new().with([("s.js", "1;\n\tconst 名 = missing;\n")]).turnbox(&["run", "s.js"]);
    let excerpt = "error: script_error: ReferenceError: missing is not defined\n --> s.js:2:12\n  |\n2 |     const 名 = missing;\n  |                ^\n";
    assert!(printed.stderr.ends_with(excerpt), "{}", printed.stderr);
    assert_eq!((printed.status, printed.stdout.as_str()), (Some(1), ""));
}

#[test]
fn a_script_comes_from_standard_input_or_a_file_in_utf16() {
    let wide: Vec<u8> = "\u{feff}'é'\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let sandbox = Sandbox::new()
        .with([("wide.js", wide), ("input.json", br#"{"path": "input.json"}"#.to_vec())]);
    let piped = |arguments: &[&str], file| -> Printed {
        sandbox
            .program(BINARY)
            .args(arguments)
            .stdin(File::open(sandbox.path(file)).unwrap())
            .output()
            .unwrap()
            .into()
    };
    assert_eq!(sandbox.turnbox(&["run", "wide.js"]).success(), "é\n");
    assert_eq!(piped(&["run", "-"], "wide.js").success(), "é\n");
    assert_eq!(piped(&["call", "workspace_read", "-"], "input.json").json()["total_lines"], 1);
}

#[test]
fn flags_reach_the_grant_and_the_limits() {
    let sandbox = Sandbox::new().with([("big.js", " ".repeat(3 << 20))]);
    let write = with_sdk("fs.write('a', '')");
    for (script, flags, code) in [
        (write.as_str(), &["--access", "read-only"][..], "permission_denied"),
        (&write, &["--plan", "--access", "full"], "permission_denied"),
        (&write, &["--no-workspace"], "permission_denied"),
        (&write, &["--tools", "run_code,workspace_write"], "permission_denied"),
        (&with_sdk("code.run('true')"), &["--access", "full", "--no-code"], "permission_denied"),
        (&write, &["--max-calls", "0"], "budget_exceeded"),
        ("for (;;);", &["--timeout", "50ms"], "timeout"),
        ("new Uint8Array(9e6)", &["--memory", "4MiB"], "memory_exceeded"),
    ] {
        let printed = sandbox.turnbox(&[&["run", "--json", "-e", script], flags].concat());
        assert_eq!(
            (printed.status, &printed.json()["error"]["code"]),
            (Some(1), &json!(code)),
            "{flags:?}"
        );
    }
    assert_eq!(sandbox.turnbox(&["run", "big.js", "--json"]).json()["error"]["code"], "too_large");
}

#[test]
fn bad_usage_is_status_2_and_says_what_to_do() {
    let sandbox = Sandbox::new();
    for (arguments, words) in [
        (&["run", "missing.js"][..], "missing.js cannot be read"),
        (&["run", "-e", "1", "--input", "{a: 1}"], "single quotes"),
        (&["run", "-e", "1", "--timeout", "soon"], "such as 300ms"),
        (&["run", "-e", "1", "--memory", "9GiB"], "at most"),
        (&["run", "-e", "1", "--workspace", "missing"], "existing folder"),
        (&["run", "-e", "1", "--agent", "../x"], "agent's name"),
        (&["run", "-e", "1", "--tools", "run_cod"], "Did you mean `run_code`?"),
        (&["call", "workspace_list", "{"], "not valid JSON"),
    ] {
        let printed = sandbox.turnbox(arguments);
        assert!(
            printed.status == Some(2)
                && printed.stdout.is_empty()
                && printed.stderr.contains(words),
            "{printed:?}"
        );
    }
}

#[test]
fn a_failed_call_prints_its_error_as_json() {
    let sandbox = Sandbox::new();
    for (tool, input, code) in [
        ("workspace_read", r#"{"path": "x"}"#, "not_found"),
        ("run_code", r#"{"code": "null.x"}"#, "script_error"),
    ] {
        let printed = sandbox.turnbox(&["call", tool, input]);
        assert_eq!((printed.status, &printed.json()["error"]["code"]), (Some(1), &json!(code)));
    }
}

#[test]
fn tools_are_listed_and_searched() {
    let sandbox = Sandbox::new();
    assert!(
        sandbox
            .turnbox(&["tools", "regular", "expression"])
            .success()
            .starts_with("search_files {pattern, path?,")
    );
    let listing = sandbox.turnbox(&["tools", "--json"]).json();
    assert_eq!(listing["tools"][0]["input_schema"]["properties"]["code"]["type"], "string");
}

#[test]
fn every_decision_is_audited_without_contents() {
    let sandbox = Sandbox::new();
    let script = with_sdk(
        "await fs.write('a', 'CONTENT'); await fs.search('CONTENT'); await fs.write('.git/x', 'CONTENT')",
    );
    let _ = sandbox.turnbox(&["run", "-e", &script, "--agent", "ada", "--workspace", "."]);
    let _ = sandbox.turnbox(&["call", "write_file", r#"{"path": "b", "content": "CONTENT"}"#]);
    let events = sandbox.turnbox(&["audit", "--json", "--agent", "ada"]).success();
    let decisions: Vec<_> = events
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap())
        .collect();
    let brief: Vec<_> = decisions
        .iter()
        .map(|d| json!([d["caller"], d["operation"], d["target"], d["allowed"]]))
        .collect();
    let expected = json!([
        ["direct", "run_code", "", true],
        ["guest", "write_files", "a", true],
        ["guest", "read_files", "", true],
        ["guest", "write_files", ".git/x", true],
        ["guest", "write_git", ".git/x", false],
    ]);
    assert_eq!(json!(brief), expected);
    assert!(!sandbox.text("../home/audit/audit.jsonl").contains("CONTENT"));
    assert!(
        sandbox
            .turnbox(&["audit", "--limit", "1"])
            .success()
            .ends_with("default  direct  allowed  write_file  b\n")
    );
}

#[test]
fn the_audit_has_each_path_that_a_call_names_and_each_that_is_refused() {
    let sandbox = Sandbox::new().with([("a", "1\n"), ("b", ""), ("c", "")]);
    let audited = |arguments: &[&str]| {
        let _ = std::fs::remove_dir_all(sandbox.path("../home/audit"));
        let _ = sandbox.turnbox(arguments);
        let lines = sandbox.turnbox(&["audit", "--limit", "999"]).success();
        let brief = |line: &str| line.split("  ").skip(3).collect::<Vec<_>>().join(" ");
        lines.lines().map(brief).filter(|line| !line.ends_with("run_code")).collect::<Vec<_>>()
    };
    let script = |code| audited(&["run", "-e", &with_sdk(code)]);
    assert_eq!(
        script("fs.readMany(['a', 'b', '../x'])"),
        ["allowed fs.readMany a", "allowed fs.readMany b", "outside_workspace fs.readMany ../x"]
    );
    assert_eq!(script("fs.move('c', 'd')"), ["allowed fs.move d", "allowed fs.move c"]);
    for outside in ["../x", "/tmp/x"] {
        let lines = audited(&["run", "-e", &with_sdk(&format!("fs.write('{outside}', '')"))]);
        assert_eq!(lines.last(), Some(&format!("outside_workspace fs.write {outside}")));
    }
    assert_eq!(
        script(r"fs.applyPatch('--- a/a\n+++ /dev/null\n@@ -1 +0,0 @@\n-1\n')"),
        ["allowed fs.applyPatch", "allowed fs.applyPatch a"]
    );
    let own = json!({ "path": sandbox.path("../home/audit/audit.jsonl") }).to_string();
    let lines = audited(&["call", "workspace_read", &own, "--access", "full"]);
    let last = lines.last().unwrap();
    assert!(last.starts_with("permission_denied workspace_read ") && last.ends_with("audit.jsonl"));

    let many = script("fs.readMany([...Array(500).keys()].map(String).concat('../x'))");
    assert_eq!(
        many[99..],
        [
            "allowed fs.readMany 99",
            "allowed fs.readMany (further paths)",
            "outside_workspace fs.readMany ../x"
        ]
    );
}

#[test]
fn the_audit_file_is_capped_and_a_newer_format_is_refused() {
    let sandbox = Sandbox::new().with([("../home/audit/audit.jsonl", "\n".repeat(8 << 20))]);
    for _ in 0..2 {
        sandbox.turnbox(&["call", "workspace_list"]).success();
    }
    assert_eq!(sandbox.text("../home/audit/audit.jsonl").lines().count(), 1);
    assert!(sandbox.has("../home/audit/audit.1.jsonl"));
    sandbox.put("../home/audit/audit.1.jsonl", r#"{"v": 2}"#);
    assert!(sandbox.turnbox(&["audit"]).stderr.contains("Upgrade turnbox"));
}

//! The same code gives the same results in the isolate as in Node.
//!
//! Each file in `like_node/` default-exports a function that gives a list of `[case, result]`.

use std::fs;

use serde_json::{Value, json};
use turnbox::{Grant, Script};

use crate::sandbox::{Printed, Sandbox, repository, value_of, wait};
use crate::snapshots::assert_recorded;

/// `preamble` is what the file needs before it: in the isolate, and in Node.
#[track_caller]
fn assert_like_node(file: &str, preamble: [&str; 2], input: &Value) {
    assert_like_node_in("UTC", file, preamble, input);
}

#[track_caller]
fn assert_like_node_in(zone: &str, file: &str, preamble: [&str; 2], input: &Value) {
    let (different, count) = differences(zone, file, preamble, input);
    let shown = different[..different.len().min(25)].join("\n");
    assert!(different.is_empty(), "{} of {count} differ:\n{shown}", different.len());
}

/// Gives the cases that differ, and how many there are in all.
fn differences(zone: &str, file: &str, preamble: [&str; 2], input: &Value) -> (Vec<String>, usize) {
    let source = fs::read_to_string(repository().join("tests/like_node").join(file)).unwrap();
    let sandbox = Sandbox::limited(|limits| limits.result_bytes = 64 << 20).with([
        ("cases.mjs", format!("{}\n{source}", preamble[1])),
        ("input.json", input.to_string()),
    ]);
    let main =
        "import cases from './cases.mjs'; import input from './input.json' with { type: 'json' };
                console.log(JSON.stringify(await cases(input)))";
    let node = sandbox
        .program("node")
        .args(["--input-type=module", "-e", main])
        .env("TZ", zone)
        .env("LC_ALL", "en_US.UTF-8")
        .output();
    let theirs = Printed::from(node.expect("Node is installed")).json();
    let turn = sandbox.host.begin_turn(Grant::new().time_zone(zone)).unwrap();
    let script = Script::new(format!("{}\n{source}", preamble[0])).input(input.clone());
    let ours = value_of(wait(turn.run_code(script)));

    let (ours, theirs) = (ours.as_array().unwrap(), theirs.as_array().unwrap());
    assert!(!ours.is_empty() && ours.len() == theirs.len());
    let different: Vec<_> = ours
        .iter()
        .zip(theirs)
        .filter(|(a, b)| a != b)
        .map(|(a, b)| format!("{a}\n  Node: {}", b[1]))
        .collect();
    (different, ours.len())
}

#[test]
#[ignore = "needs Node"]
fn intl_formats_and_sorts_as_node_does() {
    assert_like_node("intl.js", ["", ""], &json!(null));
}

/// ICU4X has a later CLDR than Node, and fewer patterns for dates. The record shows what comes of that.
#[test]
#[ignore = "needs Node"]
fn other_locales_differ_from_node_only_as_recorded() {
    let (different, count) = differences("UTC", "locales.js", ["", ""], &json!(null));
    let record =
        format!("{} of {count} cases differ.\n{}\n", different.len(), different.join("\n"));
    assert_recorded("tests/snapshots/locales.txt", &record);
}

#[test]
#[ignore = "needs Node"]
fn the_web_globals_buffer_and_path_behave_as_nodes_do() {
    let preamble =
        ["import { path } from '@arg/sdk';", "import { posix as path } from 'node:path';"];
    assert_like_node("globals.js", preamble, &json!(null));
}

#[test]
#[ignore = "needs Node"]
fn dates_are_as_in_node_in_any_zone() {
    for zone in ["UTC", "America/Los_Angeles", "Europe/Berlin", "Australia/Lord_Howe"] {
        assert_like_node_in(zone, "dates.js", ["", ""], &json!(null));
    }
}

#[test]
#[ignore = "needs Node and npm packages"]
fn published_bundles_give_nodes_results() {
    let read = |path: &str| fs::read_to_string(repository().join(path)).unwrap();
    let input = json!({ "markdown": read("node_modules/marked/README.md") + &read("node_modules/js-yaml/README.md"), "json": read("package-lock.json") });
    for lodash in ["lodash.js", "lodash.min.js"] {
        let bundles = [
            &format!("lodash/{lodash}"),
            "marked/lib/marked.umd.js",
            "js-yaml/dist/browser/js-yaml.umd.min.js",
        ];
        let bundles = bundles.map(|path| read(&format!("node_modules/{path}")));
        // Here they are part of the script, and so go through its parser. Node evaluates them.
        let in_node = format!("(0, eval)({});", json!(bundles.join("\n;")));
        assert_like_node("bundles.js", [&bundles.join("\n;"), &in_node], &input);
    }
}

#[test]
fn an_agent_can_have_a_locale() {
    let code = "[1234.5.toLocaleString(), new Date(0).toLocaleDateString(), ['z', 'ä'].sort(Intl.Collator().compare)]";
    let sandbox = Sandbox::new();
    let run = |grant: Grant| {
        sandbox.host.begin_turn(grant.time_zone("UTC")).map(|it| value_of(wait(it.run_code(code))))
    };
    assert_eq!(run(Grant::new()).unwrap(), json!(["1,234.5", "1/1/1970", ["ä", "z"]]));
    assert_eq!(
        run(Grant::new().locale("SV")).unwrap(),
        json!(["1\u{a0}234,5", "1970-01-01", ["z", "ä"]])
    );
    assert!(run(Grant::new().locale("de_DE.UTF-8")).unwrap_err().message.contains("no locale"));
    sandbox.put("../home/config.yaml", "agents: {default: {locale: de}}");
    assert_eq!(sandbox.turnbox(&["run", "-e", "1234.5.toLocaleString()"]).success(), "1.234,5\n");
}

#[test]
fn an_unsupported_option_throws() {
    let sandbox = Sandbox::new();
    for call in [
        "new Date().toLocaleString('en-US', { timeZone: 'Mars/Base' })",
        "new Intl.DateTimeFormat('en', { dayPeriod: 'long' })",
        "new Intl.DateTimeFormat('en', { calendar: 'chinese' })",
        "new Intl.NumberFormat('en', { style: 'unit', unit: 'celsius' })",
        "new Intl.NumberFormat('en', { roundingIncrement: 5 })",
    ] {
        let error = sandbox.error(call);
        assert!(
            error.message.starts_with("RangeError") && error.message.contains("It supports"),
            "{call}: {error}"
        );
    }
}

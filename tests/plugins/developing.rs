//! `turnbox plugin try`, `dev` and `test`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use super::{EVALUATE, assert_fails, probe};
use crate::sandbox::{BINARY, Sandbox};

#[test]
fn a_plugin_is_tried_with_nothing_installed_and_its_store_apart() {
    let sandbox = Sandbox::new().with([("a", "one")]);
    sandbox.add_python("", EVALUATE).success();
    sandbox.call("ev", json!({ "code": "store.set('a', 1)" })).unwrap();
    let installed = sandbox.plugins();

    sandbox.build_python("['read']", EVALUATE);
    let code = r#"{"code": "[store.get('a'), open('a').read()]"}"#;
    let tried = |more: &[&str]| {
        sandbox.turnbox(&[&["plugin", "try", "--from", "../project"], more].concat())
    };
    assert_eq!(tried(&["ev", code, "--json"]).success(), "[null,\"one\"]\n");
    assert_fails(&tried(&["ev", code, "--deny", "read(a)"]), "the rule `read(a)` denies it");
    assert_fails(&tried(&["write_file"]), "The plugin has no tool `write_file`. It has ev.");

    sandbox.put("../other.wasm", probe("probe", "read"));
    let reading =
        ["plugin", "try", "--from", "../other.wasm", "probe", r#"{"do": "read", "with": "a"}"#];
    assert_fails(&sandbox.turnbox(&reading), "The plugin was not tried");
    assert_eq!(sandbox.turnbox(&[&reading[..], &["--yes"]].concat()).success(), "\"one\"\n");
    assert_eq!(sandbox.plugins(), installed);
}

#[test]
fn dev_calls_again_at_each_change_and_outlives_a_broken_one() {
    let sandbox = Sandbox::new();
    sandbox.build_python("", "@plugin.tool\ndef give():\n    'Gives.'\n    return 'first'");
    let mut dev = sandbox.program(BINARY);
    dev.args(["plugin", "dev", "give", "--from", "../project"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut dev = scopeguard::guard(dev.spawn().unwrap(), |mut it| drop(it.kill().and(it.wait())));
    let mut results = BufReader::new(dev.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut notes = BufReader::new(dev.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut change = |old: &str, new: &str| {
        let said: String = notes.by_ref().take_while(|line| !line.starts_with("Waiting")).collect();
        sandbox.put("../next", sandbox.text("../project/app.py").replace(old, new));
        std::fs::rename(sandbox.path("../next"), sandbox.path("../project/app.py")).unwrap();
        said
    };
    change("'first'", "'unclosed");
    assert!(change("'unclosed", "'second'").contains("SyntaxError"));
    assert_eq!([results.next().unwrap(), results.next().unwrap()], ["\"first\"", "\"second\""]);
}

#[test]
fn a_case_fails_for_each_thing_that_is_not_as_it_says() {
    let sandbox = Sandbox::new();
    sandbox.build_python("['write'], hosts=['a.example'], secrets=['key']", EVALUATE);
    let post = "http.fetch('https://a.example/', 'POST', headers={'k': '{{secret:key}}'}, json=[1]).text()";
    let exchange = |more| {
        format!("http: [{{request: 'POST https://a.example/', response: ok, {more}}}], output: ok")
    };
    let cases = [
        ("None", "output: null".to_owned(), ""),
        ("[config['n'], store.get('a')]", r#"config: {n: 1}, before: [{tool: ev, input: {code: "store.set('a', 2)"}}], output: ['1', 2]"#.into(), ""),
        ("store.get('a')", "output: null".into(), ""),
        (post, exchange("headers: {k: test-key}, body: [1]"), ""),
        (post, exchange("headers: {k: other}"), "the header `k` was \"test-key\""),
        (post, exchange("body: [2]"), "the body was [1]"),
        ("'ok'", exchange(""), "never made the request"),
        ("http.fetch('https://a.example/')", "error: unavailable".into(), "which the case does not have"),
        ("[6 / 2]", "output: [3]".into(), ""),
        ("1", "output: 2".into(), "It gave 1"),
        ("1", "error: not_found".into(), "It did not fail"),
        ("1 / 0", "error: not_found".into(), "ZeroDivisionError"),
        ("1 / 0", "error: plugin_error, says: overflow".into(), "ZeroDivisionError"),
        ("os.rename('a', 'b')", "files: {a: one}, output: null, leaves: {a: null, b: one}".into(), ""),
        ("None", "files: {a: one}, output: null, leaves: {a: two}".into(), "It left a as \"one\""),
    ];
    let lines = cases.iter().map(|(code, more, _)| {
        format!("- {{name: c, tool: ev, input: {{code: {}}}, {more}}}\r\n", json!(code))
    });
    sandbox.put("../project/cases.yaml", format!("\u{feff}{}", String::from_iter(lines)));
    let test = || sandbox.turnbox(&["plugin", "test", "../project", "--json"]);
    let printed = test();
    let report = printed.json();
    assert_eq!((printed.status, report["cases"].as_array().unwrap().len()), (Some(1), cases.len()));
    for (case, (code, more, fault)) in report["cases"].as_array().unwrap().iter().zip(&cases) {
        let found = case["faults"][0].as_str().unwrap_or_default();
        assert!(
            case["ok"] == fault.is_empty() && found.contains(fault),
            "{code} with {more}: {case}"
        );
    }
    for (text, words) in [
        ("", "has no case"),
        ("- {name: a, tool: ve, error: not_found}", "names the tool `ve`"),
        ("- {name: a, tool: ev}", "needs either an `output`"),
        ("- {name: a, tool: ev, outptu: 1}", "Did you mean `output`?"),
        ("- {name: a, tool: ev, output: 1, files: {../a: b}}", "outside the workspace"),
    ] {
        sandbox.put("../project/cases.yaml", text);
        assert_fails(&test(), words);
    }
}

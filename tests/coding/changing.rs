//! Setting a place in JSON, seeing what has changed, and merging an undo.

use serde_json::json;
use turnbox::ErrorCode::{BadRequest, Conflict, NotFound};
use turnbox::{Access, Turn};

use crate::rules::with_rules;
use crate::sandbox::{Sandbox, assert_says, refusal, value_of, wait, with_sdk};
use crate::shell::{call, stdout};

#[test]
fn one_place_in_json_is_set_and_every_other_byte_stays() {
    let old = "\u{feff}{ // why\r\n\t\"a/b\": 1.0, /* it */\r\n\t\"id\": 12345678901234567890,\r\n\t\"list\": [1, 1, 2],\r\n\t\"m\": {\"2\": \"\\u00e9\"},\r\n}";
    let sandbox = Sandbox::new();
    for (pointer, value, from, to) in [
        ("/a~1b", "'x'", "1.0", "\"x\""),
        ("/list/0", "2", "[1, 1,", "[2, 1,"),
        ("/list/-", "3n", "2]", "2, 3]"),
        ("/m/1", "null", "e9\"}", "e9\", \"1\": null}"),
        ("/new", "[true]", "},\r\n}", "},\r\n\t\"new\": [\r\n\t\ttrue\r\n\t],\r\n}"),
    ] {
        sandbox.put("a.json", old);
        sandbox.value(&format!("await fs.editJSON('a.json', '{pointer}', {value})"));
        assert_eq!(sandbox.text("a.json"), old.replace(from, to), "{pointer}");
    }
    sandbox.put("b.json", "[\n {\"n\":1}, // one\n {\"n\":2.0} // two\n]");
    sandbox.value("await fs.editJSON('b.json', '/0', { n: 2 })");
    assert_eq!(sandbox.text("b.json"), "[\n {\"n\":2}, // one\n {\"n\":2.0} // two\n]");
    for (arguments, code, words) in [
        ("'a.json', 'list.0', 1", BadRequest, "JSON Pointer"),
        ("'a.json', '/lists/0', 1", NotFound, "`list`"),
        ("'a.json', '/list/9', 1", NotFound, "array of 3"),
        ("'a.json', '/id/x', 1", BadRequest, "no object"),
        ("'a.json', '/id', undefined", BadRequest, "value"),
        ("'none.json', '/id', 1", NotFound, "none.json"),
    ] {
        assert_says(&sandbox.error(&format!("await fs.editJSON({arguments})")), code, words);
    }
}

fn with_checkpoints(sandbox: &Sandbox, access: Access, rules: &[&str]) -> Turn {
    sandbox.host.begin_turn(with_rules(sandbox.grant(access).checkpoints(true), rules)).unwrap()
}

fn changed_lines(turn: &Turn, input: serde_json::Value) -> Vec<String> {
    let diff = call(turn, "workspace_diff", input)["diff"].take();
    let is_change =
        |line: &&str| line.starts_with(['+', '-']) && !line[1..].starts_with(['+', '-']);
    diff.as_str().unwrap().lines().filter(is_change).map(Into::into).collect()
}

#[test]
fn the_diff_of_a_turn_has_what_its_tools_and_commands_did_and_git_applies_it() {
    let files = [("a", "one\n"), ("d/b", "bee\n"), ("moved", "far\n"), ("same", "same\n")];
    let (sandbox, copy) = (Sandbox::new().with(files), Sandbox::new().with(files));
    let turn = with_checkpoints(&sandbox, Access::Full, &[]);
    assert_eq!(call(&turn, "workspace_diff", json!({})), json!({ "diff": "", "skipped": [] }));
    let run = |code| value_of(wait(turn.run_code(with_sdk(code))));
    run(
        "await fs.write('a', 'two\\n'); await fs.move('moved', 'd/there'); await fs.write('same', '')",
    );
    stdout(&turn, "echo three >>a; rm d/b; echo new >new; echo same >same");
    let last = run("(await fs.append('new', 'more\\n')).change_id");
    sandbox.put("a persons", "own\n");

    copy.put("../patch", call(&turn, "workspace_diff", json!({}))["diff"].as_str().unwrap());
    assert!(copy.program("git").args(["apply", "../patch"]).status().unwrap().success());
    copy.put("a persons", "own\n");
    assert_eq!(copy.tree(), sandbox.tree());
    assert_eq!(changed_lines(&turn, json!({ "path": "a" })), ["-one", "+two", "+three"]);
    assert_eq!(changed_lines(&turn, json!({ "since": last })), ["+more"]);
    assert_eq!(changed_lines(&turn, json!({ "since": "c1", "path": "new" })), ["+new", "+more"]);
    assert_eq!(changed_lines(&turn, json!({ "since": "k1", "path": "a persons" })), ["+own"]);
    assert_says(&refusal(&turn, "workspace_diff", json!({ "since": "k9" })), NotFound, "k9");
}

#[test]
fn a_diff_shows_no_secret_and_names_nothing_that_is_denied() {
    let key = "-----BEGIN PRIVATE KEY-----\nkraken\n";
    let sandbox = Sandbox::new().with([
        (".env", "kraken\n"),
        ("was a key", key),
        ("kraken.hush", ""),
        ("image", "\0"),
    ]);
    stdout(
        &with_checkpoints(&sandbox, Access::Full, &[]),
        "for name in * .env; do echo x >\"$name\"; done",
    );
    let turn = with_checkpoints(&sandbox, Access::ReadOnly, &["deny read(*.hush)"]);
    let seen = call(&turn, "workspace_diff", json!({ "since": "k1" }));
    assert_eq!(seen["skipped"], json!([".env", "was a key"]));
    assert!(seen["diff"] == "diff --git a/image b/image\nBinary files differ\n", "{seen}");
}

#[test]
fn an_undo_merges_with_later_edits_on_other_lines() {
    let old = "old()\r\n1\r\n2\r\n3\r\n";
    let sandbox = Sandbox::new().with([("a", old), ("b", old), ("c", old)]);
    let rename = "(await fs.editMany(['a', 'b', 'c'].map((path) => ({ path, old: 'old', new: 'new' })))).change_id";
    let change = sandbox.value(rename);
    let undo =
        |merge| sandbox.call("workspace_undo", json!({ "change_id": change, "merge": merge }));
    sandbox.put("b", "new()\r\n1\r\n2\r\nmine\r\n");
    sandbox.put("c", "0\r\nnew(mine)\r\n1\r\n2\r\n3\r\n");
    let before = sandbox.tree();
    assert_says(&undo(false).unwrap_err(), Conflict, "`merge`");
    assert_says(&undo(true).unwrap_err(), Conflict, "of c, so nothing");
    assert_eq!(sandbox.tree(), before);

    sandbox.put("c", "new()\r\n1\r\n2\r\n3\r\nend");
    undo(true).unwrap();
    assert_eq!(
        ["a", "b", "c"].map(|name| sandbox.text(name)),
        [old, &old.replace('3', "mine"), &format!("{old}end")]
    );
}

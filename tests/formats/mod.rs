//! The SDK's formats, from scripts.

mod archives;
mod csv;
mod images;
mod office;
mod sqlite;
mod text;

use serde_json::{Value, json};
use turnbox::ErrorCode::{self, InvalidDocument, MemoryExceeded, Timeout};
use turnbox::{Grant, Script};

use crate::sandbox::{Printed, Sandbox, assert_says, value_of, wait, with_sdk};

/// A seeded `random(below)`, and `words()` that are awkward in one format or another.
const RANDOM: &str = r#"
    let seed = 1;
    const random = (below) => (seed = (seed * 48271) % 2147483647) % below;
    const PIECES = ["a", "é", "😀", " ", ",", ";", '"', "'", "\n", ": ", " #", "<", "&", "1", "0.50", "no", "null", "[", "\\"];
    const words = () => Array.from({ length: 1 + random(4) }, () => PIECES[random(PIECES.length)]).join("");
    const same = (a, b) => { if (JSON.stringify(a) !== JSON.stringify(b)) throw new Error(JSON.stringify([a, b])); };
"#;

#[track_caller]
fn assert_gives(cases: &[(&str, Value)]) {
    let sandbox = Sandbox::new();
    for (code, expected) in cases {
        assert_eq!(&sandbox.value(code), expected, "{code}");
    }
}

#[track_caller]
fn assert_refuses(cases: &[(&str, ErrorCode, &str)]) {
    let sandbox = Sandbox::new();
    for (code, expected, words) in cases {
        assert_says(&sandbox.error(code), *expected, words);
    }
}

/// Runs Python in the workspace, and gives the JSON of `result`.
#[track_caller]
fn python(sandbox: &Sandbox, code: &str) -> Value {
    let code = format!("import json\n{code}\nprint(json.dumps(result, default=str))");
    Printed::from(sandbox.program("python").args(["-c", &code]).output().unwrap()).json()
}

#[test]
fn formats_cost_no_call_and_need_no_grant() {
    let sandbox = Sandbox::limited(|limits| limits.max_calls = 0);
    let code =
        "[csv.parse('a\\n1'), sqlite.open().query('select 1 a'), (1e3).toLocaleString('de')]";
    let outcome = wait(sandbox.host.begin_turn(Grant::new()).unwrap().run_code(with_sdk(code)));
    assert!(outcome.calls.is_empty());
    assert_eq!(value_of(outcome), json!([[{ "a": "1" }], [{ "a": 1 }], "1.000"]));
}

#[test]
fn a_library_shares_the_runs_time_and_memory() {
    let endless = "sqlite.open().query('with recursive n as (select 1 union all select 1 from n) select count(*) from n')";
    let hurried = Sandbox::limited(|limits| limits.timeout = std::time::Duration::from_millis(300));
    assert_says(
        &hurried.error(&format!("try {{ {endless} }} catch {{}}")),
        Timeout,
        "In sqlite.query",
    );

    let small = Sandbox::limited(|limits| limits.memory_bytes = 64 << 20);
    let fill = "const db = sqlite.open(); db.run('create table t as select zeroblob(15e6)');";
    small.value(fill);
    small.value("new Uint8Array(50e6).length");
    assert_says(
        &small.error(&format!("{fill} new Uint8Array(50e6).length")),
        MemoryExceeded,
        "64 MiB",
    );
}

#[test]
fn the_memory_that_a_library_has_finished_with_is_the_scripts_again() {
    let small = Sandbox::limited(|limits| limits.memory_bytes = 64 << 20);
    let code =
        "const db = sqlite.open(); db.run('create table t as select zeroblob(15e6)'); db.close();
                new Uint8Array(50e6).length";
    assert_eq!(small.value(code), 50_000_000);
}

#[test]
fn an_input_that_ends_a_library_is_an_error_that_the_script_survives() {
    let code = "let code; try { html.select('<span>'.repeat(300000), 'body') } catch (error) { code = error.code }
                [code, html.select('<b>x</b>', 'b')[0].text]";
    assert_eq!(Sandbox::new().value(code), json!(["invalid_document", "x"]));
}

#[test]
fn a_failure_is_placed_at_the_call() {
    let outcome = Sandbox::new()
        .run_exactly(Script::new("import { toml } from '@arg/sdk';\n\n  toml.parse('a =')"));
    let error = outcome.error.unwrap();
    assert_eq!((error.code, error.line), (InvalidDocument, Some(3)));
}

#[test]
fn only_the_libraries_that_a_script_uses_are_compiled() {
    let sandbox = Sandbox::new();
    let compiled = |code: &str| {
        let mut turnbox = sandbox.program(crate::sandbox::BINARY);
        turnbox.env("TURNBOX_CACHE", sandbox.path("../cache")).args(["run", "-e", &with_sdk(code)]);
        Printed::from(turnbox.output().unwrap()).success();
        let files = std::fs::read_dir(sandbox.path("../cache")).unwrap().flatten();
        let files = files.flat_map(|it| {
            std::fs::read_dir(it.path()).map_or(vec![it], |inner| inner.flatten().collect())
        });
        files.filter(|file| file.path().extension().is_some_and(|it| it == "cwasm")).count()
    };
    assert_eq!(compiled("['b', 'a'].sort((a, b) => a.localeCompare(b)); String(new Date())"), 1);
    assert_eq!(compiled("csv.parse('a')"), 2);
}

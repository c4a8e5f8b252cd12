//! JSON keeps its digits, its order and its layout.

use serde_json::{Value, json};
use turnbox::ErrorCode::BadRequest;
use turnbox::{Action, Effect};

use crate::sandbox::{Sandbox, assert_says};

const RECORD: &str = "{\r\n\t\"id\": 1234567890123456789, \"rate\": 1.0,\r\n\t\"years\": {\"2026\": 1e3, \"2025\": \"\\u00e9\"},\r\n\t\"seen\": 0\r\n}";

#[test]
fn what_a_script_did_not_change_is_written_as_it_was() {
    let sandbox = Sandbox::new().with([("a.json", RECORD)]);
    let rewrite = |change: &str| {
        let code =
            format!("const d = await fs.readJSON('a.json'); {change}; fs.writeJSON('a.json', d)");
        sandbox.value(&code)["change_id"].take()
    };
    assert_eq!(rewrite(""), Value::Null);
    rewrite("d.seen++; d.id++");
    assert_eq!(sandbox.text("a.json"), RECORD.replace(": 0", ": 1").replace("789,", "790,"));

    let _ = sandbox.value("fs.writeJSON('a.json', { b: [1] })");
    assert_eq!(sandbox.text("a.json"), "{\r\n  \"b\": [\r\n    1\r\n  ]\r\n}\r\n");
}

#[test]
fn a_value_is_written_as_a_result_is_given() {
    let sandbox = Sandbox::new();
    let result = sandbox.value(
        "const make = () => ({ map: new Map([['a', new Set([1])]]), bytes: Buffer.from('a'), date: new Date(0),
           later: Promise.resolve([Promise.resolve(new Map([[1, 2]]))]), once: [1, 2].values(), error: new Error('e') });
         await fs.writeJSON('a.json', make());
         make()",
    );
    assert_eq!(serde_json::from_str::<Value>(&sandbox.text("a.json")).unwrap(), result);
    assert_eq!(result["later"], json!([{ "1": 2 }]));

    let cycle = "const m = new Map(); m.set(1, Promise.resolve(m)); fs.writeJSON('b.json', m)";
    assert_says(&sandbox.error(cycle), BadRequest, "is not JSON");
    assert!(!sandbox.has("b.json"));
}

#[test]
fn large_integers_stay_exact_through_actions() {
    let echo = Action::new("echo", "", async |input: Value| Ok(json!([input.to_string(), input])));
    let sandbox = Sandbox::hosted(|host| host.action(echo.effect(Effect::Read)));
    let echoed = sandbox.value(
        "const { output: [text, [big, small, set]] } = await actions.run('echo', [2n ** 64n - 1n, -(2 ** 53 - 1), new Set([1n])]);
         [text, big === 2n ** 64n - 1n, small, set]",
    );
    let text = "[18446744073709551615,-9007199254740991,[1]]";
    assert_eq!(echoed, json!([text, true, -9_007_199_254_740_991_i64, [1]]));
    assert_says(&sandbox.error("actions.run('echo', { a: fs.list() })"), BadRequest, "await it");
}

#[test]
fn an_input_reaches_the_script_digit_for_digit() {
    let input =
        r#"[-123456789012345678901234567890,0.1234567890123456,"1234567890123456789",1e+21]"#;
    let run = Sandbox::new().turnbox(&["run", "-e", "JSON.stringify(input)", "--input", input]);
    assert_eq!(run.success().trim(), input);
}

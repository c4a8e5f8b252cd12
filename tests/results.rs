//! What a run gives back, and when it ends.

use serde_json::json;
use turnbox::{ChangeKind, ErrorCode, LogLevel};

use crate::sandbox::{Sandbox, assert_says};

#[test]
fn any_value_becomes_json() {
    let sandbox = Sandbox::new();
    for (code, expected) in [
        (
            "[undefined, NaN, -0, 0.1, 1e21, 2n ** 64n, () => 1]",
            json!([null, null, 0, 0.1, 1e21, "18446744073709551616", null]),
        ),
        ("({ a: undefined, f() {}, ['__proto__']: 1 })", json!({ "a": null, "__proto__": 1 })),
        (
            "[new Date(0), new Date(NaN), /a/g, new URL('a:b')]",
            json!(["1970-01-01T00:00:00.000Z", null, "/a/g", "a:b"]),
        ),
        (
            "[new Map([[{ a: 1 }, 1], [{ a: 2 }, 2]]), new URLSearchParams('a=b')]",
            json!([{ r#"{"a":1}"#: 1, r#"{"a":2}"#: 2 }, "a=b"]),
        ),
        ("new RangeError('boom').stack.split('\\n')[0]", json!("RangeError: boom")),
        ("[new Map([[1, new Set([2])]]), new Map([[1, 2]]).keys()]", json!([{ "1": [2] }, [1]])),
        (
            "[Uint8Array.of(1, 2), Buffer.from('hi'), new ArrayBuffer(1), Int16Array.of(-1)]",
            json!(["AQI=", "aGk=", "AA==", [-1]]),
        ),
        (
            "const shared = {}, c = { shared, again: shared }; c.c = [c]; c",
            json!({ "shared": {}, "again": {}, "c": ["[Circular]"] }),
        ),
        (
            "const c = {}; c.p = Promise.resolve({ c, n: (async () => 1)() }); c",
            json!({ "p": { "c": "[Circular]", "n": 1 } }),
        ),
        (
            "Object.assign(new TypeError('x'), { code: 1 })",
            json!({ "name": "TypeError", "message": "x", "code": 1 }),
        ),
        ("'a\\ud800\\0😀'", json!("a\u{fffd}\0😀")),
    ] {
        assert_eq!(sandbox.value(code), expected, "{code}");
    }
    assert_eq!(sandbox.value("({ z: 1, a: 2 })").to_string(), r#"{"z":1,"a":2}"#);
}

#[test]
fn a_rejected_promise_in_the_result_fails_the_run() {
    assert_eq!(Sandbox::new().error("[fs.read('missing')]").code, ErrorCode::NotFound);
}

#[test]
fn calls_that_were_not_awaited_finish_and_timers_do_not() {
    let sandbox = Sandbox::new();
    let script = "fs.write('a', '1').then(() => fs.write('b', '2'));
                  setTimeout(() => fs.write('late', ''), 20_000); setInterval(() => {}, 1); fs.watch('.', () => {}); 1";
    assert_eq!(sandbox.value(script), 1);
    assert_eq!((sandbox.text("b").as_str(), sandbox.has("late")), ("2", false));
}

#[test]
fn a_failure_that_nobody_handles_fails_the_run() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.error("fs.write('../out', ''); return 1").code, ErrorCode::OutsideWorkspace);
    assert_says(
        &sandbox
            .error("setTimeout(() => { throw new Error('tick') }); await new Promise(() => {})"),
        ErrorCode::ScriptError,
        "tick",
    );
    assert_says(
        &sandbox.error("queueMicrotask(() => { throw new Error('job') }); await 1"),
        ErrorCode::ScriptError,
        "job",
    );
    assert_eq!(
        sandbox.value(
            "const p = fs.read('x'); await new Promise((r) => setTimeout(r, 2)); p.catch(() => 1)"
        ),
        1
    );
}

#[test]
fn a_result_that_can_never_settle_fails_at_once() {
    let sandbox = Sandbox::new();
    for code in [
        "await new Promise(() => {})",
        "[new Promise(() => {})]",
        "await new Promise((r) => clearTimeout(setTimeout(r, 1e6)))",
    ] {
        assert_says(&sandbox.error(code), ErrorCode::ScriptError, "nothing can settle");
    }
}

#[test]
fn timers_fire_in_order_and_not_early() {
    let value = Sandbox::new().value(
        "const seen = [], start = performance.now();
         setTimeout((n) => seen.push(n), 60, 'last'); setTimeout(() => seen.push('first')); setImmediate(() => seen.push('second'));
         Promise.resolve().then(() => seen.push('job'));
         await new Promise((r) => setTimeout(r, 61));
         let ticks = 0; await new Promise((r) => { const id = setInterval(() => ++ticks === 3 && r(clearInterval(id)), 1) });
         [seen, ticks, performance.now() - start >= 61]",
    );
    assert_eq!(value, json!([["job", "first", "second", "last"], 3, true]));
}

#[test]
fn a_failed_run_still_reports_what_it_did() {
    let outcome = Sandbox::new().run(
        "console.warn('hi', { a: 1 }); await fs.writeJSON('d/a.json', 1); await fs.readJSON('b')",
    );
    assert_eq!(
        (outcome.logs[0].level, outcome.logs[0].text.as_str()),
        (LogLevel::Warn, "hi { a: 1 }")
    );
    let calls: Vec<_> = outcome.calls.iter().map(|call| (&*call.name, call.ok)).collect();
    assert_eq!(calls, [("fs.writeJSON", true), ("fs.readJSON", false)]);
    let changes: Vec<_> =
        outcome.changes.iter().map(|c| (c.change_id.as_deref(), c.path.as_str(), c.kind)).collect();
    assert_eq!(changes, [(Some("c1"), "d/a.json", ChangeKind::Created)]);
}

#[test]
fn the_console_groups_counts_asserts_and_draws_tables() {
    let outcome = Sandbox::new().run(
        "console.group('g'); console.log('%s has %d%%', 'a', 5, 'more'); console.groupEnd(); console.count(); console.count();
         console.assert(true, 'no'); console.assert(false, 'n is %d', 2); console.time('t'); console.timeEnd('t');
         console.table([{ a: 1, b: 'x' }, { a: 22 }])",
    );
    let texts: Vec<_> = outcome.logs.iter().map(|log| log.text.as_str()).collect();
    assert_eq!(
        texts[..5],
        ["g", "  a has 5% more", "default: 1", "default: 2", "Assertion failed: n is 2"]
    );
    assert!(texts[5].starts_with("t: ") && texts[5].ends_with("ms"));
    let table = "┌─────────┬────┬─────┐\n│ (index) │ a  │ b   │\n├─────────┼────┼─────┤\n│ 0       │ 1  │ 'x' │\n│ 1       │ 22 │     │\n└─────────┴────┴─────┘";
    assert_eq!(texts[6], table);
}

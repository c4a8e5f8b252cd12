//! What scripts keep between runs, and how they find and call tools.

use serde_json::{Value, json};
use turnbox::ErrorCode::{BadRequest, NotFound, TooLarge};
use turnbox::{Access, Grant};

use crate::sandbox::{Sandbox, assert_says, value_of, wait, with_sdk};

#[test]
fn a_value_outlasts_its_host_and_is_its_agents_alone() {
    let sandbox = Sandbox::new();
    sandbox
        .turnbox(&[
            "run",
            "--agent",
            "a",
            "-e",
            &with_sdk("await store.set('k', { someKey: [2n ** 63n + 1n, '1'] })"),
        ])
        .success();
    sandbox.value("await store.set('k', '[1]')");
    let get = |grant: Grant| -> Value {
        value_of(wait(sandbox.host.begin_turn(grant).unwrap().run_code(with_sdk("store.get('k')"))))
    };
    assert_eq!(get(Grant::new().agent("a")), json!({ "someKey": ["9223372036854775809", "1"] }));
    assert_eq!(get(sandbox.grant(Access::ReadOnly)), "[1]");
    let elsewhere = Sandbox::new();
    for other in [Grant::new().agent("b"), Grant::new(), elsewhere.grant(Access::Full)] {
        assert_eq!(get(other), Value::Null);
    }
}

#[test]
fn keys_are_listed_by_a_literal_prefix_and_deleted() {
    let code = "for (const key of ['a%b', 'a%a', 'ab', 'A%c']) await store.set(key, null);
                [await store.list('a%'), await store.delete('ab'), await store.delete('ab'), await store.list()]";
    assert_eq!(
        Sandbox::new().value(code),
        json!([["a%a", "a%b"], true, false, ["A%c", "a%a", "a%b"]])
    );
    assert_says(&Sandbox::new().error("store.set('k')"), BadRequest, "JSON value");
}

#[test]
fn a_value_over_the_quota_leaves_the_old_one() {
    let sandbox = Sandbox::limited(|limits| limits.store_bytes = 1000);
    sandbox.value("await store.set('a', 'x'.repeat(600)); await store.set('a', 'y'.repeat(600)); await store.set('b', 1)");
    assert_says(&sandbox.error("store.set('b', 'x'.repeat(600))"), TooLarge, "was not set");
    assert_eq!(sandbox.value("store.get('b')"), 1);
}

#[test]
fn a_tool_is_a_function_that_gives_its_output_or_throws() {
    let sandbox = Sandbox::new().with([("a", "x")]);
    assert_eq!(sandbox.value("(await tools.workspace_read({ path: 'a' })).text"), "x");
    assert_says(
        &sandbox.error("tools.workspace_read({ path: 'b' })"),
        NotFound,
        "b does not exist",
    );
    assert_says(&sandbox.error("tools.workspace_raed({})"), NotFound, "workspace_read");
}

#[test]
fn modules_are_found_by_what_they_do() {
    let sandbox = Sandbox::new();
    for (query, module) in [
        ("read an excel spreadsheet", "xlsx"),
        ("unzip", "zip"),
        ("draw a chart", "image"),
        ("remember between runs", "store"),
        ("sql join", "sqlite"),
    ] {
        let found = sandbox.call("search_tools", json!({ "query": query })).unwrap();
        assert!(
            found["modules"].to_string().contains(&format!("export const {module}:")),
            "{query}: {found}"
        );
    }
    let described = sandbox.call("describe_tool", json!({ "name": "@arg/sdk/tar" })).unwrap();
    let text = described["description"].as_str().unwrap();
    assert!(text.contains("interface ArchivedFile") && !text.contains("const zip"), "{text}");
}

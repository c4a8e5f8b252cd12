//! A component that was not written for turnbox: the one in `foreign/`.

use std::sync::LazyLock;

use serde_json::{Value, json};
use turnbox::Access;
use turnbox::ErrorCode::{BadRequest, MemoryExceeded, PluginError, TooLarge};

use super::languages::in_project;
use crate::sandbox::{Printed, Sandbox, assert_says, repository, wait};
use crate::web::serve;

/// With the section that `wit-docs-inject` adds.
static WASM: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let project = repository().join("tests/plugins/foreign");
    in_project(&Sandbox::new(), &project, &["build"]).success();
    let point = json!({ "docs": "A place.", "items": { "y-offset": "From the top." } });
    let types = json!({ "point": point, "colour": { "items": { "dark-blue": "Like the sea." } } });
    let docs = json!({
        "worlds": { "foreign": { "funcs": { "add": "Adds." } } },
        "interfaces": { "shapes": { "funcs": { "echo": { "docs": "Gives it back." } }, "types": types } },
    });
    let data = format!("\x01{docs}").into_bytes().into();
    let mut wasm = std::fs::read(project.join("plugin.wasm")).unwrap();
    wasm_encoder::ComponentSection::append_to_component(
        &wasm_encoder::CustomSection { name: "package-docs".into(), data },
        &mut wasm,
    );
    wasm
});

fn add(sandbox: &Sandbox, flags: &[&str]) -> Printed {
    let printed = sandbox.add(&WASM, &[&["--yes", "--name", "My-Lib"], flags].concat());
    assert_eq!(printed.status, Some(0), "{printed:?}");
    printed
}

#[test]
#[ignore = "needs Rust for Wasm"]
fn each_function_is_a_tool_with_a_schema_from_its_types() {
    let sandbox = Sandbox::new();
    let notes = add(&sandbox, &[]).stderr;
    for words in [
        "`[constructor]canvas` is of a resource",
        "`nested` has an option of an option",
        "my_lib_add: Adds.",
        "my_lib_echo: Gives it back.",
    ] {
        assert!(notes.contains(words), "{notes}");
    }
    let call = |name, input| sandbox.call(&format!("my_lib_{name}"), input);
    assert_eq!(
        [json!({ "a": 255, "b": 2 }), json!({ "a": 1 })].map(|it| call("add", it).unwrap()),
        [257, 101]
    );
    assert_eq!(
        ["shapes_version", "system_version"].map(|it| call(it, json!({})).unwrap()),
        ["of shapes", "of system"]
    );
    assert_eq!(call("divide", json!({ "a": 1, "b": 4 })).unwrap(), 0.25);
    assert_eq!(call("divide", json!({ "a": 1, "b": 0 })).unwrap(), "inf");
    assert_says(
        &call("divide", json!({ "a": 1, "b": -1 })).unwrap_err(),
        PluginError,
        "failed: dark_blue",
    );

    let line = json!([{ "x": -1, "y_offset": 0.1 }, { "x": 2, "y_offset": null }]);
    let drawing = json!({
        "shapes": ["dot", { "circle": 1.5 }, { "line": line }, { "maybe": null }, { "maybe": 3 }],
        "colour": "dark_blue", "style": ["struck_out"], "id": u64::MAX, "mark": "😀", "data": "AP8=", "last": { "err": "no" },
    });
    assert_eq!(call("echo", json!({ "drawing": drawing })).unwrap(), drawing);
    let tools = sandbox.plugins()[0]["tools"].take();
    let echo = tools.as_array().unwrap().iter().find(|tool| tool["name"] == "my_lib_echo").unwrap();
    assert!(jsonschema::is_valid(&echo["output_schema"], &drawing));
    for words in ["A place.", "From the top.", "dark_blue: Like the sea."] {
        assert!(echo["input_schema"].to_string().contains(words), "{words} is not in {echo}");
    }
    for (bytes, code) in [(3 << 20, TooLarge), (9 << 20, MemoryExceeded)] {
        let mut drawing = drawing.clone();
        drawing["data"] = "AAAA".repeat(bytes / 3).into();
        assert_eq!(call("echo", json!({ "drawing": drawing })).unwrap_err().code, code);
    }
    let too_large = json!([{ "line": [{ "x": 0, "y_offset": 1e300 }, { "x": 0 }] }]);
    let wrong: [(_, Value); 7] = [
        ("shapes", json!(["circle"])),
        ("shapes", too_large),
        ("colour", "dark-blue".into()),
        ("id", 1e30.into()),
        ("mark", "ab".into()),
        ("data", "!".into()),
        ("last", json!({ "ok": 128 })),
    ];
    for (field, value) in wrong {
        let mut drawing = drawing.clone();
        drawing[field] = value;
        assert_says(
            &call("echo", json!({ "drawing": drawing })).unwrap_err(),
            BadRequest,
            "drawing",
        );
    }
}

#[test]
#[ignore = "needs Rust for Wasm"]
fn it_has_only_the_files_that_it_is_granted() {
    let sandbox = Sandbox::new().with([
        ("a", "one two"),
        ("tmp/keep", ""),
        ("workspace/a", ""),
        ("../beside", ""),
    ]);
    let call =
        |name, input| wait(sandbox.turn(Access::Full).call(&format!("my_lib_{name}"), input));
    let beside = sandbox.path("../beside");
    let copy = |source, target| call("copy_file", json!({ "source": source, "target": target }));
    add(&sandbox, &[]);
    assert_says(&copy("a", "b").unwrap_err(), PluginError, "did not request `read`");
    add(&sandbox, &["--grant", "read"]);
    assert_says(&copy("a", "b").unwrap_err(), PluginError, "did not request `write`");

    add(&sandbox, &["--grant", "read,write"]);
    assert_eq!([copy("a", "tmp/b").unwrap(), copy("/a", "c").unwrap()], [7, 7]);
    assert!(copy("../beside", "d").is_err() && copy(beside.to_str().unwrap(), "d").is_err());
    assert_eq!(copy("workspace/a", "workspace/b").unwrap(), 0);
    assert!(sandbox.has("workspace/b") && !sandbox.has("b"));
    call("stamp", json!({ "path": "c" })).unwrap();
    assert_eq!([sandbox.text("tmp/b"), sandbox.text("c")], ["one two", "[[e two]]"]);
}

#[test]
#[ignore = "needs Rust for Wasm"]
fn wasi_http_meets_the_rules_and_the_secrets_and_wasi_config_has_the_settings() {
    let server = serve(|_| (302, "Location: /elsewhere\r\n", "the key is s3cr3t-value".into()));
    let address = server.url.replace("http://", "");
    let config = format!(
        "plugins: {{My-Lib: {{config: {{size: 1.50}}}}}}
secrets: {{key: {{file: key, hosts: ['{address}']}}}}
agents: {{default: {{secrets: [key]}}}}"
    );
    let sandbox =
        Sandbox::new().with([("../home/config.yaml", &*config), ("../home/key", "s3cr3t-value")]);
    let rule = format!("http({address})");
    let request = |post, flags: &[&str]| {
        let input = json!({ "post": post, "authority": address, "body": "x".repeat(if post { 5000 } else { 0 }) });
        sandbox.turnbox(&[&["call", "my_lib_request", &input.to_string()], flags].concat()).json()
    };
    let assert_refused = |output: Value, words| {
        assert!(output["error"]["message"].as_str().unwrap().contains(words), "{output}")
    };
    add(&sandbox, &[]);
    assert_eq!(sandbox.turnbox(&["call", "my_lib_setting", r#"{"key": "size"}"#]).json(), "1.50");
    assert_refused(request(false, &["--allow", &rule]), "did not request `web`");

    let long = json!({ "post": false, "authority": "a".repeat(20_000), "body": "" });
    assert_says(&sandbox.call("my_lib_request", long).unwrap_err(), PluginError, "too long");

    add(&sandbox, &["--grant", "web"]);
    assert_eq!(request(false, &["--allow", &rule]), json!([302, "the key is s3cr3t-value"]));
    assert_refused(request(false, &[]), "only public ones are fetched");
    assert_refused(request(true, &["--allow", &rule]), "did not request the host");

    add(&sandbox, &["--host", &address, "--secret", "key"]);
    assert_eq!(
        request(true, &["--allow", &rule, "--access", "full"]),
        json!([302, "the key is [redacted]"])
    );
    let heard = server.heard.lock().unwrap();
    assert_eq!(heard.len(), 2);
    assert!(
        ["POST /a?b ", "x-key: s3cr3t-value", "content-length: 5000"]
            .iter()
            .all(|it| heard[1].contains(it)),
        "{heard:?}"
    );
}

//! In each language: a new project, and a real plugin, are built from source and called.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};
use turnbox::ErrorCode::{PermissionDenied, PluginError};
use turnbox::{Access, Turn};

use crate::documents::{Pdf, line};
use crate::sandbox::{BINARY, Printed, Sandbox, assert_says, repository, wait, with_sdk};
use crate::web::serve;

/// A program that finds the toolchain for Wasm, where `cargo xtask test` says it is.
fn equipped(sandbox: &Sandbox, program: &str, folder: &Path) -> Command {
    let mut command = sandbox.program(program);
    let paths = ["GUEST_TOOLCHAIN", "PATH"].map(|name| env::var(name).unwrap_or_default());
    // Kept from one run to the next, and shared by the projects.
    let target = concat!(env!("CARGO_TARGET_TMPDIR"), "/plugins");
    command.env("PATH", paths.join(":")).env("CARGO_TARGET_DIR", target).current_dir(folder);
    command
}

/// Runs `turnbox plugin …` in a project.
pub fn in_project(sandbox: &Sandbox, project: &Path, arguments: &[&str]) -> Printed {
    let is_rust = project.join("Cargo.toml").exists();
    let mut command =
        if is_rust { equipped(sandbox, BINARY, project) } else { sandbox.program(BINARY) };
    command.current_dir(project).arg("plugin").args(arguments).output().unwrap().into()
}

pub fn install(sandbox: &Sandbox, project: &Path) {
    in_project(sandbox, project, &["build"]).success();
    in_project(sandbox, project, &["add", "--yes"]).success();
}

/// Calls a tool directly and from a script, which must agree.
fn call(sandbox: &Sandbox, tool: &str, input: Value) -> Value {
    let output = sandbox.call(tool, input.clone()).unwrap();
    assert_eq!(sandbox.value(&format!("(await actions.run('{tool}', {input})).output")), output);
    output
}

const PROJECT: &str = "../odd folder/my-words";

/// A new project passes its cases. Then its `source` becomes that of `workers/`, which has the same tools in each language.
fn a_new_project_works(language: &str, source: &str) -> Sandbox {
    let sandbox = Sandbox::new().with([("tmp/é.png", b"\x89PNG\0"), ("../beside", b"other")]);
    sandbox.turnbox(&["plugin", "new", PROJECT, "--lang", language]).success();
    let project = sandbox.path(PROJECT);
    assert!(in_project(&sandbox, &project, &["test"]).success().ends_with("2 of 2 passed.\n"));

    let worker =
        repository().join("tests/plugins/workers").join(Path::new(source).file_name().unwrap());
    fs::write(project.join(source), fs::read(worker).unwrap()).unwrap();
    if language == "rust" {
        // `uuid` is only to be compiled.
        let manifest = format!("{PROJECT}/Cargo.toml");
        let more = "[dependencies]\nserde_json = '1'\nuuid = { version = '1', features = ['v4'] }";
        sandbox.put(&manifest, sandbox.text(&manifest).replace("[dependencies]", more));
    }
    install(&sandbox, &project);
    it_does_real_work(sandbox, language)
}

fn it_does_real_work(mut sandbox: Sandbox, language: &str) -> Sandbox {
    let server = serve(|path| {
        // Enough that a guest's memory must grow while the host writes to it.
        let padding = if path.ends_with("large") { 5 << 20 } else { 0 };
        (
            201,
            "",
            [
                br#"{ "a": [" }"], "name": "caf\u00e9 \ud83d\ude00\n s3cr3t-value" }"#,
                &*b" ".repeat(padding),
            ]
            .concat(),
        )
    });
    let (url, address) = (&server.url, server.url.replace("http://", ""));
    sandbox
        .rehost(|host| {
            let host = host
                .plugin_config("my-words", "url", format!("{url}/api"))
                .plugin_config("my-words", "greeting", "hé");
            host.secret("key", "s3cr3t-value", [url])
        })
        .unwrap();
    let rule = || format!("http({address})").parse().unwrap();
    let turn = |access, agent| {
        sandbox
            .host
            .begin_turn(sandbox.grant(access).agent(agent).allow(rule()).secrets(["key"]))
            .unwrap()
    };
    let (reading, asking, full) =
        (turn(Access::ReadOnly, "a"), turn(Access::Approval, "a"), turn(Access::Full, "b"));
    let with = |turn: &Turn, tool, text: &str| wait(turn.call(tool, json!({ "text": text })));

    assert_eq!(
        with(&asking, "fetch", &format!("{url}/api/a")).unwrap(),
        json!([201, "café 😀\n [redacted]"])
    );
    assert_says(
        &with(&full, "fetch", &format!("{url}/other")).unwrap_err(),
        PermissionDenied,
        "did not request the host",
    );
    let heard = server.heard.lock().unwrap().clone();
    assert!(heard.len() == 1 && heard[0].contains("x-key: s3cr3t-value"), "{heard:?}");
    assert_eq!(with(&full, "fetch", &format!("{url}/api/large")).unwrap()[0], 201);
    let long = with(&full, "fetch", &"a".repeat(1 << 20)).unwrap_err();
    assert!(
        long.message.to_lowercase().contains("url") || long.message.contains("protocol"),
        "{:.300}",
        long.message
    );

    let count = |turn: &Turn| wait(turn.call("count", json!({}))).unwrap();
    assert_eq!(
        [count(&reading), count(&asking), count(&full)],
        [1, 2, 1].map(|it| json!([it, "hé"]))
    );
    let outcome = wait(
        asking.run_code(with_sdk("console.log('first'); await tools.count({}); store.list()")),
    );
    assert_eq!(Vec::from_iter(outcome.logs.iter().map(|log| &*log.text)), ["first", "counted 3"]);
    assert_eq!(outcome.value, json!([]));

    assert_says(&with(&asking, "copy", "tmp/é.png").unwrap_err(), PermissionDenied, "approval");
    assert_eq!(
        with(&full, "copy", "tmp/é.png").unwrap(),
        json!({ "media_type": "image/png", "data": "iVBORwA=" })
    );
    assert!(with(&full, "copy", "../beside").is_err());
    assert_eq!(sandbox.bytes("copy"), b"\x89PNG\0");

    assert_eq!(with(&full, "command", "expr 40 + 2").unwrap(), "42\n");
    let crashed = wait(reading.call("crash", json!({}))).unwrap_err();
    assert_says(&crashed, PluginError, "gave up");
    // An optimised build may have no such function.
    assert!(["c", "rust"].contains(&language) || crashed.message.contains("crash"), "{crashed}");
    sandbox
}

/// With `--debug`, a crash names its function, its file and its line.
fn assert_traced(sandbox: &Sandbox, function: &str, file: &str) {
    let printed = in_project(sandbox, &sandbox.path(PROJECT), &["try", "crash", "--debug"]);
    let message = printed.json()["error"]["message"].as_str().unwrap().to_owned();
    let is_it = |line: &str| line.starts_with(&format!("  at {function} (")) && line.contains(file);
    assert!(message.lines().any(is_it), "{message}");
}

fn example(name: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new().with(files.iter().copied());
    install(&sandbox, &repository().join("plugins").join(name));
    sandbox
}

/// `turnbox types` knows the shape of a plugin's input and output.
fn assert_typed(sandbox: &Sandbox, tool: &str, input: &str, check: &str) {
    sandbox.put("package.json", r#"{"type": "module"}"#);
    sandbox.put("sdk.d.ts", sandbox.turnbox(&["types"]).success());
    let script = format!(
        "import {{ actions }} from '@arg/sdk';
         const run = await actions.run('{tool}', {input});
         if (run.status === 'succeeded') run.output.{check};
         // @ts-expect-error: there is no such field
         await actions.run('{tool}', {{ ...{input}, wrong: 1 }});"
    );
    sandbox.put("typed.ts", script);
    let mut tsc = sandbox.program(repository().join("node_modules/.bin/tsc"));
    tsc.args([
        "--strict", "--noEmit", "--target", "esnext", "--module", "nodenext", "sdk.d.ts",
        "typed.ts",
    ]);
    assert_eq!(Printed::from(tsc.output().unwrap()).success(), "");
}

#[test]
#[ignore = "needs Rust for Wasm"]
fn a_new_rust_project_works() {
    let sandbox = a_new_project_works("rust", "src/lib.rs");
    sandbox
        .put("a.pdf", Pdf::of((1..20).map(|page| line(50, 700, &format!("page {page}")))).bytes());
    assert_eq!(sandbox.call("last_page", json!({ "text": "a.pdf" })).unwrap(), "page 13");
    assert_traced(&sandbox, "my_words::crash", "src/lib.rs:");
}

#[test]
#[ignore = "needs clang for WASI"]
fn a_new_c_project_works() {
    assert_traced(&a_new_project_works("c", "main.c"), "crash", "main.c:");
}

#[test]
fn a_new_python_project_works() {
    assert_traced(&a_new_project_works("python", "app.py"), "crash", "app.py:");
}

#[test]
#[ignore = "needs Node, and fetches jco"]
fn a_new_javascript_project_works() {
    a_new_project_works("js", "plugin.js");
}

#[test]
#[ignore = "needs Go"]
fn a_new_go_project_works() {
    a_new_project_works("go", "main.go");
}

#[test]
#[ignore = "needs Go"]
fn the_go_formatter_passes_its_cases() {
    let printed = in_project(&Sandbox::new(), &repository().join("plugins/go-format"), &["test"]);
    assert!(printed.success().ends_with("3 of 3 passed.\n"));
}

#[test]
#[ignore = "needs Rust for Wasm, and TypeScript"]
fn the_csv_profiler_works() {
    let sandbox =
        example("csv-profiler", &[("a.tsv", "n\tcity\r\n1\tOslo\r\n4\tOslo\r\n\t\"A\tB\"\r\n")]);
    let columns = json!([
        { "name": "n", "type": "integer", "empty": 1, "distinct": 2, "min": 1, "max": 4, "mean": 2.5, "commonest": [] },
        { "name": "city", "type": "text", "empty": 0, "distinct": 2, "min": null, "max": null, "mean": null, "commonest": [["Oslo", 2]] },
    ]);
    let profile = sandbox.value("(await actions.run('csv_profile', { path: 'a.tsv' })).output");
    assert_eq!(
        profile,
        json!({ "delimiter": "\t", "rows": 3, "ragged_rows": 0, "columns": columns })
    );
    assert_eq!(
        sandbox.call("csv_profile", json!({ "path": "a.tsv" })).unwrap()["columns"][1],
        columns[1]
    );
    assert_typed(
        &sandbox,
        "csv_profile",
        "{ path: 'a' }",
        "columns[0].commonest[0][1] satisfies number",
    );
}

#[test]
#[ignore = "needs clang for WASI, and TypeScript"]
fn the_line_counter_works() {
    let files = [
        ("a.c", "1\r\n \r\n3"),
        ("d.x/b.c", "1\n"),
        ("d.x/.rc", "\n"),
        ("e.png", "\0"),
        ("f.md", "1"),
    ];
    let sandbox = example("line-counter", &files);
    let extensions = json!([
        { "extension": "c", "files": 2, "lines": 4, "blank": 1 },
        { "extension": "", "files": 1, "lines": 1, "blank": 1 },
    ]);
    let counted = call(&sandbox, "count_lines", json!({ "exclude": ["*.txt", "*.md"] }));
    assert_eq!(counted, json!({ "extensions": extensions, "skipped": 1 }));
    assert_typed(
        &sandbox,
        "count_lines",
        "{ exclude: ['a'] }",
        "extensions[0].lines satisfies number",
    );
}

#[test]
#[ignore = "needs Python and TypeScript, and fetches markdown-it-py"]
fn the_link_checker_works_and_our_docs_pass_it() {
    let index = "# Top\n\n[ok](<d/a b.md#the-é-part-1>) [up](#top) [folder](d/) [web](https://example.com)\n\
                 ![gone](x.png) `[code](y)` [dep](node_modules/m.js)\n\n[lost][r]\n\n[r]: d/a%20b.md#none\n";
    let files = [
        ("index.md", index),
        ("d/a b.md", "# The é part\n## The `é` part!\n"),
        ("node_modules/m.js", ""),
    ];
    let sandbox = example("link-checker", &files);
    let broken = json!([
        { "path": "index.md", "line": 4, "link": "x.png", "problem": "no such file" },
        { "path": "index.md", "line": 6, "link": "d/a b.md#none", "problem": "no such heading" },
    ]);
    assert_eq!(call(&sandbox, "check_links", json!({})), json!({ "checked": 6, "broken": broken }));
    let docs = [r#"{"glob": "{README,docs/*}.md"}"#, "--workspace", repository().to_str().unwrap()];
    assert_eq!(
        sandbox.turnbox(&[&["call", "check_links"][..], &docs].concat()).json()["broken"],
        json!([])
    );
    assert_typed(&sandbox, "check_links", "{}", "broken[0].line satisfies number");
}

#[test]
#[ignore = "needs Node and TypeScript, and fetches jco"]
fn the_schema_validator_works() {
    let schema = r#"{"properties": {"ports": {"items": {"type": "integer"}}}}"#;
    let files = [
        ("schema.json", schema),
        ("a.json", r#"{"ports": [1, "2"]}"#),
        ("b.json", "\u{feff}{}"),
        ("c.json", "{"),
    ];
    let sandbox = example("schema-validator", &files);
    let report =
        call(&sandbox, "validate_json", json!({ "schema": "schema.json", "files": "*.json" }));
    let places: Vec<_> = report["problems"]
        .as_array()
        .unwrap()
        .iter()
        .map(|each| [&each["path"], &each["at"]])
        .collect();
    assert_eq!(
        json!([report["checked"], report["invalid"], places]),
        json!([3, 2, [["a.json", "/ports/1"], ["c.json", ""]]])
    );
    assert_typed(
        &sandbox,
        "validate_json",
        "{ schema: {}, files: 'a' }",
        "problems[0].at satisfies string",
    );
}

#[test]
fn a_missing_compiler_is_named_with_how_to_install_it() {
    let sandbox = Sandbox::new();
    for (language, words) in [
        ("rust", "rustup"),
        ("c", "apt install clang"),
        ("python", "python3-venv"),
        ("js", "nodejs"),
        ("go", "go.dev"),
    ] {
        sandbox.turnbox(&["plugin", "new", language, "--lang", language]).success();
        sandbox.put(format!("{language}/requirements.txt"), "six");
        let mut build = sandbox.program(BINARY);
        build.args(["plugin", "build", language]).env("PATH", "/nonexistent");
        let printed =
            Printed::from(build.env_remove("RUSTC").env_remove("WASI_SDK_PATH").output().unwrap());
        assert!(printed.status == Some(1) && printed.stderr.contains(words), "{printed:?}");
    }
}

#[test]
fn a_new_project_needs_a_plain_name_and_replaces_nothing() {
    let sandbox = Sandbox::new().with([("taken/main.c", "mine")]);
    assert_eq!(sandbox.turnbox(&["plugin", "new", "2 words"]).status, Some(2));
    assert_eq!(sandbox.turnbox(&["plugin", "new", "taken", "--lang", "c"]).status, Some(1));
    assert_eq!(fs::read_dir(sandbox.path("taken")).unwrap().count(), 1);
    assert_eq!(sandbox.turnbox(&["plugin", "build"]).status, Some(2));
}

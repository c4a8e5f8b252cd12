//! In each language: a new project, and a real plugin, are built from source and called.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};
use turnbox::Access;
use turnbox::ErrorCode::{NotFound, PluginError};

use crate::documents::{Pdf, line};
use crate::sandbox::{BINARY, Printed, Sandbox, assert_says, repository, wait};

/// A program that finds the toolchain for Wasm, where `cargo xtask test` says it is.
fn equipped(sandbox: &Sandbox, program: &str, folder: &Path) -> Command {
    let mut command = sandbox.program(program);
    let paths = ["GUEST_TOOLCHAIN", "PATH"].map(|name| env::var(name).unwrap_or_default());
    // Kept from one run to the next, and shared by the projects.
    let target = concat!(env!("CARGO_TARGET_TMPDIR"), "/plugins");
    command.env("PATH", paths.join(":")).env("CARGO_TARGET_DIR", target).current_dir(folder);
    command
}

fn install(sandbox: &Sandbox, project: &Path, is_rust: bool) {
    let mut build =
        if is_rust { equipped(sandbox, BINARY, project) } else { sandbox.program(BINARY) };
    Printed::from(build.current_dir(project).args(["plugin", "build"]).output().unwrap()).success();
    sandbox.turnbox(&["plugin", "add", "--yes", project.to_str().unwrap()]).success();
}

/// Calls a tool directly and from a script, which must agree.
fn call(sandbox: &Sandbox, tool: &str, input: Value) -> Value {
    let output = sandbox.call(tool, input.clone()).unwrap();
    assert_eq!(sandbox.value(&format!("(await actions.run('{tool}', {input})).output")), output);
    output
}

/// Starts a project, and puts `more` before `place` in its tool. That must crash on an empty path,
/// and fail with the output of `expr 40 + 2` on the path `run`.
fn a_new_project_works(language: &str, source: &str, (place, more): (&str, &str)) -> Sandbox {
    let sandbox = Sandbox::new().with([("é.txt", "\u{feff}one two\r\nthree")]);
    sandbox.turnbox(&["plugin", "new", "../odd folder/my-words", "--lang", language]).success();
    let source = format!("../odd folder/my-words/{source}");
    assert!(sandbox.text(&source).contains(place));
    let changed = sandbox.text(&source).replace(place, &format!("{more}{place}"));
    let changed = changed
        .replace(r#""read""#, r#""read", "shell""#)
        .replace("plugin, workspace }", "plugin, runCommand, workspace }");
    sandbox.put(&source, changed.replace("import Plugin, ", "import Plugin, run_command, "));
    install(&sandbox, &sandbox.path("../odd folder/my-words"), language == "rust");

    let turn = sandbox.turn(Access::Full);
    let count = |path| wait(turn.call("my_words_count", json!({ "path": path })));
    assert_eq!(count("é.txt").unwrap(), json!({ "words": 3 }));
    assert_says(&count("none.txt").unwrap_err(), NotFound, "none.txt");
    assert_says(&count("").unwrap_err(), PluginError, "no path");
    assert_says(&count("run").unwrap_err(), PluginError, "42");
    sandbox
}

fn example(name: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new().with(files.iter().copied());
    install(&sandbox, &repository().join("plugins").join(name), name == "csv-profiler");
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
    let more = r#"assert!(!input.path.is_empty(), "no path");
        if input.path == "run" { Err(turnbox_guest::shell::run("expr 40 + 2")?.stdout)? }
        if input.path == "a.pdf" { Err(turnbox_guest::document::pages("a.pdf", 1..=13)?.remove(12).text)? }"#;
    let sandbox = a_new_project_works("rust", "src/lib.rs", ("    let text =", more));
    sandbox
        .put("a.pdf", Pdf::of((1..20).map(|page| line(50, 700, &format!("page {page}")))).bytes());
    let read = wait(sandbox.turn(Access::Full).call("my_words_count", json!({ "path": "a.pdf" })));
    assert_says(&read.unwrap_err(), PluginError, "page 13");
}

#[test]
#[ignore = "needs clang for WASI"]
fn a_new_c_project_works() {
    let more = r#"int puts(const char *); if (!path.len) puts("no path"), __builtin_trap();
        turnbox_host_shell_request_t request = {.command = tb_string(NULL, "expr 40 + 2")};
        turnbox_host_shell_own_pending_t call;
        turnbox_host_shell_outcome_t ran;
        if (path.len == 3 && turnbox_host_shell_start(&request, &call, error)) {
            while (!turnbox_host_types_method_pending_has_ended(turnbox_host_types_borrow_pending(call))) continue;
            return turnbox_host_shell_finish(call, &ran, error) && tb_fail(error, "", "%.2s", ran.stdout_.ptr);
        }"#;
    a_new_project_works("c", "main.c", ("    if (!turnbox_host", more));
}

#[test]
#[ignore = "needs Python, and fetches componentize-py"]
fn a_new_python_project_works() {
    let more =
        "    assert path, 'no path'\n    assert path != 'run', run_command('expr 40 + 2').stdout\n";
    a_new_project_works("python", "app.py", ("    return {", more));
}

#[test]
#[ignore = "needs Node, and fetches jco"]
fn a_new_javascript_project_works() {
    let more = "path.length < 4 ? Promise.reject(path ? runCommand('expr 40 + 2').stdout : new Error('no path')) : ";
    a_new_project_works("js", "plugin.js", ("({ words: w", more));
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
#[ignore = "needs Python and TypeScript, and fetches componentize-py"]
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
    ] {
        sandbox.turnbox(&["plugin", "new", language, "--lang", language]).success();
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

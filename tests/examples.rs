//! Everything in `examples/` runs, and does what it says.

use serde_json::json;

use crate::sandbox::{BINARY, Printed, Sandbox, repository};

fn example(name: &str) -> String {
    repository().join("examples").join(name).to_str().unwrap().to_owned()
}

#[test]
fn the_census_counts_and_writes_its_table() {
    let sandbox = Sandbox::new().with([
        ("a.rs", "1\n2\n"),
        ("src/b.rs", "1\n"),
        ("c.py", "1\n"),
        ("node_modules/d.js", "1\n"),
    ]);
    assert_eq!(
        sandbox.turnbox(&["run", &example("census.ts")]).success(),
        "Counted 3 files into census.md.\n"
    );
    assert!(sandbox.text("census.md").ends_with("| Rust | 2 | 3 |\n| Python | 1 | 1 |\n"));
}

#[test]
fn the_rename_changes_whole_words_only() {
    let sandbox =
        Sandbox::new().with([("a.js", "get(); getAll(); $get; get\r\n"), ("b.js", "getAll")]);
    let printed = sandbox.turnbox(&[
        "run",
        &example("rename-symbol.ts"),
        "--input",
        r#"{"from": "get", "to": "$&"}"#,
    ]);
    assert_eq!(printed.json(), json!({ "a.js": 2 }));
    assert_eq!(sandbox.text("a.js"), "$&(); getAll(); $get; $&\r\n");
}

#[test]
fn the_link_checker_finds_broken_links_and_our_docs_have_none() {
    let sandbox = Sandbox::new().with([(
        "d/a b.md",
        "[up](../d/) [self](a%20b.md#x)\n[web](https://example.com) [gone](x.md)",
    )]);
    let check = |folder: &str| {
        sandbox
            .turnbox(&[
                "run",
                &example("broken-links.js"),
                "--access",
                "read-only",
                "--workspace",
                folder,
            ])
            .json()
    };
    assert_eq!(check("."), json!(["d/a b.md:2: x.md"]));
    assert_eq!(check(repository().to_str().unwrap()), json!([]));
}

#[test]
fn the_embedding_runs() {
    let sandbox = Sandbox::new().with([("a.md", "one two three")]);
    // `cargo test` builds the examples beside the binary.
    let embed = std::path::Path::new(BINARY).with_file_name("examples/embed");
    assert_eq!(
        Printed::from(sandbox.program(embed).output().unwrap()).json(),
        json!({ "a.md": 3 })
    );
}

#[test]
#[ignore = "needs TypeScript"]
fn the_examples_type_check_against_turnbox_types() {
    let sandbox = Sandbox::new().with([("package.json", r#"{"type": "module"}"#)]);
    sandbox.put("sdk.d.ts", sandbox.turnbox(&["types"]).success());
    let typed = "const r = await actions.run('workspace_read', { path: 'a' });
                 if (r.status === 'succeeded') r.output.total_lines satisfies number;
                 // @ts-expect-error: a tool's input is checked
                 await actions.run('workspace_read', { file: 'a' });";
    sandbox.put("typed.ts", format!("import {{ actions }} from '@arg/sdk';\n{typed}"));
    let mut tsc = sandbox.program(repository().join("node_modules/.bin/tsc"));
    tsc.args([
        "--strict",
        "--noEmit",
        "--checkJs",
        "--target",
        "esnext",
        "--module",
        "nodenext",
        "sdk.d.ts",
        "typed.ts",
    ]);
    for name in ["census.ts", "rename-symbol.ts", "broken-links.js"] {
        sandbox.put(name, std::fs::read(example(name)).unwrap());
        tsc.arg(name);
    }
    assert_eq!(Printed::from(tsc.output().unwrap()).success(), "");
}

//! Searching, globs and numbered lines.

use serde_json::{Value, json};
use turnbox::ErrorCode::BadRequest;

use crate::sandbox::{Sandbox, assert_says};

fn search(sandbox: &Sandbox, input: Value) -> Value {
    sandbox.call("search_files", input).unwrap()
}

#[test]
fn each_match_has_its_whole_context_on_any_page() {
    let lines: Vec<_> = (1..=30)
        .map(|n| if [1, 2, 5, 20, 30].contains(&n) { format!("hit {n}") } else { n.to_string() })
        .collect();
    let sandbox = Sandbox::new().with([("a", lines.join("\r\n"))]);
    for context in [1, 2, 7] {
        for (offset, at) in [0_usize, 1, 4, 19, 29].into_iter().enumerate() {
            let page = search(
                &sandbox,
                json!({ "pattern": "hit", "context": context, "offset": offset, "limit": 1 }),
            );
            let around =
                |side: &str| page["matches"][0][side].as_array().cloned().unwrap_or_default();
            let expected = [
                &lines[at.saturating_sub(context)..at],
                &lines[at + 1..lines.len().min(at + 1 + context)],
            ];
            assert_eq!(json!([around("before"), around("after")]), json!(expected), "{page}");
        }
    }
    let refusal =
        sandbox.call("search_files", json!({ "pattern": "a", "context": 51 })).unwrap_err();
    assert_says(&refusal, BadRequest, "50");
}

#[test]
fn a_search_gives_only_files_or_spans_lines() {
    let sandbox = Sandbox::new().with([
        ("a", "x\nfn one(\n  y\n) {\nz\n"),
        ("b", "fn one(\r\n  y\r\n) {\r\n"),
        ("c", "fn\nfn\n"),
    ]);
    let page =
        search(&sandbox, json!({ "pattern": "fn", "files_only": true, "offset": 1, "limit": 1 }));
    assert_eq!((&page["files"], &page["next_offset"]), (&json!(["b"]), &json!(2)));

    let text = "fn one(\n  y\n) {";
    let expected = json!([{ "path": "a", "line": 2, "before": ["x"], "text": text, "after": ["z"] }, { "path": "b", "line": 1, "text": text }]);
    assert_eq!(
        search(&sandbox, json!({ "pattern": r"one\(\n[^)]*\)", "multiline": true, "context": 1 }))
            ["matches"],
        expected
    );
    sandbox.put("d", "ab\n".repeat(60));
    let long = search(&sandbox, json!({ "pattern": r"ab\n", "multiline": true, "offset": 1 }));
    assert_eq!(
        long["matches"],
        json!([{ "path": "d", "line": 51, "text": (["ab"; 10].join("\n")) }])
    );
    let literal = json!({ "query": "ONE(\r\n  y\n)", "multiline": true, "context": 1 });
    assert_eq!(sandbox.call("workspace_search", literal).unwrap()["matches"], expected);
    assert_says(
        &sandbox.call("workspace_search", json!({ "query": "a\nb" })).unwrap_err(),
        BadRequest,
        "multiline",
    );
}

#[test]
fn ignored_folders_are_skipped_and_named_unless_they_are_asked_for() {
    let files = [
        "app/gen/a.py",
        "app/out/a.py",
        "build/lib/out/a.py",
        "gen/a.py",
        "src/a.log.py",
        "src/out/a.py",
    ];
    let sandbox = Sandbox::new().with(files.map(|name| (name, "needle"))).with([
        (".gitignore", "\u{feff}/build/\r\nout\r\n*.log.py\r\n"),
        ("app/.gitignore", "gen/\n!out/\n"),
    ]);
    for (path, glob, ignored, found, skipped) in [
        ("", "**/*.py", false, &[1, 3, 4][..], &["app/gen", "build", "src/out"][..]),
        ("", "**/*.py", true, &[0, 1, 2, 3, 4, 5], &[]),
        ("src", "**/*.py", false, &[4], &["src/out"]),
        ("build", "**/*.py", false, &[2], &[]),
        ("build/lib", "**/*.py", false, &[2], &[]),
        ("", "**/build/**/*.py", false, &[2], &["app/gen", "src/out"]),
    ] {
        let expected = json!([Vec::from_iter(found.iter().map(|&at| files[at])), skipped]);
        let page = search(
            &sandbox,
            json!({ "pattern": "needle", "path": path, "glob": glob, "ignored": ignored, "files_only": true }),
        );
        assert_eq!(json!([page["files"], page["skipped"]]), expected, "{path} {glob}");
        let page = sandbox
            .call("workspace_glob", json!({ "pattern": glob, "path": path, "ignored": ignored }))
            .unwrap();
        assert_eq!(json!([page["paths"], page["skipped"]]), expected, "{path} {glob}");
    }
    let page = sandbox
        .call("workspace_glob", json!({ "pattern": "**/*.py", "offset": 1, "limit": 1 }))
        .unwrap();
    assert_eq!((&page["paths"], &page["next_offset"]), (&json!(["gen/a.py"]), &json!(2)));
    assert_eq!(
        sandbox.value("[(await fs.search('needle')).length, (await fs.glob('**/*.py')).length]"),
        json!([6, 6])
    );
}

#[test]
fn a_read_numbers_its_lines() {
    let sandbox = Sandbox::new().with([("a", "one\ntwo\r\n\nfour")]);
    let slice = sandbox
        .call("workspace_read", json!({ "path": "a", "start_line": 2, "line_numbers": true }));
    assert_eq!(slice.unwrap()["text"], "2\ttwo\r\n3\t\n4\tfour");
}

#[test]
fn a_line_of_gitignore_with_endless_braces_is_passed_over() {
    let rules = format!("{}a{}\nout\n", "{".repeat(50_000), "}".repeat(50_000));
    let sandbox = Sandbox::new().with([(".gitignore", &*rules), ("out/a", "needle")]);
    assert_eq!(search(&sandbox, json!({ "pattern": "needle" }))["skipped"], json!(["out"]));
}

//! Globs and searches.

use serde_json::{Value, json};
use turnbox::{Access, ErrorCode};
use turnbox_core::os::name_to_text;

use crate::sandbox::{Sandbox, assert_says, wait};

fn project() -> Sandbox {
    let paths = [
        ".github/ci.yml",
        "a.js",
        "a-b.js",
        "a/b.js",
        "a/b.ts",
        "a/deep/c.js",
        "app/[id].js",
        "dist/out.js",
        "src/target/t.js",
        ".git/x.js",
        "node_modules/m/i.js",
        "a/node_modules/n.js",
        "env/pyvenv.cfg",
        "env/e.js",
        "target/CACHEDIR.TAG",
        "target/t.js",
    ];
    Sandbox::new().with(paths.map(|path| (path, "Needle.\n")))
}

#[test]
fn globs_match_as_people_expect() {
    let sandbox = project();
    for (arguments, expected) in [
        ("'**/*.js'", "a-b.js a.js a/b.js a/deep/c.js app/[id].js dist/out.js src/target/t.js"),
        ("'*.js'", "a-b.js a.js"),
        ("'./a/?.{js,ts}'", "a/b.js a/b.ts"),
        ("'/a/[a-b].js'", "a/b.js"),
        ("'**/*.yml'", ".github/ci.yml"),
        (r"'app/\\[id\\].js'", "app/[id].js"),
        ("'a.js'", "a.js"),
        ("'a/*/'", "a/deep"),
        ("'missing/*'", ""),
        ("'**/*.js', { cwd: 'a' }", "a/b.js a/deep/c.js"),
        ("'**/*.js', { exclude: ['dist', 'a/**', 'a*.js', 'app/', '**/target/*'] }", ""),
        ("'**/*.js', { cwd: 'a', exclude: 'deep' }", "a/b.js"),
        ("'node_modules/**/*.js'", "node_modules/m/i.js"),
        ("'**/node_modules/**/*.js'", "a/node_modules/n.js node_modules/m/i.js"),
        ("'{target,env}/*.js'", "env/e.js target/t.js"),
    ] {
        assert_eq!(
            sandbox.value(&format!("(await fs.glob({arguments})).join(' ')")),
            expected,
            "{arguments}"
        );
    }
    assert_says(&sandbox.error("fs.glob('a[')"), ErrorCode::BadRequest, "backslash");
}

#[test]
fn a_search_is_literal_and_any_case_unless_told_otherwise() {
    let sandbox = Sandbox::new().with([
        ("a.txt", &b"x\r\nA.C\r\nabc\r\n\xC3\x89T\xC3\x89"[..]),
        ("b.md", b"a.c"),
        ("bin", b"a.c\0\x01\x02"),
    ]);
    for (arguments, expected) in [
        ("'a.c'", "a.txt:2:A.C b.md:1:a.c"),
        ("'été'", "a.txt:4:ÉTÉ"),
        ("'a.c', { caseSensitive: true }", "b.md:1:a.c"),
        ("'^a.c$', { regex: true, include: '*.txt' }", "a.txt:2:A.C a.txt:3:abc"),
        ("/^a.c$/", "a.txt:3:abc b.md:1:a.c"),
        ("'a.c', { include: '!*.txt' }", "b.md:1:a.c"),
    ] {
        let script = format!(
            "(await fs.search({arguments})).map((h) => `${{h.path}}:${{h.line}}:${{h.text}}`).join(' ')"
        );
        assert_eq!(sandbox.value(&script), expected, "{arguments}");
    }
    assert_says(
        &sandbox.error("fs.search('(?<=a)', { regex: true })"),
        ErrorCode::BadRequest,
        "look-around",
    );
    assert_says(&sandbox.error("fs.search('')"), ErrorCode::BadRequest, "for 1 to");
}

fn paths(page: &Value) -> Vec<&str> {
    page["matches"].as_array().unwrap().iter().map(|hit| hit["path"].as_str().unwrap()).collect()
}

#[test]
fn the_search_tools_say_what_they_skipped_and_search_it_when_asked() {
    let sandbox = project();
    let page =
        sandbox.call("workspace_search", json!({ "query": "NEEDLE.", "glob": "*.ts" })).unwrap();
    assert_eq!(paths(&page), ["a/b.ts"]);
    assert_eq!(page["skipped"], json!([".git", "a/node_modules", "env", "node_modules", "target"]));
    assert_eq!(page["partial"], false);
    let page =
        sandbox.call("search_files", json!({ "pattern": "^Ne+", "path": "node_modules" })).unwrap();
    assert_eq!(paths(&page), ["node_modules/m/i.js"]);
    assert_eq!(
        sandbox.call("search_files", json!({ "pattern": "needle" })).unwrap()["matches"],
        json!([])
    );
}

#[test]
fn outside_the_workspace_results_have_full_paths() {
    let sandbox = Sandbox::new().with([("../other/a", "x"), ("../other/.git/b", "x")]);
    let other = sandbox.path("../other");
    let page = wait(
        sandbox.turn(Access::Full).call("workspace_search", json!({ "query": "x", "path": other })),
    )
    .unwrap();
    assert_eq!(
        (&page["matches"][0]["path"], &page["skipped"]),
        (&json!(name_to_text(other.join("a"))), &json!([name_to_text(other.join(".git"))]))
    );
}

#[test]
fn pages_of_a_search_give_each_match_once_and_in_order() {
    let mut names: Vec<_> =
        (0..2500).map(|n| format!("{}{}{n}", n % 7, ["/", "-", "x"][n % 3])).collect();
    let sandbox = Sandbox::new().with(names.iter().map(|name| (name, "hit\n")));
    names.sort();
    let (mut found, mut offset) = (Vec::new(), json!(0));
    while !offset.is_null() {
        let page = sandbox
            .call("workspace_search", json!({ "query": "hit", "offset": offset, "limit": 700 }))
            .unwrap();
        found.extend(paths(&page).into_iter().map(str::to_owned));
        offset = page["next_offset"].clone();
    }
    assert_eq!(found, names);
}

#[test]
fn a_long_line_is_cut_around_its_match_in_a_tool_and_whole_in_the_sdk() {
    let sandbox = Sandbox::new().with([("min.js", format!("{0}needle{0}", "é".repeat(5000)))]);
    let page = sandbox.call("workspace_search", json!({ "query": "needle" })).unwrap();
    let text = page["matches"][0]["text"].as_str().unwrap();
    assert!(
        text.len() < 500
            && text.starts_with("…é")
            && text.contains("éneedleé")
            && text.ends_with("é…"),
        "{text}"
    );
    assert_eq!(sandbox.value("(await fs.search('needle'))[0].text.length"), 10_006);
}

#[test]
fn a_search_that_runs_out_of_time_says_so() {
    let sandbox = Sandbox::limited(|limits| limits.search_timeout = std::time::Duration::ZERO)
        .with([("d/a", "x")]);
    assert_eq!(sandbox.call("workspace_search", json!({ "query": "x" })).unwrap()["partial"], true);
    for call in ["fs.search('x')", "fs.glob('**')"] {
        assert_eq!(sandbox.error(call).code, ErrorCode::TooLarge);
    }
}

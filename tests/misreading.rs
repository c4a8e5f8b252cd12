//! Names, files and input as people and models really write them.

use serde_json::json;
use turnbox::ErrorCode::{BadRequest, BinaryFile, Conflict, InvalidDocument, NotFound};

use crate::documents::{Pdf, line};
use crate::sandbox::{Sandbox, assert_says};

#[test]
fn a_search_finds_it_or_names_where_it_could_not_look() {
    let sandbox = Sandbox::new().with([
        ("hole.log", [vec![0; 3 << 20], "Müller\n".into()].concat()),
        ("old.csv", b"name\nM\xfcller\n".into()),
        ("wide.txt", "Müller\n".encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("a.pdf", Pdf::of([line(50, 700, "M\\374ller")]).bytes()),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\r".into()),
        ("../away/a.txt", "Müller".into()),
    ]);
    sandbox.link("linked", "../away");
    let search = |input| sandbox.call("workspace_search", input).unwrap();
    let page = search(json!({ "query": "Müller" }));
    assert_eq!(page["matches"].as_array().unwrap().len(), 1);
    assert_eq!(page["skipped"], json!(["a.pdf", "linked", "old.csv", "wide.txt"]));
    assert!(page["warning"].as_str().unwrap().contains("`encoding`: old.csv, wide.txt."));

    let page = search(json!({ "query": "ller", "path": "old.csv" }));
    assert!(page["skipped"] == json!([]) && page["warning"].is_string(), "{page}");
    for (path, encoding) in [("old.csv", "latin1"), ("wide.txt", "utf-16le")] {
        let page = search(json!({ "query": "Müller", "path": path, "encoding": encoding }));
        assert_eq!(page["matches"][0]["text"], "Müller");
    }
    assert!(sandbox.run("fs.search('Müller')").warnings[0].contains("old.csv"));
    sandbox.put("real/b.txt", "Mu\u{308}ller");
    assert_eq!(search(json!({ "query": "müller", "path": "real" }))["matches"][0]["line"], 1);
    sandbox.link("alias", "real");
    assert!(sandbox.run("fs.glob('*/*.txt')").warnings[0].ends_with(": alias, linked."));
    assert!(sandbox.run("fs.glob('**/*.txt')").warnings[0].ends_with(": linked."));
}

#[test]
fn text_that_passes_for_binary_is_searched_or_named() {
    let japanese = "これは日本語です。東京都の住所一覧 needle\r\n".encode_utf16();
    let sandbox = Sandbox::new().with([
        ("cars.csv", b"BMW;needle, and more than a header's length\n\0\0\n".into()),
        ("fix.log", b"8=FIX.4.2\x0135=A\x0158=needle\x01\n\0\0".into()),
        ("wide.txt", japanese.flat_map(u16::to_le_bytes).collect()),
        ("flash.img", [vec![0; 1 << 17], vec![0xFF; 1 << 20]].concat()),
    ]);
    let page = sandbox.call("workspace_search", json!({ "query": "needle" })).unwrap();
    assert_eq!(page["matches"][0]["path"], "cars.csv");
    assert_eq!(page["skipped"], json!(["fix.log", "flash.img", "wide.txt"]));
}

#[test]
fn the_sdk_leaves_the_last_match_alone() {
    let script = "'a42'.replace(/(4)/, ''); path.basename('a/b/'); RegExp.$1";
    assert_eq!(
        Sandbox::new().run_exactly(format!("import {{ path }} from '@arg/sdk'; {script}")).value,
        "4"
    );
}

#[test]
fn a_glob_matches_what_its_writer_meant() {
    let names = [
        "app/[lang]/a.tsx",
        "app/[post-id]/b.ts",
        "app/[[...slug]]/c.js",
        "{{name}}/d.py",
        "lib/venv/e.py",
        "src/target/debug/f.rs",
        "cafe\u{301}.md",
        "thé.md",
        "g (1), h.c",
    ];
    let sandbox = Sandbox::new().with(names.map(|name| (name, "x")));
    for (glob, wanted) in [
        ("app/[lang]/*.[jt]sx", &[0][..]),
        ("app/[post-id]/*", &[1]),
        ("app/[[...slug]]/*", &[2]),
        ("{{name}}/*.{py}", &[3]),
        ("**/*.@(js|ts)", &[2, 1]),
        ("**/*.ts?(x)", &[0, 1]),
        ("**/*.rs, **/*.py", &[4, 5, 3]),
        ("**/*.(js|ts)", &[2, 1]),
        ("th*,absent", &[7]),
        ("café.*", &[6]),
        ("th?.md", &[7]),
        ("th[éè].md", &[7]),
        ("*(1), h*", &[8]),
    ] {
        let wanted: Vec<_> = wanted.iter().map(|&at| names[at]).collect();
        assert_eq!(sandbox.value(&format!("fs.glob({glob:?})")), json!(wanted), "{glob}");
    }
    assert_eq!(sandbox.value("(await fs.search('x', { include: '*.py,*.rs' })).length"), 3);
    assert_eq!(sandbox.value("(await fs.search('x', { include: '!*.py,!app' })).length"), 4);
    for glob in ["x/!(a).js", "f{1..3}", "f[[:digit:]]", "[à-ü]*"] {
        assert_says(&sandbox.error(&format!("fs.glob('{glob}')")), BadRequest, "cannot have");
    }
}

#[test]
fn a_name_is_found_in_either_unicode_form_and_a_near_miss_is_explained() {
    let sandbox =
        Sandbox::new().with([("re\u{301}s/e\u{301}.txt", "cv"), ("10\u{202f}AM/a.png", "")]);
    sandbox.value("await fs.write('rés/é.txt', await fs.read('rés/é.txt') + '!')");
    assert_eq!(sandbox.text("re\u{301}s/e\u{301}.txt"), "cv!");
    assert_eq!(sandbox.value("(await fs.glob('rés/*')).length"), 1);
    assert_says(&sandbox.error("fs.read('10 AM/a.png')"), NotFound, "U+202F (a narrow no-break");

    let before = sandbox.tree();
    let moved = sandbox.run("await fs.move('re\\u0301s', 'rés')");
    assert!(sandbox.has("rés") && !sandbox.has("re\u{301}s"));
    sandbox.call("workspace_undo", json!({ "change_id": moved.changes[0].change_id })).unwrap();
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn an_edit_that_misses_names_the_character_that_differs() {
    let sandbox = Sandbox::new().with([("p.md", "# Plan\nIt costs 10\u{a0}EUR a month.\n")]);
    assert_says(&sandbox.error("fs.edit('p.md', '10 EUR', '')"), Conflict, "U+00A0");
}

#[test]
fn any_prefixes_of_gits_are_dropped() {
    let sandbox = Sandbox::new().with([("old", "1\n"), ("kept", "1\n")]);
    let patch = "diff --git c/old i/old\ndeleted file mode 100644\n--- c/old\n+++ /dev/null\n@@ -1 +0,0 @@\n-1\n\
        diff --git o/kept w/kept\n--- o/kept\n+++ w/kept\n@@ -1 +1 @@\n-1\n+2\n\
        diff --git i/new w/new\nnew file mode 100644\n--- /dev/null\n+++ w/new\n@@ -0,0 +1 @@\n+3\n\
        diff --git b/own b/own\nnew file mode 100644\n--- /dev/null\n+++ b/own\n@@ -0,0 +1 @@\n+4\n";
    sandbox.call("apply_patch", json!({ "patch": patch })).unwrap();
    assert_eq!(sandbox.value("fs.glob('**')"), json!(["b/own", "kept", "new"]));

    let bare = "--- /dev/null\n+++ i/w/more\n@@ -0,0 +1 @@\n+5\n--- c/new\n+++ i/new\n@@ -1 +1 @@\n-3\n+6\n";
    sandbox.call("apply_patch", json!({ "patch": bare })).unwrap();
    assert_eq!(sandbox.text("w/more") + &sandbox.text("new"), "5\n6\n");
}

#[test]
fn input_is_taken_as_models_send_it() {
    let sandbox = Sandbox::new().with([("a", "1\n2\n2\n")]);
    let read = json!({ "path": "a", "start_line": "2", "max_lines": 1.0 });
    assert_eq!(sandbox.call("workspace_read", read).unwrap()["text"], "2\n");
    let edit =
        json!({ "path": "a", "old_string": "2", "new_string": "true", "replace_all": "true" });
    sandbox.call("workspace_edit", edit).unwrap();
    assert_eq!(sandbox.text("a"), "1\ntrue\ntrue\n");
    let script = json!({ "code": "input", "input": "2", "mode": null });
    assert_eq!(sandbox.call("run_code", script).unwrap()["value"], "2");
}

#[test]
fn json_with_comments_is_read_and_keeps_them() {
    let text = "{\r\n  // for the browser\r\n  \"target\": \"es5\", /* old */\r\n  \"url\": \"http://a\",\r\n}\r\n";
    let sandbox = Sandbox::new().with([("t.json", text), ("bad.json", "// a\n{\n  \"a\": x\n}")]);
    sandbox
        .value("await fs.writeJSON('t.json', { ...await fs.readJSON('t.json'), target: 'es6' })");
    assert_eq!(sandbox.text("t.json"), text.replace("es5", "es6"));
    assert_says(&sandbox.error("fs.readJSON('bad.json')"), BadRequest, "line 3");
}

#[test]
fn a_file_that_is_not_text_is_called_what_it_is() {
    let sheet = [&b"PK\x03\x04"[..], &[0; 26], b"xl/workbook.xml"].concat();
    let sandbox =
        Sandbox::new().with([("a.pdf", b"%PDF-1.4\n%\xe2\xe3".into()), ("a.xlsx", sheet)]);
    assert_says(&sandbox.error("fs.read('a.pdf')"), BinaryFile, "is a PDF");
    assert_says(&sandbox.error("fs.read('a.xlsx')"), BinaryFile, "a spreadsheet");
    let error = sandbox.call("workspace_document_read", json!({ "path": "a.xlsx" })).unwrap_err();
    assert_says(&error, InvalidDocument, "damaged");
}

#[test]
fn a_script_that_leaves_its_work_undone_is_warned() {
    let sandbox = Sandbox::new();
    let warnings = |code: &str| sandbox.run_exactly(code).warnings.join(" ");
    assert!(warnings("setTimeout(() => {}, 9999); return 1").contains("timers"));
    assert!(warnings("function a() {}\nconst b = () => a()").contains("calls nothing"));
    assert_eq!(warnings("clearTimeout(setTimeout(() => {}, 9)); function a() {}\na()"), "");
}

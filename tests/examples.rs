//! Everything in `examples/` runs, and does what it says.

use serde_json::{Value, json};

use crate::sandbox::{BINARY, Printed, Sandbox, repository};

fn example(name: &str) -> String {
    repository().join("examples").join(name).to_str().unwrap().to_owned()
}

/// An example, and the same in Python.
fn twins(name: &str) -> [String; 2] {
    [example(name), example(&format!("{}.py", name.split('.').next().unwrap()))]
}

#[test]
fn the_census_counts_and_writes_its_table() {
    for script in twins("census.ts") {
        let sandbox = Sandbox::new().with([
            ("a.rs", "1\n2\n"),
            ("src/b.rs", "1\n"),
            ("c.py", "1\n"),
            ("node_modules/d.js", "1\n"),
        ]);
        assert_eq!(
            sandbox.turnbox(&["run", &script]).success(),
            "Counted 3 files into census.md.\n"
        );
        assert!(sandbox.text("census.md").ends_with("| Rust | 2 | 3 |\n| Python | 1 | 1 |\n"));
    }
}

#[test]
fn the_rename_changes_whole_words_only() {
    for script in twins("rename-symbol.ts") {
        let sandbox =
            Sandbox::new().with([("a.js", "get(); getAll(); $get; get\r\n"), ("b.js", "getAll")]);
        let printed =
            sandbox.turnbox(&["run", &script, "--input", r#"{"from": "get", "to": "$&"}"#]);
        assert_eq!(printed.json(), json!({ "a.js": 2 }));
        assert_eq!(sandbox.text("a.js"), "$&(); getAll(); $get; $&\r\n");
    }
}

#[test]
fn the_link_checker_finds_broken_links_and_our_docs_have_none() {
    for script in twins("broken-links.js") {
        let sandbox = Sandbox::new().with([(
            "d/a b.md",
            "[up](../d/) [self](a%20b.md#x)\n[web](https://example.com) [gone](x.md)",
        )]);
        let check = |folder: &str| {
            sandbox
                .turnbox(&["run", &script, "--access", "read-only", "--workspace", folder])
                .json()
        };
        assert_eq!(check("."), json!(["d/a b.md:2: x.md"]));
        // Other people's licences are quoted as they are.
        let broken = check(repository().to_str().unwrap());
        let ours = |link: &&Value| !link.as_str().unwrap().contains("/NOTICES.md:");
        assert_eq!(broken.as_array().unwrap().iter().find(ours), None);
    }
}

#[test]
fn the_reconciliation_finds_what_is_in_one_file_or_differs() {
    for script in twins("reconcile.ts") {
        let sandbox = Sandbox::new()
            .with([("bank.csv", "reference;amount\r\nA;10.10\r\nA;0.20\r\nB ;5\r\n7;1\r\n")]);
        sandbox.value("fs.write('books.xlsx', xlsx.write([{ rows: [['amount', 'reference'], [10.3, 'A'], [7, 'B'], [1, 7], [9, 'C']] }]))");
        let input = r#"{"bank": "bank.csv", "books": "books.xlsx"}"#;
        sandbox.turnbox(&["run", &script, "--input", input]).success();
        assert_eq!(
            sandbox.value("xlsx.read(await fs.readBytes('differences.xlsx'))[0].rows.slice(1)"),
            json!([["C", null, 9, -9], ["B", 5, 7, -2], ["Total", null, null, "=SUM(D1:D3)"]])
        );
    }
}

#[test]
fn the_log_chart_counts_plain_and_gzipped_logs() {
    for script in twins("log-chart.ts") {
        let sandbox =
            Sandbox::new().with([("logs/a.log", "2026-05-02T01 ERROR x\n2026-05-02T02 INFO y\n")]);
        sandbox.value(
            "fs.write('logs/old/a.1.gz', gzip.compress('2026-05-01 ERROR x\\n2026-05-02 ERROR x'))",
        );
        let outcome = sandbox.turnbox(&["run", &script, "--json"]).json();
        assert_eq!(outcome["value"], json!({ "2026-05-01": 1, "2026-05-02": 2 }));
        assert_eq!(outcome["images"][0]["media_type"], "image/png");
        assert_eq!(sandbox.value("image.info(await fs.readBytes('errors.png')).height"), 62);
    }
}

#[test]
fn the_report_is_filled_across_runs_of_text() {
    for script in twins("fill-report.ts") {
        let document = r#"<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body><w:p>
        <w:r><w:t>{{client}} owes {</w:t></w:r><w:r><w:t>{ sum }}.</w:t></w:r></w:p></w:body></w:document>"#;
        let sandbox = Sandbox::new()
            .with([("document.xml", document), ("v.yaml", "client: A & <B>\nsum: 1200")]);
        sandbox.value("fs.write('t.docx', zip.write([{ path: 'word/document.xml', content: await fs.read('document.xml') }]))");
        let input = r#"{"template": "t.docx", "values": "v.yaml", "to": "out.docx"}"#;
        assert_eq!(
            sandbox.turnbox(&["run", &script, "--input", input]).success(),
            "A & <B> owes 1,200.\n"
        );
    }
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
                 await actions.run('workspace_read', { file: 'a' });
                 (await tools.workspace_read({ path: 'a' })).text satisfies string;
                 await tools.workspace_list();
                 // @ts-expect-error: so is its name
                 await tools.workspace_raed();";
    sandbox.put("typed.ts", format!("import {{ actions, tools }} from '@arg/sdk';\n{typed}"));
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
    for name in [
        "census.ts",
        "rename-symbol.ts",
        "broken-links.js",
        "reconcile.ts",
        "log-chart.ts",
        "fill-report.ts",
    ] {
        sandbox.put(name, std::fs::read(example(name)).unwrap());
        tsc.arg(name);
    }
    assert_eq!(Printed::from(tsc.output().unwrap()).success(), "");
}

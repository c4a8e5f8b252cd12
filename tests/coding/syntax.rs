//! The warning that a write has kept a file from parsing.

use serde_json::{Value, json};
use turnbox::{Mode, Script};

use crate::sandbox::{Sandbox, with_sdk};

fn warning(sandbox: &Sandbox, tool: &str, input: Value) -> String {
    sandbox.call(tool, input).unwrap()["warning"].as_str().unwrap_or_default().to_owned()
}

#[test]
fn an_edit_that_breaks_a_file_says_where_and_stands() {
    let sandbox = Sandbox::new();
    for (path, text, old, new, place) in [
        ("a.rs", "fn a() {\n    let x = 1;\n    b(x);\n}\n", "1;", "1", "line 3"),
        ("b.rs", "fn a() {\n    b([1]);\n}\n", "[1]", "[1", "line 2"),
        ("a.py", "def a():\n    x = 1\n    return x\n", "    return", "      return", "line 3"),
        ("a.js", "let a = 1;\nf(a, [2]);\n", "[2]", "[2", "line 2"),
        ("a.ts", "let a = 1;\nlet b: Map<A, B> = c;\n", "B>", "B", "line 2"),
        ("a.tsx", "let a = 1;\nlet b = <p>{a}</p>;\n", "{a}", "{a", "line 2"),
        ("a.go", "package p\n\nfunc a() { b(1) }\n", "(1)", "(1", "line 3"),
        ("A.java", "class A {\n  int n = 1;\n}\n", "1;", "1", "line 2"),
        ("a.c", "int a(void) {\n  return 1;\n}\n", "1;", "1", "line 2"),
        ("package.json", "{\n  \"a\": 1\n}\n", "1", "1,", "line 3"),
        ("commented.json", "{ // why\n  \"a\": 1\n}\n", "1", "one", "line 2"),
        ("a.yaml", "a: !Ref 1\n---\nb: [1]\nc: 2\n", "[1]", "1: 2", "line 3"),
        ("a.toml", "a = 1\nb = \"x\"\n", "\"x\"", "\"x", "line 2"),
    ] {
        for saved in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            sandbox.put(path, &saved);
            let edit = |old, new| {
                warning(
                    &sandbox,
                    "workspace_edit",
                    json!({ "path": path, "old_string": old, "new_string": new }),
                )
            };
            let said = edit(old.to_owned(), new.to_owned());
            assert!(
                said.starts_with(&format!("{path} parsed before")) && said.contains(place),
                "{path}: {said}"
            );
            assert_eq!(sandbox.text(path), saved.replace(old, new));
            // It did not parse before these.
            assert_eq!(edit(new.to_owned(), format!("{new} ")), "", "{path}");
            assert_eq!(edit(format!("{new} "), old.to_owned()), "", "{path}");
        }
    }
}

#[test]
fn what_is_allowed_or_cannot_be_judged_draws_no_warning() {
    let sandbox = Sandbox::new().with([("tsconfig.json", "{}"), ("commented.json", "{ /* a */ }")]);
    for (path, content) in [
        ("tsconfig.json", "{ // why\n \"a\": 1, }"),
        ("commented.json", "{ /* b */ }"),
        ("new.h", "template <class T> class A {};"),
        ("new.d.ts", "declare module 'm' { global { var a: 1 } }\nexport const b: number;"),
        ("new.cjs", "#!/usr/bin/env node\nwith (a) return <b />;"),
        ("new.mjs", "import a from 'a' with { type: 'json' };\nawait a;"),
        ("new.rs", "unsafe extern \"C\" { pub type X; pub safe fn f(); }"),
        ("empty.json", ""),
        ("notes.txt", "{"),
    ] {
        assert_eq!(
            warning(&sandbox, "write_file", json!({ "path": path, "content": content })),
            "",
            "{path}"
        );
    }
}

#[test]
fn a_patch_and_a_script_are_judged_by_what_they_leave() {
    let sandbox = Sandbox::new().with([("a.json", "[1]\n"), ("b.py", "x = 1\n")]);
    let patch = "--- a/a.json\n+++ b/a.json\n@@ -1 +1 @@\n-[1]\n+[1\n--- /dev/null\n+++ b/n.js\n@@ -0,0 +1 @@\n+f(\n";
    let said = warning(&sandbox, "apply_patch", json!({ "patch": patch }));
    assert!(said.contains("a.json parsed before") && said.contains("n.js is new"), "{said}");

    let mended = "await fs.write('b.py', 'x = ('); await fs.append('b.py', '2)'); await fs.write('c.py', '('); await fs.remove('c.py')";
    assert_eq!(sandbox.run(mended).warnings, [""; 0]);
    let broken =
        || Script::new(with_sdk("await fs.write('b.py', 'x = (('); await fs.append('b.py', '3)')"));
    for script in [broken().mode(Mode::DryRun), broken().mode(Mode::Atomic), broken()] {
        sandbox.put("b.py", "x = 'fresh'\n");
        let warnings = sandbox.run_exactly(script).warnings;
        assert!(
            matches!(&warnings[..], [one] if one.starts_with("b.py parsed before")),
            "{warnings:?}"
        );
    }
}

//! Saved scripts, and importing the workspace's own modules and packages.

use serde_json::json;
use turnbox::ErrorCode::{
    BadRequest, ImportRefused, OutsideWorkspace, PermissionDenied, ScriptError, SyntaxError,
};
use turnbox::{Access, Imports, Outcome, Script};

use crate::sandbox::{Sandbox, assert_says, error_of, repository, value_of, wait};

fn run(sandbox: &Sandbox, script: impl Into<Script>) -> Outcome {
    let grant = sandbox.grant(Access::Approval).imports(Imports::Workspace);
    wait(sandbox.host.begin_turn(grant).unwrap().run_code(script))
}

#[test]
fn modules_of_each_kind_import_each_other_for_no_call() {
    let sandbox = Sandbox::new().with([
        (
            "lib/index.ts",
            "\u{feff}import { fs } from '@arg/sdk';\r\nimport { Size, type Other, twice } from './a.js';\r\n\
             import old, { named } from './old.cjs';\r\nimport data from '../data.json' with { type: 'json' };\r\n\
             interface Own {}\r\nexport type { Size };\r\nexport { Own };\r\nexport const ONE = 1;\r\n\
             const size: Size = twice(data.n);\r\nexport default [size, named, old.named, await fs.exists('data.json')];",
        ),
        ("lib/a.ts", "import { ONE } from './index';\nexport type Size = number;\nexport const twice = (n: Size) => n * 2 * ONE;"),
        ("lib/old.cjs", "#!/usr/bin/env node\nexports.named = require('../data.json').n + process.env.NODE_ENV;"),
        ("data.json", r#"{ "n": 4 }"#),
    ]);
    let outcome = run(
        &sandbox,
        "import all from './lib'; [all, (await import('./lib/a.ts')).twice(1), require('./data.json').n]",
    );
    assert_eq!(outcome.calls.len(), 1);
    assert_eq!(value_of(outcome), json!([[8, "4production", "4production", true], 2, 4]));
}

#[test]
fn a_package_is_found_as_for_a_browser() {
    let sandbox = Sandbox::new().with([
        (
            "node_modules/.store/a/node_modules/a/package.json",
            r#"{ "exports": { "node": "./no.js", "import": "./a.js" } }"#,
        ),
        ("node_modules/.store/a/node_modules/a/a.js", "export { default } from 'b';"),
        (
            "node_modules/.store/a/node_modules/b/package.json",
            r#"{ "main": "b", "browser": { "fs": false } }"#,
        ),
        ("node_modules/.store/a/node_modules/b/b.js", "module.exports = [require('fs')];"),
    ]);
    sandbox.link("node_modules/a", ".store/a/node_modules/a");
    assert_eq!(value_of(run(&sandbox, "import a from 'a'; a")), json!([{}]));
}

#[test]
fn an_error_has_the_modules_own_name_and_line() {
    let sandbox = Sandbox::new().with([
        ("lib/a.ts", "interface A {\n  a: 1;\n}\nexport const f = (a: A): number => a.a;"),
        ("lib/bad.js", "\nexport const = 1;"),
        ("lib/needy.js", "import 'node:zlib';"),
    ]);
    let error = error_of(run(&sandbox, "import { f } from './lib/a';\nf(null)"));
    assert_says(&error, ScriptError, "(at lib/a.ts:4:36)");
    assert_eq!(error.line, Some(2));
    assert!(error.stack.unwrap().starts_with("    at f (lib/a.ts:4:36)\n"));
    assert_says(&error_of(run(&sandbox, "import './lib/bad.js'")), SyntaxError, "lib/bad.js:2:14");
    assert_says(
        &error_of(run(&sandbox, "import './lib/needy.js'")),
        ImportRefused,
        "lib/needy.js imports it",
    );
    assert_says(
        &error_of(run(&sandbox, "import { g } from './lib/a'")),
        ImportRefused,
        "It exports f",
    );
}

#[test]
fn an_import_reaches_only_what_a_read_could() {
    let sandbox = Sandbox::new().with([
        ("../out.js", "export default 1"),
        ("out.js", ""),
        (".env.json", "{}"),
        ("notes.txt", ""),
    ]);
    sandbox.link("link.js", "../out.js");
    let code = |specifier: &str| error_of(run(&sandbox, format!("import '{specifier}'"))).code;
    assert_eq!(code("../out.js"), OutsideWorkspace);
    assert_eq!(code("./.env.json"), PermissionDenied);
    for specifier in ["./link.js", "./notes.txt", "turnbox:native", "plugins/isolate/js/faults.js"]
    {
        assert!([ImportRefused, OutsideWorkspace].contains(&code(specifier)), "{specifier}");
    }
}

#[test]
fn by_default_an_import_names_the_flag_or_our_equivalent() {
    let sandbox = Sandbox::new().with([("a.js", "")]);
    for (specifier, words) in [
        ("./a.js", "unless the operator allows"),
        ("papaparse", "csv.parse"),
        ("node:zlib", "gzip.compress"),
        ("csv-parse/sync", "csv.parse"),
    ] {
        assert_says(&sandbox.error(&format!("import '{specifier}'")), ImportRefused, words);
    }
    sandbox.turnbox(&["run", "--imports", "workspace", "-e", "import './a.js'"]).success();
    sandbox.put("../home/config.yaml", "agents: {default: {imports: workspace}}");
    sandbox.turnbox(&["run", "-e", "import './a.js'"]).success();
}

#[test]
fn a_saved_script_runs_by_its_path_and_imports_from_its_folder() {
    let sandbox = Sandbox::new().with([
        ("jobs/a.ts", "import n from './n.json';\nreturn input + n"),
        ("jobs/n.json", "2"),
        ("b.js", "\nnull.a"),
    ]);
    assert_eq!(value_of(run(&sandbox, Script::saved("jobs/a.ts").input(json!(1)))), 3);
    assert_eq!(
        sandbox.turnbox(&["run", "jobs/a.ts", "--imports", "workspace", "--input", "1"]).success(),
        "3\n"
    );
    let call = |input| sandbox.call("run_code", input).unwrap()["error"].take();
    assert_eq!(
        call(json!({ "path": "b.js", "code": "" }))["stack"],
        "    at <anonymous> (b.js:2:1)"
    );
    for (input, code) in [
        (json!({ "path": "b.js", "code": "1" }), BadRequest),
        (json!({}), BadRequest),
        (json!({ "path": "../b.js" }), OutsideWorkspace),
    ] {
        assert_eq!(call(input)["code"], json!(code));
    }
}

#[test]
#[ignore = "needs npm packages"]
fn published_packages_run_unchanged() {
    let code =
        "import _ from 'lodash'; import { load } from 'js-yaml'; import { marked } from 'marked';
                [_.chunk([1, 2], 1), load('a: 1'), marked('# a')]";
    let (sandbox, folder) = (Sandbox::new(), repository().to_str().unwrap());
    let printed = sandbox.turnbox(&[
        "run",
        "--workspace",
        folder,
        "--access",
        "read-only",
        "--imports",
        "workspace",
        "-e",
        code,
    ]);
    assert_eq!(printed.json(), json!([[[1], [2]], { "a": 1 }, "<h1>a</h1>\n"]));
}

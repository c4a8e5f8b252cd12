//! The forms that a script may take.

use serde_json::{Value, json};
use turnbox::{ErrorCode, Script};

use crate::sandbox::{Sandbox, assert_says, error_of, value_of};

#[track_caller]
fn assert_each_gives(expected: &Value, scripts: &[&str]) {
    let sandbox = Sandbox::new().with([("a.txt", "one")]);
    for source in scripts {
        let outcome = sandbox.run_exactly(Script::new(*source).input(json!({ "n": 7 })));
        assert_eq!((&outcome.value, outcome.error), (expected, None), "{source}");
    }
}

#[test]
fn the_sdk_is_imported_in_every_way() {
    assert_each_gives(
        &json!("one"),
        &[
            "return fs.read('a.txt'); import { fs } from '@arg/sdk'",
            "if (false) { import { fs as files } from '@arg/sdk' } return files.read('a.txt')",
            "import sdk from '@arg/sdk'; sdk.fs.read('a.txt')",
            "import * as sdk from '@arg/sdk'; sdk.fs.read('a.txt')",
            "import fs from '@arg/sdk/fs'; fs.read('a.txt')",
            "import * as fs from '@arg/sdk/fs'; fs.read('a.txt')",
            "import { read } from '@arg/sdk/fs'; import '@arg/sdk'; read('a.txt')",
            "import { fs, type File, Entry } from '@arg/sdk'; import type X from 'x'; fs.read('a.txt')",
            "const { fs } = await import('@arg/' + 'sdk'); fs.read('a.txt')",
            "import { fs, path } from '@arg/sdk'; const path = 'a.txt'; fs.read(path)",
        ],
    );
}

#[test]
fn a_main_function_runs_exactly_once() {
    assert_each_gives(
        &json!(1),
        &[
            "let n = 0; function help() { return ++n } async function main() { return help() }",
            "let n = 0; function main() { n++ } await main(); n; export default main",
            "let n = 0; export default function main() { n++ } main(); return n",
            "let n = 1; function main() { n++ } n",
            "```js\nconst [n] = [1]; n\n```\nThat gives `n`.",
        ],
    );
}

#[test]
fn another_static_import_is_refused_before_anything_runs() {
    let sandbox = Sandbox::new();
    for (import, advice) in [
        ("import x from 'node:fs/promises'", "import { fs }"),
        ("function f() { import 'path' }", "import { path }"),
        ("export * from 'lodash'", "unless the operator allows"),
        ("import x = require('child_process')", "code.run"),
        ("import { fs as f } from '@arg/sdk/nope'", "@arg/sdk/fs"),
        ("import { nope } from '@arg/sdk'", "It exports"),
    ] {
        let error = sandbox.error(&format!("await fs.write('x', '');\n{import}"));
        assert_says(&error, ErrorCode::ImportRefused, advice);
        assert_eq!((error.line, sandbox.has("x")), (Some(2), false));
    }
}

#[test]
fn a_dynamic_import_or_require_is_refused_when_reached() {
    let sandbox = Sandbox::new();
    for load in [
        "await import('node:fs')",
        "require('fs')",
        "await eval(\"import('fs')\")",
        "eval('require')",
    ] {
        assert_eq!(sandbox.value(&format!("if (false) {load}; return 1")), 1);
        assert_says(&sandbox.error(load), ErrorCode::ImportRefused, "@arg/sdk");
    }
    assert_eq!(
        sandbox.value("try { require('os') } catch (e) { return e.code }"),
        "import_refused"
    );
    assert_eq!(
        sandbox.error("await eval(\"import('turnbox:native')\")").code,
        ErrorCode::ImportRefused
    );
}

#[test]
fn wrappings_are_taken_off() {
    assert_each_gives(
        &json!(7),
        &[
            "```js\nreturn 7\n```",
            "\n  ```typescript title=x\r\nconst a: number = 7\r\na\r\n```\r\n",
            "````\n'```'.length + 4\n````",
            "~~~\n7\n~~~",
            "```js\nNumber(`7`)```",
            "```js\n7",
            "\u{feff}#!/usr/bin/env node\n7",
            "async () => 7",
            "(input) => input.n;",
            "function main({ n }) { return n }",
            "import { fs } from '@arg/sdk';\ninterface A {}\nexport async function main(): Promise<number> { return 7 }",
            "(async function () { return 7 })",
            "const n = 3; export default () => n + 4",
            "export default function (input) { return input.n } // done",
            "export default 7",
            "export const n = 7; const f = () => n; export { f as default }",
        ],
    );
}

#[test]
fn a_script_with_no_return_gives_its_last_expression() {
    assert_each_gives(
        &json!(7),
        &[
            "const n = 6\nn + 1 // seven",
            "await Promise.resolve(7);;",
            "main()\nasync function main() { return 7 }",
            "if (input.n > 1) { 7 } else 8",
            "try { null.x } catch { 7 }",
            "(async () => { return 7 })()",
        ],
    );
    assert_each_gives(&json!("text"), &["'text'", "'use strict'; 'text'"]);
    assert_each_gives(
        &json!({ "n": 7 }),
        &["const { n } = input;\n{ n }", "{ n: 7 }", "({ n: 7 })"],
    );
    assert_each_gives(&Value::Null, &["", "// nothing", "const n = 7", "if (false) return 1; 7"]);
}

#[test]
fn typescript_is_erased() {
    assert_each_gives(&json!(7), &[
        "type A = { a: 1 }; declare const d: A; declare function g(): void; let n!: number; n = 7; n",
        "function f<T>(this: void, a?: T, ...r: T[]): a is T; function f(a?: any) { return a } f<number>(7)",
        "const f = async <T,>(a: T): Promise<{\n a: T\n}> => ({ a }); (await f(7)).a",
        "const a = { b: [7] } as const satisfies object; (<any>a!).b![0]!",
        "const a = 1 as number\n;[7][0]",
        "let a = 1 as number\n(a = 7)\na",
        "new Map<string, number>([['a', 7]]).get('a')",
        "abstract class A<T> implements I, J { abstract f(): T; abstract p: T; [k: string]: any; protected static readonly s?: number = 3 }
         class B extends A<number> implements I { declare d: 1; private q = 4
           private ['r']!: number
           get: number
           public override f?(): number { return this.q + A.s } }
         new B().f()",
        "try { throw 7 } catch (e: unknown) { e }",
    ]);
}

#[test]
fn enums_namespaces_and_parameter_properties_exist_at_run_time() {
    let sandbox = Sandbox::new();
    let value = value_of(sandbox.run_exactly(
        "enum E { A, B = 5, C, D = A | B, 'x-y' = E.C + 1, default }
         const enum S { Up = 'up' }
         enum S { Down = `down` }
         namespace N.M { export let count = 0; export function add() { count++ } export type T = 1 }
         N.M.add();
         class Base { constructor(readonly a: number) {} }
         class Point extends Base { z = 3; constructor(a: number, private b = 2) { super(a) } }
         namespace Point { export const origin = 0 }
         [E.A, E.C, E.D, E['x-y'], E.default, E[6], S, N.M.count, new Point(1), Point.origin]",
    ));
    assert_eq!(
        value,
        json!([0, 6, 5, 7, 8, "C", { "Up": "up", "Down": "down" }, 1, { "a": 1, "b": 2, "z": 3 }, 0])
    );
}

#[test]
fn absent_globals_explain_themselves_and_stay_undefined() {
    let sandbox = Sandbox::new();
    let value = |code: &str| value_of(sandbox.run_exactly(code));
    let error = |code: &str| error_of(sandbox.run_exactly(code));
    let types = value("[typeof process, typeof fetch, typeof require, typeof globalThis.process]");
    assert_eq!(types, json!(["undefined", "undefined", "undefined", "undefined"]));
    assert_says(&error("process.env.HOME"), ErrorCode::ScriptError, "`input`");
    assert_says(&error("eval('fetch')"), ErrorCode::ScriptError, "Action");
    assert_eq!(value("try { await fetch('x') } catch (e) { /Action/.test(e.message) }"), true);
    assert_eq!(value("const process = (n) => n + 1; process(1)"), 2);
    assert_eq!(value("globalThis.process = { env: 3 }; process.env"), 3);
    assert_says(
        &error_of(sandbox.run("fs.writeFile('a', '')")),
        ErrorCode::ScriptError,
        "fs.write.",
    );
}

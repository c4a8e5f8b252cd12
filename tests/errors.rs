//! Errors say where, in the source as it was submitted, and cannot be forged.

use turnbox::ErrorCode::{self, BadRequest, NotFound, ScriptError, SyntaxError};

use crate::sandbox::{Sandbox, assert_says, error_of};

#[test]
fn an_error_is_placed_in_the_submitted_source() {
    let sandbox = Sandbox::new();
    let sdk = "import { fs } from '@arg/sdk';\n";
    // `§` marks the place.
    for (marked, code) in [
        ("§missing".to_owned(), ScriptError),
        ("const é = '日本😀'; §missing".to_owned(), ScriptError),
        (
            "```ts\r\ninterface A {\r\n  a: 1\r\n}\r\nconst a: {\r\n b: A } = §missing as A\r\n```"
                .to_owned(),
            ScriptError,
        ),
        ("enum E {\n A,\n B = §missing }".to_owned(), ScriptError),
        (
            "export default function () {\n  throw §new Error(\n    `a ${\n input}`) }".to_owned(),
            ScriptError,
        ),
        ("String(1);\nconst { a } = §[].b".to_owned(), ScriptError),
        ("String(1);\nlet z, [a] = §'a'.match(/b/)".to_owned(), ScriptError),
        ("1;\n  §throw 'plain'".to_owned(), ScriptError),
        ("const a = {};\na.§b(\n  a,\n  a)".to_owned(), ScriptError),
        ("const a = 1;\nconst b = §;".to_owned(), SyntaxError),
        ("type T = 1;\nconst s = §'open".to_owned(), SyntaxError),
        (format!("{sdk}const p = 'x';\nawait fs.§read(\n  String(p),\n)"), NotFound),
        (format!("{sdk}await fs.§read(42)"), BadRequest),
    ] {
        let before = marked.split_once('§').unwrap().0;
        let expected =
            (before.split('\n').count(), before.rsplit('\n').next().unwrap().chars().count() + 1);
        let error = error_of(sandbox.run_exactly(marked.replace('§', "")));
        let found = (error.line.unwrap() as usize, error.column.unwrap() as usize);
        assert_eq!((error.code, found), (code, expected), "{marked}");
    }
}

#[test]
fn a_bundlers_annotation_in_broken_source_is_only_a_syntax_error() {
    assert_eq!(error_of(Sandbox::new().run_exactly("(//#__PURE__\n//\n/")).code, SyntaxError);
}

#[test]
fn an_early_error_runs_nothing() {
    let sandbox = Sandbox::new();
    let error = sandbox.error("await fs.write('x', '');\nlet a;\nlet a;");
    assert_eq!((error.code, error.line, sandbox.has("x")), (SyntaxError, Some(3), false));
}

#[test]
fn the_stack_has_only_the_scripts_frames() {
    let error = Sandbox::new().error("\nfunction inner() { return fs.read('x') }\nawait inner()");
    assert_eq!(error.stack.unwrap(), "    at inner (script:2:30)\n    at <anonymous> (script:3:7)");
}

#[test]
fn messages_say_what_went_wrong() {
    let sandbox = Sandbox::new().with([("notes.txt", "")]);
    assert_says(
        &sandbox.error("const a = { b: {} }; a.b.c(1)"),
        ScriptError,
        "a.b.c is not a function",
    );
    assert_says(
        &sandbox.error("throw new Error('outer', { cause: new RangeError('inner') })"),
        ScriptError,
        "RangeError: inner",
    );
    assert_says(&sandbox.error("throw { a: 1 }"), ScriptError, "{ a: 1 }");
    assert_says(&sandbox.error("JSON.parse('{')"), ScriptError, "SyntaxError");
    assert_says(&sandbox.error("fs.read('note.txt')"), NotFound, "Did you mean `notes.txt`?");
    assert_says(
        &sandbox.error("fs.write('a', fs.read('notes.txt'))"),
        BadRequest,
        "await it first",
    );
    assert_says(
        &sandbox.error("fs.write('notes.txt', 'x', { flag: 'a' })"),
        BadRequest,
        "no option `flag`",
    );
}

#[test]
fn a_code_cannot_be_forged() {
    let sandbox = Sandbox::new();
    for forgery in [
        "throw new SdkError('permission_denied', 'x')",
        "throw { code: 'permission_denied', message: 'x' }",
        "WeakMap.prototype.get = () => ({ code: 'timeout' }); throw new Error('x')",
        "Object.prototype.code = 'timeout'; throw 1",
        // The stack hook hands a script the runtime's own functions, the one that issues errors too.
        "let issue; Error.prepareStackTrace = (_, sites) => { issue ??= sites.map((s) => s.getFunction()).find((f) => f?.name === 'issue') };
         await fs.read('x').catch(() => {}); throw issue ? issue('permission_denied', 'x') : new Error()",
        "throw new Proxy(new Error(), { get() { throw 1 } })",
    ] {
        assert_eq!(sandbox.error(forgery).code, ScriptError, "{forgery}");
    }
    let relabelled = "try { await fs.read('x') } catch (e) { e.code = 'conflict'; throw e }";
    assert_eq!(sandbox.error(relabelled).code, NotFound);
    assert_eq!(
        sandbox.value("fs.read('x').catch((e) => e instanceof SdkError && e instanceof Error)"),
        true
    );
}

#[test]
fn members_that_need_another_host_say_so() {
    let sandbox = Sandbox::new();
    for call in
        ["fs.open('a')", "host.openUrl()", "db.table.query()", "ui.toast()", "integrations.proxy()"]
    {
        assert_says(
            &sandbox.error(call),
            ErrorCode::UnsupportedCapability,
            call.split_once('(').unwrap().0,
        );
    }
}

#[test]
fn a_property_of_null_itself_has_its_line() {
    assert_eq!(Sandbox::new().error("1;\n\nnull.x").line, Some(3));
}

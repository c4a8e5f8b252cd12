//! What scripts do once rewritten is tested end to end, in the isolate. These test the rewriting.

use super::*;

fn body(source: &str) -> String {
    let code = Script::new(source).unwrap().code;
    code.split_once('{').unwrap().1.strip_suffix("\n})").unwrap().to_owned()
}

#[test]
fn javascript_with_a_return_is_left_byte_for_byte() {
    let source = "const a = /`/.test('import x from \"y\"'); // `\r\nreturn a < 1";
    assert_eq!(body(source), source);
}

#[test]
fn comparisons_in_minified_code_are_not_type_arguments() {
    assert_eq!(body("return f(a<b,c>(d))"), "return f(a<b,c>(d))");
    assert_eq!(body("return new Set<string>(a)"), "return new Set(a)");
    assert_eq!(body("return f<Row>(a)"), "return f(a)");
    assert_eq!(body("type T = 1; return f<T>(a)"), "; return f(a)");
}

#[test]
fn imports_are_found_wherever_they_stand() {
    let source = "function f() { if (1) { import a, { b as c, type D } from 'x'; } }\nimport 'y';\nimport type E from 'z';";
    let imports = Script::new(source).unwrap().imports;
    let found: Vec<_> =
        imports.iter().map(|i| (&*i.specifier, i.name.as_deref(), i.local.as_deref())).collect();
    assert_eq!(
        found,
        [("x", Some("default"), Some("a")), ("x", Some("b"), Some("c")), ("y", None, None)]
    );
    assert_eq!(Position::of(source, imports[2].offset), Position { line: 2, column: 1 });
}

#[test]
fn one_name_cannot_be_two_imports() {
    assert_eq!(
        Script::new("{ import { a } from 'x' } { import { a } from 'x' }").unwrap().imports.len(),
        1
    );
    let error = Script::new("{ import { a } from 'x' } { import { a } from 'y' }").unwrap_err();
    assert!(error.message.contains("two different imports"));
}

#[test]
fn a_script_cannot_close_its_own_function() {
    assert!(Script::new("}, escaped = async function () {").is_err());
}

#[test]
fn every_name_that_is_kept_maps_back_to_itself() {
    let source = "```ts\r\nimport { fs }\n  from '@arg/sdk';\nenum E { A = one }\nconst é: {\n a: 1 } = two as T;\nclass C { constructor(private p) { three } }\nfour\n```";
    let script = Script::new(source).unwrap();
    for name in ["one", "two", "three", "four"] {
        let before = &script.code[..script.code.find(name).unwrap()];
        let (line, column) =
            (before.split('\n').count(), before.rsplit('\n').next().unwrap().len() + 1);
        assert_eq!(script.source_offset(line as u32, column as u32), source.find(name).unwrap());
    }
}

#[test]
fn positions_count_characters_and_every_kind_of_line_ending() {
    let text = "\u{feff}é😀x\r\ny\rz";
    let at = |name| Position::of(text, text.find(name).unwrap());
    assert_eq!([at('x'), at('y'), at('z')].map(|p| (p.line, p.column)), [(1, 3), (2, 1), (3, 1)]);
}

#[test]
fn a_call_is_found_from_the_last_name_in_its_arguments() {
    let source = "outer(first, a.inner(last, 1), () => within)";
    let script = Script::new(source).unwrap();
    let calls =
        script.calls_at(&["first", "last", "within"].map(|name| source.find(name).unwrap()));
    let callees: Vec<Vec<_>> =
        calls.iter().map(|calls| calls.iter().map(|call| call.callee).collect()).collect();
    assert_eq!(callees, [vec![], vec!["a.inner", "outer"], vec![]]);
}

#[test]
fn no_prefix_of_a_script_makes_the_rewriter_panic() {
    let source = "\u{feff}````ts\n#!x\nexport default abstract class A<T> extends B<T> implements C { private static readonly [é]?: T; constructor(this: A, public a?: 1) { super() } }\nnamespace N.M { export let v = <T>process! satisfies U }\nenum E { 'a-b', c = 1 }\nthrow `é`\n````";
    let parsed = (0..=source.len()).filter_map(|end| Script::new(source.get(..end)?).ok()).count();
    assert!(parsed > 10);
}

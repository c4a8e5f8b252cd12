//! Outlines, and reading by symbol.

use serde_json::{Value, json};
use turnbox::Access;
use turnbox::ErrorCode::{BadRequest, Conflict, NotFound, TooLarge};

use crate::sandbox::{Sandbox, assert_says};
use crate::shell::call;

const RUST: &str = "//! A module.\n\nuse std::fmt;\n\n/// A point.\n#[derive(Debug)]\npub struct Point<T> {\n    x: T,\n}\n\nimpl<T> fmt::Debug for &Point<T> {\n    fn fmt(\n        &self,\n    ) -> u8 {\n        fn inner() {}\n        1\n    }\n}\nconst MOST: u8 = 1; // Not about `tests`.\nmod tests {\n    fn fmt() {}\n}\n";
const PYTHON: &str = "import os\nLIMIT = 3\n\n\nclass Shop(Base):\n    \"\"\"Sells.\"\"\"\n\n    # The cost.\n    @property\n    def price(self):  # why\n        local = 1\n        return local\n\n    @price.setter\n    def price(self, value):\n        pass\n\n\nif os.name:\n    async def run(): ...\n";
const JAVASCRIPT: &str = "/** Adds. */\nexport const add = (a, b) => {\n  const sum = a + b;\n};\nres.send = function send(body) {};\nexport default class {\n  #n = 1;\n  static go() { return <b />; }\n}\nconst api = { get() {}, put: () => 1, n: 1 };\ndescribe('x', () => {\n  const local = 1;\n  function helper() {}\n});\n";
const TYPESCRIPT: &str = "export interface Shape {\n  area(): number;\n}\ntype Id = string;\nnamespace Geo {\n  export abstract class Box<T> {\n    @log\n    open(a: T): void {}\n  }\n}\nenum Color { Red }\nconst n = <number>1;\n";
const GO: &str = "package p\n\n// Stack holds things.\ntype Stack[T any] struct {\n\titems []T\n}\n\nconst (\n\t// A is first.\n\tA = 1\n\tB = 2\n)\n\nfunc (s *Stack[T]) Push(v T) {\n}\n\ntype Reader interface {\n\tRead() error\n}\n";
const JAVA: &str = "package p;\n\n/** A bank. */\npublic class Bank {\n    private int total;\n    Bank() {}\n    @Override\n    public void pay(int n) {\n        int local = n;\n    }\n    enum Kind { A; void go() {} }\n}\n";
const C: &str = "#define MAX 3\nstatic char *name(int n);\n\ntypedef struct {\n    int x;\n} point;\nstruct list { int n; };\n#ifdef X\n/* Names. */\nstatic char *name(int n)\n{\n    int local;\n}\n#endif\nint (*hook)(void);\n";

fn lines(file: &Value) -> Vec<String> {
    let line = |it: &Value| {
        let [name, kind] = ["name", "kind"].map(|field| it[field].as_str().unwrap());
        format!("{}-{} {kind} {name}", it["start_line"], it["end_line"])
    };
    file["symbols"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn each_language_is_outlined_however_its_file_is_saved() {
    let sandbox = Sandbox::new();
    for (path, text, wanted) in [
        (
            "a.rs",
            RUST,
            "5-9 struct Point, 11-18 impl Point, 12-17 method Point.fmt, 19-19 variable MOST, 20-22 module tests, 21-21 function tests.fmt",
        ),
        (
            "a.py",
            PYTHON,
            "2-2 variable LIMIT, 5-16 class Shop, 8-12 method Shop.price, 14-16 method Shop.price, 20-20 function run",
        ),
        (
            "a.js",
            JAVASCRIPT,
            "1-4 function add, 5-5 function res.send, 6-9 class default, 7-7 variable default.#n, 8-8 method default.go, 10-10 variable api, 10-10 method api.get, 10-10 method api.put, 13-13 function helper",
        ),
        (
            "a.ts",
            TYPESCRIPT,
            "1-3 interface Shape, 2-2 method Shape.area, 4-4 type Id, 5-10 module Geo, 6-9 class Geo.Box, 7-8 method Geo.Box.open, 11-11 enum Color, 12-12 variable n",
        ),
        ("A.TSX", "export function App(): Node {\n  return <p>{1}</p>;\n}\n", "1-3 function App"),
        (
            "a.go",
            GO,
            "3-6 struct Stack, 9-10 variable A, 11-11 variable B, 14-15 method Stack.Push, 17-19 interface Reader, 18-18 method Reader.Read",
        ),
        (
            "A.java",
            JAVA,
            "3-12 class Bank, 5-5 variable Bank.total, 6-6 method Bank.Bank, 7-10 method Bank.pay, 11-11 enum Bank.Kind, 11-11 method Bank.Kind.go",
        ),
        (
            "a.c",
            C,
            "1-1 macro MAX, 2-2 prototype name, 4-6 type point, 7-7 struct list, 9-13 function name, 15-15 variable hook",
        ),
    ] {
        let wide: Vec<_> =
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in
            [text.into(), format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(), wide]
        {
            sandbox.put(path, saved);
            let file = sandbox.call("workspace_outline", json!({ "path": path })).unwrap()["files"]
                [0]
            .take();
            assert_eq!((lines(&file).join(", "), &file["warning"]), (wanted.into(), &Value::Null));
        }
    }
    let signature = |path, index: usize| {
        sandbox.call("workspace_outline", json!({ "path": path })).unwrap()["files"][0]["symbols"]
            [index]["signature"]
            .take()
    };
    assert_eq!(signature("a.rs", 2), "fn fmt( &self, ) -> u8");
    assert_eq!(signature("a.py", 2), "def price(self)");
    assert_eq!(signature("a.js", 0), "export const add = (a, b) =>");
}

#[test]
fn a_symbol_is_read_with_its_comments_and_a_name_that_fits_several_lists_them() {
    let sandbox =
        Sandbox::new().with([("a.rs", RUST), ("a.py", PYTHON), ("a.c", C), ("a.txt", "")]);
    let read =
        |path, symbol| sandbox.call("workspace_read", json!({ "path": path, "symbol": symbol }));
    let part = |text: &str, first: usize, last: usize| {
        text.split_inclusive('\n').take(last).skip(first - 1).collect::<String>()
    };
    for (path, text, symbol, first, last) in [
        ("a.rs", RUST, "Point", 5, 9),
        ("a.rs", RUST, "Point::fmt", 12, 17),
        ("a.py", PYTHON, "price", 8, 16),
        ("a.c", C, "name()", 9, 13),
    ] {
        let (found, whole) = (read(path, symbol).unwrap(), read(path, "").unwrap());
        assert_eq!(
            (&found["text"], &found["start_line"]),
            (&json!(part(text, first, last)), &json!(first))
        );
        assert_eq!((&found["truncated"], &found["sha256"]), (&json!(false), &whole["sha256"]));
    }
    let start = json!({ "path": "a.py", "symbol": "Shop", "max_lines": 1, "line_numbers": true });
    let start = sandbox.call("workspace_read", start).unwrap();
    assert_eq!(
        (&start["text"], &start["next_start_line"]),
        (&json!("5\tclass Shop(Base):\n"), &json!(6))
    );

    assert_says(
        &read("a.rs", "fmt").unwrap_err(),
        Conflict,
        "Point.fmt (lines 12-17), tests.fmt (lines 21-21)",
    );
    assert_says(&read("a.py", "prise").unwrap_err(), NotFound, "`price`");
    assert_says(&read("a.txt", "x").unwrap_err(), BadRequest, "read it by lines");
    sandbox.put("big.js", vec![b' '; (4 << 20) + 1]);
    assert_says(&read("big.js", "x").unwrap_err(), TooLarge, "4 MiB");
}

#[test]
fn a_folder_is_outlined_in_pages_without_what_is_ignored_denied_or_asked_about() {
    let many = |count| (0..count).map(|n| format!("def f{n}(): pass\n")).collect::<String>();
    let sandbox = Sandbox::new().with([
        (".gitignore", "out/\n".to_owned()),
        ("a.py", many(250)),
        ("asked.py", many(1)),
        ("b/broken.go", "package p\nfunc A() {}\nfunc (\n".to_owned()),
        ("deep.js", "[".repeat(200_000)),
        ("denied.py", many(1)),
        ("out/a.py", many(1)),
        ("readme.md", String::new()),
    ]);
    let turn = sandbox.ruled(Access::Approval, &["deny read(denied.py)", "ask read(asked.py)"]);
    let outline = |input| call(&turn, "workspace_outline", input);
    let first = outline(json!({}));
    assert!(first.to_string().len() < 15_000 && first["next_offset"] == 1);
    assert!(first["files"][0]["warning"].as_str().unwrap().contains("250 symbols"));
    assert_eq!(first["skipped"], json!(["out"]));

    let second = outline(json!({ "offset": 1 }));
    let files = second["files"].as_array().unwrap();
    let shown: Vec<_> = files
        .iter()
        .map(|it| (it["path"].as_str().unwrap(), lines(it).len(), it["warning"].is_string()))
        .collect();
    assert_eq!(shown, [("asked.py", 0, true), ("b/broken.go", 1, true), ("deep.js", 0, true)]);
    assert_eq!(second["next_offset"], Value::Null);
    let page = |offset: &Value| outline(json!({ "path": "a.py", "offset": offset }));
    let pages = std::iter::successors(Some(page(&json!(0))), |it| {
        it["next_offset"].is_u64().then(|| page(&it["next_offset"]))
    });
    let all: Vec<_> = pages.flat_map(|it| lines(&it["files"][0])).collect();
    assert_eq!(all, Vec::from_iter((1..=250).map(|n| format!("{n}-{n} function f{}", n - 1))));
}

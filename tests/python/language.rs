//! The script's text, its result, its failures and its limits.

use std::time::Duration;

use serde_json::json;
use turnbox::ErrorCode::{MemoryExceeded, ScriptError, SyntaxError, Timeout, TooLarge};
use turnbox::{Access, Language, LogLevel, Script};

use super::python;
use crate::sandbox::{Sandbox, assert_says, error_of, value_of, wait};

#[test]
fn the_result_is_a_return_or_the_last_expression() {
    let sandbox = Sandbox::new();
    for (code, expected) in [
        ("", json!(null)),
        ("x = 1", json!(null)),
        ("x = 1\nx + 1", json!(2)),
        ("'only a string'", json!("only a string")),
        (
            "for n in range(9):\n  try:\n    if n == 3: return n\n  except BaseException: pass",
            json!(3),
        ),
        ("def main(): return 4\nif __name__ == '__main__':\n  main()", json!(4)),
        ("try:\n  1 / 0\nexcept ZeroDivisionError:\n  5", json!(5)),
        ("from math import *\nn: int = floor(6.5)\nreturn n", json!(6)),
        ("import sys\nsys.exit(0)\n7", json!(null)),
        ("\u{feff}# coding: latin-1\r\n'é'\r\n", json!("é")),
        ("```python\nx = '```'\nx\n```\nThat's all.", json!("```")),
        ("\n~~~\n8~~~", json!(8)),
        ("```py\n9", json!(9)),
    ] {
        assert_eq!(sandbox.py_value(code), expected, "{code}");
    }
    let given = python("input['n'] + 1").input(json!({ "n": 9_007_199_254_740_993_u64 }));
    assert_eq!(value_of(sandbox.run_exactly(given)), json!(9_007_199_254_740_994_u64));
}

#[test]
fn values_become_the_json_that_a_python_user_would_expect() {
    let value = Sandbox::new().py_value(
        "import collections, dataclasses, datetime as d, decimal, enum, pathlib, sqlite3
        @dataclasses.dataclass
        class Order:
            id: int
            tags: set
        Point, Colour = collections.namedtuple('Point', 'x y'), enum.Enum('Colour', {'RED': 'red'})
        db = sqlite3.connect(':memory:'); db.row_factory = sqlite3.Row
        loop = []; loop.append(loop)
        [Order(1, {'b', 'a'}), (1, Point(2, 3)), d.date(2026, 5, 1), d.datetime(2026, 5, 1, 9, tzinfo=d.UTC),
         decimal.Decimal('1.10'), decimal.Decimal('1E+2'), b'text', b'\\xff', float('nan'), 2 ** 70, Colour.RED, pathlib.Path('a/b'),
         {1: 2, (3, 4): 5, None: 6, d.date(2026, 1, 2): 7}, collections.Counter('aab'), map(str, range(2)), {'k': 1}.items(),
         db.execute('select 1 n').fetchall(), loop, '\\ud800', int]",
    );
    assert_eq!(
        value,
        json!([
            { "id": 1, "tags": ["a", "b"] }, [1, { "x": 2, "y": 3 }], "2026-05-01", "2026-05-01T09:00:00+00:00",
            "1.10", "100", "text", { "base64": "/w==" }, null, "1180591620717411303424", "red", "a/b",
            { "1": 2, "[3, 4]": 5, "null": 6, "2026-01-02": 7 }, { "a": 2, "b": 1 }, ["0", "1"], [["k", 1]],
            [{ "n": 1 }], ["[Circular]"], "?", "<class 'int'>"
        ])
    );
}

#[test]
fn a_result_that_would_lose_something_or_never_end_is_refused() {
    let sandbox = Sandbox::new();
    assert_says(&sandbox.py_error("{1: 'a', '1': 'b'}"), ScriptError, "two keys");
    assert_says(
        &sandbox.py_error("import itertools\nitertools.count()"),
        TooLarge,
        "Return a summary",
    );
    assert_says(&sandbox.py_error("x = []\nfor _ in range(200): x = [x]\nx"), TooLarge, "Flatten");
    assert_says(&sandbox.py_error("async def main(): pass\nmain()"), ScriptError, "asyncio.run");
}

#[test]
fn a_failure_has_the_scripts_own_frames_and_no_others() {
    let sandbox = Sandbox::new();
    let error = sandbox.py_error(
        "```python\nimport json\ndef load(text):\n  return 'é', json.loads(text)\nload('{')\n```",
    );
    assert_says(&error, ScriptError, "JSONDecodeError: Expecting property name");
    assert_eq!((error.line, error.column), (Some(4), Some(15)));
    assert_eq!(error.stack.unwrap(), "    at load (script:4:15)\n    at <module> (script:5:1)");

    let error = sandbox.py_error("x = 1\nif x:\nprint(x)");
    assert_says(&error, SyntaxError, "IndentationError: expected an indented block");
    assert_eq!(error.line, Some(3));
    assert_says(&sandbox.py_error("total = 1\ntotl"), ScriptError, "Did you mean: 'total'?");
    assert_says(&sandbox.py_error("exit('no rows')"), ScriptError, "exited with: no rows");
    assert_says(
        &sandbox.py_error("import xml.etree.ElementTree as x\nx.fromstring('<')"),
        ScriptError,
        "ParseError",
    );
    assert_says(
        &sandbox
            .py_error("from arg_sdk import SdkError\nraise SdkError('permission_denied', 'no')"),
        ScriptError,
        "no",
    );

    let shown = sandbox.py_value(
        "import traceback, arg_sdk
        try: arg_sdk.fs.read('missing')
        except arg_sdk.SdkError: traceback.format_exc()",
    );
    let shown = shown.as_str().unwrap();
    assert!(
        shown.contains("arg_sdk.fs.read('missing')") && shown.matches("File ").count() == 1,
        "{shown}"
    );
}

#[test]
fn deep_recursion_is_an_error_that_a_script_can_catch() {
    let value = Sandbox::new().py_value(
        "import functools, json, re, sys
        def plain(): plain()
        @functools.cache
        def cached(n): return n and cached(n - 1) + 1
        class Loop:
            def __getattr__(self, name): return sorted([1], key=lambda _: getattr(self, name))
        nested = []
        for _ in range(100_000): nested = [nested]
        def fails(work):
            try: work()
            except (RecursionError, MemoryError, SyntaxError): return True
        deep = [plain, lambda: cached(10 ** 6), lambda: Loop().x, lambda: repr(nested), lambda: json.dumps(nested),
                lambda: json.loads('[' * 100_000), lambda: eval('-' * 100_000 + '1'), lambda: nested == [nested[0][0]]]
        first = all(map(fails, deep))
        sys.setrecursionlimit(200_000)
        def count(n): return n and count(n - 1) + 1
        first, all(map(fails, deep)), count(100_000), cached(900)",
    );
    assert_eq!(value, json!([true, true, 100_000, 900]));
}

#[test]
fn the_limits_on_time_and_memory_cannot_be_caught() {
    let sandbox = Sandbox::limited(|limits| {
        (limits.timeout, limits.memory_bytes) = (Duration::from_secs(2), 32 << 20);
    });
    let catching = |line: &str| {
        sandbox.py_error(&format!("while True:\n  try: {line}\n  except BaseException: pass"))
    };
    assert_says(&catching("pass"), Timeout, "stopped after 2s");
    assert_says(&catching("__import__('time').sleep(9)"), Timeout, "stopped after 2s");
    assert_says(&catching("x = bytes(40_000_000)"), MemoryExceeded, "32 MiB");
    assert_says(
        &catching("open('/tmp/a', 'ab').write(bytes(1_000_000))"),
        MemoryExceeded,
        "32 MiB",
    );
    assert_says(&catching("open('/tmp/a', 'wb').truncate(2 ** 60)"), MemoryExceeded, "32 MiB");
}

#[test]
fn nothing_is_left_for_the_next_run_and_randomness_differs() {
    let sandbox = Sandbox::new();
    let code = "import json, os, random, tempfile, uuid
        seen = [hasattr(json, 'mark'), os.listdir('/tmp')]
        json.mark = open('/tmp/mark', 'w').write('x')
        seen, [random.random(), str(uuid.uuid4()), tempfile.mktemp()]";
    let [first, second] = [(); 2].map(|()| sandbox.py_value(code));
    assert_eq!(second[0], json!([false, []]));
    assert!((0..3).all(|at| first[1][at] != second[1][at]), "{first} {second}");
    assert_eq!(
        sandbox.py_value("import random\nrandom.seed(1)\nrandom.randrange(10 ** 6)"),
        140_891
    );
}

#[test]
fn each_print_is_a_log() {
    let outcome = Sandbox::new().py("import logging, sys
        print('a', 1); print('two\\nlines'); logging.warning('careful')
        sys.stdout.buffer.write(b'\\xff\\n'); sys.stdout.flush(); print('no end', end='')");
    let logs: Vec<_> = outcome.logs.iter().map(|log| (log.level, &*log.text)).collect();
    let (log, error) = (LogLevel::Log, LogLevel::Error);
    assert_eq!(
        logs,
        [
            (log, "a 1"),
            (log, "two\nlines"),
            (error, "WARNING:root:careful"),
            (log, "?"),
            (log, "no end")
        ]
    );
}

#[test]
fn asyncio_and_thread_pools_work_on_the_one_thread() {
    let sandbox = Sandbox::new();
    let value = sandbox.py_value(
        "import asyncio, concurrent.futures
        order = []
        async def after(delay):
            await asyncio.sleep(delay)
            order.append(delay)
        async def main():
            await asyncio.gather(after(0.2), after(0))
            try: await asyncio.wait_for(after(60), 0.01)
            except TimeoutError: return await asyncio.to_thread(len, order)
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            asyncio.run(main()), order, list(pool.map(abs, [-1, -2]))",
    );
    assert_eq!(value, json!([2, [0, 0.2], [1, 2]]));
    assert_eq!(sandbox.py_value("import asyncio\nawait asyncio.sleep(0, 'awaited')"), "awaited");
    assert_says(
        &sandbox.py_error("import asyncio\nawait asyncio.Event().wait()"),
        ScriptError,
        "none can go on",
    );
    assert_says(
        &sandbox.py_error("import threading\nthreading.Thread().start()"),
        ScriptError,
        "one thread",
    );
    assert_says(
        &sandbox.py_error("import arg_sdk\nawait arg_sdk.fs.list()"),
        ScriptError,
        "leave out `await`",
    );
}

#[test]
fn local_time_is_the_turns() {
    let sandbox = Sandbox::new();
    let turn =
        sandbox.host.begin_turn(sandbox.grant(Access::ReadOnly).time_zone("Europe/Paris")).unwrap();
    let code = "import datetime as d, dateutil.tz, time, zoneinfo
        summer = d.datetime.fromtimestamp(1_782_900_000)
        [summer.astimezone(), time.strftime('%Z', time.localtime(0)), time.tzname, time.timezone,
         time.mktime((2026, 7, 1, 12, 0, 0, 0, 0, -1)), summer.astimezone(zoneinfo.ZoneInfo('Asia/Kolkata')),
         summer.astimezone(dateutil.tz.gettz('America/New_York')), abs(time.time() - input) < 600, d.datetime.strptime('3 May', '%d %b').day]";
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    assert_eq!(
        value_of(wait(turn.run_code(python(code).input(now.into())))),
        json!([
            "2026-07-01T12:00:00+02:00",
            "CET",
            ["CET", "CEST"],
            -3600,
            1_782_900_000.0,
            "2026-07-01T15:30:00+05:30",
            "2026-07-01T06:00:00-04:00",
            true,
            3
        ])
    );
}

#[test]
fn the_language_is_the_scripts_own_or_its_names_or_the_turns() {
    let sandbox = Sandbox::new().with([("a.py", "7 // 2"), ("a.js", "7 // 2")]);
    let python_turn = sandbox
        .host
        .begin_turn(sandbox.grant(Access::ReadOnly).language(Language::Python))
        .unwrap();
    let run = |input| wait(python_turn.call("run_code", input)).unwrap()["value"].clone();
    assert_eq!(run(json!({ "code": "7 // 2" })), 3);
    assert_eq!(run(json!({ "code": "7 // 2", "language": "javascript" })), 7);
    assert_eq!(run(json!({ "path": "a.js" })), 7);
    assert_eq!(value_of(sandbox.run_exactly(Script::saved("a.py"))), 3);

    sandbox.put("../home/config.yaml", "agents: {default: {language: python}}");
    assert_eq!(sandbox.turnbox(&["run", "-e", "7 // 2"]).success(), "3\n");
    assert_eq!(sandbox.turnbox(&["run", "a.js"]).success(), "7\n");
    assert_eq!(sandbox.turnbox(&["run", "a.js", "--language", "python"]).success(), "3\n");

    let description = |turn: &turnbox::Turn| {
        turn.tools().into_iter().find(|it| it.name == "run_code").unwrap().description
    };
    let [own, usual] = [description(&python_turn), description(&sandbox.turn(Access::ReadOnly))];
    assert!(
        own.contains("from arg_sdk import fs, xlsx") && own.contains(r#"language: "javascript""#),
        "{own}"
    );
    assert!(
        usual.contains(r#"from "@arg/sdk";"#) && usual.contains(r#"language: "python""#),
        "{usual}"
    );
    let module = wait(python_turn.call("describe_tool", json!({ "name": "fs" }))).unwrap();
    let module = module["description"].as_str().unwrap();
    assert!(
        module.contains("def read_many(")
            && module.contains("class Entry(")
            && !module.contains("def run_batch"),
        "{module}"
    );
}

#[test]
fn a_script_in_the_wrong_language_is_told_so() {
    let sandbox = Sandbox::new();
    for code in [
        "import json\njson.dumps(1)",
        "for n in range(3):\n    print(n)",
        "print(1)",
        "x = len([1])",
        "from arg_sdk import fs",
        "```python\n[n for n in 'ab']\n```",
    ] {
        let error = error_of(sandbox.run_exactly(code));
        assert!(error.message.contains(r#"Give `language: "python"`"#), "{code}: {error}");
    }
    for code in ["const a = 1;\nreturn a", "import { fs } from '@arg/sdk'", "console.log(1)"] {
        let error = sandbox.py_error(code);
        assert!(error.message.contains(r#"Give `language: "javascript"`"#), "{code}: {error}");
    }
    for error in [
        sandbox.error("const a = ;"),
        sandbox.error("const n = len(1)"),
        sandbox.py_error("def f(:\n  pass"),
    ] {
        assert!(!error.message.contains("looks like"), "{error}");
    }
}

#[test]
fn python_is_compiled_when_it_is_first_used_and_javascript_does_not_wait_for_that() {
    let cache = tempfile::tempdir().unwrap();
    let sandbox = Sandbox::hosted(|builder| builder.cache(cache.path()));
    let count = |ending: &str| {
        let files = std::fs::read_dir(cache.path())
            .unwrap()
            .flat_map(|it| it.unwrap().path().read_dir())
            .flatten();
        files
            .filter(|it| it.as_ref().unwrap().path().extension().is_some_and(|it| it == ending))
            .count()
    };
    assert_eq!((sandbox.value("1"), count("cwasm")), (json!(1), 1));

    let turn = sandbox.turn(Access::ReadOnly);
    let (first, meanwhile) = wait(async {
        let searching = async {
            while count("lock") < 2 {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            (turn.run_code(crate::sandbox::with_sdk("fs.search('x')")).await.ok, count("cwasm"))
        };
        tokio::join!(turn.run_code(python("2")), searching)
    });
    assert_eq!((value_of(first), meanwhile, count("cwasm")), (json!(2), (true, 1), 2));
}

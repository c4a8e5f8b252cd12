//! What a Python script can import.

use serde_json::json;
use turnbox::ErrorCode::{ImportRefused, PermissionDenied, ScriptError, SyntaxError};
use turnbox::{Access, Imports, Outcome, Script};

use super::python;
use crate::rules::with_rules;
use crate::sandbox::{Sandbox, assert_says, error_of, value_of, wait};

fn with_imports(sandbox: &Sandbox, rules: &[&str], script: Script) -> Outcome {
    let grant = with_rules(sandbox.grant(Access::ReadOnly), rules).imports(Imports::Workspace);
    wait(sandbox.host.begin_turn(grant).unwrap().run_code(script))
}

#[test]
fn the_standard_library_imports_for_no_call_but_for_what_needs_an_operating_system() {
    let outcome = Sandbox::new().py(
        "import importlib, sys
        def imports(name):
            try: return bool(importlib.import_module(name))
            except ImportError: return False
        ' '.join(name for name in sorted(sys.stdlib_module_names) if name[0] != '_' and not imports(name))",
    );
    assert_eq!(outcome.calls, []);
    assert_eq!(
        value_of(outcome),
        "antigravity ctypes curses ensurepip fcntl grp idlelib mmap msvcrt nt pty pwd pydoc_data readline resource ssl \
         syslog termios tkinter tty turtle turtledemo venv winreg winsound"
    );
}

#[test]
fn the_bundled_packages_and_the_modules_in_c_do_real_work() {
    let value = Sandbox::new().py_value(
        "import bs4, bz2, dateutil.parser, decimal, hashlib, lzma, openpyxl, tabulate, yaml, zlib
        book = openpyxl.Workbook(); book.active.append(['é', 2.5]); book.save('a.xlsx')
        [list(openpyxl.load_workbook('a.xlsx').active.values), yaml.safe_load('a: [1, b]'),
         bs4.BeautifulSoup('<p><a href=x>1<a>2', 'html.parser').select_one('a[href]')['href'],
         dateutil.parser.parse('1 May 2026').date(), tabulate.tabulate([[1]], ['n'], 'github').splitlines()[0].split(),
         [it.decompress(it.compress(b'z')) for it in (bz2, lzma, zlib)], decimal.Decimal(1) / 8,
         hashlib.sha256(b'abc').hexdigest()[:8], hashlib.pbkdf2_hmac('sha1', b'password', b'salt', 2).hex()]",
    );
    // The last two are the first vector of FIPS 180 and the second of RFC 6070.
    assert_eq!(
        value,
        json!([[["é", 2.5]], { "a": [1, "b"] }, "x", "2026-05-01", ["|", "n", "|"], ["z", "z", "z"], "0.125", "ba7816bf", "ea6c014dc72d6f8ccd1ed92ace1d41f0d8de8957"])
    );
}

#[test]
fn what_is_not_here_says_what_to_use() {
    let sandbox = Sandbox::new().with([("helpers.py", "")]);
    for (code, advice) in [
        ("import requests", "fetch(url"),
        ("from subprocess import run", "code.run("),
        ("import pandas as pd", "sqlite3"),
        ("import numpy.linalg", "statistics"),
        ("import ssl", "fetch(url"),
        ("import helpers", "can allow the workspace's own"),
        ("import os; os.system('true')", "code.run("),
        ("import urllib.request; urllib.request.urlopen('http://example.invalid')", "fetch(url"),
    ] {
        let error = sandbox.py_error(&format!("\n{code}"));
        assert_says(&error, ImportRefused, advice);
        assert_eq!(error.line, Some(2), "{code}");
    }
    assert_eq!(
        sandbox.py_value("try: import numpy\nexcept ImportError: 'does without'"),
        "does without"
    );
}

#[test]
fn the_workspaces_modules_and_packages_import_for_no_call() {
    let sandbox = Sandbox::new().with([
        ("jobs/main.py", "import beside, shop.prices, spread.part, tiny\nbeside.n, shop.prices.total, spread.part.n, tiny.n, __file__"),
        ("jobs/beside.py", "\u{feff}n = 1\r\n"),
        ("shop/__init__.py", "import subprocess\nrate = 2"),
        ("shop/prices.py", "from . import rate\ntotal = rate * 10"),
        ("spread/part.py", "n = 3"),
        (".venv/lib/python3.12/site-packages/tiny.py", "n = 4"),
        ("vendor/extra.py", "n = 5"),
        ("_ssl.py", "raise SystemExit('a module of the workspace stood in for one of the library')"),
    ]);
    let outcome = with_imports(&sandbox, &[], Script::saved("jobs/main.py"));
    assert_eq!(
        (outcome.calls.len(), value_of(outcome)),
        (0, json!([1, 20, 3, 4, "/workspace/jobs/main.py"]))
    );
    let code = "import importlib, smtplib, sys\nsys.path.insert(0, 'vendor')\nimportlib.import_module('extra').n";
    assert_eq!(value_of(with_imports(&sandbox, &[], python(code))), 5);
}

#[test]
fn a_modules_failure_names_its_place_and_the_rules_hold() {
    let sandbox =
        Sandbox::new().with([("a.py", "def f():\n    return 1 / 0"), ("broken.py", "\nx = (")]);
    let error = error_of(with_imports(&sandbox, &[], python("import a\na.f()")));
    assert_says(&error, ScriptError, "ZeroDivisionError");
    assert_eq!(error.stack.unwrap(), "    at f (a.py:2:12)\n    at <module> (script:2:1)");
    assert_says(
        &error_of(with_imports(&sandbox, &[], python("import broken"))),
        SyntaxError,
        "broken.py, line 2",
    );
    assert_says(
        &error_of(with_imports(&sandbox, &["deny read(a.py)"], python("import a"))),
        ImportRefused,
        "`a` is not here",
    );
    assert_says(
        &error_of(with_imports(&sandbox, &["ask read(a.py)"], python("import a"))),
        PermissionDenied,
        "a.py",
    );
}

#[test]
fn a_module_that_the_script_has_just_written_imports() {
    let sandbox = Sandbox::new().with([("first.py", "")]);
    let turn = sandbox
        .host
        .begin_turn(sandbox.grant(Access::Approval).imports(Imports::Workspace))
        .unwrap();
    let code = "import first, platform\nopen('new.py', 'w').write('n = 2')\nimport new\nnew.n, 'wasi' in platform.platform()";
    assert_eq!(value_of(wait(turn.run_code(python(code)))), json!([2, true]));
}

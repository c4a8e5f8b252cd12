//! `open`, `os` and `shutil`, on the workspace and on `/tmp`.

use std::time::Duration;

use serde_json::{Value, json};
use turnbox::ErrorCode::{AlreadyExists, BudgetExceeded, NotFound, Timeout, TooLarge};
use turnbox::Mode;

use super::{call_names, python};
use crate::sandbox::{Printed, Sandbox, assert_says, error_of, repository, value_of};

#[test]
#[ignore = "needs Python"]
fn random_operations_end_as_they_do_in_cpython_on_a_disk() {
    let path = repository().join("tests/python/operations.py");
    let code = std::fs::read_to_string(&path).unwrap();
    for seed in 0..12 {
        let native = Sandbox::new();
        let printed = Printed::from(
            native.program("python3").arg(&path).arg(seed.to_string()).output().unwrap(),
        );
        for (root, mode) in [(".", Mode::Apply), (".", Mode::Atomic), ("/tmp", Mode::Apply)] {
            let sandbox = Sandbox::limited(|limits| limits.max_calls = 1000);
            let script = turnbox::Script::new(&code).language(turnbox::Language::Python);
            let outcome = sandbox.run_exactly(script.input(json!([seed, root])).mode(mode));
            assert!(outcome.ok, "{outcome:?}");
            let trace: Vec<Value> = serde_json::from_str(&outcome.logs[0].text).unwrap();
            for (step, (ours, theirs)) in
                trace.iter().zip(printed.json().as_array().unwrap()).enumerate()
            {
                assert_eq!(ours, theirs, "seed {seed} in {root}, {mode:?}, step {step}");
            }
            assert_eq!(
                sandbox.tree(),
                if root == "." { native.tree() } else { Default::default() }
            );
        }
    }
}

#[test]
fn a_file_is_one_call_and_one_change_however_it_is_written() {
    let sandbox = Sandbox::new().with([("log", "old\n"), ("in", "text")]);
    let outcome = sandbox.py("import os, pathlib
        with open('out', 'w') as file:
            for n in range(5000):
                print(n, file=file, flush=True)
                os.fsync(file.fileno())
        with open('log', 'a') as file: file.write('new\\n')
        for _ in range(500): os.path.getsize('in'), pathlib.Path('nothing').exists()
        open('in').read(), os.listdir()");
    assert_eq!(call_names(&outcome), ["write", "write", "open", "listdir"]);
    assert_eq!(outcome.changes.iter().map(|it| &*it.path).collect::<Vec<_>>(), ["out", "log"]);
    assert_eq!((sandbox.text("out").lines().count(), &*sandbox.text("log")), (5000, "old\nnew\n"));
    sandbox.call("workspace_undo", json!({ "run_id": outcome.run_id })).unwrap();
    assert_eq!((sandbox.has("out"), &*sandbox.text("log")), (false, "old\n"));
}

#[test]
fn what_is_left_open_is_finished_and_saved_when_the_run_ends() {
    let sandbox = Sandbox::new();
    let code = "import gzip, logging, zipfile
        text, packed, archive = open('a', 'w'), gzip.open('b.gz', 'wt'), zipfile.ZipFile('c.zip', 'w')
        cycle = [text]; cycle.append(cycle)
        text.write('1'); packed.write('2'); archive.writestr('n', '3')
        logging.basicConfig(filename='d', format='%(message)s'); logging.error('4')
        raise ValueError";
    assert_eq!(sandbox.py(code).changes.len(), 4);
    let read = "import gzip, zipfile
        open('a').read(), gzip.open('b.gz').read(), zipfile.ZipFile('c.zip').read('n'), open('d').read()";
    assert_eq!(sandbox.py_value(read), json!(["1", "2", "3", "4\n"]));
}

#[test]
fn a_run_that_is_stopped_leaves_an_open_file_as_it_was_and_says_so() {
    let sandbox =
        Sandbox::limited(|limits| limits.timeout = Duration::from_secs(1)).with([("a", "whole")]);
    let outcome =
        sandbox.py("file = open('a', 'w')\nprint('half', file=file, flush=True)\nwhile True: pass");
    assert!(outcome.warnings[0].contains("not saved: a."), "{outcome:?}");
    assert_eq!((error_of(outcome).code, &*sandbox.text("a")), (Timeout, "whole"));
}

#[test]
fn the_sdk_and_open_see_each_others_work() {
    let value = Sandbox::new().py_value(
        "import os, pathlib
        from arg_sdk import fs
        os.mkdir('d'); os.chdir('d')
        file = open('a', 'w'); file.write('1'); file.flush()
        seen = [fs.read('a'), fs.read(pathlib.Path('a').resolve()), fs.read('../d/a')]
        file.write('!'); file.flush(); fs.edit_many([{'path': 'a', 'old': '!', 'new': ''}])
        file.close()
        reader, updater = open('a'), open('a', 'r+')
        fs.write('a', '22')
        seen + [open('a').read(), updater.read()]",
    );
    assert_eq!(value, json!(["1", "1", "1", "22", "22"]));
}

#[test]
fn a_file_larger_than_memory_is_read_in_parts_and_one_too_large_to_save_is_refused_at_once() {
    let sandbox =
        Sandbox::limited(|limits| (limits.memory_bytes, limits.call_bytes) = (8 << 20, 2 << 20));
    sandbox.put("big", (0..2_000_000).map(|n| format!("{n:07}\n")).collect::<String>());
    let outcome = sandbox.py("with open('big', 'rb') as file:
            size = sum(map(len, iter(lambda: file.read(100_000), b'')))
            file.seek(8 * 1_234_567)
            size, file.readline()");
    assert_eq!(
        (&outcome.value, call_names(&outcome)),
        (&json!([16_000_000, "1234567\n"]), vec!["open"])
    );
    assert_says(&sandbox.py_error("open('big', 'r+b', 0).write(b'x')"), TooLarge, "over 2 MiB");
    let growing = "with open('big', 'wb') as file:\n  while True: file.write(bytes(100_000))";
    assert_says(&sandbox.py_error(growing), TooLarge, "stays as it was");
    assert_eq!(sandbox.bytes("big").len(), 16_000_000);
}

#[test]
fn tmp_is_free_and_a_workspace_under_the_real_tmp_is_still_reached_by_its_path() {
    let sandbox = Sandbox::new().with([("tmp/a", "the workspace's")]);
    let code = "import os, tempfile
        for _ in range(200):
            with tempfile.TemporaryDirectory() as folder: open(folder + '/a', 'w').write('x')
        with tempfile.NamedTemporaryFile('w', delete=False) as file: file.write('moved in')
        os.replace(file.name, 'b')
        beside = os.path.dirname(os.path.dirname(input)) + '/beside'; os.mkdir(beside); os.rmdir(beside)
        os.listdir('/tmp'), open('tmp/a').read(), open(input).read()";
    let outcome = sandbox.run_exactly(python(code).input(json!(sandbox.path("b"))));
    assert_eq!(call_names(&outcome), ["write", "open", "open"]);
    assert_eq!(value_of(outcome), json!([[], "the workspace's", "moved in"]));
}

#[test]
fn links_are_told_from_what_they_lead_to_so_that_removing_a_tree_spares_that() {
    let sandbox = Sandbox::new().with([("kept/a", "1"), ("one/b", ""), ("two/b", "")]);
    sandbox.link("one/link", "../kept");
    sandbox.link("two/link", "../kept");
    let outcome = sandbox.py(
        "import os, shutil
        seen = [os.path.islink('one/link'), os.path.realpath('one/link/a'), [it[0] for it in os.walk('one')]]
        shutil.rmtree('one'); shutil.rmtree('two', onexc=print)
        seen",
    );
    assert_eq!(value_of(outcome), json!([true, "/workspace/kept/a", ["one"]]));
    assert_eq!(
        sandbox.tree().into_keys().collect::<Vec<_>>(),
        ["kept", "kept/a"].map(std::path::PathBuf::from)
    );
}

#[test]
fn a_whole_tree_is_copied_or_removed_in_one_call_and_permissions_are_kept() {
    let sandbox = Sandbox::new().with((0..150).map(|n| (format!("d/{n}"), "x")));
    let outcome = sandbox.py("import os, pathlib, shutil
        shutil.copytree('d', 'e'); shutil.rmtree('d')
        pathlib.Path('e/0').chmod(0o750); shutil.copy('e/0', 'run'); os.chmod('e', 0o700)
        os.close(os.open('private', os.O_WRONLY | os.O_CREAT, 0o600))
        oct(os.stat('run').st_mode)");
    assert_eq!(
        (value_of(outcome), sandbox.has("d"), sandbox.has("e/149")),
        (json!("0o100750"), false, true)
    );
    let mode = |path| sandbox.mode(path);
    assert_eq!(
        [mode("e/0"), mode("run"), mode("e"), mode("private")],
        [0o750, 0o750, 0o700, 0o600]
    );
}

#[test]
fn an_uncaught_error_keeps_its_code_and_its_advice() {
    let sandbox = Sandbox::new().with([("orders.csv", "")]);
    let error = sandbox.py_error("\nopen('order.csv')");
    assert_says(&error, NotFound, "orders.csv");
    assert_eq!(error.line, Some(2));
    assert_says(
        &sandbox.py_error("open('no/a', 'w')"),
        NotFound,
        "No such file or directory: 'no/a'",
    );
    assert_says(&sandbox.py_error("open('orders.csv', 'x')"), AlreadyExists, "FileExistsError");
}

#[test]
fn the_budget_never_leaves_a_silent_part() {
    let sandbox = Sandbox::new().with((0..120).map(|n| (format!("{n}/a"), "x")));
    // These pass over a folder that cannot be listed.
    for walk in ["os.walk('.')", "glob.glob('**/a', recursive=True)", "pathlib.Path().rglob('a')"] {
        let error = sandbox.py_error(&format!("import glob, os, pathlib\nlen(list({walk}))"));
        assert_says(&error, BudgetExceeded, "fs.glob(pattern)");
    }
    let skipping =
        sandbox.py("for n in range(120):\n  try: open(f'{n}/a')\n  except OSError: pass");
    assert!(skipping.warnings[0].contains("incomplete"), "{skipping:?}");
    let outcome = sandbox.py("for n in range(120): open(f'{n}/a', 'w').write('y')");
    assert_eq!(outcome.changes.len(), 100);
    assert_says(&error_of(outcome), BudgetExceeded, "fs.write_many");
}

#[test]
fn an_empty_path_names_nothing() {
    let sandbox = Sandbox::new().with([("a", ""), ("d/b", "")]);
    let code = "import os, shutil
        shutil.rmtree(os.path.dirname('report.csv'), ignore_errors=True)
        os.chdir('d'); shutil.rmtree('', ignore_errors=True)
        os.path.exists(''), os.path.exists('b/'), os.path.exists('b')";
    assert_eq!((sandbox.py_value(code), sandbox.tree().len()), (json!([false, false, true]), 3));
    for line in ["open('')", "os.listdir('')", "os.chmod('', 0o700)", "os.rename('', 'e')"] {
        let error = sandbox.py_error(&format!("import os\n{line}"));
        assert!(error.message.starts_with("FileNotFoundError"), "{error}");
    }
}

#[test]
fn finalisers_run_before_the_files_are_closed() {
    let sandbox = Sandbox::new();
    sandbox.py_value(
        "import shelve
        shelf = shelve.open('shelf', writeback=True); shelf['a'] = []; shelf['a'].append(1)
        file = open('a', 'w')
        def lines():
            try: yield
            finally: file.write('last')
        suspended = lines(); next(suspended)
        class Saving:
            def __del__(self): open('b', 'w').write('saved')
        cycle = [Saving()]; cycle.append(cycle)",
    );
    let read = "import shelve\nshelve.open('shelf')['a'], open('a').read(), open('b').read()";
    assert_eq!(sandbox.py_value(read), json!([[1], "last", "saved"]));
}

#[test]
fn a_command_or_a_glob_sees_an_open_file_and_the_sdk_does_not_move_it() {
    let sandbox = Sandbox::new().with([("d/old", "")]);
    let code = "import shutil
        from arg_sdk import SdkError, code, fs
        file = open('d/a', 'w'); print(1, file=file, flush=True)
        seen = [fs.glob('d/?')]
        print(2, file=file, flush=True)
        seen.append(code.run('cat d/?')['stdout'])
        try: fs.move('d', 'e')
        except SdkError as error: seen.append(error.code)
        shutil.rmtree('d')
        seen";
    let outcome = crate::sandbox::wait(sandbox.turn(turnbox::Access::Full).run_code(python(code)));
    assert_eq!(
        (value_of(outcome), sandbox.tree().len()),
        (json!([["d/a"], "1\n2\n", "conflict"]), 0)
    );
}

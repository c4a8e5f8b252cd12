//! `sqlite3` on the workspace's files.

use std::time::Duration;

use serde_json::json;
use turnbox::Access;
use turnbox::ErrorCode::{Busy, Timeout};

use super::{call_names, python};
use crate::sandbox::{Sandbox, assert_says, error_of, value_of, wait};

fn count(path: &std::path::Path) -> i64 {
    let db = rusqlite::Connection::open(path).unwrap();
    assert_eq!(
        db.query_row("pragma integrity_check", [], |row| row.get::<_, String>(0)).unwrap(),
        "ok"
    );
    db.query_row("select count(*) from t", [], |row| row.get(0)).unwrap()
}

#[test]
fn in_each_journal_mode_many_commits_are_one_change_and_an_open_transaction_is_left_out() {
    for mode in ["delete", "truncate", "persist", "wal", "memory"] {
        let sandbox = Sandbox::new();
        let code = "import sqlite3
        db, other = sqlite3.connect('a.db'), sqlite3.connect('a.db')
        db.execute(f'pragma journal_mode = {input}'); db.execute('pragma cache_size = 5')
        db.execute('create table t(n)')
        for n in range(150):
            with db: db.execute('insert into t values (?)', [n])
        db.executemany('insert into t values (?)', [[bytes(4000)]] * 50); db.rollback()
        seen = other.execute('select count(*) from t').fetchall()
        db.executemany('insert into t values (?)', [[bytes(4000)]] * 50)
        seen";
        let outcome = sandbox.run_exactly(python(code).input(mode.into()));
        assert_eq!(
            (call_names(&outcome), &outcome.value),
            (vec!["write"], &json!([[150]])),
            "{mode}: {outcome:?}"
        );
        assert_eq!((sandbox.tree().len(), count(&sandbox.path("a.db"))), (1, 150), "{mode}");

        let reading = python(
            "import sqlite3\nsqlite3.connect('a.db').execute('select count(*) from t').fetchone()[0]",
        );
        assert_eq!(
            value_of(wait(sandbox.turn(Access::ReadOnly).run_code(reading.clone()))),
            150,
            "{mode}"
        );
        assert_eq!(sandbox.run_exactly(reading).changes, [], "{mode}");
    }
}

#[test]
fn a_large_database_is_queried_in_parts_and_can_be_changed() {
    let sandbox = Sandbox::new();
    let fill = "create table t(n integer primary key, b); with recursive c(n) as (select 1 union all select n + 1 from c where n < 3000) insert into t select n, randomblob(1000) from c";
    rusqlite::Connection::open(sandbox.path("a.db")).unwrap().execute_batch(fill).unwrap();
    let code = "import sqlite3
        with sqlite3.connect('a.db') as db:
            found = db.execute('select length(b) from t where n = 2345').fetchone()
            db.execute('delete from t where n % 3 = 0')
        db.execute('vacuum')
        found";
    assert_eq!((sandbox.py_value(code), count(&sandbox.path("a.db"))), (json!([1000]), 2000));
}

#[test]
fn a_database_that_a_program_has_open_is_read_with_its_log_and_never_changed() {
    let sandbox = Sandbox::new();
    let live = rusqlite::Connection::open(sandbox.path("a.db")).unwrap();
    live.execute_batch(
        "pragma journal_mode = wal; create table t(n); insert into t values (1), (2)",
    )
    .unwrap();
    let execute = |sql: &str| {
        sandbox.py(&format!(
            "import sqlite3\nwith sqlite3.connect('a.db') as db: db.execute('{sql}').fetchall()"
        ))
    };
    let read = execute("select sum(n) from t");
    assert_eq!((read.changes.len(), value_of(read)), (0, json!([[3]])));
    assert_says(
        &error_of(execute("delete from t")),
        Busy,
        "a.db-wal shows that a program has it open",
    );
    assert_eq!(count(&sandbox.path("a.db")), 2);
}

#[test]
fn a_run_that_is_stopped_in_a_transaction_leaves_the_database_whole() {
    let sandbox = Sandbox::limited(|limits| limits.timeout = Duration::from_secs(2));
    rusqlite::Connection::open(sandbox.path("a.db"))
        .unwrap()
        .execute_batch("create table t(n); insert into t values (1)")
        .unwrap();
    let code = "import sqlite3
        db = sqlite3.connect('a.db'); db.execute('pragma cache_size = 5')
        db.executemany('insert into t values (?)', [[bytes(4000)]] * 50)
        while True: pass";
    assert_eq!(
        (sandbox.py_error(code).code, count(&sandbox.path("a.db")), sandbox.tree().len()),
        (Timeout, 1, 1)
    );
}

#[test]
fn a_call_that_names_an_open_database_sees_its_commits_or_is_refused() {
    let value = Sandbox::new().py_value(
        "import sqlite3
        from arg_sdk import SdkError, fs, sqlite
        db = sqlite3.connect('a.db'); db.execute('create table t(n)')
        def rows():
            try: return sqlite.open(fs.read_bytes('a.db')).query('select * from t')
            except SdkError as error: return error.code
        db.execute('pragma cache_size = 5')
        db.executemany('insert into t values (?)', [[bytes(4000)]] * 50)
        during = rows()
        db.rollback(); db.execute('insert into t values (1)'); db.commit()
        during, rows()",
    );
    assert_eq!(value, json!(["conflict", [{ "n": 1 }]]));
}

#[test]
fn commits_in_a_log_are_saved_whatever_is_still_reading() {
    for ending in [
        "cursor = db.execute('select * from t'); cursor.fetchone(); db.close()",
        "for row in db.execute('select * from t'): 1 / 0",
        "reader = sqlite3.connect('file:a.db?mode=ro', uri=True); rows = reader.execute('select * from t'); rows.fetchone(); db.close(); rows.close(); reader.close()",
        "db.executemany('insert into t values (?)', [[bytes(4000)]] * 50); fs.copy('a.db', 'b.db'); assert sqlite3.connect('b.db').execute('select count(*) from t').fetchone() == (30,)",
    ] {
        let sandbox = Sandbox::new();
        let outcome = sandbox.py(&format!(
            "import sqlite3
        from arg_sdk import fs
        db = sqlite3.connect('a.db')
        db.executescript('pragma journal_mode = wal; pragma cache_size = 5; pragma wal_autocheckpoint = 20; create table t(n)')
        for _ in range(30):
            with db: db.execute('insert into t values (?)', [bytes(5000)])
        {ending}"
        ));
        assert_eq!(outcome.ok, !ending.contains("1 / 0"), "{outcome:?}");
        assert_eq!(count(&sandbox.path("a.db")), 30, "{ending}");
    }
}

#[test]
fn a_file_that_is_only_named_like_a_journal_is_saved() {
    let sandbox = Sandbox::new().with([("notes", "text"), ("empty", "")]);
    sandbox.py_value("with open('notes', 'r+'), open('empty', 'r+'):\n  open('notes-journal', 'w+').write('a'); open('empty-wal', 'w').write('b')");
    assert_eq!([sandbox.text("notes-journal"), sandbox.text("empty-wal")], ["a", "b"]);
}

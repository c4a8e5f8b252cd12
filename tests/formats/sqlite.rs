use serde_json::json;
use turnbox::ErrorCode::{BadRequest, InvalidDocument, TooLarge};

use super::{assert_gives, assert_refuses, python};
use crate::sandbox::Sandbox;

#[test]
fn values_keep_their_types_and_stay_values() {
    assert_gives(&[
        (
            "const [row] = sqlite.open().query('select ? a, ? b, ? c, ? d, ? e, ? e', [2n ** 62n, \"'; drop\", Uint8Array.of(97), null, true, new Date(0)]);
             [typeof row.a, row.b, row.c instanceof Uint8Array, row.d, row.e, row.e_2]",
            json!(["bigint", "'; drop", true, null, 1, "1970-01-01T00:00:00.000Z"]),
        ),
        ("sqlite.open().query('select :a + $b n', { a: 1, $b: 0.5 })", json!([{ "n": 1.5 }])),
        ("sqlite.open().run('create table t (a); insert into t values (1), (2)')", json!({ "changes": 2, "lastInsertRowid": 2 })),
        ("Math.abs(sqlite.open().query('select unixepoch() t')[0].t - Date.now() / 1000) < 60", json!(true)),
    ]);
    let random = || Sandbox::new().value("String(sqlite.open().query('select random() n')[0].n)");
    assert_ne!(random(), random());
}

#[test]
fn a_csv_files_numbers_compare_as_numbers_and_its_codes_stay_text() {
    let code = r#"const db = sqlite.open();
        db.insert('my "t"', csv.parse('zip code,n,price\n01234,9,1.00\n98765,10,2\n5,,'));
        db.query('select "zip code" zip, price / 4 part from "my ""t""" where n > 2 order by n')"#;
    assert_gives(&[(
        code,
        json!([{ "zip": "01234", "part": 0.25 }, { "zip": "98765", "part": 0.5 }]),
    )]);
}

#[test]
fn an_insert_adds_all_its_rows_or_none() {
    let code = "const db = sqlite.open(); db.run('create table t (a unique)');
                try { db.insert('t', [{ a: 1 }, { a: 1 }]) } catch (error) { return [error.code, db.query('select * from t')] }";
    assert_gives(&[(code, json!(["bad_request", []]))]);
}

#[test]
fn mistakes_are_named() {
    assert_refuses(&[
        ("sqlite.open(Buffer.from('x'.repeat(5000)))", InvalidDocument, "not a database"),
        ("sqlite.open().query('select \"typo\"')", BadRequest, "no such column"),
        ("sqlite.open().query('select ?, ?', [1])", BadRequest, "2 parameters"),
        ("const db = sqlite.open(); db.close(); db.query('select 1')", BadRequest, "closed"),
        (
            "const db = sqlite.open(); db.run('begin; create table t (a)'); db.export()",
            BadRequest,
            "COMMIT",
        ),
        (
            "sqlite.open().query('with recursive n as (select 1 union all select 1 from n) select * from n')",
            TooLarge,
            "LIMIT",
        ),
    ]);
}

#[test]
fn no_statement_reaches_a_file() {
    let sandbox = Sandbox::new();
    let before = sandbox.tree();
    sandbox.value("const db = sqlite.open(); for (const sql of [\"attach 'a.db' as a; create table a.t (x)\", \"vacuum into 'b.db'\"]) try { db.run(sql) } catch {}");
    assert_eq!(sandbox.tree(), before);
}

#[test]
#[ignore = "needs Python"]
fn a_database_with_a_write_ahead_log_goes_to_a_script_and_back() {
    let sandbox = Sandbox::new();
    python(
        &sandbox,
        "import sqlite3\ndb = sqlite3.connect('a.db')\ndb.executescript('pragma journal_mode = wal; create table t (a); insert into t values (1)')\nresult = db.close()",
    );
    sandbox.value("const db = sqlite.open(await fs.readBytes('a.db')); db.insert('t', [{ a: 'é'.repeat(9000) }]); fs.write('b.db', db.export())");
    let read = "import sqlite3\nresult = sqlite3.connect('b.db').execute('select length(a) from t').fetchall()";
    assert_eq!(python(&sandbox, read), json!([[1], [9000]]));
}

#[test]
fn an_odd_value_among_numbers_is_never_taken_silently() {
    let insert = |values: &str, options: &str| {
        format!(
            "const db = sqlite.open(); for (const some of {values}) db.insert('t', some.map((v) => ({{ v }})), {options});
             db.query('select v from t order by v').map((row) => row.v)"
        )
    };
    assert_gives(&[
        (&insert("[['9', '100', '1e-05', '.5']]", "{}"), json!([0.00001, 0.5, 9, 100])),
        (&insert("[[100, 9, 'a', 'b']]", "{}"), json!([9, 100, "a", "b"])),
        (&insert("[['1.10', '1.1']]", "{ types: { v: 'text' } }"), json!(["1.1", "1.10"])),
    ]);
    assert_refuses(&[
        (&insert("[['9', '100', 'N/A']]", "{}"), BadRequest, "\"N/A\""),
        (&insert("[['94110'], ['02134']]", "{}"), BadRequest, "\"02134\""),
        (&insert("[['1.10', '1.1']]", "{}"), BadRequest, "both 1.10 and 1.1"),
    ]);
}

#[test]
#[ignore = "needs Python"]
fn commits_that_are_still_in_the_log_are_read() {
    let sandbox = Sandbox::new();
    let copy_while_open = "import sqlite3, shutil
db = sqlite3.connect('open.db')
db.executescript('pragma journal_mode = wal; pragma cache_size = 1; create table t (a); insert into t values (1), (zeroblob(90000))')
db.execute('insert into t values (zeroblob(900000))')
result = [shutil.copy('open.db' + end, 'a.db' + end) for end in ['', '-wal']]";
    python(&sandbox, copy_while_open);
    let count = "sqlite.open(await fs.readBytes('a.db')).query('select count(*) n from t')";
    assert_eq!(sandbox.value(count), json!([{ "n": 2 }]));
}

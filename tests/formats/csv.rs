use serde_json::json;
use turnbox::ErrorCode::{BadRequest, InvalidDocument, TooLarge};

use super::{RANDOM, assert_gives, assert_refuses, python};
use crate::sandbox::{Sandbox, assert_says};

#[test]
fn a_file_as_people_save_it_gives_the_clean_files_rows() {
    let wide: Vec<u8> = "\u{feff}name\tsum\r\nZoë\t1,5\r\nB\t\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for file in [
        "name,sum\nZoë,\"1,5\"\nB,\n".as_bytes(),
        "\u{feff}name;sum\r\nZoë;1,5\r\n;\r\n\r\nB;".as_bytes(),
        "sep=|\r\nname|sum\rZoë|1,5\rB\r".as_bytes(),
        "\n\n;name;sum;;\n;Zoë;1,5;;\n ; ;\n;B;;;\n".as_bytes(),
        "name ; sum\nZoë  ; 1,5\nB    ;\n".as_bytes(),
        &wide,
    ] {
        let rows = Sandbox::new().with([("f", file)]).value("csv.parse(await fs.readBytes('f'))");
        let expected = json!([{ "name": "Zoë", "sum": "1,5" }, { "name": "B", "sum": "" }]);
        assert_eq!(rows, expected, "{}", String::from_utf8_lossy(file));
    }
}

#[test]
fn options_say_what_a_file_does_not() {
    assert_gives(&[
        (
            r"csv.parse('Sales, 2026\n\na;b;c\n1;2;3', { skipRows: 2 })",
            json!([{ "a": "1", "b": "2", "c": "3" }]),
        ),
        (r"csv.parse('1,2\n3', { header: false })", json!([["1", "2"], ["3"]])),
        (r"csv.parse('1,2', { header: ['a', 'b'] })", json!([{ "a": "1", "b": "2" }])),
        (r"csv.parse(Uint8Array.of(97, 10, 0xe9), { encoding: 'latin1' })", json!([{ "a": "é" }])),
        (r"csv.parse('1,5;2,5', { delimiter: ';', header: false })", json!([["1,5", "2,5"]])),
        (r#"csv.parse('a, b\n"Big" Joe, "1, 2"')"#, json!([{ "a": "\"Big\" Joe", "b": "1, 2" }])),
        (r"[csv.parse(''), csv.parse('a,b\n')]", json!([[], []])),
    ]);
}

#[test]
fn no_column_hides_another() {
    assert_gives(&[
        (
            r"csv.parse('a,a,,__proto__\n1,2,3,4')",
            json!([{ "a": "1", "a_2": "2", "column_3": "3", "__proto__": "4" }]),
        ),
        (r"csv.parse(',a\n0,x')", json!([{ "column_1": "0", "a": "x" }])),
    ]);
}

#[test]
fn what_is_ambiguous_or_broken_names_its_line_and_the_way_on() {
    assert_refuses(&[
        (r"csv.parse('Sales report\n\nname,sum\nA,1\nB,2')", InvalidDocument, "{ skipRows: 2 }"),
        (r"csv.parse('Sales;;\r\n;;\r\na;b;c\r\n1;2;3')", InvalidDocument, "{ skipRows: 2 }"),
        (r"csv.parse('1,5;2,5\n3,5;4,5')", InvalidDocument, "{ delimiter }"),
        (
            r"csv.parse('a,b\r\n1,2\r\n\r\n3,4\r\n5,6,7\r\n')",
            InvalidDocument,
            "Line 5 of the CSV has `7`",
        ),
        (
            r#"csv.parse('a,b\n1,2\n3,"4\n5,6\n')"#,
            InvalidDocument,
            "Line 3 of the CSV opens a quotation mark",
        ),
        (
            "csv.parse(Uint8Array.of(97, 10, 98, 10, 0xe9))",
            InvalidDocument,
            "Line 3 of the CSV is not UTF-8",
        ),
        ("csv.parse(xlsx.write([{ rows: [[1]] }]))", InvalidDocument, "xlsx.read"),
        (
            r#"csv.parse('a,b\n1,"x\n2,y\n3,"z"\n')"#,
            InvalidDocument,
            "Line 2 of the CSV opens a quotation mark",
        ),
        ("csv.parse(Promise.resolve(''))", BadRequest, "await it first"),
        ("csv.stringify([{ a: 1 }], { columns: ['b'] })", BadRequest, "no row has `b`"),
    ]);
}

#[test]
fn text_never_becomes_a_formula() {
    assert_gives(&[
        (
            r"csv.stringify([['=1+1', '+a', '-2+3', '@b', '\t=c', 'x;=d', -3, '-4', '-1,234.5', '+5%', 1e-7]])",
            json!("'=1+1,'+a,'-2+3,'@b,\"'\t=c\",\"x;=d\",-3,-4,\"-1,234.5\",+5%,1e-7\n"),
        ),
        ("csv.stringify([{ '=a': '=b' }])", json!("'=a\n'=b\n")),
        ("csv.stringify([['=A1']], { formulas: true })", json!("=A1\n")),
    ]);
}

#[test]
fn every_key_of_any_row_is_a_column() {
    assert_gives(&[(
        "csv.stringify([{ a: null }, { b: new Date(0), c: [1], d: 2n ** 64n }], { delimiter: ';' })",
        json!("a;b;c;d\n;;;\n;1970-01-01T00:00:00.000Z;[1];18446744073709551616\n"),
    )]);
}

#[test]
fn rows_survive_being_written_and_read_in_pieces_of_any_size() {
    let code = "const rows = Array.from({ length: 6000 }, (_, id) => ({ id: `${id}`, a: words(), b: words() }));
        const text = csv.stringify(rows, { formulas: true }), bytes = new TextEncoder().encode(text);
        function* pieces() { for (let at = 0; at < bytes.length; ) yield bytes.subarray(at, (at += 1 + random(300))); }
        same(csv.parse(text), rows);
        same([...csv.rows(pieces())], rows);
        bytes.length";
    assert!(Sandbox::new().value(&format!("{RANDOM}{code}")).as_u64() > Some(100_000));
}

#[test]
fn a_file_larger_than_the_runs_memory_is_streamed_for_one_call() {
    let sandbox = Sandbox::limited(|limits| {
        (limits.memory_bytes, limits.call_bytes, limits.max_calls) = (8 << 20, 1 << 20, 1)
    });
    sandbox.put("big.csv", format!("n,pad\n{}", format!("2,{}\n", "x".repeat(97)).repeat(100_000)));
    let sum = "let sum = 0; for (const row of csv.rows(await fs.stream('big.csv'))) sum += Number(row.n); sum";
    assert_eq!(sandbox.value(sum), 200_000);
    assert_says(
        &sandbox.error("fs.readBytes('big.csv')"),
        TooLarge,
        "csv.rows(await fs.stream(path))",
    );
}

#[test]
#[ignore = "needs Python"]
fn python_reads_what_is_written() {
    let sandbox = Sandbox::new();
    let code = "const rows = Array.from({ length: 300 }, () => [words(), words()]);
                await fs.write('f.csv', csv.stringify(rows, { formulas: true })); rows";
    let rows = sandbox.value(&format!("{RANDOM}{code}"));
    assert_eq!(
        python(
            &sandbox,
            "import csv\nresult = list(csv.reader(open('f.csv', newline='', encoding='utf-8')))"
        ),
        rows
    );
}

#[test]
fn decimal_commas_and_wide_titles_are_never_misread() {
    assert_gives(&[
        (
            r#"csv.parse('a;b;c\r\n1;"x 1,2\ny";4,7\r\n2;"x 1,2\ny";1,5\r\n').map((row) => row.c)"#,
            json!(["4,7", "1,5"]),
        ),
        ("csv.stringify(csv.parse('land,2023\\nFR,1')).split(/\\s/)[0]", json!("land,2023")),
    ]);
    assert_refuses(&[
        (r"csv.parse('Name;Preis, EUR;Notiz\nA;1,50\nB;2,50\n')", InvalidDocument, "delimiter"),
        (
            r"csv.parse('Sales,,Printed today\n\nname,qty,price\na,1,2\n')",
            InvalidDocument,
            "skipRows: 2",
        ),
    ]);
}

//! Spreadsheets and office documents, end to end. The crate `office-files` tests their details.

use serde_json::json;
use turnbox::ErrorCode::{BadRequest, InvalidDocument};

use super::{assert_gives, assert_refuses, python};
use crate::sandbox::{Printed, Sandbox, assert_says, value_of, wait, with_sdk};

const WORKBOOK: &str = "await fs.write('a.xlsx', xlsx.write([
    { name: 'May', rows: [{ item: '=1+1', sum: 900.5, paid: true, day: new Date('2026-05-01') }, { item: 'Zoë', sum: { formula: 'B2*2' }, id: 2n ** 60n }] },
    { rows: [[], [null, 'x']] },
]));";

fn rows_of_may(doubled: serde_json::Value) -> serde_json::Value {
    json!([
        ["item", "sum", "paid", "day", "id"],
        ["=1+1", 900.5, true, "2026-05-01", null],
        ["Zoë", doubled, null, null, "1152921504606846976"]
    ])
}

#[test]
fn sheets_survive_being_written_and_read() {
    assert_gives(&[(
        &format!("{WORKBOOK} xlsx.read(await fs.readBytes('a.xlsx'))"),
        json!([{ "name": "May", "rows": rows_of_may(json!("=B2*2")) }, { "name": "Sheet2", "rows": [[null, null], [null, "x"]] }]),
    )]);
    assert_refuses(&[
        ("xlsx.read(Buffer.from('a,b\\n1,2'))", InvalidDocument, "CSV"),
        ("xlsx.write([{ name: 'a/b', rows: [] }])", BadRequest, "a/b"),
        ("xlsx.write([{ rows: [[1, NaN]] }])", BadRequest, "B1"),
    ]);
}

#[test]
fn a_sheet_is_a_page_that_can_be_searched() {
    let sandbox = Sandbox::new();
    let code = "const [{ pages }, { matches }, { page_count }] = await Promise.all([documents.read('a.xlsx'), documents.search('a.xlsx', 'ZOË'), documents.inspect('a.xlsx')]);
                [pages[0].text.split('\\n').slice(0, 3), matches[0].page, page_count]";
    assert_eq!(
        sandbox.value(&format!("{WORKBOOK} {code}")),
        json!([["# May", "", "| item | sum | paid | day | id |"], 1, 2])
    );
    assert_says(&sandbox.error("documents.render('a.xlsx')"), BadRequest, "no PDF");
    let other =
        "await fs.write('a.zip', zip.write([{ path: 'a', content: '' }])); documents.read('a.zip')";
    assert_says(&sandbox.error(other), InvalidDocument, "a.zip cannot be read");
}

#[test]
#[ignore = "needs Python and openpyxl"]
fn openpyxl_reads_what_is_written() {
    let sandbox = Sandbox::new();
    sandbox.value(WORKBOOK);
    let read = "import openpyxl\nresult = [(cell.value, cell.data_type) for cell in openpyxl.load_workbook('a.xlsx')['May'][2][:4]]";
    assert_eq!(
        python(&sandbox, read),
        json!([["=1+1", "s"], [900.5, "n"], [true, "b"], ["2026-05-01 00:00:00", "d"]])
    );
}

#[test]
#[ignore = "needs LibreOffice"]
fn libreoffice_and_a_script_read_each_others_files() {
    let page = "<h1>Lease</h1><ol><li>Rent<ul><li>monthly</ul></ol><table><tr><td>Item<td>Sum<tr><td>Deposit<td>1800</table>";
    let sandbox = Sandbox::new().with([("b.html", page)]);
    sandbox.value(WORKBOOK);
    let convert = |file: &str, format: &str| {
        let profile = format!("-env:UserInstallation=file://{}", sandbox.path("profile").display());
        let words = [&profile, "--headless", "--convert-to", format, "--outdir", "out", file];
        Printed::from(sandbox.program("soffice").args(words).output().unwrap()).success();
    };
    for format in ["xlsx", "xls", "ods"] {
        convert("a.xlsx", format);
        let rows =
            sandbox.value(&format!("xlsx.read(await fs.readBytes('out/a.{format}'))[0].rows"));
        assert_eq!(rows, rows_of_may(json!(1801)), "{format}");
    }
    for (ending, filter) in [("docx", "MS Word 2007 XML"), ("odt", "writer8")] {
        convert("b.html", &format!("{ending}:{filter}"));
        let text =
            sandbox.value(&format!("(await documents.read('out/b.{ending}')).pages[0].text"));
        for part in ["# Lease\n", "1. Rent\n", " - monthly\n", "| Deposit | 1800 |"] {
            assert!(text.as_str().unwrap().contains(part), "{ending} lacks {part:?}: {text}");
        }
    }
}

#[test]
#[ignore = "needs Python"]
fn a_sheet_has_its_formats_its_times_and_its_visibility() {
    let sandbox = Sandbox::new();
    let code = "const rows = [18, 19].map((hour) => ({ at: new Date(2026, 0, 1, hour), sum: 1.5 }));
        fs.write('a.xlsx', xlsx.write([{ rows: [[1]], hidden: true }, { rows, formats: { sum: '0.00 \"€\"' } }]))";
    let grant = sandbox.grant(turnbox::Access::Approval).time_zone("America/New_York");
    value_of(wait(sandbox.host.begin_turn(grant).unwrap().run_code(with_sdk(code))));
    let read = "import openpyxl
hidden, shown = openpyxl.load_workbook('a.xlsx')
result = [hidden.sheet_state, shown['A1'].font.b, shown['B2'].number_format, shown['A3'].value]";
    assert_eq!(
        python(&sandbox, read),
        json!(["hidden", true, "0.00 \"€\"", "2026-01-01 19:00:00"])
    );
}

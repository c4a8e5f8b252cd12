use office_files::Cell::{self, Bool, Empty, Number};
use office_files::read_sheets;

use crate::{ROOM, odf, ods, xls, xlsx};

fn rows(file: &[u8]) -> Vec<Vec<Cell>> {
    read_sheets(file, ROOM).unwrap().remove(0).rows
}

fn text(text: &str) -> Cell {
    Cell::Text(text.to_owned())
}

#[test]
fn rows_start_at_a1_and_end_at_the_last_value() {
    let file = xlsx(
        "",
        "<row r='2'><c r='B2'><v>1</v></c><c><v>2</v></c></row>\
        <row><c t='b'><v>1</v></c></row><row r='1048576'><c r='XFD1048576' s='1'/></row>",
    );
    let expected =
        [[Empty, Empty, Empty], [Empty, Number(1.0), Number(2.0)], [Bool(true), Empty, Empty]];
    assert_eq!(rows(&file), expected);
}

#[test]
fn a_cell_reads_the_same_however_its_xml_is_spelled() {
    let row = r#"<row><c r="B1" t="s"><v>0</v></c><c t = "e"><v>#N/A</v></c><c s="1"/><c t="inlineStr"><is><t>é_x0041_</t></is></c><c t="str"><v>a&lt;b</v></c></row>"#;
    let prefixed = row.replace('<', "<x:").replace("<x:/", "</x:");
    for row in [row, &row.replace('"', "'"), &row.replace("><", ">\n<"), &prefixed] {
        let expected = [Empty, text("R&D\r"), text("#N/A"), Empty, text("éA"), text("a<b")];
        assert_eq!(rows(&xlsx("", row)), [expected]);
    }
}

#[test]
fn dates_times_and_durations_are_text() {
    let cell = |settings, style, days| {
        rows(&xlsx(settings, &format!("<row><c s='{style}'><v>{days}</v></c></row>")))[0][0].clone()
    };
    assert_eq!(cell("", 1, 46143.0), text("2026-05-01"));
    assert_eq!(cell("", 1, 46143.5625), text("2026-05-01T13:30:00"));
    assert_eq!(cell("", 1, 46143.9999999999), text("2026-05-02"));
    assert_eq!(cell("", 1, 0.5625), text("13:30:00"));
    assert_eq!(cell("", 1, 1.0), text("1900-01-01"));
    assert_eq!(cell("", 2, -1.5), text("-36:00:00"));
    assert_eq!(cell("<workbookPr date1904='1'/>", 1, 44681.0), text("2026-05-01"));
    assert_eq!(cell("", 1, 1e12), Number(1e12));
    assert_eq!(cell("", 3, 5.0), Number(5.0));
}

#[test]
fn a_formula_gives_its_saved_value_or_else_its_text() {
    let row = "<row><c><f>1-1</f><v>0</v></c><c><f t='shared' si='0'>A2*2</f><v/></c>\
        <c><f t='shared' si='0'/></c><c t='str'><f>T(1)</f><v/></c></row>";
    assert_eq!(rows(&xlsx("", row)), [[Number(0.0), text("=A2*2"), text("=B2*2"), text("")]]);
    assert_eq!(rows(&xlsx("<calcPr fullCalcOnLoad='1'/>", row))[0][0], text("=1-1"));
    let calculated = "<row><c><f>1-1</f><v>0</v></c><c><f>1+1</f><v>2</v></c></row>";
    assert_eq!(rows(&xlsx("<calcPr fullCalcOnLoad='1'/>", calculated))[0][0], Number(0.0));
}

#[test]
fn ods_repeats_values_and_skips_padding() {
    let file = ods("<table-row number-rows-repeated='2'><covered-table-cell/>\
        <table-cell value-type='float' value='1.5' number-columns-repeated='2'/>\
        <table-cell number-columns-repeated='16000'/></table-row><table-row>\
        <table-cell value-type='time' time-value='PT36H30M00S'/>\
        <table-cell value-type='date' date-value='2026-05-01T00:00:00'/>\
        <table-cell><annotation><p>no</p></annotation><p>a<s c='2'/>b</p><p>c</p></table-cell>\
        </table-row><table-row number-rows-repeated='1000000'><table-cell/></table-row>");
    let repeated = [Empty, Number(1.5), Number(1.5)];
    let last = [text("36:30:00"), text("2026-05-01"), text("a  b\nc")];
    assert_eq!(rows(&file), [repeated.clone(), repeated, last]);
}

#[test]
fn xls_cells_keep_their_positions() {
    assert_eq!(rows(&xls(3, &[(1, 1)])), [[Empty, Empty], [Empty, text("aaa")]]);
}

#[test]
fn only_a_hidden_sheet_is_serialized_with_the_flag() {
    let style = "<style name='h' family='table'><table-properties display='false'/></style>";
    let file = odf("spreadsheet", style, "<table name='a'/><table name='b' style-name='h'/>");
    let sheets = read_sheets(&file, ROOM).unwrap();
    let packed = |index: usize| rmp_serde::to_vec_named(&sheets[index]).unwrap();
    assert_eq!(packed(0), b"\x82\xA4name\xA1a\xA4rows\x90");
    assert_eq!(packed(1), b"\x83\xA4name\xA1b\xA4rows\x90\xA6hidden\xC3");
}

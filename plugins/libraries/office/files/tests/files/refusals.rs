use office_files::{open, read_sheets};

use crate::{ROOM, assert_refused, compound, docx, odf, ods, xls, xlsx, zip};

#[test]
fn a_file_of_another_kind_is_named_for_what_it_is() {
    let locked = "<manifest><file-entry><encryption-data/></file-entry></manifest>";
    for (file, words) in [
        (vec![], "is empty"),
        (b"a;b\r\n1;\xE9".to_vec(), "CSV"),
        (b"\xFF\xFEa\0\t\0b\0".to_vec(), "CSV"),
        (b"\xEF\xBB\xBF<HTML><table>".to_vec(), "HTML"),
        (zip(&[("notes.txt", "")]), "no office file"),
        (zip(&[("META-INF/manifest.xml", locked)]), "encrypted"),
        (compound("EncryptedPackage", b""), "encrypted"),
        (compound("WordDocument", b""), "(.doc)"),
        (compound("PowerPoint Document", b""), "(.ppt)"),
        (xlsx("", "")[..300].to_vec(), "cut short"),
    ] {
        assert_refused(read_sheets(&file, ROOM), words);
        assert_refused(open(&file, ROOM), words);
    }
    assert_refused(read_sheets(&docx("", &[]), ROOM), "Word document");
}

#[test]
fn a_small_file_that_would_fill_memory_is_refused() {
    let far = xlsx("", "<row><c r='XFD1048576'><v>1</v></c></row>");
    assert_refused(read_sheets(&far, ROOM), "Sheet `May`, cell XFD1048576");
    let repeated = "<table-row number-rows-repeated='1000000'>\
        <table-cell number-columns-repeated='1000'><p>a</p></table-cell></table-row>";
    let span = "<tbl><tr><tc><tcPr><gridSpan val='4000000000'/></tcPr></tc></tr></tbl>";
    for file in [
        far,
        ods(repeated),
        ods("<table-row><table-cell><p><s c='4000000000'/></p></table-cell></table-row>"),
        odf("text", "", &format!("<table>{repeated}</table>")),
        docx(span, &[]),
        docx(&"<p/>".repeat(100_000), &[]),
        xlsx("", &" ".repeat(5 << 20)),
        xls(2, &[(0, 0), (65_535, 255)]),
        xls(8000, &(0..1000).map(|row| (row, 0)).collect::<Vec<_>>()),
        zip(&[("xl/workbook.bin", "\x01\u{FFFF}\x7F")]),
    ] {
        assert_refused(open(&file, 4 << 20), "MB of memory");
    }
}

#[test]
fn damage_is_reported_with_its_place() {
    assert_refused(open(&docx("<p>", &[]), ROOM), "Part `word/document.xml`, byte ");
    assert_refused(open(&docx(&"<p>".repeat(10_000), &[]), ROOM), "nested too deeply");
    assert_refused(open(&docx("<p><t>&own;</t></p>", &[]), ROOM), "unknown entity");
    let lost = xlsx("", "<row><c t='s'><v>9</v></c></row>");
    assert_refused(read_sheets(&lost, ROOM), "Sheet `May`, cell A1");
}

//! Tests of the public functions, on files that are built here.

mod documents;
mod refusals;
mod sheets;
mod writing;

use std::io::{Cursor, Write};

const ROOM: usize = 32 << 20;

fn zip(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Relationships whose ids are their kinds. A target with a scheme is external.
fn links(targets: &[(&str, &str)]) -> String {
    let links = targets.iter().map(|(kind, target)| {
        let mode = if target.contains("://") { "External" } else { "Internal" };
        format!("<Relationship Id='{kind}' Type='x/{kind}' Target='{target}' TargetMode='{mode}'/>")
    });
    format!("<Relationships>{}</Relationships>", links.collect::<String>())
}

/// A workbook with one sheet, May. Its styles 1 to 3 are a date, a duration and a length in metres.
fn xlsx(settings: &str, rows: &str) -> Vec<u8> {
    let tabs = "<sheets><sheet name='May' r:id='worksheet'/></sheets>";
    let styles = "<styleSheet><numFmts><numFmt numFmtId='164' formatCode='[h]:mm'/>\
        <numFmt numFmtId='165' formatCode='[Red]&quot;dm&quot;0'/></numFmts><cellXfs><xf/>\
        <xf numFmtId='14'/><xf numFmtId='164'/><xf numFmtId='165'/></cellXfs></styleSheet>";
    let strings =
        "<sst><si><r><t>R&amp;</t></r><r><t>D_x000D_</t></r><rPh><t>no</t></rPh></si></sst>";
    zip(&[
        ("xl/workbook.xml", &format!("<workbook>{settings}{tabs}</workbook>")),
        ("xl/_rels/workbook.xml.rels", &links(&[("worksheet", "/xl/May.xml")])),
        ("xl/may.xml", &format!("<worksheet><sheetData>{rows}</sheetData></worksheet>")),
        ("xl/styles.xml", styles),
        ("xl/sharedStrings.xml", strings),
    ])
}

fn odf(kind: &str, styles: &str, body: &str) -> Vec<u8> {
    let styles = format!("<automatic-styles>{styles}</automatic-styles>");
    zip(&[(
        "content.xml",
        &format!("<content>{styles}<body><{kind}>{body}</{kind}></body></content>"),
    )])
}

fn ods(rows: &str) -> Vec<u8> {
    odf("spreadsheet", "", &format!("<table name='May'>{rows}</table>"))
}

fn docx(body: &str, parts: &[(&str, &str)]) -> Vec<u8> {
    let document = format!("<w:document><w:body>{body}</w:body></w:document>");
    zip(&[&[("word/document.xml", &*document)], parts].concat())
}

fn compound(stream: &str, content: &[u8]) -> Vec<u8> {
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    file.create_stream(stream).unwrap().write_all(content).unwrap();
    file.into_inner().into_inner()
}

/// A workbook whose cells all share a string of `length` letters, which is split over two records.
fn xls(length: u16, cells: &[(u16, u16)]) -> Vec<u8> {
    let record = |kind: u16, data: &[u8]| {
        [&kind.to_le_bytes(), &(data.len() as u16).to_le_bytes(), data].concat()
    };
    let begin = |kind: u8| record(0x809, &[0, 6, kind, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
    let tab =
        |at: usize| record(0x85, &[&(at as u32).to_le_bytes(), &b"\0\0\x03\0May"[..]].concat());
    let table = [&[1, 0, 0, 0, 1, 0, 0, 0][..], &length.to_le_bytes(), b"\0a"].concat();
    let rest = [vec![0], vec![b'a'; usize::from(length) - 1]].concat();
    let head = |at| {
        [begin(5), tab(at), record(0xFC, &table), record(0x3C, &rest), record(0xA, &[])].concat()
    };
    let mut stream = [head(head(0).len()), begin(0x10)].concat();
    for (row, column) in cells {
        stream.extend(record(
            0xFD,
            &[&row.to_le_bytes()[..], &column.to_le_bytes(), &[0; 6]].concat(),
        ));
    }
    compound("Workbook", &[stream, record(0xA, &[])].concat())
}

#[track_caller]
fn assert_refused<T>(result: Result<T, String>, words: &str) {
    let message = result.err().expect("it should be refused");
    assert!(message.contains(words), "{message}");
}

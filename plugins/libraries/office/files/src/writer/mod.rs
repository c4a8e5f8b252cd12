//! Writes an xlsx file. rust_xlsxwriter is not used, since it always reads the clock.

mod cell;
mod formula;
mod parts;
mod styles;

use std::collections::HashSet;
use std::fmt::Write as _;
use std::io::{Cursor, Write as _};

use serde::Deserialize;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

pub use self::cell::NewCell;
use self::styles::{BOLD, Styles};
use crate::address::{Address, MAX_COLUMNS, MAX_ROWS};
use crate::room::Room;
use crate::{Result, sentence};

const MAX_NAME_CHARACTERS: usize = 31;
const CHUNK_BYTES: usize = 1 << 15;
/// For a sheet's entry in the zip, and its lines in the parts that list the sheets.
const SHEET_BYTES: usize = 2048;

/// A sheet to write.
#[derive(Debug, Default, Deserialize)]
pub struct NewSheet {
    /// The name on its tab.
    pub name: String,
    /// Its cells, from A1. Rows may differ in length.
    pub rows: Vec<Vec<NewCell>>,
    /// Each column's number format, such as `0.00%`.
    pub formats: Vec<Option<String>>,
    /// Whether its first row is bold.
    pub has_bold_header: bool,
    /// Whether its tab is hidden.
    pub is_hidden: bool,
}

/// Makes an xlsx file. The same sheets always give the same bytes.
pub fn write_xlsx(sheets: &[NewSheet], room: usize) -> Result<Vec<u8>, String> {
    Room::new(room).and_then(|room| write(sheets, &room)).map_err(sentence)
}

fn write(sheets: &[NewSheet], room: &Room) -> Result<Vec<u8>> {
    if sheets.is_empty() {
        return Err("a workbook needs a sheet. Pass at least one, with a name and rows.".to_owned());
    }
    if sheets.iter().all(|sheet| sheet.is_hidden) {
        return Err("every sheet is hidden. Show at least one.".to_owned());
    }
    room.take(sheets.len().saturating_mul(SHEET_BYTES).saturating_add(1 << 20))?;
    let mut names = HashSet::new();
    for sheet in sheets {
        check(sheet, &mut names).map_err(|cause| format!("sheet `{:.60}`: {cause}", sheet.name))?;
    }
    let mut output = Output { zip: ZipWriter::new(Cursor::new(Vec::new())), room };
    let styles = Styles::of(sheets);
    for (part, xml) in parts::around(sheets, &styles) {
        output.start(part)?;
        output.write(&xml)?;
    }
    for (sheet, number) in sheets.iter().zip(1..) {
        output.start(&format!("xl/worksheets/sheet{number}.xml"))?;
        output.sheet(sheet, &styles)?;
    }
    Ok(output.zip.finish().map_err(|cause| cause.to_string())?.into_inner())
}

fn check(
    NewSheet { name, rows, formats, .. }: &NewSheet,
    names: &mut HashSet<String>,
) -> Result<()> {
    let is_banned = |it: char| it.is_control() || "[]:*?/\\\u{FFFE}\u{FFFF}".contains(it);
    Err(if !(1..=MAX_NAME_CHARACTERS).contains(&name.encode_utf16().count()) {
        format!("a name must have 1 to {MAX_NAME_CHARACTERS} characters. Rename the sheet.")
    } else if let Some(banned) = name.chars().find(|it| is_banned(*it)) {
        format!("a name cannot hold {banned:?}, nor any of [ ] : * ? / \\. Rename the sheet.")
    } else if name.starts_with('\'') || name.ends_with('\'') {
        "a name cannot start or end with an apostrophe. Rename the sheet.".to_owned()
    } else if name.eq_ignore_ascii_case("History") {
        "Excel keeps this name for itself. Rename the sheet.".to_owned()
    } else if !names.insert(name.to_lowercase()) {
        "an earlier sheet has this name, if case is ignored. Rename one of them.".to_owned()
    } else if formats
        .iter()
        .flatten()
        .any(|it| !(1..=255).contains(&it.len()) || it.contains(char::is_control))
    {
        "a format has 1 to 255 characters on one line, such as `#,##0.00`.".to_owned()
    } else if rows.len() > MAX_ROWS {
        format!("it has {} rows, and the limit is {MAX_ROWS}. Use more sheets.", rows.len())
    } else if let Some(index) = rows.iter().position(|row| row.len() > MAX_COLUMNS) {
        let (row, cells) = (index + 1, rows[index].len());
        format!("row {row} has {cells} cells, and the limit is {MAX_COLUMNS}. Use more rows.")
    } else {
        return Ok(());
    })
}

struct Output<'a> {
    zip: ZipWriter<Cursor<Vec<u8>>>,
    room: &'a Room,
}

impl Output<'_> {
    fn start(&mut self, part: &str) -> Result<()> {
        // Higher levels take much longer for little gain.
        let options = SimpleFileOptions::DEFAULT
            .compression_method(zip::CompressionMethod::Deflated)
            .compression_level(Some(3));
        self.zip.start_file(part, options).map_err(|cause| cause.to_string())?;
        self.write(r#"<?xml version="1.0" encoding="UTF-8" standalone="yes"?>"#)
    }

    fn write(&mut self, xml: &str) -> Result<()> {
        let written = self.zip.get_ref().map_or(0, |file| file.get_ref().len());
        if written + xml.len() > self.room.left() / 3 {
            return Err(self.room.exceeded());
        }
        self.zip.write_all(xml.as_bytes()).map_err(|cause| cause.to_string())
    }

    fn sheet(&mut self, sheet: &NewSheet, styles: &Styles<'_>) -> Result<()> {
        let mut xml = parts::sheet_start(sheet);
        let formats: Vec<_> =
            sheet.formats.iter().map(|code| Some(styles.with_format(code.as_ref()?))).collect();
        for (row, cells) in sheet.rows.iter().enumerate() {
            let _ = write!(xml, r#"<row r="{}">"#, row + 1);
            for (column, cell) in cells.iter().enumerate() {
                let at = Address { row, column };
                let is_bold = row == 0 && sheet.has_bold_header;
                let style =
                    if is_bold { Some(BOLD) } else { formats.get(column).copied().flatten() };
                cell.write(at, style, &mut xml).map_err(|cause| at.blame(&sheet.name, &cause))?;
                self.flush(&mut xml)?;
            }
            xml += "</row>";
            self.flush(&mut xml)?;
        }
        self.write(&(xml + "</sheetData></worksheet>"))
    }

    fn flush(&mut self, xml: &mut String) -> Result<()> {
        if xml.len() >= CHUNK_BYTES {
            self.write(xml)?;
            xml.clear();
        }
        Ok(())
    }
}

//! A workbook's cells.
//!
//! calamine reads the binary formats. The XML ones are streamed here, where their memory can be
//! counted and a formula with no value can be told from an empty cell.

pub(crate) mod binary;
mod dates;
mod grid;
pub(crate) mod ods;
pub(crate) mod xlsx;
mod xlsx_cell;

use serde::Serialize;

use crate::format::File;
use crate::room::Room;
use crate::{Result, sentence};

/// A sheet of a workbook.
#[derive(Debug, PartialEq, Serialize)]
pub struct Sheet {
    /// The name on its tab.
    pub name: String,
    /// Its cells, from A1 to the last row and column that hold a value. All rows are of one length.
    /// A chart sheet has none.
    pub rows: Vec<Vec<Cell>>,
    /// Whether its tab is hidden.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
}

/// A cell's value. A formula gives the value that was saved with it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Cell {
    /// No value.
    Empty,
    /// TRUE or FALSE.
    Bool(bool),
    /// A finite number, without its format: 15% is 0.15.
    Number(f64),
    /// Text, a date (`2026-05-01`, `2026-05-01T13:30:00`), a time or duration (`36:30:00`), an error
    /// (`#DIV/0!`), or a formula that was never calculated (`=SUM(A1:A3)`).
    Text(String),
}

/// Reads every sheet of an xlsx, xlsm, xlsb, xls or ods file.
pub fn read_sheets(bytes: &[u8], room: usize) -> Result<Vec<Sheet>, String> {
    Room::new(room).and_then(|room| read(bytes, &room)).map_err(sentence)
}

fn read(bytes: &[u8], room: &Room) -> Result<Vec<Sheet>> {
    let other =
        |kind| Err(format!("the file is {kind}, not a spreadsheet. Open it as a document."));
    match File::identify(bytes, room)? {
        File::Xlsx(package, main) => {
            Ok(xlsx::read(&package, &main)?.into_iter().map(|(sheet, ..)| sheet).collect())
        }
        File::Ods(package) => ods::read(&package, |_, _, _| Ok(())),
        File::Xlsb(package) => binary::xlsb(&package),
        File::Xls(bytes) => Ok(binary::xls(bytes, room)?.0),
        File::Docx(..) => other("a Word document (docx)"),
        File::Pptx(..) => other("a presentation (pptx)"),
        File::Odt(_) => other("a text document (odt)"),
        File::Odp(_) => other("a presentation (odp)"),
    }
}

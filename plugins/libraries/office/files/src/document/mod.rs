//! A file's pages, as Markdown.

mod docx;
mod drawing;
mod label;
mod markdown;
mod odf;
mod pptx;
mod workbook;

use serde::Serialize;

use self::markdown::Markdown;
use crate::format::File;
use crate::room::Room;
use crate::sheets::binary;
use crate::{Result, metadata, sentence};

/// What a reader would see in a file.
#[derive(Debug, Default, Serialize)]
pub struct Document {
    /// The Markdown of each slide, each sheet, or the text between explicit page breaks. There is
    /// always at least one page.
    pub pages: Vec<String>,
    /// Those that it has of title, author, subject, keywords, creator, created and modified.
    pub metadata: Vec<(String, String)>,
    /// Its headings, in order.
    pub outline: Vec<Heading>,
}

/// A heading, a slide's title or a sheet's name.
#[derive(Debug, PartialEq, Serialize)]
pub struct Heading {
    /// Its text.
    pub title: String,
    /// Its depth, from 1.
    pub level: u32,
    /// The page that it is on, from 1.
    pub page: Option<u32>,
}

/// Reads a docx, pptx, xlsx, xlsb, xls, odt, odp or ods file.
pub fn open(bytes: &[u8], room: usize) -> Result<Document, String> {
    Room::new(room).and_then(|room| read(bytes, &room)).map_err(sentence)
}

fn read(bytes: &[u8], room: &Room) -> Result<Document> {
    let file = File::identify(bytes, room)?;
    let (mut out, mut metadata) = (Markdown::new(room), metadata::of(&file)?);
    match &file {
        File::Docx(package, main) => docx::write(package, main, &mut out)?,
        File::Pptx(package, main) => pptx::write(package, main, &mut out)?,
        File::Odt(package) | File::Odp(package) => odf::write(package, &mut out)?,
        File::Xlsx(package, main) => workbook::xlsx(package, main, &mut out)?,
        File::Ods(package) => workbook::ods(package, &mut out)?,
        File::Xlsb(package) => workbook::plain(binary::xlsb(package)?, &mut out)?,
        File::Xls(bytes) => {
            let sheets;
            (sheets, metadata) = binary::xls(bytes, room)?;
            workbook::plain(sheets, &mut out)?;
        }
    }
    Ok(Document { metadata, ..out.finish()? })
}

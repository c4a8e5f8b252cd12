//! What a file is, by its content.

use std::io::{Cursor, Read};

use crate::package::Package;
use crate::room::Room;
use crate::xml::Token;
use crate::{Result, damaged};

pub(crate) const ENCRYPTED: &str =
    "the file is encrypted with a password. Ask for a copy that was saved without one.";

const MAIN_PARTS: [&str; 4] =
    ["word/document.xml", "ppt/presentation.xml", "xl/workbook.xml", "xl/workbook.bin"];

/// An OOXML file comes with the name of its main part.
pub(crate) enum File<'a> {
    Docx(Package<'a>, String),
    Pptx(Package<'a>, String),
    Xlsx(Package<'a>, String),
    Xlsb(Package<'a>),
    Xls(&'a [u8]),
    Odt(Package<'a>),
    Odp(Package<'a>),
    Ods(Package<'a>),
}

impl<'a> File<'a> {
    pub(crate) fn identify(bytes: &'a [u8], room: &'a Room) -> Result<Self> {
        match bytes {
            [b'P', b'K', 3 | 5 | 7, ..] => Self::zipped(Package::new(bytes, room)?),
            [0xD0, 0xCF, 0x11, 0xE0, ..] => Self::compound(bytes),
            _ => Err(why_foreign(bytes).to_owned()),
        }
    }

    fn zipped(package: Package<'a>) -> Result<Self> {
        let links = package.links("")?;
        let main = links.of_kind("officeDocument");
        if let Some(main) = main.or(MAIN_PARTS.into_iter().find(|part| package.has(part))) {
            if main.ends_with(".bin") {
                return Ok(Self::Xlsb(package));
            }
            match first_of(&package, main, &["document", "presentation", "workbook"])? {
                "document" => return Ok(Self::Docx(package, main.to_owned())),
                "presentation" => return Ok(Self::Pptx(package, main.to_owned())),
                "workbook" => return Ok(Self::Xlsx(package, main.to_owned())),
                _ => {}
            }
        }
        if package.optional("META-INF/manifest.xml")?.find("encryption-data").exists() {
            return Err(ENCRYPTED.to_owned());
        }
        if package.has("content.xml") {
            let kinds = ["text", "presentation", "drawing", "spreadsheet"];
            match first_of(&package, "content.xml", &kinds)? {
                "text" => return Ok(Self::Odt(package)),
                "presentation" | "drawing" => return Ok(Self::Odp(package)),
                "spreadsheet" => return Ok(Self::Ods(package)),
                _ => {}
            }
        }
        let names: Vec<_> = package.names().take(3).map(|name| format!("`{name:.80}`")).collect();
        Err(format!(
            "the file is a zip archive, but no office file: its first entries are [{}]. \
             Unpack it, and open the file that you need.",
            names.join(", ")
        ))
    }

    fn compound(bytes: &'a [u8]) -> Result<Self> {
        let file = cfb::CompoundFile::open(Cursor::new(bytes)).map_err(damaged)?;
        let old = |kind: &str, name: &str| {
            format!(
                "the file is in {name}'s old binary format (.{kind}), which cannot be read. \
                 Have it saved as .{kind}x or PDF."
            )
        };
        Err(if file.is_stream("EncryptedPackage") {
            ENCRYPTED.to_owned()
        } else if file.is_stream("WordDocument") {
            old("doc", "Word")
        } else if file.is_stream("PowerPoint Document") {
            old("ppt", "PowerPoint")
        } else if file.is_stream("Workbook") || file.is_stream("Book") {
            return Ok(Self::Xls(bytes));
        } else {
            "the file is an OLE container with no workbook in it, such as an Outlook message. \
             Have it saved as PDF or text."
                .to_owned()
        })
    }
}

/// Which of the names comes first among a part's top three levels.
fn first_of(package: &Package<'_>, part: &str, names: &[&'static str]) -> Result<&'static str> {
    package.stream(part, |xml| {
        loop {
            let is_near_top = xml.depth() < 3;
            match xml.next()? {
                Some(Token::Open(tag)) if is_near_top => {
                    let found = tag.local_name().into_inner();
                    if let Some(name) = names.iter().find(|name| **name == found) {
                        return Ok(*name);
                    }
                }
                Some(_) => {}
                None => return Ok(""),
            }
        }
    })
}

fn why_foreign(bytes: &[u8]) -> &'static str {
    let mut start = Vec::new();
    let _ = quick_xml::encoding::DecodingReader::new(bytes).take(1024).read_to_end(&mut start);
    let start = if start.is_empty() { &bytes[..bytes.len().min(1024)] } else { &start };
    let start = String::from_utf8_lossy(start).trim().to_ascii_lowercase();
    if bytes.is_empty() {
        "the file is empty (0 bytes). Check its path, and that it was saved or downloaded in full."
    } else if start.starts_with("%pdf-") {
        "the file is a PDF, whatever its name says. Read it as a PDF."
    } else if start.starts_with("{\\rtf") {
        "the file is RTF, whatever its name says. Read it as text, or have it saved as .docx."
    } else if ["<html", "<!doctype html", "<table"].iter().any(|tag| start.contains(tag)) {
        "the file is HTML, whatever its name says. Read it as text."
    } else if start.starts_with('<') {
        "the file is plain XML, whatever its name says. Read it as text."
    } else if start.bytes().all(|byte| byte >= b' ' || byte.is_ascii_whitespace()) {
        "the file is plain text such as CSV, whatever its name says. Read it as text or as CSV."
    } else {
        "the file is none of docx, pptx, xlsx, xlsb, xls, odt, odp and ods. \
         Check that it is the right file, and that it was read as bytes."
    }
}

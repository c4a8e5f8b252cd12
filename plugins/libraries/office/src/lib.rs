//! The library for spreadsheets, text documents and slides. An instance holds one document.

use library_kit::{Open, Packed, Result, error, library, room};
use office_files::{Document, NewSheet, Sheet};
use serde::Serialize;

library! {
    "xlsx.read" => read,
    "xlsx.write" => write,
    "document.open" => open,
    "document.describe" => describe,
    "document.page" => page,
}

const ONLY: u32 = 0;

thread_local!(static OPEN: Open<Document> = const { Open::new("document") });

/// The rest is for the copy that is the answer.
fn work_room() -> usize {
    room() / 3 * 2
}

fn read((bytes,): (&[u8],)) -> Result<Vec<Sheet>> {
    office_files::read_sheets(bytes, work_room()).map_err(|why| error!(InvalidDocument, "{why}"))
}

fn write((sheets,): (Vec<NewSheet>,)) -> Result<Packed> {
    let file = office_files::write_xlsx(&sheets, work_room())
        .map_err(|why| error!(BadRequest, "{why}"))?;
    let mut packed = Packed::default();
    packed.bytes(&file);
    Ok(packed)
}

/// Counts its pages. No office file's password is taken.
fn open((bytes, _): (&[u8], Option<&str>)) -> Result<usize> {
    let document =
        office_files::open(bytes, work_room()).map_err(|why| error!(InvalidDocument, "{why}"))?;
    let page_count = document.pages.len();
    OPEN.with(|open| open.insert(ONLY, document));
    Ok(page_count)
}

/// Whether it is encrypted, its metadata, and each heading's title, level and page.
fn describe(_: [(); 0]) -> Result<impl Serialize> {
    OPEN.with(|open| {
        open.with(ONLY, |Document { metadata, outline, .. }| {
            let outline: Vec<_> =
                outline.iter().map(|it| (it.title.clone(), it.level, it.page)).collect();
            Ok((false, metadata.clone(), outline))
        })
    })
}

/// Its text. It has no problem, and its links are in the text.
fn page((number,): (usize,)) -> Result<impl Serialize> {
    let text =
        OPEN.with(|open| open.with(ONLY, |it| Ok(it.pages.get(number.wrapping_sub(1)).cloned())))?;
    Ok((text.ok_or_else(|| error!(InvalidDocument, "it has no page {number}"))?, (), [(); 0]))
}

//! Lines and columns.

/// A place in a text, as an editor shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The line, from 1. Lines end at LF, CRLF or CR.
    pub line: u32,
    /// The character in that line, from 1.
    pub column: u32,
}

impl Position {
    /// The position of a byte offset in `text`.
    pub fn of(text: &str, offset: usize) -> Self {
        let offset = text.floor_char_boundary(offset);
        let starts = line_starts(text).take_while(|&start| start <= offset);
        let (index, start) = starts.enumerate().last().unwrap_or_default();
        let before = text[start..offset].trim_start_matches('\u{feff}');
        Self { line: index as u32 + 1, column: before.chars().count() as u32 + 1 }
    }
}

/// The byte offset in `code` of a line and column from QuickJS, which counts columns in bytes:
/// from 0 on the first line and from 1 on the others.
pub fn quickjs_offset(code: &str, line: u32, column: u32) -> usize {
    let start = line_starts(code).nth(line.saturating_sub(1) as usize);
    start.map_or(code.len(), |start| {
        start.saturating_add(column.saturating_sub(u32::from(line > 1)) as usize)
    })
}

fn line_starts(text: &str) -> impl Iterator<Item = usize> {
    let ends = text.match_indices(['\n', '\r']).filter(|&(at, _)| !text[at..].starts_with("\r\n"));
    std::iter::once(0).chain(ends.map(|(at, _)| at + 1))
}

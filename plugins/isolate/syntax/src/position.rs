//! Lines and columns.

use oxc_syntax::identifier::is_identifier_start;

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

/// The byte offset in `code` of a line and column from QuickJS, which counts columns in bytes.
pub fn quickjs_offset(code: &str, line: u32, column: u32) -> usize {
    let Some(start) = line_starts(code).nth(line.saturating_sub(1) as usize) else {
        return code.len();
    };
    let offset = start.saturating_add(column.saturating_sub(1) as usize);
    // On the first line it is one short, except at the name of a variable.
    let is_at_name = code.get(offset..).is_some_and(|rest| rest.starts_with(is_identifier_start));
    offset + usize::from(line == 1 && !is_at_name)
}

fn line_starts(text: &str) -> impl Iterator<Item = usize> {
    let ends = text.match_indices(['\n', '\r']).filter(|&(at, _)| !text[at..].starts_with("\r\n"));
    std::iter::once(0).chain(ends.map(|(at, _)| at + 1))
}

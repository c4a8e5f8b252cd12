//! Splitting text into records.
//!
//! The `csv` crate takes a stray quotation mark as opening a cell that runs on to the next one, and
//! so loses the rows between without a word. It also copies each byte, which doubles the time here.

use std::borrow::Cow;
use std::ops::Range;

use library_kit::{Failure, Packed, Result, error};
use memchr::{memchr, memchr_iter, memchr2};

pub struct Records<'a> {
    text: &'a str,
    delimiter: u8,
    first_line: u64,
    /// Where the current record starts, and where the next does.
    start: usize,
    end: usize,
    /// Each with whether it has doubled quotation marks.
    cells: Vec<(Range<usize>, bool)>,
}

/// The place of the first line break or `delimiter`, found eight bytes at a time.
fn cell_end(bytes: &[u8], mut at: usize, delimiter: u8) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    while let Some(word) = bytes[at..].first_chunk().map(|word| u64::from_le_bytes(*word)) {
        let zeros = |byte: u8| {
            let differing = word ^ (ONES * u64::from(byte));
            differing.wrapping_sub(ONES) & !differing & (ONES << 7)
        };
        match zeros(delimiter) | zeros(b'\n') | zeros(b'\r') {
            0 => at += 8,
            found => return Some(at + found.trailing_zeros() as usize / 8),
        }
    }
    bytes[at..].iter().position(|byte| [delimiter, b'\n', b'\r'].contains(byte)).map(|it| at + it)
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, delimiter: u8, first_line: u64) -> Self {
        Self { text, delimiter, first_line, start: 0, end: 0, cells: Vec::new() }
    }

    /// Goes on to the next record that has something in it. False if the rest is no whole record.
    pub fn advance(&mut self) -> Result<bool> {
        let bytes = self.text.as_bytes();
        loop {
            self.start = self.end;
            self.cells.clear();
            let mut at = self.start;
            while at == self.start || bytes[at - 1] == self.delimiter {
                let Some(end) = self.cell(at)? else { return Ok(false) };
                at = end + 1;
            }
            self.end = at;
            if self
                .cells
                .iter()
                .any(|(place, _)| !bytes[place.clone()].trim_ascii_start().is_empty())
            {
                return Ok(true);
            }
        }
    }

    /// Notes the cell that starts here, and gives the place of the delimiter or the line break after it.
    fn cell(&mut self, start: usize) -> Result<Option<usize>> {
        let (bytes, delimiter) = (self.text.as_bytes(), self.delimiter);
        let past_spaces = |from: usize| {
            from + bytes[from..].iter().take_while(|&&it| it == b' ' && it != delimiter).count()
        };
        let opening = past_spaces(start);
        if bytes.get(opening) == Some(&b'"') {
            let (mut closing, mut is_doubled) = (opening, false);
            loop {
                let Some(found) = memchr(b'"', &bytes[closing + 1..]) else { return Ok(None) };
                closing += 1 + found;
                if bytes.get(closing + 1) != Some(&b'"') {
                    break;
                }
                (closing, is_doubled) = (closing + 1, true);
            }
            let end = past_spaces(closing + 1);
            match bytes.get(end) {
                None => return Ok(None),
                Some(next) if [delimiter, b'\n', b'\r'].contains(next) => {
                    self.cells.push((opening + 1..closing, is_doubled));
                    return Ok(Some(end));
                }
                Some(_) if memchr2(b'\n', b'\r', &bytes[opening..closing]).is_some() => {
                    return Err(self.unclosed());
                }
                // The marks are part of its text, as in `"Big" Joe`.
                Some(_) => {}
            }
        }
        Ok(cell_end(bytes, start, delimiter).inspect(|&end| self.cells.push((start..end, false))))
    }

    pub fn unclosed(&self) -> Failure {
        let line = self.line();
        error!(
            InvalidDocument,
            "Line {line} of the CSV opens a quotation mark that is never closed. Mend that line, or get the whole file."
        )
    }

    pub fn width(&self) -> usize {
        self.cells.len()
    }

    /// Empty past the record's end.
    pub fn text(&self, column: usize) -> Cow<'a, str> {
        match self.cells.get(column) {
            Some((place, true)) => self.text[place.clone()].replace("\"\"", "\"").into(),
            Some((place, false)) => self.text[place.clone()].into(),
            None => "".into(),
        }
    }

    pub fn pack(&self, column: usize, is_padded: bool, packed: &mut Packed) {
        match self.cells.get(column) {
            _ if is_padded => packed.text(self.text(column).trim()),
            Some((place, false)) => packed.start_of(&self.text[place.start..], place.len()),
            _ => packed.text(&self.text(column)),
        }
    }

    /// How many bytes come before the current record.
    pub fn done(&self) -> usize {
        self.start
    }

    /// That of the current record.
    pub fn line(&self) -> u64 {
        self.first_line + memchr_iter(b'\n', &self.text.as_bytes()[..self.start]).count() as u64
    }
}

//! A cell's position, and its name such as `C7`.

use std::fmt;

pub(crate) const MAX_ROWS: usize = 1 << 20;
pub(crate) const MAX_COLUMNS: usize = 1 << 14;

/// Both count from 0.
#[derive(Clone, Copy, Default)]
pub(crate) struct Address {
    pub(crate) row: usize,
    pub(crate) column: usize,
}

impl Address {
    pub(crate) fn parse(name: &str) -> Option<Self> {
        let count = name.bytes().take_while(u8::is_ascii_alphabetic).take(4).count();
        let (letters, digits) = name.split_at(count);
        let column = letters.bytes().fold(0, |sum, letter| sum * 26 + usize::from(letter & 0x1F));
        let row: usize = digits.parse().ok()?;
        Some(Self { row: row.checked_sub(1)?, column: column.checked_sub(1)? })
    }

    /// Puts the place before an error's cause.
    pub(crate) fn blame(self, sheet: &str, cause: &str) -> String {
        format!("sheet `{sheet}`, cell {self}: {cause}")
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        letters(self.column, out)?;
        write!(out, "{}", self.row.saturating_add(1))
    }
}

fn letters(column: usize, out: &mut impl fmt::Write) -> fmt::Result {
    if column >= 26 {
        letters(column / 26 - 1, out)?;
    }
    out.write_char(char::from(b'A' + (column % 26) as u8))
}

//! Bytes as text, and places in it.

use std::borrow::Cow;

use encoding_rs::Encoding;
use library_kit::{Failure, Result, error};

/// A byte order mark overrules `usual`.
pub fn decode<'a>(bytes: &'a [u8], usual: &'static Encoding, format: &str) -> Result<Cow<'a, str>> {
    match usual.decode(bytes) {
        (text, _, false) => Ok(text),
        (text, encoding, true) => {
            let offset = text.find('\u{fffd}').unwrap_or_default();
            let why = format!("that is not {}", encoding.name());
            let mut failure = invalid(format, &text, offset, &why);
            failure.message +=
                " If it has another encoding, read it with fs.read(path, { encoding }).";
            Err(failure)
        }
    }
}

/// Says what is wrong at a byte of `text`, and shows that line.
pub fn invalid(format: &str, text: &str, offset: usize, why: &str) -> Failure {
    let (before, after) = text.split_at(text.floor_char_boundary(offset));
    let line = 1 + before.matches('\n').count();
    let start = before.rsplit('\n').next().unwrap_or_default();
    let column = 1 + start.chars().count();
    let near = start.chars().skip(column.saturating_sub(40));
    let near: String =
        near.chain(after.lines().next().unwrap_or_default().chars().take(40)).collect();
    let near =
        if near.trim().is_empty() { String::new() } else { format!(", at `{}`", near.trim()) };
    let why = why.trim_end_matches(['.', '\n']);
    error!(InvalidDocument, "The {format} is wrong at line {line}, column {column}{near}: {why}.")
}

//! Putting a caller's text and sizes into an error's message.

use std::borrow::Cow;

/// Shortens text that a caller supplied, to quote it in a message.
pub fn clipped(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(bytes)]).into()
}

/// A count of bytes, as limits are written.
pub fn size(bytes: impl TryInto<u64>) -> String {
    bytesize::ByteSize(bytes.try_into().unwrap_or(u64::MAX)).to_string().replace(".0 ", " ")
}

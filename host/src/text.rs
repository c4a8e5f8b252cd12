//! Cutting text, and putting things into words for a message.

use std::borrow::Cow;

/// Where the character with this index starts, or the end if there are fewer.
pub(crate) fn byte_at(text: &str, character: usize) -> usize {
    text.char_indices().nth(character).map_or(text.len(), |(at, _)| at)
}

/// Shortens text that a caller supplied, to quote it in a message.
pub(crate) fn clipped(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(bytes)]).into()
}

/// The end of `text`, of at most `bytes`.
pub(crate) fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// ` Did you mean `x`?` for the candidate that `wrong` most likely misspells, or nothing.
pub(crate) fn did_you_mean<'a>(
    wrong: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> String {
    let wrong = clipped(wrong, 200).to_lowercase();
    let likeness =
        |name: &str| strsim::normalized_damerau_levenshtein(&wrong, &name.to_lowercase());
    let scored = candidates.into_iter().map(|name| (likeness(name), name));
    let best = scored.filter(|(score, _)| *score >= 0.6).max_by(|a, b| a.0.total_cmp(&b.0));
    best.map(|(_, name)| format!(" Did you mean `{name}`?")).unwrap_or_default()
}

/// A count of bytes, as limits are written.
pub(crate) fn size(bytes: impl TryInto<u64>) -> String {
    bytesize::ByteSize(bytes.try_into().unwrap_or(u64::MAX)).to_string().replace(".0 ", " ")
}

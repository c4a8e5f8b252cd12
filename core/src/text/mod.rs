//! Cutting text, and putting things into words for a message.

mod look_alikes;

use turnbox_gate::clipped;

pub use self::look_alikes::{differences, other_unicode_forms, skeleton};

/// Where the character with this index starts, or the end if there are fewer.
pub fn byte_at(text: &str, character: usize) -> usize {
    text.char_indices().nth(character).map_or(text.len(), |(at, _)| at)
}

/// The end of `text`, of at most `bytes`.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// ` Did you mean `x`?` for the candidate that `wrong` most likely misspells, or nothing.
pub fn did_you_mean<'a>(wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let wrong = clipped(wrong, 200);
    let plain = |name: &str| skeleton(name).to_lowercase();
    let sought = plain(&wrong);
    let likeness = |name: &str| strsim::normalized_damerau_levenshtein(&sought, &plain(name));
    let scored = candidates.into_iter().map(|name| (likeness(name), name));
    let best = scored.filter(|(score, _)| *score >= 0.6).max_by(|a, b| a.0.total_cmp(&b.0));
    let Some((_, name)) = best else { return String::new() };
    let edge = if name.trim_matches(' ') == name { "" } else { " It starts or ends with a space." };
    format!(" Did you mean `{name}`?{edge}{}", differences(name, &wrong))
}

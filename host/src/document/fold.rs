//! Matching text as a reader would: in any case, and whatever the typesetter did to it.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

/// A character as it is compared, and where it came from.
struct Unit {
    folded: char,
    at: usize,
    /// Whether a match may pass over it.
    is_optional: bool,
}

pub(super) struct Query(Vec<char>);

fn is_written_without_spaces(character: char) -> bool {
    matches!(character, '\u{E00}'..='\u{EFF}' | '\u{1780}'..='\u{17FF}' | '\u{2E80}'..='\u{D7AF}' | '\u{F900}'..='\u{FAFF}')
}

fn fold(text: &str) -> Vec<Unit> {
    let mut units = Vec::<Unit>::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        let mut push = |folded| units.push(Unit { folded, at, is_optional: false });
        match character {
            _ if character.is_whitespace() => match units.last_mut() {
                Some(Unit { folded: ' ', .. }) | None => {}
                Some(last) => {
                    last.is_optional = character == '\n' && last.folded == '-';
                    let is_optional = last.is_optional || is_written_without_spaces(last.folded);
                    units.push(Unit { folded: ' ', at, is_optional });
                }
            },
            _ if character.is_ascii() => push(character.to_ascii_lowercase()),
            '‘' | '’' => push('\''),
            '“' | '”' => push('"'),
            '‐'..='―' | '−' => push('-'),
            // By way of capitals, so that ß is ss and ς is σ.
            _ => character
                .nfkd()
                .flat_map(char::to_uppercase)
                .flat_map(char::to_lowercase)
                .for_each(push),
        }
    }
    units
}

impl Query {
    pub fn new(text: &str) -> Self {
        Self(fold(text.trim()).iter().map(|unit| unit.folded).collect())
    }

    /// The bytes of each match in `text`, none overlapping.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let (units, mut start, mut found) = (fold(text), 0, Vec::new());
        while start < units.len() {
            let length = (self.0.first() == Some(&units[start].folded))
                .then(|| self.length_at(&units[start..]))
                .flatten();
            if let Some(length) = length {
                found.push(
                    units[start].at..text.ceil_char_boundary(units[start + length - 1].at + 1),
                );
            }
            start += length.unwrap_or(1);
        }
        found
    }

    fn length_at(&self, units: &[Unit]) -> Option<usize> {
        let mut rest = units.iter();
        for &wanted in &self.0 {
            rest.find(|unit| unit.folded == wanted || !unit.is_optional)
                .filter(|unit| unit.folded == wanted)?;
        }
        Some(units.len() - rest.len())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn typesetting_hides_nothing_and_joins_nothing() {
        for (query, text, wanted) in [
            ("OFFICE", "an oﬃce", Some("oﬃce")),
            ("two words", "Two\n\nwords", Some("Two\n\nwords")),
            ("compile", "com-\npile", Some("com-\npile")),
            ("well-known", "well-\nknown", Some("well-\nknown")),
            ("it's 1-2", "it’s 1–2", Some("it’s 1–2")),
            ("STRASSE", "Straße", Some("Straße")),
            ("cafe\u{301}", "Café", Some("Café")),
            ("日本語", "日本\n語", Some("日本\n語")),
            ("therapist", "the\nrapist", None),
            ("resign", "re-sign", None),
            ("a.c", "abc", None),
        ] {
            assert_eq!(
                Query::new(query).find(text).first().map(|range| &text[range.clone()]),
                wanted,
                "{query}"
            );
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn text_is_found_wherever_it_stands(before in "\\PC{0,9}", query in "[aßﬁ語]([a \n語ßé-]{0,6}[bﬁ])?", after in "\\PC{0,9}") {
            let text = format!("{before}{query}{after}");
            let found = Query::new(&query).find(&text);
            prop_assert!(!found.is_empty() && found.into_iter().all(|range| text.get(range).is_some()));
        }
    }
}

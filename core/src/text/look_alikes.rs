//! Text that looks the same and is not.

use std::collections::HashSet;

use unicode_normalization::UnicodeNormalization;

const NAMES: [(char, &str); 15] = [
    ('\t', "a tab"),
    ('\r', "a carriage return"),
    ('\u{a0}', "a no-break space"),
    ('\u{ad}', "a soft hyphen"),
    ('\u{200b}', "a zero-width space"),
    ('\u{200c}', "a zero-width non-joiner"),
    ('\u{200d}', "a zero-width joiner"),
    ('\u{200e}', "a left-to-right mark"),
    ('\u{200f}', "a right-to-left mark"),
    ('\u{2011}', "a no-break hyphen"),
    ('\u{2013}', "an en dash"),
    ('\u{2019}', "a curly apostrophe"),
    ('\u{202f}', "a narrow no-break space"),
    ('\u{2060}', "a word joiner"),
    ('\u{feff}', "a byte order mark"),
];

/// Those of its forms NFC and NFD that differ from `text`.
pub fn other_unicode_forms(text: &str) -> impl Iterator<Item = String> {
    let forms = (!text.is_ascii()).then(|| [text.nfc().collect(), text.nfd().collect()]);
    forms.into_iter().flatten().filter(move |form: &String| form != text)
}

/// What look-alikes share: no spaces or invisible marks, and plain quotes, dashes and letters.
pub fn skeleton(text: &str) -> String {
    let plain = |character| match character {
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' => None,
        '\u{2060}'..='\u{2069}' | '\u{fe0f}' | '\u{feff}' => None,
        '\u{2010}'..='\u{2015}' | '\u{2212}' => Some('-'),
        '\u{2018}'..='\u{201b}' => Some('\''),
        '\u{201c}'..='\u{201f}' => Some('"'),
        _ => Some(character).filter(|character: &char| !character.is_whitespace()),
    };
    match text.is_ascii() {
        true => text.split_ascii_whitespace().collect(),
        false => text.nfkd().filter_map(plain).collect(),
    }
}

/// Sentences that name the odd characters of which one of the two has more, or nothing.
pub fn differences(found: &str, given: &str) -> String {
    const MAX_NAMED: usize = 4;
    let only_in = |text: &str, other: &str, who: &str| {
        let (mut odd, mut seen) = (Vec::new(), HashSet::new());
        for character in text.chars().filter(|&c| c != '\n' && !matches!(c, ' '..='~')) {
            if odd.len() < MAX_NAMED
                && seen.insert(character)
                && text.matches(character).count() > other.matches(character).count()
            {
                odd.push(character);
            }
        }
        let names = odd.into_iter().map(name).reduce(|all, next| format!("{all}, {next}"));
        names.map(|names| format!(" {who} has {names}.")).unwrap_or_default()
    };
    only_in(found, given, "That") + &only_in(given, found, "Yours")
}

fn name(character: char) -> String {
    let code = u32::from(character);
    match NAMES.iter().find(|(known, _)| *known == character) {
        Some((_, name)) => format!("U+{code:04X} ({name})"),
        None => format!("U+{code:04X} ({})", character.escape_debug()),
    }
}

//! Where PostgreSQL's text differs from SQLite's: in statements, and in having no NUL.
//!
//! A NUL is stored as U+0001 twice, and U+0001 as that and U+0002, which keeps order and prefixes. JSON
//! has the same in its escapes, so that a field taken from it equals the same text as a parameter.

use std::fmt::Write;

/// No statement has a `?` or `main.` in a literal.
pub(super) fn statement(sql: &str) -> String {
    let sql = sql.replace("main.", "all_");
    let mut parts = sql.split('?');
    let (mut text, mut highest) = (parts.next().unwrap_or_default().to_owned(), 0);
    for part in parts {
        let rest = part.trim_start_matches(|it: char| it.is_ascii_digit());
        let number = part[..part.len() - rest.len()].parse().unwrap_or(highest + 1);
        highest = highest.max(number);
        let _ = write!(text, "${number}{rest}");
    }
    text
}

/// Each character as it is given, and as it is stored. An escaped backslash starts no escape.
type Pairs = &'static [(&'static str, &'static str)];

pub(super) const TEXT: Pairs = &[("\0", "\x01\x01"), ("\x01", "\x01\x02")];
pub(super) const JSON: Pairs =
    &[(r"\\", r"\\"), (r"\u0000", r"\u0001\u0001"), (r"\u0001", r"\u0001\u0002")];

pub(super) fn escaped(text: &str, pairs: Pairs) -> String {
    replaced(text, pairs.iter().copied())
}

pub(super) fn unescaped(text: &str, pairs: Pairs) -> String {
    replaced(text, pairs.iter().map(|&(given, stored)| (stored, given)))
}

fn replaced<'a>(mut rest: &str, pairs: impl Iterator<Item = (&'a str, &'a str)> + Clone) -> String {
    let mut text = String::with_capacity(rest.len());
    while let Some(at) = memchr::memchr3(0, 1, b'\\', rest.as_bytes()) {
        let found = pairs.clone().find(|(from, _)| rest[at..].starts_with(from));
        let (from, to) = found.unwrap_or((&rest[at..=at], &rest[at..=at]));
        text.extend([&rest[..at], to]);
        rest = &rest[at + from.len()..];
    }
    text + rest
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn parameters_are_numbered_as_sqlite_numbers_them() {
        assert_eq!(statement("?, ?3, ?1, ? FROM main.a"), "$1, $3, $1, $4 FROM all_a");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_is_kept_whole_and_in_order([one, other] in prop::array::uniform2(r"(\x00|\x01|\x02|\\|u0000|u0001|é){0,6}")) {
            let (stored, json) = (escaped(&one, TEXT), serde_json::to_string(&one).unwrap());
            prop_assert!(!stored.contains('\0'));
            prop_assert_eq!(&unescaped(&stored, TEXT), &one);
            prop_assert_eq!(stored.cmp(&escaped(&other, TEXT)), one.cmp(&other));
            prop_assert_eq!(&serde_json::from_str::<String>(&escaped(&json, JSON)).unwrap(), &stored);
            prop_assert_eq!(unescaped(&escaped(&json, JSON), JSON), json);
        }
    }
}

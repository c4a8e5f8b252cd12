//! What a word comes to once the shell has removed its quotes, as far as can be known.

use std::collections::HashMap;

pub use turnbox_gate::UNKNOWN;

/// Stands for the output of a download.
pub const DOWNLOADED: char = '\u{2}';
/// Stands for the whole command's own input.
pub const INPUT: char = '\u{3}';

/// A value that is longer is unknown, so that variables cannot multiply.
const MAX_VALUE_BYTES: usize = 4096;

#[derive(Default)]
pub struct Variables(HashMap<String, String>);

impl Variables {
    pub fn set(&mut self, name: &str, value: String) {
        let value = if value.len() > MAX_VALUE_BYTES { UNKNOWN.into() } else { value };
        self.0.insert(name.to_owned(), value);
    }

    pub fn get(&self, name: &str) -> String {
        self.0.get(name).cloned().unwrap_or_else(|| UNKNOWN.into())
    }

    /// The value of `$name`, `${name}`, or `${name:?…}` and its like, which give a set name's own.
    pub fn expand(&self, text: &str) -> String {
        let inner = text.trim_start_matches(['$', '{']).trim_end_matches('}');
        let end = inner.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(inner.len());
        let (name, operator) = inner.split_at(end);
        let is_plain =
            operator.is_empty() || operator.trim_start_matches(':').starts_with(['?', '-', '=']);
        if is_plain { self.get(name) } else { UNKNOWN.into() }
    }

    /// A word with no quotes.
    pub fn bare(&self, text: &str, starts_word: bool) -> String {
        match text
            .strip_prefix('~')
            .filter(|_| starts_word)
            .map(|rest| rest.split_at(rest.find('/').unwrap_or(rest.len())))
        {
            Some(("+" | "-", rest)) => format!("{UNKNOWN}{rest}"),
            // Another user's home is worth as much.
            Some((_, rest)) => self.get("HOME") + &unescaped(rest, |_| true),
            None => unescaped(text, |_| true),
        }
    }
}

/// Removes each backslash that stands before a character which it escapes.
pub fn unescaped(text: &str, escapes: fn(char) -> bool) -> String {
    let (mut plain, mut characters) = (String::new(), text.chars().peekable());
    while let Some(character) = characters.next() {
        match characters.next_if(|&next| character == '\\' && escapes(next)) {
            Some('\n') => {}
            escaped => plain.push(escaped.unwrap_or(character)),
        }
    }
    plain
}

/// The escapes of `$'…'`, `printf` and `echo -e`.
pub fn decoded(text: &str) -> String {
    let mut parts = text.split('\\');
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (digits, radix, most) =
            part.strip_prefix('x').map_or((part, 8, 3), |rest| (rest, 16, 2));
        let length = digits.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let (character, rest) = match u8::from_str_radix(&digits[..length], radix) {
            Ok(byte) => (Some(char::from(byte)), &digits[length..]),
            Err(_) if part.starts_with('n') => (Some('\n'), &part[1..]),
            Err(_) if part.starts_with('t') => (Some('\t'), &part[1..]),
            Err(_) => (None, part),
        };
        plain.extend(character.into_iter().chain(rest.chars()));
    }
    plain
}

/// The parts of a path, with `.` and `..` resolved. None if it is not known where it starts.
pub fn resolved<'a>(path: &'a str, folder: &'a str) -> Option<Vec<&'a str>> {
    let start = if path.starts_with('/') { "/" } else { folder };
    if !start.starts_with('/') || path.starts_with([UNKNOWN, DOWNLOADED, INPUT]) || path.is_empty()
    {
        return None;
    }
    let mut parts = Vec::new();
    for part in start.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    Some(parts)
}

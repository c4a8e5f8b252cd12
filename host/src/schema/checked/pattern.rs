//! A schema's regular expressions, which match in linear time and take bounded memory.

use std::collections::HashMap;

use regex_automata::meta::{Config, Regex};
use turnbox_gate::{clipped, size};

/// What all of one schema's patterns may take, compiled.
const MAX_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Patterns {
    compiled: HashMap<String, Regex>,
    bytes: usize,
}

impl Patterns {
    pub fn add(&mut self, pattern: &str) -> Result<(), String> {
        if self.compiled.contains_key(pattern) {
            return Ok(());
        }
        let room = MAX_BYTES.saturating_sub(self.bytes);
        let config = Config::new()
            .nfa_size_limit(Some(room))
            .hybrid(false)
            .dfa(false)
            .onepass(false)
            .backtrack(false);
        let regex = Regex::builder().configure(config).build(&translated(pattern)).map_err(|error| {
            let pattern = clipped(pattern, 100);
            match error.size_limit() {
                Some(_) => format!("with {pattern:?} its patterns compile to over {}. Use `maxLength` for long repeats", size(MAX_BYTES)),
                None => format!("{pattern:?} is not a regular expression, or has look-around or a back-reference"),
            }
        })?;
        self.bytes += regex.memory_usage();
        self.compiled.insert(pattern.to_owned(), regex);
        Ok(())
    }

    pub fn get(&self, pattern: &str) -> Option<&Regex> {
        self.compiled.get(pattern)
    }
}

/// In JavaScript's dialect, which schemas use, these classes are ASCII.
fn translated(pattern: &str) -> String {
    let (mut text, mut characters) = (String::new(), pattern.chars());
    while let Some(character) = characters.next() {
        match (character == '\\').then(|| characters.next()).flatten() {
            Some('d') => text += "[0-9]",
            Some('D') => text += "[^0-9]",
            Some('w') => text += "[0-9A-Za-z_]",
            Some('W') => text += "[^0-9A-Za-z_]",
            escaped => text.extend([character].into_iter().chain(escaped)),
        }
    }
    text
}

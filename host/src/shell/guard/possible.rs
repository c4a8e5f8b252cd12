//! All that a command may run, and the files that it names, for a rule that denies it or asks.

use turnbox_gate::{PathUse, UNKNOWN};

use super::words::{DOWNLOADED, INPUT, resolved};

const MAX_FILES: usize = 1000;

#[derive(Debug, Default)]
pub(crate) struct Possible {
    pub commands: Vec<Vec<String>>,
    /// Absolute, and with their links not yet followed.
    pub files: Vec<(PathUse, String)>,
}

impl Possible {
    /// Something that cannot be read, and so could be anything.
    pub fn note_unknown(&mut self) {
        self.commands.push(vec![UNKNOWN.into()]);
    }

    pub(super) fn note_command(&mut self, words: &[String], folder: &str) {
        // What is written to a shell's input is judged when it is written.
        if words.is_empty() || words == [String::from(INPUT)] {
            return;
        }
        self.commands.push(
            words.iter().map(|it| it.replace([DOWNLOADED, INPUT], &UNKNOWN.to_string())).collect(),
        );
        let values = words[1..].iter().filter_map(|word| Some(word.split_once(['=', '@'])?.1));
        for word in words[1..].iter().map(String::as_str).chain(values) {
            self.note_file(PathUse::Read, word, folder);
        }
    }

    pub(super) fn note_file(&mut self, used: PathUse, word: &str, folder: &str) {
        let is_known = !word.contains([UNKNOWN, DOWNLOADED, INPUT]);
        let Some(parts) = resolved(word, folder).filter(|_| is_known) else { return };
        if self.files.len() < MAX_FILES || used == PathUse::Write {
            self.files.push((used, format!("/{}", parts.join("/"))));
        }
    }
}

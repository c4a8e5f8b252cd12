//! All that a command may run, and the files that it names, for a rule that denies it or asks.

use turnbox_gate::{PathUse, UNKNOWN};

use super::words::{DOWNLOADED, INPUT, resolved};
use super::wrappers::program;

const MAX_FILES: usize = 1000;

/// Programs that start a package's program, with the word that makes them do so.
const RUNNERS: [(&str, &str); 14] = [
    ("bun", "x"),
    ("bundle", "exec"),
    ("bunx", ""),
    ("npm", "exec"),
    ("npx", ""),
    ("pipenv", "run"),
    ("pipx", "run"),
    ("pnpm", ""),
    ("pnpx", ""),
    ("poetry", "run"),
    ("python", "-m"),
    ("uv", "run"),
    ("uvx", ""),
    ("yarn", ""),
];

/// Each command that `words` may have a runner start.
fn run_by(words: &[String]) -> Vec<Vec<String>> {
    const MAX_CANDIDATES: usize = 16;
    let name = program(words).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let Some((_, verb)) = RUNNERS.iter().find(|(runner, _)| *runner == name) else {
        return Vec::new();
    };
    let start = if verb.is_empty() { Some(0) } else { words.iter().position(|word| word == verb) };
    let mut found = Vec::new();
    for at in start.map_or(words.len(), |at| at + 1)..words.len() {
        let word = &words[at];
        if word.starts_with('-') || ["dlx", "exec"].contains(&&**word) {
            continue;
        }
        let unversioned =
            word.rsplit_once('@').map(|(name, _)| name).filter(|name| !name.is_empty());
        found.push([&[unversioned.unwrap_or(word).to_owned()], &words[at + 1..]].concat());
        // After an option, it may be only that option's value.
        if !words[at - 1].starts_with('-') || Some(at - 1) == start || found.len() == MAX_CANDIDATES
        {
            break;
        }
    }
    found
}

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
        let own: Vec<_> =
            words.iter().map(|it| it.replace([DOWNLOADED, INPUT], &UNKNOWN.to_string())).collect();
        // Twice, for `uv run python -m`.
        let inner = run_by(&own);
        self.commands.extend(inner.iter().flat_map(|it| run_by(it)));
        self.commands.extend(inner.into_iter().chain([own]));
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

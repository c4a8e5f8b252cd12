//! `read(PATTERN)` and `write(PATTERN)`, as in `.gitignore`.

use std::borrow::Cow;
use std::sync::OnceLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use unicode_normalization::UnicodeNormalization;

use crate::protected::folded;

/// Stands for any name that no rule spells. If it is denied in a folder, all of that folder is.
pub const ANY_NAME: &str = "\u{1}any\u{1}name\u{1}";

const SPECIAL: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];

/// What is done with a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, derive_more::Display)]
#[display(rename_all = "snake_case")]
pub enum PathUse {
    /// Its content is read.
    Read,
    /// It is created, changed, moved or removed.
    Write,
}

pub(super) struct PathPattern {
    /// Whether it starts at the system's root, and not the workspace's.
    pub is_on_system: bool,
    line: String,
    /// As it is written, and folded. Each is compiled when a path first comes near it.
    matchers: [OnceLock<Option<Gitignore>>; 2],
}

fn builder(line: &str) -> Result<GitignoreBuilder, ignore::Error> {
    let mut builder = GitignoreBuilder::new("");
    builder.allow_unclosed_class(false).add_line(None, line)?;
    Ok(builder)
}

fn escaped(path: &str) -> String {
    let is_special = |c: char| SPECIAL.contains(&c) || c == ' ';
    path.chars().flat_map(|c| is_special(c).then_some('\\').into_iter().chain([c])).collect()
}

/// The pattern for just this path.
pub(super) fn pattern_for(path: &str) -> String {
    format!("/{}", escaped(path))
}

/// The spelling that a path shares with all that some file system takes for it.
pub(super) fn any_spelling(path: &str) -> String {
    if path.is_ascii() { folded(path) } else { folded(path).nfd().collect() }
}

/// As [`any_spelling`], but for the case of ASCII letters, which the index ignores.
pub(super) fn searchable(path: &str) -> Cow<'_, str> {
    let ends_oddly = |pair: &[u8]| matches!(pair, [b'.' | b' ', b'/']);
    if path.is_ascii() && !path.ends_with(['.', ' ']) && !path.as_bytes().windows(2).any(ends_oddly)
    {
        path.into()
    } else {
        any_spelling(path).into()
    }
}

impl PathPattern {
    pub fn parse(given: &str) -> Result<Self, String> {
        let is_separator = |rest: &str| match std::path::is_separator('\\') {
            true => !rest.starts_with(['[', ']', '{', '}', ' ', '#', '!']),
            false => rest.starts_with(|c: char| c.is_alphanumeric() || c == '.'),
        };
        if given.starts_with('!') {
            return Err("a pattern cannot start with `!`, since no rule undoes another".to_owned());
        }
        if given.split('/').any(|part| part == "..") || given.split('\\').skip(1).any(is_separator)
        {
            return Err("a pattern has forward slashes and no `..`; outside the workspace it starts with `//` or `~/`".to_owned());
        }
        let unescaped = given.replace("\\ ", "_");
        if [", ", " *", " .", " /", "),", ") read(", ") write("]
            .iter()
            .any(|it| unescaped.contains(it))
        {
            return Err("it has one pattern, so give each a rule of its own. For a space in a name, write `\\ `".to_owned());
        }
        if ["\"", "'", "$HOME", "${"].iter().any(|it| given.starts_with(it)) {
            return Err(
                "a pattern has no quotation marks or variables; the home folder is `~/`".to_owned()
            );
        }
        let (is_on_system, line) = match given {
            "." | "./" | "/" => (false, "**".to_owned()),
            _ if given == "~" || given.starts_with("~/") => {
                let home = std::env::home_dir().ok_or("there is no home folder")?;
                let home = home.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
                let home = format!("/{}", home.trim_start_matches('/'));
                (true, escaped(home.trim_end_matches('/')) + &given[1..])
            }
            _ if matches!(given.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'/', ..]) => {
                (true, format!("/{}{}", given[..1].to_ascii_uppercase(), &given[1..]))
            }
            _ if given.starts_with("//") => (true, given[1..].to_owned()),
            _ if given.starts_with("./") => (false, given[1..].to_owned()),
            _ if given.starts_with('#') => (false, format!("\\{given}")),
            _ => (false, given.to_owned()),
        };
        builder(&line).map_err(|cause| cause.to_string())?;
        Ok(Self { is_on_system, line, matchers: Default::default() })
    }

    /// The folders that it names before any wildcard, and the rest. A name at any depth is taken at the top.
    pub fn split(&self) -> (String, &str) {
        let line = self.line.trim_start_matches("**/").trim_start_matches('/');
        let (mut literal, mut known, mut characters) = (String::new(), (0, 0), line.char_indices());
        while let Some((at, character)) = characters.next() {
            match character {
                '\\' => literal.extend(characters.next().map(|(_, next)| next)),
                _ if SPECIAL.contains(&character) => {
                    literal.truncate(known.0);
                    return (literal, &line[known.1..]);
                }
                '/' => (known, literal) = ((literal.len(), at + 1), literal + "/"),
                _ => literal.push(character),
            }
        }
        (literal.trim_end_matches('/').to_owned(), "")
    }

    /// Whether it is written as an absolute path would be.
    pub fn starts_with_a_slash(&self) -> bool {
        self.line.starts_with('/')
    }

    /// Whether it holds at any depth.
    pub fn is_floating(&self) -> bool {
        self.line.starts_with("**/") || !self.line.trim_end_matches('/').contains('/')
    }

    /// The same, with the absolute path `folder` in place of [its literal start](Self::split).
    pub fn moved_to(&self, folder: &str) -> Self {
        let line = format!("{}/{}", escaped(folder.trim_end_matches('/')), self.split().1);
        let line = line.trim_end_matches('/').to_owned();
        Self { is_on_system: true, line, matchers: Default::default() }
    }

    /// Text that is in every path that it matches.
    pub fn hint(&self) -> String {
        let plain = self.line.split(['[', '{']).next().unwrap_or_default();
        let pieces = plain.split(|c: char| SPECIAL.contains(&c) || !c.is_ascii());
        let pieces = pieces.map(|piece| folded(piece).trim_matches('/').to_owned());
        pieces.max_by_key(String::len).unwrap_or_default()
    }

    /// None if the pattern is too large to compile.
    fn covers(&self, is_folded: bool, path: &str, is_folder: bool) -> Option<bool> {
        let matcher = self.matchers[usize::from(is_folded)].get_or_init(|| {
            let line = if is_folded {
                &self.line.to_uppercase().to_lowercase().nfd().collect()
            } else {
                &self.line
            };
            builder(line).ok()?.build().ok()
        });
        let (path, matcher) = (path.trim_start_matches('/'), matcher.as_ref());
        if path.is_empty() {
            return Some(false);
        }
        // On Windows the matcher's own walk up a path panics at a drive.
        let folders = path.match_indices('/').map(|(end, _)| (&path[..end], true));
        let mut steps = [(path, is_folder)].into_iter().chain(folders);
        matcher.map(|it| steps.any(|(step, is_folder)| it.matched(step, is_folder).is_ignore()))
    }

    pub fn matches(&self, path: &str) -> bool {
        self.covers(false, path, false) == Some(true)
    }

    pub fn may_match(&self, path: &str) -> bool {
        self.covers(false, path, true) != Some(false)
            || self.covers(true, &any_spelling(path), true) != Some(false)
    }
}

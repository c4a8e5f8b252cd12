//! `command(WORDS)`. The host parses a command; this matches what it found.

use super::{PathUse, climbs, fits, fits_in_any_case, longest_literal, words};

/// Stands in a word for a part that only running the command would tell.
pub const UNKNOWN: char = '\u{1}';

/// A command, read in two ways.
#[derive(Clone, Debug, Default)]
pub struct CommandLine {
    /// The words of all that it may run, in wrappers and inner scripts too.
    pub possible: Vec<Vec<String>>,
    /// Just what it runs. None unless all of it is understood.
    pub certain: Option<Vec<SimpleCommand>>,
    /// The files that it names.
    pub files: Vec<NamedFile>,
}

/// A program and its arguments, after any variables that are set for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SimpleCommand {
    /// As the program would get them.
    pub words: Vec<String>,
    /// Which of them are programs, or choose one. A rule must have those with no wildcard.
    pub decisive: std::ops::Range<usize>,
}

/// A file that a command has as an argument, or redirects to.
#[derive(Clone, Debug)]
pub struct NamedFile {
    /// Absolute, and with no links.
    pub path: String,
    /// Only a redirection is known to write.
    pub used: PathUse,
    /// Whether it is a protected secret.
    pub is_secret: bool,
}

impl SimpleCommand {
    /// Its words up to the first that can be no option or option's value, such as `cargo test *`.
    pub(super) fn pattern_for_its_like(&self) -> String {
        let Self { words, decisive } = self;
        let known = words.iter().take_while(|word| !word.contains([UNKNOWN, '*'])).count();
        let is_chosen = |&at: &usize| {
            !words[at - 1..=at].iter().any(|it| it.starts_with(['-', '+']))
                && !["run", "exec"].contains(&&*words[at])
        };
        let chosen = (decisive.end..known).find(is_chosen);
        let end = chosen.map_or(known, |at| at + 1);
        let is_plain = |word: &str| {
            !word.is_empty() && !word.contains(|c: char| c.is_whitespace() || "'\"\\".contains(c))
        };
        let quoted = words[..end].iter().map(|word| match shlex::try_quote(word) {
            Ok(quoted) if !is_plain(word) => quoted,
            _ => word.into(),
        });
        quoted.chain(chosen.map(|_| "*".into())).collect::<Vec<_>>().join(" ")
    }
}

pub(super) struct CommandPattern {
    words: Vec<String>,
    /// Whether it ends with `*`.
    takes_more: bool,
}

fn program(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// What a word starts and ends with, if the shell fills in the rest.
fn known_ends(word: &str) -> Option<(&str, &str)> {
    let (first, last) =
        (word.find([UNKNOWN, '*', '?', '[', '{'])?, word.rfind([UNKNOWN, '*', '?', ']', '}'])?);
    (first <= last).then(|| (&word[..first], &word[last + 1..]))
}

fn could_be(word: &str, wanted: &str) -> bool {
    // Claude Code's rules end so, and mean any further words.
    if let Some(start) = wanted.strip_suffix(":*") {
        return could_be(word, start) || could_be(word, &format!("{start}:**"));
    }
    match known_ends(word) {
        Some((start, end)) => {
            wanted.contains('*') || fits_in_any_case(&format!("{start}*{end}"), wanted)
        }
        None => fits_in_any_case(wanted, word),
    }
}

/// Anywhere among the arguments: with a value, cut short, or as letters in any order.
fn has_option(arguments: &[String], option: &str) -> bool {
    let is_it = |word: &String| {
        let name = word.split('=').next().unwrap_or(word);
        could_be(word, option)
            || name == option
            || (name.len() > 2 && name.starts_with("--") && option.starts_with(name))
    };
    let is_cluster =
        |word: &str| word.len() > 1 && word.starts_with('-') && !word.starts_with("--");
    let has_letter = |letter: char| {
        let has_it = |word: &String| word.to_lowercase().contains(letter.to_ascii_lowercase());
        arguments.iter().any(|word| is_cluster(word) && has_it(word))
    };
    arguments.iter().any(is_it) || (is_cluster(option) && option[1..].chars().all(has_letter))
}

impl CommandPattern {
    pub fn parse(given: &str) -> Result<Self, String> {
        let mut words = words(given)?;
        let is_syntax = |word: &str| {
            word.ends_with(';') && word != r"\;" || word.starts_with(['&', '|', '>', '<'])
        };
        if given.split(' ').any(is_syntax) && !given.contains(['"', '\'']) {
            return Err(
                "it names one program, so give each part of a pipeline or a list a rule of its own"
                    .to_owned(),
            );
        }
        let takes_more = words.pop_if(|last| last == "*").is_some();
        if !words.is_empty() && words.iter().all(|word| word.contains('=')) {
            return Err("it must name a program after its variables".to_owned());
        }
        Ok(Self { words, takes_more })
    }

    /// Whether it is `*` alone.
    pub fn is_any(&self) -> bool {
        self.words.is_empty() && self.takes_more
    }

    /// From its program on.
    fn without_variables(&self) -> &[String] {
        &self.words[self.words.iter().take_while(|word| word.contains('=')).count()..]
    }

    pub fn hint(&self) -> String {
        let first = self.without_variables().first();
        first.map(|it| longest_literal(program(it).trim_end_matches(":*"))).unwrap_or_default()
    }

    pub fn matches(&self, SimpleCommand { words, decisive }: &SimpleCommand) -> bool {
        let is_matched = |(at, (wanted, word)): (usize, (&String, &String))| {
            let Some((start, _)) = wanted.split_once('*') else { return wanted == word };
            let is_path = || word.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
            let may_vary = match at {
                _ if at < decisive.start => start.contains('='),
                // A folder of scripts may be named, as in `./scripts/*`.
                _ if at < decisive.end => start.contains('/') && is_path(),
                _ => true,
            };
            may_vary && !word.contains(UNKNOWN) && !climbs(word) && fits(wanted, word)
        };
        let count = self.words.len();
        (count == words.len() || (self.takes_more && (decisive.end..words.len()).contains(&count)))
            && self.words.iter().zip(words).enumerate().all(is_matched)
    }

    /// The program may have any folder, options may stand anywhere, and any words may follow.
    pub fn may_match(&self, words: &[String]) -> bool {
        let Some((wanted, rest)) = self.without_variables().split_first() else { return true };
        let Some((first, arguments)) = words.split_first() else { return false };
        let is_the_program = could_be(program(first), program(wanted));
        if !is_the_program || known_ends(program(first)).is_some() {
            return is_the_program;
        }
        let (options, operands): (Vec<_>, Vec<_>) =
            rest.iter().partition(|word| word.starts_with('-'));
        options.iter().all(|option| has_option(arguments, option))
            && has_operands(arguments, &operands)
    }
}

/// In order, with only options and what may be their values between them, or anything where `*` is wanted.
fn has_operands(arguments: &[String], wanted: &[&String]) -> bool {
    // The places in `wanted` that the arguments so far can lead to.
    let (mut reached, mut follows_option) = (vec![false; wanted.len() + 1], false);
    let pass_stars = |reached: &mut [bool]| {
        (0..wanted.len()).for_each(|at| reached[at + 1] |= reached[at] && wanted[at] == "*");
    };
    reached[0] = true;
    pass_stars(&mut reached);
    for word in arguments {
        let is_passed_over = follows_option || word.starts_with(['-', '+', UNKNOWN]);
        for at in (0..wanted.len()).rev() {
            let is_next = reached[at] && could_be(word, wanted[at]);
            if is_next && known_ends(word).is_some() {
                return true;
            }
            reached[at + 1] |= is_next;
            reached[at] &= is_passed_over || wanted[at] == "*";
        }
        pass_stars(&mut reached);
        follows_option = word.starts_with('-') && !word.contains('=');
    }
    reached[wanted.len()]
}

/// The text in which to look for the hints of rules. None if it could be any program.
pub(super) fn searchable(words: &[String]) -> Option<&str> {
    let name = program(words.first()?);
    (name.is_ascii() && known_ends(name).is_none()).then_some(name)
}

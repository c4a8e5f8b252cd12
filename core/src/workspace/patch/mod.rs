//! Applies a patch: a unified or git diff, or the `*** Begin Patch` format.
//!
//! Every file's new content is worked out in memory first, and then staged as one change.

pub(super) mod binary;
mod envelope;
mod hunk;
mod index;
mod names;
mod place;
mod plan;
mod unified;

use turnbox_gate::{Error, Result, clipped, error, fail};

use self::binary::Binary;
use self::hunk::Hunk;

/// What a patch does to one file.
#[derive(Debug, Default)]
struct FilePatch {
    /// None for a new file.
    old: Option<String>,
    /// None for a deleted file.
    new: Option<String>,
    /// Both names as written, if they lost folders that may not have been mere prefixes.
    as_written: Option<(String, String)>,
    style: Style,
    /// Which commit of a series it is in.
    commit: usize,
    is_copy: bool,
    /// git's mode for the file afterwards, if the patch gives one.
    mode: Option<u32>,
    /// The start of git's hash of the file that the diff was made from.
    old_hash: Option<String>,
    /// Whether git's hashes say that the content changes, to something other than nothing.
    promises_content: bool,
    hunks: Vec<Hunk>,
    binary: Option<Binary>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Style {
    #[default]
    Unified,
    /// All its files are compared with the tree as it was, so one may take another's place.
    Git,
    Envelope,
}

fn parse(patch: &str) -> Result<Vec<FilePatch>> {
    let patch = patch.trim_start_matches('\u{feff}');
    let mut lines: Vec<_> = patch.strip_suffix('\n').unwrap_or(patch).split('\n').collect();
    let starts = |at: usize| envelope::starts(lines[at]) || unified::starts(&lines[at..]);
    let Some(first) = (0..lines.len()).find(|&at| starts(at)) else {
        fail!(
            BadRequest,
            "The patch names no file. Give a unified diff (`--- a/path`, `+++ b/path`, `@@`), or `*** Begin Patch` with `*** Update File: path`."
        );
    };
    // A diff of a CRLF file has carriage returns only in its hunks. One saved on Windows has them all over.
    if lines[first].ends_with('\r') {
        lines.iter_mut().for_each(|line| *line = line.strip_suffix('\r').unwrap_or(line));
    }
    let cursor = Cursor { lines: &lines, at: first, ends_in_mid_line: !patch.ends_with('\n') };
    if envelope::starts(lines[first]) { envelope::parse(cursor) } else { unified::parse(cursor) }
}

/// Whether a line adds or removes something, and is not a bullet or a rule in prose.
fn is_surely_a_change(line: &str) -> bool {
    let Some(text) = line.strip_prefix(['+', '-']) else { return false };
    let is_bullet =
        text.strip_prefix(' ').is_some_and(|item| item.starts_with(|c: char| !c.is_whitespace()));
    !is_bullet && !text.trim_end().trim_start_matches('-').is_empty()
}

/// A place in the lines of a patch.
struct Cursor<'p> {
    lines: &'p [&'p str],
    at: usize,
    ends_in_mid_line: bool,
}

impl<'p> Cursor<'p> {
    fn rest(&self) -> &'p [&'p str] {
        &self.lines[self.at.min(self.lines.len())..]
    }

    fn peek(&self) -> Option<&'p str> {
        self.rest().first().copied()
    }

    /// Takes the next line if it starts with `prefix`, and gives the rest of it.
    fn take(&mut self, prefix: &str) -> Option<&'p str> {
        self.peek()?.strip_prefix(prefix).inspect(|_| self.at += 1)
    }

    /// Passes over a line of prose. A change is never passed over.
    fn skip(&mut self) -> Result<()> {
        if self.peek().is_some_and(|line| is_surely_a_change(line) || line.starts_with("@@")) {
            return Err(self.malformed("this is outside any file's hunks. Put it under its file's header and an `@@`, and keep to one format"));
        }
        self.at += 1;
        Ok(())
    }

    fn malformed(&self, problem: &str) -> Error {
        let line =
            self.peek().map(|line| format!(" (`{}`)", clipped(line, 80))).unwrap_or_default();
        error!(
            BadRequest,
            "Line {} of the patch{line}: {problem}. Nothing was changed.",
            self.at + 1
        )
    }
}

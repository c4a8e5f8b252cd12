//! A hunk, and what a file's text becomes under its hunks.

use std::borrow::Cow;
use std::ops::Range;

use turnbox_gate::{Error, Result, fail};

use super::place::Haystack;
use crate::workspace::text;
use crate::workspace::view::Deadline;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Context,
    Removed,
    Added,
}

#[derive(Clone, Debug)]
pub(super) struct Line {
    pub role: Role,
    /// Without its line feed. A carriage return stays.
    pub text: String,
    /// Whether `\ No newline at end of file` follows it.
    pub lacks_newline: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Hunk {
    pub lines: Vec<Line>,
    /// The old line number in its header, which may well be wrong.
    pub stated_line: Option<usize>,
    /// Lines to look for first, each after the one before.
    pub anchors: Vec<String>,
    /// The text after a unified hunk's numbers: a line above it, if it is a line at all.
    pub heading: Option<String>,
    pub is_at_end: bool,
    /// If its last lines have no mark, what to say should they not be context.
    pub unmarked_end: Option<Error>,
    pub truncation: Option<Truncation>,
}

/// A patch ends before the last hunk has the lines that its header counts.
#[derive(Clone, Debug)]
pub(super) struct Truncation {
    pub error: Error,
    /// The old count in the header.
    pub old_count: usize,
    /// Whether changes seem to be missing, and not only context.
    pub lacks_changes: bool,
}

impl Hunk {
    /// Adds a line of a patch. One with no mark is context that lost its space.
    pub fn push(&mut self, line: &str) {
        let (role, text) = match line.split_at_checked(1) {
            Some(("+", text)) => (Role::Added, text),
            Some(("-", text)) => (Role::Removed, text),
            Some((" ", text)) => (Role::Context, text),
            Some(("\\", note)) if note.starts_with(' ') => {
                self.lines.last_mut().into_iter().for_each(|last| last.lacks_newline = true);
                return;
            }
            _ => (Role::Context, line),
        };
        self.lines.push(Line { role, text: text.to_owned(), lacks_newline: false });
    }

    /// A hunk of these lines, without the blank ones that only set it apart from what follows.
    pub fn extend(&mut self, lines: &[&str]) {
        let end = lines.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1);
        lines[..end].iter().for_each(|line| self.push(line));
    }

    /// Reads `-12,3 +12,4 @@`, and gives the two counts.
    pub fn read_numbers(&mut self, header: &str) -> Option<(usize, usize)> {
        let range = |text: &str| -> Option<(usize, usize)> {
            let (start, count) = text.split_once(',').unwrap_or((text, "1"));
            Some((start.parse().ok()?, count.parse().ok()?))
        };
        let mut words = header.split_whitespace();
        let (start, old_count) = range(words.next()?.strip_prefix('-')?)?;
        self.stated_line = Some(start);
        Some((old_count, range(words.next()?.strip_prefix('+')?)?.1))
    }

    /// Without the blank context at its end, which may stand for the end of the file.
    fn trimmed(&self) -> Option<Self> {
        let is_telling = |line: &Line| line.role != Role::Context || !line.text.trim().is_empty();
        let last = self.lines.iter().rposition(is_telling)?;
        let trimmed = Self { lines: self.lines[..=last].to_vec(), is_at_end: true, ..self.clone() };
        (last + 1 < self.lines.len() && trimmed.old_lines().next().is_some()).then_some(trimmed)
    }

    pub fn old_lines(&self) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(|line| line.role != Role::Added)
    }

    /// Fails if the hunk was cut off, rather than miscounted. Counts that git wrote for this very file
    /// are right, and those that run past its end are wrong.
    pub fn check_whole(&self, old: &[u8], is_by_git: bool) -> Result<()> {
        let Some(truncation) = &self.truncation else { return Ok(()) };
        let end = self.stated_index().unwrap_or(0).saturating_add(truncation.old_count);
        let fits = end <= old.split_inclusive(|&byte| byte == b'\n').count();
        if fits && (is_by_git || truncation.lacks_changes) {
            return Err(truncation.error.clone());
        }
        Ok(())
    }

    /// The index of its first old line, by its header. One with none goes after the stated line.
    pub fn stated_index(&self) -> Option<usize> {
        Some(self.stated_line?.saturating_sub(usize::from(self.old_lines().next().is_some())))
    }
}

/// Applies hunks to the very file that they were made from: by their numbers, and byte for byte.
pub(super) fn apply_exactly(old: &[u8], hunks: &[Hunk]) -> Option<Vec<u8>> {
    let lines: Vec<_> = old.split_inclusive(|&byte| byte == b'\n').collect();
    let (mut new, mut done) = (Vec::with_capacity(old.len()), 0);
    for hunk in hunks {
        let start = if lines.is_empty() { 0 } else { hunk.stated_index()? };
        new.extend(lines.get(done..start)?.concat());
        done = start;
        for line in &hunk.lines {
            let whole =
                [line.text.as_bytes(), if line.lacks_newline { b"" } else { b"\n" }].concat();
            if line.role != Role::Added {
                lines.get(done).filter(|found| ***found == *whole)?;
                done += 1;
            }
            if line.role != Role::Removed {
                // Only the last line can lack its ending.
                new.last().is_none_or(|&byte| byte == b'\n').then_some(())?;
                new.extend(whole);
            }
        }
    }
    (done == lines.len() || new.last().is_none_or(|&byte| byte == b'\n'))
        .then(|| [new, lines[done..].concat()].concat())
}

/// Applies hunks wherever their text is. Context stays as the file has it.
pub(super) fn apply(name: &str, old: &str, hunks: &[Hunk], deadline: Deadline) -> Result<String> {
    let lines: Vec<_> = old.split_inclusive('\n').collect();
    let mut haystack = Haystack::new(name, old, &lines, hunks);
    let mut placed: Vec<(Range<usize>, Cow<'_, Hunk>, usize)> = Vec::new();
    for (number, hunk) in (1..).zip(hunks) {
        if deadline.check().is_err() {
            fail!(
                Timeout,
                "Finding the hunks in {name} took too long. Give them their line numbers, or send fewer."
            );
        }
        let (start, hunk) = match haystack.place(hunk, number) {
            Ok(start) => (start, Cow::Borrowed(hunk)),
            Err(miss) => {
                let Some(trimmed) = hunk.trimmed().filter(|_| !haystack.has(hunk)) else {
                    return Err(miss);
                };
                (haystack.place(&trimmed, number).map_err(|_| miss)?, Cow::Owned(trimmed))
            }
        };
        placed.push((start..start + hunk.old_lines().count(), hunk, number));
    }
    placed.sort_by_key(|(range, ..)| range.start);

    let has_carriage_returns =
        hunks.iter().flat_map(|hunk| &hunk.lines).any(|line| line.text.ends_with('\r'));
    // A patch that knows about carriage returns is taken at its word, if the file has any.
    let is_literal = has_carriage_returns && old.contains("\r\n");
    let usual_ending = if text::prefers_crlf(old) { "\r\n" } else { "\n" };
    let mut new = Lines { text: String::with_capacity(old.len()), usual_ending };
    let mut ends_with_newline = old.is_empty() || old.ends_with('\n');
    let mut done = 0usize;
    for (range, hunk, number) in placed {
        // Neighbours may share context, but not a line that either changes.
        let shared = done.saturating_sub(range.start);
        let is_context = |line: &Line| line.role == Role::Context;
        if shared > 0 && !(hunk.lines.iter().take(shared).all(is_context) && shared <= range.len())
        {
            fail!(
                Conflict,
                "Hunk {number} of {name} overlaps another at line {}. Join the two. Nothing was changed.",
                range.start + 1
            );
        }
        lines[done.min(range.start)..range.start].iter().for_each(|line| new.push(line));
        done = done.max(range.start);

        let first = lines.get(range.start).filter(|line| line.ends_with('\n'));
        let ending =
            first.map_or(usual_ending, |it| if it.ends_with("\r\n") { "\r\n" } else { "\n" });
        for line in &hunk.lines[shared..] {
            match line.role {
                Role::Context => new.push(lines[done]),
                Role::Added if is_literal => new.push(&format!("{}\n", line.text)),
                Role::Added => new.push(&format!("{}{ending}", line.text.trim_end_matches('\r'))),
                Role::Removed => {}
            }
            done += usize::from(line.role != Role::Added);
        }
        if done == lines.len() && hunk.lines.iter().any(|line| line.lacks_newline) {
            ends_with_newline =
                !hunk.lines.iter().any(|line| line.lacks_newline && line.role != Role::Removed);
        }
    }
    lines[done..].iter().for_each(|line| new.push(line));
    Ok(new.finish(ends_with_newline))
}

/// Text in which every line has an ending, until it is finished.
struct Lines {
    text: String,
    usual_ending: &'static str,
}

impl Lines {
    fn push(&mut self, line: &str) {
        self.text.push_str(line);
        if !line.ends_with('\n') {
            self.text.push_str(self.usual_ending);
        }
    }

    fn finish(mut self, ends_with_newline: bool) -> String {
        if !ends_with_newline {
            let ending =
                if self.text.ends_with(self.usual_ending) { self.usual_ending } else { "\n" };
            self.text.truncate(self.text.len().saturating_sub(ending.len()));
        }
        self.text
    }
}

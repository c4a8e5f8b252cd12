//! Replacing literal text in a file.

use std::ops::Range;

use turnbox_gate::{Result, Route, fail, size};

use super::nearest::nearest;
use super::notebook::{self, Notebook};
use super::text::{self, Label};
use super::write::{Precondition, Touched, Writer};

/// How many of the places that match are named in an error.
const MAX_LISTED: usize = 20;

/// How many times the size of a call the files of its edits may come to.
const MAX_PASSES: u64 = 4;

/// What the caller knows the old text as, and the option to replace it everywhere.
const SDK_NAMES: [&str; 2] = ["oldText", "replaceAll"];
const TOOL_NAMES: [&str; 2] = ["old_string", "replace_all"];

impl Writer<'_> {
    /// Gives the number of replacements too.
    pub fn edit(
        &mut self,
        given: &str,
        old: &str,
        new: &str,
        replace_all: bool,
        label: &Label,
        expect: &Precondition,
    ) -> Result<(Touched, u32)> {
        self.review.permit().note_reading();
        let (target, current) = self.writable(given, expect)?;
        let limit = self.workspace.limits().call_bytes;
        self.bytes_edited += current.size();
        if self.bytes_edited > MAX_PASSES * limit as u64 {
            let most = size(MAX_PASSES * limit as u64);
            fail!(
                TooLarge,
                "Each edit goes through its whole file, and these come to over {most}. Read {given} once, change its text, and write it."
            );
        }
        let (text, encoding) =
            text::decode_to_edit(given, &self.read(&target.real)?, label.codec()?)?;
        let is_sdk = self.review.permit().route() == Route::Sdk;
        let names = if is_sdk { SDK_NAMES } else { TOOL_NAMES };
        let edit = Edit { path: &target.spelled, names, old, new, replace_all, limit };
        // The SDK reads a notebook as JSON, and the tools as cells.
        let (mark, json) = text.split_at(text.len() - text.trim_start_matches('\u{feff}').len());
        let (edited, count) =
            match (!is_sdk && notebook::is_one(given)).then(|| Notebook::parse(json)).flatten() {
                Some(notebook) => self
                    .edit_cells(json, &notebook, &edit)
                    .map(|(json, count)| (mark.to_owned() + &json, count))?,
                None => edit.apply(&text)?,
            };
        self.note_edit(&target.real);
        Ok((self.put(target, current, encoding.encode(given, &edited)?)?, count))
    }

    /// A read shows a line break after each cell, so an edit may quote one.
    fn edit_cells(
        &self,
        json: &str,
        notebook: &Notebook<'_>,
        edit: &Edit<'_>,
    ) -> Result<(String, u32)> {
        let sources = notebook.cells.iter().map(|cell| cell.source() + "\n").enumerate();
        let found: Vec<_> = sources
            .filter(|(_, it)| Plain::of(it).text.contains(&edit.old.replace("\r\n", "\n")))
            .collect();
        if found.is_empty() || edit.old.is_empty() {
            // This says what is nearest, unless the text is in an output or spans cells.
            edit.check_places(&notebook.text(), edit.old)?;
            fail!(
                Conflict,
                "That text is in no one cell of {}. Give text from inside one, or use notebook_edit.",
                edit.path
            );
        }
        if found.len() > 1 && !edit.replace_all {
            let numbers: Vec<_> =
                found.iter().take(MAX_LISTED).map(|(index, _)| (index + 1).to_string()).collect();
            fail!(
                Conflict,
                "That text is in cells {} of {}. Give more of it, or set `replace_all`.",
                numbers.join(", "),
                edit.path
            );
        }
        found.iter().try_fold((json.to_owned(), 0), |(json, total), (index, source)| {
            let (source, count) = edit.apply(source)?;
            Ok((
                self.with_source(&json, *index, source.strip_suffix('\n').unwrap_or(&source))?,
                total + count,
            ))
        })
    }
}

struct Edit<'a> {
    path: &'a str,
    names: [&'a str; 2],
    old: &'a str,
    new: &'a str,
    replace_all: bool,
    limit: usize,
}

impl Edit<'_> {
    /// A line break in the old text matches either kind, and those of the new text become the
    /// file's. The new text is taken exactly only where the edit is about line endings: it changes
    /// nothing else, or it quotes them from a file that has both kinds.
    fn apply(&self, text: &str) -> Result<(String, u32)> {
        let Self { path, names: [old_name, _], old, new, .. } = *self;
        if old.is_empty() {
            fail!(
                BadRequest,
                "`{old_name}` is empty. Give the text to replace, or write the whole of {path}."
            );
        }
        let is_exact = old.contains('\r') && text.contains(old);
        let plain = if is_exact { Plain::exact(text) } else { Plain::of(text) };
        let [plain_old, plain_new] = [old, new].map(|text| text.replace("\r\n", "\n"));
        let is_mixed = || text.matches('\n').count() > text.matches("\r\n").count();
        let (old, new) = match (is_exact, plain_old == plain_new) {
            (true, false) if !is_mixed() => (old.to_owned(), text::with_crlf(new).to_string()),
            (true, _) => (old.to_owned(), new.to_owned()),
            (false, true) => (plain_old, new.to_owned()),
            (false, false) => (plain_old, plain_new),
        };
        self.check_places(&plain.text, &old)?;

        let new_with_crlf = text::with_crlf(&new);
        let (mut edited, mut done, mut count) = (String::with_capacity(text.len()), 0, 0);
        for (start, _) in plain.text.match_indices(&old) {
            let Range { start: from, end: to } = plain.original(start..start + old.len());
            edited.push_str(&text[done..from]);
            edited.push_str(if new.contains('\n') && plain.has_crlf_at(start) {
                &new_with_crlf
            } else {
                &new
            });
            (done, count) = (to, count + 1);
            if edited.len() + text.len() - done > self.limit {
                fail!(
                    TooLarge,
                    "The edit would take {path} over {}. Replace less.",
                    size(self.limit)
                );
            }
        }
        edited.push_str(&text[done..]);
        Ok((edited, count))
    }

    fn check_places(&self, text: &str, old: &str) -> Result<()> {
        let Self { path, names: [old_name, all_name], .. } = *self;
        // Places that overlap count: in "aaa", either "aa" could be meant.
        let after = |&at: &usize| {
            let from = text.ceil_char_boundary(at + 1);
            text[from..].find(old).map(|found| from + found)
        };
        let places: Vec<_> =
            std::iter::successors(text.find(old), after).take(MAX_LISTED + 1).collect();
        if places.is_empty() {
            fail!(
                Conflict,
                "`{old_name}` is not in {path}.{} Copy the text exactly, after reading the file again if need be.",
                nearest(text, old)
            );
        }
        if places.len() > 1 && !self.replace_all {
            let line = |&at: &usize| (text[..at].matches('\n').count() + 1).to_string();
            let lines = places.iter().take(MAX_LISTED).map(line).collect::<Vec<_>>().join(", ");
            let count = places.len().max(text.matches(old).count());
            let more = if places.len() > MAX_LISTED { ", …" } else { "" };
            fail!(
                Conflict,
                "`{old_name}` matches {count} places in {path} (lines {lines}{more}). Add surrounding text, or pass `{all_name}: true`."
            );
        }
        Ok(())
    }
}

/// Text with each CRLF as LF, and the way back.
struct Plain {
    text: String,
    /// The offsets in `text` of the line feeds that lost a carriage return.
    crlfs: Vec<u32>,
    /// The offsets of the other line feeds, if the file has both kinds.
    lfs: Vec<u32>,
}

impl Plain {
    fn exact(text: &str) -> Self {
        Self { text: text.to_owned(), crlfs: Vec::new(), lfs: Vec::new() }
    }

    fn of(original: &str) -> Self {
        if !original.contains("\r\n") {
            return Self::exact(original);
        }
        let mut plain = Self::exact("");
        for line in original.split_inclusive('\n') {
            let (body, ends) = match line.strip_suffix("\r\n") {
                Some(body) => (body, &mut plain.crlfs),
                None => (line.trim_end_matches('\n'), &mut plain.lfs),
            };
            plain.text.push_str(body);
            if body.len() < line.len() {
                ends.push(plain.text.len() as u32);
                plain.text.push('\n');
            }
        }
        plain
    }

    fn original(&self, range: Range<usize>) -> Range<usize> {
        let shifted = |at: usize| at + self.crlfs.partition_point(|&end| (end as usize) < at);
        shifted(range.start)..shifted(range.end)
    }

    /// Whether the line around `at` ends in CRLF. A last line with no ending goes by the one before.
    fn has_crlf_at(&self, at: usize) -> bool {
        let next =
            |ends: &[u32]| ends.get(ends.partition_point(|&end| (end as usize) < at)).copied();
        match (next(&self.crlfs), next(&self.lfs)) {
            (Some(crlf), lf) => lf.is_none_or(|lf| crlf < lf),
            (None, Some(_)) => false,
            (None, None) => self.crlfs.last() > self.lfs.last(),
        }
    }
}

#[cfg(test)]
mod tests {
    use turnbox_gate::ErrorCode;

    use super::*;

    fn edit(text: &str, old: &str, new: &str, replace_all: bool) -> Result<String> {
        Edit { path: "f", names: TOOL_NAMES, old, new, replace_all, limit: 100 }
            .apply(text)
            .map(|(text, _)| text)
    }

    #[test]
    fn line_endings_are_the_files() {
        for (text, old, new, expected) in [
            ("a\r\nb\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\n"),
            ("a\r\nb\r\n", "a", "a\nx", "a\r\nx\r\nb\r\n"),
            ("a\r\nb\r\n", "\nb", "", "a\r\n"),
            ("a\r\nb\r\n", "a\r\nb", "a\nx\nb", "a\r\nx\r\nb\r\n"),
            ("a\nb\n", "a", "a\r\nx", "a\nx\nb\n"),
            ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
            ("a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"),
            ("a\r\nb\nc\r\n", "b", "b\nx", "a\r\nb\nx\nc\r\n"),
            ("a\r\nb\nc\r\n", "c", "c\nx", "a\r\nb\nc\r\nx\r\n"),
        ] {
            assert_eq!(edit(text, old, new, false).unwrap(), expected);
        }
    }

    #[test]
    fn carriage_returns_can_be_replaced_on_purpose() {
        assert_eq!(edit("a\r\nb\r\n", "\r\n", "\n", true).unwrap(), "a\nb\n");
    }

    #[test]
    fn overlapping_places_are_ambiguous() {
        assert!(edit("aaa", "aa", "b", false).unwrap_err().message.contains("2 places"));
    }

    #[test]
    fn several_places_are_listed_by_line() {
        assert!(edit("x\n\nx\nx", "x", "y", false).unwrap_err().message.contains("lines 1, 3, 4)"));
    }

    #[test]
    fn a_miss_quotes_the_nearest_text() {
        let error =
            edit("one\n\tlet total = 1;\nthree\n", "let total = 2;", "", false).unwrap_err();
        assert!(error.message.contains("line 2:\n\tlet total = 1;\n"), "{error}");
    }

    #[test]
    fn growth_is_bounded() {
        let error = edit(&"x".repeat(60), "x", "yy", true).unwrap_err();
        assert_eq!(error.code, ErrorCode::TooLarge);
    }
}

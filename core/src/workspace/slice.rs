//! A bounded part of a text file, found in one pass that holds little of it.

use std::io::Read;

use schemars::JsonSchema;
use serde::Serialize;
use turnbox_gate::Result;
use turnbox_gate::protected::SAMPLE_BYTES;

use super::notebook::{self, Notebook};
use super::read::Reader;
use super::text::{self, Encoding, Label};
use crate::store::{Hash, Hashing, hash};

/// Which part of a file to give.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// From 1.
    pub start_line: u64,
    /// How many characters of that line to pass over.
    pub start_character: u64,
    pub max_lines: u64,
    pub max_bytes: usize,
}

#[derive(Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Slice {
    /// The lines asked for, with their endings.
    pub text: String,
    /// The SHA-256 of the whole file, to pass as `expected_sha256`.
    pub sha256: Hash,
    /// In the whole file.
    pub total_lines: u64,
    /// Whether the file goes on after `text`.
    pub truncated: bool,
    /// The `start_line` that goes on from here.
    pub next_start_line: Option<u64>,
    /// The `start_character` to pass with it, when `text` stops inside a very long line.
    pub next_start_character: Option<u64>,
}

impl Slice {
    pub fn of(text: &str, window: Window, sha256: Hash) -> Self {
        let mut cutter = Cutter::new(window);
        cutter.feed(text);
        cutter.finish(sha256)
    }
}

impl Reader<'_> {
    pub fn slice(&self, given: &str, window: Window, label: &Label) -> Result<Slice> {
        let place = self.locate(given)?;
        if place.view.file(&place.real)?.size <= self.call_bytes() as u64
            && notebook::is_one(&place.spelled)
        {
            let bytes = place.view.read(&place.real, self.call_bytes())?;
            if let Some(notebook) = Notebook::parse(&text::decode(given, &bytes, label.codec()?)?.0)
            {
                let sha256 = hash(&bytes);
                self.note_read(&place, || Some(sha256.clone()));
                return Ok(Slice::of(&notebook.text(), window, sha256));
            }
        }
        let failed = |cause| place.view.tree.error(&place.real, &cause);
        let mut file = Hashing::new(place.view.open(&place.real)?);
        let mut cutter = Cutter::new(window);
        let mut start = Vec::new();
        file.by_ref().take(SAMPLE_BYTES).read_to_end(&mut start).map_err(failed)?;
        let encoding = Encoding::of(&start, label.codec()?);
        let decoded = encoding.stream(start.chain(&mut file), |text| cutter.feed(text));
        if !decoded.map_err(failed)? {
            return Err(encoding.not_text(&place.shown(), &start));
        }
        let sha256 = file.finish().map_err(failed)?;
        self.note_read(&place, || Some(sha256.clone()));
        Ok(cutter.finish(sha256))
    }
}

/// Takes a window out of text that arrives in pieces.
struct Cutter {
    window: Window,
    text: String,
    /// The line that the next character belongs to, and whether any of it has been seen.
    line: u64,
    is_mid_line: bool,
    /// How many characters of the first line are still to be passed over.
    to_skip: u64,
    /// The line and character at which the window ended, once it has.
    next: Option<(u64, u64)>,
}

impl Cutter {
    fn new(window: Window) -> Self {
        let to_skip = window.start_character;
        Self { window, text: String::new(), line: 1, is_mid_line: false, to_skip, next: None }
    }

    fn feed(&mut self, mut chunk: &str) {
        if !chunk.is_empty() {
            self.is_mid_line = !chunk.ends_with('\n');
        }
        while self.next.is_none() && !chunk.is_empty() {
            let piece;
            (piece, chunk) = chunk.split_at(chunk.find('\n').map_or(chunk.len(), |at| at + 1));
            if self.line >= self.window.start_line {
                self.take(piece);
            }
            self.line += u64::from(piece.ends_with('\n'));
        }
        self.line += memchr::memchr_iter(b'\n', chunk.as_bytes()).count() as u64;
    }

    /// `piece` is all or part of the current line.
    fn take(&mut self, mut piece: &str) {
        let Window { start_line, start_character, max_lines, max_bytes } = self.window;
        if self.line - start_line >= max_lines {
            self.next = Some((self.line, 0));
            return;
        }
        if self.line == start_line && self.to_skip > 0 {
            let mut rest = piece.chars();
            self.to_skip -=
                rest.by_ref().take(self.to_skip.try_into().unwrap_or(usize::MAX)).count() as u64;
            piece = rest.as_str();
        }
        let room = max_bytes - self.text.len();
        if piece.len() <= room {
            self.text.push_str(piece);
        } else if self.line > start_line {
            // The whole line is left for the next slice.
            self.text.truncate(self.text.rfind('\n').map_or(0, |at| at + 1));
            self.next = Some((self.line, 0));
        } else {
            self.text.push_str(&piece[..piece.floor_char_boundary(room)]);
            self.next = Some((self.line, start_character + self.text.chars().count() as u64));
        }
    }

    fn finish(self, sha256: Hash) -> Slice {
        Slice {
            text: self.text,
            sha256,
            total_lines: self.line - u64::from(!self.is_mid_line),
            truncated: self.next.is_some(),
            next_start_line: self.next.map(|(line, _)| line),
            next_start_character: self.next.map(|(_, character)| character).filter(|&at| at > 0),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn following_the_slices_gives_the_whole_text(
            pieces in prop::collection::vec("[aé😀\r\n]{0,12}", 0..8),
            max_lines in 1u64..5,
            max_bytes in 4usize..20,
        ) {
            let whole = pieces.concat();
            let (mut joined, mut start) = (String::new(), Some((1, 0)));
            while let Some((start_line, start_character)) = start {
                let mut cutter = Cutter::new(Window { start_line, start_character, max_lines, max_bytes });
                pieces.iter().for_each(|piece| cutter.feed(piece));
                let slice = cutter.finish(Hash::new());
                prop_assert!(slice.text.len() <= max_bytes && slice.text.lines().count() as u64 <= max_lines);
                prop_assert_eq!(slice.total_lines, whole.split_inclusive('\n').count() as u64);
                joined += &slice.text;
                start = slice.next_start_line.map(|line| (line, slice.next_start_character.unwrap_or(0)));
            }
            prop_assert_eq!(joined, whole);
        }
    }
}

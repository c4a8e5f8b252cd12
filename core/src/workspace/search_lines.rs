//! Collects one file's matches, each with the lines around it.

use std::collections::VecDeque;
use std::io;

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{Searcher, Sink, SinkContext, SinkMatch};

use super::Hit;

/// A page of results shows this much of a long line, around the match.
const EXCERPT_BYTES: usize = 400;
/// A longer match goes on in the next hit.
const MAX_MATCHED_LINES: usize = 50;

pub(super) struct Lines<'a, F> {
    matcher: &'a RegexMatcher,
    is_excerpted: bool,
    context: usize,
    /// Gives a new hit its path, and says whether more are wanted.
    count: F,
    is_full: bool,
    /// The lines just before the next one.
    recent: VecDeque<String>,
    hits: &'a mut Vec<Hit>,
}

impl<'a, F: FnMut(&mut Hit) -> bool> Lines<'a, F> {
    pub fn new(
        matcher: &'a RegexMatcher,
        is_excerpted: bool,
        context: usize,
        hits: &'a mut Vec<Hit>,
        count: F,
    ) -> Self {
        Self {
            matcher,
            is_excerpted,
            context,
            count,
            is_full: false,
            recent: VecDeque::new(),
            hits,
        }
    }

    fn text(&self, line: &[u8]) -> String {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        if !self.is_excerpted || line.len() <= EXCERPT_BYTES {
            return String::from_utf8_lossy(line).into_owned();
        }
        let at = self.matcher.find(line).ok().flatten().map_or(0, |found| found.start());
        let start = at.saturating_sub(EXCERPT_BYTES / 4);
        let end = line.len().min(start + EXCERPT_BYTES);
        let mark = |is_cut| if is_cut { "…" } else { "" };
        let excerpt = String::from_utf8_lossy(&line[start..end]);
        format!("{}{}{}", mark(start > 0), excerpt.trim_matches('\u{fffd}'), mark(end < line.len()))
    }

    /// Any line is context for the hits near it, even if it is a hit itself.
    fn pass(&mut self, line: &[u8]) {
        if self.context > 0 {
            let text = self.text(line);
            let unfinished =
                self.hits.iter_mut().rev().take_while(|hit| hit.after.len() < self.context);
            unfinished.for_each(|hit| hit.after.push(text.clone()));
            self.recent.push_back(text);
            self.recent.drain(..self.recent.len().saturating_sub(self.context));
        }
    }

    fn goes_on(&self) -> bool {
        !self.is_full || self.hits.last().is_some_and(|hit| hit.after.len() < self.context)
    }
}

impl<F: FnMut(&mut Hit) -> bool> Sink for Lines<'_, F> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        // The searcher gives matches on adjoining lines as one.
        let (mut lines, mut line) =
            (found.lines().peekable(), found.line_number().unwrap_or_default());
        while lines.peek().is_some() && self.goes_on() {
            let (before, mut texts) = (self.recent.iter().cloned().collect(), Vec::new());
            for next in lines.by_ref().take(MAX_MATCHED_LINES) {
                self.pass(next);
                texts.push(self.text(next));
            }
            if !self.is_full {
                let mut hit = Hit {
                    path: String::new(),
                    line,
                    before,
                    text: texts.join("\n"),
                    after: Vec::new(),
                };
                self.is_full = !(self.count)(&mut hit);
                self.hits.push(hit);
            }
            line += texts.len() as u64;
        }
        Ok(self.goes_on())
    }

    fn context(&mut self, _: &Searcher, near: &SinkContext<'_>) -> io::Result<bool> {
        self.pass(near.bytes());
        Ok(self.goes_on())
    }
}

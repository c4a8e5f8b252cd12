//! Patches to source text, and the way back from patched text to the source.

use std::cmp::Reverse;

use oxc_span::Span;

struct Edit {
    span: Span,
    rank: Rank,
    text: String,
}

/// The order of patches that start at one place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// Closes a wrapped span of this size: inner ones first.
    Closing(u32),
    /// Stands between statements, in the order made.
    Between,
    /// Opens a wrapped span of this size, as the nth patch: outer ones first.
    Opening(Reverse<(u32, usize)>),
    /// Replaces a span of this size: the longest wins.
    Replacing(Reverse<u32>),
}

/// Patches that wait to be applied. One that lies inside a replaced span is dropped with it.
pub struct Edits<'s> {
    source: &'s str,
    edits: Vec<Edit>,
}

impl<'s> Edits<'s> {
    pub fn new(source: &'s str) -> Self {
        Self { source, edits: Vec::new() }
    }

    pub fn source(&self) -> &'s str {
        self.source
    }

    pub fn count(&self) -> usize {
        self.edits.len()
    }

    fn push(&mut self, span: Span, rank: Rank, text: impl Into<String>) {
        self.edits.push(Edit { span, rank, text: text.into() });
    }

    /// Inserts statements, or the end of one.
    pub fn insert(&mut self, at: u32, text: impl Into<String>) {
        self.push(Span::empty(at), Rank::Between, text);
    }

    /// Puts text directly before the token at `at`.
    pub fn prefix(&mut self, at: u32, text: &str) {
        self.push(Span::empty(at), Rank::Opening(Reverse((0, 0))), text);
    }

    /// Surrounds an expression. Of two wrappings of the same span, the later goes outside.
    pub fn wrap(&mut self, span: Span, opening: impl Into<String>, closing: &str) {
        self.push(Span::empty(span.end), Rank::Closing(span.size()), closing);
        let rank = Rank::Opening(Reverse((span.size(), self.count())));
        self.push(Span::empty(span.start), rank, opening);
    }

    pub fn remove(&mut self, span: Span) {
        self.replace(span, String::new());
    }

    pub fn replace(&mut self, span: Span, text: impl Into<String>) {
        self.push(span, Rank::Replacing(Reverse(span.size())), text);
    }

    /// Replaces `span` with `text` and the line breaks it held, so that later lines keep their
    /// numbers in the stacks that a script reads for itself.
    pub fn replace_lines(&mut self, span: Span, text: impl Into<String>) {
        let mut text = text.into();
        text.extend(span.source_text(self.source).matches('\n'));
        self.replace(span, text);
    }

    /// Removes a statement or a class member. The semicolon keeps its neighbours apart.
    pub fn remove_statement(&mut self, span: Span) {
        self.replace_lines(span, ";");
    }

    /// The offset and first character of the next token from `offset` on.
    pub fn next_token(&self, offset: u32) -> (u32, Option<char>) {
        let mut rest = &self.source[offset as usize..];
        loop {
            rest = rest.trim_start();
            rest = if let Some(comment) = rest.strip_prefix("//") {
                comment.trim_start_matches(|c| c != '\n' && c != '\r')
            } else if let Some(comment) = rest.strip_prefix("/*") {
                comment.split_once("*/").map_or("", |(_, after)| after)
            } else {
                return ((self.source.len() - rest.len()) as u32, rest.chars().next());
            };
        }
    }

    /// Appends the patched source to `output`.
    pub fn apply(mut self, mut output: String) -> (String, SourceMap) {
        self.insert(self.source.len() as u32, "");
        self.edits.sort_by_key(|edit| (edit.span.start, edit.rank));
        output.reserve(self.source.len() + 16);
        let mut copies = Vec::with_capacity(self.edits.len());
        let mut done = 0;
        for Edit { span, text, .. } in &self.edits {
            let Some(kept) = self.source.get(done..span.start as usize) else { continue };
            copies.push(Copied { output: output.len(), source: done, length: kept.len() });
            output.push_str(kept);
            output.push_str(text);
            done = span.end as usize;
        }
        (output, SourceMap { copies })
    }
}

#[derive(Debug)]
struct Copied {
    output: usize,
    source: usize,
    length: usize,
}

/// The stretches of source that were copied to the output, in order.
#[derive(Debug)]
pub struct SourceMap {
    copies: Vec<Copied>,
}

impl SourceMap {
    /// An offset within a patch maps to the start of what the patch replaced.
    pub fn source_offset(&self, output: usize) -> usize {
        let before = &self.copies[..self.copies.partition_point(|copy| copy.output <= output)];
        before.last().map_or(0, |copy| copy.source + (output - copy.output).min(copy.length))
    }
}

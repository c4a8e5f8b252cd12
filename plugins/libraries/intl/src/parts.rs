//! Formatted text in its parts, as `formatToParts` gives them.

use std::fmt;

use icu_pattern::PatternItem;
use serde::Serialize;
use writeable::{PartsWrite, Writeable};

#[derive(Clone, Serialize)]
pub struct Part {
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub value: String,
}

#[derive(Clone, Default, Serialize)]
pub struct Parts(pub Vec<Part>);

/// Spaces, and marks of direction.
fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}')
}

impl Parts {
    pub fn one(kind: &'static str, value: &str) -> Self {
        Self::default().with(kind, value)
    }

    fn with(mut self, kind: &'static str, value: &str) -> Self {
        match self.0.last_mut() {
            Some(last) if last.kind == "literal" && kind == "literal" => last.value += value,
            _ if value.is_empty() => {}
            _ => self.0.push(Part { kind, value: value.to_owned() }),
        }
        self
    }

    pub fn join(self, more: &Self) -> Self {
        more.0.iter().fold(self, |all, part| all.with(part.kind, &part.value))
    }

    /// A word of this kind, and the blanks around it.
    pub fn word(kind: &'static str, text: &str) -> Self {
        let rest = text.trim_start_matches(is_blank);
        let word = rest.trim_end_matches(is_blank);
        Self::one("literal", &text[..text.len() - rest.len()])
            .with(kind, word)
            .with("literal", &rest[word.len()..])
    }

    /// Fills a pattern. `own` says what its own text is.
    pub fn filling<'a, 'b, Key>(
        pattern: impl Iterator<Item = PatternItem<'a, Key>>,
        own: impl Fn(&str) -> Self,
        placeholder: impl Fn(Key) -> &'b Self,
    ) -> Self {
        pattern.fold(Self::default(), |all, item| match item {
            PatternItem::Literal(text) => all.join(&own(text)),
            PatternItem::Placeholder(key) => all.join(placeholder(key)),
        })
    }

    /// By the innermost name that ICU4X gives each piece, or with `is_coarse` by the outermost.
    pub fn of(formatted: &impl Writeable, is_coarse: bool) -> Self {
        let mut sink = Sink { parts: Self::default(), kind: None, text: String::new(), is_coarse };
        let _ = formatted.write_to_parts(&mut sink);
        sink.flush();
        sink.parts
    }

    pub fn text(&self) -> String {
        self.0.iter().map(|part| part.value.as_str()).collect()
    }
}

struct Sink {
    parts: Parts,
    kind: Option<&'static str>,
    text: String,
    is_coarse: bool,
}

impl Sink {
    fn flush(&mut self) {
        let (parts, text) = (std::mem::take(&mut self.parts), std::mem::take(&mut self.text));
        self.parts = match self.kind.unwrap_or("literal") {
            sign @ ("minusSign" | "plusSign") => parts.join(&Parts::word(sign, &text)),
            kind => parts.with(kind, &text),
        };
    }
}

impl fmt::Write for Sink {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.text.write_str(text)
    }
}

impl PartsWrite for Sink {
    type SubPartsWrite = Self;

    fn with_part(
        &mut self,
        part: writeable::Part,
        mut write: impl FnMut(&mut Self) -> fmt::Result,
    ) -> fmt::Result {
        if self.is_coarse && self.kind.is_some() {
            return write(self);
        }
        self.flush();
        let outer = self.kind.replace(part.value);
        let written = write(self);
        self.flush();
        self.kind = outer;
        written
    }
}

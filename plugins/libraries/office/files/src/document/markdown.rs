//! Pages of Markdown, as they are written. Text is searched as it stands, so it is not escaped
//! outside tables, and has no marks for bold or italic.

use std::collections::HashSet;
use std::mem::{replace, take};

use super::{Document, Heading};
use crate::Result;
use crate::room::{OVERHEAD, Room};

/// What a paragraph is.
#[derive(Default)]
pub(super) enum Role {
    #[default]
    Plain,
    /// A heading's level, from 1, and its number.
    Heading(u32, String),
    /// A list item's level, and its number. A bullet has none.
    Item(usize, String),
}

/// A page, or the inside of a table's cell or a note.
#[derive(Default)]
pub(super) struct Flow {
    text: String,
    /// The level of each open list item, and the indent of what is inside it.
    items: Vec<(usize, usize)>,
    is_nested: bool,
}

pub(super) struct Markdown<'a> {
    pub(super) room: &'a Room,
    pub(super) document: Document,
    flow: Flow,
    /// What goes at the foot of this page.
    notes: Vec<String>,
    said: HashSet<String>,
}

impl<'a> Markdown<'a> {
    pub(super) fn new(room: &'a Room) -> Self {
        let (document, flow, notes, said) = Default::default();
        Self { room, document, flow, notes, said }
    }

    pub(super) fn paragraph(&mut self, text: &str) -> Result<()> {
        self.block(Role::Plain, text)
    }

    pub(super) fn block(&mut self, role: Role, text: &str) -> Result<()> {
        let text = text.trim();
        match role {
            _ if text.is_empty() => Ok(()),
            Role::Plain => self.start().and_then(|()| self.push(text)),
            Role::Heading(level, number) => self.heading(level, &format!("{number} {text}")),
            Role::Item(level, number) => self.item(level, &number, text),
        }
    }

    fn heading(&mut self, level: u32, text: &str) -> Result<()> {
        let (title, level) = (one_line(text), level.clamp(1, 10));
        self.start()?;
        if !self.flow.is_nested {
            self.push(&format!("{} ", "#".repeat(level.min(6) as usize)))?;
        }
        self.push(&title)?;
        self.room.take(title.capacity() + 3 * size_of::<Heading>() + OVERHEAD)?;
        let page = Some(self.document.pages.len() as u32 + 1);
        self.document.outline.push(Heading { title, level, page });
        Ok(())
    }

    fn item(&mut self, level: usize, number: &str, text: &str) -> Result<()> {
        if self.flow.items.is_empty() { self.start() } else { self.push("\n") }?;
        self.flow.items.retain(|(open, _)| *open < level);
        let indent = self.flow.items.last().map_or(0, |(_, indent)| *indent);
        // Markdown's own numbers are like `1.` or `1)`. Any other follows a bullet.
        let is_native = number.strip_suffix(['.', ')']).is_some_and(|it| it.parse::<u16>().is_ok());
        let marker = if is_native { number } else { "-" };
        self.push(&format!("{:indent$}{marker} ", ""))?;
        if !is_native && !number.is_empty() {
            self.push(&format!("{number} "))?;
        }
        let indent = indent + marker.chars().count().min(6) + 1;
        self.flow.items.push((level, indent));
        self.push_lines(text, &format!("\n{:indent$}", ""))
    }

    /// The first row is the header. Short rows are filled up to `width`.
    pub(super) fn table<Row: IntoIterator<Item: AsRef<str>>>(
        &mut self,
        width: usize,
        rows: impl IntoIterator<Item = Row>,
    ) -> Result<()> {
        for (index, row) in rows.into_iter().enumerate().take_while(|_| width > 0) {
            if index == 0 { self.start() } else { self.push("\n") }?;
            let mut cells = row.into_iter().fuse();
            for column in 0..width {
                let cell = cells.next();
                let text = cell.as_ref().map_or("", |cell| cell.as_ref().trim());
                // Markdown has no table inside a table.
                if self.flow.is_nested {
                    self.push(if column > 0 { "; " } else { "" })?;
                    self.push(text)?;
                } else {
                    self.push(if column > 0 { " " } else { "| " })?;
                    self.push_lines(&text.replace('|', "\\|"), "<br>")?;
                    self.push(if text.is_empty() { "|" } else { " |" })?;
                }
            }
            if index == 0 && !self.flow.is_nested {
                self.push("\n|")?;
                (0..width).try_for_each(|_| self.push(" --- |"))?;
            }
        }
        Ok(())
    }

    pub(super) fn ragged_table(&mut self, rows: Vec<Vec<String>>) -> Result<()> {
        self.table(rows.iter().map(Vec::len).max().unwrap_or(0), rows)
    }

    /// Adds a cell to a row, and empty ones for the rest of the columns that it spans.
    pub(super) fn add_cell(&self, row: &mut Vec<String>, text: String, span: usize) -> Result<()> {
        self.room.take(span.saturating_add(1).saturating_mul(3 * size_of::<String>()))?;
        row.extend(std::iter::once(text).chain(std::iter::repeat(String::new())).take(span));
        Ok(())
    }

    /// Until `leave`, what is written is set aside, for a cell or a note.
    pub(super) fn enter(&mut self) -> Flow {
        replace(&mut self.flow, Flow { is_nested: true, ..Flow::default() })
    }

    pub(super) fn leave(&mut self, outer: Flow) -> String {
        replace(&mut self.flow, outer).text
    }

    pub(super) fn speaker_notes(&mut self, text: &str) -> Result<()> {
        if text.is_empty() { Ok(()) } else { self.paragraph(&format!("Speaker notes:\n{text}")) }
    }

    /// Puts a note at the foot of the page, and its mark in a line.
    pub(super) fn footnote(&mut self, line: &mut String, mark: &str, text: &str) -> Result<()> {
        self.room.append(line, &format!("[^{mark}]"))?;
        self.note(format!("[^{mark}]: {text}"))
    }

    /// Puts a header or footer at the foot of the page, unless an earlier page has it.
    pub(super) fn once(&mut self, label: &str, text: &str) -> Result<()> {
        if text.is_empty() || !self.said.insert(text.to_owned()) {
            return Ok(());
        }
        self.note(format!("{label}: {text}"))
    }

    pub(super) fn note_tracked_changes(&mut self) -> Result<()> {
        self.paragraph(
            "[Tracked changes are pending. The text has the insertions, and not what they delete.]",
        )
    }

    fn note(&mut self, note: String) -> Result<()> {
        self.room.take(2 * note.len() + 8 * size_of::<String>())?;
        self.notes.push(note);
        Ok(())
    }

    pub(super) fn page_break(&mut self) -> Result<()> {
        if !self.flow.is_nested {
            take(&mut self.notes).iter().try_for_each(|note| self.paragraph(note))?;
            self.room.take(3 * size_of::<String>() + OVERHEAD)?;
            self.document.pages.push(take(&mut self.flow).text);
        }
        Ok(())
    }

    /// Breaks the page, unless it has only just begun.
    pub(super) fn fresh_page(&mut self) -> Result<()> {
        if self.flow.text.is_empty() { Ok(()) } else { self.page_break() }
    }

    pub(super) fn finish(mut self) -> Result<Document> {
        if !self.flow.text.is_empty() || !self.notes.is_empty() || self.document.pages.is_empty() {
            self.page_break()?;
        }
        Ok(self.document)
    }

    /// Makes a link of the line's end, from `start`.
    pub(super) fn link(&self, line: &mut String, start: usize, url: &str) -> Result<()> {
        let Some(text) = line.get(start..).filter(|it| !it.trim().is_empty() && !url.is_empty())
        else {
            return Ok(());
        };
        let (start, space) = (line.len() - text.trim_start().len(), line.trim_end().len());
        let space = line.split_off(space);
        line.insert(start, '[');
        self.room.append(line, &format!("]({}){space}", url.replace(' ', "%20")))
    }

    fn start(&mut self) -> Result<()> {
        self.flow.items.clear();
        match (self.flow.text.is_empty(), self.flow.is_nested) {
            (true, _) => Ok(()),
            (false, true) => self.push("\n"),
            (false, false) => self.push("\n\n"),
        }
    }

    fn push_lines(&mut self, text: &str, separator: &str) -> Result<()> {
        for (index, line) in text.lines().flat_map(|line| line.split('\r')).enumerate() {
            self.push(if index > 0 { separator } else { "" })?;
            self.push(line)?;
        }
        Ok(())
    }

    fn push(&mut self, text: &str) -> Result<()> {
        self.room.append(&mut self.flow.text, text)
    }
}

fn one_line(text: &str) -> String {
    let words = text.split_ascii_whitespace().flat_map(|word| [" ", word]);
    words.skip(1).collect()
}

/// A picture with no alt text is still marked, so that its reader knows that something is there.
pub(super) fn image(alt: &str) -> String {
    if alt.trim().is_empty() { "[Image]".to_owned() } else { format!("[Image: {}]", one_line(alt)) }
}

pub(super) fn chart(title: &str) -> String {
    if title.is_empty() { "[Chart]".to_owned() } else { format!("[Chart: {}]", one_line(title)) }
}

pub(super) fn comment(author: &str, text: &str) -> String {
    let author = author.trim();
    let by = if author.is_empty() { "" } else { " by " };
    format!("Comment{by}{author}: {}", text.trim())
}

/// Keeps 10² from reading as 102.
pub(super) fn raise_digits(line: &mut String, start: usize) {
    let raised = |plain| "⁰¹²³⁴⁵⁶⁷⁸⁹⁻".chars().nth("0123456789-".find(plain)?);
    let run = line.get(start..).and_then(|run| run.chars().map(raised).collect::<Option<String>>());
    if let Some(run) = run {
        line.replace_range(start.., &run);
    }
}

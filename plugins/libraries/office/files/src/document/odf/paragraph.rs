//! An OpenDocument paragraph or heading, with the notes and frames that it holds.

use std::mem::take;
use std::slice::from_ref;

use super::Odf;
use super::list::LEVELS;
use crate::Result;
use crate::document::markdown::{self, Role};
use crate::tree::Node;

impl Odf<'_, '_> {
    pub(super) fn paragraph(&mut self, node: &Node) -> Result<()> {
        let styled = self.inherited(node, |style| match style.attribute("name") {
            Some("Title") => Some("1"),
            // LibreOffice gives these no level in a document that it has imported.
            name => style
                .attribute("default-outline-level")
                .or_else(|| name?.strip_prefix("Heading_20_")),
        });
        let level = node.attribute("outline-level").or(styled).and_then(|it| it.parse().ok());
        let level = level.or((node.name() == "h").then_some(1)).filter(|level| *level > 0);
        let role = match (level, take(&mut self.role)) {
            (Some(level), Role::Item(_, number)) => Role::Heading(level, number),
            (Some(level), _) => {
                let is_unlisted =
                    self.inherited(node, |it| it.attribute("list-style-name")) == Some("");
                let is_counted =
                    node.name() == "h" && !is_unlisted && node.flag("is-list-header") != Some(true);
                let depth = (level as usize).min(LEVELS) - 1;
                Role::Heading(
                    level,
                    if is_counted { self.headings.count(depth, node) } else { String::new() },
                )
            }
            (None, role) => role,
        };
        let (mut line, mut floats) = (String::new(), Vec::new());
        self.inlines(node, &mut line, &mut floats)?;
        self.out.block(role, &line)?;
        let outer = (take(&mut self.depth), self.list);
        floats.into_iter().try_for_each(|float| self.blocks(from_ref(float)))?;
        (self.depth, self.list) = outer;
        Ok(())
    }

    fn inlines<'n>(
        &mut self,
        parent: &'n Node,
        line: &mut String,
        floats: &mut Vec<&'n Node>,
    ) -> Result<()> {
        let room = self.out.room;
        parent.children().iter().try_for_each(|node| match node.name() {
            // White space in the XML counts as one space. More are written as elements.
            "" => {
                node.as_text().split([' ', '\t', '\n']).enumerate().try_for_each(|(index, word)| {
                    room.append(line, if index > 0 && !line.ends_with(' ') { " " } else { "" })?;
                    room.append(line, word)
                })
            }
            "s" => room.append(line, &" ".repeat(node.number("c").unwrap_or(1).min(1000))),
            "tab" => room.append(line, "\t"),
            "line-break" => room.append(line, "\n"),
            "number" | "hidden-text" | "script" => Ok(()),
            "a" => {
                let (start, url) =
                    (line.len(), node.attribute("href").filter(|it| !it.starts_with('#')));
                self.inlines(node, line, floats)?;
                self.out.link(line, start, url.unwrap_or_default())
            }
            "span" if self.is_raised(node) => {
                let start = line.len();
                self.inlines(node, line, floats)?;
                markdown::raise_digits(line, start);
                Ok(())
            }
            "note" => {
                let text = self.nested(node.get("note-body").children())?;
                self.out.footnote(line, node.get("note-citation").text().trim(), &text)
            }
            "annotation" => {
                let text = self.comment(node)?;
                self.notes += 1;
                self.out.footnote(line, &format!("c{}", self.notes), &text)
            }
            name if matches!(name, "frame" | "g")
                || node.attribute("anchor-type").is_some()
                || node.get("p").exists() =>
            {
                floats.push(node);
                Ok(())
            }
            _ => self.inlines(node, line, floats),
        })
    }

    /// A position is like `super 58%` or `33% 58%`, whose first part is the rise.
    fn is_raised(&self, span: &Node) -> bool {
        let position =
            self.inherited(span, |it| it.get("text-properties").attribute("text-position"));
        position
            .is_some_and(|it| it.starts_with("super") || it.starts_with(|c| matches!(c, '1'..='9')))
    }
}

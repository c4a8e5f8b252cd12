//! The pages of a docx file.

mod numbering;
mod paragraph;

use std::collections::HashMap;

use self::numbering::{Numbering, value};
use self::paragraph::Field;
use super::markdown::{Markdown, comment};
use crate::Result;
use crate::package::{Links, Package};
use crate::tree::Node;

/// Each kind of note, and what its marks start with. A comment may be on a footnote, so comments
/// are read first.
const NOTES: [(&str, &str); 3] = [("comment", "c"), ("footnote", ""), ("endnote", "e")];

pub(super) fn write(package: &Package<'_>, main: &str, out: &mut Markdown<'_>) -> Result<()> {
    let (root, links) = (package.tree(main)?, package.links(main)?);
    let part = |kind: &str| links.of_kind(kind).map_or(format!("word/{kind}.xml"), str::to_owned);
    let (styles, lists) =
        (package.optional(&part("styles"))?, package.optional(&part("numbering"))?);
    let mut docx = Docx {
        package,
        out,
        numbering: Numbering::new(&styles, &lists),
        links: Links::default(),
        notes: Default::default(),
        marks: [0; 3],
        fields: Vec::new(),
        section_breaks: Vec::new(),
    };
    for (index, (kind, _)) in NOTES.into_iter().enumerate() {
        let part = part(&format!("{kind}s"));
        docx.links = package.links(&part)?;
        for note in package.optional(&part)?.all(kind) {
            let text = docx.nested(note)?;
            let text = note.attribute("author").map_or(text.clone(), |by| comment(by, &text));
            docx.notes[index].insert(note.number("id").unwrap_or(0), text);
        }
    }
    let mut seen = Vec::new();
    for node in root.descendants() {
        let label = match node.name() {
            "headerReference" => "Header",
            "footerReference" => "Footer",
            _ => continue,
        };
        if let Some(part) = links.target(node.relationship()).filter(|it| !seen.contains(it)) {
            seen.push(part);
            docx.links = package.links(part)?;
            let text = docx.nested(&*package.optional(part)?)?;
            docx.out.once(label, &text)?;
        }
    }
    docx.out.document.outline.clear();

    // A section's properties come at its end, but say how it starts.
    let sections = root.find_all("pPr").chain([root.get("body")]).flat_map(|it| it.all("sectPr"));
    let breaks = sections.map(|it| !matches!(value(it, "type"), Some("continuous" | "nextColumn")));
    docx.section_breaks = breaks.skip(1).collect();
    docx.section_breaks.reverse();
    docx.links = links;
    if root.descendants().any(|node| matches!(node.name(), "ins" | "del" | "moveFrom")) {
        docx.out.note_tracked_changes()?;
    }
    docx.blocks(&root)
}

struct Docx<'a, 'r> {
    package: &'a Package<'a>,
    out: &'a mut Markdown<'r>,
    numbering: Numbering<'a>,
    /// Those of the part that is being read.
    links: Links,
    notes: [HashMap<i64, String>; 3],
    marks: [usize; 3],
    /// The fields that have begun and not ended.
    fields: Vec<Field>,
    /// Whether each of the coming sections starts a page, with the next one last.
    section_breaks: Vec<bool>,
}

impl Docx<'_, '_> {
    fn blocks(&mut self, parent: &Node) -> Result<()> {
        parent.children().iter().try_for_each(|node| match node.name() {
            "p" => self.paragraph(node),
            "tbl" => self.table(node),
            "del" | "moveFrom" => Ok(()),
            "altChunk" => {
                let part = self.links.target(node.relationship()).unwrap_or_default();
                self.out.paragraph(&format!("[Not read: the embedded file `{part}`]"))
            }
            _ => self.blocks(node),
        })
    }

    fn nested(&mut self, parent: &Node) -> Result<String> {
        let outer = self.out.enter();
        self.blocks(parent)?;
        Ok(self.out.leave(outer))
    }

    fn table(&mut self, table: &Node) -> Result<()> {
        let mut rows = Vec::new();
        for row in
            unwrapped(table, "tr").into_iter().filter(|it| !it.get("trPr").get("del").exists())
        {
            let mut cells = Vec::new();
            let skipped = row.get("trPr").get("gridBefore").number("val").unwrap_or(0);
            self.out.add_cell(&mut cells, String::new(), skipped)?;
            for cell in unwrapped(row, "tc") {
                let span = cell.get("tcPr").get("gridSpan").number("val").unwrap_or(1);
                let text = self.nested(cell)?;
                self.out.add_cell(&mut cells, text, span.max(1))?;
            }
            rows.push(cells);
        }
        self.out.ragged_table(rows)
    }
}

/// The rows of a table or the cells of a row, which content controls may wrap.
fn unwrapped<'a>(parent: &'a Node, name: &str) -> Vec<&'a Node> {
    let found = |child: &'a Node| match child.name() {
        "sdt" | "sdtContent" | "customXml" => unwrapped(child, name),
        other => Vec::from_iter((other == name).then_some(child)),
    };
    parent.children().iter().flat_map(found).collect()
}

//! A workbook's pages: each sheet as a table, and then its comments and drawings.

use std::borrow::Cow;
use std::collections::HashMap;

use super::drawing::Drawing;
use super::markdown::{Markdown, Role, comment};
use super::odf::Odf;
use crate::Result;
use crate::package::Package;
use crate::sheets::{self, Cell, Sheet};
use crate::tree::Node;

pub(super) fn plain(sheets: Vec<Sheet>, out: &mut Markdown<'_>) -> Result<()> {
    sheets.into_iter().try_for_each(|sheet| table(sheet, out).and_then(|()| out.page_break()))
}

pub(super) fn xlsx(package: &Package<'_>, main: &str, out: &mut Markdown<'_>) -> Result<()> {
    let people = package.optional(package.links(main)?.of_kind("person").unwrap_or(""))?;
    for (sheet, part, hyperlinks) in sheets::xlsx::read(package, main)? {
        table(sheet, out)?;
        let links = package.links(&part)?;
        for link in &hyperlinks {
            if let Some(url) = links.target(link.relationship()) {
                out.paragraph(&format!(
                    "{} links to <{url}>",
                    link.attribute("ref").unwrap_or("")
                ))?;
            }
        }
        // A thread has a plain comment too, for old versions of Excel, which names no authors.
        let threads = package.optional(links.of_kind("threadedComment").unwrap_or(""))?;
        for node in threads.all("threadedComment") {
            let person =
                people.all("person").find(|it| it.attribute("id") == node.attribute("personId"));
            cell_comment(node, person.and_then(|it| it.attribute("displayName")), out)?;
        }
        let comments = package.optional(links.of_kind("comments").unwrap_or(""))?;
        let authors: Vec<_> = comments.get("authors").all("author").map(Node::text).collect();
        for node in comments.get("commentList").all("comment") {
            let author = node.number("authorId").and_then(|index: usize| authors.get(index));
            if !(threads.exists() && author.is_some_and(|author| author.starts_with("tc="))) {
                cell_comment(node, author.map(String::as_str), out)?;
            }
        }
        if let Some(part) = links.of_kind("drawing") {
            let drawing = Drawing { package, links: &package.links(part)?, templates: None };
            drawing.shapes(&*package.optional(part)?, out)?;
        }
        out.page_break()?;
    }
    Ok(())
}

fn cell_comment(node: &Node, author: Option<&str>, out: &mut Markdown<'_>) -> Result<()> {
    let text = comment(author.unwrap_or_default(), &node.get("text").text());
    out.paragraph(&format!("{}: {text}", node.attribute("ref").unwrap_or_default()))
}

pub(super) fn ods(package: &Package<'_>, out: &mut Markdown<'_>) -> Result<()> {
    let mut extras = HashMap::<usize, String>::new();
    let mut odf = Odf::new(package, &[], out);
    let sheets = sheets::ods::read(package, |index, at, node| {
        let extras = extras.entry(index).or_default();
        let mut add = |text: &str| {
            let place = at.map(|at| at.to_string()).unwrap_or_default();
            package.room.append(extras, &format!("{place}{text}\n\n"))
        };
        match node.name() {
            "p" => (node.find_all("a").filter_map(|link| link.attribute("href")))
                .try_for_each(|url| add(&format!(" links to <{url}>"))),
            "annotation" => add(&format!(": {}", odf.comment(node)?)),
            _ => match odf.nested(std::slice::from_ref(node))? {
                text if text.is_empty() => Ok(()),
                text => add(&format!("{}{text}", if at.is_some() { ": " } else { "" })),
            },
        }
    })?;
    for (index, sheet) in sheets.into_iter().enumerate() {
        table(sheet, out)?;
        out.paragraph(&extras.remove(&index).unwrap_or_default())?;
        out.page_break()?;
    }
    Ok(())
}

/// Empty rows are left out.
fn table(sheet: Sheet, out: &mut Markdown<'_>) -> Result<()> {
    out.block(Role::Heading(1, String::new()), &sheet.name)?;
    if sheet.hidden {
        out.paragraph("(This sheet is hidden.)")?;
    }
    let width = sheet.rows.first().map_or(0, Vec::len);
    let rows = sheet.rows.into_iter().filter(|row| row.iter().any(|cell| *cell != Cell::Empty));
    out.table(width, rows.map(|row| row.into_iter().map(shown)))
}

fn shown(cell: Cell) -> Cow<'static, str> {
    match cell {
        Cell::Empty => "".into(),
        Cell::Bool(value) => if value { "TRUE" } else { "FALSE" }.into(),
        Cell::Text(text) => text.into(),
        Cell::Number(number) if number != 0.0 && !(1e-9..1e21).contains(&number.abs()) => {
            format!("{number:E}").into()
        }
        Cell::Number(number) => match number.to_string() {
            // A sheet shows 15 digits, which hides the noise of sums such as 0.1 + 0.2.
            text if text.len() > 16 && number.fract() != 0.0 => {
                format!("{number:.14e}").parse().unwrap_or(number).to_string().into()
            }
            text => text.into(),
        },
    }
}

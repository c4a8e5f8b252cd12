//! The cells of an ods file. Each is read as a small tree, which is dropped before the next.

use std::collections::HashSet;

use super::grid::Grid;
use super::{Cell, Sheet, dates};
use crate::Result;
use crate::address::Address;
use crate::package::Package;
use crate::room::Room;
use crate::tree::{Node, Tree};
use crate::xml::{Token, Xml};

/// `on_extra` is given each comment and drawing, with the index of its sheet and its cell.
pub(crate) fn read(
    package: &Package<'_>,
    mut on_extra: impl FnMut(usize, Option<Address>, &Node) -> Result<()>,
) -> Result<Vec<Sheet>> {
    let (room, mut sheets, mut hidden_styles) = (package.room, Vec::new(), HashSet::new());
    package.stream("content.xml", |xml| {
        while let Some(token) = xml.next()? {
            let Token::Open(tag) = token else { continue };
            let node = Node::new(&tag);
            match node.name() {
                "style" if node.attribute("family") == Some("table") => {
                    let style = Tree::read(node, xml, room)?;
                    if style.get("table-properties").flag("display") == Some(false) {
                        let name = style.attribute("name").unwrap_or_default();
                        room.take(name.len() + 4 * size_of::<String>())?;
                        hidden_styles.insert(name.to_owned());
                    }
                }
                // A table that lies deeper is the cache of a link.
                "table" if xml.depth() == 4 => {
                    let style = node.attribute("style-name");
                    let hidden = style.is_some_and(|style| hidden_styles.contains(style));
                    let name = node.attribute("name").unwrap_or_default();
                    let (mut grid, index) = (Grid::new(name, hidden, room)?, sheets.len());
                    fill(&mut grid, xml, &mut |at, node| on_extra(index, at, node))?;
                    sheets.push(grid.finish());
                }
                _ => {}
            }
        }
        Ok(())
    })?;
    Ok(sheets)
}

fn fill(
    grid: &mut Grid<'_>,
    xml: &mut Xml<'_>,
    on_extra: &mut dyn FnMut(Option<Address>, &Node) -> Result<()>,
) -> Result<()> {
    let (depth, room) = (xml.depth(), xml.room);
    let (mut rows, mut columns) = (0..0usize, 0..0usize);
    let after =
        |end: usize, count: Option<usize>| end..end.saturating_add(count.unwrap_or(1).max(1));
    while xml.depth() >= depth {
        let Some(Token::Open(tag)) = xml.next()? else { continue };
        let node = Node::new(&tag);
        match node.name() {
            "table-row" => {
                (rows, columns) = (after(rows.end, node.number("number-rows-repeated")), 0..0);
            }
            "table-cell" | "covered-table-cell" => {
                columns = after(columns.end, node.number("number-columns-repeated"));
                let tree = Tree::read(node, xml, room)?;
                let first = Address { row: rows.start, column: columns.start };
                for extra in tree.children().iter().filter(|child| child.exists()) {
                    on_extra(Some(first), extra)?;
                }
                let cell = value(&tree, room).map_err(|cause| first.blame(grid.name(), &cause))?;
                if cell != Cell::Empty {
                    // The far corner comes first, so that too many repeats are refused at once.
                    for row in rows.clone().rev() {
                        for column in columns.clone().rev() {
                            grid.set(Address { row, column }, cell.clone())?;
                        }
                    }
                }
            }
            "shapes" => on_extra(None, &*Tree::read(node, xml, room)?)?,
            _ => {}
        }
    }
    Ok(())
}

fn value(cell: &Node, room: &Room) -> Result<Cell> {
    // LibreOffice marks an error with a second attribute of the same name, after the standard one.
    let kind = cell.attributes("value-type").last().map(|(kind, _)| kind);
    let typed = match kind {
        // LibreOffice may save a boolean as a number that is shown as one.
        Some("float") if matches!(&*cell.get("p").text(), "TRUE" | "FALSE") => {
            cell.number("value").map(|number: f64| Cell::Bool(number != 0.0))
        }
        Some("float" | "percentage" | "currency") => cell.number("value").map(Cell::Number),
        Some("boolean") => cell.flag("boolean-value").map(Cell::Bool),
        Some("date") => cell.attribute("date-value").and_then(dates::from_iso),
        Some("time") => cell.attribute("time-value").and_then(dates::from_iso),
        Some("string") => cell.attribute("string-value").map(|text| Cell::Text(text.to_owned())),
        _ => None,
    };
    if let Some(typed) = typed {
        return Ok(typed);
    }
    let mut text = String::new();
    for (index, paragraph) in cell.all("p").enumerate() {
        text += if index > 0 { "\n" } else { "" };
        append(paragraph, &mut text, room)?;
    }
    Ok(match cell.attribute("formula") {
        Some(formula) if !cell.get("p").exists() => {
            Cell::Text(formula.trim_start_matches("of:").to_owned())
        }
        None if text.is_empty() && kind.is_none() => Cell::Empty,
        _ => Cell::Text(text),
    })
}

fn append(node: &Node, text: &mut String, room: &Room) -> Result<()> {
    match node.name() {
        "" => text.push_str(node.as_text()),
        "tab" => text.push('\t'),
        "line-break" => text.push('\n'),
        "s" => {
            let count = node.number("c").unwrap_or(1);
            if text.len().saturating_add(count) > room.left() / 8 {
                return Err(room.exceeded());
            }
            text.extend(std::iter::repeat_n(' ', count));
        }
        _ => node.children().iter().try_for_each(|child| append(child, text, room))?,
    }
    Ok(())
}

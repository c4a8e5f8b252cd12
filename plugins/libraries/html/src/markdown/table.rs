//! Tables. htmd's own handler drops a row's heading, and shifts cells that span.

use htmd::Element;
use htmd::element_handler::{HandlerResult, Handlers};
use htmd::node::Node;

use super::{is_skipped, label, one_line};
use crate::grid::{Cell, column_span, grid, row_span};

fn children<'a>(
    node: &Node<'a>,
    tags: &'static [&str],
) -> impl Iterator<Item = Node<'a>> + use<'a> {
    let all = std::iter::successors(node.first_child(), Node::next_sibling);
    all.filter(|child| {
        child.tag_name().is_some_and(|tag| tags.contains(&tag)) && !is_skipped(child)
    })
}

pub fn convert(handlers: &dyn Handlers, element: &Element<'_>) -> Option<HandlerResult> {
    let table = element.node;
    if is_skipped(table) {
        return None;
    }
    let content =
        |node: &Node<'_>| match handlers.walk_children_content(node, element.context).trim() {
            "" => label(node).unwrap_or_default(),
            text => text.to_owned(),
        };
    let rows =
        children(table, &["thead", "tbody", "tfoot"]).flat_map(|part| children(&part, &["tr"]));
    let rows: Vec<Vec<_>> = rows.map(|row| children(&row, &["td", "th"]).collect()).collect();
    let caption: String =
        children(table, &["caption"]).map(|caption| content(&caption) + "\n\n").collect();

    let holds_blocks = |cell: &Node<'_>| {
        cell.find(|node| matches!(node.tag_name(), Some("table" | "pre" | "h1" | "h2" | "h3")))
            .is_some()
    };
    let is_for_layout =
        rows.iter().all(|row| row.len() < 2) || rows.iter().flatten().any(holds_blocks);
    let body =
        match is_for_layout || table.attr("role").is_some_and(|role| &*role == "presentation") {
            true => rows
                .iter()
                .flatten()
                .map(content)
                .filter(|text| !text.is_empty())
                .collect::<Vec<_>>()
                .join("\n\n"),
            false => piped(&rows, |cell| {
                one_line(&content(cell)).replace("\\|", "|").replace('|', "\\|")
            }),
        };
    Some(format!("\n\n{caption}{body}\n\n").into())
}

fn piped(rows: &[Vec<Node<'_>>], text_of: impl Fn(&Node<'_>) -> String) -> String {
    let cell = |cell: &Node<'_>| Cell {
        text: text_of(cell),
        columns: column_span(cell.attr("colspan").as_deref()),
        rows: row_span(cell.attr("rowspan").as_deref()),
    };
    let grid = grid(rows.iter().map(|row| row.iter().map(cell).collect()).collect());
    let width = grid.first().map_or(0, Vec::len);
    let line = |cells: &Vec<String>| format!("| {} |", cells.join(" | "));
    let mut lines: Vec<_> = grid.iter().map(line).collect();
    // Markdown needs a heading, and a first row of data must not pass for one.
    if rows[0].iter().skip(1).any(|cell| cell.tag_name() == Some("td")) {
        lines.insert(0, line(&vec![String::new(); width]));
    }
    lines.insert(1, format!("|{}", " --- |".repeat(width)));
    lines.join("\n")
}

//! Tables. htmd's own handler drops a row's heading, and shifts cells that span.

use htmd::Element;
use htmd::element_handler::{HandlerResult, Handlers};
use htmd::node::Node;

use super::{is_skipped, label, one_line};

const MAX_SPAN: usize = 100;

fn children<'a>(
    node: &Node<'a>,
    tags: &'static [&str],
) -> impl Iterator<Item = Node<'a>> + use<'a> {
    let all = std::iter::successors(node.first_child(), Node::next_sibling);
    all.filter(|child| {
        child.tag_name().is_some_and(|tag| tags.contains(&tag)) && !is_skipped(child)
    })
}

fn span(cell: &Node<'_>, name: &str) -> usize {
    cell.attr(name).and_then(|count| count.trim().parse().ok()).unwrap_or(1).clamp(1, MAX_SPAN)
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
            false => {
                grid(&rows, |cell| one_line(&content(cell)).replace("\\|", "|").replace('|', "\\|"))
            }
        };
    Some(format!("\n\n{caption}{body}\n\n").into())
}

/// A cell that spans rows is repeated in each.
fn grid(rows: &[Vec<Node<'_>>], text_of: impl Fn(&Node<'_>) -> String) -> String {
    let mut grid = vec![Vec::<Option<String>>::new(); rows.len()];
    for (index, row) in rows.iter().enumerate() {
        let mut column = 0;
        for cell in row {
            column += grid[index].iter().skip(column).take_while(|taken| taken.is_some()).count();
            let (text, end) = (text_of(cell), column + span(cell, "colspan"));
            for line in grid.iter_mut().skip(index).take(span(cell, "rowspan")) {
                line.resize(line.len().max(end), None);
                line[column..end].fill(Some(String::new()));
                line[column] = Some(text.clone());
            }
            column = end;
        }
    }
    let width = grid.iter().map(Vec::len).max().unwrap_or(0);
    let line = |cells: &Vec<Option<String>>| {
        let cells = (0..width)
            .map(|column| cells.get(column).and_then(Option::as_deref).unwrap_or_default());
        format!("| {} |", cells.collect::<Vec<_>>().join(" | "))
    };
    let mut lines: Vec<_> = grid.iter().map(line).collect();
    // Markdown needs a heading, and a first row of data must not pass for one.
    if rows[0].iter().skip(1).any(|cell| cell.tag_name() == Some("td")) {
        lines.insert(0, line(&Vec::new()));
    }
    lines.insert(1, format!("|{}", " --- |".repeat(width)));
    lines.join("\n")
}

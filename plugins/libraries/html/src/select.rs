//! Finding elements and tables in a page.

use library_kit::{Packed, Result, answer_room, error, fail, size};
use scraper::{ElementRef, Html, Node, Selector};

use crate::grid::{Cell, column_span, grid, row_span};

/// Their text is kept exactly.
const VERBATIM: [&str; 4] = ["pre", "script", "style", "textarea"];
const UNSEEN: [&str; 3] = ["script", "style", "template"];
/// Their text is set apart from what is around it.
const BLOCKS: &str = "address article aside blockquote br dd div dl dt figcaption footer form h1 h2 h3 h4 h5 h6 \
                      header hr li main nav ol option p pre section table td th tr ul";

/// As a reader sees it, on one line.
fn text_of(element: ElementRef<'_>) -> String {
    fn gather(element: ElementRef<'_>, text: &mut String) {
        for child in element.children() {
            match (child.value(), ElementRef::wrap(child)) {
                (Node::Text(words), _) => *text += words,
                (_, Some(inner)) if !UNSEEN.contains(&inner.value().name()) => {
                    let is_block = BLOCKS.split(' ').any(|name| name == inner.value().name());
                    text.extend(is_block.then_some(' '));
                    gather(inner, text);
                    text.extend(is_block.then_some(' '));
                }
                _ => {}
            }
        }
    }
    if VERBATIM.contains(&element.value().name()) {
        return element.text().collect();
    }
    let mut text = String::new();
    gather(element, &mut text);
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A row or a cell is dropped outside a table, so the `html` of a match needs one around it.
fn parse(html: &str) -> Html {
    let html = html.trim_start_matches('\u{feff}');
    let tag = html.trim_start().strip_prefix('<').and_then(|rest| rest.split(['>', ' ']).next());
    match tag {
        Some("tr" | "td" | "th" | "thead" | "tbody" | "tfoot") => {
            Html::parse_document(&format!("<table>{html}"))
        }
        _ => Html::parse_document(html),
    }
}

pub fn select((html, css): (&str, &str)) -> Result<Packed> {
    let selector = Selector::parse(css).map_err(|_| {
        error!(BadRequest, "`{css}` is no CSS selector that html.select knows. To match by text, filter the results.")
    })?;
    let (page, mut packed) = (parse(html), Packed::default());
    packed.table(["name", "text", "html", "attributes"], |packed| {
        for element in page.select(&selector) {
            for text in [element.value().name(), &text_of(element), &element.html()] {
                packed.text(text);
            }
            packed.map(element.value().attrs(), |value, packed| packed.text(value));
            if !packed.has_room() {
                let most = size(answer_room());
                fail!(TooLarge, "What `{css}` matches is over {most}. Use a narrower selector.");
            }
        }
        Ok(())
    })?;
    Ok(packed)
}

fn children<'a>(
    parent: ElementRef<'a>,
    names: &'static [&str],
) -> impl Iterator<Item = ElementRef<'a>> {
    parent.child_elements().filter(|child| names.contains(&child.value().name()))
}

pub fn tables((html,): (&str,)) -> Result<Vec<Vec<Vec<String>>>> {
    let cell = |cell: ElementRef<'_>| Cell {
        text: text_of(cell),
        columns: column_span(cell.attr("colspan")),
        rows: row_span(cell.attr("rowspan")),
    };
    let rows_of = |table| {
        let parts = [&["thead"], &["tbody"], &["tfoot"]].map(|name| children(table, name));
        let rows = parts.into_iter().flatten().flat_map(|part| children(part, &["tr"]));
        grid(rows.map(|row| children(row, &["td", "th"]).map(cell).collect()).collect())
    };
    let page = parse(html);
    let all = page.root_element().descendent_elements();
    Ok(all.filter(|element| element.value().name() == "table").map(rows_of).collect())
}

//! What a file says of itself: its metadata and its bookmarks.

use std::collections::{HashMap, HashSet};

use lopdf::{Document, ObjectId};

use crate::node::Node;

const MAX_HEADINGS: usize = 10_000;
const MAX_CHARACTERS: usize = 500;

const FIELDS: [(&str, &str); 8] = [
    ("Title", "title"),
    ("Author", "author"),
    ("Subject", "subject"),
    ("Keywords", "keywords"),
    ("Creator", "creator"),
    ("Producer", "producer"),
    ("CreationDate", "created"),
    ("ModDate", "modified"),
];

/// A bookmark.
#[derive(Debug)]
pub struct Heading {
    /// Its text.
    pub title: String,
    /// Its depth, from 1.
    pub level: u32,
    /// The page that it leads to, from 1.
    pub page: Option<u32>,
}

pub(crate) fn one_line(text: &str) -> String {
    let words = text.split(|character: char| {
        character.is_whitespace() || character.is_control() || character == '\u{FEFF}'
    });
    words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
        .chars()
        .take(MAX_CHARACTERS)
        .collect()
}

pub(crate) fn metadata(document: &Document) -> Vec<(String, String)> {
    let info = Node::trailer(document, "Info");
    let field = |(key, name): (&str, &str)| {
        let text = Some(one_line(&info.get(key).text()?)).filter(|text| !text.is_empty())?;
        Some((
            name.to_owned(),
            key.ends_with("Date").then(|| iso_date(&text)).flatten().unwrap_or(text),
        ))
    };
    FIELDS
        .into_iter()
        .filter_map(field)
        .chain(is_xfa_form(document).then(|| ("form".to_owned(), "XFA".to_owned())))
        .chain([("pdf_version".to_owned(), one_line(&document.version))])
        .collect()
}

pub(crate) fn is_xfa_form(document: &Document) -> bool {
    Node::trailer(document, "Root").get("AcroForm").get("XFA").exists()
}

/// `D:20240131120000+01'00'` as `2024-01-31T12:00:00+01:00`.
fn iso_date(text: &str) -> Option<String> {
    let (digits, zone) = text.trim_start_matches("D:").split_at_checked(14)?;
    if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let [month, day, hour, minute, second] = [4, 6, 8, 10, 12].map(|at| &digits[at..at + 2]);
    let zone = if zone.starts_with('Z') {
        "Z".to_owned()
    } else {
        zone.trim_end_matches('\'').replace('\'', ":")
    };
    Some(format!("{}-{month}-{day}T{hour}:{minute}:{second}{zone}", &digits[..4]))
}

pub(crate) fn outline(document: &Document, pages: &[ObjectId]) -> Vec<Heading> {
    let root = Node::trailer(document, "Root");
    let (numbers, named): (HashMap<_, _>, _) =
        (pages.iter().copied().zip(1..).collect(), names(root.get("Names").get("Dests")));
    let page_of = |item: Node<'_>| {
        let given = item.get("Dest").or(item.get("A").get("D"));
        let place = named
            .get(given.name())
            .copied()
            .unwrap_or(root.get("Dests").get(given.name()))
            .or(given);
        numbers.get(&place.get("D").or(place).item(0).id?).copied()
    };

    let (mut headings, mut seen) = (Vec::new(), HashSet::new());
    let mut pending = vec![(root.get("Outlines").get("First"), 1)];
    while let Some((item, level)) = pending.pop() {
        if item.exists() && headings.len() < MAX_HEADINGS && seen.insert(item.identity()) {
            let title = one_line(&item.get("Title").text().unwrap_or_default());
            headings.push(Heading { title, level, page: page_of(item) });
            pending.extend([(item.get("Next"), level), (item.get("First"), level + 1)]);
        }
    }
    headings
}

/// The entries of a name tree.
fn names(tree: Node<'_>) -> HashMap<&[u8], Node<'_>> {
    let (mut entries, mut seen, mut pending) = (HashMap::new(), HashSet::new(), vec![tree]);
    while let Some(node) = pending.pop() {
        if seen.insert(node.identity()) {
            let mut items = node.get("Names").items();
            entries.extend(std::iter::from_fn(|| Some((items.next()?.name(), items.next()?))));
            pending.extend(node.get("Kids").items());
        }
    }
    entries
}

//! The cells of an xlsx file.

use std::collections::HashMap;

use super::dates::{self, Shown};
use super::grid::Grid;
use super::xlsx_cell::{Content, Plain, attributes, unescape};
use super::{Cell, Sheet};
use crate::address::Address;
use crate::package::Package;
use crate::room::OVERHEAD;
use crate::tree::Node;
use crate::xml::{Token, Xml};
use crate::{Result, damaged};

/// What all the sheets share.
struct Workbook {
    strings: Vec<Box<str>>,
    formats: Vec<Shown>,
    is_1904: bool,
    /// A writer that cannot calculate saves 0 for each formula, and asks for a calculation on load.
    zero_is_placeholder: bool,
    /// Whether some formula has been found with 0, and whether some with another value.
    has_found: [std::cell::Cell<bool>; 2],
}

/// Gives each sheet with the name of its part, and its `hyperlink` elements.
pub(crate) fn read(package: &Package<'_>, main: &str) -> Result<Vec<(Sheet, String, Vec<Node>)>> {
    read_taking_zeros(package, main, false)
}

fn read_taking_zeros(
    package: &Package<'_>,
    main: &str,
    are_real: bool,
) -> Result<Vec<(Sheet, String, Vec<Node>)>> {
    let (root, links) = (package.tree(main)?, package.links(main)?);
    let strings = links.of_kind("sharedStrings").unwrap_or("xl/sharedStrings.xml");
    let workbook = Workbook {
        formats: formats(&*package.optional(links.of_kind("styles").unwrap_or("xl/styles.xml"))?),
        strings: if package.has(strings) { package.stream(strings, shared)? } else { Vec::new() },
        is_1904: root.get("workbookPr").flag("date1904") == Some(true),
        zero_is_placeholder: !are_real && root.get("calcPr").flag("fullCalcOnLoad") == Some(true),
        has_found: Default::default(),
    };
    let mut sheets = Vec::new();
    for (tab, number) in root.get("sheets").all("sheet").zip(1..) {
        let hidden = matches!(tab.attribute("state"), Some("hidden" | "veryHidden"));
        let mut grid = Grid::new(tab.attribute("name").unwrap_or_default(), hidden, package.room)?;
        let usual = format!("xl/worksheets/sheet{number}.xml");
        let part = links.target(tab.relationship()).unwrap_or(&usual);
        let mut hyperlinks = Vec::new();
        // A tab for an old macro module has no part.
        if !(hidden && tab.relationship().is_empty()) {
            package.stream(part, |xml| workbook.fill(&mut grid, &mut hyperlinks, xml))?;
        }
        package.room.take(part.len())?;
        sheets.push((grid.finish(), part.to_owned(), hyperlinks));
    }
    if workbook.zero_is_placeholder && workbook.has_found.iter().all(|found| found.get()) {
        return read_taking_zeros(package, main, true);
    }
    Ok(sheets)
}

fn formats(styles: &Node) -> Vec<Shown> {
    let custom = styles.get("numFmts").all("numFmt").filter_map(|format| {
        Some((format.number("numFmtId")?, Shown::by_code(format.attribute("formatCode")?)))
    });
    let custom: HashMap<u32, Shown> = custom.collect();
    let ids = styles.get("cellXfs").all("xf").map(|style| style.number("numFmtId").unwrap_or(0));
    ids.map(|id| custom.get(&id).copied().unwrap_or(Shown::by_builtin(id))).collect()
}

fn shared(xml: &mut Xml<'_>) -> Result<Vec<Box<str>>> {
    let (mut strings, mut content) = (Vec::new(), Content::default());
    while let Some(token) = xml.next()? {
        if matches!(token, Token::Open(tag) if tag.local_name().into_inner() == "si") {
            content.read(xml)?;
            xml.room.take(content.value.len() + 3 * size_of::<Box<str>>() + OVERHEAD)?;
            strings.push(unescape(&content.value).into());
        }
    }
    Ok(strings)
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Number,
    Shared,
    Bool,
    Date,
    Text,
}

impl Workbook {
    fn fill(
        &self,
        grid: &mut Grid<'_>,
        hyperlinks: &mut Vec<Node>,
        xml: &mut Xml<'_>,
    ) -> Result<()> {
        // A row or cell with no address follows the one before it.
        let (mut at, mut next_row) = (Address::default(), 0);
        let (mut content, mut shared, room) = (Content::default(), HashMap::new(), xml.room);
        while let Some(token) = xml.next()? {
            let Token::Open(tag) = token else { continue };
            match tag.local_name().into_inner() {
                "row" => {
                    let given = attributes(&tag).find(|(name, _)| *name == "r");
                    let given =
                        given.and_then(|(_, row)| row.parse::<usize>().ok()?.checked_sub(1));
                    at = Address { row: given.unwrap_or(next_row), column: 0 };
                    next_row = at.row.saturating_add(1);
                }
                "c" => {
                    let (kind, shown) = self.describe(attributes(&tag), &mut at);
                    content.read(xml)?;
                    let cell = if self.is_uncalculated(&content, kind) {
                        content.formula_text(at, &mut shared, room).map(Cell::Text)
                    } else {
                        self.value(content.has_value.then_some(&content.value), kind, shown)
                    };
                    grid.set(at, cell.map_err(|cause| at.blame(grid.name(), &cause))?)?;
                    at.column += 1;
                }
                "hyperlink" => {
                    room.take(tag.len() + 3 * size_of::<Node>() + OVERHEAD)?;
                    hyperlinks.push(Node::new(&tag));
                }
                _ => {}
            }
            while let Some(plain) = Plain::starting(xml.peek()) {
                let (kind, shown) = self.describe(plain.attributes(), &mut at);
                let cell = self.value(Some(plain.value), kind, shown);
                grid.set(at, cell.map_err(|cause| at.blame(grid.name(), &cause))?)?;
                at.column += 1;
                xml.skip(plain.bytes);
            }
        }
        Ok(())
    }

    fn describe<'a>(
        &self,
        attributes: impl Iterator<Item = (&'a str, impl AsRef<str>)>,
        at: &mut Address,
    ) -> (Kind, Shown) {
        let (mut kind, mut style) = (Kind::Number, 0);
        for (name, value) in attributes {
            match (name, value.as_ref()) {
                ("r", name) => *at = Address::parse(name).unwrap_or(*at),
                ("s", index) => style = index.parse().unwrap_or(0),
                ("t", "s") => kind = Kind::Shared,
                ("t", "b") => kind = Kind::Bool,
                ("t", "d") => kind = Kind::Date,
                ("t", "str" | "inlineStr" | "e") => kind = Kind::Text,
                _ => {}
            }
        }
        (kind, self.formats.get(style).copied().unwrap_or(Shown::Number))
    }

    fn is_uncalculated(&self, content: &Content, kind: Kind) -> bool {
        content.formula_tag.is_some()
            && match content.value.as_str() {
                "" => kind != Kind::Text || !content.has_value,
                saved => {
                    self.has_found[usize::from(saved != "0")].set(true);
                    saved == "0" && self.zero_is_placeholder
                }
            }
    }

    fn value(&self, given: Option<&str>, kind: Kind, shown: Shown) -> Result<Cell> {
        let Some(given) = given else { return Ok(Cell::Empty) };
        let (value, text) = (given.trim_ascii(), || Cell::Text(unescape(given)));
        Ok(match kind {
            Kind::Text => text(),
            _ if value.is_empty() => Cell::Empty,
            Kind::Number => {
                value.parse().map_or_else(|_| text(), |it| shown.cell(it, self.is_1904))
            }
            Kind::Shared => {
                let string = value.parse().ok().and_then(|index: usize| self.strings.get(index));
                Cell::Text((**string.ok_or_else(|| damaged("the cell's text is missing"))?).into())
            }
            Kind::Bool => Cell::Bool(matches!(value, "1" | "true" | "TRUE")),
            Kind::Date => dates::from_iso(value).unwrap_or_else(text),
        })
    }
}

//! DrawingML: the shapes, tables, charts and diagrams that slides, documents and sheets share.

use std::collections::{BTreeMap, BTreeSet};

use super::label::numeral;
use super::markdown::{self, Markdown, Role, image};
use crate::Result;
use crate::package::{Links, Package};
use crate::tree::Node;

/// The shapes of one part.
pub(super) struct Drawing<'a> {
    pub(super) package: &'a Package<'a>,
    pub(super) links: &'a Links,
    /// A slide's layout and master, which its placeholders take their bullets from.
    pub(super) templates: Option<(&'a Node, &'a Node)>,
}

pub(super) fn placeholder(shape: &Node) -> &Node {
    shape.get("nvSpPr").get("nvPr").get("ph")
}

pub(super) fn alt(properties: &Node) -> Option<&str> {
    let mut given = ["descr", "title"].into_iter().filter_map(|name| properties.attribute(name));
    given.find(|text| !text.trim().is_empty())
}

impl Drawing<'_> {
    /// Writes all but the placeholders that a slide treats apart.
    pub(super) fn shapes(&self, parent: &Node, out: &mut Markdown<'_>) -> Result<()> {
        parent.children().iter().try_for_each(|node| match node.name() {
            "sp" => match placeholder(node).attribute("type") {
                Some("title" | "ctrTitle" | "sldNum" | "sldImg") => Ok(()),
                Some("ftr" | "hdr" | "dt") => {
                    let text = self.nested(node, out)?;
                    out.once("Footer", &text)
                }
                _ => self.text(node, out),
            },
            "pic" => out.paragraph(&image(alt(node.find("cNvPr")).unwrap_or_default())),
            "tbl" => self.table(node, out),
            "chart" | "relIds" => graphic(node, self.package, self.links, out),
            _ => self.shapes(node, out),
        })
    }

    /// The text of a shape, a cell or a comment.
    pub(super) fn nested(&self, shape: &Node, out: &mut Markdown<'_>) -> Result<String> {
        let outer = out.enter();
        self.text(shape, out)?;
        Ok(out.leave(outer))
    }

    /// A merged cell is followed by cells that stand in for the rest of it.
    fn table(&self, table: &Node, out: &mut Markdown<'_>) -> Result<()> {
        let row = |row: &Node| row.all("tc").map(|cell| self.nested(cell, out)).collect();
        let rows = table.all("tr").map(row).collect::<Result<_>>()?;
        out.ragged_table(rows)
    }

    fn text(&self, shape: &Node, out: &mut Markdown<'_>) -> Result<()> {
        let (styles, mut counts) = (self.list_styles(shape), [0u32; 9]);
        for paragraph in shape.get("txBody").all("p") {
            let line = self.line(paragraph, out)?;
            if line.trim().is_empty() {
                continue;
            }
            let level = paragraph.get("pPr").number("lvl").unwrap_or(0).min(8);
            let name = format!("lvl{}pPr", level + 1);
            let bullet = (std::iter::once(paragraph.get("pPr")))
                .chain(styles.iter().map(|style| style.get(&name)))
                .flat_map(Node::children)
                .find(|it| matches!(it.name(), "buNone" | "buChar" | "buBlip" | "buAutoNum"));
            let before = counts[level];
            counts[level..].fill(0);
            let role = match bullet {
                Some(bullet) if bullet.name() == "buAutoNum" => {
                    counts[level] = before + 1;
                    Role::Item(level, label(bullet, before))
                }
                Some(bullet) if bullet.name() != "buNone" => Role::Item(level, String::new()),
                _ => Role::Plain,
            };
            out.block(role, &line)?;
        }
        Ok(())
    }

    /// The shape's own list style, then those that it inherits.
    fn list_styles<'n>(&'n self, shape: &'n Node) -> Vec<&'n Node> {
        let own = |shape: &'n Node| shape.get("txBody").get("lstStyle");
        let (mut styles, slot) = (vec![own(shape)], placeholder(shape));
        if let Some((layout, master)) = self.templates.filter(|_| slot.exists()) {
            let is_slot = |it: &&Node| placeholder(it).attribute("idx") == slot.attribute("idx");
            styles.extend(layout.find_all("sp").find(is_slot).map(own));
            if matches!(slot.attribute("type"), None | Some("body" | "obj")) {
                styles.push(master.get("txStyles").get("bodyStyle"));
            }
        }
        styles
    }

    fn line(&self, paragraph: &Node, out: &Markdown<'_>) -> Result<String> {
        let mut line = String::new();
        let link = |run: &Node| self.links.target(run.get("rPr").get("hlinkClick").relationship());
        for runs in paragraph.children().chunk_by(|one, next| link(one) == link(next)) {
            let start = line.len();
            runs.iter().try_for_each(|run| append(run, &mut line, out))?;
            let url = link(&runs[0]).filter(|url| !self.package.has(url));
            out.link(&mut line, start, url.unwrap_or_default())?;
        }
        Ok(line)
    }
}

fn append(node: &Node, line: &mut String, out: &Markdown<'_>) -> Result<()> {
    match node.name() {
        "t" => out.room.append(line, &node.text()),
        "br" => out.room.append(line, "\n"),
        "r" if node.get("rPr").number("baseline").is_some_and(|rise: i32| rise > 0) => {
            let start = line.len();
            append(node.get("t"), line, out)?;
            markdown::raise_digits(line, start);
            Ok(())
        }
        _ => {
            let (before, after) = math_marks(node);
            out.room.append(line, before)?;
            node.children().iter().try_for_each(|child| append(child, line, out))?;
            out.room.append(line, after)
        }
    }
}

/// What goes before and after a part of an equation, or a ruby's reading, to put it on one line.
pub(super) fn math_marks(node: &Node) -> (&str, &str) {
    match node.name() {
        "sup" | "sub" | "deg" if !node.find("t").exists() => ("", ""),
        "num" | "deg" | "rt" => ("(", ")"),
        "den" => ("/(", ")"),
        "sup" => ("^(", ")"),
        "sub" => ("_(", ")"),
        "rad" => ("√(", ")"),
        "nary" => (node.get("naryPr").get("chr").attribute("val").unwrap_or("∫"), ""),
        "d" => {
            let bracket = |name, usual| node.get("dPr").get(name).attribute("val").unwrap_or(usual);
            (bracket("begChr", "("), bracket("endChr", ")"))
        }
        _ => ("", ""),
    }
}

/// A scheme is named like `alphaLcParenR`.
fn label(bullet: &Node, before: u32) -> String {
    let scheme = bullet.attribute("type").unwrap_or_default();
    let styles = [("alphaLc", "a"), ("alphaUc", "A"), ("romanLc", "i"), ("romanUc", "I")];
    let style = styles.iter().find(|(name, _)| scheme.starts_with(name)).map_or("1", |it| it.1);
    let number = numeral(before.saturating_add(bullet.number("startAt").unwrap_or(1)), style);
    match scheme {
        _ if scheme.ends_with("ParenBoth") => format!("({number})"),
        _ if scheme.ends_with("ParenR") => format!("{number})"),
        _ => format!("{number}."),
    }
}

/// Writes the chart or the SmartArt diagram that a node refers to.
pub(super) fn graphic(
    node: &Node,
    package: &Package<'_>,
    links: &Links,
    out: &mut Markdown<'_>,
) -> Result<()> {
    let part = links.target(node.attribute("dm").unwrap_or(node.relationship()));
    let root = package.optional(part.unwrap_or_default())?;
    if node.name() == "chart" {
        return chart(root.get("chart"), out);
    }
    let mut texts = root.get("ptLst").all("pt").map(|point| words(point.get("t")));
    texts.try_for_each(|text| out.block(Role::Item(0, String::new()), &text))
}

/// The text of a chart's label or a diagram's point, be it typed or cached from a cell.
fn words(node: &Node) -> String {
    let lines = node.descendants().filter(|it| matches!(it.name(), "p" | "v"));
    lines.map(|line| line.text().trim().to_owned()).collect::<Vec<_>>().join(" ")
}

fn chart(chart: &Node, out: &mut Markdown<'_>) -> Result<()> {
    out.paragraph(&markdown::chart(&words(chart.get("title").get("tx"))))?;
    for axis in chart.get("plotArea").children().iter().flat_map(|axis| axis.all("title")) {
        out.paragraph(&format!("Axis: {}", words(axis.get("tx"))))?;
    }
    // Each series is a column. Its categories are another, unless they are the last series' too.
    let (mut columns, mut categories) = (Vec::new(), BTreeMap::new());
    for series in chart.find_all("ser") {
        let [labels, values] = [["cat", "xVal"], ["val", "yVal"]].map(|names| {
            let points = names.into_iter().flat_map(|name| series.get(name).find_all("pt"));
            points.fold(BTreeMap::<u32, String>::new(), |mut column, point| {
                let cell = column.entry(point.number("idx").unwrap_or(0)).or_default();
                cell.extend([
                    if cell.is_empty() { "" } else { " / " },
                    point.get("v").text().trim(),
                ]);
                column
            })
        });
        if !labels.is_empty() && labels != categories {
            categories.clone_from(&labels);
            columns.push((String::new(), labels));
        }
        columns.push((words(series.get("tx")), values));
    }
    let indexes: BTreeSet<_> = columns.iter().flat_map(|it| it.1.keys()).collect();
    let rows = std::iter::once(None).chain(indexes.iter().map(Some)).map(|index| {
        columns.iter().map(move |(name, cells)| match index {
            Some(index) => cells.get(index).map_or("", String::as_str),
            None => name,
        })
    });
    out.table(if rows.clone().nth(1).is_some() { columns.len() } else { 0 }, rows)
}

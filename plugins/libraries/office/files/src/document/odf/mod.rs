//! The pages of an odt or odp file.

mod list;
mod paragraph;
mod slide;
mod table;

use std::collections::HashMap;
use std::mem::take;
use std::slice::from_ref;

use self::list::{LEVELS, List};
use super::markdown::{self, Markdown, Role, comment, image};
use crate::Result;
use crate::package::Package;
use crate::tree::Node;

/// Styles may be based on each other in a ring.
const MAX_ANCESTORS: usize = 20;

pub(super) fn write(package: &Package<'_>, out: &mut Markdown<'_>) -> Result<()> {
    let (content, styles) = (package.tree("content.xml")?, package.optional("styles.xml")?);
    let sources = [styles.get("styles"), content.get("automatic-styles")];
    let mut odf = Odf::new(package, &sources, out);
    let body = content.get("body");
    if body.get("text").exists() {
        for node in styles.get("master-styles").all("master-page").flat_map(Node::children) {
            if node.flag("display") != Some(false) {
                let text = odf.nested(node.children())?;
                odf.out.once(
                    if node.name().starts_with("header") { "Header" } else { "Footer" },
                    &text,
                )?;
            }
        }
        odf.out.document.outline.clear();
        if body.get("text").get("tracked-changes").get("changed-region").exists() {
            odf.out.note_tracked_changes()?;
        }
        return odf.blocks(body.get("text").children());
    }
    for footer in body.descendants().filter(|it| matches!(it.name(), "header-decl" | "footer-decl"))
    {
        odf.out.once("Footer", footer.text().trim())?;
    }
    let mut slides = body.children().iter().flat_map(|deck| deck.all("page"));
    slides.try_for_each(|slide| odf.slide(slide, styles.get("master-styles")))
}

pub(super) struct Odf<'a, 'r> {
    package: &'a Package<'a>,
    out: &'a mut Markdown<'r>,
    /// By name, and whether it is a list's.
    styles: HashMap<(&'a str, bool), &'a Node>,
    headings: List<'a>,
    list: List<'a>,
    /// How many lists are open.
    depth: usize,
    /// The counts that lists ended with, by id and by style, for others to continue.
    ended: HashMap<String, [Option<u32>; LEVELS]>,
    /// The role of the next paragraph, if it is the first of a list item.
    role: Role,
    notes: usize,
    is_in_object: bool,
}

impl<'a, 'r> Odf<'a, 'r> {
    pub(super) fn new(
        package: &'a Package<'a>,
        sources: &[&'a Node],
        out: &'a mut Markdown<'r>,
    ) -> Self {
        let all = || sources.iter().flat_map(|source| source.children());
        let named = |it: &'a Node| Some(((it.attribute("name")?, it.name() == "list-style"), it));
        let style = all().find(|style| style.name() == "outline-style");
        Self {
            package,
            out,
            styles: all()
                .filter(|it| matches!(it.name(), "style" | "list-style"))
                .filter_map(named)
                .collect(),
            headings: List { style, ..List::default() },
            list: List::default(),
            depth: 0,
            ended: HashMap::new(),
            role: Role::Plain,
            notes: 0,
            is_in_object: false,
        }
    }

    /// The first answer from a node's style and the styles that it is based on.
    fn inherited<T>(&self, node: &Node, ask: impl Fn(&'a Node) -> Option<T>) -> Option<T> {
        let style = |node: &Node, name| self.styles.get(&(node.attribute(name)?, false)).copied();
        let styles =
            std::iter::successors(style(node, "style-name"), |it| style(it, "parent-style-name"));
        styles.take(MAX_ANCESTORS).find_map(ask)
    }

    pub(super) fn nested(&mut self, nodes: &[Node]) -> Result<String> {
        let outer = (self.out.enter(), take(&mut self.role), take(&mut self.depth), self.list);
        self.blocks(nodes)?;
        let flow;
        (flow, self.role, self.depth, self.list) = outer;
        Ok(self.out.leave(flow))
    }

    pub(super) fn comment(&mut self, node: &Node) -> Result<String> {
        Ok(comment(&node.get("creator").text(), &self.nested(node.children())?))
    }

    fn blocks(&mut self, nodes: &[Node]) -> Result<()> {
        nodes.iter().try_for_each(|node| match node.name() {
            "p" | "h" => self.with_breaks(node, Self::paragraph),
            "table" => self.with_breaks(node, Self::table),
            "list" => self.list(node),
            "frame" => self.frame(node),
            "annotation" => self.comment(node).and_then(|text| self.out.paragraph(&text)),
            "tracked-changes" | "notes" | "forms" => Ok(()),
            "section" if node.attribute("display") == Some("none") => Ok(()),
            _ => self.blocks(node.children()),
        })
    }

    fn with_breaks(
        &mut self,
        node: &Node,
        write: fn(&mut Self, &Node) -> Result<()>,
    ) -> Result<()> {
        let breaks = |name| {
            let given = |style: &'a Node| style.children().iter().find_map(|it| it.attribute(name));
            self.inherited(node, given).is_some_and(|kind| kind.ends_with("page"))
        };
        let (before, after) = (breaks("break-before"), breaks("break-after"));
        let master = self.inherited(node, |style| style.attribute("master-page-name"));
        if before || master.is_some_and(|name| !name.is_empty()) {
            self.out.fresh_page()?;
        }
        write(self, node)?;
        if after { self.out.page_break() } else { Ok(()) }
    }

    /// A frame's children show the same thing, and the first is the richest.
    fn frame(&mut self, frame: &Node) -> Result<()> {
        let Some(content) = frame.children().iter().find(|it| it.exists()) else { return Ok(()) };
        match content.name() {
            "object" if !self.is_in_object => {
                let folder = content.attribute("href").unwrap_or("-").trim_end_matches('/');
                let object = self.package.optional(&format!("{folder}/content.xml"))?;
                self.is_in_object = true;
                let (chart, outer) =
                    (object.get("body").get("chart").get("chart"), take(&mut self.depth));
                if chart.exists() {
                    let title = self.nested(chart.get("title").children())?;
                    self.out.paragraph(&markdown::chart(&title))?;
                    self.blocks(from_ref(chart.get("plot-area")))?;
                    self.blocks(from_ref(chart.get("table")))?;
                } else if object.name() == "math" {
                    self.out.paragraph(&object.find("annotation").text())?;
                } else {
                    self.blocks(object.get("body").children())?;
                }
                (self.is_in_object, self.depth) = (false, outer);
                Ok(())
            }
            "text-box" | "table" => self.blocks(from_ref(content)),
            _ => {
                let alt = [frame.get("desc").text(), frame.get("title").text()];
                self.out
                    .paragraph(&image(alt.iter().find(|it| !it.is_empty()).unwrap_or(&alt[0])))?;
                self.blocks(from_ref(content))
            }
        }
    }
}

//! The slides of a pptx file.

use std::collections::HashMap;

use super::drawing::{Drawing, placeholder};
use super::markdown::{Markdown, Role, comment};
use crate::package::{Links, Package};
use crate::tree::{Node, Tree};
use crate::{Result, damaged};

/// Layouts and masters by name. Many slides share each.
type Templates<'a> = HashMap<String, (Tree<'a>, Links)>;

pub(super) fn write(package: &Package<'_>, main: &str, out: &mut Markdown<'_>) -> Result<()> {
    let (root, links) = (package.tree(main)?, package.links(main)?);
    let authors = links.of_kind("authors").or(links.of_kind("commentAuthors"));
    let (authors, mut templates) = (package.optional(authors.unwrap_or(""))?, Templates::new());
    for (slide, number) in root.get("sldIdLst").all("sldId").zip(1..) {
        let part = links.target(slide.relationship()).ok_or_else(|| damaged("its part is missing"));
        part.and_then(|part| write_slide(package, part, &authors, &mut templates, out))
            .map_err(|cause| format!("slide {number}: {cause}"))?;
    }
    Ok(())
}

fn write_slide<'a>(
    package: &Package<'a>,
    part: &str,
    authors: &Node,
    templates: &mut Templates<'a>,
    out: &mut Markdown<'_>,
) -> Result<()> {
    let (slide, links) = (package.tree(part)?, package.links(part)?);
    let layout = load(package, links.of_kind("slideLayout"), templates, out)?;
    let master = templates[&layout].1.of_kind("slideMaster").map(str::to_owned);
    let master = load(package, master.as_deref(), templates, out)?;
    let templates = Some((&*templates[&layout].0, &*templates[&master].0));
    let drawing = Drawing { package, links: &links, templates };

    for shape in slide.find_all("sp") {
        if matches!(placeholder(shape).attribute("type"), Some("title" | "ctrTitle")) {
            let title = drawing.nested(shape, out)?;
            out.block(Role::Heading(1, String::new()), &title)?;
        }
    }
    if slide.flag("show") == Some(false) {
        out.paragraph("(This slide is hidden.)")?;
    }
    drawing.shapes(slide.get("cSld").get("spTree"), out)?;

    if let Some(part) = links.of_kind("notesSlide") {
        let drawing = Drawing { package, links: &package.links(part)?, templates: None };
        let outer = out.enter();
        drawing.shapes(package.optional(part)?.get("cSld").get("spTree"), out)?;
        let notes = out.leave(outer);
        out.speaker_notes(&notes)?;
    }
    let comments = package.optional(links.of_kind("comments").unwrap_or(""))?;
    for node in comments.descendants().filter(|it| matches!(it.name(), "cm" | "reply")) {
        let is_author =
            |it: &&Node| it.exists() && it.attribute("id") == node.attribute("authorId");
        let author = authors.children().iter().find(is_author).and_then(|it| it.attribute("name"));
        let text = node.get("text").text() + &drawing.nested(node, out)?;
        out.paragraph(&comment(author.unwrap_or_default(), &text))?;
    }
    out.page_break()
}

/// A template's own text shows on each of its slides, and is given with the first.
fn load<'a>(
    package: &Package<'a>,
    part: Option<&str>,
    templates: &mut Templates<'a>,
    out: &mut Markdown<'_>,
) -> Result<String> {
    let part = part.unwrap_or_default();
    if !templates.contains_key(part) {
        let (root, links) = (package.optional(part)?, package.links(part)?);
        for shape in root.find_all("sp").filter(|shape| !placeholder(shape).exists()) {
            let text = Drawing { package, links: &links, templates: None }.nested(shape, out)?;
            out.once("On the template", &text)?;
        }
        templates.insert(part.to_owned(), (root, links));
    }
    Ok(part.to_owned())
}

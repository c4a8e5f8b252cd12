//! A slide of an odp file.

use std::slice::from_ref;

use super::Odf;
use crate::Result;
use crate::document::markdown::Role;
use crate::tree::Node;

impl<'a> Odf<'a, '_> {
    pub(super) fn slide(&mut self, slide: &Node, masters: &Node) -> Result<()> {
        let is_title = |shape: &&Node| shape.attribute("class") == Some("title");
        for shape in slide.children().iter().filter(is_title) {
            let title = self.nested(from_ref(shape))?;
            self.out.block(Role::Heading(1, String::new()), &title)?;
        }
        let visibility =
            |style: &'a Node| style.get("drawing-page-properties").attribute("visibility");
        if self.inherited(slide, visibility) == Some("hidden") {
            self.out.paragraph("(This slide is hidden.)")?;
        }
        for shape in slide.children().iter().filter(|shape| !is_title(shape)) {
            match shape.attribute("class") {
                Some("page-number") => {}
                Some("header" | "footer" | "date-time") => self.once("Footer", shape)?,
                _ => self.blocks(from_ref(shape))?,
            }
        }
        let notes = slide.get("notes").children().iter();
        for shape in notes.filter(|it| matches!(it.attribute("class"), None | Some("notes"))) {
            let text = self.nested(from_ref(shape))?;
            self.out.speaker_notes(&text)?;
        }
        let is_used = |it: &&Node| it.attribute("name") == slide.attribute("master-page-name");
        for shape in masters.all("master-page").filter(is_used).flat_map(Node::children) {
            if shape.attribute("class").is_none() && !shape.get("image").exists() {
                self.once("On the template", shape)?;
            }
        }
        self.out.page_break()
    }

    fn once(&mut self, label: &str, shape: &Node) -> Result<()> {
        let text = self.nested(from_ref(shape))?;
        self.out.once(label, &text)
    }
}

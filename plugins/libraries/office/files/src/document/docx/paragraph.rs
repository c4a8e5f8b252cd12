//! A paragraph of a docx file, with its fields, links, notes and drawings.

use std::mem::take;

use super::numbering::{switch, value};
use super::{Docx, NOTES};
use crate::Result;
use crate::document::drawing;
use crate::document::markdown::{Role, image, raise_digits};
use crate::tree::Node;

#[derive(Default)]
pub(super) struct Field {
    code: String,
    /// Where in the line its shown text starts, once its code is over.
    start: Option<usize>,
}

#[derive(Default)]
struct Paragraph<'n> {
    role: Role,
    line: String,
    /// Text boxes, charts and diagrams, which follow the paragraph that holds them.
    floats: Vec<&'n Node>,
}

impl Docx<'_, '_> {
    pub(super) fn paragraph(&mut self, node: &Node) -> Result<()> {
        let own = node.get("pPr");
        let inherited = self.numbering.inherited(own);
        if inherited.iter().find_map(|it| switch(it, "pageBreakBefore")) == Some(true) {
            self.out.fresh_page()?;
        }
        let is_deleted = ["del", "moveFrom"].iter().any(|it| own.get("rPr").get(it).exists());
        let role = if is_deleted { Role::Plain } else { self.numbering.role(&inherited) };
        let mut paragraph = Paragraph { role, ..Paragraph::default() };
        self.inlines(node, &mut paragraph)?;
        self.flush(&mut paragraph)?;
        if own.get("sectPr").exists() && self.section_breaks.pop() == Some(true) {
            self.out.fresh_page()?;
        }
        Ok(())
    }

    fn flush(&mut self, paragraph: &mut Paragraph<'_>) -> Result<()> {
        if !paragraph.line.trim().is_empty() {
            self.out.block(take(&mut paragraph.role), &take(&mut paragraph.line))?;
        }
        if let Some(start) = self.fields.last_mut().and_then(|field| field.start.as_mut()) {
            *start = 0;
        }
        take(&mut paragraph.floats).into_iter().try_for_each(|float| match float.name() {
            "txbxContent" => self.blocks(float),
            _ => drawing::graphic(float, self.package, &self.links, self.out),
        })
    }

    fn inlines<'n>(&mut self, parent: &'n Node, into: &mut Paragraph<'n>) -> Result<()> {
        parent.children().iter().try_for_each(|node| self.inline(node, into))
    }

    fn inline<'n>(&mut self, node: &'n Node, into: &mut Paragraph<'n>) -> Result<()> {
        let start = into.line.len();
        let text = match node.name() {
            "" | "pPr" | "rPr" | "del" | "moveFrom" | "sdtPr" => return Ok(()),
            "r" if switch(node.get("rPr"), "vanish") == Some(true) => return Ok(()),
            "t" => &node.text(),
            "tab" | "ptab" => "\t",
            "noBreakHyphen" => "-",
            "br" if node.attribute("type") == Some("page") => {
                self.flush(into)?;
                return self.out.page_break();
            }
            "br" | "cr" => "\n",
            "sym" | "symEx" => &symbol(node).to_string(),
            "textpath" => node.attribute("string").unwrap_or_default(),
            "instrText" => match self.fields.last_mut() {
                Some(field) => return self.out.room.append(&mut field.code, &node.text()),
                None => "",
            },
            "fldChar" => return self.field(node, into),
            "txbxContent" | "chart" | "relIds" => {
                into.floats.push(node);
                ""
            }
            name if name.ends_with("Reference") => return self.note(node, into),
            "inline" | "anchor" | "shape" => {
                let alt = drawing::alt(node.get("docPr")).or(node.attribute("alt"));
                let data = node.get("graphic").get("graphicData");
                if alt.is_some() || data.get("pic").exists() || node.get("imagedata").exists() {
                    self.push(into, &image(alt.unwrap_or_default()))?;
                }
                return self.inlines(node, into);
            }
            _ => {
                let (before, after) = drawing::math_marks(node);
                self.push(into, before)?;
                self.inlines(node, into)?;
                after
            }
        };
        self.push(into, text)?;
        match node.name() {
            "r" if is_raised(node.get("rPr")) => {
                raise_digits(&mut into.line, start);
                Ok(())
            }
            "fldSimple" => {
                self.out.link(&mut into.line, start, url_of(node.attribute("instr").unwrap_or("")))
            }
            "hyperlink" => match (self.links.target(node.relationship()), node.attribute("anchor"))
            {
                (Some(url), Some(at)) => {
                    self.out.link(&mut into.line, start, &format!("{url}#{at}"))
                }
                (url, _) => self.out.link(&mut into.line, start, url.unwrap_or_default()),
            },
            _ => Ok(()),
        }
    }

    /// A field inside another's code shows nothing.
    fn push(&self, into: &mut Paragraph<'_>, text: &str) -> Result<()> {
        let is_code = self.fields.iter().rev().take(20).any(|field| field.start.is_none());
        self.out.room.append(&mut into.line, if is_code { "" } else { text })
    }

    fn field(&mut self, mark: &Node, into: &mut Paragraph<'_>) -> Result<()> {
        match (mark.attribute("fldCharType"), self.fields.last_mut()) {
            (Some("begin"), _) => {
                self.push(into, form_value(mark.get("ffData")))?;
                self.out.room.take(3 * size_of::<Field>())?;
                self.fields.push(Field::default());
            }
            (Some("separate"), Some(field)) => field.start = Some(into.line.len()),
            (Some("end"), _) => {
                if let Some(Field { code, start: Some(start) }) = self.fields.pop() {
                    self.out.link(&mut into.line, start, url_of(&code))?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn note(&mut self, reference: &Node, into: &mut Paragraph<'_>) -> Result<()> {
        let kind = NOTES.iter().position(|(kind, _)| reference.name().starts_with(kind));
        let note =
            kind.and_then(|kind| Some((kind, self.notes[kind].remove(&reference.number("id")?)?)));
        let Some((kind, text)) = note else { return Ok(()) };
        self.marks[kind] += 1;
        self.out.footnote(&mut into.line, &format!("{}{}", NOTES[kind].1, self.marks[kind]), &text)
    }
}

/// The address in a code such as `HYPERLINK "https://example.com"`.
fn url_of(code: &str) -> &str {
    let rest = code.trim().strip_prefix("HYPERLINK").unwrap_or_default().trim_start();
    let url = rest.strip_prefix('"').map_or(rest.split(' ').next(), |it| it.split('"').next());
    url.filter(|url| !url.starts_with('\\')).unwrap_or_default()
}

/// A form's check box or drop-down list keeps its value in its properties.
fn form_value(form: &Node) -> &str {
    let (check, list) = (form.get("checkBox"), form.get("ddList"));
    if check.exists() {
        let is_checked = switch(check, "checked").or(switch(check, "default")) == Some(true);
        return if is_checked { "☒" } else { "☐" };
    }
    let chosen = list.get("result").number("val").or(list.get("default").number("val"));
    let entry = list.all("listEntry").nth(chosen.unwrap_or(0));
    entry.and_then(|entry| entry.attribute("val")).unwrap_or_default()
}

fn is_raised(run: &Node) -> bool {
    value(run, "vertAlign") == Some("superscript")
        || run.get("position").number("val").is_some_and(|half_points: i32| half_points >= 6)
}

fn symbol(node: &Node) -> char {
    let code = node.attribute("char").and_then(|code| u32::from_str_radix(code, 16).ok());
    let known = match (node.attribute("font"), code.unwrap_or(0) as u8) {
        (Some("Symbol"), byte) => pdf_encoding::SYMBOL.get(byte),
        (Some("Wingdings"), 0x6F | 0xA8) => Some('☐'),
        (Some("Wingdings"), 0x78 | 0xFD | 0xFE) => Some('☒'),
        (Some("Wingdings"), 0xFB) => Some('✗'),
        (Some("Wingdings"), 0xFC) => Some('✓'),
        _ => None,
    };
    known.or(code.and_then(char::from_u32)).unwrap_or(char::REPLACEMENT_CHARACTER)
}

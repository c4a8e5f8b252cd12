//! XML as a tree of elements. Names keep their prefixes, and only XML's own five entities are known.

use std::borrow::Cow;
use std::error::Error;

use encoding_rs::{Encoding, UTF_8};
use indexmap::IndexMap;
use library_kit::{Result, fail};
use quick_xml::escape::{partial_escape, resolve_xml_entity};
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

use crate::text::{decode, invalid};

const MAX_DEPTH: usize = 500;
/// The name of a node that is text between elements.
const TEXT: &str = "#text";

#[derive(Default, Serialize, Deserialize)]
pub struct Node {
    name: String,
    attributes: IndexMap<String, String>,
    children: Vec<Self>,
    text: String,
}

/// Why the text is no XML.
type Parsed<T> = Result<T, Cow<'static, str>>;

/// The parser's own errors say little more than that it is ill-formed.
fn innermost(error: impl Error) -> String {
    let chain = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}

fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let Event::Decl(declaration) = Reader::from_reader(bytes).read_event().ok()? else {
        return None;
    };
    // It could be read as ASCII, so it is not UTF-16, whatever it says.
    Some(Encoding::for_label(declaration.encoding()?.ok()?.as_bytes())?.output_encoding())
}

/// Text has been decoded already, whatever it declares.
pub fn parse((bytes, is_text): (&Bytes, bool)) -> Result<Node> {
    let declared = if is_text { None } else { declared_encoding(bytes) };
    let text = decode(bytes, declared.unwrap_or(UTF_8), "XML")?;
    let mut reader = Reader::from_str(&text);
    reader.config_mut().expand_empty_elements = true;
    let mut place = 0;
    let mut root =
        tree(&mut reader, &mut place).map_err(|why| invalid("XML", &text, place as usize, &why))?;
    root.drop_layout(false);
    Ok(root)
}

/// Keeps `place` at the start of what it is reading.
fn tree(reader: &mut Reader<&[u8]>, place: &mut u64) -> Parsed<Node> {
    let (mut open, mut root) = (Vec::<Node>::new(), None);
    loop {
        *place = reader.buffer_position();
        let text = match reader.read_event().map_err(innermost)? {
            Event::Start(_) if root.is_some() => Err("it has a second root element")?,
            Event::Start(_) if open.len() == MAX_DEPTH => {
                Err(format!("it is nested over {MAX_DEPTH} deep"))?
            }
            Event::Start(tag) => {
                open.last_mut().into_iter().for_each(Node::set_text_apart);
                open.push(Node::start(&tag)?);
                continue;
            }
            Event::End(_) => {
                match (open.pop().map(Node::finished), open.last_mut()) {
                    (element, Some(parent)) => parent.children.extend(element),
                    (element, None) => root = element,
                }
                continue;
            }
            Event::Text(text) => text.xml10_content(),
            Event::CData(text) => text.xml10_content(),
            Event::GeneralRef(reference) => resolved(&reference)?,
            Event::Eof => match (open.last(), root.take()) {
                (Some(element), _) => Err(format!("it ends inside <{}>", element.name))?,
                (None, root) => return root.ok_or("it has no element".into()),
            },
            _ => continue,
        };
        match open.last_mut() {
            Some(element) => element.text += &text,
            None if text.trim().is_empty() => {}
            None => Err("there is text outside the root element")?,
        }
    }
}

fn resolved(reference: &BytesRef<'_>) -> Parsed<Cow<'static, str>> {
    match (reference.resolve_char_ref().map_err(innermost)?, resolve_xml_entity(reference)) {
        (Some(character), _) => Ok(character.to_string().into()),
        (None, Some(text)) => Ok(text.into()),
        (None, None) => Err(format!(
            "the entity &{}; is not one of XML's own, and no other is expanded or loaded. Replace it first; for HTML, use html.select",
            &**reference
        ))?,
    }
}

impl Node {
    fn start(tag: &BytesStart<'_>) -> Parsed<Self> {
        let mut element = Self { name: tag.name().0.to_owned(), ..Self::default() };
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(innermost)?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(innermost)?;
            element.attributes.insert(attribute.key.0.to_owned(), value.into_owned());
        }
        Ok(element)
    }

    fn set_text_apart(&mut self) {
        let text = std::mem::take(&mut self.text);
        self.children.extend((!text.is_empty()).then(|| Self {
            name: TEXT.into(),
            text,
            ..Self::default()
        }));
    }

    fn finished(mut self) -> Self {
        if !self.children.is_empty() {
            self.set_text_apart();
        }
        self
    }

    /// Text stays among the children only where it is more than their layout.
    fn drop_layout(&mut self, is_in_text: bool) {
        let is_text =
            |it: &Self| it.name == TEXT && (is_in_text || !it.text.trim_ascii().is_empty());
        let is_mixed = self.children.iter().any(is_text);
        self.children.retain(|child| is_mixed || child.name != TEXT);
        self.children.iter_mut().for_each(|child| child.drop_layout(is_in_text || is_mixed));
        if is_mixed {
            self.text = self.children.iter().map(Self::whole_text).collect();
        }
    }

    fn whole_text(&self) -> String {
        match self.text.as_str() {
            "" => self.children.iter().map(Self::whole_text).collect(),
            text => text.to_owned(),
        }
    }

    /// `depth` is None inside text, where layout would change it.
    fn write(&self, depth: Option<usize>, xml: &mut String) -> Result<()> {
        if self.name == TEXT {
            return escape(&self.text, false, xml);
        }
        xml.extend(["<", checked_name(&self.name)?]);
        for (name, value) in &self.attributes {
            xml.extend([" ", checked_name(name)?, "=\""]);
            escape(value, true, xml)?;
            xml.push('"');
        }
        if self.children.is_empty() && self.text.is_empty() {
            *xml += "/>";
            return Ok(());
        }
        xml.push('>');
        let has_text_nodes = self.children.iter().any(|child| child.name == TEXT);
        escape(if has_text_nodes { "" } else { &self.text }, false, xml)?;
        let depth = depth.filter(|_| !has_text_nodes && self.text.is_empty());
        let new_line =
            |depth: Option<usize>| depth.map(|depth| format!("\n{}", "  ".repeat(depth)));
        for child in &self.children {
            xml.extend(new_line(depth.map(|depth| depth + 1)));
            child.write(depth.map(|depth| depth + 1), xml)?;
        }
        xml.extend(new_line(depth));
        xml.extend(["</", &self.name, ">"]);
        Ok(())
    }
}

fn checked_name(name: &str) -> Result<&str> {
    let is_start = |c: char| c.is_alphabetic() || c == '_';
    if !name.starts_with(is_start)
        || !name.chars().all(|c| c.is_alphanumeric() || "_-.:".contains(c))
    {
        fail!(
            BadRequest,
            "xml.stringify: `{name}` cannot be a name in XML. Use letters, digits, `_` and `-`."
        );
    }
    Ok(name)
}

fn escape(text: &str, is_attribute: bool, xml: &mut String) -> Result<()> {
    for character in partial_escape(text).chars() {
        match character {
            '"' if is_attribute => *xml += "&quot;",
            '\t' | '\n' if !is_attribute => xml.push(character),
            '\t' | '\n' | '\r' => *xml += &format!("&#{};", character as u8),
            ..' ' | '\u{fffe}' | '\u{ffff}' => {
                fail!(
                    BadRequest,
                    "xml.stringify: XML cannot hold the character {character:?}. Take it out."
                )
            }
            _ => xml.push(character),
        }
    }
    Ok(())
}

pub fn stringify((root,): (Node,)) -> Result<String> {
    let mut xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n".to_owned();
    root.write(Some(0), &mut xml).map(|()| xml + "\n")
}

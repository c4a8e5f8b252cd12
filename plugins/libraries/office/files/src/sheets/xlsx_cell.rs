//! The XML of one cell of an xlsx file.

use std::borrow::Cow;
use std::collections::HashMap;

use quick_xml::events::BytesStart;

use crate::address::Address;
use crate::room::{OVERHEAD, Room};
use crate::xml::{Token, Xml};
use crate::{Result, damaged};

/// A cell with a value alone, and no escapes. Nearly all are, and the XML parser would spend most
/// of a read's time on them. Any other spelling is left to the parser.
pub(super) struct Plain<'a> {
    head: &'a str,
    pub(super) value: &'a str,
    pub(super) bytes: usize,
}

impl<'a> Plain<'a> {
    pub(super) fn starting(xml: &'a [u8]) -> Option<Self> {
        let rest = xml.strip_prefix(b"<c ")?;
        let (head, rest) = rest.split_at(rest.iter().position(|it| matches!(it, b'>' | b'\''))?);
        let (rest, is_inline) = match rest.strip_prefix(b"><v>") {
            Some(rest) => (rest, false),
            None => (rest.strip_prefix(b"><is><t>")?, true),
        };
        let end = rest.iter().position(|it| matches!(it, b'<' | b'&' | b'\r'))?;
        let (value, rest) = rest.split_at(end);
        let rest = match is_inline {
            true => rest.strip_prefix(b"</t></is></c>")?,
            false => rest.strip_prefix(b"</v></c>")?,
        };
        let (head, value) = (str::from_utf8(head).ok()?, str::from_utf8(value).ok()?);
        head.ends_with('"').then_some(Self { head, value, bytes: xml.len() - rest.len() })
    }

    pub(super) fn attributes(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let mut rest = self.head;
        let mut field = move || {
            let (field, after) = rest.split_at(rest.bytes().position(|byte| byte == b'"')?);
            rest = &after[1..];
            Some(field)
        };
        std::iter::from_fn(move || {
            Some((field()?.trim_ascii().strip_suffix('=')?.trim_ascii_end(), field()?))
        })
    }
}

pub(super) fn attributes<'a>(
    tag: &'a BytesStart<'_>,
) -> impl Iterator<Item = (&'a str, Cow<'a, str>)> {
    let mut attributes = tag.attributes();
    attributes.with_checks(false);
    attributes.map_while(Result::ok).map(|attribute| (attribute.key.0, attribute.value))
}

/// What is inside a cell or a shared string. One is used for them all, to save allocations.
#[derive(Default)]
pub(super) struct Content {
    pub(super) value: String,
    pub(super) has_value: bool,
    formula: String,
    /// It holds the index of a formula that several cells share.
    pub(super) formula_tag: Option<Option<u32>>,
}

impl Content {
    pub(super) fn read(&mut self, xml: &mut Xml<'_>) -> Result<()> {
        self.value.clear();
        self.formula.clear();
        (self.has_value, self.formula_tag) = (false, None);
        let (depth, room) = (xml.depth(), xml.room);
        let (mut target, mut is_phonetic) = (None, false);
        while xml.depth() >= depth {
            match xml.next()? {
                Some(Token::Open(tag)) => match tag.local_name().into_inner() {
                    "v" | "t" if !is_phonetic => {
                        (target, self.has_value) = (Some(&mut self.value), true);
                    }
                    "f" => {
                        let index = attributes(&tag).find(|(name, _)| *name == "si");
                        self.formula_tag = Some(index.and_then(|(_, index)| index.parse().ok()));
                        target = Some(&mut self.formula);
                    }
                    // Some writers give an inline string a value too.
                    "is" => {
                        target = None;
                        self.value.clear();
                    }
                    "rPh" => is_phonetic = true,
                    _ => {}
                },
                Some(Token::Text(text)) => match &mut target {
                    Some(target) if target.len() > room.left() / 8 => return Err(room.exceeded()),
                    Some(target) => target.push_str(&text),
                    None => {}
                },
                Some(Token::Close) | None => target = None,
            }
        }
        Ok(())
    }

    /// Only the first cell of a shared formula has its text. The others shift its references.
    pub(super) fn formula_text(
        &self,
        at: Address,
        shared: &mut HashMap<u32, (String, (u32, u32))>,
        room: &Room,
    ) -> Result<String> {
        let position = (at.row as u32, at.column as u32);
        if let Some(Some(index)) = self.formula_tag {
            if !self.formula.is_empty() {
                room.take(self.formula.len() + 8 * OVERHEAD)?;
                shared.insert(index, (self.formula.clone(), position));
            } else if let Some((formula, first)) = shared.get(&index) {
                let shifted = calamine::expand_shared_formula(formula, *first, position);
                return Ok(format!("={}", shifted.map_err(damaged)?));
            }
        }
        Ok(format!("={}", self.formula.trim_start_matches('=')))
    }
}

/// A character that XML cannot hold is written like `_x000D_`.
pub(super) fn unescape(mut text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    while let Some((before, after)) = text.split_once('_') {
        let code = after.strip_prefix('x').and_then(|code| code.get(..5)?.strip_suffix('_'));
        let code = code.filter(|code| !code.starts_with('+'));
        let character = code.and_then(|code| char::from_u32(u32::from_str_radix(code, 16).ok()?));
        plain.push_str(before);
        plain.push(character.unwrap_or('_'));
        text = if character.is_some() { &after[6..] } else { after };
    }
    plain + text
}

//! YAML 1.2 with its core schema, and the merge key `<<`.

use std::borrow::Cow;
use std::collections::HashMap;
use std::rc::Rc;

use encoding_rs::UTF_8;
use granit_parser::{Event, Marker, Parser, ScalarStyle, StrInput, Tag};
use indexmap::IndexMap;
use library_kit::{Failure, Packed, Result, answer_room, error, fail, size};
use serde_bytes::Bytes;
use serde_saphyr::SerializerOptions;

use crate::text::{decode, invalid};

/// What a value counts for, besides its text.
const VALUE_BYTES: usize = 16;
/// How much aliases may stand for, besides a hundred times the text.
const MAX_REPEATED_BYTES: usize = 8 << 20;

#[derive(Clone)]
enum Node<'a> {
    Null,
    Flag(bool),
    Integer(i64),
    Float(f64),
    Text(Cow<'a, str>),
    List(Rc<Vec<Self>>),
    Map(Rc<IndexMap<Cow<'a, str>, Self>>),
}

struct Composer<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    /// Where the last event began.
    place: Marker,
    keeps_tags: bool,
    /// Each with the size of the values that it stands for.
    anchors: HashMap<usize, (Node<'a>, usize)>,
    value_bytes: usize,
}

/// Gives every document.
pub fn parse((bytes, keeps_tags): (&Bytes, bool)) -> Result<Packed> {
    let text = &*decode(bytes, UTF_8, "YAML")?;
    let (parser, place, anchors) =
        (Parser::new_from_str(text), Marker::new(0, 1, 0), HashMap::new());
    let mut composer = Composer { text, parser, place, keeps_tags, anchors, value_bytes: 0 };
    let mut packed = Packed::default();
    let (documents, mut count) = (packed.array(), 0);
    loop {
        match composer.event()? {
            Event::StreamEnd { .. } => break,
            event if event.is_node() => {
                pack(&composer.node(event)?, &mut packed);
                count += 1;
            }
            _ => {}
        }
    }
    packed.end(documents, count);
    Ok(packed)
}

impl<'a> Composer<'a> {
    fn invalid(&self, place: Marker, why: &str) -> Failure {
        let offset = self.text.char_indices().nth(place.index()).map_or(self.text.len(), |it| it.0);
        invalid("YAML", self.text, offset, why)
    }

    fn event(&mut self) -> Result<Event<'a>> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                self.place = span.start;
                Ok(event)
            }
            Some(Err(cause)) => Err(self.invalid(*cause.marker(), &cause.info())),
            None => Ok(Event::stream_end()),
        }
    }

    /// The parser limits how deep this goes.
    fn node(&mut self, event: Event<'a>) -> Result<Node<'a>> {
        let (place, bytes_before, anchor) = (self.place, self.value_bytes, event.anchor_id());
        let own_tag = event.tag().filter(|tag| tag.is_custom()).map(Tag::original);
        let own_tag = own_tag.filter(|tag| tag != "!");
        self.value_bytes += VALUE_BYTES + event.scalar().map_or(0, |(text, _)| text.len());
        let mut node = match event {
            Event::Scalar { value, style, tag, .. } => {
                let is_typed = tag.map(|tag| {
                    matches!(tag.core_suffix(), Some("bool" | "float" | "int" | "null"))
                });
                let is_typed = is_typed.unwrap_or(matches!(style, ScalarStyle::Plain { .. }));
                is_typed.then(|| typed(&value)).flatten().unwrap_or(Node::Text(value))
            }
            Event::SequenceStart { .. } => self.list()?,
            Event::MappingStart { .. } => self.map()?,
            other => self.alias(other.alias_id())?,
        };
        if let Some(tag) = own_tag {
            if !self.keeps_tags {
                let why = format!(
                    "{tag} is no tag of YAML's own. Pass {{ tags: true }} to have it as {{ \"{tag}\": value }}"
                );
                return Err(self.invalid(place, &why));
            }
            node = Node::Map(Rc::new([(tag.into(), node)].into_iter().collect()));
        }
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, (node.clone(), self.value_bytes - bytes_before));
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: Option<usize>) -> Result<Node<'a>> {
        let Some((node, bytes)) = anchor.and_then(|anchor| self.anchors.get(&anchor)) else {
            return Err(self.invalid(self.place, "this alias is inside what it names"));
        };
        self.value_bytes += bytes;
        let most = self
            .text
            .len()
            .saturating_mul(100)
            .saturating_add(MAX_REPEATED_BYTES)
            .min(answer_room());
        if self.value_bytes > most {
            let (line, most) = (self.place.line(), size(most));
            fail!(
                TooLarge,
                "By line {line}, the YAML's aliases stand for over {most}. It may have been made to exhaust memory."
            );
        }
        Ok(node.clone())
    }

    fn list(&mut self) -> Result<Node<'a>> {
        let mut items = Vec::new();
        loop {
            match self.event()? {
                Event::SequenceEnd { .. } => return Ok(Node::List(items.into())),
                event => items.push(self.node(event)?),
            }
        }
    }

    fn map(&mut self) -> Result<Node<'a>> {
        // Of the entries, those that came from a merge give way to the mapping's own.
        let (mut entries, mut merged) = (IndexMap::default(), Vec::new());
        loop {
            let (event, place) = (self.event()?, self.place);
            let key = match event {
                Event::MappingEnd { .. } => return Ok(Node::Map(entries.into())),
                Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } if value == "<<" => {
                    None
                }
                Event::Scalar { value, anchor_id: 0, .. } => Some(value),
                other => Some(self.key(other)?),
            };
            let value = self.event().and_then(|event| self.node(event))?;
            let Some(key) = key else {
                for source in if let Node::List(sources) = &value {
                    sources
                } else {
                    std::slice::from_ref(&value)
                } {
                    let Node::Map(source) = source else {
                        return Err(self.invalid(place, "`<<` can merge only mappings"));
                    };
                    for (key, value) in source.iter() {
                        entries.entry(key.clone()).or_insert_with(|| value.clone());
                        merged.resize(entries.len(), true);
                    }
                }
                continue;
            };
            match entries.insert_full(key, value) {
                (_, None) => merged.push(false),
                (index, Some(_)) if merged[index] => merged[index] = false,
                _ => return Err(self.invalid(place, "this key is in the mapping twice")),
            }
        }
    }

    fn key(&mut self, event: Event<'a>) -> Result<Cow<'a, str>> {
        let place = self.place;
        match self.node(event)? {
            Node::Text(text) => Ok(text),
            Node::Integer(whole) => Ok(whole.to_string().into()),
            _ => Err(self
                .invalid(place, "a key must be text. If this is a template's `{{ … }}`, quote it")),
        }
    }
}

/// None for text, and for an integer too long to keep all of its digits as anything else.
fn typed(text: &str) -> Option<Node<'static>> {
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Node::Null,
        "true" | "True" | "TRUE" => Node::Flag(true),
        "false" | "False" | "FALSE" => Node::Flag(false),
        ".nan" | ".NaN" | ".NAN" => Node::Float(f64::NAN),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Node::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Node::Float(f64::NEG_INFINITY),
        _ => match text.as_bytes() {
            [b'0', b'x', b'0'..=b'f', ..] => {
                Node::Integer(i64::from_str_radix(&text[2..], 16).ok()?)
            }
            [b'0', b'o', b'0'..=b'7', ..] => {
                Node::Integer(i64::from_str_radix(&text[2..], 8).ok()?)
            }
            [b'+' | b'-', b'0'..=b'9' | b'.', ..] | [b'0'..=b'9' | b'.', ..] => {
                match text.contains(['.', 'e', 'E']) {
                    true => Node::Float(text.parse().ok().filter(|it: &f64| it.is_finite())?),
                    false => Node::Integer(text.parse().ok()?),
                }
            }
            _ => return None,
        },
    })
}

fn pack(node: &Node<'_>, packed: &mut Packed) {
    match node {
        Node::Null => packed.null(),
        Node::Flag(flag) => packed.flag(*flag),
        Node::Integer(whole) => packed.integer(*whole),
        Node::Float(number) => packed.float(*number),
        Node::Text(text) => packed.text(text),
        Node::List(items) => packed.list(items.iter(), pack),
        Node::Map(entries) => packed.map(entries.iter(), pack),
    }
}

pub fn stringify((json,): (&str,)) -> Result<String> {
    let wrong = |cause: &dyn std::fmt::Display| error!(BadRequest, "yaml.stringify: {cause}.");
    let value: serde_json::Value = serde_json::from_str(json).map_err(|cause| wrong(&cause))?;
    let mut options = SerializerOptions::default();
    options.compact_list_indent = false;
    // A long line stays whole.
    options.folded_wrap_chars = usize::MAX / 2;
    serde_saphyr::to_string_with_options(&value, options).map_err(|cause| wrong(&cause))
}

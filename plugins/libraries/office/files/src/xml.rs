//! A part's XML as a stream of tokens. No DTD is read, so no entity is ever fetched or expanded.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read, Take};

use quick_xml::encoding::DecodingReader;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};

use crate::room::Room;
use crate::{Result, damaged};

/// This also bounds the recursion of everything that walks a tree.
const MAX_DEPTH: usize = 200;
const MAX_NAME_BYTES: usize = 200;

pub(crate) enum Token<'a> {
    Open(BytesStart<'a>),
    Text(Cow<'a, str>),
    Close,
}

type Source<'a> = Take<BufReader<Box<dyn Read + 'a>>>;

pub(crate) struct Xml<'a> {
    pub(crate) room: &'a Room,
    part: &'a str,
    reader: quick_xml::Reader<Source<'a>>,
    buffer: Vec<u8>,
    depth: usize,
    in_empty_element: bool,
}

impl<'a> Xml<'a> {
    pub(crate) fn new(part: &'a str, source: impl Read + 'a, room: &'a Room) -> Result<Self> {
        let mut source = BufReader::new(source);
        let start = source.fill_buf().map_err(|cause| format!("part `{part}`: {}", damaged(cause)));
        let source: Box<dyn Read> = match start? {
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => Box::new(DecodingReader::new(source)),
            _ => Box::new(source),
        };
        let reader =
            quick_xml::Reader::from_reader(BufReader::with_capacity(1 << 16, source).take(0));
        Ok(Self { room, part, reader, buffer: Vec::new(), depth: 0, in_empty_element: false })
    }

    /// How many elements are open.
    pub(crate) fn depth(&self) -> usize {
        self.depth
    }

    /// The bytes after the last tag, as far as they are at hand.
    pub(crate) fn peek(&self) -> &[u8] {
        if self.in_empty_element { &[] } else { self.reader.get_ref().get_ref().buffer() }
    }

    /// Steps over whole elements that were read from `peek`.
    pub(crate) fn skip(&mut self, bytes: usize) {
        self.reader.get_mut().set_limit(bytes as u64);
        self.reader.stream().consume(bytes);
    }

    /// The next token, or none at the end. An empty element opens and closes like any other.
    #[inline]
    pub(crate) fn next(&mut self) -> Result<Option<Token<'_>>> {
        if std::mem::take(&mut self.in_empty_element) {
            self.depth -= 1;
            return Ok(Some(Token::Close));
        }
        // The parser holds a whole token, however long, and its reader may copy it.
        self.reader.get_mut().set_limit(self.room.left() as u64 / 8);
        self.buffer.clear();
        self.buffer.shrink_to(1 << 16);
        let event = self.reader.read_event_into(&mut self.buffer);
        let (part, at) = (self.part, self.reader.buffer_position());
        if self.reader.get_ref().limit() == 0 {
            return Err(format!("part `{part}`: {}", self.room.exceeded()));
        }
        let fail = |cause: &str| format!("part `{part}`, byte {at}: {}", damaged(cause));
        let event = event.map_err(|cause| fail(&cause.to_string()))?;
        self.in_empty_element = matches!(event, Event::Empty(_));
        Ok(Some(match event {
            Event::Start(tag) | Event::Empty(tag) => {
                self.depth += 1;
                if self.depth > MAX_DEPTH || tag.name().0.len() > MAX_NAME_BYTES {
                    return Err(fail("its XML is nested too deeply, or has too long a name"));
                }
                Token::Open(tag)
            }
            Event::End(_) => {
                self.depth -= 1;
                Token::Close
            }
            Event::Text(text) => Token::Text(text.xml10_content()),
            Event::CData(text) => Token::Text(text.xml10_content()),
            Event::GeneralRef(name) => {
                Token::Text(entity(&name).ok_or_else(|| fail("its XML has an unknown entity"))?)
            }
            Event::Eof if self.depth > 0 => return Err(fail("its XML is cut short")),
            Event::Eof => return Ok(None),
            _ => Token::Text(Cow::Borrowed("")),
        }))
    }
}

fn entity(name: &BytesRef<'_>) -> Option<Cow<'static, str>> {
    match name.resolve_char_ref().ok()? {
        Some(character) => Some(character.to_string().into()),
        None => resolve_xml_entity(name).map(Cow::Borrowed),
    }
}

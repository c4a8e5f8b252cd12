//! Fonts: which characters a string's codes stand for, and how wide they are.

mod composite;
mod embedded;
mod metrics;
mod simple;

use std::collections::HashMap;
use std::rc::Rc;

use hayro_cmap::{BfString, CMap, CMapName, load_embedded};

use self::composite::Composite;
use crate::marks::plain;
use crate::node::Node;

/// What one code shows.
struct Shown {
    text: Box<str>,
    /// In ems, along the line.
    width: f32,
}

impl Shown {
    fn new(text: Option<String>, width: f32) -> Self {
        Self { text: plain(text.as_deref().unwrap_or("\u{FFFD}").chars()).into(), width }
    }
}

enum Codes<'a> {
    /// One for each byte.
    Simple(Vec<Shown>),
    Composite(Box<Composite<'a>>),
}

pub struct Font<'a> {
    codes: Codes<'a>,
    pub is_vertical: bool,
    /// How large its glyphs are for their size. Only a Type 3 font's can be any size.
    pub scale: f32,
}

impl Font<'_> {
    /// Gives `show` each glyph's text and width, and whether word spacing follows it.
    pub fn decode(&self, bytes: &[u8], mut show: impl FnMut(&str, f32, bool)) {
        match &self.codes {
            Codes::Simple(table) => {
                for &byte in bytes {
                    let Shown { text, width } = &table[usize::from(byte)];
                    show(text, *width, byte == b' ');
                }
            }
            Codes::Composite(font) => {
                font.decode(bytes, |code, shown| show(&shown.text, shown.width, code == b" "))
            }
        }
    }
}

/// The fonts and predefined CMaps that have been read.
#[derive(Default)]
pub struct Fonts<'a> {
    fonts: HashMap<usize, Rc<Font<'a>>>,
    cmaps: Predefined,
}

impl<'a> Fonts<'a> {
    pub fn get(&mut self, font: Node<'a>) -> Rc<Font<'a>> {
        let read = || match font.get("Subtype").name() {
            b"Type0" => composite::read(font, &self.cmaps),
            _ => simple::read(font),
        };
        self.fonts.entry(font.identity()).or_insert_with(|| Rc::new(read())).clone()
    }
}

/// Clones share what has been unpacked.
#[derive(Clone, Default)]
struct Predefined(Rc<std::cell::RefCell<HashMap<usize, Option<Rc<CMap>>>>>);

impl Predefined {
    fn get(&self, name: CMapName<'_>) -> Option<Rc<CMap>> {
        let packed = load_embedded(name)?;
        let unpack = || CMap::parse(packed, load_embedded).map(Rc::new);
        self.0.borrow_mut().entry(packed.as_ptr().addr()).or_insert_with(unpack).clone()
    }
}

fn embedded_cmap(stream: Node<'_>) -> Option<CMap> {
    CMap::parse(&stream.data()?, load_embedded)
}

/// What a CMap says that `code` stands for, unless that is one of the ways to say "unknown".
fn unicode(cmap: &CMap, code: u32) -> Option<String> {
    match cmap.lookup_bf_string(code)? {
        BfString::Char('\0' | '\u{FFFD}'..='\u{FFFF}') => None,
        BfString::Char(character) => Some(character.into()),
        BfString::String(text) => Some(text),
    }
}

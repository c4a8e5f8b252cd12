//! Type 0 fonts, whose codes have up to four bytes and lead through a CMap to numbered glyphs.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use hayro_cmap::{CMap, CMapName, CidFamily, WritingMode};

use super::simple::out_of_private_use;
use super::{Codes, Font, Predefined, Shown, embedded, embedded_cmap, unicode};
use crate::node::Node;

pub(super) struct Composite<'a> {
    font: Node<'a>,
    /// None for the identity, in which each two bytes are a CID.
    encoding: Option<Rc<CMap>>,
    to_unicode: Option<CMap>,
    /// First CID, last CID and width, in order.
    widths: Vec<(u32, u32, f32)>,
    usual_width: f32,
    cmaps: Predefined,
    /// The embedded font's characters, by CID.
    embedded: OnceCell<HashMap<u32, String>>,
    seen: RefCell<HashMap<(u32, usize), Shown>>,
}

pub(super) fn read<'a>(font: Node<'a>, cmaps: &Predefined) -> Font<'a> {
    let (glyphs, given) = (descendant(font), font.get("Encoding"));
    let encoding = match given.name() {
        b"Identity-H" | b"Identity-V" => None,
        b"" => embedded_cmap(given).map(Rc::new),
        name => cmaps.get(CMapName::from_bytes(name)),
    };
    let is_vertical = given.name() == b"Identity-V"
        || given.get("WMode").integer() == Some(1)
        || encoding
            .as_ref()
            .is_some_and(|cmap| cmap.metadata().writing_mode == Some(WritingMode::Vertical));
    let (widths, usual_width) = match is_vertical {
        true => (widths(glyphs.get("W2"), 3), glyphs.get("DW2").item(1).number()),
        false => (widths(glyphs.get("W"), 1), glyphs.get("DW").number()),
    };
    let composite = Composite {
        font,
        encoding,
        to_unicode: embedded_cmap(font.get("ToUnicode")),
        widths,
        usual_width: usual_width.unwrap_or(1000.0),
        cmaps: cmaps.clone(),
        embedded: OnceCell::new(),
        seen: RefCell::default(),
    };
    Font { codes: Codes::Composite(Box::new(composite)), is_vertical, scale: 1.0 }
}

fn descendant(font: Node<'_>) -> Node<'_> {
    font.get("DescendantFonts").item(0).or(font.get("DescendantFonts"))
}

/// Reads `first [w w ...]` and `first last w`, where each width is the first of `stride` numbers.
fn widths(array: Node<'_>, stride: usize) -> Vec<(u32, u32, f32)> {
    let (mut widths, mut items) = (Vec::new(), array.items());
    while let (Some(first), Some(second)) = (items.next().and_then(Node::integer), items.next()) {
        match second.integer() {
            Some(last) => {
                let numbers: Vec<_> = items.by_ref().take(stride).collect();
                widths
                    .extend(numbers.first().and_then(|width| Some((first, last, width.number()?))));
            }
            None => {
                let each = (first..u32::MAX).zip(second.items().step_by(stride));
                widths.extend(each.filter_map(|(cid, width)| Some((cid, cid, width.number()?))));
            }
        }
    }
    widths.sort_by_key(|&(first, ..)| first);
    widths
}

fn number(code: &[u8]) -> u32 {
    code.iter().fold(0, |number, &byte| number << 8 | u32::from(byte))
}

impl Composite<'_> {
    pub fn decode(&self, mut bytes: &[u8], mut show: impl FnMut(&[u8], &Shown)) {
        let mut seen = self.seen.borrow_mut();
        while let Some(code) = bytes.split_off(..self.code_length(bytes)) {
            show(
                code,
                seen.entry((number(code), code.len())).or_insert_with(|| self.look_up(code)),
            );
        }
    }

    fn code_length(&self, bytes: &[u8]) -> usize {
        let lineage = std::iter::successors(self.encoding.as_deref(), |cmap| cmap.base());
        let fits = |range: &hayro_cmap::CodespaceRange| {
            let length = usize::from(range.byte_len()).clamp(1, 4);
            let [low, high] = [range.low(), range.high()].map(u32::to_be_bytes);
            let mut bounds =
                bytes.get(..length)?.iter().zip(low[4 - length..].iter().zip(&high[4 - length..]));
            bounds.all(|(byte, (low, high))| (low..=high).contains(&byte)).then_some(length)
        };
        lineage.flat_map(CMap::codespace_ranges).find_map(fits).unwrap_or(2)
    }

    fn look_up(&self, code: &[u8]) -> Shown {
        let cid = match &self.encoding {
            Some(cmap) => cmap.lookup_cid_code(number(code), code.len() as u8),
            None => Some(number(code)),
        };
        let width = cid.and_then(|cid| {
            let before = self.widths.partition_point(|&(first, ..)| first <= cid).checked_sub(1)?;
            Some(self.widths[before]).filter(|&(_, last, _)| cid <= last).map(|(.., width)| width)
        });
        let is_symbol = self.font.get("BaseFont").name().windows(6).any(|part| part == b"Symbol");
        let text = self
            .text(code, cid)
            .map(|text| if is_symbol { out_of_private_use(text) } else { text });
        Shown::new(text, width.unwrap_or(self.usual_width).abs() / 1000.0)
    }

    /// From the most direct source that knows.
    fn text(&self, code: &[u8], cid: Option<u32>) -> Option<String> {
        let mapped = self.to_unicode.as_ref().and_then(|cmap| unicode(cmap, number(code)));
        mapped.or_else(|| self.as_utf_16(code)).or_else(|| {
            let cid = cid.filter(|&cid| cid != 0)?;
            let by_collection = self.collection().and_then(|cmap| unicode(&cmap, cid));
            by_collection.or_else(|| {
                self.embedded
                    .get_or_init(|| embedded::by_cid(descendant(self.font)))
                    .get(&cid)
                    .cloned()
            })
        })
    }

    /// Some fonts say, by the name of a CMap, that their codes are Unicode already.
    fn as_utf_16(&self, code: &[u8]) -> Option<String> {
        let has = |key, part: &[u8]| {
            self.font.get(key).name().windows(part.len()).any(|found| found == part)
        };
        let is_identity = |cmap: &CMap| {
            cmap.lookup_cid_code(0x41, 2) == Some(0x41) && !cmap.cid_ranges(2).is_empty()
        };
        let is_unicode = has("Encoding", b"-UCS2-")
            || has("Encoding", b"-UTF16-")
            || has("ToUnicode", b"Identity")
            || self.to_unicode.as_ref().is_some_and(is_identity);
        let units: Vec<_> = code.chunks(2).map(|unit| number(unit) as u16).collect();
        String::from_utf16(&units).ok().filter(|_| is_unicode)
    }

    /// The characters of one of Adobe's CJK collections, by CID.
    fn collection(&self) -> Option<Rc<CMap>> {
        let info = descendant(self.font).get("CIDSystemInfo");
        let own = CidFamily::from_registry_ordering(
            info.get("Registry").name(),
            info.get("Ordering").name(),
        );
        let of_encoding =
            || self.encoding.as_ref()?.metadata().character_collection.as_ref()?.family.ucs2_cmap();
        self.cmaps.get(own.ucs2_cmap().or_else(of_encoding)?)
    }
}

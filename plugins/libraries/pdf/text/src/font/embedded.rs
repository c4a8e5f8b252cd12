//! What an embedded font program knows of its glyphs, for when the PDF does not say.

use std::collections::HashMap;

use read_fonts::ps::agl;
use read_fonts::ps::cff::CffFontRef;
use read_fonts::tables::cmap::{CmapIterLimits, PlatformId};
use read_fonts::types::GlyphId16;
use read_fonts::{FontRef, TableProvider};

use crate::lexer::{Lexer, Token};
use crate::node::Node;

/// The characters of a glyph's name, by the Adobe Glyph List.
pub(super) fn named(glyph: &[u8]) -> Option<String> {
    let name = str::from_utf8(glyph).ok()?;
    // TeX's fonts have each large delimiter and operator in several sizes.
    let sizes = ["bigg", "Bigg", "big", "Big", "display", "text", "wide"];
    let mut names =
        [name].into_iter().chain(sizes.into_iter().filter_map(|size| name.strip_suffix(size)));
    names.find_map(|name| {
        Some(agl::name_to_chars(name).collect::<String>()).filter(|text| !text.is_empty())
    })
}

fn program(descriptor: Node<'_>) -> Option<Vec<u8>> {
    descriptor
        .get("FontFile")
        .or(descriptor.get("FontFile2"))
        .or(descriptor.get("FontFile3"))
        .data()
}

/// A simple font's own encoding. It is empty if the program has none.
pub(super) fn encoding(descriptor: Node<'_>) -> HashMap<u8, String> {
    let found = program(descriptor).and_then(|program| match FontRef::new(&program) {
        Ok(font) => true_type(&font),
        Err(_) if descriptor.get("FontFile").exists() => Some(type_1(&program)),
        Err(_) => compact(&program),
    });
    found.unwrap_or_default()
}

/// Reads the lines like `dup 65 /A put` before the encrypted part.
fn type_1(program: &[u8]) -> HashMap<u8, String> {
    let start = program.windows(9).position(|word| word == b"/Encoding").unwrap_or(program.len());
    let is_clear = |token: &Token<'_>| !matches!(token, Token::Operator(b"def" | b"eexec"));
    let tokens: Vec<_> = Lexer(&program[start..]).take_while(is_clear).take(4096).collect();
    let entry = |tokens: &[Token<'_>]| match tokens {
        [Token::Operator(b"dup"), Token::Number(code), Token::Name(name)] => {
            Some((*code as u8, named(name).unwrap_or_else(|| "\u{FFFD}".to_owned())))
        }
        _ => None,
    };
    tokens.windows(3).filter_map(entry).collect()
}

fn compact(program: &[u8]) -> Option<HashMap<u8, String>> {
    let font = CffFontRef::new_cff(program, 0, None).ok()?;
    let encoding = font.encoding()?;
    let entry = |code| {
        let name = font.string(encoding.charset().string_id(encoding.map(code)?)?)?;
        (name != b".notdef").then(|| (code, named(name).unwrap_or_else(|| "\u{FFFD}".to_owned())))
    };
    Some((0..=u8::MAX).filter_map(entry).collect())
}

fn true_type(font: &FontRef<'_>) -> Option<HashMap<u8, String>> {
    let (cmap, characters) = (font.cmap().ok()?, by_glyph(font));
    let is_by_code = |record: &&read_fonts::tables::cmap::EncodingRecord| {
        matches!(
            (record.platform_id(), record.encoding_id()),
            (PlatformId::Windows | PlatformId::Macintosh, 0)
        )
    };
    let codes =
        cmap.encoding_records().iter().find(is_by_code)?.subtable(cmap.offset_data()).ok()?;
    let entry = |code: u8| {
        let glyphs = [0xF000, 0]
            .into_iter()
            .filter_map(|page: u32| codes.map_codepoint(page + u32::from(code)));
        Some((
            code,
            glyphs
                .map(u32::from)
                .find(|&glyph| glyph != 0)
                .and_then(|glyph| characters.get(&glyph))?
                .clone(),
        ))
    };
    Some((0..=u8::MAX).filter_map(entry).collect())
}

/// A TrueType or OpenType font's characters: from its Unicode map, or else its glyphs' names.
fn by_glyph(font: &FontRef<'_>) -> HashMap<u32, String> {
    let mut characters = HashMap::new();
    if let Ok(cmap) = font.cmap() {
        let is_unicode = |record: &&read_fonts::tables::cmap::EncodingRecord| {
            matches!(
                (record.platform_id(), record.encoding_id()),
                (PlatformId::Unicode, _) | (PlatformId::Windows, 1 | 10)
            )
        };
        let tables = cmap.encoding_records().iter().filter(is_unicode).take(4);
        let limits = CmapIterLimits { max_char: char::MAX.into(), glyph_count: u16::MAX.into() };
        for table in tables.filter_map(|record| record.subtable(cmap.offset_data()).ok()) {
            for (character, glyph) in table.iter_with_limits(limits) {
                if let Some(character) =
                    char::from_u32(character).filter(|character| !character.is_control())
                {
                    characters.entry(glyph.into()).or_insert_with(|| character.into());
                }
            }
        }
    }
    if let Ok(post) = font.post() {
        for glyph in 0..post.num_names().min(u16::MAX.into()) as u16 {
            if !characters.contains_key(&glyph.into()) {
                let text =
                    post.glyph_name(GlyphId16::new(glyph)).and_then(|name| named(name.as_bytes()));
                characters.extend(text.map(|text| (glyph.into(), text)));
            }
        }
    }
    characters
}

/// The characters of a CID font's glyphs.
pub(super) fn by_cid(font: Node<'_>) -> HashMap<u32, String> {
    let program = program(font.get("FontDescriptor")).unwrap_or_default();
    let characters = FontRef::new(&program).map(|font| by_glyph(&font)).unwrap_or_default();
    let Some(map) = font.get("CIDToGIDMap").data() else { return characters };
    let glyphs = map.as_chunks().0.iter().map(|&glyph| u32::from(u16::from_be_bytes(glyph)));
    (0..=u16::MAX.into())
        .zip(glyphs)
        .filter_map(|(cid, glyph)| Some((cid, characters.get(&glyph)?.clone())))
        .collect()
}

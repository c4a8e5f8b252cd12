//! Fonts with one byte to a glyph: Type 1, TrueType and Type 3.

use std::cell::LazyCell;

use pdf_encoding::{ForwardMap, MACEXPERT, MACROMAN, STANDARD, SYMBOL, WINANSI, ZDINGBAT};

use super::embedded::{self, named};
use super::{Codes, Font, Shown, embedded_cmap, metrics, unicode};
use crate::node::Node;

const SYMBOLIC: u32 = 1 << 2;
/// Where TeX's fonts have their ligatures.
const TEX_LIGATURES: [(u8, &str); 8] = [
    (11, "ff"),
    (12, "fi"),
    (13, "fl"),
    (14, "ffi"),
    (15, "ffl"),
    (27, "ff"),
    (28, "fi"),
    (29, "fl"),
];

pub(super) fn read(font: Node<'_>) -> Font<'static> {
    let (descriptor, encoding) = (font.get("FontDescriptor"), font.get("Encoding"));
    let name = String::from_utf8_lossy(font.get("BaseFont").name()).to_lowercase();
    let (to_unicode, differences) = (embedded_cmap(font.get("ToUnicode")), differences(encoding));
    let declared = by_name(encoding.get("BaseEncoding").or(encoding).name());
    let (built_in, usual) = (LazyCell::new(|| embedded::encoding(descriptor)), usual(font, &name));

    let text = |code: u8, is_used: bool| {
        let mapped = to_unicode.as_ref().and_then(|cmap| unicode(cmap, code.into()));
        let text = mapped.or_else(|| match (differences[usize::from(code)], declared) {
            (Some(glyph), _) => spelled_code(glyph, code)
                .filter(|_| !name.contains("dingbats"))
                .or_else(|| named(glyph)),
            (None, Some(table)) => table.get(code).map(Into::into),
            // The program is unpacked only if a code that is in use needs it.
            (None, None) if !is_used || built_in.is_empty() => usual?.get(code).map(Into::into),
            (None, None) => built_in.get(&code).cloned(),
        })?;
        Some(if name.contains("symbol") { out_of_private_use(text) } else { text })
    };

    let is_type_3 = font.get("Subtype").name() == b"Type3";
    let unit =
        font.get("FontMatrix").item(0).number().filter(|_| is_type_3).map_or(0.001, f32::abs);
    let (widths, first) =
        (font.get("Widths"), font.get("FirstChar").integer().unwrap_or(0) as usize);
    let missing = descriptor.get("MissingWidth").number().unwrap_or(0.0);
    let shown = |code: u8| {
        let given =
            usize::from(code).checked_sub(first).and_then(|index| widths.item(index).number());
        let text = text(code, given.is_some_and(|width| width != 0.0) || !widths.exists());
        let width = match given {
            Some(width) => width,
            None if widths.exists() => missing,
            None => metrics::width(&name, text.as_deref()),
        };
        Shown::new(text, width * unit)
    };
    let table: Vec<_> = (0..=u8::MAX).map(shown).collect();

    let used = || table.iter().map(|shown| shown.width).filter(|&width| width > 0.0);
    // Letters are about half an em wide.
    let apparent = 2.0 * used().sum::<f32>() / used().count().max(1) as f32;
    let scale =
        if is_type_3 && apparent > 0.0 && !(0.5..2.5).contains(&apparent) { apparent } else { 1.0 };
    Font { codes: Codes::Simple(table), is_vertical: false, scale }
}

fn by_name(encoding: &[u8]) -> Option<&'static ForwardMap> {
    match encoding {
        b"WinAnsiEncoding" => Some(&WINANSI),
        b"MacRomanEncoding" => Some(&MACROMAN),
        b"MacExpertEncoding" => Some(&MACEXPERT),
        b"StandardEncoding" => Some(&STANDARD),
        _ => None,
    }
}

/// The encoding of a font that does not say, if a guess is safe.
fn usual(font: Node<'_>, name: &str) -> Option<&'static ForwardMap> {
    let is_symbolic =
        font.get("FontDescriptor").get("Flags").integer().unwrap_or(0) & SYMBOLIC != 0;
    // A subset that was numbered as its glyphs turned up has no gaps, and does not start at the space.
    let is_renumbered =
        font.get("FirstChar").integer().is_some_and(|first| first < 32 || first == 33)
            && font.get("LastChar").integer().is_some_and(|last| last < 255)
            && font.get("Widths").items().skip(1).all(|width| width.number() != Some(0.0));
    match font.get("Subtype").name() {
        _ if name.contains("dingbats") => Some(&ZDINGBAT),
        _ if name.contains("symbol") => Some(&SYMBOL),
        _ if name.contains("dings") || (is_symbolic && is_renumbered) => None,
        b"TrueType" => Some(&WINANSI),
        b"Type1" | b"MMType1" => Some(&STANDARD),
        _ => None,
    }
}

/// The names that `/Differences` gives to codes.
fn differences(encoding: Node<'_>) -> [Option<&[u8]>; 256] {
    let (mut names, mut code) = ([None; 256], 0);
    for item in encoding.get("Differences").items() {
        match item.integer() {
            Some(start) => code = start as usize,
            None => {
                names.get_mut(code).into_iter().for_each(|name| *name = Some(item.name()));
                code = code.saturating_add(1);
            }
        }
    }
    names
}

/// Bitmap fonts name each glyph for its code, as in `a65` or `G41`, and keep to ASCII.
fn spelled_code(glyph: &[u8], code: u8) -> Option<String> {
    let spellings = [
        format!("a{code}"),
        format!("c{code}"),
        format!("C{code}"),
        format!("G{code:02X}"),
        format!("x{code:02x}"),
    ];
    spellings.iter().find(|spelling| spelling.as_bytes() == glyph)?;
    match TEX_LIGATURES.iter().find(|(place, _)| *place == code) {
        Some((_, letters)) => Some((*letters).to_owned()),
        None => Some(
            if code.is_ascii() { char::from(code) } else { char::REPLACEMENT_CHARACTER }.into(),
        ),
    }
}

/// Windows keeps the Symbol font at U+F020 and up.
pub(super) fn out_of_private_use(text: String) -> String {
    let code = |character: char| u8::try_from(u32::from(character).checked_sub(0xF000)?).ok();
    text.chars()
        .map(|character| code(character).and_then(|code| SYMBOL.get(code)).unwrap_or(character))
        .collect()
}

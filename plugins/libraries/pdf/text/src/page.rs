//! One page: its content, its annotations, and how far its text can be trusted.

use crate::annotations::{Annotations, Link};
use crate::font::Fonts;
use crate::layers::Layers;
use crate::layout;
use crate::marks::Marks;
use crate::node::{MAX_STREAM_BYTES, Node};
use crate::paint::Painter;

/// One glyph in this many may be unknown, such as a bullet, before the page is flagged.
const TOLERATED: usize = 10;
const FEW_CHARACTERS: usize = 40;

/// A page's text.
#[derive(Debug)]
pub struct Page {
    /// U+FFFD stands for each run of glyphs that cannot be mapped to characters.
    pub text: String,
    /// Why that is not the whole of the page.
    pub problem: Option<Problem>,
    /// In the order of the file.
    pub links: Vec<Link>,
}

/// What can be wrong with a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    /// It has pictures or drawings, and no text.
    ImageOnly,
    /// A picture fills it, with a few words at most, as on a scan that has been stamped.
    MostlyImage,
    /// Its fonts do not say which characters their glyphs are.
    UnmappedFonts,
    /// Some of its content is missing, broken or over a limit.
    Damaged,
    /// The file is an XFA form, which a viewer draws and fills from XML.
    XfaForm,
}

pub(crate) fn extract<'a>(page: Node<'a>, fonts: &mut Fonts<'a>, layers: &Layers) -> Page {
    let everywhere = [f32::MIN, f32::MIN, f32::MAX, f32::MAX];
    let bounds = page.inherited("MediaBox").rectangle().filter(|[left, _, right, _]| left < right);
    let (mut painter, resources) =
        (Painter::new(fonts, layers, bounds.unwrap_or(everywhere)), page.inherited("Resources"));
    let content = content(page.get("Contents"), &mut painter.marks);
    painter.marks.is_partial |= !page.exists();
    painter.run(&content, resources);
    let mut annotations = Annotations::default();
    for annotation in page.get("Annots").items() {
        annotations.add(&mut painter, annotation, resources);
    }
    let (Annotations { links, notes }, problem) = (annotations, problem(&painter.marks));
    let text = layout::text(painter.marks);
    let text =
        if notes.is_empty() { text } else { format!("{text}\n{notes}").trim_start().to_owned() };
    Page { text, problem, links }
}

/// A page's streams make one, and may be cut anywhere between tokens.
fn content(contents: Node<'_>, marks: &mut Marks) -> Vec<u8> {
    let mut whole = Vec::new();
    for stream in contents.items().chain((!contents.is_array()).then_some(contents)) {
        match (whole.len() < MAX_STREAM_BYTES).then(|| stream.data()).flatten() {
            Some(data) if whole.is_empty() => whole = data,
            Some(data) => whole.extend([b'\n'].into_iter().chain(data)),
            None => marks.is_partial |= stream.exists() || stream.is_lost,
        }
    }
    whole
}

fn problem(marks: &Marks) -> Option<Problem> {
    let is_unknown = |character: &char| matches!(character, '\u{FFFD}' | '\u{E000}'..='\u{F8FF}' | '\u{F0000}'..);
    let visible = || marks.text.chars().filter(|&character| character != ' ');
    match (visible().count(), visible().filter(is_unknown).count()) {
        _ if marks.is_partial => Some(Problem::Damaged),
        (0, _) => marks.has_graphics.then_some(Problem::ImageOnly),
        (all, unknown) if unknown * TOLERATED > all => Some(Problem::UnmappedFonts),
        (all, _) => {
            (all < FEW_CHARACTERS && marks.has_full_picture).then_some(Problem::MostlyImage)
        }
    }
}

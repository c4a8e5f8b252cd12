//! One page: its content, its annotations, and how far its text can be trusted.

use crate::font::Fonts;
use crate::layers::Layers;
use crate::layout;
use crate::marks::{Direction, Marks, plain};
use crate::matrix::Matrix;
use crate::node::{MAX_STREAM_BYTES, Node};
use crate::paint::Painter;

/// One glyph in this many may be unknown, such as a bullet, before the page is flagged.
const TOLERATED: usize = 10;
const FEW_CHARACTERS: usize = 40;
const HIDDEN_OR_NOT_ON_SCREEN: u32 = 0b10_0010;

/// A page's text.
#[derive(Debug)]
pub struct Page {
    /// U+FFFD stands for each run of glyphs that cannot be mapped to characters.
    pub text: String,
    /// Why that is not the whole of the page.
    pub problem: Option<Problem>,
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
}

pub(crate) fn extract<'a>(page: Node<'a>, fonts: &mut Fonts<'a>, layers: &Layers) -> Page {
    let everywhere = [f32::MIN, f32::MIN, f32::MAX, f32::MAX];
    let bounds = page.inherited("MediaBox").rectangle().filter(|[left, _, right, _]| left < right);
    let (mut painter, resources) =
        (Painter::new(fonts, layers, bounds.unwrap_or(everywhere)), page.inherited("Resources"));
    let content = content(page.get("Contents"), &mut painter.marks);
    painter.marks.is_partial |= !page.exists();
    painter.run(&content, resources);
    for annotation in page.get("Annots").items() {
        annotate(&mut painter, annotation, resources);
    }
    let problem = problem(&painter.marks);
    Page { text: layout::text(painter.marks), problem }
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

/// Paints what a form field or a note shows on the page.
fn annotate<'a>(
    painter: &mut Painter<'a, '_>,
    annotation: Node<'a>,
    resources: Node<'a>,
) -> Option<()> {
    if annotation.get("F").integer().unwrap_or(0) & HIDDEN_OR_NOT_ON_SCREEN != 0 {
        return None;
    }
    let ([left, bottom, right, top], looks) =
        (annotation.get("Rect").rectangle()?, annotation.get("AP").get("N"));
    let form = if looks.is_stream() { looks } else { looks.get(annotation.get("AS").name()) };
    if !form.is_stream() {
        // A field that was filled by a program has a value, and is left to the viewer to draw.
        let is_field = matches!(annotation.inherited("FT").name(), b"Tx" | b"Ch");
        let value = annotation.inherited("V").text().filter(|_| is_field)?;
        let size = (top - bottom).clamp(1.0, 10.0);
        let place = Direction::of([1.0, 0.0]).place([left, top - size], right - left, size);
        painter.marks.add(&plain(value.chars()), 0, place);
        return Some(());
    }
    let (own, [a, b, c, d]) = (
        form.get("Matrix").numbers().map_or(Matrix::IDENTITY, Matrix),
        form.get("BBox").rectangle()?,
    );
    let ([x, y], [other_x, other_y]) = (own.point([a, b]), own.point([c, d]));
    let [wide, tall] = [(right - left) / (other_x - x).abs(), (top - bottom) / (other_y - y).abs()];
    let fit = Matrix::shift(-x.min(other_x), -y.min(other_y))
        .then(Matrix([wide, 0.0, 0.0, tall, left, bottom]));
    painter.overlay(form, fit, resources);
    Some(())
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

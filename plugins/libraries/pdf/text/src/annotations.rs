//! What lies over a page: form fields, stamps, notes and links.

use crate::marks::{Direction, Marks, plain};
use crate::matrix::Matrix;
use crate::node::Node;
use crate::overview::one_line;
use crate::paint::Painter;

const HIDDEN_OR_NOT_ON_SCREEN: u32 = 0b10_0010;
const PUSH_BUTTON: u32 = 1 << 16;
/// The annotations whose `Contents` are a reader's remark, which the page does not show.
const REMARKED: [&[u8]; 11] = [
    b"Text",
    b"Highlight",
    b"Underline",
    b"Squiggly",
    b"StrikeOut",
    b"Caret",
    b"Ink",
    b"Square",
    b"Circle",
    b"Polygon",
    b"FileAttachment",
];
const MAX_LINKS: usize = 1000;
const MAX_URL_BYTES: usize = 8192;
/// What the search for a link's words costs, for each glyph of the page.
const WORK_OF_A_GLYPH: usize = 4;

/// A link to an address outside the document.
#[derive(Debug)]
pub struct Link {
    /// The words under it.
    pub text: String,
    /// Where it leads.
    pub url: String,
}

#[derive(Default)]
pub(crate) struct Annotations {
    pub links: Vec<Link>,
    /// A line for each.
    pub notes: String,
}

impl Annotations {
    pub fn add<'a>(
        &mut self,
        painter: &mut Painter<'a, '_>,
        annotation: Node<'a>,
        resources: Node<'a>,
    ) -> Option<()> {
        if annotation.get("F").integer().unwrap_or(0) & HIDDEN_OR_NOT_ON_SCREEN != 0 {
            return None;
        }
        let (kind, area) = (annotation.get("Subtype").name(), annotation.get("Rect").rectangle()?);
        if REMARKED.contains(&kind) {
            self.note(annotation, painter);
        }
        match kind {
            // Its look is an icon.
            b"Text" => None,
            b"Link" => self.link(annotation, area, painter),
            _ if is_check_box(annotation) => {
                write_at(
                    &mut painter.marks,
                    area,
                    if is_checked(annotation) { "[x]" } else { "[ ]" },
                );
                Some(())
            }
            _ => paint(painter, annotation, area, resources),
        }
    }

    fn note(&mut self, annotation: Node<'_>, painter: &mut Painter<'_, '_>) -> Option<()> {
        let text = plain(annotation.get("Contents").text()?.chars());
        let author =
            annotation.get("T").text().map(|name| one_line(&name)).filter(|name| !name.is_empty());
        let by = author.map(|name| format!(" by {name}")).unwrap_or_default();
        // Notes can share one long string, so each counts as work.
        (!text.trim().is_empty() && painter.affords(text.len() * 16))
            .then(|| self.notes += &format!("\n[Note{by}: {}]", text.trim()))
    }

    fn link(
        &mut self,
        annotation: Node<'_>,
        [left, bottom, right, top]: [f32; 4],
        painter: &mut Painter<'_, '_>,
    ) -> Option<()> {
        let url = annotation.get("A").get("URI").text()?;
        if self.links.len() >= MAX_LINKS || url.len() > MAX_URL_BYTES {
            painter.marks.is_partial = true;
            return None;
        }
        painter.affords(painter.marks.glyphs.len() * WORK_OF_A_GLYPH).then_some(())?;
        let (marks, mut words, mut end) = (&painter.marks, String::new(), f32::MAX);
        for glyph in marks.glyphs.iter().filter(|glyph| glyph.degrees == 0) {
            let place = glyph.place;
            let [x, y] = [(place.left + place.right) / 2.0, place.size / 4.0 - place.baseline];
            if (left..right).contains(&x) && (bottom..top).contains(&y) {
                words += if place.left - end > 0.12 * place.size { " " } else { "" };
                words += &marks.text[glyph.text.clone()];
                end = place.right;
            }
        }
        let link = Link { text: one_line(&words), url };
        match self.links.last_mut() {
            // One that runs over the end of a line has a part on each.
            Some(last) if last.url == link.url => {
                last.text = one_line(&format!("{} {}", last.text, link.text))
            }
            _ => self.links.push(link),
        }
        Some(())
    }
}

/// A radio button counts as one.
fn is_check_box(annotation: Node<'_>) -> bool {
    annotation.inherited("FT").name() == b"Btn"
        && annotation.inherited("Ff").integer().unwrap_or(0) & PUSH_BUTTON == 0
}

fn is_checked(annotation: Node<'_>) -> bool {
    let (shown, looks) = (annotation.get("AS"), annotation.get("AP").get("N"));
    let state = shown.or(annotation.inherited("V")).name();
    // The buttons of a group share its value, which names the look of just one.
    !matches!(state, b"" | b"Off")
        && (shown.exists() || !looks.exists() || looks.get(state).exists())
}

fn write_at(marks: &mut Marks, [left, bottom, right, top]: [f32; 4], text: &str) {
    let size = (top - bottom).clamp(1.0, 10.0);
    // A tall field fills from its top.
    let baseline =
        if top - bottom < 3.0 * size { (top + bottom) / 2.0 - 0.35 * size } else { top - size };
    marks.add(text, 0, Direction::of([1.0, 0.0]).place([left, baseline], right - left, size));
}

/// Paints what an annotation shows on the page.
fn paint<'a>(
    painter: &mut Painter<'a, '_>,
    annotation: Node<'a>,
    area: [f32; 4],
    resources: Node<'a>,
) -> Option<()> {
    let ([left, bottom, right, top], looks) = (area, annotation.get("AP").get("N"));
    let form = if looks.is_stream() { looks } else { looks.get(annotation.get("AS").name()) };
    if !form.is_stream() {
        // What a program filled in or typed is left to the viewer to draw.
        let value = match annotation.inherited("FT").name() {
            b"Tx" | b"Ch" => annotation.inherited("V"),
            _ => (annotation.get("Subtype").name() == b"FreeText")
                .then(|| annotation.get("Contents"))?,
        };
        write_at(&mut painter.marks, area, &plain(value.text()?.chars()));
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

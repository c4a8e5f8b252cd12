//! Lines that were set across their font's own direction, one glyph at a time.

use super::line::is_ideographic;
use crate::marks::{Glyph, Place};

const LEAST_GLYPHS: usize = 4;
const DOWNWARDS: i16 = 270;

/// Turns each such line into the frame in which it runs.
pub fn turn(glyphs: &mut [Glyph], text: &str) {
    let is_next = |a: &Glyph, b: &Glyph| {
        let (from, to) = (a.place, b.place);
        let step = (to.baseline - from.baseline) / from.size;
        a.degrees == b.degrees
            && (to.left - from.left).abs() < 0.25 * from.size
            && match a.degrees {
                // Chinese or Japanese down the page. A column of digits is no line.
                0 => {
                    (0.8..1.15).contains(&step)
                        && [a, b]
                            .iter()
                            .all(|glyph| text[glyph.text.clone()].starts_with(is_ideographic))
                }
                // A vertical font across the page.
                DOWNWARDS => (-1.15..-0.1).contains(&step),
                _ => false,
            }
    };
    for stack in glyphs.chunk_by_mut(is_next).filter(|stack| stack.len() >= LEAST_GLYPHS) {
        let (is_down, first) = (stack[0].degrees == 0, stack[0].place);
        let start =
            |place: &Place| if is_down { place.baseline - place.size } else { -place.baseline };
        let (degrees, baseline) = if is_down {
            (DOWNWARDS, -first.left - first.size / 2.0)
        } else {
            (0, first.left + first.size)
        };
        let mut end = None;
        for glyph in stack.iter_mut().rev() {
            let (left, size) = (start(&glyph.place), glyph.place.size);
            let right = end.replace(left).unwrap_or(left + if is_down { size } else { size / 2.0 });
            (glyph.degrees, glyph.place) = (degrees, Place { left, right, baseline, size });
        }
    }
}

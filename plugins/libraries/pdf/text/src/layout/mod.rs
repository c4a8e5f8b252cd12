//! From glyphs with places to text: glyphs make words, words make runs, and runs are put in order.

mod bidi;
mod line;
mod order;
mod runs;
mod stacks;
mod words;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::marks::{Glyph, Marks};
use crate::rules::Rules;

/// A baseline further than this below the one before starts a paragraph, in ems.
const PARAGRAPH: f32 = 1.75;

pub fn text(Marks { mut glyphs, mut text, lines, .. }: Marks) -> String {
    stacks::turn(&mut glyphs, &text);
    let is_right_to_left = bidi::is_mostly_right_to_left(&text);
    let mut by_direction = BTreeMap::<_, Vec<Glyph>>::new();
    for same in glyphs.chunk_by(|a, b| a.degrees == b.degrees) {
        by_direction.entry(same[0].degrees).or_default().extend_from_slice(same);
    }
    // The body comes first, however the page is turned, and then what stands at an angle to it.
    let mut frames: Vec<_> = by_direction.into_values().collect();
    frames.sort_by_key(|glyphs| Reverse(glyphs.len()));

    let mut page = String::new();
    for glyphs in frames {
        let rules = Rules::new(&lines, glyphs[0].degrees);
        let glyphs = words::tidy(glyphs, &mut text);
        let runs = runs::find(words::find(&glyphs, &text));
        let ordered = order::arrange(runs.iter().collect(), &rules, &text, is_right_to_left);
        let mut above = None::<f32>;
        for line in ordered.chunk_by(|a, b| a.place.is_level_with(&b.place)) {
            let place = line[0].place;
            let follows =
                above.is_some_and(|above| place.baseline - above <= PARAGRAPH * place.size);
            page += if page.is_empty() {
                ""
            } else if follows {
                "\n"
            } else {
                "\n\n"
            };
            line::write(&mut page, line, &text, &rules.rows_at(&place), is_right_to_left);
            above = Some(place.baseline);
        }
    }
    if is_nfc(&page) { page } else { page.nfc().collect() }
}

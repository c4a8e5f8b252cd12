//! The text of one line.

use std::iter::repeat_n;

use super::bidi;
use super::runs::Run;
use super::words::{OVERLAP, SPACE, Word, is_same_spot};
use crate::marks::Glyph;
use crate::rules::Side;

/// A wider gap than this is a tab, as between the cells of a table, in ems.
const TAB: f32 = 1.3;
/// Chinese and Japanese are justified by spreading their characters, up to this many ems.
const SPREAD: f32 = 0.6;
const UNKNOWN: &str = "\u{FFFD}";

pub fn is_ideographic(character: char) -> bool {
    matches!(character, '\u{2E80}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{FF00}'..='\u{FFEF}')
}

fn pieces<'a>(
    word: &Word<'a>,
    text: &'a str,
) -> impl DoubleEndedIterator<Item = &'a str> + use<'a> {
    word.glyphs.iter().map(|glyph| &text[glyph.text.clone()])
}

fn gap(left: &Word<'_>, right: &Word<'_>) -> f32 {
    (right.place.left - left.place.right) / left.place.size.max(right.place.size)
}

/// The least gap that is a space, which is more in a line whose letters are spaced out.
fn space(words: &[&Word<'_>], text: &str) -> f32 {
    let is_letter = |word: &Word<'_>| {
        word.glyphs.len() == 1
            && pieces(word, text).all(|piece| piece.starts_with(char::is_alphabetic))
    };
    let between_letters = words
        .windows(2)
        .filter(|pair| !pair[0].is_spaced && is_letter(pair[0]) && is_letter(pair[1]));
    let mut gaps: Vec<_> = between_letters.map(|pair| gap(pair[0], pair[1])).collect();
    gaps.sort_by(f32::total_cmp);
    match gaps.get(gaps.len() / 2) {
        Some(&usual) if gaps.len() >= 3 && gaps.len() * 2 > words.len() && usual < 0.45 => {
            usual.max(0.0) + SPACE
        }
        _ => SPACE,
    }
}

/// The raised or lowered form of a glyph that would otherwise pass for more of the number before it.
fn shifted(number: &Glyph, glyph: &Glyph, text: &str) -> Option<&'static str> {
    const PLAIN: &str = "0123456789+-−–().nikmx";
    const RAISED: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁽⁾·ⁿⁱᵏᵐˣ";
    const LOWERED: &str = "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₍₎.ₙᵢₖₘₓ";
    let characters = |all: &'static str| all.split_inclusive(|_| true);
    let rise = (number.place.baseline - glyph.place.baseline) / number.place.size;
    let is_small = glyph.place.size < 0.9 * number.place.size;
    let forms = match rise {
        0.15.. if is_small || rise > 0.25 => RAISED,
        ..-0.1 if is_small => LOWERED,
        _ => return None,
    };
    let (own, after) = (&text[glyph.text.clone()], &text[glyph.text.end..]);
    // The letters of 2nd are no exponent.
    let starts_a_word = own.starts_with(char::is_alphabetic) && after.starts_with('d');
    characters(forms).nth(characters(PLAIN).position(|plain| plain == own && !starts_a_word)?)
}

/// `rows` has the sides of the ruled cells that the line runs through.
pub fn write(
    page: &mut String,
    runs: &[&Run<'_>],
    text: &str,
    rows: &[Vec<Side>],
    is_right_to_left: bool,
) {
    let mut words: Vec<_> = runs.iter().flat_map(|run| &run.words).collect();
    words.sort_by(|a, b| a.place.left.total_cmp(&b.place.left));
    words.dedup_by(|next, last| {
        is_same_spot(&last.place, &next.place) && pieces(last, text).eq(pieces(next, text))
    });

    let (space, mut line, mut before) = (space(&words, text), Vec::new(), None::<&Word<'_>>);
    // The last glyph of the number that is being written.
    let mut number = None::<&Glyph>;
    for word in words {
        let (start, middle) =
            (line.len(), |word: &Word<'_>| (word.place.left + word.place.right) / 2.0);
        let row = rows
            .iter()
            .find(|sides| (sides[0].at..sides[sides.len() - 1].at).contains(&middle(word)));
        let column = |sides: &[Side], at: f32| {
            sides[sides.partition_point(|side| side.at < at).saturating_sub(1)].column
        };
        let cells_passed = row.map_or(0, |sides| {
            column(sides, middle(word))
                .saturating_sub(column(sides, before.map_or(f32::MIN, middle)))
        });
        if cells_passed > 0 {
            line.extend(repeat_n("\t", cells_passed));
        } else if let Some(before) = before {
            let is_spread = || {
                pieces(before, text)
                    .next_back()
                    .is_some_and(|piece| piece.ends_with(is_ideographic))
                    && pieces(word, text)
                        .next()
                        .is_some_and(|piece| piece.starts_with(is_ideographic))
            };
            match gap(before, word) {
                gap if gap > TAB => line.push("\t"),
                _ if before.is_spaced => line.push(" "),
                gap if gap < -OVERLAP && word.place.width() > -gap.max(-0.5) * word.place.size => {
                    line.push(" ")
                }
                gap if gap >= space && !(gap < SPREAD && is_spread()) => line.push(" "),
                _ => {}
            }
        }
        number.take_if(|_| line.len() > start);
        for (glyph, piece) in word.glyphs.iter().zip(pieces(word, text)) {
            let form = number.and_then(|number| shifted(number, glyph, text));
            line.push(form.unwrap_or(piece));
            let goes_on = piece.ends_with(|last: char| last.is_ascii_digit())
                || (number.is_some() && matches!(piece, "." | ","));
            if form.is_none() {
                number = goes_on.then_some(glyph);
            }
        }
        // A mark that stands over a word is not what the next one follows.
        before = before
            .filter(|before| before.place.right > word.place.right && word.glyphs.len() == 1)
            .or(Some(word));
    }
    line.dedup_by(|next, last| *next == UNKNOWN && *last == UNKNOWN);
    bidi::write(page, &line, is_right_to_left);
}

//! Glyphs that were painted one after another, and touch.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::bidi::is_right_to_left;
use crate::marks::{Glyph, Place};

/// A wider gap than this is a space, in ems. Kerning stays below it, and the tightest spaces above.
pub const SPACE: f32 = 0.12;
/// How far kerning may pull a glyph back into the one before, in ems.
pub const OVERLAP: f32 = 0.45;

#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub glyphs: &'a [Glyph],
    pub place: Place,
    /// Whether a space was painted after it.
    pub is_spaced: bool,
}

/// The combining form of an accent that was painted as a glyph of its own.
fn accent(text: &str) -> Option<char> {
    match text {
        "`" => Some('\u{300}'),
        "^" | "ˆ" => Some('\u{302}'),
        "~" => Some('\u{303}'),
        "ˇ" => Some('\u{30C}'),
        "´" | "¨" | "¯" | "¸" | "˘" | "˙" | "˚" | "˛" | "˜" | "˝" => text.nfkd().last(),
        _ => None,
    }
}

/// `letter` with `mark` on it, if that is an accent and stands over it.
fn accented(letter: &Glyph, mark: &Glyph, text: &mut String) -> Option<Glyph> {
    let (middle, place) = ((mark.place.left + mark.place.right) / 2.0, letter.place);
    let is_over = (place.left..place.right).contains(&middle) && place.is_level_with(&mark.place);
    let accent = is_over.then(|| accent(&text[mark.text.clone()])).flatten()?;
    let base = text[letter.text.clone()].parse().ok().filter(|base: &char| base.is_alphabetic())?;
    let start = text.len();
    text.extend([if base == 'ı' { 'i' } else { base }, accent]);
    Some(Glyph { text: start..text.len(), ..letter.clone() })
}

/// Gives each Hebrew or Arabic vowel mark to the letter that it stands on, so that the two stay
/// together when the line is turned round.
fn point(glyphs: &mut Vec<Glyph>, text: &mut String) {
    const REACH: usize = 6;
    let starts = |glyph: &Glyph, text: &str, is_mark| {
        text[glyph.text.clone()]
            .starts_with(|first| is_right_to_left(first) && is_combining_mark(first) == is_mark)
    };
    for index in 0..glyphs.len() {
        if !starts(&glyphs[index], text, true) {
            continue;
        }
        let mark = glyphs[index].clone();
        // A mark is painted to the right of its origin.
        let x = mark.place.left + (mark.place.width() / 2.0).max(0.12 * mark.place.size);
        let distance =
            |letter: &Glyph| letter.place.gap(&Place { left: x, right: x, ..mark.place });
        let near = index.saturating_sub(REACH)..glyphs.len().min(index + REACH);
        let letter = glyphs[near]
            .iter_mut()
            .filter(|letter| {
                starts(letter, text, false)
                    && (letter.place.baseline - mark.place.baseline).abs() < mark.place.size
            })
            .min_by(|a, b| distance(a).total_cmp(&distance(b)));
        if let Some(letter) = letter {
            let start = text.len();
            text.extend_from_within(letter.text.clone());
            text.extend_from_within(mark.text);
            letter.text = start..text.len();
            glyphs[index].text = 0..0;
        }
    }
    glyphs.retain(|glyph| !glyph.text.is_empty());
}

/// Puts accents on their letters, and drops a glyph that is struck again to look bold.
pub fn tidy(mut glyphs: Vec<Glyph>, text: &mut String) -> Vec<Glyph> {
    if text.contains(is_right_to_left) {
        point(&mut glyphs, text);
    }
    glyphs.dedup_by(|next, last| {
        if next.place.left > last.place.right - 0.05 * last.place.size {
            return false;
        }
        let whole = accented(last, next, text).or_else(|| accented(next, last, text));
        let is_repeat = is_same_spot(&last.place, &next.place)
            && text[last.text.clone()] == text[next.text.clone()];
        whole.map(|whole| *last = whole).is_some() || is_repeat
    });
    glyphs
}

pub fn is_same_spot(a: &Place, b: &Place) -> bool {
    (a.left - b.left).abs() < (0.1 * a.size).min(0.3 * a.width())
        && (a.baseline - b.baseline).abs() < 0.15 * a.size
}

pub fn find<'a>(glyphs: &'a [Glyph], text: &str) -> Vec<Word<'a>> {
    let (mut words, mut start) = (Vec::<Word<'_>>::new(), 0);
    for (index, Glyph { place, text: range, .. }) in glyphs.iter().enumerate() {
        let own = &text[range.clone()];
        let open = words.last_mut().filter(|word| start + word.glyphs.len() == index);
        if own.bytes().all(|byte| byte == b' ') {
            if let Some(word) = open.filter(|_| place.width() > 0.03 * place.size) {
                // Such a script may be painted in either order, so only the gap says where a space is.
                word.is_spaced = !text[glyphs[start].text.clone()].starts_with(is_right_to_left);
            }
            continue;
        }
        let continues = |word: &&mut Word<'_>| {
            let gap = (place.left - word.place.right) / place.size.max(word.place.size);
            let is_mark = || gap.abs() < 1.0 && own.starts_with(is_combining_mark);
            ((-OVERLAP..SPACE).contains(&gap) && place.left >= word.place.left || is_mark())
                && place.is_level_with(&word.place)
        };
        match open.filter(continues) {
            Some(word) => {
                word.glyphs = &glyphs[start..=index];
                word.place.cover(place);
            }
            None => {
                start = index;
                words.push(Word {
                    glyphs: &glyphs[index..=index],
                    place: *place,
                    is_spaced: false,
                });
            }
        }
    }
    words
}

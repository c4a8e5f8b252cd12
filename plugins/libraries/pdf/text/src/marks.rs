//! What painting a page leaves: pieces of text, each with its place.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use crate::rules::Line;

const MAX_GLYPHS: usize = 1_000_000;
const MAX_TEXT_BYTES: usize = 8 << 20;
/// Text within this many degrees of an axis, as on a scan, is taken to lie along it.
const SKEW: f32 = 8.0;

/// A place in the frame of its own text, where `x` runs along the line and `y` down the page.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub left: f32,
    pub right: f32,
    pub baseline: f32,
    /// The em.
    pub size: f32,
}

impl Place {
    pub fn width(&self) -> f32 {
        self.right - self.left
    }

    pub fn top(&self) -> f32 {
        self.baseline - 0.7 * self.size
    }

    pub fn bottom(&self) -> f32 {
        self.baseline + 0.1 * self.size
    }

    /// The room between the two, which is negative where they overlap.
    pub fn gap(&self, other: &Self) -> f32 {
        (other.left - self.right).max(self.left - other.right)
    }

    /// Whether the two are on one line, allowing for superscripts.
    pub fn is_level_with(&self, other: &Self) -> bool {
        let (small, large) = (self.size.min(other.size), self.size.max(other.size));
        (self.baseline - other.baseline).abs() < (0.5 * large).min(small)
    }

    /// Takes in `other`. The baseline is that of the larger type.
    pub fn cover(&mut self, other: &Self) {
        (self.left, self.right) = (self.left.min(other.left), self.right.max(other.right));
        if other.size > self.size * 1.05 && other.size < self.size * 2.0 {
            (self.baseline, self.size) = (other.baseline, other.size);
        }
    }
}

/// The way that a line runs on the page.
#[derive(Clone, Copy)]
pub struct Direction {
    pub degrees: i16,
    sine: f32,
    cosine: f32,
}

impl Direction {
    pub fn of([x, y]: [f32; 2]) -> Self {
        let angle = if y == 0.0 && x > 0.0 { 0.0 } else { y.atan2(x).to_degrees() };
        let axis = (angle / 90.0).round() * 90.0;
        let angle = if (angle - axis).abs() < SKEW { axis } else { angle.round() };
        let (sine, cosine) = if angle == 0.0 { (0.0, 1.0) } else { angle.to_radians().sin_cos() };
        Self { degrees: (angle as i16).rem_euclid(360), sine, cosine }
    }

    /// The place of a glyph that starts at a point of the page.
    pub fn place(self, [x, y]: [f32; 2], width: f32, size: f32) -> Place {
        let left = x * self.cosine + y * self.sine;
        Place { left, right: left + width, baseline: x * self.sine - y * self.cosine, size }
    }
}

#[derive(Clone)]
pub struct Glyph {
    pub place: Place,
    pub degrees: i16,
    /// In [`Marks::text`].
    pub text: Range<usize>,
}

#[derive(Default)]
pub struct Marks {
    pub glyphs: Vec<Glyph>,
    pub text: String,
    /// The straight lines that were drawn, each by its ends.
    pub lines: Vec<Line>,
    /// Whether anything but text was painted.
    pub has_graphics: bool,
    /// Whether a picture covers most of the page.
    pub has_full_picture: bool,
    /// Whether something was lost, to a fault or to a limit.
    pub is_partial: bool,
}

impl Marks {
    pub fn is_full(&self) -> bool {
        self.glyphs.len() >= MAX_GLYPHS || self.text.len() >= MAX_TEXT_BYTES
    }

    pub fn add(&mut self, text: &str, degrees: i16, place: Place) {
        if self.is_full() {
            self.is_partial = true;
        } else if !text.is_empty()
            && (place.left + place.right + place.baseline + place.size).is_finite()
        {
            let start = self.text.len();
            self.text += text;
            self.glyphs.push(Glyph { place, degrees, text: start..self.text.len() });
        }
    }

    pub fn erase_from(&mut self, first: usize) {
        self.text.truncate(self.glyphs.get(first).map_or(usize::MAX, |glyph| glyph.text.start));
        self.glyphs.truncate(first);
    }

    /// Lets `text` stand for the glyphs from `first` on, in their place on the first of their lines.
    pub fn replace(&mut self, first: usize, text: &str) {
        let mut glyphs = self.glyphs.split_off(first.min(self.glyphs.len())).into_iter();
        if let Some(Glyph { mut place, degrees, text: old }) = glyphs.next() {
            let start = place;
            glyphs
                .filter(|glyph| glyph.place.is_level_with(&start))
                .for_each(|glyph| place.cover(&glyph.place));
            self.text.truncate(old.start);
            self.add(&plain(text.chars()), degrees, place);
        }
    }
}

/// Text without the forms that only a typesetter tells apart, such as ligatures.
pub fn plain(characters: impl IntoIterator<Item = char>) -> String {
    let mut text = String::new();
    for character in characters {
        match character {
            // A soft hyphen that is painted is a hyphen.
            '\u{AD}' => text.push('-'),
            '\u{FEFF}' | '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}' => {}
            _ if character.is_whitespace() => text.push(' '),
            _ if character.is_control() => text.push(char::REPLACEMENT_CHARACTER),
            '\u{2E80}'..='\u{2FDF}'
            | '\u{FB00}'..='\u{FDFF}'
            | '\u{FE10}'..='\u{FE19}'
            | '\u{FE30}'..='\u{FEFC}' => {
                text.extend(character.nfkc().skip_while(|&part| part == ' '));
            }
            _ => text.push(character),
        }
    }
    text
}

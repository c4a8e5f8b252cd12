//! Words that stand together on a line: a line of one column, or a cell of a table.

use super::words::Word;
use crate::marks::Place;

/// The widest gap between words that were painted in a row, in ems. Justified lines stay below it.
const IN_A_ROW: f32 = 1.3;
/// The widest between words that were not. The gutter between two columns can be under an em.
const APART: f32 = 0.55;
/// How many runs back to look for a neighbour.
const REACH: usize = 200;

pub struct Run<'a> {
    pub words: Vec<Word<'a>>,
    pub place: Place,
    /// Its rank in the order of painting.
    pub rank: usize,
}

impl<'a> Run<'a> {
    /// Whether it is a number, perhaps with a currency or a unit.
    pub fn is_a_figure(&self, text: &str) -> bool {
        let glyphs = self.words.iter().flat_map(|word| word.glyphs);
        let characters = || glyphs.clone().flat_map(|glyph| text[glyph.text.clone()].chars());
        self.words.len() <= 3
            && characters().any(|it| it.is_ascii_digit())
            && characters().filter(|it| it.is_alphabetic()).count() <= 3
    }

    fn is_within(&self, ems: f32, other: &Place) -> bool {
        self.place.is_level_with(other)
            && self.place.gap(other) < ems * self.place.size.min(other.size)
    }
}

/// In the order of their baselines.
pub fn find(words: Vec<Word<'_>>) -> Vec<Run<'_>> {
    let mut painted = Vec::<Run<'_>>::new();
    for (rank, word) in words.into_iter().enumerate() {
        match painted.last_mut().filter(|run| run.is_within(IN_A_ROW, &word.place)) {
            Some(run) => {
                run.place.cover(&word.place);
                run.words.push(word);
            }
            None => painted.push(Run { words: vec![word], place: word.place, rank }),
        }
    }

    // Along each line too, so that a run's neighbour is among the last few.
    painted.sort_by(|a, b| {
        a.place
            .baseline
            .round()
            .total_cmp(&b.place.baseline.round())
            .then(a.place.left.total_cmp(&b.place.left))
    });
    let mut runs = Vec::<Run<'_>>::new();
    for mut run in painted {
        let recent = runs.iter_mut().rev().take(REACH);
        let mut level = recent
            .take_while(|other| run.place.baseline - other.place.baseline < 2.0 * run.place.size);
        match level.find(|other| other.is_within(APART, &run.place)) {
            Some(other) => {
                other.place.cover(&run.place);
                other.words.append(&mut run.words);
                other.rank = other.rank.min(run.rank);
            }
            None => runs.push(run),
        }
    }
    runs
}

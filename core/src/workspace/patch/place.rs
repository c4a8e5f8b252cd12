//! Finds where a hunk belongs. Where two places would do and nothing tells them apart, it refuses.

use std::cell::OnceCell;
use std::ops::Range;

use turnbox_gate::{Result, clipped, fail};

use super::hunk::Hunk;
use super::index::{AnchorIndex, LineIndex, NORMALISERS, blocks};
use crate::workspace::nearest::nearest;

/// How many places are looked for, and named in an error.
const MAX_PLACES: usize = 20;

pub(super) struct Haystack<'a> {
    name: &'a str,
    text: &'a str,
    lines: &'a [&'a str],
    hunks: &'a [Hunk],
    indexes: [OnceCell<LineIndex<'a>>; NORMALISERS.len()],
    anchors: OnceCell<Option<AnchorIndex>>,
    blocks: OnceCell<Vec<Range<usize>>>,
    /// Where the last hunk started, and how far that was from where it said.
    previous: Option<usize>,
    drift: isize,
}

impl<'a> Haystack<'a> {
    pub fn new(name: &'a str, text: &'a str, lines: &'a [&'a str], hunks: &'a [Hunk]) -> Self {
        let (indexes, anchors, blocks) = Default::default();
        Self { name, text, lines, hunks, indexes, anchors, blocks, previous: None, drift: 0 }
    }

    /// The index of the line at which the hunk's old lines start.
    pub fn place(&mut self, hunk: &Hunk, number: usize) -> Result<usize> {
        let name = self.name;
        let scopes = self.scopes(hunk, number)?;
        let places = match hunk.old_lines().count() {
            0 => self.insertion_places(hunk, &scopes),
            height => self.under_heading(hunk, self.places(hunk, height, &scopes))?,
        };
        match places[..] {
            [only] => {
                self.drift =
                    hunk.stated_index().map_or(0, |stated| only.wrapping_sub(stated) as isize);
                self.previous = Some(only);
                Ok(only)
            }
            [] => {
                hunk.unmarked_end.clone().map_or(Ok(()), Err)?;
                let wanted =
                    hunk.old_lines().map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n");
                let near = nearest(self.text, &wanted);
                fail!(
                    Conflict,
                    "Hunk {number} does not match {name}.{near} Read the file again, and redo the hunk with its exact lines. Nothing was changed."
                )
            }
            _ => {
                let numbers = places.iter().map(|place| (place + 1).to_string());
                let lines = numbers.collect::<Vec<_>>().join(", ");
                fail!(
                    Conflict,
                    "Hunk {number} fits {name} in several places (lines {lines}). Add context lines, its right line number, or an `@@` anchor. Nothing was changed."
                )
            }
        }
    }

    /// Whether the hunk's old lines are anywhere at all.
    pub fn has(&self, hunk: &Hunk) -> bool {
        !self.everywhere(hunk).is_empty()
    }

    fn everywhere(&self, hunk: &Hunk) -> Vec<usize> {
        let found = self.under(NORMALISERS.len() - 1, hunk);
        found.map_or(Vec::new(), |(file, wanted)| file.find(&wanted, 0).take(MAX_PLACES).collect())
    }

    /// The file and the hunk's old lines under one lenience, if the file has each of those lines.
    fn under(&self, normaliser: usize, hunk: &Hunk) -> Option<(&LineIndex<'a>, Vec<usize>)> {
        let file = self.indexes[normaliser]
            .get_or_init(|| LineIndex::new(self.lines, NORMALISERS[normaliser]));
        Some((file, file.ids(hunk.old_lines().map(|line| line.text.as_str()))?))
    }

    /// A heading picks among places. One that the line number contradicts leaves it in doubt.
    fn under_heading(&self, hunk: &Hunk, places: Vec<usize>) -> Result<Vec<usize>> {
        let Some(heading) = &hunk.heading else { return Ok(places) };
        let heads = self.lines_like(heading)?;
        let blocks: Vec<_> = heads.iter().take(MAX_PLACES).map(|&head| self.block(head)).collect();
        let Some(first) = blocks.first() else { return Ok(places) };
        let height = hunk.old_lines().count();
        let inside = |mut places: Vec<usize>| {
            places.retain(|&line| {
                blocks.iter().any(|block| line < block.end && line + height > block.start)
            });
            places
        };
        Ok(match (&places[..], inside(places.clone())) {
            (&[only], _) if only + height <= first.start => {
                [places, inside(self.everywhere(hunk))].concat()
            }
            ([_, _, ..], picked) if !picked.is_empty() => picked,
            _ => places,
        })
    }

    /// Where the header says, and where it says allowing for how far off the last hunk was.
    fn stated(&self, hunk: &Hunk) -> Vec<usize> {
        let stated = hunk.stated_index();
        let mut both: Vec<_> =
            [stated, stated.and_then(|line| line.checked_add_signed(self.drift))]
                .into_iter()
                .flatten()
                .collect();
        both.dedup();
        both
    }

    fn insertion_places(&self, hunk: &Hunk, scopes: &[Range<usize>]) -> Vec<usize> {
        let end = self.lines.len();
        match self.stated(hunk).pop() {
            _ if hunk.is_at_end || end == 0 => vec![end],
            _ if !scopes.is_empty() => scopes.iter().map(|scope| scope.start + 1).collect(),
            Some(line) => Vec::from_iter((line <= end).then_some(line)),
            None => vec![end],
        }
    }

    fn places(&self, hunk: &Hunk, height: usize, scopes: &[Range<usize>]) -> Vec<usize> {
        let first_found = |find: &dyn Fn(&LineIndex<'_>, &[usize]) -> Vec<usize>| {
            let each = (0..NORMALISERS.len()).filter_map(|normaliser| self.under(normaliser, hunk));
            each.map(|(file, wanted)| find(file, &wanted)).find(|places| !places.is_empty())
        };
        let among = |lines: Vec<usize>| {
            // Or else each lenience would index the file for nothing.
            lines.first()?;
            first_found(&|file, wanted| {
                lines.iter().copied().filter(|&line| file.has_at(wanted, line)).collect()
            })
        };
        let from = |line: usize| {
            first_found(&|file, wanted| file.find(wanted, line).take(MAX_PLACES).collect())
        };

        let at_end = Vec::from_iter(self.lines.len().checked_sub(height));
        if hunk.is_at_end {
            return among(at_end).unwrap_or_default();
        }
        if !scopes.is_empty() {
            // Inside the anchor's block it must be alone, and its context may start above the anchor.
            // Past a block it must be alone too. After a line that heads none, the first is meant.
            let after = |file: &LineIndex<'_>, wanted: &[usize], scope: &Range<usize>| {
                let found =
                    file.find(wanted, (scope.start + 1).saturating_sub(height)).take(MAX_PLACES);
                let (inside, mut past): (Vec<_>, Vec<_>) =
                    found.partition(|&line| line < scope.end);
                let heads_a_block =
                    self.lines[scope.clone()].iter().skip(1).any(|line| !line.trim().is_empty());
                past.truncate(if heads_a_block { MAX_PLACES } else { 1 });
                if inside.is_empty() { past } else { inside }
            };
            let each = |file: &LineIndex<'_>, wanted: &[usize]| {
                let mut places: Vec<_> =
                    scopes.iter().flat_map(|scope| after(file, wanted, scope)).collect();
                places.sort_unstable();
                places.dedup();
                places
            };
            return first_found(&each).unwrap_or_default();
        }
        let says_it_ends_the_file = hunk.old_lines().any(|line| line.lacks_newline);
        let by_hint = among(if says_it_ends_the_file { at_end } else { self.stated(hunk) });
        // Hunks come in order, but one that fits nowhere further on may have been written late.
        by_hint.or_else(|| from(self.previous? + 1)).or_else(|| from(0)).unwrap_or_default()
    }

    /// For each line that the hunk's anchors could lead to, the block that it heads.
    fn scopes(&self, hunk: &Hunk, number: usize) -> Result<Vec<Range<usize>>> {
        let mut heads: Option<Vec<usize>> = None;
        for anchor in &hunk.anchors {
            let found = self.lines_like(anchor)?;
            let next = match heads {
                None => {
                    let is_ahead = |line: &usize| {
                        self.previous.is_none_or(|previous| self.block(*line).end > previous)
                    };
                    let ahead: Vec<_> =
                        found.iter().copied().filter(is_ahead).take(MAX_PLACES).collect();
                    if ahead.is_empty() {
                        found.iter().copied().take(MAX_PLACES).collect()
                    } else {
                        ahead
                    }
                }
                Some(outer) => outer
                    .iter()
                    .filter_map(|head| found.get(found.partition_point(|line| line <= head)))
                    .copied()
                    .collect(),
            };
            if next.is_empty() {
                let (name, near) = (self.name, nearest(self.text, anchor));
                fail!(
                    Conflict,
                    "The anchor of hunk {number}, `{}`, is not in {name}.{near} Copy a line of the file after `@@`. Nothing was changed.",
                    clipped(anchor, 100)
                );
            }
            heads = Some(next);
        }
        Ok(heads.into_iter().flatten().map(|head| self.block(head)).collect())
    }

    fn lines_like(&self, anchor: &str) -> Result<&[usize]> {
        let all = self.hunks.iter().flat_map(|hunk| hunk.anchors.iter().chain(&hunk.heading));
        match self.anchors.get_or_init(|| AnchorIndex::new(self.lines, all.map(String::as_str))) {
            Some(index) => Ok(index.lines_like(anchor)),
            None => fail!(
                TooLarge,
                "The text after this patch's `@@` marks occurs too often in {}. Copy whole lines there. Nothing was changed.",
                self.name
            ),
        }
    }

    fn block(&self, head: usize) -> Range<usize> {
        self.blocks.get_or_init(|| blocks(self.lines))[head].clone()
    }
}

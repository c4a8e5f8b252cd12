//! Finds where a hunk belongs. Where two places would do and nothing tells them apart, it refuses.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;

use super::hunk::Hunk;
use crate::error::{Result, fail};
use crate::text::clipped;
use crate::workspace::edit::nearest;

/// How many places are looked for, and named in an error.
const MAX_PLACES: usize = 20;

/// Ways to compare lines, strictest first. Indentation always counts: were it wrong in the context,
/// it would be wrong in the added lines too.
const LENIENCES: [fn(&str) -> Cow<'_, str>; 3] = [
    |line| line.trim_end_matches(['\r', '\n']).trim_start_matches('\u{feff}').into(),
    |line| line.trim_end().trim_start_matches('\u{feff}').into(),
    |line| line.trim_end().trim_start_matches('\u{feff}').chars().map(typed).collect(),
];

/// The character that is typed in place of a typographic one. All quotes count as the same.
fn typed(character: char) -> char {
    match character {
        '"' | '\u{2018}'..='\u{201f}' => '\'',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{a0}' | '\u{2002}'..='\u{200a}' | '\u{202f}' | '\u{3000}' => ' ',
        other => other,
    }
}

/// A file's lines under one lenience, each after a line feed, so that a run of them is a substring.
struct Joined {
    text: String,
    /// The offset of the line feed before each line.
    starts: Vec<usize>,
}

impl Joined {
    fn new<'l>(lines: impl Iterator<Item = &'l str>, lenience: usize) -> Self {
        let mut joined = Self { text: String::new(), starts: Vec::new() };
        for line in lines {
            joined.starts.push(joined.text.len());
            joined.text.extend(["\n", &LENIENCES[lenience](line)]);
        }
        joined.text.push('\n');
        joined
    }

    fn has_at(&self, wanted: &Self, line: usize) -> bool {
        self.starts.get(line).is_some_and(|&start| self.text[start..].starts_with(&wanted.text))
    }

    /// The lines from `from` on at which `wanted` starts.
    fn find<'a>(&'a self, wanted: &'a Self, from: usize) -> impl Iterator<Item = usize> + 'a {
        let next = move |from: usize| {
            let start = *self.starts.get(from)?;
            let found = start + self.text[start..].find(&wanted.text)?;
            self.starts.binary_search(&found).ok()
        };
        std::iter::successors(next(from), move |&line| next(line + 1))
    }
}

pub(super) struct Haystack<'a> {
    name: &'a str,
    text: &'a str,
    lines: &'a [&'a str],
    joined: [OnceCell<Joined>; LENIENCES.len()],
    /// Where the last hunk started, and how far that was from where it said.
    previous: Option<usize>,
    drift: isize,
}

impl<'a> Haystack<'a> {
    pub fn new(name: &'a str, text: &'a str, lines: &'a [&'a str]) -> Self {
        Self { name, text, lines, joined: Default::default(), previous: None, drift: 0 }
    }

    /// The index of the line at which the hunk's old lines start.
    pub fn place(&mut self, hunk: &Hunk, number: usize) -> Result<usize> {
        let name = self.name;
        let scopes = self.scopes(hunk, number)?;
        let places = match hunk.old_lines().count() {
            0 => self.insertion_places(hunk, &scopes),
            height => self.under_heading(hunk, self.places(hunk, height, &scopes)),
        };
        match places[..] {
            [only] => {
                self.drift =
                    hunk.stated_index().map_or(0, |stated| only.wrapping_sub(stated) as isize);
                self.previous = Some(only);
                Ok(only)
            }
            [] => {
                let wanted =
                    hunk.old_lines().map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n");
                let near = nearest(self.text, &wanted);
                fail!(
                    Conflict,
                    "Hunk {number} does not match {name}.{near} Read the file again, and redo the hunk with its exact lines. Nothing was changed."
                )
            }
            _ => {
                let lines = places
                    .iter()
                    .map(|place| (place + 1).to_string())
                    .collect::<Vec<_>>()
                    .join(", ");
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
        let lenience = LENIENCES.len() - 1;
        let file =
            self.joined[lenience].get_or_init(|| Joined::new(self.lines.iter().copied(), lenience));
        let wanted = Joined::new(hunk.old_lines().map(|line| line.text.as_str()), lenience);
        file.find(&wanted, 0).take(MAX_PLACES).collect()
    }

    /// A heading picks among places. One that the line number contradicts leaves it in doubt.
    fn under_heading(&self, hunk: &Hunk, places: Vec<usize>) -> Vec<usize> {
        let heads =
            hunk.heading.as_deref().map(|heading| self.lines_like(heading)).unwrap_or_default();
        let blocks: Vec<_> =
            heads.into_iter().take(MAX_PLACES).map(|head| self.block(head)).collect();
        let Some(first) = blocks.first() else { return places };
        let height = hunk.old_lines().count();
        let inside = |mut places: Vec<usize>| {
            places.retain(|&line| {
                blocks.iter().any(|block| line < block.end && line + height > block.start)
            });
            places
        };
        match (&places[..], inside(places.clone())) {
            (&[only], _) if only + height <= first.start => {
                [places, inside(self.everywhere(hunk))].concat()
            }
            ([_, _, ..], picked) if !picked.is_empty() => picked,
            _ => places,
        }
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
        let under = |lenience: usize| {
            let file = self.joined[lenience]
                .get_or_init(|| Joined::new(self.lines.iter().copied(), lenience));
            (file, Joined::new(hunk.old_lines().map(|line| line.text.as_str()), lenience))
        };
        let first_found = |find: &dyn Fn(&Joined, &Joined) -> Vec<usize>| {
            let mut each =
                (0..LENIENCES.len()).map(under).map(|(file, wanted)| find(file, &wanted));
            each.find(|places| !places.is_empty())
        };
        let among = |lines: Vec<usize>| {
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
            let after = |file: &Joined, wanted: &Joined, scope: &Range<usize>| {
                let found =
                    file.find(wanted, (scope.start + 1).saturating_sub(height)).take(MAX_PLACES);
                let (inside, mut past): (Vec<_>, Vec<_>) =
                    found.partition(|&line| line < scope.end);
                let heads_a_block =
                    self.lines[scope.clone()].iter().skip(1).any(|line| !line.trim().is_empty());
                past.truncate(if heads_a_block { MAX_PLACES } else { 1 });
                if inside.is_empty() { past } else { inside }
            };
            let each = |file: &Joined, wanted: &Joined| {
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
            let found = self.lines_like(anchor);
            let next = match heads {
                None => {
                    let is_ahead = |line: &usize| {
                        self.previous.is_none_or(|previous| self.block(*line).end > previous)
                    };
                    let ahead: Vec<_> =
                        found.iter().copied().filter(is_ahead).take(MAX_PLACES).collect();
                    if ahead.is_empty() {
                        found.into_iter().take(MAX_PLACES).collect()
                    } else {
                        ahead
                    }
                }
                Some(outer) => outer
                    .iter()
                    .filter_map(|head| found.iter().copied().find(|line| line > head))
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

    /// The lines that are `anchor`; or failing that, those that have it in them.
    fn lines_like(&self, anchor: &str) -> Vec<usize> {
        let loosest = LENIENCES[LENIENCES.len() - 1];
        let anchor = loosest(anchor.trim());
        let having =
            (0..self.lines.len()).filter(|&line| loosest(self.lines[line]).contains(&*anchor));
        let (same, containing): (Vec<_>, Vec<_>) =
            having.partition(|&line| loosest(self.lines[line].trim()) == anchor);
        if same.is_empty() { containing } else { same }
    }

    /// A line, and those after it that are indented further.
    fn block(&self, head: usize) -> Range<usize> {
        let indent = |line: &str| line.len() - line.trim_start().len();
        let is_inside =
            |line: &&&str| line.trim().is_empty() || indent(line) > indent(self.lines[head]);
        head..head + 1 + self.lines[head + 1..].iter().take_while(is_inside).count()
    }
}

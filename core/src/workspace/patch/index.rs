//! Indexes of a file's lines, so that placing a hunk does not read the file again.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use aho_corasick::AhoCorasick;

/// The most times that a patch's anchors and headings may occur as parts of a file's lines.
const MAX_PARTIAL_MATCHES: usize = 4_000_000;

/// Gives the form in which a line is compared.
pub(super) type Normaliser = fn(&str) -> Cow<'_, str>;

/// Strictest first. Indentation always counts: were it wrong in the context, it would be wrong in
/// the added lines too.
pub(super) const NORMALISERS: [Normaliser; 3] = [
    |line| line.trim_end_matches(['\r', '\n']).trim_start_matches('\u{feff}').into(),
    |line| line.trim_end().trim_start_matches('\u{feff}').into(),
    loosest,
];

fn loosest(line: &str) -> Cow<'_, str> {
    let line = line.trim_end().trim_start_matches('\u{feff}');
    if line.chars().all(|character| typed(character) == character) {
        return line.into();
    }
    line.chars().map(typed).collect()
}

/// The character that is typed in place of a typographic one. All quotes count as the same.
fn typed(character: char) -> char {
    match character {
        '\'' | '\u{2018}'..='\u{201f}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{a0}' | '\u{2002}'..='\u{200a}' | '\u{202f}' | '\u{3000}' => ' ',
        other => other,
    }
}

/// A file's lines under one lenience. Lines that compare equal share an id.
pub(super) struct LineIndex<'a> {
    normaliser: Normaliser,
    ids: HashMap<Cow<'a, str>, usize>,
    /// The id of each line.
    lines: Vec<usize>,
    /// The lines that have each id.
    places: Vec<Vec<usize>>,
}

impl<'a> LineIndex<'a> {
    pub fn new(lines: &[&'a str], normaliser: Normaliser) -> Self {
        let ids = HashMap::with_capacity(lines.len());
        let mut index = Self { normaliser, ids, lines: Vec::new(), places: Vec::new() };
        for (number, line) in lines.iter().enumerate() {
            let id = *index.ids.entry(normaliser(line)).or_insert(index.places.len());
            if id == index.places.len() {
                index.places.push(Vec::new());
            }
            index.places[id].push(number);
            index.lines.push(id);
        }
        index
    }

    /// The ids of these lines; none if the file lacks one of them.
    pub fn ids<'l>(&self, lines: impl Iterator<Item = &'l str>) -> Option<Vec<usize>> {
        lines.map(|line| self.ids.get(&*(self.normaliser)(line)).copied()).collect()
    }

    pub fn has_at(&self, wanted: &[usize], line: usize) -> bool {
        self.lines.get(line..).is_some_and(|rest| rest.starts_with(wanted))
    }

    /// The lines from `from` on at which `wanted` starts. Only its rarest line is looked up.
    pub fn find(&self, wanted: &[usize], from: usize) -> impl Iterator<Item = usize> {
        let each = wanted.iter().map(|&id| &self.places[id][..]).enumerate();
        let (offset, places) = each.min_by_key(|(_, places)| places.len()).unwrap_or_default();
        let ahead = &places[places.partition_point(|&line| line < from + offset)..];
        ahead.iter().map(move |line| line - offset).filter(|&line| self.has_at(wanted, line))
    }
}

/// Where a file has each of a patch's anchors and headings.
pub(super) struct AnchorIndex(HashMap<String, Vec<usize>>);

impl AnchorIndex {
    /// None if they occur too often to be of use.
    pub fn new<'l>(lines: &[&str], anchors: impl Iterator<Item = &'l str>) -> Option<Self> {
        let mut found: HashMap<_, _> =
            anchors.map(|anchor| (loosest(anchor.trim()).into_owned(), Vec::new())).collect();
        for (number, line) in lines.iter().enumerate() {
            if let Some(same) = found.get_mut(&*loosest(line.trim())) {
                same.push(number);
            }
        }
        let (parts, mut having): (Vec<_>, Vec<_>) =
            found.iter_mut().filter(|(_, same)| same.is_empty()).unzip();
        if !parts.is_empty() {
            let (searcher, mut left) = (AhoCorasick::new(parts).ok()?, MAX_PARTIAL_MATCHES);
            for (number, line) in lines.iter().enumerate() {
                for part in searcher.find_overlapping_iter(&*loosest(line)) {
                    left = left.checked_sub(1)?;
                    let lines = &mut having[part.pattern().as_usize()];
                    if lines.last() != Some(&number) {
                        lines.push(number);
                    }
                }
            }
        }
        Some(Self(found))
    }

    /// The lines that are `anchor`; or failing that, those that have it in them.
    pub fn lines_like(&self, anchor: &str) -> &[usize] {
        self.0.get(&*loosest(anchor.trim())).map_or(&[], Vec::as_slice)
    }
}

/// For each line, the block that it heads: itself, and those after it that are indented further.
pub(super) fn blocks(lines: &[&str]) -> Vec<Range<usize>> {
    let indent = |line: usize| lines[line].len() - lines[line].trim_start().len();
    let mut blocks: Vec<_> = (0..lines.len()).map(|head| head..lines.len()).collect();
    let mut open: Vec<usize> = Vec::new();
    for line in (0..lines.len()).filter(|&line| !lines[line].trim().is_empty()) {
        while let Some(head) = open.pop_if(|head| indent(*head) >= indent(line)) {
            blocks[head].end = line;
        }
        open.push(line);
    }
    blocks
}

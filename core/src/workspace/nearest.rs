//! The lines of a file that are most like some text which it does not have.

use std::cmp::Reverse;
use std::collections::VecDeque;

use turnbox_gate::clipped;

use crate::text::{differences, skeleton};

/// How many of the wanted lines are looked for, the longest first.
const MAX_PROBES: usize = 4;
const MAX_PROBE_BYTES: usize = 400;
const MAX_QUOTED_LINES: usize = 20;
const MAX_QUOTED_BYTES: usize = 1500;
const LEAST_LIKENESS: f32 = 0.4;

/// One of the wanted lines.
struct Probe {
    /// How far below the first it is.
    offset: usize,
    text: String,
    /// How often it has each pair of bytes.
    pairs: Vec<u8>,
}

fn pairs(text: &str) -> impl Iterator<Item = usize> {
    text.as_bytes().windows(2).map(|pair| usize::from(pair[0]) << 8 | usize::from(pair[1]))
}

impl Probe {
    fn new(offset: usize, mut text: String) -> Self {
        text.truncate(text.floor_char_boundary(MAX_PROBE_BYTES));
        let mut counts = vec![0_u8; 1 << 16];
        pairs(&text).for_each(|pair| counts[pair] = counts[pair].saturating_add(1));
        Self { offset, text, pairs: counts }
    }

    /// Dice's coefficient, or more than 1 for a line that has all of the text.
    fn likeness(&mut self, line: &str, used: &mut Vec<usize>) -> f32 {
        for pair in pairs(line) {
            if self.pairs[pair] > 0 {
                self.pairs[pair] -= 1;
                used.push(pair);
            }
        }
        let shared = used.len();
        used.drain(..).for_each(|pair| self.pairs[pair] += 1);
        let has_all = shared + 1 >= self.text.len() && line.contains(&self.text);
        let both = (self.text.len() + line.len()).saturating_sub(2).max(1);
        (2 * shared) as f32 / both as f32 + f32::from(has_all)
    }
}

/// The index of the line at which the likest passage starts.
fn likest(text: &str, wanted: &str) -> Option<usize> {
    let mut telling: Vec<_> = wanted.lines().take(1000).map(skeleton).enumerate().collect();
    telling.retain(|(_, line)| !line.is_empty());
    telling.sort_by_key(|(_, line)| Reverse(line.len()));
    let each = telling.into_iter().take(MAX_PROBES);
    let mut probes: Vec<_> = each.map(|(offset, line)| Probe::new(offset, line)).collect();
    let height = probes.iter().map(|probe| probe.offset + 1).max()?;

    // The scores so far of the passages that start at this line and at those just above it.
    let (mut open, mut used) = (VecDeque::from(vec![0.0; height]), Vec::new());
    let (mut best, mut start) = (LEAST_LIKENESS * probes.len() as f32, None);
    let lines = text.lines().chain(std::iter::repeat_n("", height - 1));
    for (index, line) in lines.map(skeleton).enumerate() {
        for probe in &mut probes {
            open[probe.offset] += probe.likeness(&line, &mut used);
        }
        let score = open.pop_back().unwrap_or_default();
        open.push_front(0.0);
        if score > best && index + 1 >= height {
            (best, start) = (score, Some(index + 1 - height));
        }
    }
    start
}

/// Sentences that quote the lines of `text` most like `wanted`, or nothing if none is near.
pub(super) fn nearest(text: &str, wanted: &str) -> String {
    let Some(start) = likest(text, wanted) else { return String::new() };
    let lines: Vec<_> = text.lines().skip(start).take(wanted.lines().count()).collect();
    let unmatched = lines.iter().zip(wanted.lines()).find(|(line, own)| !line.contains(own));
    let odd = unmatched.map(|(line, own)| differences(&clipped(line, 4096), &clipped(own, 4096)));
    let quoted = lines[..lines.len().min(MAX_QUOTED_LINES)].join("\n");
    let (quoted, odd) = (clipped(&quoted, MAX_QUOTED_BYTES), odd.unwrap_or_default());
    format!(" The nearest text is at line {}:\n{quoted}\n{odd}", start + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_look_alike_is_found_far_down_among_similar_lines() {
        let line = |number| format!("item {number} costs 10\u{a0}EUR\u{200b}\n");
        let text: String = (1..=60_000).map(line).collect();
        let hint = nearest(&text, "item 59000 costs 10 EUR");
        assert!(hint.contains("line 59000:"), "{hint}");
        assert!(hint.contains("That has U+00A0 (a no-break space), U+200B"), "{hint}");
    }

    #[test]
    fn a_passage_is_placed_by_all_of_its_lines() {
        let text = "fn a() {\n  run(1);\n}\nfn b() {\n  run(1);\n}\n";
        let hint = nearest(text, "fn b() {\n  run(\u{2212}1);");
        assert!(hint.contains("line 4:") && hint.contains("Yours has U+2212"), "{hint}");
    }

    #[test]
    fn nothing_is_quoted_if_nothing_is_near() {
        assert_eq!(nearest("one\ntwo\n", "something else entirely"), "");
    }
}

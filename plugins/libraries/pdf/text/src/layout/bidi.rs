//! Right-to-left scripts, from the order in which they stand to the order in which they are read.

use unicode_bidi::{BidiClass, BidiInfo, Level, bidi_class};

const BRACKETS: [[&str; 2]; 4] = [["(", ")"], ["[", "]"], ["{", "}"], ["«", "»"]];

pub fn is_right_to_left(character: char) -> bool {
    matches!(character, '\u{590}'..='\u{8FF}')
}

/// Whether it has a right-to-left letter for every `others` of the other direction.
fn leans_left(text: &str, others: usize) -> bool {
    let leftwards = text.chars().filter(|&character| is_right_to_left(character)).count();
    leftwards > 0
        && leftwards * others
            >= text.chars().filter(|&character| bidi_class(character) == BidiClass::L).count()
}

pub fn is_mostly_right_to_left(text: &str) -> bool {
    leans_left(text, 1)
}

/// Writes a line's pieces, which are given from left to right. A ligature is one piece, and is in
/// logical order already. Each cell of a row has a direction of its own.
pub fn write(page: &mut String, pieces: &[&str], page_is_right_to_left: bool) {
    if !pieces.iter().any(|piece| piece.starts_with(is_right_to_left)) {
        return page.extend(pieces.iter().copied());
    }
    let others = if page_is_right_to_left { 3 } else { 1 };
    let mut cells: Vec<_> =
        pieces.split(|piece| *piece == "\t").map(|cell| in_logical_order(cell, others)).collect();
    if leans_left(&pieces.concat(), others) {
        cells.reverse();
    }
    *page += &cells.join("\t");
}

/// The bidirectional algorithm, run on what it produced, all but undoes itself.
fn in_logical_order(pieces: &[&str], others: usize) -> String {
    let stand_ins: String =
        pieces.iter().map(|piece| piece.chars().next().unwrap_or(' ')).collect();
    let is_leftwards = leans_left(&stand_ins, others);
    let info =
        BidiInfo::new(&stand_ins, Some(if is_leftwards { Level::rtl() } else { Level::ltr() }));
    let levels: Vec<_> = stand_ins.char_indices().map(|(at, _)| info.levels[at]).collect();
    let mut line: Vec<_> = BidiInfo::reorder_visual(&levels)
        .into_iter()
        .map(|index| (pieces[index], levels[index].is_rtl()))
        .collect();

    // Some fonts map a mirrored bracket to its shape, and some to its meaning.
    for [open, close] in BRACKETS {
        let mut mirrored: Vec<_> = line
            .iter_mut()
            .filter(|(piece, is_turned)| *is_turned && [open, close].contains(piece))
            .collect();
        if matches!(&mirrored[..], [(first, _), .., (last, _)] if (*first, *last) == (close, open))
        {
            mirrored
                .iter_mut()
                .for_each(|(piece, _)| *piece = if *piece == open { close } else { open });
        }
    }
    line.into_iter().map(|(piece, _)| piece).collect()
}

//! Right-to-left scripts, from the order in which they stand to the order in which they are read.

use unicode_bidi::{BidiClass, BidiInfo, Level, bidi_class};

const BRACKETS: [[char; 2]; 3] = [['(', ')'], ['[', ']'], ['{', '}']];

pub fn is_right_to_left(character: char) -> bool {
    matches!(character, '\u{590}'..='\u{8FF}')
}

pub fn is_mostly_right_to_left(text: &str) -> bool {
    let leftwards = text.chars().filter(|&character| is_right_to_left(character)).count();
    leftwards > 0
        && leftwards
            >= text.chars().filter(|&character| bidi_class(character) == BidiClass::L).count()
}

/// Writes a line's pieces, which are given from left to right. A ligature is one piece, and is in
/// logical order already.
pub fn write(page: &mut String, pieces: &[&str], page_is_right_to_left: bool) {
    if !pieces.iter().any(|piece| piece.starts_with(is_right_to_left)) {
        return page.extend(pieces.iter().copied());
    }
    // The bidirectional algorithm, run on what it produced, all but undoes itself.
    let stand_ins: String =
        pieces.iter().map(|piece| piece.chars().next().unwrap_or(' ')).collect();
    let level = if page_is_right_to_left || is_mostly_right_to_left(&stand_ins) {
        Level::rtl()
    } else {
        Level::ltr()
    };
    let info = BidiInfo::new(&stand_ins, Some(level));
    let levels: Vec<_> = stand_ins.char_indices().map(|(at, _)| info.levels[at]).collect();
    let mut line: String =
        BidiInfo::reorder_visual(&levels).into_iter().map(|index| pieces[index]).collect();

    // Some fonts map a mirrored bracket to its shape, and some to its meaning.
    for pair @ [open, close] in BRACKETS {
        if line.find(close).zip(line.find(open)).is_some_and(|(closed, opened)| closed < opened)
            && line.rfind(pair) == line.rfind(open)
        {
            line = line
                .chars()
                .map(|found| {
                    if found == open {
                        close
                    } else if found == close {
                        open
                    } else {
                        found
                    }
                })
                .collect();
        }
    }
    *page += &line;
}

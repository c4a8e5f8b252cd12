//! The wrapping around a script: a byte order mark, a Markdown fence, a `#!` line.

use std::borrow::Cow;
use std::ops::Range;

/// Gives `source` with its wrapping turned to spaces, so that every offset still holds.
pub fn unwrap(source: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(source);
    if source.starts_with('\u{feff}') {
        blank(&mut text, 0..'\u{feff}'.len_utf8());
    }
    if let Some((opening, closing)) = fence(&text) {
        blank(&mut text, opening);
        blank(&mut text, closing);
    }
    let line = first_line(&text);
    if text[line.clone()].starts_with("#!") {
        blank(&mut text, line);
    }
    text
}

fn blank(text: &mut Cow<'_, str>, range: Range<usize>) {
    let spaces = " ".repeat(range.len());
    text.to_mut().replace_range(range, &spaces);
}

/// The first line that is not blank, from its first visible character.
fn first_line(text: &str) -> Range<usize> {
    let rest = text.trim_start();
    let start = text.len() - rest.len();
    start..start + rest.find(['\r', '\n']).unwrap_or(rest.len())
}

/// The opening line and the closing marks of a fence around the whole text. As in Markdown, a
/// fence that is never closed runs to the end.
fn fence(text: &str) -> Option<(Range<usize>, Range<usize>)> {
    let opening = first_line(text);
    let line = &text[opening.clone()];
    let mark = ['`', '~'].into_iter().find(|&mark| line.starts_with(mark))?;
    let language = line.trim_start_matches(mark);
    let marks = &line[..line.len() - language.len()];
    if marks.len() < 3 || language.contains(mark) {
        return None;
    }
    let body = text[opening.end..].trim_end();
    let end = opening.end + body.len();
    let before = body.trim_end_matches(mark);
    let closing = match body.strip_suffix(marks) {
        // What follows a closing line is prose.
        None => {
            let is_closing = |at: &usize| {
                body[at + 1 + marks.len()..]
                    .trim_start_matches([' ', '\t'])
                    .starts_with(['\r', '\n'])
            };
            let lines =
                body.match_indices(&format!("\n{marks}")).map(|(at, _)| at).collect::<Vec<_>>();
            lines.into_iter().find(is_closing).map_or(end, |at| opening.end + at + 1)..end
        }
        Some(_) if before.trim_end_matches([' ', '\t']).ends_with(['\r', '\n']) => {
            opening.end + before.len()..end
        }
        // The code runs up to the fence, and may itself end with a template's backtick.
        Some(_) => end - marks.len()..end,
    };
    Some((opening, closing))
}

//! Reads the `*** Begin Patch` format.

use turnbox_gate::Result;

use super::hunk::Hunk;
use super::{Cursor, FilePatch, Style};

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const ADD: &str = "*** Add File:";
const DELETE: &str = "*** Delete File:";
const UPDATE: &str = "*** Update File:";
const MOVE: &str = "*** Move to:";
const END_OF_FILE: &str = "*** End of File";

pub(super) fn starts(line: &str) -> bool {
    line.trim_start().starts_with(BEGIN)
        || [ADD, DELETE, UPDATE].iter().any(|marker| line.starts_with(marker))
}

pub(super) fn is_marker(line: &str) -> bool {
    [BEGIN, END, ADD, DELETE, UPDATE, MOVE, END_OF_FILE]
        .iter()
        .any(|marker| line.starts_with(marker))
}

pub(super) fn parse(mut cursor: Cursor<'_>) -> Result<Vec<FilePatch>> {
    let (mut files, mut is_open) = (Vec::new(), false);
    while let Some(line) = cursor.peek() {
        if let Some(file) = file(&mut cursor)? {
            files.push(file);
            continue;
        }
        if line.trim_start().starts_with(BEGIN) || line.starts_with(END) {
            is_open = !line.starts_with(END);
        } else if is_open && !line.trim().is_empty() {
            return Err(
                cursor.malformed(&format!("expected `{UPDATE}`, `{ADD}`, `{DELETE}` or `{END}`"))
            );
        }
        cursor.skip()?;
    }
    if is_open {
        return Err(
            cursor.malformed(&format!("`{END}` is missing, so the patch may have been cut short"))
        );
    }
    if files.is_empty() {
        return Err(cursor.malformed("the patch names no file"));
    }
    Ok(files)
}

/// Takes the lines up to the next marker, or the next `@@`.
fn body<'p>(cursor: &mut Cursor<'p>) -> &'p [&'p str] {
    let rest = cursor.rest();
    let length = rest.iter().take_while(|line| !is_marker(line) && !line.starts_with("@@")).count();
    cursor.at += length;
    &rest[..length]
}

fn file(cursor: &mut Cursor<'_>) -> Result<Option<FilePatch>> {
    let name = |text: &str| Some(text.trim().to_owned());
    let mut file = FilePatch { style: Style::Envelope, ..FilePatch::default() };
    if let Some(path) = cursor.take(ADD) {
        file.new = name(path);
        let _ = cursor.take("@@");
        let start = cursor.at;
        let lines = body(cursor);
        if let Some(stray) =
            lines.iter().position(|line| !line.is_empty() && !line.starts_with(['+', '\\']))
        {
            cursor.at = start + stray;
            return Err(cursor.malformed("each line of a new file must start with `+`"));
        }
        let end = lines.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1);
        let mut hunk = Hunk::default();
        lines[..end].iter().for_each(|line| hunk.push(if line.is_empty() { "+" } else { line }));
        file.hunks.push(hunk);
        let _ = cursor.take(END_OF_FILE);
    } else if let Some(path) = cursor.take(DELETE) {
        file.old = name(path);
        // Some models list what the file held.
        while cursor.take("-").is_some() {}
    } else if let Some(path) = cursor.take(UPDATE) {
        file.old = name(path);
        file.new = name(cursor.take(MOVE).unwrap_or(path));
        // Some models go on with a unified diff of the file, header and all.
        if matches!(cursor.rest(), [old, new, hunk, ..] if old.starts_with("--- ") && new.starts_with("+++ ") && hunk.starts_with("@@"))
        {
            cursor.at += 2;
        }
        while cursor.peek().is_some_and(|line| !is_marker(line)) {
            file.hunks.extend(hunk(cursor));
        }
        if file.hunks.is_empty() && file.old == file.new {
            return Err(
                cursor.malformed(&format!("the update of {} before it has no lines", path.trim()))
            );
        }
    } else {
        return Ok(None);
    }
    Ok(Some(file))
}

fn hunk(cursor: &mut Cursor<'_>) -> Option<Hunk> {
    let mut hunk = Hunk::default();
    while let Some(header) = cursor.take("@@") {
        let anchor = header.trim().trim_end_matches("@@").trim();
        if hunk.read_numbers(header).is_none() && !anchor.is_empty() && anchor != "..." {
            hunk.anchors.push(anchor.to_owned());
        }
    }
    hunk.extend(body(cursor));
    hunk.is_at_end = cursor.take(END_OF_FILE).is_some();
    (!hunk.lines.is_empty()).then_some(hunk)
}

//! Reads unified diffs, with git's extended headers. Text around them is passed over.

use turnbox_gate::Result;

use super::binary::Binary;
use super::hunk::{Hunk, Role, Truncation};
use super::names::{git_names, plain_name, without_prefixes};
use super::{Cursor, FilePatch, Style, envelope, is_surely_a_change};
use crate::store::git_format::{self as git, unquote};

const GIT: &str = "diff --git ";

pub(super) fn starts(lines: &[&str]) -> bool {
    match lines {
        [old, new, ..] if old.starts_with("--- ") && new.starts_with("+++ ") => true,
        [first, ..] => first.starts_with(GIT),
        [] => false,
    }
}

pub(super) fn parse(mut cursor: Cursor<'_>) -> Result<Vec<FilePatch>> {
    let mut files: Vec<FilePatch> = Vec::new();
    let mut commit = 0;
    while let Some(line) = cursor.peek() {
        commit += usize::from(starts_a_commit(line));
        match files.last_mut() {
            _ if starts(cursor.rest()) => files.push(FilePatch { commit, ..headers(&mut cursor)? }),
            Some(file) if line.starts_with("@@") => {
                let hunk = hunk(&mut cursor, file)?;
                file.hunks.push(hunk);
            }
            _ if line.starts_with("Binary files ") || envelope::starts(line) => {
                return Err(cursor.malformed("this cannot be applied with the diff before it; send it apart, or use `git diff --binary`"));
            }
            _ => cursor.skip()?,
        }
    }
    drop_shared_prefixes(&mut files);
    Ok(files)
}

/// With no `diff --git` line, only the other files show that a name beside `/dev/null` has a prefix.
fn drop_shared_prefixes(files: &mut [FilePatch]) {
    let prefixes = files.iter().find_map(|file| {
        let (old, new) = file.as_written.as_ref()?;
        let bare = file.new.as_ref().filter(|bare| *bare != new)?;
        Some([old.strip_suffix(bare)?.to_owned(), new.strip_suffix(bare)?.to_owned()])
    });
    let Some([old, new]) = prefixes else { return };
    for file in files.iter_mut().filter(|file| file.style == Style::Unified) {
        if let (Some(name), None, prefix, _) | (None, Some(name), _, prefix) =
            (&mut file.old, &mut file.new, &old, &new)
            && name.starts_with(prefix)
        {
            name.drain(..prefix.len());
        }
    }
}

/// Whether this is the first line of a commit, as `git format-patch` or `git log -p` writes it.
fn starts_a_commit(line: &str) -> bool {
    let rest = line.strip_prefix("From ").or(line.strip_prefix("commit "));
    rest.is_some_and(|rest| rest.bytes().take_while(u8::is_ascii_hexdigit).count() >= 7)
}

fn headers(cursor: &mut Cursor<'_>) -> Result<FilePatch> {
    let mut file = FilePatch::default();
    let mut is_named = false;
    if let Some(names) = cursor.take(GIT) {
        file.style = Style::Git;
        (file.old, file.new) = git_names(names);
        is_named = git_headers(cursor, &mut file)?;
        let blank = cursor.rest().iter().take_while(|line| line.trim().is_empty()).count();
        if cursor.rest().get(blank).is_some_and(|line| line.starts_with("--- ")) {
            cursor.at += blank;
        }
    }
    if cursor.peek().is_some_and(|line| line.starts_with("--- ")) && starts(cursor.rest()) {
        let [(old, has_old), (new, has_new)] =
            ["--- ", "+++ "].map(|mark| plain_name(cursor.take(mark).unwrap_or_default()));
        if !is_named {
            // Beside `/dev/null`, only the first line shows whether `w/` is a prefix or a folder.
            let is_beside = |bare: &Option<String>, name: &Option<String>| {
                bare.as_ref().zip(name.as_ref()).is_some_and(|(bare, name)| name.ends_with(bare))
            };
            let (from, to) = match (&old, &new) {
                (None, _) if is_beside(&file.new, &new) => (None, file.new.take()),
                (_, None) if is_beside(&file.old, &old) => (file.old.take(), None),
                _ => without_prefixes(old.clone(), new.clone()),
            };
            (file.old, file.new) = (from.filter(|_| has_old), to.filter(|_| has_new));
            file.as_written = old.zip(new).filter(|(old, new)| {
                file.style == Style::Unified && !old.starts_with("a/") && !new.starts_with("b/")
            });
        }
        while cursor.peek().is_some_and(|line| line.trim().is_empty()) {
            cursor.at += 1;
        }
        if !cursor.peek().is_some_and(|line| line.starts_with("@@")) {
            return Err(cursor.malformed("a hunk must start here, with `@@`"));
        }
    } else if cursor.take("GIT binary patch").is_some() {
        file.binary = Some(Binary::read(cursor)?);
    } else if cursor.peek().is_some_and(|line| line.starts_with(['+', '-']) && line != "-- ") {
        return Err(cursor.malformed("a hunk must start here, with `@@`"));
    } else if file.new.is_none() {
        let _ = cursor.take("Binary files ");
    } else if (file.promises_content || (file.old == file.new && file.mode.is_none()))
        && cursor.rest().iter().all(|line| line.trim().is_empty())
    {
        return Err(cursor.malformed("the diff was cut off after a file's header; send all of it"));
    }
    if file.old.is_none() && file.new.is_none() {
        return Err(cursor.malformed("the header before it names no file"));
    }
    Ok(file)
}

/// Gives whether the headers named both files outright.
fn git_headers(cursor: &mut Cursor<'_>, file: &mut FilePatch) -> Result<bool> {
    let mut is_named = false;
    while let Some(line) = cursor.peek() {
        let value = |keys: &[&str]| keys.iter().find_map(|key| line.strip_prefix(key));
        let mut mode = None;
        if let Some(text) = value(&["new file mode "]) {
            (file.old, mode) = (None, Some(text));
        } else if let Some(text) = value(&["deleted file mode "]) {
            (file.new, mode) = (None, Some(text));
        } else if let Some(text) = value(&["new mode "]) {
            mode = Some(text);
        } else if let Some(name) = value(&["rename from ", "copy from "]) {
            (file.old, file.is_copy, is_named) =
                (Some(unquote(name).0), line.starts_with("copy"), true);
        } else if let Some(name) = value(&["rename to ", "copy to "]) {
            file.new = Some(unquote(name).0);
        } else if let Some(index) = value(&["index "]) {
            file.old_hash =
                index.split_once("..").map(|(old, _)| old.to_owned()).filter(|old| old.len() >= 7);
            let hashes = index.split(' ').next().and_then(|hashes| hashes.split_once(".."));
            file.promises_content =
                hashes.is_some_and(|(old, new)| old != new && !git::has_hash(b"", new));
            // Models write `100644` here by habit, so it changes no file's mode.
            mode =
                index.split_once(' ').map(|(_, mode)| mode).filter(|mode| !mode.starts_with("100"));
        } else if value(&["old mode ", "similarity index ", "dissimilarity index "]).is_none() {
            break;
        }
        if let Some(mode) = mode {
            let known = u32::from_str_radix(mode.trim(), 8)
                .ok()
                .filter(|mode| [git::REGULAR, git::EXECUTABLE, git::LINK].contains(mode));
            file.mode = Some(known.ok_or_else(|| {
                cursor.malformed("only files and links can be patched, not submodules")
            })?);
        }
        cursor.at += 1;
    }
    Ok(is_named)
}

fn hunk(cursor: &mut Cursor<'_>, file: &FilePatch) -> Result<Hunk> {
    let (mut hunk, style) = (Hunk::default(), file.style);
    let header = cursor.take("@@").unwrap_or_default();
    let counts = hunk.read_numbers(header);
    let heading = header.split_once("@@").map_or(header, |(_, after)| after).trim();
    hunk.heading =
        Some(heading.to_owned()).filter(|heading| !heading.is_empty() && heading != "...");
    let rest = cursor.rest();
    match counts.and_then(|counts| counted_length(rest, counts, style)) {
        Some(length) => {
            rest[..length].iter().for_each(|line| hunk.push(line));
            cursor.at += length;
        }
        None => {
            let length = apparent_length(rest);
            let unmarked = unmarked_length(&rest[length..]);
            hunk.extend(&rest[..length + unmarked]);
            cursor.at += length;
            hunk.unmarked_end = (unmarked > 0).then(|| {
                cursor.malformed("this has no mark, and the file does not have it there. An added line must start with `+`, and other text must follow a blank line")
            });
            cursor.at += unmarked;
            hunk.truncation = counts.and_then(|counts| truncation(cursor, &hunk, counts));
        }
    }
    if hunk.lines.is_empty() {
        return Err(cursor.malformed("the hunk before it has no lines"));
    }
    if file.old.is_none()
        || (counts.is_some_and(|(old, _)| old == 0) && hunk.stated_line == Some(0))
    {
        // All of it is new, so a blank line has only lost its `+`. Of any other, that is not sure.
        let blank =
            hunk.lines.iter_mut().filter(|line| line.role == Role::Context && line.text.is_empty());
        blank.for_each(|line| line.role = Role::Added);
        let is_short = counts.is_some_and(|(_, new)| hunk.lines.len() < new)
            && cursor
                .peek()
                .is_some_and(|line| !line.trim().is_empty() && !line.starts_with("```"))
            && !begins_something(cursor.rest());
        if file.old.is_none() && (is_short || hunk.old_lines().next().is_some()) {
            return Err(
                cursor.malformed("each line of a new file, up to here, must start with `+`")
            );
        }
    }
    Ok(hunk)
}

/// How many lines run straight on from a hunk's last marked line. They have lost either their
/// space or their `+`, and only the file can tell which.
fn unmarked_length(lines: &[&str]) -> usize {
    (0..lines.len()).take_while(|&at| !lines[at].trim().is_empty() && !closes(&lines[at..])).count()
}

/// Whether these lines show that the hunk before them is over.
fn closes(lines: &[&str]) -> bool {
    let is_closing = |line: &&str| {
        *line == "EOF"
            || starts_a_commit(line)
            || ["```", "diff ", "Index: "].iter().any(|start| line.starts_with(start))
    };
    begins_something(lines) || lines.first().is_some_and(is_closing)
}

/// What the hunk that was just read lacks of its counts, if nothing shows that it is over.
fn truncation(cursor: &Cursor<'_>, hunk: &Hunk, (old, new): (usize, usize)) -> Option<Truncation> {
    let rest = cursor.rest();
    let after = &rest[rest.iter().take_while(|line| line.trim().is_empty()).count()..];
    let new_lines = hunk.lines.iter().filter(|line| line.role != Role::Removed).count();
    let missing = (old.checked_sub(hunk.old_lines().count())?, new.checked_sub(new_lines)?);
    let ends_in_a_change = hunk.lines.last()?.role != Role::Context;
    let ends_in_mid_line = rest.is_empty() && cursor.ends_in_mid_line;
    let unmarked = (0..after.len()).take_while(|&at| !closes(&after[at..])).count();
    let are_the_missing =
        missing.0 == 0 && (unmarked..=unmarked + rest.len() - after.len()).contains(&missing.1);
    (missing != (0, 0) && !closes(after)).then(|| Truncation {
        error: cursor.malformed("the hunk before this has fewer lines than its `@@` counts, so it was cut off or lines lost their `+`. Send all of it; if it is whole, correct the counts or leave them out"),
        old_count: old,
        lacks_changes: (unmarked > 0 && are_the_missing) || ends_in_a_change && (missing.0 != missing.1 || ends_in_mid_line),
    })
}

/// The hunk's length by its header's counts, if it really ends there. Right counts are the only way
/// to tell a removed `-- x` and an added `++ y` from the next file's header.
fn counted_length(
    lines: &[&str],
    (mut old, mut new): (usize, usize),
    style: Style,
) -> Option<usize> {
    let mut length = 0;
    while old > 0 || new > 0 || lines.get(length).is_some_and(|line| line.starts_with("\\ ")) {
        let (takes_old, takes_new) = match lines.get(length)?.bytes().next() {
            Some(b' ') | None => (1, 1),
            Some(b'-') => (1, 0),
            Some(b'+') => (0, 1),
            Some(b'\\') => (0, 0),
            Some(_) => return None,
        };
        (old, new, length) = (old.checked_sub(takes_old)?, new.checked_sub(takes_new)?, length + 1);
    }
    let after = &lines[length..];
    // The signature of `git format-patch` looks like a removed line.
    let is_signature =
        matches!(after, ["-- ", version, ..] if version.starts_with(|c: char| c.is_ascii_digit()));
    // In a git diff, the next file would start with `diff --git`.
    let has_swallowed_a_header = style != Style::Git
        && length >= 2
        && starts(&lines[length - 2..])
        && lines[length - 1].starts_with("+++ b/")
        && after.first().is_some_and(|line| line.starts_with("@@"));
    let following = &after[..apparent_length(after)];
    let is_set_apart = following.first().is_some_and(|line| line.is_empty() || *line == "---");
    let is_prose = is_set_apart
        && following
            .iter()
            .find(|line| !line.is_empty())
            .is_some_and(|line| *line == "---" || !line.starts_with([' ', '+', '-']))
        && !following.iter().any(|line| is_surely_a_change(line));
    ((is_signature || is_prose || following.is_empty()) && !has_swallowed_a_header)
        .then_some(length)
}

/// Whether these lines start with a file's header or a hunk's.
fn begins_something(lines: &[&str]) -> bool {
    let is_header = starts(lines)
        && (lines[0].starts_with(GIT)
            || lines.get(2).is_none_or(|line| !line.starts_with([' ', '+', '-'])));
    is_header
        || lines.first().is_some_and(|line| line.starts_with("@@") || envelope::is_marker(line))
}

/// The hunk's length by its look: up to its last marked line before anything else begins.
fn apparent_length(lines: &[&str]) -> usize {
    let end = (0..lines.len()).find(|&at| begins_something(&lines[at..])).unwrap_or(lines.len());
    // A fence closes the patch, unless changes follow it: then it is context that lost its space.
    let last_sure = lines[..end].iter().rposition(|line| is_surely_a_change(line)).unwrap_or(0);
    let end = (last_sure..end).find(|&at| lines[at].starts_with("```")).unwrap_or(end);
    // An unmarked line with changes after it is context that lost its space; never drop those changes.
    let last_change = lines[..end].iter().rposition(|line| line.starts_with(['+', '-']));
    let last_change = last_change.map_or(0, |last| last + 1);
    let is_context = |line: &&&str| line.is_empty() || line.starts_with([' ', '\\']);
    let trailing = &lines[last_change..end];
    let context = &trailing[..trailing.iter().take_while(is_context).count()];
    last_change + context.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1)
}

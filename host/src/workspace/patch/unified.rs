//! Reads unified diffs, with git's extended headers. Text around them is passed over.

use super::binary::Binary;
use super::hunk::Hunk;
use super::{Cursor, FilePatch, Style};
use crate::error::Result;
use crate::git::{self, unquote};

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
    while let Some(line) = cursor.peek() {
        match files.last_mut() {
            _ if starts(cursor.rest()) => files.push(headers(&mut cursor)?),
            Some(file) if line.starts_with("@@") => file.hunks.push(hunk(&mut cursor, file.style)?),
            _ if line.starts_with("Binary files ") || super::envelope::starts(line) => {
                return Err(cursor.malformed("this cannot be applied with the diff before it; send it apart, or use `git diff --binary`"));
            }
            _ => cursor.at += 1,
        }
    }
    Ok(files)
}

fn headers(cursor: &mut Cursor<'_>) -> Result<FilePatch> {
    let mut file = FilePatch::default();
    let mut is_named = false;
    if let Some(names) = cursor.take(GIT) {
        file.style = Style::Git;
        (file.old, file.new) = git_names(names);
        is_named = git_headers(cursor, &mut file)?;
    }
    if cursor.peek().is_some_and(|line| line.starts_with("--- ")) && starts(cursor.rest()) {
        let [old, new] = ["--- ", "+++ "].map(|mark| cursor.take(mark).and_then(plain_name));
        if !is_named {
            (file.old, file.new) = without_prefixes(old, new);
        }
        while cursor.peek().is_some_and(|line| line.trim().is_empty()) {
            cursor.at += 1;
        }
        if !cursor.peek().is_some_and(|line| line.starts_with("@@")) {
            return Err(cursor.malformed("a hunk must start here, with `@@`"));
        }
    } else if cursor.take("GIT binary patch").is_some() {
        file.binary = Some(Binary::read(cursor)?);
    } else if file.new.is_none() {
        let _ = cursor.take("Binary files ");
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

/// The names in `diff --git a/x b/x`. Unquoted ones may have spaces, but are then the same name.
fn git_names(both: &str) -> (Option<String>, Option<String>) {
    let (old, new) = match unquote(both) {
        (old, rest) if both.starts_with('"') => (old, unquote(rest.trim_start()).0),
        _ => {
            let middle =
                Some(both.len() / 2).filter(|&middle| both.as_bytes().get(middle) == Some(&b' '));
            let Some(space) = middle.or_else(|| both.find(" b/")).or_else(|| both.find(' ')) else {
                return (None, None);
            };
            (both[..space].to_owned(), unquote(&both[space + 1..]).0)
        }
    };
    without_prefixes(Some(old), Some(new))
}

/// The name after `---` or `+++`; none if there is no such file.
fn plain_name(text: &str) -> Option<String> {
    let (name, time) = match text.split_once('\t') {
        Some((name, time)) => (name, time),
        None => (text.trim(), ""),
    };
    // `diff -N` dates a missing file at the epoch.
    (name != "/dev/null" && !time.starts_with("1970-01-01 00:00:00")).then(|| unquote(name).0)
}

/// Drops `a/` and `b/`, or any two different folders in front of the same path.
fn without_prefixes(old: Option<String>, new: Option<String>) -> (Option<String>, Option<String>) {
    let [from, to] = [&old, &new]
        .map(|name| name.as_deref().map(|name| name.split_once('/').unwrap_or(("", name))));
    let has_prefixes = match (from, to) {
        (Some(("a", _)) | None, Some(("b", _)) | None) => true,
        (Some((one, path)), Some((other, same))) => {
            one != other && path == same && !one.is_empty() && !other.is_empty()
        }
        _ => false,
    };
    let rest = |split: Option<(&str, &str)>| split.map(|(_, rest)| rest.to_owned());
    if has_prefixes { (rest(from), rest(to)) } else { (old, new) }
}

fn hunk(cursor: &mut Cursor<'_>, style: Style) -> Result<Hunk> {
    let mut hunk = Hunk::default();
    let counts = cursor.take("@@").and_then(|header| hunk.read_numbers(header));
    let rest = cursor.rest();
    match counts.and_then(|counts| counted_length(rest, counts, style)) {
        Some(length) => {
            rest[..length].iter().for_each(|line| hunk.push(line));
            cursor.at += length;
        }
        None => {
            let length = apparent_length(rest);
            hunk.extend(&rest[..length]);
            cursor.at += length;
        }
    }
    if hunk.lines.is_empty() {
        return Err(cursor.malformed("the hunk before it has no lines"));
    }
    Ok(hunk)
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
    ((is_signature || apparent_length(after) == 0) && !has_swallowed_a_header).then_some(length)
}

/// The hunk's length by its look: up to its last marked line before anything else begins.
fn apparent_length(lines: &[&str]) -> usize {
    let begins_something = |at: usize| {
        let is_header = starts(&lines[at..])
            && (lines[at].starts_with(GIT)
                || lines.get(at + 2).is_none_or(|line| !line.starts_with([' ', '+', '-'])));
        is_header || ["@@", "```", "*** "].iter().any(|start| lines[at].starts_with(start))
    };
    let end = (0..lines.len()).find(|&at| begins_something(at)).unwrap_or(lines.len());
    // An unmarked line with changes after it is context that lost its space; never drop those changes.
    let last_change = lines[..end]
        .iter()
        .rposition(|line| line.starts_with(['+', '-']))
        .map_or(0, |last| last + 1);
    let is_context = |line: &&&str| line.is_empty() || line.starts_with([' ', '\\']);
    let trailing = &lines[last_change..end];
    let context = &trailing[..trailing.iter().take_while(is_context).count()];
    last_change + context.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1)
}

//! The tools that page. A page that is too long ends sooner, and its own cursor leads on from there.

use serde_json::{Value, json};

use super::shorten::shorten;
use crate::mcp::own_tools::READ_RESULT;

/// Gives an output with only the first so many of its items, or of the bytes of its text.
type Shorter = fn(input: &Value, output: &Value, usize) -> Option<Value>;

/// The longest start of `output` that `fits`. None if the tool has no cursor, or nothing does fit.
pub(super) fn first_that_fits(
    tool: &str,
    input: Option<&str>,
    output: &Value,
    room: usize,
    fits: impl Fn(&Value) -> bool,
) -> Option<Value> {
    let (shorter, count): (Shorter, _) = match tool {
        "workspace_list" => {
            (|i, o, n| items("entries", i, o, n), output["entries"].as_array()?.len())
        }
        "workspace_glob" => (|i, o, n| items("paths", i, o, n), output["paths"].as_array()?.len()),
        "git_log" => (|i, o, n| items("commits", i, o, n), output["commits"].as_array()?.len()),
        "workspace_search" | "search_files" if output["files"].is_array() => {
            (|i, o, n| items("files", i, o, n), output["files"].as_array()?.len())
        }
        "workspace_search" | "search_files" => {
            (|i, o, n| items("matches", i, o, n), output["matches"].as_array()?.len())
        }
        "workspace_read" => (lines, output["text"].as_str()?.len()),
        "web_fetch" | READ_RESULT => (characters, output["text"].as_str()?.len()),
        "shell_output" if output["note"].is_null() => (bytes, output["text"].as_str()?.len()),
        "workspace_document_read" => (document, room),
        _ if output["spool_id"].is_string() && output["stdout"].is_string() => {
            return longest(room, |count| streams(output, count).filter(&fits));
        }
        _ => return None,
    };
    let input: Value = serde_json::from_str(input?).ok()?;
    longest(count.min(room), |count| shorter(&input, output, count).filter(&fits))
}

/// The page for the largest count under `end` that gives one.
fn longest(end: usize, page: impl Fn(usize) -> Option<Value>) -> Option<Value> {
    let (mut best, mut range) = (None, 1..end);
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        match page(middle) {
            Some(page) => (best, range.start) = (Some(page), middle + 1),
            None => range.end = middle,
        }
    }
    best
}

/// A field of the input, as the tool read it.
fn number(input: &Value, name: &str) -> Option<usize> {
    let given = &input[name];
    given.as_f64().or_else(|| given.as_str()?.trim().parse().ok()).map(|number| number as usize)
}

/// `output` with these fields in place of its own.
fn with(output: &Value, new: Value) -> Option<Value> {
    let field =
        |(name, old): (&String, &Value)| (name.clone(), new.get(name).unwrap_or(old).clone());
    Some(output.as_object()?.iter().map(field).collect())
}

fn start_of(text: &Value, bytes: usize) -> Option<&str> {
    text.as_str().map(|text| &text[..text.ceil_char_boundary(bytes)])
}

fn items(field: &str, input: &Value, output: &Value, count: usize) -> Option<Value> {
    let next = number(input, "offset").unwrap_or(0) + count;
    with(output, json!({ field: output[field].as_array()?[..count], "next_offset": next }))
}

fn characters(input: &Value, output: &Value, count: usize) -> Option<Value> {
    let text = start_of(&output["text"], count)?;
    let next = number(input, "offset").unwrap_or(0) + text.chars().count();
    with(output, json!({ "text": text, "next_offset": next }))
}

fn bytes(input: &Value, output: &Value, count: usize) -> Option<Value> {
    let text = start_of(&output["text"], count)?;
    let next = number(input, "offset").unwrap_or(0) + text.len();
    with(output, json!({ "text": text, "next_offset": next }))
}

/// The spool has the rest of a command's output.
fn streams(output: &Value, count: usize) -> Option<Value> {
    let [stdout, stderr] = ["stdout", "stderr"].map(|name| shorten(&output[name], count));
    with(output, json!({ "stdout": stdout, "stderr": stderr, "truncated": true }))
}

/// Whole lines, unless the first alone is too long.
fn lines(input: &Value, output: &Value, count: usize) -> Option<Value> {
    let text = start_of(&output["text"], count)?;
    let (text, character) = match text.rfind('\n') {
        Some(end) => (&text[..=end], None),
        None => {
            let own = if input["line_numbers"] == true {
                text.split_once('\t').map_or("", |it| it.1)
            } else {
                text
            };
            (text, Some(number(input, "start_character").unwrap_or(0) + own.chars().count()))
        }
    };
    let line = number(input, "start_line").unwrap_or(1) + text.matches('\n').count();
    let cursor = json!({ "text": text, "truncated": true, "next_start_line": line, "next_start_character": character });
    with(output, cursor)
}

/// Whole pages, unless the first alone is too long.
fn document(input: &Value, output: &Value, count: usize) -> Option<Value> {
    let (pages, mut next, mut total) = (output["pages"].as_array()?, input.clone(), 0);
    let whole = pages.iter().position(|page| {
        total += page["text"].as_str().map_or(0, str::len) + 1;
        total > count + 1
    })?;
    let mut kept = pages[..whole].to_vec();
    (next["start_page"], next["start_character"]) = (pages[whole]["page"].clone(), 0.into());
    if whole == 0 {
        let text = start_of(&pages[0]["text"], count)?;
        next["start_character"] =
            (number(input, "start_character").unwrap_or(0) + text.chars().count()).into();
        kept.push(with(&pages[0], json!({ "text": text }))?);
    }
    with(output, json!({ "pages": kept, "truncated": true, "next": next }))
}

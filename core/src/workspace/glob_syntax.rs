//! From a glob as people write it to one that globset reads as they meant it.

use globset::{Glob, GlobBuilder};
use turnbox_gate::{Error, Result, clipped, error, fail};

use crate::os;
use crate::text::other_unicode_forms;

const MAX_BRACES: usize = 64;

pub(super) fn compile(pattern: &str) -> Result<Glob> {
    let mut builder = GlobBuilder::new(pattern);
    builder.literal_separator(true).backslash_escape(true).empty_alternates(true);
    builder.build().map_err(|problem| invalid(&problem))
}

pub(super) fn invalid(problem: &impl ToString) -> Error {
    error!(
        BadRequest,
        "{}. A glob has *, **, ?, [abc] and {{a,b}}; put a backslash before one that is literal.",
        clipped(&problem.to_string(), 300)
    )
}

/// `given` itself, and if it is a list such as `*.py,*.ts`, its members.
pub(super) fn members(given: &str) -> Vec<&str> {
    let parts = split_outside_groups(given);
    let is_path = |part: &&str| part.contains(['.', '/']);
    // A comma can be part of a name too, as in `Smith, J*` and `*1,000*`.
    let is_in_a_name = |pair: &[&str]| {
        let is_digit = |character: char| character.is_ascii_digit();
        (pair[0].ends_with(is_digit) && pair[1].starts_with(is_digit))
            || (pair[1].starts_with(' ') && !pair[1].trim_start().starts_with(['*', '!']))
    };
    let is_list = parts.len() > 1
        && parts.iter().all(|part| !part.trim_matches(['*', ' ']).is_empty())
        && (parts.iter().all(is_path) || !parts.windows(2).any(is_in_a_name));
    [given].into_iter().chain(parts.into_iter().map(str::trim).filter(|_| is_list)).collect()
}

/// The globs that `given` stands for: its [`members`], in each Unicode form.
pub(super) fn readings(given: &str) -> Result<Vec<String>> {
    if given.matches(['{', '(']).count() > MAX_BRACES {
        fail!(TooLarge, "A glob may have {MAX_BRACES} groups in braces. Use a simpler one.");
    }
    let mut all = Vec::new();
    for glob in members(&os::glob_with_slashes(given)) {
        let glob = widened(glob)?;
        all.push(glob.clone());
        all.extend(other_unicode_forms(&glob));
    }
    Ok(all)
}

fn split_outside_groups(glob: &str) -> Vec<&str> {
    let (mut depth, mut is_escaped) = (0_usize, false);
    let is_separator = |character: char| {
        if std::mem::take(&mut is_escaped) {
            return false;
        }
        match character {
            '\\' => is_escaped = true,
            '{' | '[' | '(' => depth += 1,
            '}' | ']' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        character == ',' && depth == 0
    };
    glob.split(is_separator).collect()
}

/// The start of `text`, up to the bracket that closes its first.
fn group(text: &str, [open, close]: [char; 2]) -> Option<&str> {
    let mut depth = 0;
    let end = text.find(|character| {
        depth += i32::from(character == open) - i32::from(character == close);
        character == close && depth == 0
    })?;
    Some(&text[..=end])
}

/// Lets `[lang]` and `{{name}}` match folders of those names too, and turns extglobs into braces.
fn widened(glob: &str) -> Result<String> {
    let (mut wide, mut rest) = (String::new(), glob);
    while let Some(first) = rest.chars().next() {
        let extglob = rest.strip_prefix(['@', '?', '!', '+', '*']).filter(|r| r.starts_with('('));
        let (length, text) = match (first, extglob.and_then(|after| group(after, ['(', ')']))) {
            ('\\', _) => (rest.ceil_char_boundary(2), None),
            ('@' | '?', Some(group)) => {
                let choices = widened(&group[1..group.len() - 1])?.replace('|', ",");
                let or_nothing = if first == '?' { "," } else { "" };
                (group.len() + 1, Some(format!("{{{choices}{or_nothing}}}")))
            }
            (_, Some(group)) if first == '!' || group.contains('|') => fail!(
                BadRequest,
                "A glob cannot have `{first}(…)`. Use {{a,b}} for a choice, and `exclude` or a leading `!` to leave files out."
            ),
            ('(', _) if let Some(group) = group(rest, ['(', ')']).filter(|it| it.contains('|')) => {
                (group.len(), Some(widened(&format!("@{group}"))?))
            }
            ('[', _) => match rest.match_indices(']').find(|(at, _)| *at > 1) {
                Some((end, _)) => (end + 1, Some(class_or_name(&rest[..=end])?)),
                None => (rest.len(), None),
            },
            ('{', _) => match group(rest, ['{', '}']).filter(|group| !group.contains(',')) {
                Some(group) if group.contains("..") && !group.contains("...") => fail!(
                    BadRequest,
                    "A glob cannot have a sequence such as {{1..3}}. Use [1-3], or list each as in {{1,2,3}}."
                ),
                Some(group) => {
                    let name = group.replace('{', r"\{").replace('}', r"\}");
                    (group.len(), Some(format!("{{{group},{name}}}")))
                }
                None => (1, None),
            },
            _ => (first.len_utf8(), None),
        };
        wide += text.as_deref().unwrap_or(&rest[..length]);
        rest = &rest[length..];
    }
    Ok(wide)
}

fn class_or_name(class: &str) -> Result<String> {
    let (name, inside) = (escaped(class), &class[1..class.len() - 1]);
    if inside.contains("[:") {
        fail!(
            BadRequest,
            "A glob cannot have a class such as [[:digit:]]. Give a range, as in [0-9]."
        );
    }
    Ok(match compile(class) {
        Err(_) => name,
        // globset's classes are of bytes.
        Ok(_) if !inside.is_ascii() && inside.contains(['-', '!', '^']) => fail!(
            BadRequest,
            "In a glob, {class} cannot have a range or a `!` beyond ASCII. List each character, or put a backslash before `[`."
        ),
        Ok(_) if !inside.is_ascii() => {
            let each: Vec<_> = inside.split_inclusive(|_| true).map(escaped).collect();
            format!("{{{},{name}}}", each.join(","))
        }
        Ok(_) => format!("{{{class},{name}}}"),
    })
}

fn escaped(name: &str) -> String {
    let escape = |c: char| c.is_ascii_punctuation().then_some('\\').into_iter().chain([c]);
    name.chars().flat_map(escape).collect()
}

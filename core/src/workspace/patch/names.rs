//! The names in a diff's headers.

use crate::store::git_format::unquote;

/// The names in `diff --git a/x b/x`. Unquoted ones may have spaces, but are then the same name.
pub(super) fn git_names(both: &str) -> (Option<String>, Option<String>) {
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

/// The name after `---` or `+++`, and whether there is such a file.
pub(super) fn plain_name(text: &str) -> (Option<String>, bool) {
    let is_dated = |at: &usize| {
        let shape = text.as_bytes()[*at..]
            .iter()
            .map(|byte| if byte.is_ascii_digit() { b'0' } else { *byte });
        shape.take(20).eq(*b" 0000-00-00 00:00:00")
    };
    let (name, time) = match (text.split_once('\t'), (0..text.len()).find(is_dated)) {
        (Some(both), _) => both,
        (None, Some(at)) => (text[..at].trim(), &text[at + 1..]),
        (None, None) => {
            let remarks = [" (original)", " (modified)", " (updated)", " (old)", " (new)"];
            let bare = remarks.iter().find_map(|remark| text.trim().strip_suffix(remark));
            (bare.unwrap_or(text.trim()), "")
        }
    };
    ((name != "/dev/null").then(|| unquote(name).0), is_epoch(time) != Some(true))
}

/// `diff -N` dates a missing file at the epoch, in local time: `1969-12-31 19:00:00.000 -0500`.
fn is_epoch(time: &str) -> Option<bool> {
    let mut parts = time.split(' ');
    let days = ["1969-12-31", "1970-01-01"].iter().position(|date| Some(*date) == time.get(..10))?
        as i32
        - 1;
    let (clock, zone) = (parts.nth(1)?, parts.next().unwrap_or("0").parse::<i32>().ok()?);
    let number = |at: usize| clock.get(at..at + 2)?.parse::<i32>().ok();
    let minutes = (days * 24 + number(0)?) * 60 + number(3)?;
    Some(number(6)? == 0 && minutes == zone / 100 * 60 + zone % 100)
}

/// Drops `a/` and `b/`, or any two different folders in front of the same path.
pub(super) fn without_prefixes(
    old: Option<String>,
    new: Option<String>,
) -> (Option<String>, Option<String>) {
    if let (Some(old), Some(new)) = (old.as_deref(), new.as_deref()) {
        let has_only_one = [(old.strip_prefix("a/"), new), (new.strip_prefix("b/"), old)];
        if let Some((_, name)) = has_only_one.into_iter().find(|(bare, other)| *bare == Some(other))
        {
            return (Some(name.to_owned()), Some(name.to_owned()));
        }
    }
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

//! Setting the place that a JSON Pointer (RFC 6901) names.

use turnbox_gate::{Result, clipped, fail};

use super::syntax::{Container, unquoted};
use super::{MAX_DEPTH, merge_part};
use crate::text::did_you_mean;
use crate::workspace::view::Deadline;

/// As for [`super::merge`], with `value` at `pointer`. Only the pointer's last part may be new.
pub(in crate::workspace) fn set(
    [written, old]: [&str; 2],
    pointer: &str,
    value: &str,
    deadline: Deadline,
    limit: usize,
) -> Result<String> {
    let ([parent, place], new_key) = find(old.trim_ascii(), pointer)?;
    let new = match new_key {
        None => value.to_owned(),
        Some(key) => {
            let (items, bracket) = place.split_at(place.len() - 1);
            let comma = if items[1..].trim_ascii().is_empty() { "" } else { "," };
            format!("{items}{comma}{key}{value}{bracket}")
        }
    };
    merge_part([written, old], [parent, place], &new, deadline, limit)
}

/// The value that is there, after its parent; or else what would hold it, with what a new item there starts with.
fn find<'t>(mut text: &'t str, pointer: &str) -> Result<([&'t str; 2], Option<String>)> {
    let mut parent = text;
    let parts: Vec<_> = pointer.split('/').collect();
    if !parts[0].is_empty() || parts.len() > MAX_DEPTH {
        fail!(
            BadRequest,
            "`{}` is no JSON Pointer. Write one such as /scripts/test or /files/0, with ~1 for a slash in a key.",
            clipped(pointer, 200)
        );
    }
    for depth in 1..parts.len() {
        let (key, is_last) =
            (parts[depth].replace("~1", "/").replace("~0", "~"), depth + 1 == parts.len());
        let above = parts[..depth].join("/");
        let above = if above.is_empty() { "The top".into() } else { clipped(&above, 200) };
        let Some(container) = Container::of(text) else {
            fail!(
                BadRequest,
                "{above} is no object or array, so nothing can be set inside it. Set it whole."
            );
        };
        let count = container.items.len();
        let index = match container.is_object() {
            // Of two alike, a parser keeps the last.
            true => container.items.iter().rposition(|item| unquoted(item.key) == key),
            false if key == "-" => Some(count),
            false => key.parse().ok(),
        };
        parent = text;
        text = match (index.and_then(|at| container.items.get(at)), container.is_object()) {
            (Some(item), _) => item.value,
            (None, true) if is_last => {
                return Ok(([parent, text], Some(format!("{}:", serde_json::Value::from(key)))));
            }
            (None, false) if is_last && index == Some(count) => {
                return Ok(([parent, text], Some(String::new())));
            }
            (None, true) => {
                let keys: Vec<_> =
                    container.items.iter().take(2000).map(|item| unquoted(item.key)).collect();
                let near = did_you_mean(&key, keys.iter().map(|it| &**it));
                fail!(
                    NotFound,
                    "{above} has no `{}`.{near} To add it, set it whole.",
                    clipped(&key, 200)
                );
            }
            (None, false) => fail!(
                NotFound,
                "{above} is an array of {count}. Give an index from 0, or `-` to add to its end."
            ),
        };
    }
    Ok(([parent, text], None))
}

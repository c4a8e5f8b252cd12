//! Any JSON value, cut down to a size and still of its own shape.

use std::io;

use serde::Serialize;
use serde_json::{Map, Value};
use turnbox_core::text::tail;

/// A field or an item with less room than this is left out.
const LEAST_BYTES: usize = 80;
const MARK_BYTES: usize = "\n[…  bytes left out …]\n".len();

pub(super) fn json_length(value: &(impl Serialize + ?Sized)) -> usize {
    struct Count(usize);
    impl io::Write for Count {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut count = Count(0);
    serde_json::to_writer(&mut count, value).map_or(usize::MAX, |()| count.0)
}

/// Of about `room` bytes. Text keeps its start and its end, and a list its first items.
pub(super) fn shorten(value: &Value, mut room: usize) -> Value {
    match value {
        Value::String(text) if text.len() > room.max(LEAST_BYTES) => {
            let (start, end) = (&text[..text.floor_char_boundary(room / 2)], tail(text, room / 2));
            let middle = &text[start.len()..text.len() - end.len()];
            // A command's output may have been cut once already.
            let earlier = middle.split("\n[… ").skip(1).find_map(|rest| {
                let (count, _) = rest.split_once(" bytes left out …]\n")?;
                count.parse::<usize>().ok()?.checked_sub(count.len() + MARK_BYTES)
            });
            let left_out = middle.len().saturating_add(earlier.unwrap_or(0));
            format!("{start}\n[… {left_out} bytes left out …]\n{end}").into()
        }
        Value::Array(items) => {
            let mut kept = Vec::new();
            for item in items {
                match room.checked_sub(json_length(item) + 1) {
                    Some(left) => room = left,
                    None if kept.is_empty() && room >= LEAST_BYTES => {
                        return vec![shorten(item, room)].into();
                    }
                    None => break,
                }
                kept.push(item.clone());
            }
            kept.into()
        }
        Value::Object(fields) => shorten_fields(fields, room).into(),
        _ => value.clone(),
    }
}

/// Short fields stay whole, and long ones share what is left.
fn shorten_fields(fields: &Map<String, Value>, mut room: usize) -> Map<String, Value> {
    let mut lengths: Vec<_> = fields.values().map(json_length).collect();
    lengths.sort_unstable();
    let mut left = room.saturating_sub(fields.keys().map(|name| name.len() + 4).sum());
    let share = lengths.iter().zip((1..=lengths.len()).rev()).find_map(|(&length, sharers)| {
        let share = left / sharers;
        left = left.saturating_sub(length);
        (length > share).then_some(share.max(LEAST_BYTES))
    });
    let short = |(name, value): (&String, &Value)| {
        let too_long = share.filter(|&share| json_length(value) > share);
        let value = too_long.map_or_else(|| value.clone(), |share| shorten(value, share));
        // A mark or an escape may take a field a little over its share.
        room = room.checked_sub(name.len() + json_length(&value).min(share.unwrap_or(0)))?;
        Some((name.clone(), value))
    };
    fields.iter().map_while(short).collect()
}

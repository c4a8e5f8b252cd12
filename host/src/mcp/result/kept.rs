//! The outputs that were cut, for `read_result`. Only who was given one knows its id.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use turnbox_core::text::byte_at;
use turnbox_gate::{Result, clipped, fail};

use crate::os;

const MAX_KEPT: usize = 256;
const MAX_KEPT_BYTES: usize = 128 << 20;
/// More than a message holds, which then ends it sooner.
const PAGE_CHARACTERS: usize = 64 << 10;

/// Ids and JSON texts, the newest first.
#[derive(Default)]
pub(in crate::mcp) struct Kept(Mutex<VecDeque<(String, Arc<str>)>>);

impl Kept {
    pub(super) fn keep(&self, output: &Value) -> Result<String> {
        let (id, text) = (format!("{:.20}", os::secret()?), output.to_string());
        let (mut kept, mut total) = (self.0.lock(), text.len());
        kept.truncate(MAX_KEPT - 1);
        kept.retain(|(_, text)| {
            total += text.len();
            total <= MAX_KEPT_BYTES
        });
        kept.push_front((id.clone(), text.into()));
        Ok(id)
    }

    /// Part of a field's text, or of the JSON of any other field or of the whole.
    pub fn page(&self, id: &str, field: Option<&str>, offset: usize) -> Result<Value> {
        let found = self.0.lock().iter().find(|(own, _)| own == id).map(|(_, text)| text.clone());
        let Some(whole) = found else {
            fail!(
                NotFound,
                "There is no result `{}`. Only the last {MAX_KEPT} that were cut are kept, while turnbox is up.",
                clipped(id, 40)
            );
        };
        let text = field.map_or(Ok(Cow::from(&*whole)), |name| text_of(&whole, name))?;
        let rest = &text[byte_at(&text, offset)..];
        let (page, more) = rest.split_at(byte_at(rest, PAGE_CHARACTERS));
        let next_offset = (!more.is_empty()).then(|| offset + PAGE_CHARACTERS);
        Ok(json!({ "text": page, "next_offset": next_offset }))
    }
}

fn text_of<'j>(output: &'j str, field: &str) -> Result<Cow<'j, str>> {
    let fields: HashMap<String, &RawValue> = serde_json::from_str(output).unwrap_or_default();
    let Some(json) = fields.get(field).map(|&value| value.get()) else {
        fail!(
            NotFound,
            "That result has no field `{}`. Leave out `field` for all of it.",
            clipped(field, 40)
        );
    };
    Ok(serde_json::from_str(json).map_or(json.into(), Cow::Owned))
}

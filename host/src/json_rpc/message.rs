//! Makes a message one that rmcp can read, since it passes over any other in silence.
//!
//! A call's arguments go through it as one string if they are odd, or large: as a tree of values
//! they would take forty times their size.

use std::fmt;

use bytes::Bytes;
use rmcp::model::{ErrorData, JsonObject, RequestId};
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub(crate) const LARGE_BYTES: usize = 64 << 10;
const KEY: &str = "turnbox/packed";

/// The most that a message of this length can be when it is packed.
pub(crate) fn packed_length(length: usize) -> usize {
    length.saturating_mul(2)
}

#[derive(Deserialize)]
struct Message<'a> {
    method: String,
    #[serde(borrow)]
    params: Params<'a>,
}

#[derive(Deserialize)]
struct Params<'a> {
    #[serde(borrow)]
    arguments: &'a RawValue,
}

/// The answer to a request that cannot be read.
pub(crate) struct Unreadable {
    pub id: Option<RequestId>,
    pub error: Box<ErrorData>,
}

impl Unreadable {
    pub fn to_json(&self) -> Value {
        json!({ "jsonrpc": "2.0", "id": self.id, "error": self.error })
    }
}

/// A reply that cannot be read becomes an error reply, so that its request waits no longer.
pub(crate) fn readable(message: Bytes) -> Result<Bytes, Unreadable> {
    let start = if message.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 };
    let message = without_half_characters(message.slice(start..));
    if message.trim_ascii().is_empty() {
        return Ok(message);
    }
    if let Some(packed) = (message.len() > LARGE_BYTES).then(|| pack(&message)).flatten() {
        return Ok(packed);
    }
    let error = match serde_json::from_slice::<Value>(&message) {
        Ok(value) if is_well_formed(&value) => return Ok(message),
        Ok(_) => ErrorData::invalid_request("This is not one JSON-RPC 2.0 message.", None),
        Err(cause) => match pack(&message) {
            Some(packed) => return Ok(packed),
            None => ErrorData::parse_error(format!("This is not JSON in UTF-8: {cause}."), None),
        },
    };
    let mut envelope = Envelope::default();
    let text = String::from_utf8_lossy(&message);
    let _ = serde_json::Deserializer::from_str(&text).deserialize_map(&mut envelope);
    let is_reply = envelope.is_reply;
    let unreadable = Unreadable { id: envelope.id, error: error.into() };
    if is_reply { Ok(format!("{}\n", unreadable.to_json()).into()) } else { Err(unreadable) }
}

fn is_well_formed(message: &Value) -> bool {
    let is_object = |part: &Value| part.is_null() || part.is_object();
    let has_its_parts = match (message.get("method"), message.get("error")) {
        (Some(method), _) => {
            method.is_string()
                && is_object(&message["params"])
                && is_object(&message["params"]["_meta"])
        }
        (None, Some(error)) if !error.is_null() => {
            error["code"].is_i64() && error["message"].is_string()
        }
        _ => message.get("result").is_some(),
    };
    message["jsonrpc"] == "2.0" && has_its_parts
}

/// What a message says of itself before the point at which it breaks, as at Python's `NaN`.
#[derive(Default)]
struct Envelope {
    id: Option<RequestId>,
    is_reply: bool,
}

impl<'a> Visitor<'a> for &mut Envelope {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a message")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(name) = fields.next_key::<String>()? {
            self.is_reply |= name == "result" || name == "error";
            match &*name {
                "id" => self.id = fields.next_value()?,
                _ => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}

/// Puts U+FFFD for half of a surrogate pair, as JavaScript does when it encodes one.
fn without_half_characters(message: Bytes) -> Bytes {
    let unit = |at: usize| {
        let digits = message.get(at..at + 6)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut mended, mut next) = (None, 0);
    for at in memchr::memchr_iter(b'\\', &message) {
        match unit(at) {
            _ if at < next => {}
            Some(0xD800..0xDC00) if matches!(unit(at + 6), Some(0xDC00..0xE000)) => next = at + 12,
            Some(0xD800..0xE000) => {
                mended.get_or_insert_with(|| message.to_vec())[at..at + 6]
                    .copy_from_slice(br"\ufffd");
            }
            _ => next = at + 2,
        }
    }
    mended.map_or(message, Bytes::from)
}

/// None for anything but a call.
fn pack(message: &[u8]) -> Option<Bytes> {
    let Message { method, params } = serde_json::from_slice(message).ok()?;
    let arguments = Some(params.arguments.get())
        .filter(|text| text.starts_with('{') && method == "tools/call")?;
    let start = arguments.as_ptr().addr() - message.as_ptr().addr();
    let [before, after] = [&message[..start], &message[start + arguments.len()..]];
    let rest: Value = serde_json::from_slice(&[before, b"{}", after].concat()).ok()?;
    let mut packed = [before, b"{\"", KEY.as_bytes(), b"\":"].concat();
    serde_json::to_writer(&mut packed, arguments).ok().filter(|()| is_well_formed(&rest))?;
    packed.push(b'}');
    packed.extend(after);
    Some(packed.into())
}

/// A call's arguments as JSON.
pub(crate) fn unpack(mut arguments: JsonObject) -> String {
    match arguments.get_mut(KEY) {
        Some(Value::String(text)) => std::mem::take(text),
        _ => Value::Object(arguments).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_half_characters_are_replaced() {
        let mended =
            without_half_characters(r#""\ud83d \ud83d\ude00 \\ud83d \uDE00\ud83d""#.into());
        assert_eq!(mended, r#""\ufffd \ud83d\ude00 \\ud83d \ufffd\ufffd""#);
    }
}

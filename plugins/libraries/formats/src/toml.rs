//! TOML.

use encoding_rs::UTF_8;
use library_kit::{Packed, Result, error, fail};
use serde_bytes::Bytes;
use serde_json::Value as Json;
use toml::{Table, Value};

use crate::text::{decode, invalid};

pub fn parse((bytes,): (&Bytes,)) -> Result<Packed> {
    let text = decode(bytes, UTF_8, "TOML")?;
    let table = text.parse::<Table>().map_err(|cause| {
        invalid("TOML", &text, cause.span().map_or(0, |span| span.start), cause.message())
    })?;
    let mut packed = Packed::default();
    packed.map(&table, pack);
    Ok(packed)
}

fn pack(value: &Value, packed: &mut Packed) {
    match value {
        Value::String(text) => packed.text(text),
        Value::Integer(whole) => packed.integer(*whole),
        Value::Float(number) => packed.float(*number),
        Value::Boolean(flag) => packed.flag(*flag),
        Value::Datetime(time) => packed.text(&time.to_string()),
        Value::Array(items) => packed.list(items, pack),
        Value::Table(entries) => packed.map(entries, pack),
    }
}

/// The dotted key of the first null.
fn find_null(value: &Json) -> Option<String> {
    let within = |key: &dyn std::fmt::Display, value| Some(format!(".{key}{}", find_null(value)?));
    match value {
        Json::Null => Some(String::new()),
        Json::Array(items) => items.iter().enumerate().find_map(|(index, it)| within(&index, it)),
        Json::Object(entries) => entries.iter().find_map(|(key, it)| within(key, it)),
        _ => None,
    }
}

pub fn stringify((json,): (&str,)) -> Result<String> {
    let wrong = |cause: &dyn std::fmt::Display| error!(BadRequest, "toml.stringify: {cause}.");
    let value: Json = serde_json::from_str(json).map_err(|cause| wrong(&cause))?;
    if let Some(key) = find_null(&value) {
        let key = key.trim_start_matches('.');
        fail!(
            BadRequest,
            "toml.stringify: `{key}` is null, which TOML does not have. Leave it out."
        );
    }
    toml::to_string(&value).map_err(|cause| wrong(&cause))
}

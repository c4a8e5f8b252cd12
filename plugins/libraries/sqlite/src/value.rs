//! Values on their way into and out of a database.

use std::fmt;

use library_kit::Packed;
use rusqlite::types::ValueRef;
use serde::de::Visitor;
use serde::{Deserialize, Deserializer};

pub struct Value<'a>(pub ValueRef<'a>);

impl<'de: 'a, 'a> Deserialize<'de> for Value<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue).map(Self)
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = ValueRef<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("null, a boolean, a number, text or bytes")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(ValueRef::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Self::Value, E> {
        Ok(ValueRef::Integer(flag.into()))
    }

    fn visit_i64<E>(self, whole: i64) -> Result<Self::Value, E> {
        Ok(ValueRef::Integer(whole))
    }

    /// The isolate sends none over `i64::MAX`.
    fn visit_u64<E>(self, whole: u64) -> Result<Self::Value, E> {
        Ok(ValueRef::Integer(whole as i64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Self::Value, E> {
        Ok(ValueRef::Real(number))
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(ValueRef::Text(text.as_bytes()))
    }

    fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
        Ok(ValueRef::Blob(bytes))
    }
}

pub fn pack(value: ValueRef<'_>, packed: &mut Packed) {
    match value {
        ValueRef::Null => packed.null(),
        ValueRef::Integer(whole) => packed.integer(whole),
        ValueRef::Real(number) => packed.float(number),
        ValueRef::Text(text) => packed.text(&String::from_utf8_lossy(text)),
        ValueRef::Blob(bytes) => packed.bytes(bytes),
    }
}

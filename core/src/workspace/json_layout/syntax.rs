//! The parts of valid JSON, as slices of its text.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// An array or an object.
pub struct Container<'a> {
    pub text: &'a str,
    pub items: Vec<Item<'a>>,
}

pub struct Item<'a> {
    /// With its quotes. In an array it is empty, and stands where the value starts.
    pub key: &'a str,
    pub value: &'a str,
}

impl<'a> Container<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        text.starts_with(['[', '{']).then_some(())?;
        let items = serde_json::Deserializer::from_str(text).deserialize_any(Items).ok()?;
        Some(Self { text, items })
    }

    pub fn is_object(&self) -> bool {
        self.text.starts_with('{')
    }

    pub fn brackets(&self) -> [&'static str; 2] {
        if self.is_object() { ["{", "}"] } else { ["[", "]"] }
    }

    /// What stands before an item, comma included; or past the last one, before the bracket.
    pub fn gap(&self, index: usize) -> &'a str {
        let end = &self.text[self.text.len() - 1..];
        let before = index.checked_sub(1).map_or(&self.text[..1], |at| self.items[at].value);
        self.between(before, self.items.get(index).map_or(end, |item| item.key))
    }

    pub fn colon(&self, index: usize) -> &'a str {
        self.between(self.items[index].key, self.items[index].value)
    }

    fn between(&self, before: &str, after: &str) -> &'a str {
        let offset = |part: &str| part.as_ptr().addr() - self.text.as_ptr().addr();
        &self.text[offset(before) + before.len()..offset(after)]
    }
}

struct Items;

impl<'a> Visitor<'a> for Items {
    type Value = Vec<Item<'a>>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an array or an object")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut array: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(value) = array.next_element::<&RawValue>()? {
            items.push(Item { key: &value.get()[..0], value: value.get() });
        }
        Ok(items)
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some((key, value)) = object.next_entry::<&RawValue, &RawValue>()? {
            items.push(Item { key: key.get(), value: value.get() });
        }
        Ok(items)
    }
}

/// A string's content. One with half a surrogate pair stands for itself, quotes and all.
pub fn unquoted(string: &str) -> Cow<'_, str> {
    match string.contains('\\') {
        true => serde_json::from_str(string).map_or(string.into(), Cow::Owned),
        false => string[1..string.len() - 1].into(),
    }
}

/// Whether `new` is what a script makes of `old`.
pub fn is_same_scalar(old: &str, new: &str) -> bool {
    if old.starts_with('"') && new.starts_with('"') {
        return unquoted(old) == unquoted(new);
    }
    let is_large_integer = |text: &str| text.len() >= 16 && !text.contains(['.', 'e', 'E']);
    match old.parse::<f64>() {
        Ok(_) if is_large_integer(old) && is_large_integer(new) => old == new,
        Ok(number) if number.is_infinite() => new == "null",
        Ok(number) => new.parse() == Ok(number),
        Err(_) => false,
    }
}

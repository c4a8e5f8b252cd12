//! Input as models and clients send it, put into the types that its schema asks for.
//!
//! Only what could not be valid as it stands is changed, and all else keeps its very text.

use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

const MAX_DEPTH: usize = 16;
const MAX_CHOICES: usize = 200;
/// From here on, not every integer has a floating-point number of its own.
const MAX_EXACT: f64 = (1_u64 << 53) as f64;

/// The JSON text `input` with `"2"` and `2.0` as `2`, `"true"` as `true`, `"[1]"` as `[1]`, and no
/// null in an optional field that takes none. None if nothing had to change.
pub(crate) fn coerce(input: &str, schema: &Value) -> Option<String> {
    Choices::of(schema, [schema]).coerce(input.trim_ascii(), 0)
}

pub(crate) fn takes_objects(schema: &Value) -> bool {
    Choices::of(schema, [schema]).takes("object")
}

/// The schemas of which a value may fit any. To take `allOf` so only changes less.
struct Choices<'s> {
    root: &'s Value,
    all: Vec<&'s Value>,
}

impl<'s> Choices<'s> {
    fn of(root: &'s Value, schemas: impl IntoIterator<Item = &'s Value>) -> Self {
        let (mut ahead, mut all): (Vec<_>, _) = (schemas.into_iter().collect(), Vec::new());
        for _ in 0..MAX_CHOICES {
            let Some(schema) = ahead.pop() else { return Self { root, all } };
            let before = ahead.len();
            let pointer = schema["$ref"].as_str().and_then(|name| name.strip_prefix('#'));
            ahead.extend(pointer.and_then(|pointer| root.pointer(pointer)));
            let lists = ["anyOf", "oneOf", "allOf"].map(|keyword| schema[keyword].as_array());
            ahead.extend(lists.into_iter().flatten().flatten());
            if ahead.len() == before || !schema["type"].is_null() {
                all.push(schema);
            }
        }
        Self { root, all: Vec::new() }
    }

    fn takes(&self, kind: &str) -> bool {
        let is_of_kind = |value: &Value| match value {
            Value::Number(number) if !number.is_f64() => kind == "integer",
            _ => kind_of(&value.to_string()) == kind,
        };
        let takes = |schema: &&Value| match (&schema["enum"], schema.get("const"), &schema["type"])
        {
            (Value::Array(values), ..) => values.iter().any(is_of_kind),
            (_, Some(value), _) => is_of_kind(value),
            (.., Value::Array(kinds)) => kinds.iter().any(|own| own == kind),
            (.., own) => own.is_null() || own == kind,
        };
        self.all.is_empty() || self.all.iter().any(takes)
    }

    fn inner(&self, pick: impl Fn(&'s Value) -> Option<&'s Value>) -> Self {
        Self::of(self.root, self.all.iter().copied().filter_map(pick))
    }

    fn coerce(&self, json: &str, depth: usize) -> Option<String> {
        match kind_of(json) {
            _ if self.all.is_empty() || depth > MAX_DEPTH => None,
            "string" if !self.takes("string") => {
                let text: String = serde_json::from_str(json).ok()?;
                let inside = serde_json::from_str::<&RawValue>(&text).ok()?.get();
                let fits = match kind_of(inside) {
                    "null" | "string" => false,
                    "number" => self.takes("number") || self.takes("integer"),
                    kind => self.takes(kind),
                };
                fits.then(|| self.coerce(inside, depth + 1).unwrap_or_else(|| inside.to_owned()))
            }
            "number" if json.contains(['.', 'e', 'E']) && !self.takes("number") => {
                let number: f64 = json.parse().ok()?;
                (number.fract() == 0.0 && number.abs() < MAX_EXACT && self.takes("integer"))
                    .then(|| (number as i64).to_string())
            }
            "array" => self.items(json, depth),
            "object" => self.fields(json, depth),
            _ => None,
        }
    }

    fn items(&self, json: &str, depth: usize) -> Option<String> {
        let is_tuple = self.all.iter().any(|own| own.get("prefixItems").is_some());
        let each = Some(self.inner(|own| own.get("items"))).filter(|each| !each.all.is_empty())?;
        let items: Vec<&RawValue> = serde_json::from_str(json).ok().filter(|_| !is_tuple)?;
        let new: Vec<_> = items.iter().map(|item| each.coerce(item.get(), depth + 1)).collect();
        new.iter().any(Option::is_some).then(|| {
            let texts = new.iter().zip(items).map(|(new, old)| new.as_deref().unwrap_or(old.get()));
            format!("[{}]", texts.collect::<Vec<_>>().join(","))
        })
    }

    fn fields(&self, json: &str, depth: usize) -> Option<String> {
        self.all.iter().any(|own| own.get("properties").is_some()).then_some(())?;
        let fields = serde_json::Deserializer::from_str(json).deserialize_map(Fields).ok()?;
        let (mut kept, mut has_changed) = (Vec::new(), false);
        for (name, old) in fields {
            let field = self.inner(|own| own["properties"].get(&name));
            let is_required = |own: &&Value| super::is_required(own, &name);
            if old.get() == "null" && !field.takes("null") && !self.all.iter().any(is_required) {
                has_changed = true;
                continue;
            }
            let new = field.coerce(old.get(), depth + 1);
            has_changed |= new.is_some();
            kept.push((name, new, old));
        }
        let text = |(name, new, old): (String, Option<String>, &RawValue)| {
            format!("{}:{}", Value::from(name), new.as_deref().unwrap_or(old.get()))
        };
        has_changed
            .then(|| format!("{{{}}}", kept.into_iter().map(text).collect::<Vec<_>>().join(",")))
    }
}

fn kind_of(json: &str) -> &'static str {
    match json.as_bytes().first() {
        Some(b'"') => "string",
        Some(b'[') => "array",
        Some(b'{') => "object",
        Some(b't' | b'f') => "boolean",
        Some(b'n') => "null",
        _ => "number",
    }
}

/// An object's fields in their order, with their values unparsed.
struct Fields;

impl<'a> Visitor<'a> for Fields {
    type Value = Vec<(String, &'a RawValue)>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| object.next_entry().transpose()).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_cannot_be_valid_is_changed() {
        let schema = json!({
            "type": "object",
            "required": ["on"],
            "properties": {
                "on": { "type": "boolean" },
                "count": { "type": ["integer", "null"] },
                "mode": { "oneOf": [{ "const": "fast" }, { "const": "slow" }] },
                "time": { "anyOf": [{ "type": "number" }, { "type": "string" }] },
                "rows": { "type": "array", "items": { "$ref": "#" } },
                "any": true,
            },
        });
        for (input, expected) in [
            (r#"{"on": "true", "count": " 2.0"}"#, Some(r#"{"on":true,"count":2}"#)),
            (r#"{"mode": null, "any": "1", "x": 1.0}"#, Some(r#"{"any":"1","x":1.0}"#)),
            (r#"{"count": "12345678901234567890"}"#, Some(r#"{"count":12345678901234567890}"#)),
            (r#"{"rows": "[{\"count\": 1e2}, 3]"}"#, Some(r#"{"rows":[{"count":100},3]}"#)),
            (r#"{"on": null, "count": null, "time": "2", "any": null}"#, None),
            (r#"{"on": "yes", "count": 2.5, "mode": "1"}"#, None),
            (r#"{"on": "1", "count": "007"}"#, None),
        ] {
            assert_eq!(coerce(input, &schema).as_deref(), expected, "{input}");
        }
    }
}

//! Input schemas in the plain form that every model provider accepts.
//!
//! A flat schema has no choice between schemas and no reference. Where that cannot say as much as
//! the original, it allows more: the input is still checked against the original when it is called.

use serde_json::{Map, Value, json};

type Schema = Map<String, Value>;

const MAX_DEPTH: usize = 12;
/// A type with several references to itself multiplies, so only this many are followed.
const MAX_REFERENCES: usize = 100;

/// The keywords that hold no schema, and are kept as they are.
const KEPT: [&str; 13] = [
    "type",
    "description",
    "enum",
    "default",
    "required",
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "pattern",
    "minItems",
    "maxItems",
    "uniqueItems",
];

pub(crate) fn flat(root: &Value) -> Schema {
    let mut schema = Flattener { root, references: 0 }.of(root, 0);
    schema.insert("type".into(), "object".into());
    schema.entry("properties").or_insert(json!({}));
    schema
}

struct Flattener<'s> {
    root: &'s Value,
    references: usize,
}

impl Flattener<'_> {
    fn of(&mut self, given: &Value, depth: usize) -> Schema {
        let Some(fields) = given.as_object().filter(|_| depth <= MAX_DEPTH) else {
            return Schema::new();
        };
        let mut schema = fields.clone();
        schema.retain(|keyword, value| KEPT.contains(&&**keyword) && !value.is_null());
        if let Some(constant) = fields.get("const") {
            schema.insert("enum".into(), json!([constant]));
        }
        if let Some(Value::Array(values)) =
            schema.get_mut("enum").filter(|list| **list != json!([null]))
        {
            values.retain(|value| !value.is_null());
        }
        if let Some(names) = given["type"].as_array() {
            match names.iter().filter(|name| *name != "null").collect::<Vec<_>>()[..] {
                [only] => schema.insert("type".into(), only.clone()),
                _ => schema.shift_remove("type"),
            };
        }
        if let Some(properties) = given["properties"].as_object() {
            let each =
                |(name, inner): (&String, _)| (name.clone(), self.of(inner, depth + 1).into());
            schema.insert(
                "properties".into(),
                properties.iter().map(each).collect::<Schema>().into(),
            );
        }
        if schema.get("type").is_some_and(|name| name == "array") {
            let items =
                if fields.contains_key("prefixItems") { &Value::Null } else { &given["items"] };
            schema.insert("items".into(), self.of(items, depth + 1).into());
        }

        let referred =
            given["$ref"].as_str().and_then(|name| self.root.pointer(name.strip_prefix('#')?));
        self.references += usize::from(referred.is_some());
        let referred = referred.filter(|_| self.references <= MAX_REFERENCES);
        for part in referred.into_iter().chain(given["allOf"].as_array().into_iter().flatten()) {
            absorb(&mut schema, self.of(part, depth + 1));
        }
        for choices in ["oneOf", "anyOf"].iter().filter_map(|keyword| given[keyword].as_array()) {
            let choices = choices.iter().filter(|choice| choice["type"] != "null");
            let choices = choices.map(|choice| self.of(choice, depth + 1));
            let mut either = choices.map(with_meaning).reduce(either).unwrap_or_default();
            let texts = [schema.get("description"), either.get("description")];
            let text: Vec<_> = texts.into_iter().flatten().filter_map(Value::as_str).collect();
            if text.len() > 1 {
                schema.insert("description".into(), text.join(" ").into());
                either.shift_remove("description");
            }
            absorb(&mut schema, either);
        }
        schema
    }
}

/// Makes `schema` ask for what `part` does too.
fn absorb(schema: &mut Schema, part: Schema) {
    for (keyword, value) in part {
        match (schema.get_mut(&keyword), value) {
            (None, value) => drop(schema.insert(keyword, value)),
            (Some(Value::Object(own)), Value::Object(more)) if keyword == "properties" => {
                for (name, inner) in more {
                    own.entry(name).or_insert(inner);
                }
            }
            (Some(Value::Array(own)), Value::Array(more)) if keyword == "required" => {
                unite(own, more)
            }
            _ => {}
        }
    }
}

fn unite(values: &mut Vec<Value>, mut more: Vec<Value>) {
    more.retain(|value| !values.contains(value));
    values.extend(more);
}

/// Puts a constant before its description, which is about to be joined to those of its fellows.
fn with_meaning(mut choice: Schema) -> Schema {
    if let (Some([value]), Some(text)) = (
        choice.get("enum").and_then(Value::as_array).map(Vec::as_slice),
        choice.get("description").and_then(Value::as_str),
    ) {
        choice.insert("description".into(), format!("{value}: {text}").into());
    }
    choice
}

/// A schema that allows whatever `first` or `second` does.
fn either(first: Schema, mut second: Schema) -> Schema {
    let mut schema = Schema::new();
    for (keyword, own) in first {
        let joined = match (&*keyword, own, second.shift_remove(&keyword)) {
            (_, own, Some(other)) if own == other => own,
            ("description", Value::String(own), Some(Value::String(other))) => {
                format!("{own} {other}").into()
            }
            ("description", own, None) => own,
            ("enum", Value::Array(mut own), Some(Value::Array(other))) => {
                unite(&mut own, other);
                own.into()
            }
            ("required", Value::Array(mut own), Some(Value::Array(other))) => {
                own.retain(|name| other.contains(name));
                own.into()
            }
            ("items", Value::Object(own), Some(Value::Object(other))) => either(own, other).into(),
            ("properties", Value::Object(mut own), Some(Value::Object(other))) => {
                for (name, inner) in other {
                    let inner = match (own.get_mut(&name).map(Value::take), inner) {
                        (Some(Value::Object(first)), Value::Object(second)) => {
                            either(first, second).into()
                        }
                        (_, inner) => inner,
                    };
                    own.insert(name, inner);
                }
                own.into()
            }
            _ => continue,
        };
        schema.insert(keyword, joined);
    }
    schema
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_choice_of_objects_becomes_one_that_allows_each() {
        let shape = |kind: &str, size: &str| {
            json!({
                "type": "object",
                "properties": { "kind": { "const": kind }, size: { "$ref": "#/$defs/size" } },
                "required": ["kind", size],
            })
        };
        let schema = json!({
            "oneOf": [shape("circle", "radius"), shape("square", "side")],
            "$defs": { "size": { "type": ["number", "null"], "format": "double" } },
        });
        let wanted = json!({
            "type": "object",
            "properties": {
                "kind": { "enum": ["circle", "square"] },
                "radius": { "type": "number" },
                "side": { "type": "number" },
            },
            "required": ["kind"],
        });
        assert_eq!(Value::from(flat(&schema)), wanted);
    }

    #[test]
    fn a_type_that_holds_itself_stays_small() {
        let own = json!({ "$ref": "#" });
        let tree =
            json!({ "type": "object", "properties": { "a": own, "b": own, "c": own, "d": own } });
        let text = Value::from(flat(&tree)).to_string();
        assert!(text.len() < 20_000 && !text.contains("$ref"), "{text}");
    }
}

//! A JSON Schema that is learned from values. It holds their types and their fields' names, and no value.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

const MAX_DEPTH: usize = 6;
const MAX_FIELDS: usize = 60;
/// Of an array's items, or a map's values.
const MAX_LOOKED_AT: usize = 200;
/// How many fields a shape can have in all. Beyond that, objects are taken for maps.
const MAX_SIZE: usize = 500;

/// What has been seen in one place.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Shape {
    /// JSON Schema's names for its types, other than those below.
    simple: Vec<String>,
    items: Option<Box<Self>>,
    fields: Option<Vec<Field>>,
    /// For an object whose keys are data, such as ids or addresses, which must not be kept.
    map_values: Option<Box<Self>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Field {
    name: String,
    is_required: bool,
    shape: Shape,
}

fn could_be_a_field(key: &str) -> bool {
    let is_plain = key.chars().all(|c| c.is_ascii_alphanumeric() || "_-$".contains(c));
    let digits = key.chars().filter(char::is_ascii_digit).count();
    is_plain && key.len() <= 40 && digits <= 3 && !key.starts_with(|c: char| c.is_ascii_digit())
}

impl Shape {
    pub fn learn(&mut self, value: &Value) {
        self.add(value, 0, &mut MAX_SIZE.saturating_sub(self.size()));
    }

    fn size(&self) -> usize {
        let fields = self.fields.iter().flatten().map(|field| 1 + field.shape.size());
        fields
            .chain([&self.items, &self.map_values].into_iter().flatten().map(|it| it.size()))
            .sum()
    }

    fn add(&mut self, value: &Value, depth: usize, room: &mut usize) {
        let name = match value {
            _ if depth > MAX_DEPTH => return,
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(items) => {
                let shape = self.items.get_or_insert_default();
                return items
                    .iter()
                    .take(MAX_LOOKED_AT)
                    .for_each(|it| shape.add(it, depth + 1, room));
            }
            Value::Object(entries) => return self.add_object(entries, depth + 1, room),
        };
        if self.simple.iter().all(|known| known != name) {
            self.simple.push(name.to_owned());
        }
    }

    fn add_object(&mut self, entries: &Map<String, Value>, depth: usize, room: &mut usize) {
        let (is_first, mut fields) =
            (self.fields.is_none(), self.fields.take().unwrap_or_default());
        let new_count = entries
            .keys()
            .take(MAX_FIELDS + 1)
            .filter(|key| fields.iter().all(|it| it.name != **key))
            .count();
        let is_full = fields.len() + new_count > MAX_FIELDS || new_count > *room;
        if self.map_values.is_some() || is_full || !entries.keys().all(|key| could_be_a_field(key))
        {
            let shape = self.map_values.get_or_insert_default();
            return entries.values().take(MAX_LOOKED_AT).for_each(|it| shape.add(it, depth, room));
        }
        *room -= new_count;
        fields.iter_mut().for_each(|field| field.is_required &= entries.contains_key(&field.name));
        for (name, value) in entries {
            let index = fields.iter().position(|field| field.name == *name).unwrap_or_else(|| {
                fields.push(Field {
                    name: name.clone(),
                    is_required: is_first,
                    shape: Self::default(),
                });
                fields.len() - 1
            });
            fields[index].shape.add(value, depth, room);
        }
        self.fields = Some(fields);
    }

    pub fn schema(&self) -> Value {
        let simple = self.simple.iter().map(|name| json!({ "type": name }));
        let array =
            self.items.iter().map(|items| json!({ "type": "array", "items": items.schema() }));
        let map = self
            .map_values
            .iter()
            .map(|it| json!({ "type": "object", "additionalProperties": it.schema() }));
        let object = self.fields.iter().map(|fields| {
            let properties: Map<_, _> =
                fields.iter().map(|it| (it.name.clone(), it.shape.schema())).collect();
            let required: Vec<_> =
                fields.iter().filter(|it| it.is_required).map(|it| &it.name).collect();
            json!({ "type": "object", "properties": properties, "required": required })
        });
        let mut choices: Vec<_> = simple.chain(array).chain(map).chain(object).collect();
        if choices.len() > 1 {
            json!({ "anyOf": choices })
        } else {
            choices.pop().unwrap_or(json!({}))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::typescript::type_of;

    fn learned(values: &[Value]) -> String {
        let mut shape = Shape::default();
        values.iter().for_each(|value| shape.learn(value));
        type_of(&shape.schema(), 0).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_field_that_is_sometimes_missing_is_optional() {
        let values =
            [json!({ "id": 1, "tags": [] }), json!({ "id": null, "tags": ["a"], "note": "x" })];
        assert_eq!(learned(&values), "{ id: number | null; tags: Array<string>; note?: string; }");
    }

    #[test]
    fn keys_that_are_data_are_not_kept() {
        let shown = learned(&[
            json!({ "users": { "ann@example.com": { "age": 3 }, "bob": { "age": 4 } } }),
        ]);
        assert!(
            shown.contains("age: number") && !shown.contains("ann") && !shown.contains("bob"),
            "{shown}"
        );
    }
}

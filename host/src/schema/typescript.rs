//! JSON Schemas as TypeScript's types.

use std::cell::Cell;

use serde_json::Value;

/// A type that refers to itself is `any` past this depth.
const MAX_DEPTH: usize = 8;
/// So is any reference after this many, since a type that has several to itself multiplies.
const MAX_REFERENCES: usize = 200;

/// The type that a schema describes, to stand at this depth of indentation.
pub(crate) fn type_of(schema: &Value, depth: usize) -> String {
    Printer { root: schema, references: Cell::new(0), trusts_ts_type: false }.of(schema, depth)
}

pub(crate) fn comment(text: &str, depth: usize) -> String {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ").replace("*/", "*\\/");
    if text.is_empty() { text } else { format!("{}/** {text} */\n", "  ".repeat(depth)) }
}

struct Printer<'s> {
    root: &'s Value,
    references: Cell<usize>,
    /// Whether `tsType` gives a type outright. Other people's schemas could put any code there.
    trusts_ts_type: bool,
}

impl Printer<'_> {
    /// The TypeScript for a JSON Schema, to stand at this depth of indentation.
    fn of(&self, schema: &Value, depth: usize) -> String {
        let joined = |parts: Vec<String>, operator| match parts.len() {
            0 => "never".to_owned(),
            _ => parts.join(operator),
        };
        let each =
            |list: &Vec<Value>| list.iter().map(|item| self.of(item, depth)).collect::<Vec<_>>();
        if schema == false {
            "never".to_owned()
        } else if let Some(given) = schema["tsType"].as_str().filter(|_| self.trusts_ts_type) {
            given.to_owned()
        } else if let Some(pointer) = schema["$ref"].as_str() {
            self.references.update(|count| count + 1);
            let has_room = depth < MAX_DEPTH && self.references.get() <= MAX_REFERENCES;
            let target = self.root.pointer(pointer.trim_start_matches('#')).filter(|_| has_room);
            target.map_or("any".to_owned(), |target| self.of(target, depth + 1))
        } else if let Some(constant) = schema.get("const") {
            constant.to_string()
        } else if let Some(values) = schema["enum"].as_array() {
            joined(values.iter().map(Value::to_string).collect(), " | ")
        } else if let Some(choices) = schema["oneOf"].as_array().or(schema["anyOf"].as_array()) {
            let choices = joined(each(choices), " | ");
            match schema.get("properties") {
                Some(_) => format!("{} & ({choices})", self.object(schema, depth)),
                None => choices,
            }
        } else if let Some(parts) = schema["allOf"].as_array() {
            joined(each(parts).iter().map(|part| format!("({part})")).collect(), " & ")
        } else {
            let names = schema["type"]
                .as_array()
                .map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
            joined(
                names.iter().map(|name| self.named(name.as_str(), schema, depth)).collect(),
                " | ",
            )
        }
    }

    fn named(&self, name: Option<&str>, schema: &Value, depth: usize) -> String {
        match name {
            Some("integer") => "number".to_owned(),
            Some(same @ ("string" | "number" | "boolean" | "null")) => same.to_owned(),
            Some("object") => self.object(schema, depth),
            Some("array") => match schema["prefixItems"].as_array() {
                Some(items) => format!(
                    "[{}]",
                    items.iter().map(|item| self.of(item, depth)).collect::<Vec<_>>().join(", ")
                ),
                None => format!("Array<{}>", self.of(&schema["items"], depth)),
            },
            None if schema["properties"].is_object() => self.object(schema, depth),
            None if schema.get("items").is_some() => self.named(Some("array"), schema, depth),
            _ => "any".to_owned(),
        }
    }

    fn object(&self, schema: &Value, depth: usize) -> String {
        let Some(properties) =
            schema["properties"].as_object().filter(|properties| !properties.is_empty())
        else {
            return format!("Record<string, {}>", self.of(&schema["additionalProperties"], depth));
        };
        let mut text = String::from("{\n");
        for (name, property) in properties {
            let is_required = super::is_required(schema, name);
            let is_identifier = name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            let key =
                if is_identifier { name.clone() } else { Value::from(name.as_str()).to_string() };
            text += &comment(property["description"].as_str().unwrap_or_default(), depth + 1);
            let (indent, mark) = ("  ".repeat(depth + 1), if is_required { "" } else { "?" });
            text += &format!("{indent}{key}{mark}: {};\n", self.of(property, depth + 1));
        }
        text + &"  ".repeat(depth) + "}"
    }
}

#[cfg(test)]
mod tests {
    use schemars::generate::SchemaSettings;

    use super::*;

    /// `UPDATE_DOCS=1` writes the file afresh.
    #[test]
    #[expect(clippy::disallowed_methods, reason = "it is a file of the repository")]
    fn the_sdks_calls_are_typed_as_they_are_declared() {
        let mut settings = SchemaSettings::draft2020_12().for_serialize();
        settings.inline_subschemas = true;
        let typed = |schema: schemars::Schema| {
            let root = &schema.to_value();
            Printer { root, references: Cell::new(0), trusts_ts_type: true }.of(root, 1)
        };
        let mut text =
            "// Generated from core/src/dispatch/call.rs.\n\nexport interface Calls {\n".to_owned();
        for (name, parameters, answer) in
            turnbox_core::dispatch::signatures(&mut settings.into_generator())
        {
            let parameter = |(name, schema)| {
                format!("{name}: {}", typed(schema).replace("| null", "| null | undefined"))
            };
            let parameters: Vec<_> = parameters.into_iter().map(parameter).collect();
            text += &format!("  {name:?}({}): {};\n", parameters.join(", "), typed(answer));
        }
        text += "}\n";
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../sdk-guest/js/calls.d.ts");
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(path, &text).unwrap();
        }
        assert_eq!(std::fs::read_to_string(path).unwrap(), text);
    }
}

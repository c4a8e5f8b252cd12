//! The SDK's type declarations, with those of each installed Action.

use std::cell::Cell;

use serde_json::Value;

use super::Catalogue;

/// A type that refers to itself is `any` past this depth.
const MAX_DEPTH: usize = 8;
/// So is any reference after this many, since a type that has several to itself multiplies.
const MAX_REFERENCES: usize = 200;

pub(crate) fn declarations(catalogue: &Catalogue) -> String {
    let mut actions = String::new();
    for action in catalogue.listed() {
        let [input, output] = [&action.input_schema, &action.output_schema].map(|schema| {
            let root = schema.to_value();
            Printer { root: &root, references: Cell::new(0) }.of(&root, 3)
        });
        let (about, id) = (comment(&action.description, 2), Value::from(&*action.id));
        actions += &format!(
            "{about}    {id}: {{\n      input: {input};\n      output: {output};\n    }};\n"
        );
    }
    let sdk = include_str!("../../sdk/api.d.ts");
    format!("{sdk}\ndeclare module \"@arg/sdk\" {{\n  interface Actions {{\n{actions}  }}\n}}\n")
}

fn comment(text: &str, depth: usize) -> String {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ").replace("*/", "*\\/");
    if text.is_empty() { text } else { format!("{}/** {text} */\n", "  ".repeat(depth)) }
}

struct Printer<'s> {
    root: &'s Value,
    references: Cell<usize>,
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
            let is_required = schema["required"]
                .as_array()
                .is_some_and(|names| names.iter().any(|required| required == name));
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

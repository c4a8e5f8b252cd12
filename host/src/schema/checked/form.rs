//! Checks that a schema is well formed and self-contained, and compiles its patterns.

use std::collections::HashSet;

use serde_json::Value;

use super::pattern::Patterns;
use super::referred;

const TYPES: [&str; 7] = ["null", "boolean", "object", "array", "number", "integer", "string"];

pub fn check(root: &Value) -> Result<Patterns, String> {
    let (mut patterns, mut followed) = (Patterns::default(), HashSet::new());
    let mut ahead = vec![("#".to_owned(), root)];
    while let Some((place, schema)) = ahead.pop() {
        if !schema.is_object() && !schema.is_boolean() {
            return Err(format!("at {place}, a schema must be an object"));
        }
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            let here = || format!("{place}/{keyword}");
            let mut add = |pattern: &str| {
                patterns.add(pattern).map_err(|problem| format!("at {}, {problem}", here()))
            };
            let all = |is_right: &dyn Fn(&Value) -> bool| {
                value.as_array().is_some_and(|items| items.iter().all(is_right))
            };
            let wanted = match (&**keyword, value) {
                ("$ref", Value::String(reference))
                    if let Some(target) = referred(root, reference) =>
                {
                    ahead.extend(followed.insert(reference).then(|| (reference.clone(), target)));
                    continue;
                }
                ("$ref", _) => r##"a pointer to a part of this schema, such as "#/$defs/row""##,
                ("$dynamicRef" | "$recursiveRef" | "unevaluatedItems", _) => {
                    "left out, since turnbox does not support it"
                }
                ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Value::Array(parts)) => {
                    let parts = parts.iter().enumerate();
                    ahead.extend(parts.map(|(index, part)| (format!("{}/{index}", here()), part)));
                    continue;
                }
                (
                    "properties" | "patternProperties" | "dependentSchemas" | "dependencies"
                    | "dependentRequired",
                    Value::Object(parts),
                ) => {
                    if keyword == "patternProperties" {
                        parts.keys().try_for_each(|pattern| add(pattern))?;
                    }
                    let parts = parts
                        .iter()
                        .filter(|(_, part)| !(keyword.starts_with("dep") && part.is_array()));
                    ahead.extend(parts.map(|(name, part)| (format!("{}/{name}", here()), part)));
                    continue;
                }
                (
                    "items"
                    | "additionalItems"
                    | "contains"
                    | "additionalProperties"
                    | "unevaluatedProperties"
                    | "propertyNames"
                    | "not"
                    | "if"
                    | "then"
                    | "else",
                    _,
                ) => {
                    ahead.push((here(), value));
                    continue;
                }
                ("pattern", Value::String(pattern)) => {
                    add(pattern)?;
                    continue;
                }
                ("pattern", _) => "a string",
                ("type", _) if !is_type(value) && !all(&is_type) => {
                    "null, boolean, object, array, number, integer or string"
                }
                ("required", _) if !all(&Value::is_string) => "a list of names",
                ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "enum", _) if !value.is_array() => {
                    "a list"
                }
                (
                    "properties" | "patternProperties" | "dependentSchemas" | "dependencies"
                    | "dependentRequired",
                    _,
                ) => "an object",
                ("uniqueItems", _) if !value.is_boolean() => "true or false",
                (bound, _) if is_numeric(bound) && !value.is_number() => "a number",
                _ => continue,
            };
            return Err(format!("{} must be {wanted}", here()));
        }
    }
    Ok(patterns)
}

fn is_type(value: &Value) -> bool {
    TYPES.iter().any(|name| value == name)
}

fn is_numeric(keyword: &str) -> bool {
    let measure = keyword.strip_prefix("min").or(keyword.strip_prefix("max"));
    measure.is_some_and(|measure| {
        ["imum", "Length", "Items", "Contains", "Properties"].contains(&measure)
    }) || ["exclusiveMinimum", "exclusiveMaximum", "multipleOf"].contains(&keyword)
}

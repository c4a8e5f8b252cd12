//! A plugin's JSON Schemas, which the host applies but did not write.

use jsonschema::paths::LocationSegment;
use jsonschema::{PatternOptions, ValidationError, Validator};
use serde_json::Value;

use crate::actions::{Json, parse, wrong_input};
use crate::error::{Error, ErrorCode, Result, clipped};

/// Bounds on a schema with its references followed, since a small one can stand for a vast one.
const MAX_PARTS: usize = 50_000;
const MAX_DEPTH: usize = 64;

pub(super) struct InputSchema(Validator);

impl InputSchema {
    pub fn compile(tool: &str, schema: &Value) -> Result<Self> {
        // Patterns are matched in linear time, and nothing is fetched.
        let options = jsonschema::options().offline().with_pattern_options(PatternOptions::regex());
        options
            .build(schema)
            .map(Self)
            .map_err(|problem| unusable("input", tool, &problem.to_string()))
    }

    /// Gives the input as it was checked, so that the plugin cannot read it another way.
    pub fn check(&self, input: &str) -> Result<Json> {
        let input: Value = parse(input)?;
        self.0.validate(&input).map_err(|problem| {
            wrong_input(field(&problem).as_deref(), &problem.masked_with("the value").to_string())
        })?;
        Ok(input.to_string())
    }
}

/// As in `rows[2].name`.
fn field(problem: &ValidationError<'_>) -> Option<String> {
    let step = |segment| match segment {
        LocationSegment::Property(name) => format!(".{name}"),
        LocationSegment::Index(index) => format!("[{index}]"),
    };
    let path: String = problem.instance_path().iter().map(step).collect();
    (!path.is_empty()).then(|| path.strip_prefix('.').unwrap_or(&path).to_owned())
}

pub(super) fn unusable(which: &str, tool: &str, problem: &str) -> Error {
    ErrorCode::PluginError.because(format!(
        "The {which} schema of the tool `{tool}` cannot be used: {}. Correct it, and build the \
         plugin again.",
        clipped(problem, 500)
    ))
}

/// Says what is wrong with a schema that is not self-contained, or is out of bounds.
pub(super) fn check(schema: &Value) -> Result<(), String> {
    if !schema.is_object() && !schema.is_boolean() {
        return Err("a schema is a JSON object".to_owned());
    }
    Walk { root: schema, following: vec!["#"], parts: 0 }.visit(schema, 0)
}

struct Walk<'s> {
    root: &'s Value,
    /// The references that led here. One that recurs is not followed again.
    following: Vec<&'s str>,
    parts: usize,
}

impl<'s> Walk<'s> {
    fn visit(&mut self, part: &'s Value, depth: usize) -> Result<(), String> {
        self.parts += 1;
        if self.parts > MAX_PARTS || depth > MAX_DEPTH {
            return Err(format!(
                "with its references followed it has over {MAX_PARTS} parts, or {MAX_DEPTH} levels"
            ));
        }
        match part {
            Value::Array(items) => items.iter().try_for_each(|item| self.visit(item, depth + 1)),
            Value::Object(members) => members.iter().try_for_each(|(key, value)| match value {
                Value::String(to) if matches!(&**key, "$ref" | "$dynamicRef" | "$recursiveRef") => {
                    self.follow(to, depth + 1)
                }
                _ => self.visit(value, depth + 1),
            }),
            _ => Ok(()),
        }
    }

    fn follow(&mut self, reference: &'s str, depth: usize) -> Result<(), String> {
        if self.following.contains(&reference) {
            return Ok(());
        }
        let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
        let target = target.ok_or_else(|| {
            format!("{reference:?} is not a pointer to a part of it, as \"#/$defs/row\" would be")
        })?;
        self.following.push(reference);
        self.visit(target, depth)?;
        self.following.pop();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, json};

    use super::*;

    #[test]
    fn an_error_names_the_field_and_not_its_value() {
        let rows = json!({ "items": { "properties": { "name": { "type": "integer" } } } });
        let schema = json!({ "properties": { "rows": rows }, "required": ["rows"] });
        let schema = InputSchema::compile("t", &schema).unwrap();
        let message = |input| schema.check(input).unwrap_err().message;
        let wrong = message(r#"{"rows": [{}, {"name": "secret"}]}"#);
        assert!(wrong.contains("at `rows[1].name`") && !wrong.contains("secret"), "{wrong}");
        assert!(message("{}").contains(r#""rows" is a required property"#));
        assert_eq!(schema.check(r#"{ "rows": 1, "rows": [] }"#).unwrap(), r#"{"rows":[]}"#);
    }

    #[test]
    fn a_schema_may_recur_but_not_explode_or_reach_out() {
        assert_eq!(check(&json!({ "properties": { "child": { "$ref": "#" } } })), Ok(()));
        let level = |n: usize| {
            let below = json!({ "$ref": format!("#/$defs/{}", (n + 1).min(17)) });
            (n.to_string(), json!({ "allOf": [below, below] }))
        };
        let doubling = json!({ "$defs": (0..18).map(level).collect::<Map<_, _>>() });
        assert!(check(&doubling).unwrap_err().contains("parts"));
        let remote = json!({ "$ref": "https://example.com/schema" });
        assert!(check(&remote).unwrap_err().contains("not a pointer"));
    }

    #[test]
    fn a_reference_to_itself_ends() {
        let schema = json!({ "allOf": [{ "$ref": "#" }], "required": ["a"] });
        assert!(InputSchema::compile("t", &schema).and_then(|schema| schema.check("{}")).is_err());
    }
}

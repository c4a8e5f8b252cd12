//! JSON Schemas as Python's types.

use serde_json::Value;

use super::is_required;

/// Anything deeper is `Any`, as is a reference.
const MAX_DEPTH: usize = 6;

const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield";

/// `name` as a parameter or an attribute, if it can be one.
pub(crate) fn identifier(name: &str) -> Option<String> {
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_keyword = KEYWORDS.split_whitespace().any(|keyword| keyword == name);
    is_plain.then(|| if is_keyword { format!("{name}_") } else { name.to_owned() })
}

/// JSON's strings are Python's too.
fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

/// Writes the methods of a class, and keeps the `TypedDict`s that they need.
#[derive(Default)]
pub(crate) struct Printer {
    pub definitions: Vec<String>,
}

impl Printer {
    pub fn method(
        &mut self,
        name: &str,
        description: &str,
        [input, output]: [&Value; 2],
    ) -> String {
        let (mut parameters, mut about) = (Vec::new(), description.trim().to_owned());
        let fields = input["properties"].as_object().into_iter().flatten();
        let mut has_others =
            fields.clone().next().is_none() && input["additionalProperties"] != false;
        for (field, schema) in fields {
            let Some(parameter) = identifier(field).filter(|it| it != "self") else {
                has_others = true;
                continue;
            };
            let default = if is_required(input, field) { "" } else { " = ..." };
            parameters.push(format!("{parameter}: {}{default}", self.of(schema, None, 0)));
            about.extend(
                schema["description"].as_str().map(|text| format!("\n{parameter}: {text}")),
            );
        }
        let start = if parameters.is_empty() { "self" } else { "self, *" };
        parameters.insert(0, start.to_owned());
        parameters.extend(has_others.then(|| "**_fields: Any".to_owned()));
        let (parameters, output) = (parameters.join(", "), self.of(output, Some(name), 0));
        format!("    def {name}({parameters}) -> {output}:\n        {}\n", quoted(&about))
    }

    /// `tool` is the one whose output it is. An input's objects are any mappings.
    fn of(&mut self, schema: &Value, tool: Option<&str>, depth: usize) -> String {
        let choices = schema["oneOf"].as_array().or(schema["anyOf"].as_array());
        let constant = schema.get("const").map(std::slice::from_ref);
        let values = constant.or(schema["enum"].as_array().map(Vec::as_slice));
        let mut types: Vec<String> = match (values, choices) {
            _ if depth > MAX_DEPTH => Vec::new(),
            (Some(values), _) if values.iter().all(Value::is_string) => {
                values.iter().map(|value| format!("Literal[{value}]")).collect()
            }
            (_, Some(choices)) if schema.get("properties").is_none() => {
                choices.iter().map(|choice| self.of(choice, tool, depth + 1)).collect()
            }
            (_, Some(_)) => Vec::new(),
            _ => {
                let names = schema["type"]
                    .as_array()
                    .map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
                names.iter().map(|name| self.named(name.as_str(), schema, tool, depth)).collect()
            }
        };
        types.dedup();
        if types.is_empty() || types.iter().any(|it| it == "Any") {
            "Any".to_owned()
        } else {
            types.join(" | ")
        }
    }

    fn named(
        &mut self,
        name: Option<&str>,
        schema: &Value,
        tool: Option<&str>,
        depth: usize,
    ) -> String {
        match (name.unwrap_or_default(), tool, schema["properties"].as_object()) {
            ("string", None, _) => "StrPath".into(),
            ("string", ..) => "str".into(),
            ("integer", ..) => "int".into(),
            ("number", ..) => "float".into(),
            ("boolean", ..) => "bool".into(),
            ("null", ..) => "None".into(),
            ("array", None, _) => {
                format!("Iterable[{}]", self.of(&schema["items"], tool, depth + 1))
            }
            ("array", ..) => {
                format!("builtins.list[{}]", self.of(&schema["items"], tool, depth + 1))
            }
            ("object", None, _) => "Mapping[str, Any]".into(),
            ("object", Some(tool), Some(properties)) => {
                let field = |(field, property): (&String, _)| match self.of(
                    property,
                    Some(tool),
                    depth + 1,
                ) {
                    own if is_required(schema, field) => format!("{}: {own}", quoted(field)),
                    own => format!("{}: NotRequired[{own}]", quoted(field)),
                };
                let fields = properties.iter().map(field).collect::<Vec<_>>().join(", ");
                let name = format!("_{tool}_{}", self.definitions.len());
                self.definitions.push(format!("{name} = TypedDict(\"{name}\", {{{fields}}})\n"));
                name
            }
            ("object", ..) => "dict[str, Any]".into(),
            _ => "Any".into(),
        }
    }
}

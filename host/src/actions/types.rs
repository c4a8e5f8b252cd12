//! The SDK's declarations, with the types of some Actions.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::Action;
use crate::schema::{python, typescript};

/// How the stub declares `tools`.
pub(crate) const ANY_TOOLS: &str = "\ntools: Any\n";

/// `stub` is of `arg_sdk`. Its `tools` gets a method for each Action.
pub(crate) fn in_python(stub: &str, actions: &[Arc<Action>]) -> String {
    let mut printer = python::Printer::default();
    let mut members = BTreeMap::new();
    for action in actions {
        let schemas = [action.input_schema.value(), action.output_schema.value()];
        if let Some(name) = python::identifier(&action.id).filter(|name| **name == *action.id) {
            members.insert(name.clone(), printer.method(&name, &action.description, schemas));
        }
        let server = action.id.split_once("__").or(action.id.split_once('.'));
        if let Some(server) = server.and_then(|(server, _)| python::identifier(server)) {
            members.entry(server.clone()).or_insert(format!("    {server}: Any\n"));
        }
    }
    let (definitions, members) =
        (printer.definitions.concat(), members.into_values().collect::<String>());
    let any = "    def __getitem__(self, name: str) -> Any: ...\n";
    stub.replace(
        ANY_TOOLS,
        &format!("\n{definitions}\n\nclass _Tools:\n{members}{any}\n\ntools: _Tools\n"),
    )
}

/// `sdk` declares the module `@arg/sdk`. Its `Actions` gets a member for each.
pub(crate) fn in_typescript(sdk: &str, actions: &[Arc<Action>]) -> String {
    let mut members = String::new();
    for action in actions {
        let [input, output] = [&action.input_schema, &action.output_schema]
            .map(|schema| typescript::type_of(schema.value(), 3));
        let (about, id) = (typescript::comment(&action.description, 2), Value::from(&*action.id));
        members += &format!(
            "{about}    {id}: {{\n      input: {input};\n      output: {output};\n    }};\n"
        );
    }
    format!("{sdk}\ndeclare module \"@arg/sdk\" {{\n  interface Actions {{\n{members}  }}\n}}\n")
}

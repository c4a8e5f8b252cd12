//! `turnbox tools` and `turnbox types`.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use turnbox_core::run::PYTHON_STUB;
use turnbox_gate::Language;

use super::flags::TurnArgs;
use super::setup::Setup;
use super::{Exit, terminal};
use crate::actions::{Action, Catalogue, ranking, sdk};
use crate::host::Host;
use crate::schema::{is_required, python, typescript};
use crate::tools::Described;

/// A host whose catalogue is about to be shown, with a word on whatever is missing from it.
async fn host(flags: &TurnArgs) -> Exit<Host> {
    let host = Setup::new(flags)?.host()?;
    host.0.catalogue.learn_all().await;
    host.stop_processes().await;
    for problem in host.0.catalogue.problems() {
        terminal::note(&format!("turnbox: {}", problem.message));
    }
    Ok(host)
}

pub async fn tools(query: &str, flags: &TurnArgs) -> Exit {
    let host = host(flags).await?;
    let found = ranking::rank(host.0.catalogue.listed(), query, 0.0);
    if flags.json {
        let described: Vec<_> = found.iter().map(|action| Described::from(&**action)).collect();
        return terminal::json(&json!({ "tools": described }), true);
    }
    if found.is_empty() {
        terminal::note("No tool matches. `turnbox tools` lists them all.");
    }
    let entries = found.iter().map(|action| {
        let opening = action.description.lines().next().unwrap_or_default();
        format!("{}\n    {opening}\n", signature(action))
    });
    terminal::result(&entries.collect::<Vec<_>>().join("\n"))
}

/// `name {required, optional?}`.
fn signature(action: &Action) -> String {
    let schema = action.input_schema.value();
    let marked =
        |name: &String| format!("{name}{}", if is_required(schema, name) { "" } else { "?" });
    let names = schema["properties"].as_object().into_iter().flat_map(|it| it.keys());
    let fields: Vec<_> = names.map(marked).collect();
    format!("{} {{{}}}", action.id, fields.join(", "))
}

pub async fn types(flags: &TurnArgs) -> Exit {
    let host = host(flags).await?;
    match (Setup::new(flags)?.language(), PYTHON_STUB) {
        (Language::Python, Some(stub)) => terminal::result(&with_tools(stub, &host.0.catalogue)),
        (Language::Python, None) => {
            Err(usage!("This turnbox was built without the feature `python`."))
        }
        _ => terminal::result(&declarations(&host.0.catalogue)),
    }
}

/// The stub of `arg_sdk`, with a method for each installed Action.
fn with_tools(stub: &str, catalogue: &Catalogue) -> String {
    let mut printer = python::Printer::default();
    let mut members = BTreeMap::new();
    for action in catalogue.listed() {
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
        "\ntools: Any\n",
        &format!("\n{definitions}\n\nclass _Tools:\n{members}{any}\n\ntools: _Tools\n"),
    )
}

/// The SDK's type declarations, with those of each installed Action.
fn declarations(catalogue: &Catalogue) -> String {
    let mut actions = String::new();
    for action in catalogue.listed() {
        let [input, output] = [&action.input_schema, &action.output_schema]
            .map(|schema| typescript::type_of(schema.value(), 3));
        let (about, id) = (typescript::comment(&action.description, 2), Value::from(&*action.id));
        actions += &format!(
            "{about}    {id}: {{\n      input: {input};\n      output: {output};\n    }};\n"
        );
    }
    let sdk = sdk::DECLARATIONS;
    format!("{sdk}\ndeclare module \"@arg/sdk\" {{\n  interface Actions {{\n{actions}  }}\n}}\n")
}

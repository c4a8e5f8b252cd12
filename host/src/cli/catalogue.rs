//! `turnbox tools` and `turnbox types`.

use serde_json::json;

use super::args::TurnArgs;
use super::setup::Setup;
use super::{Exit, terminal};
use crate::actions::{Action, declarations};
use crate::host::Host;

/// A host whose catalogue is about to be shown, with a word on whatever is missing from it.
fn host(flags: &TurnArgs) -> Exit<Host> {
    let host = Setup::new(flags)?.host()?;
    for problem in host.0.catalogue.problems() {
        terminal::note(&format!("turnbox: {}", problem.message));
    }
    Ok(host)
}

pub fn tools(query: &str, flags: &TurnArgs) -> Exit {
    let host = host(flags)?;
    let found = host.0.catalogue.search(query);
    if flags.json {
        let describe = |action: &&Action| {
            json!({
                "name": *action.id,
                "description": action.description,
                "scope": action.scope(),
                "input_schema": action.input_schema.to_value(),
                "output_schema": action.output_schema.to_value(),
            })
        };
        return terminal::json(
            &json!({ "tools": found.iter().map(describe).collect::<Vec<_>>() }),
            true,
        );
    }
    if found.is_empty() {
        terminal::note("No tool matches. `turnbox tools` lists them all.");
    }
    let entries =
        found.iter().map(|action| format!("{}\n    {}\n", signature(action), action.description));
    terminal::result(&entries.collect::<Vec<_>>().join("\n"))
}

/// `name {required, optional?}`.
fn signature(action: &Action) -> String {
    let schema = action.input_schema.to_value();
    let is_required = |name: &str| {
        schema["required"]
            .as_array()
            .is_some_and(|names| names.iter().any(|required| required == name))
    };
    let names =
        schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
    let fields: Vec<_> = names
        .map(|name| if is_required(name) { name.clone() } else { format!("{name}?") })
        .collect();
    format!("{} {{{}}}", action.id, fields.join(", "))
}

pub fn types(flags: &TurnArgs) -> Exit {
    terminal::result(&declarations(&host(flags)?.0.catalogue))
}

//! `turnbox tools` and `turnbox types`.

use serde_json::json;

use super::args::TurnArgs;
use super::setup::Setup;
use super::{Exit, terminal};
use crate::actions::{Action, declarations};
use crate::host::Host;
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
    let found = host.0.catalogue.search(query);
    if flags.json {
        let described: Vec<_> = found.iter().map(|action| Described::from(&**action)).collect();
        return terminal::json(&json!({ "tools": described }), true);
    }
    if found.is_empty() {
        terminal::note("No tool matches. `turnbox tools` lists them all.");
    }
    let entries = found.iter().map(|action| {
        format!(
            "{}\n    {}\n",
            signature(action),
            action.description.lines().next().unwrap_or_default()
        )
    });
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

pub async fn types(flags: &TurnArgs) -> Exit {
    terminal::result(&declarations(&host(flags).await?.0.catalogue))
}

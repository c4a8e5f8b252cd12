//! `turnbox tools` and `turnbox types`.

use serde_json::json;
use turnbox_core::run::PYTHON_STUB;
use turnbox_gate::Language;

use super::flags::TurnArgs;
use super::setup::Setup;
use super::{Exit, terminal};
use crate::actions::{Action, ranking, sdk, types};
use crate::host::Host;
use crate::schema::is_required;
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
    let actions = host(flags).await?.0.catalogue.listed();
    match (Setup::new(flags)?.language(), PYTHON_STUB) {
        (Language::Python, Some(stub)) => terminal::result(&types::in_python(stub, &actions)),
        (Language::Python, None) => {
            Err(usage!("This turnbox was built without the feature `python`."))
        }
        _ => terminal::result(&types::in_typescript(sdk::DECLARATIONS, &actions)),
    }
}

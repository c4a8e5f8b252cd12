//! The tools that find other tools.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use turnbox_gate::{Language, Result, need};

use super::{RUN_CODE, SEARCH_TOOLS, chosen};
use crate::actions::{Action, Listing, ToolCall, ranking, sdk};
use crate::schema::flat;

pub(super) fn all() -> [Action; 2] {
    [
        Action::tool(
            (SEARCH_TOOLS, need::Inquire),
            "Finds tools that are not listed, such as those for PDFs and office documents, undo and history, \
             shell jobs, servers, chats, worktrees, locks, plugins and other MCP servers, and the modules \
             that run_code can import. It gives the best matches with their schemas, and they can then be called.",
            search,
        )
        .also_called(&["arc_search_tools"])
        .listing(Listing::Core),
        Action::tool(
            ("describe_tool", need::Inquire),
            "Gives one tool's description and its full input and output schemas, or the declarations of one of run_code's modules.",
            describe,
        )
        .also_called(&["arc_describe_tool"]),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    /// A few words for what you need, such as "undo a change".
    query: String,
    /// The most tools to give: 6 by default, and 50 at most.
    limit: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
struct Found {
    /// The best first. Only tools that this turn could be allowed.
    tools: Vec<Match>,
    /// The names of other matches.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    more: Vec<String>,
    /// The declarations of the modules for `run_code` that match.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    modules: Vec<&'static str>,
    /// Why some plugins or servers could not be searched.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Match {
    name: String,
    description: String,
    input_schema: Map<String, Value>,
}

async fn search(ToolCall { scope, .. }: ToolCall<need::Inquire>, input: Search) -> Result<Found> {
    const MAX_NAMES: usize = 100;
    const MAX_MODULES: usize = 3;
    let limit = chosen("limit", input.limit, 6, 50)? as usize;
    let (catalogue, grant) = (&scope.catalogue, &*scope.authority.now());
    catalogue.learn_all().await;
    let allowed = scope.listed().into_iter().filter(|tool| tool.could_be_allowed(grant));
    let mut best = ranking::rank(allowed.collect(), &input.query, 0.3).into_iter();
    let tools = best.by_ref().take(limit).map(|tool| Match {
        name: tool.id.to_string(),
        description: tool.description_for(grant, &scope.limits),
        input_schema: flat(tool.input_schema.value()),
    });
    let can_run_code = catalogue.get(RUN_CODE).is_ok_and(|tool| tool.could_be_allowed(grant));
    let searched = sdk::MODULES.iter().filter(|_| can_run_code && !input.query.trim().is_empty());
    // run_code's description and the tools themselves say enough of these, which are long.
    let searched = searched
        .filter(|it| input.query.contains(it.name) || !["chat", "fs", "turn"].contains(&it.name));
    let modules =
        ranking::rank(searched.collect(), &input.query, 0.5).into_iter().take(MAX_MODULES);
    Ok(Found {
        modules: modules.map(|module| module.declarations_in(grant.language)).collect(),
        tools: tools.collect(),
        more: best.take(MAX_NAMES).map(|tool| tool.id.to_string()).collect(),
        warnings: catalogue.problems().into_iter().map(|problem| problem.message).collect(),
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Named {
    /// A tool's name or alias, or a module such as `csv` or `arg_sdk.csv`.
    name: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Described {
    /// The name to call it by.
    name: String,
    /// What it does.
    description: String,
    /// `read` if it changes nothing, otherwise `write`; `module` for a module, which has no schemas.
    scope: &'static str,
    /// The exact JSON Schema of its input.
    input_schema: Value,
    /// That of its result.
    output_schema: Value,
}

impl From<&Action> for Described {
    fn from(tool: &Action) -> Self {
        Self {
            name: tool.id.to_string(),
            description: tool.description.to_string(),
            scope: tool.scope(),
            input_schema: tool.input_schema.value().clone(),
            output_schema: tool.output_schema.value().clone(),
        }
    }
}

async fn describe(call: ToolCall<need::Inquire>, Named { name }: Named) -> Result<Described> {
    call.catalogue.learn(&name).await;
    let grant = call.permit.grant();
    let language = match &name {
        name if name.starts_with("arg_sdk") => Language::Python,
        name if name.starts_with("@arg") => Language::JavaScript,
        _ => grant.language,
    };
    let package = if language == Language::Python { "arg_sdk." } else { "@arg/sdk/" };
    match (call.shown_action(&name), sdk::find(&name)) {
        (Err(_), Some(module)) => Ok(Described {
            name: format!("{package}{}", module.name),
            description: module.declarations_in(language).to_owned(),
            scope: "module",
            input_schema: Map::new().into(),
            output_schema: Map::new().into(),
        }),
        (found, _) => found.map(|tool| Described {
            description: tool.description_for(grant, &call.limits),
            ..Described::from(&*tool)
        }),
    }
}

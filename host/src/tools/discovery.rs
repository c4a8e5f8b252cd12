//! The tools that find other tools.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{SEARCH_TOOLS, chosen};
use crate::actions::{Action, ScopedCall, Tier, flat};
use crate::error::Result;
use crate::gate::Operation;

pub(super) fn all() -> [Action; 2] {
    [
        Action::scoped(
            (SEARCH_TOOLS, Operation::Inquire),
            "Finds tools that are not listed, such as those for PDFs, undo and history, shell jobs, \
             servers, chats, worktrees, locks, plugins and other MCP servers. It gives the best \
             matches with their schemas, and they can then be called.",
            search,
        )
        .also_called(&["arc_search_tools"])
        .tier(Tier::Core),
        Action::scoped(
            ("describe_tool", Operation::Inquire),
            "Gives one tool's description and its full input and output schemas.",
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

async fn search(ScopedCall { scope, .. }: ScopedCall, input: Search) -> Result<Found> {
    const MAX_NAMES: usize = 100;
    let limit = chosen("limit", input.limit, 6, 50)? as usize;
    let (catalogue, grant) = (&scope.catalogue, &*scope.authority.now());
    catalogue.learn_all().await;
    let mut best = catalogue.best(&input.query, |tool| tool.could_be_allowed(grant)).into_iter();
    let tools = best.by_ref().take(limit).map(|tool| Match {
        name: tool.id.to_string(),
        description: tool.description.to_string(),
        input_schema: flat(&tool.input_schema.to_value()),
    });
    Ok(Found {
        tools: tools.collect(),
        more: best.take(MAX_NAMES).map(|tool| tool.id.to_string()).collect(),
        warnings: catalogue.problems().into_iter().map(|problem| problem.message).collect(),
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Named {
    name: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Described {
    name: String,
    description: String,
    /// `read` if it changes nothing, otherwise `write`.
    scope: &'static str,
    input_schema: Value,
    output_schema: Value,
}

impl From<&Action> for Described {
    fn from(tool: &Action) -> Self {
        Self {
            name: tool.id.to_string(),
            description: tool.description.to_string(),
            scope: tool.scope(),
            input_schema: tool.input_schema.to_value(),
            output_schema: tool.output_schema.to_value(),
        }
    }
}

async fn describe(
    ScopedCall { scope, .. }: ScopedCall,
    Named { name }: Named,
) -> Result<Described> {
    scope.catalogue.learn(&name).await;
    Ok(Described::from(&*scope.catalogue.get(&name)?))
}

//! The two tools that exist only over MCP. Neither asks anything of the gate itself.

use rmcp::model::{Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use turnbox_gate::{Grant, Result};

use super::result::Results;
use crate::schema::{Schema, coerce, flat, parse};

pub(super) const CALL_TOOL: &str = "call_tool";
pub(super) const READ_RESULT: &str = "read_result";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CallTool {
    name: String,
    /// As that tool's schema asks.
    #[schemars(with = "Option<Map<String, Value>>")]
    input: Option<Box<RawValue>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReadResult {
    result_id: String,
    /// Without one, the whole result as JSON.
    field: Option<String>,
    /// The character to start at: the last `next_offset`.
    offset: Option<usize>,
}

pub(super) fn listed(grant: &Grant) -> [Tool; 2] {
    let tool = |name, description, [input, _]: [Schema; 2], is_harmless: bool| {
        let hints = ToolAnnotations::new().read_only(is_harmless).destructive(!is_harmless);
        Tool::new(name, description, flat(input.value()))
            .with_annotations(hints.open_world(name == CALL_TOOL))
    };
    [
        tool(
            CALL_TOOL,
            "Calls any tool by name, listed or not, such as one that search_tools found or a result names.",
            Schema::pair::<CallTool, ()>(),
            grant.is_read_only(),
        ),
        tool(
            READ_RESULT,
            "Reads the rest of a result that was cut, a page at a time.",
            Schema::pair::<ReadResult, ()>(),
            true,
        ),
    ]
}

fn read<I: DeserializeOwned + JsonSchema>(input: &str) -> Result<I> {
    let [schema, _] = Schema::pair::<I, ()>();
    parse(coerce(input, schema.value()).as_deref().unwrap_or(input))
}

/// The tool that a call is really for, and its input.
pub(super) fn unwrap(tool: String, input: String) -> Result<(String, String)> {
    if tool != CALL_TOOL {
        return Ok((tool, input));
    }
    let CallTool { name, input } = read(&input)?;
    Ok((name, input.map_or("{}".to_owned(), |input| Box::<str>::from(input).into())))
}

pub(super) fn read_result(results: &Results, input: &str) -> Result<Value> {
    let ReadResult { result_id, field, offset } = read(input)?;
    results.kept.page(&result_id, field.as_deref(), offset.unwrap_or(0))
}

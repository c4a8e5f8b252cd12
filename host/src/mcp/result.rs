//! A tool's output, or its failure, as a model is given it.

use rmcp::model::{CallToolResult, ContentBlock};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::error::Error;
use crate::tools::RUN_CODE;

pub(super) fn success(tool: &str, output: Value) -> CallToolResult {
    // Another server's images and resources go on as they came.
    let blocks =
        output.is_array().then(|| Vec::<ContentBlock>::deserialize(&output).ok()).flatten();
    if let Some(blocks) =
        blocks.filter(|blocks| blocks.iter().any(|block| block.as_text().is_none()))
    {
        return CallToolResult::success(blocks);
    }
    let text = match &output {
        Value::String(text) => text.clone(),
        Value::Object(outcome) if tool == RUN_CODE => gist(outcome),
        other => other.to_string(),
    };
    let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
    result.is_error = Some(tool == RUN_CODE && output["ok"] == false);
    result.structured_content = Some(output).filter(Value::is_object);
    result
}

/// It has no structured content, which a client would hold to the schema of a success.
pub(super) fn failure(error: &Error) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(error.to_string())])
}

/// A script's outcome, without what would only cost a model tokens.
fn gist(outcome: &Map<String, Value>) -> String {
    let says_something = |(name, value): &(&String, &Value)| match name.as_str() {
        "calls" | "duration_ms" => false,
        "value" => outcome["ok"] == true,
        _ => value.as_array().is_none_or(|items| !items.is_empty()),
    };
    let fields = outcome.iter().filter(says_something);
    Value::from_iter(fields.map(|(name, value)| (name.clone(), value.clone()))).to_string()
}

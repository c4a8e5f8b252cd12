//! What a script wants of an MCP result: the value, without the envelope.

use std::collections::HashSet;

use rmcp::model::{CallToolResult, ContentBlock};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::json_rpc::EXTRA_CONTENT;

/// A result with blocks of a kind that the protocol does not have, which go on as their JSON.
pub(super) fn with_odd_blocks(mut result: Value) -> Option<CallToolResult> {
    for block in result.get_mut("content")?.as_array_mut()? {
        if ContentBlock::deserialize(&*block).is_err() {
            *block = json!(ContentBlock::text(block.to_string()));
        }
    }
    serde_json::from_value(result).ok()
}

/// The error is what the server said of its failure.
pub(super) fn unwrap(result: CallToolResult) -> Result<Value, String> {
    let CallToolResult { content, structured_content, is_error, .. } = result;
    let texts: Vec<_> = content.iter().filter_map(|block| Some(&*block.as_text()?.text)).collect();
    let text = texts.join("\n");
    if is_error == Some(true) {
        let data = || structured_content.map_or("an error".to_owned(), |data| data.to_string());
        return Err(if text.is_empty() { data() } else { text });
    }
    Ok(match structured_content {
        Some(value) => {
            let extra = unrepeated(&content, &value);
            match value {
                _ if extra.is_empty() => value,
                Value::Object(mut fields) => {
                    fields.insert(EXTRA_CONTENT.to_owned(), json!(extra));
                    fields.into()
                }
                _ => json!({ "result": value, EXTRA_CONTENT: extra }),
            }
        }
        None if content.is_empty() => Value::Null,
        None if texts.len() < content.len() => json!(content),
        // "42" may be meant as text, but an object or an array hardly is.
        None => serde_json::from_str(&text)
            .ok()
            .filter(|value: &Value| value.is_object() || value.is_array())
            .unwrap_or(text.into()),
    })
}

/// SDKs give the whole again as text; or, where they wrapped it in an object, it or each of its items.
fn unrepeated<'c>(content: &'c [ContentBlock], structured: &Value) -> Vec<&'c ContentBlock> {
    let fields = structured.as_object().into_iter().flat_map(|fields| fields.values());
    let items = fields.clone().filter_map(Value::as_array).flatten();
    let parts: HashSet<_> = [structured].into_iter().chain(fields).chain(items).collect();
    let is_new = |block: &&ContentBlock| {
        let said = match block.as_text() {
            Some(block) => [serde_json::from_str(&block.text).ok(), Some(json!(block.text))],
            None => [Some(json!(block)), None],
        };
        !said.iter().flatten().any(|said| parts.contains(said))
    };
    content.iter().filter(is_new).collect()
}

//! What a script wants of an MCP result: the value, without the envelope.

use rmcp::model::CallToolResult;
use serde_json::{Value, json};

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
        Some(value) => value,
        None if content.is_empty() => Value::Null,
        None if texts.len() < content.len() => json!(content),
        // "42" may be meant as text, but an object or an array hardly is.
        None => serde_json::from_str(&text)
            .ok()
            .filter(|value: &Value| value.is_object() || value.is_array())
            .unwrap_or(text.into()),
    })
}

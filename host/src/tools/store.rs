//! The tools behind the SDK's `store`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use turnbox_gate::{Result, need};

use super::Nothing;
use crate::actions::{Action, Listing, ToolCall};

pub(super) fn all() -> [Action; 4] {
    [
        Action::tool(("store_get", need::ReadChats), "Gives a stored value.", get)
            .behind(&["store.get"]),
        Action::tool(("store_list", need::ReadChats), "Lists the stored keys.", list)
            .behind(&["store.list"]),
        Action::tool(("store_set", need::Report), "Stores a value.", set).behind(&["store.set"]),
        Action::tool(("store_delete", need::Report), "Deletes a stored value.", delete)
            .behind(&["store.delete"]),
    ]
    .map(|tool| tool.listing(Listing::Unlisted).in_order())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Key {
    key: String,
}

#[derive(Serialize, JsonSchema)]
struct Found {
    /// Null if the key has none.
    #[schemars(with = "Value")]
    value: Option<Box<RawValue>>,
}

async fn get(call: ToolCall<need::ReadChats>, Key { key }: Key) -> Result<Found> {
    let json = call.agent_turn.stored(&call.permit, key).await?;
    Ok(Found { value: json.and_then(|json| RawValue::from_string(json).ok()) })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Prefix {
    prefix: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Keys {
    keys: Vec<String>,
}

async fn list(call: ToolCall<need::ReadChats>, Prefix { prefix }: Prefix) -> Result<Keys> {
    Ok(Keys { keys: call.agent_turn.stored_keys(&call.permit, prefix.unwrap_or_default()).await? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Entry {
    key: String,
    #[schemars(with = "Value")]
    value: Box<RawValue>,
}

async fn set(call: ToolCall<need::Report>, Entry { key, value }: Entry) -> Result<Nothing> {
    let json = Box::<str>::from(value).into_string();
    call.agent_turn.set_stored(&call.permit, key, Some(json)).await.map(|_| Nothing {})
}

#[derive(Serialize, JsonSchema)]
struct Deleted {
    deleted: bool,
}

async fn delete(call: ToolCall<need::Report>, Key { key }: Key) -> Result<Deleted> {
    Ok(Deleted { deleted: call.agent_turn.set_stored(&call.permit, key, None).await? })
}

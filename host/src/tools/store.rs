//! The tools behind the SDK's `store`, and behind a plugin's.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use turnbox_gate::{Result, need};

use super::Nothing;
use crate::actions::{Action, Listing, ToolCall};
use crate::agents::{ReadsStore, WritesStore};

pub(super) fn all() -> [Action; 8] {
    [
        Action::tool(("store_get", need::ReadChats), "Gives a stored value.", get)
            .behind(&["store.get"]),
        Action::tool(("store_list", need::ReadChats), "Lists the stored keys.", list)
            .behind(&["store.list"]),
        Action::tool(("store_set", need::Report), "Stores a value.", set).behind(&["store.set"]),
        Action::tool(("store_delete", need::Report), "Deletes a stored value.", delete)
            .behind(&["store.delete"]),
        Action::tool(("plugin.store.get", need::ReadPluginStore), "Gives a plugin's value.", get)
            .behind(&["plugin.store.get"]),
        Action::tool(("plugin.store.keys", need::ReadPluginStore), "Lists a plugin's keys.", list)
            .behind(&["plugin.store.keys"]),
        Action::tool(("plugin.store.set", need::WritePluginStore), "Stores a plugin's value.", set)
            .behind(&["plugin.store.set"]),
        Action::tool(
            ("plugin.store.delete", need::WritePluginStore),
            "Deletes a plugin's value.",
            delete,
        )
        .behind(&["plugin.store.delete"]),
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

async fn get(call: ToolCall<impl ReadsStore>, Key { key }: Key) -> Result<Found> {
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

async fn list(call: ToolCall<impl ReadsStore>, Prefix { prefix }: Prefix) -> Result<Keys> {
    Ok(Keys { keys: call.agent_turn.stored_keys(&call.permit, prefix.unwrap_or_default()).await? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Entry {
    key: String,
    #[schemars(with = "Value")]
    value: Box<RawValue>,
}

async fn set(call: ToolCall<impl WritesStore>, Entry { key, value }: Entry) -> Result<Nothing> {
    let json = Box::<str>::from(value).into_string();
    call.agent_turn.set_stored(&call.permit, key, Some(json)).await.map(|_| Nothing {})
}

#[derive(Serialize, JsonSchema)]
struct Deleted {
    deleted: bool,
}

async fn delete(call: ToolCall<impl WritesStore>, Key { key }: Key) -> Result<Deleted> {
    Ok(Deleted { deleted: call.agent_turn.set_stored(&call.permit, key, None).await? })
}

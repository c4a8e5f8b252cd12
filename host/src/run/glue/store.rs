//! The interface `store`.

use serde_json::{Value, json};
use turnbox_gate::error;

use super::bindings::turnbox::host::store as wit;
use super::methods::field;
use super::{Answer, PluginRun};

impl wit::Host for PluginRun {
    async fn get(&mut self, key: String) -> Answer<Option<String>> {
        let text = |it: &mut Value| (!it["value"].is_null()).then(|| it["value"].to_string());
        self.method("plugin.store.get", json!({ "key": key }), text).await
    }

    async fn set(&mut self, key: String, value: String) -> Answer<()> {
        match serde_json::from_str::<Value>(&value) {
            Ok(value) => {
                self.method("plugin.store.set", json!({ "key": key, "value": value }), |_| ()).await
            }
            Err(cause) => {
                Ok(Err(error!(BadRequest, "A stored value must be JSON: {cause}.").into()))
            }
        }
    }

    async fn delete(&mut self, key: String) -> Answer<bool> {
        self.method("plugin.store.delete", json!({ "key": key }), |it| field(it, "deleted")).await
    }

    async fn keys(&mut self, prefix: String) -> Answer<Vec<String>> {
        self.method("plugin.store.keys", json!({ "prefix": prefix }), |it| field(it, "keys")).await
    }
}

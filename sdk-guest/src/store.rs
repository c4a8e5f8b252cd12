//! What the plugin remembers between calls. It has one store for each agent, which nothing else can read.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;
#[cfg(target_family = "wasm")]
use crate::bindings::host::store as host;
#[cfg(not(target_family = "wasm"))]
use crate::testing::with_store;

/// Gives a key's value.
pub fn get<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
    let json: Result<_> = hosted!(host::get(key), with_store(|all| all.get(key).cloned()));
    Ok(json?.map(|json| serde_json::from_str(&json)).transpose()?)
}

/// Sets a key's value. It is refused in an atomic run or a dry run.
pub fn set(key: &str, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string(value)?;
    hosted!(host::set(key, &json), with_store(|all| drop(all.insert(key.to_owned(), json))))
}

/// Deletes a key, and says whether it was there.
pub fn delete(key: &str) -> Result<bool> {
    hosted!(host::delete(key), with_store(|all| all.remove(key).is_some()))
}

/// Lists the keys that start with `prefix`, in order.
pub fn keys(prefix: &str) -> Result<Vec<String>> {
    hosted!(
        host::keys(prefix),
        with_store(|all| all.keys().filter(|key| key.starts_with(prefix)).cloned().collect())
    )
}

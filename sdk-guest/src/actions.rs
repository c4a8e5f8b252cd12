//! The built-in tools and the embedder's Actions. A plugin cannot run a plugin.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;

/// Runs an Action, and waits for its output. It needs the capability that its effect does.
pub fn run<O: DeserializeOwned>(id: &str, input: &impl Serialize) -> Result<O> {
    let input = serde_json::to_string(input)?;
    let output =
        hosted!(crate::bindings::run_action(id, &input), crate::testing::run_action(id, &input))?;
    Ok(serde_json::from_str(&output)?)
}

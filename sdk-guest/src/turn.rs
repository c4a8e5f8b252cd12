//! The turn that the plugin runs in.

use crate::Result;

/// The name of the agent whose turn it is; `default` in a native test.
pub fn agent() -> Result<String> {
    hosted!(crate::bindings::host::turn::principal().map(|who| who.name), Ok("default".to_owned()))
}

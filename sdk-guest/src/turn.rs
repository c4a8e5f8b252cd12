//! The turn that the plugin runs in.

use crate::Result;

/// The name of the agent whose turn it is; `default` in a native test.
pub fn agent() -> Result<String> {
    hosted!(crate::bindings::host::turn::principal().map(|who| who.name), Ok("default".to_owned()))
}

/// Ends the turn, with `summary` as its reply. It needs the `actions` capability, and a host.
pub fn finish(summary: &str) -> Result<()> {
    hosted!(crate::bindings::host::turn::finish(summary, None).map(drop))
}

/// Replaces the agent's notes, and gives how many characters past 4,000 were dropped. It needs the
/// capabilities `actions` and `write`, and a host.
pub fn save_notes(notes: &str) -> Result<u32> {
    hosted!(crate::bindings::host::turn::save_notes(notes))
}

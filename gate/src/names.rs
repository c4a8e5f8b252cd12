//! The names of agents, Actions and plugins.

use crate::{Result, clipped, fail};

/// The length of the longest plain one.
pub const MAX_NAME_BYTES: usize = 64;
const MAX_AGENT_NAME_BYTES: usize = 1024;
/// The agent of a turn that names none.
pub const DEFAULT_AGENT: &str = "default";

/// Whether a name may have this character.
pub fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-.".contains(character)
}

/// Whether `name` will do for an Action, or an agent of the command line's: it must be safe in a path and on a wire.
pub fn is_plain_name(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len())
        && name.chars().all(is_plain)
        && !name.starts_with('.')
}

/// An agent's name inside a sentence, where it cannot pass for anything else.
pub fn shown_name(name: &str) -> String {
    if is_plain_name(name) { name.to_owned() } else { format!("{name:?}") }
}

/// As [`check_agent_name`], for a name that is also a folder's and a key in the configuration.
pub fn check_plain_agent_name(name: &str) -> Result<()> {
    if !is_plain_name(name) {
        fail!(
            BadRequest,
            "`{}` cannot be an agent's name. Use 1 to 64 letters, digits, `_`, `-` and `.`, with no `.` first.",
            clipped(name, 80)
        );
    }
    check_agent_name(name)
}

/// Refuses a name that is empty or huge, or that would pass for the host or the operator.
pub fn check_agent_name(name: &str) -> Result<()> {
    if !(1..=MAX_AGENT_NAME_BYTES).contains(&name.len()) {
        fail!(
            BadRequest,
            "An agent's name has 1 to {MAX_AGENT_NAME_BYTES} bytes, not {}.",
            name.len()
        );
    }
    if ["host", "operator"].contains(&&*name.to_lowercase()) {
        fail!(
            BadRequest,
            "`{name}` cannot be an agent's name, since it would pass for the {name}. Choose another."
        );
    }
    Ok(())
}

//! The names of agents, Actions and plugins.

use crate::{Result, clipped, fail};

/// The length of the longest.
pub const MAX_NAME_BYTES: usize = 64;
/// The agent of a turn that names none.
pub const DEFAULT_AGENT: &str = "default";

/// Whether a name may have this character.
pub fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-.".contains(character)
}

/// Whether `name` will do for an Action or an agent: it must be safe in a path and on a wire.
pub fn is_plain_name(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len())
        && name.chars().all(is_plain)
        && !name.starts_with('.')
}

/// Refuses a name that is not plain, or that would pass for the host or the operator.
pub fn check_agent_name(name: &str) -> Result<()> {
    if !is_plain_name(name) {
        fail!(
            BadRequest,
            "`{}` cannot be an agent's name. Use 1 to 64 letters, digits, `_`, `-` and `.`, with no `.` first.",
            clipped(name, 80)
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

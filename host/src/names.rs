//! The names of agents, Actions and plugins.

use crate::error::{Result, clipped, fail};

pub(crate) const MAX_NAME_BYTES: usize = 64;
/// The agent of a turn that names none.
pub(crate) const DEFAULT_AGENT: &str = "default";

pub(crate) fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-.".contains(character)
}

/// Whether `name` will do for an Action or an agent: it must be safe in a path and on a wire.
pub(crate) fn is_plain_name(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len())
        && name.chars().all(is_plain)
        && !name.starts_with('.')
}

pub(crate) fn check_agent_name(name: &str) -> Result<()> {
    if !is_plain_name(name) {
        fail!(
            BadRequest,
            "`{}` cannot be an agent's name. Use 1 to 64 letters, digits, `_`, `-` and `.`.",
            clipped(name, 80)
        );
    }
    Ok(())
}

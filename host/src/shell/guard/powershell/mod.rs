//! The guards and the rules, for commands in PowerShell.
//!
//! Words have forward slashes here, and an absolute path is as rules know it: `/C:/Users`.

mod certain;
mod names;
mod syntax;
#[cfg(test)]
mod tests;
mod walk;

use turnbox_gate::Result;

pub(crate) use self::certain::understand;
pub(crate) use self::syntax::is_single_quote;
use self::walk::Walk;
use super::{Danger, Findings, Place, Possible};

/// Refuses a dangerous command.
pub(crate) fn screen(command: &str, place: Place<'_>) -> Result<Findings> {
    Walk::new(place, None).whole(command).map_err(Danger::refusal)
}

/// What these scripts may run between them.
pub(crate) fn list<'s>(scripts: impl Iterator<Item = &'s str>, place: Place<'_>) -> Possible {
    let mut possible = Possible::default();
    for script in scripts {
        if Walk::new(place, Some(&mut possible)).whole(script).is_err() {
            possible.note_unknown();
        }
    }
    possible
}

//! Safety guards: commands that are never run, in any mode. They are a seat belt, not a sandbox.
//! The same parser reads a command for the operator's rules.
//!
//! Everything here is a pure function of the command's text.

mod certain;
mod possible;
pub(crate) mod powershell;
mod rules;
mod syntax;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod tests_of_rules;
mod walk;
mod words;
mod wrappers;

use std::collections::BTreeSet;

use turnbox_gate::{Error, Result, error};

pub(crate) use self::certain::{Certain, understand};
pub(crate) use self::possible::Possible;
use self::walk::Walk;

/// Where a command would run.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub home: &'a str,
    pub folder: &'a str,
}

/// What is learnt of a command that is not dangerous.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Findings {
    /// Whether it would run what is written to its input.
    pub runs_input: bool,
    /// The variables that it uses without having set them.
    pub inherited: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Danger {
    Deletion,
    Formatting,
    DiskWrite,
    ForkBomb,
    Download,
    Unreadable,
}

impl Danger {
    fn refusal(self) -> Error {
        error!(Blocked, "This is never run, in any mode: {}.", self.explanation())
    }

    fn explanation(self) -> &'static str {
        match self {
            Self::Deletion => "it deletes / or the home folder. Name the folder that you mean",
            Self::Formatting => "it formats a file system. Ask the operator to do that",
            Self::DiskWrite => "it writes straight onto a disk. Write to a file",
            Self::ForkBomb => "it starts copies of itself without end. Use a loop with a bound",
            Self::Download => {
                "it runs a download in a shell. Save the script, read it, and then run it"
            }
            Self::Unreadable => {
                "it is too long or too deeply nested to check. Put it in a script file"
            }
        }
    }
}

/// Refuses a dangerous command.
pub(crate) fn screen(command: &str, place: Place<'_>) -> Result<Findings> {
    Walk::check(command, place).map_err(Danger::refusal)
}

/// What these scripts may run between them.
pub(crate) fn list<'s>(scripts: impl Iterator<Item = &'s str>, place: Place<'_>) -> Possible {
    let mut possible = Possible::default();
    scripts.for_each(|script| Walk::list(script, place, &mut possible));
    possible
}

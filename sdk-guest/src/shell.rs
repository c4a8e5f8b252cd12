//! Commands, in the turn's sandbox. They need the capability `shell`, and a caller with full access.

use crate::Result;

/// How a command ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// None if it was killed, as it is after two minutes.
    pub exit_code: Option<i32>,
    /// What it printed. Of more than 8 MiB, the middle is left out.
    pub stdout: String,
    /// Its errors, likewise.
    pub stderr: String,
}

/// Runs a command in the workspace, and waits for it. One that runs and fails is no error.
///
/// Put any text that came from a caller through [`quoted`].
pub fn run(command: &str) -> Result<Output> {
    hosted!(crate::bindings::run_command(command))
}

/// Text as one word of a command.
///
/// ```
/// assert_eq!(turnbox_guest::shell::quoted("it's $HOME"), r"'it'\''s $HOME'");
/// ```
pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

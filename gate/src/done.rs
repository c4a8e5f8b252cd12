//! What must be so before a turn may finish.

use serde::{Deserialize, Serialize};

/// The conditions that `finish` tests. A refusal lists each that is not met.
///
/// ```
/// use turnbox_gate::{DoneWhen, Grant};
///
/// let done = DoneWhen::new().file("report.md").todo().command("cargo test");
/// let grant = Grant::new().workspace("./repo").done_when(done);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct DoneWhen {
    #[doc(hidden)]
    pub files: Vec<String>,
    #[doc(hidden)]
    pub todo: bool,
    #[doc(hidden)]
    pub subtasks: bool,
    #[doc(hidden)]
    pub command: Option<String>,
}

impl DoneWhen {
    /// No conditions.
    pub fn new() -> Self {
        Self::default()
    }

    /// This path exists in the workspace.
    pub fn file(mut self, path: impl Into<String>) -> Self {
        self.files.push(path.into());
        self
    }

    /// Every item of the checklist is done.
    pub fn todo(mut self) -> Self {
        self.todo = true;
        self
    }

    /// None of the agent's subtasks is still to do. A subtask's own turn is not held to this.
    pub fn subtasks(mut self) -> Self {
        self.subtasks = true;
        self
    }

    /// This command succeeds within 15 minutes, in the turn's sandbox. Nobody is asked to approve it.
    /// It replaces any given before, so join several with `&&`.
    pub fn command(mut self, command: impl Into<String>) -> Self {
        self.command = Some(command.into());
        self
    }
}

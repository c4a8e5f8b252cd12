//! What a plugin asks for. It gets that much of its caller's grant, and no more.

use derive_more::Display;
use serde::{Deserialize, Serialize};

/// A kind of work that a plugin can request. [`Self::meaning`] describes each.
#[expect(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[display(rename_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Capability {
    Read,
    Write,
    Actions,
    Web,
    Shell,
}

impl Capability {
    /// In the order that the operator is shown them.
    pub const ALL: [Self; 5] = [Self::Read, Self::Write, Self::Actions, Self::Web, Self::Shell];

    /// What it allows, for the operator who is asked to agree to it.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Read => "read the workspace",
            Self::Write => "read and change the workspace",
            Self::Actions => {
                "run the Actions that an embedder adds, read chats, and finish the turn"
            }
            Self::Web => "search and fetch the web",
            Self::Shell => {
                "run commands, read outside the workspace, and with `write` change a .git"
            }
        }
    }
}

/// A plugin, as the gate knows it.
#[derive(Debug)]
pub struct Requested {
    /// Its name.
    pub plugin: String,
    /// What its manifest asks for.
    pub capabilities: Vec<Capability>,
}

impl Requested {
    pub(crate) fn has(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
            || (capability == Capability::Read && self.has(Capability::Write))
    }

    /// Whether it can change nothing.
    pub fn is_read_scoped(&self) -> bool {
        !self.has(Capability::Write) && !self.has(Capability::Shell)
    }
}

//! What a plugin asks for. It gets that much of its caller's grant, and no more.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Capability {
    Read,
    Write,
    Actions,
    Web,
    Shell,
}

impl Capability {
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

impl fmt::Display for Capability {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// A plugin, as the gate knows it.
#[derive(Debug)]
pub(crate) struct Requested {
    pub plugin: String,
    pub capabilities: Vec<Capability>,
}

impl Requested {
    pub(super) fn has(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
            || (capability == Capability::Read && self.has(Capability::Write))
    }

    pub fn is_read_scoped(&self) -> bool {
        !self.has(Capability::Write) && !self.has(Capability::Shell)
    }
}

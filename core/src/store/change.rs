//! A change, as callers are told of it.

use derive_more::Display;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a change did to one path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Change {
    /// The journal's name for the change, which its other paths share. Null in a dry run.
    pub change_id: Option<String>,
    /// The path, relative to the workspace.
    pub path: String,
    /// What became of it. A move deletes one path and creates another.
    pub kind: ChangeKind,
}

impl Change {
    #[doc(hidden)]
    pub fn new(change_id: Option<String>, path: String, kind: ChangeKind) -> Self {
        Self { change_id, path, kind }
    }
}

/// What became of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[display(rename_all = "snake_case")]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChangeKind {
    /// Nothing was there before.
    Created,
    /// It was replaced.
    Modified,
    /// Nothing is there now.
    Deleted,
}

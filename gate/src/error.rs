//! The one error type, and its codes.

use derive_more::Display;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A value, or an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something was refused or failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{code}: {message}")]
#[non_exhaustive]
pub struct Error {
    /// What kind of failure it is.
    pub code: ErrorCode,
    /// What happened, where, and what to do next.
    pub message: String,
    /// For [`ErrorCode::ApprovalPending`], what the operator must answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub approval_id: Option<Box<str>>,
}

impl Error {
    /// Makes an error, as an `Action` does to fail.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), approval_id: None }
    }
}

/// The kinds of failure. JSON and scripts have them in snake case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, Display)]
#[display(rename_all = "snake_case")]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorCode {
    /// The turn's grant does not allow it.
    PermissionDenied,
    /// It waits for a person, who is not there now.
    ApprovalPending,
    /// This host does not offer it.
    UnsupportedCapability,
    /// The run has used all its calls.
    BudgetExceeded,
    /// The script imports something other than the SDK.
    ImportRefused,
    /// The script does not parse.
    SyntaxError,
    /// The script threw, or can never finish.
    ScriptError,
    /// Time ran out.
    Timeout,
    /// Memory ran out.
    MemoryExceeded,
    /// Something is over a limit on size or depth.
    TooLarge,
    /// The input is wrong.
    BadRequest,
    /// What was named does not exist.
    NotFound,
    /// Something is already there.
    AlreadyExists,
    /// The file is not as the caller expected. Nothing was changed.
    Conflict,
    /// The file is not text in an encoding that can be kept.
    BinaryFile,
    /// The path leaves the workspace.
    OutsideWorkspace,
    /// A safety rule forbids it in every mode.
    Blocked,
    /// Too much is going on; try again.
    Busy,
    /// The agent is moving to another folder.
    FolderChangePending,
    /// An interrupted change must be settled before anything is written.
    RecoveryRequired,
    /// The document cannot be read.
    InvalidDocument,
    /// The document is encrypted.
    PasswordRequired,
    /// A plugin failed.
    PluginError,
    /// Something outside turnbox is missing, full or down.
    Unavailable,
    /// The work was stopped.
    Cancelled,
    /// A fault in turnbox or in an Action.
    Internal,
}

impl ErrorCode {
    #[doc(hidden)]
    pub fn because(self, message: impl Into<String>) -> Error {
        Error::new(self, message)
    }

    #[doc(hidden)]
    pub fn named(name: &str) -> Option<Self> {
        Self::deserialize(serde::de::value::StrDeserializer::<serde::de::value::Error>::new(name))
            .ok()
    }
}

/// An [`Error`] with this code and a formatted message.
#[macro_export]
macro_rules! error {
    ($code:ident, $($message:tt)+) => {
        $crate::ErrorCode::$code.because(format!($($message)+))
    };
}

/// Returns that [`error!`].
#[macro_export]
macro_rules! fail {
    ($($error:tt)+) => {
        return Err($crate::error!($($error)+))
    };
}

//! What a run gives back.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use turnbox_gate::{Error, ErrorCode};

use crate::store::Change;

/// How a script ended, and what it did on the way.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
#[must_use = "a script's failure is in its outcome"]
pub struct Outcome {
    /// Whether the script succeeded.
    pub ok: bool,
    /// Its result; null if it failed.
    pub value: Value,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<ScriptError>,
    /// What it printed.
    pub logs: Vec<Log>,
    /// Its SDK calls, refused ones included.
    pub calls: Vec<SdkCall>,
    /// What it changed in the workspace, or in a dry run would have.
    pub changes: Vec<Change>,
    /// If it changed anything or has a record: the id by which `workspace_undo` reverses it, and `resume_run` goes on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
    /// In a dry run, those changes as a diff that `git apply` accepts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// The pictures that it showed with `image.show`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// What went less than well without failing the run, such as a skipped checkpoint.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// News for the agent that is not about this script, such as a change of its access.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
    /// How long it took, in milliseconds.
    pub duration_ms: f64,
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        Self { error: Some(error.into()), ..Self::default() }
    }
}

/// Why a script failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{code}: {message}")]
#[non_exhaustive]
pub struct ScriptError {
    /// What kind of failure it is.
    pub code: ErrorCode,
    /// What happened, and what to do next.
    pub message: String,
    /// The line in the submitted source, from 1.
    pub line: Option<u32>,
    /// The character in that line, from 1.
    pub column: Option<u32>,
    /// The script's own frames, innermost first.
    pub stack: Option<String>,
    /// For `approval_pending`, what the operator must answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval_id: Option<String>,
}

impl From<Error> for ScriptError {
    fn from(Error { code, message, approval_id, .. }: Error) -> Self {
        Self {
            code,
            message,
            line: None,
            column: None,
            stack: None,
            approval_id: approval_id.map(Into::into),
        }
    }
}

/// One thing that a script printed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Log {
    /// The method of `console` that printed it.
    pub level: LogLevel,
    /// The text, which may have several lines.
    pub text: String,
}

impl Log {
    #[doc(hidden)]
    pub fn new(level: LogLevel, text: String) -> Self {
        Self { level, text }
    }
}

/// The method of `console` that printed something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LogLevel {
    /// `debug` and `trace`.
    Debug,
    /// `log`, and the methods with no level of their own.
    Log,
    /// `info`.
    Info,
    /// `warn`.
    Warn,
    /// `error` and `assert`.
    Error,
}

/// A picture for a model to look at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Image {
    /// `image/png` or `image/jpeg`.
    pub media_type: String,
    /// Its file, in base64.
    pub data: String,
}

impl Image {
    /// How many one result can have.
    #[doc(hidden)]
    pub const MAX_COUNT: usize = 10;

    #[doc(hidden)]
    pub fn new(media_type: String, bytes: &[u8]) -> Self {
        Self { media_type, data: STANDARD.encode(bytes) }
    }
}

/// One SDK call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SdkCall {
    /// The method, such as `fs.write`.
    pub name: String,
    /// False if it was refused or failed.
    pub ok: bool,
    /// The tool or the Action that it named, for `actions.run` and `tools.*`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    /// Why it was refused or failed: `cancelled`, if the run ended first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<ErrorCode>,
    /// How long it took, with any wait for a person, in milliseconds.
    #[serde(default)]
    pub duration_ms: f64,
}

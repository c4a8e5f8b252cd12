//! What is kept of a run and of a question. Their JSON is a stored format.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use turnbox_core::{Mode, Outcome};
use turnbox_gate::{ApprovalRequest, Ceiling, Error, ErrorCode, Language, ScriptLine};

/// How a run or a direct call stands.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, derive_more::Display,
)]
#[display(rename_all = "snake_case")]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RunStatus {
    /// It is under way.
    #[default]
    Running,
    /// It waits for an approval, or to be resumed.
    Paused,
    /// It has ended well.
    Succeeded,
    /// It has ended with an error.
    Failed,
    /// It was cancelled, or its host stopped.
    Interrupted,
    /// It was paused for too long.
    Expired,
}

/// A run of a script, or a direct call of a tool.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunSummary {
    /// Its id.
    pub run_id: String,
    /// Whose it is.
    pub agent: String,
    /// The tool, which for a script is `run_code`.
    pub call: String,
    /// What it is aimed at, or the first line of the script's own.
    pub about: String,
    /// How it stands.
    pub status: RunStatus,
    /// The code of its error.
    pub error_code: Option<ErrorCode>,
    /// When it began, in RFC 3339.
    pub started: String,
    /// How long it has taken, without its pauses.
    pub duration_ms: f64,
    /// How many calls it has made.
    pub call_count: usize,
    /// How many paths its tools and SDK calls have changed.
    pub change_count: usize,
}

/// All that is kept of a run, but for its record.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RunDetails {
    /// Where it ran.
    pub workspace: Option<String>,
    /// The turn, as the audit record names it.
    pub turn: String,
    /// A script's code.
    pub source: Option<String>,
    /// What that is written in.
    #[serde(default)]
    pub language: Language,
    /// Where that is saved.
    pub path: Option<String>,
    /// As JSON.
    pub input: Option<String>,
    /// When a script's writes reach the workspace.
    pub mode: Mode,
    /// In the order in which they began.
    pub calls: Vec<CallRecord>,
    /// A script's.
    pub outcome: Option<Outcome>,
    /// A direct call's as JSON, if its turn was recorded.
    pub result: Option<String>,
    /// A direct call's.
    pub error: Option<Error>,
    /// The change that a direct call made.
    pub change_id: Option<String>,
    /// If it was interrupted, the effects that may or may not have happened.
    pub under_way: Vec<String>,
    /// Whether it can be replayed.
    pub has_record: bool,
    /// What has not been kept, and why.
    pub omissions: Vec<String>,
    /// What it takes to run it again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) origin: Option<Origin>,
}

#[derive(Clone, derive_more::Debug, Serialize, Deserialize)]
#[debug("Origin")]
pub(crate) struct Origin {
    /// The hash of the guest that ran it.
    pub guest: String,
    pub reports_lines: bool,
    pub is_agent_named: bool,
    /// The folder that it was granted, which for an agent with a worktree is not where it ran.
    pub folder: Option<String>,
    /// Where hosts share a database, the state folder of those that have that folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state_folder: Option<String>,
    pub ceiling: Ceiling,
    /// Those of the command line that began it.
    pub flags: Option<Value>,
}

/// One call of a script's, or a direct call.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CallRecord {
    /// From 1. It is 0 for a direct call, and for a script's imports and the commit of its writes.
    pub number: u32,
    /// The tool or the SDK method.
    pub name: String,
    /// As the audit record has it.
    pub target: String,
    /// `allowed`, `refused`, or for one that was asked about `approved`, `denied` or `pending`.
    pub decision: String,
    /// Each of the gate's decisions, up to 50.
    pub decisions: Vec<GateDecision>,
    /// The script's line, where a person could have been asked.
    pub line: Option<ScriptLine>,
    /// Since the run began.
    pub started_ms: f64,
    /// None until it has ended.
    pub duration_ms: Option<f64>,
    /// Why it failed.
    pub error: Option<Error>,
}

/// One line of the audit record.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GateDecision {
    /// What was judged.
    pub operation: String,
    /// A path, an id, a command or a URL.
    pub target: String,
    /// None if it was allowed.
    pub refusal: Option<ErrorCode>,
}

/// A question that waits for the operator.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PendingApproval {
    /// Its id.
    pub id: String,
    /// The run that has paused at it. With none, the call passes when it is made again.
    pub run_id: Option<String>,
    /// When it was asked, in RFC 3339.
    pub asked: String,
    /// When it is given up, likewise.
    pub expires: String,
    /// What is asked.
    pub request: ApprovalRequest,
    /// As text, which any path can be.
    pub(crate) workspace: Option<String>,
    /// The input that "always" covers.
    pub(crate) exact_input: Value,
}

/// A command that some host has running.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Job {
    pub agent: String,
    pub id: String,
    pub command: String,
}

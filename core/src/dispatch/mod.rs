//! Every call, direct or from a guest, is one [`Call`] that goes through [`Dispatch::call`].
//!
//! Calls and answers are plain data, with ids in place of live handles. A script's clocks, its
//! randomness and the order in which its slow calls end come the same way, so whatever wraps a
//! [`Dispatch`] sees all that a script can learn. A plugin has WASI's own clocks and randomness: what
//! comes of them reaches its caller as one answer.

mod actions;
mod answer;
mod budget;
mod call;
mod call_list;
mod descriptors;
mod dispatcher;
mod events;
mod files;
mod imports;
mod kinds;
pub mod locale;
mod outcome;
mod pending;
mod printed;
mod receipts;
mod script;
mod start;
mod suspend;
pub mod time_zone;
mod values;

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use turnbox_gate::Result;

pub use self::actions::{Actions, Caller, Prepared, Start, Work};
pub use self::answer::unsupported;
pub use self::call::{Answer, Call, signatures};
pub use self::dispatcher::Dispatcher;
pub use self::events::{Event, Events};
pub(crate) use self::events::{FirstRun, Listener};
pub use self::outcome::{Image, Log, LogLevel, Outcome, ScriptError, SdkCall};
pub use self::printed::Printed;
pub use self::receipts::Receipts;
pub use self::script::{Mode, Script};
pub(crate) use self::suspend::Suspended;
pub use self::values::{
    Applied, Details, Edited, Ending, FileOrError, Identity, Json, List, Progress, Receipt,
    Replacement, Request, Summary, Update,
};
use crate::workspace::{Draft, Edits};

/// Answers one run's calls.
#[async_trait]
pub trait Dispatch: Send {
    /// `draft` is what the run has staged so far, if it stages its writes.
    async fn call(&mut self, call: Call, draft: Option<&Arc<Draft>>) -> Reply;

    /// Resolves when [`Call::Finish`] would not wait. For a caller whose other calls go on meanwhile.
    fn ending_of(&self, _pending: u32) -> BoxFuture<'static, ()> {
        Box::pin(async {})
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Reply {
    pub answer: Result<Answer>,
    /// What the call adds to the run's draft.
    pub staged: Option<Edits>,
    /// Whether the error ends the run, and is not the guest's to handle.
    pub is_fatal: bool,
    /// What the run's plugins have printed since its last call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub printed: Vec<Log>,
}

//! Runs what an AI agent writes with exactly the authority of the agent's current turn.
//!
//! A [`Host`] holds the engine and the Actions. Each [`Turn`] begun on it has a [`Grant`], and runs
//! scripts in fresh WebAssembly isolates and calls tools under that grant.
//!
//! ```
//! use turnbox::{Access, Grant, Host};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), turnbox::Error> {
//! let host = Host::builder().build()?;
//! let turn = host.start_turn(Grant::new().workspace(".").access(Access::ReadOnly)).await?;
//!
//! let outcome = turn.run_code(r#"import { fs } from "@arg/sdk"; return fs.glob("Cargo.t*")"#).await;
//! assert_eq!(outcome.value, serde_json::json!(["Cargo.toml"]));
//!
//! let outcome = turn.run_code(r#"import { fs } from "@arg/sdk"; await fs.mkdir("new")"#).await;
//! assert_eq!(outcome.error.unwrap().code, turnbox::ErrorCode::PermissionDenied);
//! turn.end().await;
//! # Ok(())
//! # }
//! ```

// Some of what the library can do is reached only through the command line.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

/// The text of a file that the crate shares with the rest of the repository, by its path there. See `build.rs`.
#[cfg(not(packaged))]
macro_rules! shared {
    ($($path:expr),+) => { include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../", $($path),+)) };
}
#[cfg(packaged)]
macro_rules! shared {
    ($($path:expr),+) => { include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/packaged/", $($path),+)) };
}

mod actions;
mod agents;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod document;
mod host;
#[cfg(feature = "cli")]
mod json_rpc;
#[cfg(feature = "cli")]
mod mcp;
#[cfg(feature = "cli")]
mod mounts;
mod os;
mod plugins;
#[cfg(feature = "cli")]
mod rpc;
mod run;
mod runs;
mod schema;
mod shell;
mod store;
mod tools;
#[cfg(feature = "web")]
mod web;

pub use turnbox_core::{
    Change, ChangeKind, Event, Events, Image, Log, LogLevel, MemoryWorkspace, Mode, Outcome,
    Script, ScriptError, SdkCall,
};
pub use turnbox_gate::{
    Access, AnyApprover, ApprovalRequest, Approver, Clarification, Decision, DockerSandbox,
    DoneWhen, Effect, Error, ErrorCode, Grant, Imports, Language, Limits, NativeSandbox, Rule,
    Sandbox, ScriptLine, SshSandbox, Switch,
};

pub use crate::actions::{Action, Context, Listing};
pub use crate::agents::{CallStatus, ChatMessage, Completion, Delivery, FolderChange, Reset, Role};
#[cfg(feature = "_fuzzing")]
#[doc(hidden)]
pub use crate::host::fuzzing;
pub use crate::host::{
    Checkpoint, Host, HostBuilder, Message, Runner, Tool, Turn, TurnBuilder, Wake,
};
#[cfg(feature = "postgres")]
pub use crate::store::Postgres;
pub use crate::store::{
    CallRecord, GateDecision, PendingApproval, RunDetails, RunFilter, RunStatus, RunSummary,
    WakeReason,
};
#[cfg(feature = "web")]
pub use crate::web::{SearchProvider, SearchQuery, SearchResult};

/// Property tests are seeded, so that a failure is the same on every machine.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}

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
//! let turn = host.begin_turn(Grant::new().workspace(".").access(Access::ReadOnly))?;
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

mod actions;
mod agents;
mod checkpoints;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod delivery;
mod document;
mod done;
mod error;
mod folders;
#[cfg(feature = "_fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod gate;
mod git;
mod host;
mod limits;
#[cfg(feature = "cli")]
mod mcp;
mod names;
mod operator;
mod os;
mod outcome;
mod plugins;
mod run;
mod runner;
mod script;
mod shell;
mod store;
mod sync;
mod text;
mod tools;
mod turn;
mod wake;
#[cfg(feature = "web")]
mod web;
mod workspace;

pub use crate::actions::Action;
pub use crate::agents::{CallStatus, ChatMessage, Completion, Delivery, FolderChange, Reset, Role};
pub use crate::checkpoints::Checkpoint;
pub use crate::done::DoneWhen;
pub use crate::error::{Error, ErrorCode};
pub use crate::gate::{
    Access, ApprovalRequest, Approver, Clarification, Decision, DockerSandbox, Effect, Grant,
    NativeSandbox, Sandbox, SshSandbox, Switch,
};
pub use crate::host::{Host, HostBuilder};
pub use crate::limits::Limits;
pub use crate::operator::Message;
pub use crate::outcome::{Change, ChangeKind, Log, LogLevel, Outcome, ScriptError, SdkCall};
pub use crate::runner::Runner;
pub use crate::script::{Mode, Script};
pub use crate::store::WakeReason;
pub use crate::turn::{Tool, Turn};
pub use crate::wake::Wake;
#[cfg(feature = "web")]
pub use crate::web::{SearchProvider, SearchQuery, SearchResult};

/// Property tests are seeded, so that a failure is the same on every machine.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}

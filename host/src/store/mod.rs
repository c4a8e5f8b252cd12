//! What a host keeps on disk for itself. Nothing is opened until it is needed, and all SQL is here.

#![allow(clippy::disallowed_methods, reason = "these are turnbox's own files, not the workspace's")]

mod database;
mod journal;
mod ledger;
mod plugins;
mod runs;
mod scratch;
mod spools;

pub(crate) use self::journal::Journals;
pub use self::ledger::WakeReason;
pub(crate) use self::ledger::*;
#[cfg(feature = "cli")]
pub(crate) use self::plugins::Source;
pub(crate) use self::plugins::{Export, Installed, Manifest, PluginFolder, Requests, Tool};
pub(crate) use self::runs::{Answer, Claimed, Job, Origin, RunStore, Saving};
pub use self::runs::{
    CallRecord, GateDecision, PendingApproval, RunDetails, RunFilter, RunStatus, RunSummary,
};
pub(crate) use self::scratch::Scratch;
pub(crate) use self::spools::{Spool, Spools};

//! What a host keeps for itself, and what hosts share. Nothing is opened until it is needed, and all SQL is here.

#![allow(clippy::disallowed_methods, reason = "these are turnbox's own files, not the workspace's")]

mod backend;
mod changes;
mod database;
mod journal;
mod lease;
mod ledger;
mod local;
mod plugins;
#[cfg(feature = "postgres")]
mod postgres;
mod runs;
mod scratch;
mod spools;
mod sql;

#[cfg(feature = "cli")]
pub(crate) use self::backend::Copied;
pub(crate) use self::backend::{Documents, Held};
pub(crate) use self::changes::Subscription;
pub(crate) use self::journal::Journals;
pub(crate) use self::lease::{Lease, Observer};
pub use self::ledger::WakeReason;
pub(crate) use self::ledger::*;
#[cfg(feature = "cli")]
pub(crate) use self::plugins::Source;
pub(crate) use self::plugins::{Export, Installed, Manifest, PluginFolder, Requests, Tool};
#[cfg(feature = "postgres")]
pub use self::postgres::Postgres;
pub(crate) use self::runs::{Answer, Claimed, Job, Origin, RunStore, Saving};
pub use self::runs::{
    CallRecord, GateDecision, PendingApproval, RunDetails, RunFilter, RunStatus, RunSummary,
};
pub(crate) use self::scratch::Scratch;
pub(crate) use self::spools::{Spool, Spools};

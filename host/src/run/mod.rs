//! One run: a fresh Wasm instance, with its limits and its budget.

mod cache;
mod engine;
mod glue;
mod isolate;
mod logs;
mod meter;
mod misfit;
mod output;
mod plugin;
mod reader;
pub(crate) mod socket;
mod state;
mod ticker;
mod wasi;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

pub(crate) use self::cache::Guest;
pub(crate) use self::engine::Lifetime;
pub(crate) use self::glue::{Description, ToolDescription};
pub(crate) use self::isolate::Isolates;
pub(crate) use self::logs::LogSink;
pub(crate) use self::plugin::{Linked, PluginRunner};
pub(crate) use self::reader::Readers;
use crate::limits::Limits;

/// What all the runs of a host share.
pub(crate) struct Runtime {
    pub limits: Arc<Limits>,
    /// Where compiled code is kept.
    pub cache: PathBuf,
    pub lifetime: Lifetime,
    pub log_sink: Option<LogSink>,
    /// What they hold between them.
    pub total_memory: Arc<AtomicU64>,
}

/// What is being run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Script,
    Plugin,
    Reader,
}

impl std::fmt::Display for Kind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Script => "script",
            Self::Plugin => "plugin",
            Self::Reader => "document reader",
        })
    }
}

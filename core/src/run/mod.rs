//! One run: a fresh Wasm instance, with its limits and what it has staged.

pub mod cache;
pub mod engine;
pub mod filesystem;
mod guest;
mod interpreter;
mod isolate;
pub mod library;
mod logs;
pub mod meter;
mod other_language;
mod scripts;
pub mod share;
pub mod shipped;
mod ticker;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use turnbox_gate::Limits;

pub use self::cache::Guest;
pub use self::engine::Lifetime;
pub use self::guest::Run;
pub use self::interpreter::Interpreter;
pub use self::logs::LogSink;
pub use self::scripts::{Isolates, MAX_MESSAGE_BYTES, PYTHON_STUB, check_size};
pub use self::ticker::Ticker;
use crate::store::Folders;

/// What all the runs of a host share.
pub struct Runtime {
    pub limits: Arc<Limits>,
    /// Where compiled code is kept.
    pub cache: PathBuf,
    pub lifetime: Lifetime,
    pub log_sink: Option<LogSink>,
    /// Whether a plugin's backtrace has files and lines, which takes a compilation of its own.
    pub is_debugging: bool,
    /// What they hold between them.
    pub total_memory: Arc<AtomicU64>,
    pub shares: share::Shares,
    pub libraries: library::Libraries,
}

impl Runtime {
    pub fn new(folders: &Folders, limits: Arc<Limits>) -> Self {
        let (lifetime, log_sink, total_memory, shares, libraries) = Default::default();
        Self {
            limits,
            cache: folders.compiled(),
            lifetime,
            log_sink,
            is_debugging: false,
            total_memory,
            shares,
            libraries,
        }
    }
}

/// What is being run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
#[display(rename_all = "snake_case")]
pub enum Kind {
    Script,
    Plugin,
    Library,
}

//! One run: a fresh Wasm instance, with its limits and its budget.

mod cache;
mod engine;
mod glue;
mod isolate;
mod logs;
mod meter;
mod state;
mod ticker;

pub(crate) use self::engine::Lifetime;
pub(crate) use self::isolate::Isolates;
pub(crate) use self::logs::LogSink;
pub(crate) use self::state::Scope;

//! Actions: the built-in tools, the embedder's, plugins' and other servers', in one catalogue.

mod action;
mod built_in;
mod catalogue;
mod dispatch;
mod flat;
mod json;
mod ranking;
mod receipts;
mod typescript;

pub use self::action::Action;
pub(crate) use self::action::{Handler, Impact, Later, Reply, ScopedCall, ShellCall, Tier};
pub(crate) use self::built_in::Changed;
pub(crate) use self::catalogue::{Catalogue, Installations, Mount, mounted_id};
pub(crate) use self::dispatch::{Caller, PluginCall, Prepared, Scope};
pub(crate) use self::flat::{flat, make_portable};
pub(crate) use self::json::{Json, Schema, parse, to_json, wrong_input};
pub(crate) use self::receipts::{Receipt, Receipts};
pub(crate) use self::typescript::declarations;

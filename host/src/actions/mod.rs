//! Actions: the built-in tools, plugins' tools and the embedder's closures, in one catalogue.

mod action;
mod catalogue;
mod dispatch;
mod receipts;
mod typescript;

pub use self::action::Action;
pub(crate) use self::action::{
    Handler, Json, Later, Reply, Schema, ShellCall, parse, to_json, wrong_input,
};
pub(crate) use self::catalogue::{Catalogue, is_plain_name};
pub(crate) use self::dispatch::{Caller, PluginCall, Prepared, Scope};
pub(crate) use self::receipts::{Receipt, Receipts};
pub(crate) use self::typescript::declarations;

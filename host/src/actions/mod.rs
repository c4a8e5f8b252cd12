//! Actions: the built-in tools and the embedder's closures, side by side in one catalogue.

mod action;
mod catalogue;
mod dispatch;
mod receipts;
mod typescript;

pub use self::action::Action;
pub(crate) use self::action::{Handler, Json, Reply, to_json};
pub(crate) use self::catalogue::{Catalogue, is_plain_name};
pub(crate) use self::dispatch::{Caller, Prepared};
pub(crate) use self::receipts::{Receipt, Receipts};
pub(crate) use self::typescript::declarations;

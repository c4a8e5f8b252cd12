//! Actions: the built-in tools, the embedder's, plugins' and other servers', in one catalogue.

mod action;
mod built_in;
mod catalogue;
mod context;
mod custom;
mod handler;
mod offer;
mod outside;
pub(crate) mod ranking;
mod running;
mod scope;
pub(crate) mod sdk;
pub(crate) mod types;

pub(crate) use self::action::Impact;
pub use self::action::{Action, Listing};
pub(crate) use self::built_in::{Changed, ToolCall};
pub(crate) use self::catalogue::{Catalogue, Installations, Mount, mounted_id};
pub use self::context::Context;
pub(crate) use self::context::Values;
pub(crate) use self::handler::Handler;
pub(crate) use self::scope::Scope;

//! The guests other than scripts: plugins, and the reader of documents.

mod failure;
pub(crate) mod foreign;
mod glue;
mod inspect;
mod output;
mod plugin;
pub(crate) mod python;
mod reader;
mod wasi;
#[cfg(feature = "web")]
mod wasi_http;

pub(crate) use self::glue::{Config, Description, RequestDescription, ToolDescription};
pub(crate) use self::inspect::Outline;
pub(crate) use self::plugin::{Invocation, Linked, PluginRunner};
pub(crate) use self::reader::{Readers, all_libraries};

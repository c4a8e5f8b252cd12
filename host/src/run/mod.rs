//! The guests other than scripts: plugins, and the reader of documents.

mod glue;
mod link_error;
mod output;
mod plugin;
mod reader;
mod wasi;

pub(crate) use self::glue::{Description, ToolDescription};
pub(crate) use self::plugin::{Linked, PluginRunner};
pub(crate) use self::reader::{Readers, all_libraries};

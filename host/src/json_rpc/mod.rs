//! What serving MCP and mounting other servers share: messages, lines and requests.

pub(crate) mod lines;
pub(crate) mod message;
pub(crate) mod request;

use rmcp::model::Implementation;

pub(crate) fn identity() -> Implementation {
    Implementation::new("turnbox", env!("CARGO_PKG_VERSION"))
}

/// The field for the blocks that come with a tool's structured content, and do not only repeat it.
pub(crate) const EXTRA_CONTENT: &str = "_content";

//! What serving MCP, serving the clients and mounting other servers share: messages, lines, requests and threads.

pub(crate) mod lines;
pub(crate) mod message;
pub(crate) mod request;
pub(crate) mod workers;

use rmcp::model::Implementation;

pub(crate) fn identity() -> Implementation {
    Implementation::new("turnbox", env!("CARGO_PKG_VERSION"))
}

/// The field for the blocks that come with a tool's structured content, and do not only repeat it.
pub(crate) const EXTRA_CONTENT: &str = "_content";

//! The Model Context Protocol: serving turnbox's tools, and mounting other servers' as Actions.

mod call;
mod elicitation;
mod endpoint;
mod handler;
pub mod http;
pub mod mount;
mod request;
mod result;
pub mod runner;
mod session;
pub mod stdio;
mod surface;

use rmcp::model::Implementation;

pub use self::endpoint::Endpoint;
pub use self::session::{Seat, Turns};
pub use self::surface::Surface;

fn identity() -> Implementation {
    Implementation::new("turnbox", env!("CARGO_PKG_VERSION"))
}

//! Serving turnbox's tools over the Model Context Protocol. It uses the host as an embedder does.

mod call;
mod elicitation;
mod endpoint;
mod handler;
pub mod http;
mod own_tools;
mod result;
pub mod roots;
mod session;
pub mod stdio;
mod surface;

pub use self::endpoint::Endpoint;
pub use self::session::{SessionConfig, Turns};
pub use self::surface::Surface;

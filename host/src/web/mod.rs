//! The web.

mod client;

pub(crate) use self::client::{client, told};

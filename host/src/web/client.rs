//! How every HTTP client of the host's is set up.

use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder};

use crate::error::{ErrorCode, Result};

/// A client that follows no redirect, since each may lead somewhere that must be judged again.
pub(crate) fn client(set_up: impl Fn(ClientBuilder) -> ClientBuilder) -> Result<Client> {
    // This fails only if there is a provider already, which then serves.
    #[allow(deprecated, reason = "ring builds in seconds with any C compiler, and aws-lc does not")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let agent = concat!("turnbox/", env!("CARGO_PKG_VERSION"));
    let builder = || set_up(Client::builder().user_agent(agent).redirect(Policy::none()));
    // A machine with no certificates can still speak plain HTTP.
    builder().build().or_else(|_| builder().tls_certs_only([]).build()).map_err(|cause| {
        ErrorCode::Unavailable.because(format!("No HTTP client can be made: {}.", told(&cause)))
    })
}

/// The innermost cause, which says what really happened and quotes no URL.
pub(crate) fn told(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

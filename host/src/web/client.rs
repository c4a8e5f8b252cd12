//! How every HTTP client of the host's is set up.

use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder, Response};

use crate::error::{ErrorCode, Result, fail};
use crate::text::size;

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

/// A response's body, decompressed, if that is within `limit`.
pub(super) async fn body(mut response: Response, limit: usize) -> Result<Vec<u8>> {
    let (mut bytes, declared) = (Vec::new(), response.content_length().unwrap_or(0));
    while declared <= limit as u64 && bytes.len() <= limit {
        match response.chunk().await {
            Ok(Some(chunk)) => bytes.extend_from_slice(&chunk),
            Ok(None) => return Ok(bytes),
            Err(cause) => {
                fail!(Unavailable, "The response broke off: {}. Try again.", told(&cause))
            }
        }
    }
    fail!(
        TooLarge,
        "The response is over {}. Ask for something smaller, or raise `limits.web_response`.",
        size(limit)
    )
}

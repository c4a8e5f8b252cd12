//! How every HTTP client of the host's is set up.

use std::sync::LazyLock;

use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder, Response};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use turnbox_gate::{Result, error, fail, size};

/// The system's root certificates. It names its provider, so that the process's default is left alone.
static TLS: LazyLock<Result<ClientConfig, rustls::Error>> = LazyLock::new(|| {
    #[allow(deprecated, reason = "ring builds in seconds with any C compiler, and aws-lc does not")]
    let provider = rustls::crypto::ring::default_provider().into();
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let trusting = builder.clone().with_platform_verifier().unwrap_or_else(|cause| {
        let next = "Install ca-certificates, or set SSL_CERT_FILE";
        tracing::warn!("only plain HTTP will work, with no root certificates: {cause}. {next}.");
        builder.with_root_certificates(RootCertStore::empty())
    });
    Ok(trusting.with_no_client_auth())
});

/// A client that follows no redirect, since each may lead somewhere that must be judged again.
pub(crate) fn client(set_up: impl FnOnce(ClientBuilder) -> ClientBuilder) -> Result<Client> {
    let failed = |cause: &(dyn std::error::Error + 'static)| {
        error!(Unavailable, "No HTTP client can be made: {}.", root_cause(cause))
    };
    let builder = Client::builder()
        .tls_backend_preconfigured(TLS.clone().map_err(|cause| failed(&cause))?)
        .user_agent(concat!("turnbox/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none());
    set_up(builder).build().map_err(|cause| failed(&cause))
}

/// The innermost cause, which says what really happened and quotes no URL.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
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
                fail!(Unavailable, "The response broke off: {}. Try again.", root_cause(&cause))
            }
        }
    }
    fail!(
        TooLarge,
        "The response is over {}. Ask for something smaller, or raise `limits.web_response`.",
        size(limit)
    )
}

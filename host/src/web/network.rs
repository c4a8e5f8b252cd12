//! How every HTTP client of the host's is set up: its roots, and its proxy.

use std::sync::{Arc, OnceLock};

use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder, NoProxy, Proxy, Response, Url};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::Verifier;
use turnbox_gate::{Result, error, fail, hint, size};

use crate::os::cryptography;

/// The operator's way out to the network.
#[derive(Clone, Default)]
pub(crate) struct Network {
    /// Its URL, and the hosts that are reached without it.
    pub proxy: Option<(String, Vec<String>)>,
    /// In PEM. They are trusted besides the system's.
    pub roots: Vec<Vec<u8>>,
    tls: OnceLock<Result<ClientConfig, rustls::Error>>,
}

impl Network {
    /// Refuses settings that no client could be made with.
    pub fn check(&self) -> Result<()> {
        self.proxy_url().and(self.certificates()).map(drop)
    }

    fn proxy_url(&self) -> Result<Option<Url>> {
        let parsed = |(given, _): &(String, _)| match Url::parse(given) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
            // It may hold a password.
            _ => {
                fail!(BadRequest, "The proxy is no URL such as http://proxy.example:3128. Mend it.")
            }
        };
        self.proxy.as_ref().map(parsed).transpose()
    }

    pub fn proxy_host(&self) -> Option<String> {
        self.proxy_url().ok()??.host_str().map(Into::into)
    }

    fn certificates(&self) -> Result<Vec<CertificateDer<'static>>> {
        let parsed = |pem: &Vec<u8>| match CertificateDer::pem_slice_iter(pem)
            .collect::<Result<Vec<_>, _>>()
        {
            Ok(found) if !found.is_empty() => Ok(found),
            _ => fail!(
                BadRequest,
                "A root certificate is not in PEM, which starts with -----BEGIN CERTIFICATE-----. Convert it."
            ),
        };
        Ok(self.roots.iter().map(parsed).collect::<Result<Vec<_>>>()?.concat())
    }

    /// It names its provider, so that the process's default is left alone.
    fn tls(&self) -> Result<ClientConfig, rustls::Error> {
        let provider = Arc::new(cryptography());
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()?;
        let roots = self.certificates().unwrap_or_default();
        let trusting = match Verifier::new_with_extra_roots(roots, provider) {
            Ok(verifier) => {
                builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
            }
            Err(cause) => {
                let next = "Install ca-certificates, or set SSL_CERT_FILE";
                tracing::warn!(
                    "only plain HTTP will work, with no root certificates: {cause}. {next}."
                );
                builder.with_root_certificates(RootCertStore::empty())
            }
        };
        Ok(trusting.with_no_client_auth())
    }

    /// A client that follows no redirect, since each may lead somewhere that must be judged again.
    /// With no proxy of the operator's it takes the environment's.
    pub fn client(&self, set_up: impl FnOnce(ClientBuilder) -> ClientBuilder) -> Result<Client> {
        let failed = |cause: &(dyn std::error::Error + 'static)| {
            error!(Unavailable, "No HTTP client can be made: {}.", root_cause(cause))
        };
        let mut builder = Client::builder()
            .tls_backend_preconfigured(
                self.tls.get_or_init(|| self.tls()).clone().map_err(|cause| failed(&cause))?,
            )
            .user_agent(concat!("turnbox/", env!("CARGO_PKG_VERSION")))
            .redirect(Policy::none());
        if let Some((url, (_, direct))) = self.proxy_url()?.zip(self.proxy.as_ref()) {
            let direct =
                NoProxy::from_string(&format!("localhost,127.0.0.0/8,::1,{}", direct.join(",")));
            builder =
                builder.proxy(Proxy::all(url).map_err(|cause| failed(&cause))?.no_proxy(direct));
        }
        set_up(builder).build().map_err(|cause| failed(&cause))
    }
}

/// The innermost cause, which says what really happened and quotes no URL.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

/// A response's body, decompressed, if that is within `limit`.
pub(crate) async fn body(mut response: Response, limit: usize) -> Result<Vec<u8>> {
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
        "The response is over {}. Ask for something smaller{}.",
        size(limit),
        hint!(", or raise `limits.web_response`")
    )
}

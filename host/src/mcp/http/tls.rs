//! The server's certificate, which is read again when its files change.

#![allow(clippy::disallowed_methods, reason = "the files are the operator's")]

use std::path::PathBuf;
use std::sync::Arc;

use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;
use turnbox_gate::{Result, error};

use crate::os;

/// Both are PEM.
#[derive(Clone, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TlsFiles {
    /// The server's own first, and then any that vouch for it.
    pub certificate: PathBuf,
    pub key: PathBuf,
}

pub(super) struct Tls {
    files: TlsFiles,
    /// Of the files, when they were last read.
    stamps: [Option<String>; 2],
    pub acceptor: TlsAcceptor,
}

impl TlsFiles {
    fn stamps(&self) -> [Option<String>; 2] {
        [&self.certificate, &self.key].map(|path| path.metadata().ok().map(|it| os::stamp(&it)))
    }

    fn load(&self) -> Result<TlsAcceptor> {
        let Self { certificate, key } = self;
        let unreadable = |path: &PathBuf, what: &str, cause: rustls::pki_types::pem::Error| {
            error!(
                BadRequest,
                "{} does not give {what} in PEM: {cause}. Check `serve.tls`.",
                path.display()
            )
        };
        let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect);
        let chain = chain.map_err(|cause| unreadable(certificate, "a certificate", cause))?;
        let secret = PrivateKeyDer::from_pem_file(key)
            .map_err(|cause| unreadable(key, "an unencrypted key", cause))?;
        let config = ServerConfig::builder_with_provider(Arc::new(os::cryptography()))
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, secret));
        let (certificate, key) = (certificate.display(), key.display());
        config.map(|config| Arc::new(config).into()).map_err(|cause| {
            error!(BadRequest, "{certificate} and {key} are not a certificate and its key: {cause}. Check `serve.tls`.")
        })
    }
}

impl Tls {
    pub fn new(files: TlsFiles) -> Result<Self> {
        Ok(Self { stamps: files.stamps(), acceptor: files.load()?, files })
    }

    /// Keeps the old certificate while the files make no pair, as when only one has been replaced.
    pub fn renew(&mut self) {
        let stamps = self.files.stamps();
        if std::mem::replace(&mut self.stamps, stamps) != self.stamps {
            match self.files.load() {
                Ok(acceptor) => self.acceptor = acceptor,
                Err(error) => tracing::warn!("the old certificate stays in use. {}", error.message),
            }
        }
    }
}

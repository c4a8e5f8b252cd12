//! The section `serve`.

use std::net::SocketAddr;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::Path;

use serde::Deserialize;

use super::units::{Size, Time};
use super::{Config, expand};
use crate::mcp::http::{Settings, TlsFiles};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Section {
    listen: Option<SocketAddr>,
    tls: Option<TlsFiles>,
    allowed_hosts: Vec<String>,
    allowed_origins: Vec<String>,
    max_body: Option<Size>,
    max_sessions: Option<NonZeroU16>,
    requests_per_second: Option<NonZeroU32>,
    idle_timeout: Option<Time>,
    drain: Option<Time>,
    shutdown_grace: Option<Time>,
}

impl Config {
    /// `file` is where this configuration was read from.
    pub fn serve(&self, file: &Path) -> Settings {
        let found = |TlsFiles { certificate, key }| TlsFiles {
            certificate: expand(certificate, file),
            key: expand(key, file),
        };
        let (given, usual) = (self.serve.clone().unwrap_or_default(), Settings::default());
        Settings {
            listen: given.listen.unwrap_or(usual.listen),
            tls: given.tls.map(found),
            allowed_hosts: given.allowed_hosts,
            allowed_origins: given.allowed_origins,
            body_bytes: given.max_body.map_or(usual.body_bytes, |Size(bytes)| bytes),
            sessions: given.max_sessions.map_or(usual.sessions, Into::into),
            requests_per_second: given
                .requests_per_second
                .map_or(usual.requests_per_second, Into::into),
            idle_timeout: given.idle_timeout.map_or(usual.idle_timeout, |Time(time)| time),
            drain: given.drain.map_or(usual.drain, |Time(time)| time),
            shutdown_grace: given.shutdown_grace.map_or(usual.shutdown_grace, |Time(time)| time),
        }
    }
}

//! The section `serve`.

use std::net::SocketAddr;
use std::num::{NonZeroU16, NonZeroU32};

use serde::Deserialize;

use super::Config;
use super::units::{Size, Time};
use crate::mcp::http::Settings;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Section {
    listen: Option<SocketAddr>,
    allowed_hosts: Vec<String>,
    allowed_origins: Vec<String>,
    max_body: Option<Size>,
    max_sessions: Option<NonZeroU16>,
    requests_per_second: Option<NonZeroU32>,
    idle_timeout: Option<Time>,
    shutdown_grace: Option<Time>,
}

impl Config {
    pub fn serve(&self) -> Settings {
        let (given, usual) = (self.serve.clone().unwrap_or_default(), Settings::default());
        Settings {
            listen: given.listen.unwrap_or(usual.listen),
            allowed_hosts: given.allowed_hosts,
            allowed_origins: given.allowed_origins,
            body_bytes: given.max_body.map_or(usual.body_bytes, |Size(bytes)| bytes),
            sessions: given.max_sessions.map_or(usual.sessions, Into::into),
            requests_per_second: given
                .requests_per_second
                .map_or(usual.requests_per_second, Into::into),
            idle_timeout: given.idle_timeout.map_or(usual.idle_timeout, |Time(time)| time),
            shutdown_grace: given.shutdown_grace.map_or(usual.shutdown_grace, |Time(time)| time),
        }
    }
}

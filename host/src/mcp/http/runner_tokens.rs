//! The token that a runner is given, which reaches its one turn alone.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use turnbox_gate::Result;

use super::client::AllSessions;
use super::routes::MCP;
use crate::mcp::{SessionConfig, Surface, Turns};
use crate::{Turn, os};

/// With the address at which runners reach the server.
pub struct RunnerTokens(pub(super) Arc<AllSessions>, pub(super) SocketAddr);

/// Dropping it withdraws the token.
pub struct RunnerToken {
    pub url: String,
    pub token: String,
    clients: Arc<AllSessions>,
}

impl RunnerTokens {
    pub fn issue(&self, turn: Arc<Turn>, surface: Surface) -> Result<RunnerToken> {
        let (token, mut address) = (format!("tbx_{}", os::secret()?), self.1);
        match address {
            _ if !address.ip().is_unspecified() => {}
            SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        }
        self.0.issue(
            &token,
            SessionConfig { turns: Turns::Runner(turn), surface, needs_root: false },
        );
        Ok(RunnerToken { url: format!("http://{address}{MCP}"), token, clients: self.0.clone() })
    }
}

impl Drop for RunnerToken {
    fn drop(&mut self) {
        self.clients.revoke(&self.token);
    }
}

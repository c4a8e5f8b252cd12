//! Lending a turn to a runner, through a token that reaches that turn alone.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use super::routes::{MCP, Routes};
use crate::error::Result;
use crate::mcp::{Seat, Surface, Turns};
use crate::os;
use crate::turn::Turn;

pub struct Lender(pub(super) Arc<Routes>);

/// Dropping it withdraws the token.
pub struct Loan {
    pub url: String,
    pub token: String,
    routes: Arc<Routes>,
}

impl Lender {
    pub fn lend(&self, turn: Arc<Turn>, surface: Surface) -> Result<Loan> {
        let (token, mut address) =
            (format!("tbx_{}", os::secret()?), self.0.realms.settings.listen);
        match address {
            _ if !address.ip().is_unspecified() => {}
            SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        }
        self.0.realms.lend(&token, Seat { turns: Turns::Lent(turn), surface });
        Ok(Loan { url: format!("http://{address}{MCP}"), token, routes: self.0.clone() })
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.routes.realms.take_back(&self.token);
    }
}

//! `turnbox mcp` and `turnbox serve`.

use std::net::SocketAddr;

use serde_json::json;

use super::args::McpArgs;
use super::setup::Setup;
use super::{Exit, Stop, terminal};
use crate::delivery::Courier;
use crate::error::{ErrorCode, Result};
use crate::mcp::http::Server;
use crate::mcp::runner::ProgramRunner;
use crate::mcp::stdio;
use crate::os;
use crate::store::Tokens;

fn interruption() -> Result<impl Future<Output = ()>> {
    os::service::interruption().map_err(|cause| {
        ErrorCode::Unavailable.because(format!("Signals cannot be heard: {cause}."))
    })
}

pub async fn stdio(McpArgs { surface, limits, turn }: &McpArgs) -> Exit {
    let setup = Setup::for_guests(turn, limits)?;
    let (endpoint, seat) = (setup.endpoint()?, setup.seat(*surface));
    setup.grant().and_then(|grant| endpoint.host.check(&grant)).map_err(Stop::usage)?;
    Ok(stdio::serve(&endpoint, seat, interruption()?).await?)
}

pub async fn http(listen: Option<SocketAddr>, McpArgs { surface, limits, turn }: McpArgs) -> Exit {
    let setup = Setup { flags_hold_for_all: true, ..Setup::for_guests(&turn, &limits)? };
    let (endpoint, tokens) = (setup.endpoint()?, Tokens::new(setup.folders.tokens()));
    let mut grant = setup.grant().map_err(Stop::usage)?;
    // The current folder is no agent's here.
    grant.workspace = grant.workspace.filter(|_| turn.agent.is_some() || turn.workspace.is_some());
    endpoint.host.check(&grant).map_err(Stop::usage)?;
    let mut settings = setup.config.serve();
    settings.listen = listen.unwrap_or(settings.listen);
    let (is_local, has_tokens) =
        (settings.listen.ip().is_loopback(), !tokens.holders()?.is_empty());
    let (host, only, for_runners) = (endpoint.host.clone(), turn.agent.clone(), setup.clone());
    let seat_of = move |agent: &str| {
        let is_served = turn.agent.as_ref().is_none_or(|only| only == agent);
        is_served.then(|| Ok(setup.for_agent(Some(agent))?.seat(surface))).transpose()
    };
    let (interruption, wants_json) = (interruption()?, turn.json);
    let server = Server::bind(endpoint, settings, tokens, Box::new(seat_of)).await?;

    if wants_json {
        terminal::json(&json!({ "url": server.url() }), true)?;
    }
    terminal::note(&format!("turnbox: serving MCP at {}", server.url()));
    if !has_tokens {
        terminal::note(
            "turnbox: only runners can connect so far. `turnbox token new AGENT` makes a token for a client.",
        );
    }
    if !is_local {
        terminal::note(
            "turnbox: this is plain HTTP. Put a TLS proxy in front, or tokens can be overheard.",
        );
    }
    let program_of = Box::new(move |agent: &str| {
        let setup = for_runners.for_agent(Some(agent))?;
        Ok((setup.runner()?, setup.seat(surface).surface))
    });
    let courier = Courier::new(host, ProgramRunner { lender: server.lender(), program_of }, only);
    // Runners are stopped first, so that the shutdown is not counted as their failure.
    let delivering = async {
        tokio::select! {
            () = interruption => {}
            never = courier.deliver() => match never {},
        }
    };
    server.run(delivering).await;
    Ok(())
}

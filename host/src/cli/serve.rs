//! `turnbox mcp` and `turnbox serve`.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::FutureExt;
use serde_json::json;
use turnbox_gate::{Grant, Result, error};

use super::args::McpArgs;
use super::metrics::Metrics;
use super::runner::ProgramRunner;
use super::setup::Setup;
use super::{Exit, Stop, console, terminal};
use crate::host::{Host, Scheduler, TurnBuilder};
use crate::mcp::http::{Server, Settings};
use crate::mcp::{SessionConfig, roots, stdio};
use crate::os;
use crate::os::service::Interruption;

pub fn interruption() -> Result<impl Future<Output = ()>> {
    next_interruption().map(|next| next.map(drop))
}

fn next_interruption() -> Result<impl Future<Output = Interruption>> {
    os::service::interruption()
        .map_err(|cause| error!(Unavailable, "Signals cannot be heard: {cause}."))
}

/// Fails now if no turn could ever begin with this grant.
async fn check(host: &Host, grant: Grant) -> Exit {
    match host.start_turn(TurnBuilder::only_looking(grant)).await.map_err(Stop::at_start) {
        Err(usage @ Stop::Usage(_)) => Err(usage),
        _ => Ok(()),
    }
}

pub async fn stdio(McpArgs { surface, limits, turn }: &McpArgs) -> Exit {
    let setup = Setup::for_guests(turn, limits)?;
    let needs_root = setup.has_default_workspace() && roots::is_too_wide(".".as_ref());
    if needs_root {
        terminal::note(
            "turnbox: this folder is too wide to be the workspace. Unless the client names a root, pass --workspace.",
        );
    }
    let endpoint = setup.endpoint()?;
    let session_config = SessionConfig { needs_root, ..setup.session_config(*surface) };
    check(&endpoint.host, setup.grant().map_err(Stop::usage)?).await?;
    Ok(stdio::serve(&endpoint, session_config, interruption()?).await?)
}

pub async fn http(listen: Option<SocketAddr>, McpArgs { surface, limits, turn }: McpArgs) -> Exit {
    let (mut setup, metrics) = (Setup::for_guests(&turn, &limits)?, Metrics::new());
    let counted = metrics.clone();
    setup.listener = Some(Arc::new(move |run| counted.count(run)));
    setup.flags_hold_for_all = true;
    let endpoint = setup.endpoint()?;
    let mut grant = setup.grant().map_err(Stop::usage)?;
    // The current folder is no agent's here.
    grant.workspace = grant.workspace.filter(|_| turn.agent.is_some() || turn.workspace.is_some());
    let ledger = &endpoint.host.0.agents.ledger;
    let has_tokens = match ledger.tokens().await {
        // A database may come up later. Until then the server is not ready.
        Err(error) if ledger.is_remote() => {
            terminal::note(&format!("turnbox: {}", error.message));
            true
        }
        tokens => check(&endpoint.host, grant).await.and(Ok(!tokens?.is_empty()))?,
    };
    let mut settings = setup.config.serve(&setup.config_file);
    settings.listen = listen.unwrap_or(settings.listen);
    let is_private = settings.listen.ip().is_loopback() || settings.tls.is_some();
    let (host, only, for_runners) = (endpoint.host.clone(), turn.agent.clone(), setup.clone());
    let folders = setup.folders.clone();
    let config_of = move |agent: &str| {
        let is_served = turn.agent.as_ref().is_none_or(|only| only == agent);
        is_served.then(|| Ok(setup.for_agent(Some(agent))?.session_config(surface))).transpose()
    };
    let (interruption, wants_json) = (next_interruption()?, turn.json);
    let server = Server::bind(endpoint, settings, Box::new(config_of)).await?;

    let Settings { listen, allowed_hosts, drain, .. } = server.settings().clone();
    let (routes, console) =
        console::open(host.clone(), for_runners.clone(), server.scheme(), listen, allowed_hosts)?;
    let routes = routes.merge(metrics.route(host.clone()));

    if wants_json {
        terminal::json(&json!({ "url": server.url(), "console": console }), true)?;
    }
    terminal::note(&format!("turnbox: serving MCP at {}", server.url()));
    if !wants_json {
        terminal::note(&format!(
            "turnbox: the console, where anything can be approved, is at {console}"
        ));
    }
    if !has_tokens {
        terminal::note(
            "turnbox: only runners can connect so far. `turnbox token new AGENT` makes a token for a client.",
        );
    }
    if !is_private {
        terminal::note(
            "turnbox: this is plain HTTP. Set `serve.tls`, or put a TLS proxy in front, or tokens can be overheard.",
        );
    }
    let program_of = Box::new(move |agent: &str| {
        let setup = for_runners.for_agent(Some(agent))?;
        Ok((setup.runner()?, setup.session_config(surface).surface))
    });
    let runner = ProgramRunner { runner_tokens: server.runner_tokens(), program_of, folders };
    let mut scheduler = Scheduler::new(host, runner, only);
    // Runners are stopped first, so that the shutdown is not counted as their failure.
    let is_draining = server.is_draining();
    let delivering = async {
        let interruption = tokio::select! {
            interruption = interruption => interruption,
            never = scheduler.deliver() => match never {},
        };
        is_draining.store(true, Ordering::Relaxed);
        if let (Interruption::System, Ok(another)) = (interruption, next_interruption()) {
            tokio::select! {
                _ = tokio::time::timeout(drain, scheduler.drain()) => {}
                _ = another => {}
            }
        }
        scheduler.stop().await;
    };
    server.run(routes, delivering).await;
    Ok(())
}

//! The operator's page: its files, which `cargo xtask console` builds, and the routes that it calls.

mod agents;
mod approvals;
mod checkpoints;
mod guard;
mod runs;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::Redirect;
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use serde_json::{Value, json};
use turnbox_gate::error;

use self::guard::Guard;
use super::flags::StateArgs;
use super::setup::Setup;
use super::{Exit, audit, serve, terminal};
use crate::host::Host;
use crate::mcp::http::listen;
use crate::os;

const USUAL_PORT: u16 = 7879;
const FILES: [(&str, &str, &str); 4] = [
    ("", "text/html", include_str!("../../../console/index.html")),
    ("console.css", "text/css", include_str!("../../../console/console.css")),
    ("console.js", "text/javascript", include_str!("../../../console/console.js")),
    ("NOTICES.md", "text/plain", include_str!("../../../console/NOTICES.md")),
];

struct Console {
    host: Host,
    setup: Setup,
}

type Shared = State<Arc<Console>>;
type Reply = Exit<Json<Value>>;

/// The routes, and the address to open. Its token is kept nowhere, and lasts as long as they do.
pub fn open(
    host: Host,
    setup: Setup,
    scheme: &str,
    address: SocketAddr,
    allowed_hosts: Vec<String>,
) -> Exit<(Router, String)> {
    let token = format!("tbc_{}", os::secret()?);
    let api = Router::new()
        .route("/overview", get(overview))
        .route("/approvals", get(approvals::list))
        .route("/approvals/{id}", get(approvals::one).post(approvals::answer))
        .route("/runs", get(runs::list))
        .route("/runs/{id}", get(runs::one))
        .route("/runs/{id}/diff", get(runs::diff))
        .route("/runs/{id}/undo", post(runs::undo))
        .route("/runs/{id}/replay", post(runs::replay))
        .route("/runs/{id}/resume", post(runs::resume))
        .route("/agents", get(agents::list))
        .route("/agents/{name}", get(agents::one))
        .route("/agents/{name}/access", post(agents::set_access))
        .route("/agents/{name}/pause", post(agents::set_paused))
        .route("/chats/{id}", get(agents::chat))
        .route("/messages", post(agents::send))
        .route("/workspaces", get(checkpoints::workspaces))
        .route("/checkpoints", get(checkpoints::list))
        .route("/checkpoints/{id}", get(checkpoints::preview).post(checkpoints::roll_back))
        .with_state(Arc::new(Console { host, setup }));
    let router = FILES.into_iter().fold(Router::new(), |router, (name, kind, text)| {
        let file = async move || ([(CONTENT_TYPE, format!("{kind}; charset=utf-8"))], text);
        router.route(&format!("/console/{name}"), get(file))
    });
    let guard = Arc::new(Guard::new(&token, address, allowed_hosts));
    let router = router
        .route("/console", get(async || Redirect::temporary("console/")))
        .nest("/console/api", api)
        .route_layer(middleware::from_fn_with_state(guard, guard::check));
    let shown = match address.ip().is_unspecified() {
        true => format!("localhost:{}", address.port()),
        false => address.to_string(),
    };
    Ok((router, format!("{scheme}://{shown}/console/#token={token}")))
}

async fn overview(State(console): Shared) -> Reply {
    let [approvals, _] = console.host.0.agents.with_runs(|store| store.waiting()).await?;
    Ok(Json(json!({ "approvals": approvals, "agents": agents::names(&console).await? })))
}

/// `turnbox console`.
pub async fn run(given: Option<SocketAddr>, state: &StateArgs) -> Exit {
    if given.is_some_and(|address| !address.ip().is_loopback()) {
        return Err(usage!(
            "The console listens only on loopback. From another machine, use `ssh -L` to reach it."
        ));
    }
    let mut setup = state.setup()?;
    setup.may_prompt = false;
    audit::record_to(setup.folders.audit());
    let (interruption, local) = (serve::interruption()?, |port| ([127, 0, 0, 1], port).into());
    let (listener, address) = match listen(given.unwrap_or(local(USUAL_PORT))).await {
        Err(_) if given.is_none() => listen(local(0)).await?,
        bound => bound?,
    };
    let (router, url) = open(setup.host()?, setup, "http", address, Vec::new())?;
    state.print(&json!({ "url": url }), &url)?;
    terminal::note(
        "turnbox: open that address. Whoever has it can approve anything. Ctrl-C stops this.",
    );
    let router = router.route("/", get(async || Redirect::temporary("console/")));
    let served = axum::serve(listener, router).with_graceful_shutdown(interruption).await;
    Ok(served.map_err(|cause| error!(Unavailable, "The console has stopped: {cause}."))?)
}

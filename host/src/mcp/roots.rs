//! The workspace of a server that was started in no project's folder, as desktop clients do.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::Duration;

use reqwest::Url;
use rmcp::RoleServer;
use rmcp::model::ServerRequest;
use rmcp::service::RequestContext;
use serde_json::{Value, json};
use tokio::time::timeout;
use turnbox_gate::{Result, fail};

use super::call::has_handshake;
use super::session::Session;
use crate::json_rpc::request;
use crate::os;

const TIME_LIMIT: Duration = Duration::from_secs(10);

/// Whether a folder is the home folder, or holds it. Nobody means to give an agent that by default.
pub fn is_too_wide(folder: &Path) -> bool {
    let Ok(real) = os::canonical(folder) else { return false };
    let home = std::env::home_dir().and_then(|home| os::canonical(home).ok());
    real.parent().is_none() || home.is_some_and(|home| home.starts_with(real))
}

/// Asks the client for its roots, if the session needs one. Another root ends the turn.
pub(super) async fn find(session: &Session, context: &RequestContext<RoleServer>) -> Result<()> {
    if !session.session_config.needs_root || session.has_asked_for_roots.load(Ordering::SeqCst) {
        return Ok(());
    }
    let root = first_root(context).await;
    let before = std::mem::replace(&mut *session.root.lock(), root.clone());
    if before.is_some() && before != root {
        session.end_turn().await;
    }
    if root.is_none() {
        fail!(
            BadRequest,
            "turnbox was started in the home folder or above it, and the client names no narrower root. Add `--workspace DIR`, or `--no-workspace`, to turnbox's arguments in the client's settings."
        );
    }
    session.has_asked_for_roots.store(true, Ordering::SeqCst);
    Ok(())
}

async fn first_root(context: &RequestContext<RoleServer>) -> Option<PathBuf> {
    let capabilities = json!(context.client_capabilities());
    capabilities.get("roots").filter(|_| has_handshake(context))?;
    let listing: ServerRequest = serde_json::from_value(json!({ "method": "roots/list" })).ok()?;
    let listed =
        json!(timeout(TIME_LIMIT, request::send(&context.peer, listing)).await.ok()?.ok()?);
    let folder = |root: &Value| Url::parse(root["uri"].as_str()?).ok()?.to_file_path().ok();
    listed["roots"].as_array()?.iter().filter_map(folder).find(|it| it.is_dir() && !is_too_wide(it))
}

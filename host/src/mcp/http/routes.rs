//! What a request must pass before MCP sees it.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Json, Router};
use http_body_util::LengthLimitError;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;
use turnbox_gate::{Error, ErrorCode, error, size};

use super::READ_TIMEOUT;
use super::client::AllSessions;
use crate::json_rpc::message::readable;

pub(super) const MCP: &str = "/mcp";
const STORE_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) fn router(clients: Arc<AllSessions>) -> Router {
    let unknown = async || {
        Refusal(error!(NotFound, "The routes are /mcp, /console, /health, /ready and /metrics."))
    };
    let routes = [(MCP, any(mcp)), ("/health", any(health)), ("/ready", any(ready))].into_iter();
    let router = routes.fold(Router::new(), |all, (path, route)| {
        all.route(path, route.clone()).route(&format!("{path}/"), route)
    });
    router.fallback(unknown).with_state(clients)
}

struct Refusal(Error);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let body = Json(json!({ "error": self.0 }));
        let (status, header) = match self.0.code {
            ErrorCode::PermissionDenied => (401, Some((header::WWW_AUTHENTICATE, "Bearer"))),
            ErrorCode::Busy => (429, Some((header::RETRY_AFTER, "1"))),
            ErrorCode::NotFound => (404, None),
            ErrorCode::TooLarge => (413, None),
            ErrorCode::Timeout => (408, None),
            _ => (503, None),
        };
        (StatusCode::from_u16(status).unwrap_or_default(), header.map(|it| [it]), body)
            .into_response()
    }
}

async fn health(State(clients): State<Arc<AllSessions>>) -> Result<Json<Value>, Refusal> {
    check_open(&clients).map(|()| Json(json!({ "status": "ok" })))
}

/// Whether it should be sent more work. Anyone may ask, so the reason names no path.
async fn ready(State(clients): State<Arc<AllSessions>>) -> Result<Json<Value>, Refusal> {
    refuse_if_stopping(clients.is_draining.load(Ordering::Relaxed))?;
    match timeout(STORE_TIMEOUT, clients.endpoint.host.check_store()).await {
        Ok(Ok(())) => Ok(Json(json!({ "status": "ready" }))),
        _ => Err(Refusal(error!(
            Unavailable,
            "The store cannot be read. `turnbox agents` says why."
        ))),
    }
}

fn check_open(clients: &AllSessions) -> Result<(), Refusal> {
    refuse_if_stopping(clients.endpoint.calls.is_closed())
}

fn refuse_if_stopping(is_stopping: bool) -> Result<(), Refusal> {
    if is_stopping {
        Err(Refusal(error!(Unavailable, "turnbox is shutting down.")))
    } else {
        Ok(())
    }
}

/// The MCP service checks `Host` and `Origin` for itself.
async fn mcp(
    State(clients): State<Arc<AllSessions>>,
    request: Request,
) -> Result<Response, Refusal> {
    check_open(&clients)?;
    let ((mut head, body), settings) = (request.into_parts(), &clients.settings);
    let client = clients.of(bearer(&head.headers).unwrap_or_default()).await.map_err(Refusal)?;
    let advice = "Send `Authorization: Bearer` with a token from `turnbox token new AGENT`.";
    let client = client.ok_or_else(|| Refusal(error!(PermissionDenied, "{advice}")))?;
    *client.last_request.lock() = Instant::now();
    if client.rate.check().is_err() {
        let most = settings.requests_per_second;
        return Err(Refusal(error!(
            Busy,
            "An agent may make {most} requests a second. Slow down."
        )));
    }
    let body = match readable(read(body, settings.body_bytes).await?) {
        Ok(body) => body,
        Err(unreadable) => {
            return Ok((StatusCode::BAD_REQUEST, Json(unreadable.to_json())).into_response());
        }
    };
    let mut slot = None;
    match &session_id(&head.headers) {
        Some(id) if head.method == Method::DELETE => client.slots.close(id).await,
        Some(id) => client.slots.note_use(id),
        None if is_handshake(&body) => {
            let found = clients.find_slot(&client).await.ok_or_else(|| {
                let most = settings.sessions;
                Refusal(error!(
                    Busy,
                    "This server has its {most} sessions. Close one, or raise `serve.max_sessions`."
                ))
            })?;
            head.extensions.insert(slot.insert(found).clone());
        }
        None => {}
    }
    let response = client.service.handle(Request::from_parts(head, Body::from(body))).await;
    if let Some((id, slot)) = session_id(response.headers()).zip(slot) {
        client.slots.add(id, slot);
    }
    Ok(response.into_response())
}

fn session_id(headers: &HeaderMap) -> Option<String> {
    Some(headers.get("mcp-session-id")?.to_str().ok()?.to_owned())
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

async fn read(body: Body, limit: usize) -> Result<Bytes, Refusal> {
    let is_over = |cause: &axum::Error| {
        std::error::Error::source(cause).is_some_and(|it| it.is::<LengthLimitError>())
    };
    if body.size_hint().lower() <= limit as u64 {
        match timeout(READ_TIMEOUT, axum::body::to_bytes(body, limit)).await {
            Ok(Ok(body)) => return Ok(body),
            Ok(Err(cause)) if is_over(&cause) => {}
            _ => {
                return Err(Refusal(error!(
                    Timeout,
                    "The request never came whole. Send it again."
                )));
            }
        }
    }
    Err(Refusal(error!(
        TooLarge,
        "A request can be {}. Send less, or raise `serve.max_body`.",
        size(limit)
    )))
}

/// A body that cannot be read here counts as one, so that no odd spelling opens a session for free.
fn is_handshake(body: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Message {
        method: String,
    }
    !body.is_empty()
        && serde_json::from_slice(body).map_or(true, |Message { method }| method == "initialize")
}

//! What a request must pass before MCP sees it.

use std::convert::Infallible;
use std::time::Instant;

use bytes::Bytes;
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::http::request::Parts;
use hyper::{HeaderMap, Method, Request, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::READ_TIMEOUT;
use super::realm::Realms;
use crate::error::{Error, ErrorCode};
use crate::sync::lock;
use crate::text::size;

pub(super) const MCP: &str = "/mcp";
const HEALTH: &str = "/health";

type Response = hyper::Response<BoxBody<Bytes, Infallible>>;
type Refusal = (StatusCode, Error);

pub(super) struct Routes {
    pub realms: Realms,
}

impl Routes {
    pub async fn answer(&self, request: Request<Incoming>) -> Response {
        let answer = match request.uri().path().trim_end_matches('/') {
            HEALTH | MCP if self.realms.endpoint.calls.is_closed() => {
                Err(refusal(StatusCode::SERVICE_UNAVAILABLE, "turnbox is shutting down.".into()))
            }
            HEALTH => Ok(json_response(StatusCode::OK, &json!({ "status": "ok" }))),
            MCP => self.mcp(request).await,
            _ => Err(refusal(StatusCode::NOT_FOUND, format!("The routes are {MCP} and {HEALTH}."))),
        };
        answer.unwrap_or_else(|(status, error)| {
            let mut response = json_response(status, &json!({ "error": error }));
            let advice = match status {
                StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
                StatusCode::TOO_MANY_REQUESTS => Some((header::RETRY_AFTER, "1")),
                _ => None,
            };
            response
                .headers_mut()
                .extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
            response
        })
    }

    /// The MCP service checks `Host` and `Origin` for itself.
    async fn mcp(&self, request: Request<Incoming>) -> Result<Response, Refusal> {
        let ((mut head, body), settings) = (request.into_parts(), &self.realms.settings);
        let realm = bearer(&head).map_or(Ok(None), |token| self.realms.of(token));
        let realm = realm.map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error))?;
        let realm = realm.ok_or_else(|| {
            let message =
                "Send `Authorization: Bearer` with a token from `turnbox token new AGENT`.";
            refusal(StatusCode::UNAUTHORIZED, message.into())
        })?;
        if !lock(&realm.rate).allows(Instant::now()) {
            let most = settings.requests_per_second;
            let message = format!("An agent may make {most} requests a second. Slow down.");
            return Err(refusal(StatusCode::TOO_MANY_REQUESTS, message));
        }
        let body = read(body, settings.body_bytes).await?;
        let id = session_id(&head.headers);
        let mut place = None;
        match &id {
            Some(id) if head.method == Method::DELETE => realm.places.vacate(id).await,
            Some(id) => realm.places.note_use(id),
            None if is_handshake(&body) => {
                let found = self.realms.find_place(&realm).await.ok_or_else(|| {
                    let most = settings.sessions;
                    let message = format!("This server has its {most} sessions. Close one, or raise `serve.max_sessions`.");
                    refusal(StatusCode::TOO_MANY_REQUESTS, message)
                })?;
                head.extensions.insert(place.insert(found).clone());
            }
            None => {}
        }
        let response = realm.service.handle(Request::from_parts(head, Full::new(body))).await;
        if let Some((id, place)) = session_id(response.headers()).zip(place) {
            realm.places.add(id, place);
        }
        Ok(response)
    }
}

fn session_id(headers: &HeaderMap) -> Option<String> {
    Some(headers.get("mcp-session-id")?.to_str().ok()?.to_owned())
}

fn bearer(head: &Parts) -> Option<&str> {
    let (scheme, token) =
        head.headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

async fn read(body: Incoming, limit: usize) -> Result<Bytes, Refusal> {
    let too_large = || {
        let message =
            format!("A request can be {}. Send less, or raise `serve.max_body`.", size(limit));
        refusal(StatusCode::PAYLOAD_TOO_LARGE, message)
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    match tokio::time::timeout(READ_TIMEOUT, Limited::new(body, limit).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(cause)) if cause.is::<LengthLimitError>() => Err(too_large()),
        _ => Err(refusal(
            StatusCode::REQUEST_TIMEOUT,
            "The request never came whole. Send it again.".into(),
        )),
    }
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

fn refusal(status: StatusCode, message: String) -> Refusal {
    let code = match status {
        StatusCode::UNAUTHORIZED => ErrorCode::PermissionDenied,
        StatusCode::NOT_FOUND => ErrorCode::NotFound,
        StatusCode::TOO_MANY_REQUESTS => ErrorCode::Busy,
        StatusCode::PAYLOAD_TOO_LARGE => ErrorCode::TooLarge,
        StatusCode::REQUEST_TIMEOUT => ErrorCode::Timeout,
        _ => ErrorCode::Unavailable,
    };
    (status, code.because(message))
}

fn json_response(status: StatusCode, body: &Value) -> Response {
    let mut response = Response::new(Full::from(body.to_string()).boxed());
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

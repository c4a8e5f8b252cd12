//! What a request must pass before the console answers it, and what every answer carries.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Request, State};
use axum::http::uri::{Authority, Uri};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde_json::json;
use turnbox_core::store::{Hash, hash};
use turnbox_gate::{ErrorCode, Result, fail};

use crate::cli::Stop;
use crate::mcp::http::{LOOPBACK, bearer};
use crate::web::{FROM_AN_AGENT, FROM_THE_CONSOLE};

const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    (FROM_THE_CONSOLE, "1"),
];

pub(super) struct Guard {
    /// Hashes are compared, so that the time which that takes says nothing of the token.
    token: Hash,
    /// The names that only this machine has for itself, and its address.
    own: Vec<String>,
    /// Those of a proxy in front.
    allowed: Vec<String>,
}

impl Guard {
    pub fn new(token: &str, address: SocketAddr, allowed: Vec<String>) -> Self {
        let ip = address.to_string().rsplit_once(':').map(|(ip, _)| ip.to_owned());
        let own = LOOPBACK.map(Into::into).into_iter().chain(ip).collect();
        Self { token: hash(token.as_bytes()), own, allowed }
    }

    fn admit(&self, path: &str, headers: &HeaderMap) -> Result<()> {
        let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let is_in = |names: &[String], it: &Authority| {
            names
                .iter()
                .any(|name| [it.host(), it.as_str()].iter().any(|it| name.eq_ignore_ascii_case(it)))
        };
        if headers.contains_key(FROM_AN_AGENT) {
            fail!(Blocked, "The console is the operator's, and no agent's request reaches it.");
        }
        let host = text(header::HOST).and_then(|host| host.parse().ok());
        let Some(host) = host.filter(|it| is_in(&self.own, it) || is_in(&self.allowed, it)) else {
            fail!(
                Blocked,
                "The console does not go by that name. Use the address that turnbox printed, or add it to `serve.allowed_hosts`."
            );
        };
        if let Some(origin) = text(header::ORIGIN) {
            let origin = origin.parse::<Uri>().ok().filter(|it| it.scheme().is_some());
            let origin = origin.as_ref().and_then(Uri::authority);
            if !origin.is_some_and(|it| *it == host || is_in(&self.allowed, it)) {
                fail!(Blocked, "Only the console's own page may call it.");
            }
        }
        let has_token = bearer(headers).is_some_and(|it| hash(it.as_bytes()) == self.token);
        if !has_token && path.starts_with("/console/api") {
            fail!(
                PermissionDenied,
                "This page needs the console's token, which is new at each start. Open the whole address that `turnbox console` or `turnbox serve` printed."
            );
        }
        Ok(())
    }
}

pub(super) async fn check(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    let response = match guard.admit(request.uri().path(), request.headers()) {
        Ok(()) => next.run(request).await,
        Err(error) => Stop::from(error).into_response(),
    };
    (HEADERS, response).into_response()
}

impl IntoResponse for Stop {
    fn into_response(self) -> Response {
        let error = match self {
            Self::Failed(error) => error,
            Self::Usage(why) => ErrorCode::BadRequest.because(why),
            Self::Reported | Self::Status(_) => ErrorCode::Internal.because("That has failed."),
        };
        let status = match error.code {
            ErrorCode::PermissionDenied => StatusCode::UNAUTHORIZED,
            ErrorCode::Blocked => StatusCode::FORBIDDEN,
            ErrorCode::NotFound => StatusCode::NOT_FOUND,
            ErrorCode::Conflict | ErrorCode::Busy => StatusCode::CONFLICT,
            _ => StatusCode::BAD_REQUEST,
        };
        (status, Json(json!({ "error": error }))).into_response()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_consoles_own_page_with_its_token_is_let_in() {
        let guard = Guard::new("right", ([10, 1, 2, 3], 80).into(), vec!["ops.example".into()]);
        let usual = [("host", "localhost:80"), ("authorization", "Bearer right")];
        let (blocked, denied) = (Some(ErrorCode::Blocked), Some(ErrorCode::PermissionDenied));
        for (name, value, refusal) in [
            ("host", "[::1]:9", None),
            ("host", "10.1.2.3", None),
            ("host", "OPS.example", None),
            ("host", "localhost.example", blocked),
            ("host", "", blocked),
            ("origin", "http://localhost:80", None),
            ("origin", "https://ops.example", None),
            ("origin", "http://localhost:81", blocked),
            ("origin", "https://other.example", blocked),
            ("origin", "null", blocked),
            ("authorization", "Bearer wrong", denied),
            ("authorization", "", denied),
            (FROM_AN_AGENT, "1", blocked),
        ] {
            let mut headers = HeaderMap::new();
            for (name, value) in usual.into_iter().chain([(name, value)]) {
                headers.insert(name, value.parse().unwrap());
            }
            let found = guard.admit("/console/api/runs", &headers).err().map(|it| it.code);
            assert_eq!(found, refusal, "{name}: {value}");
        }
    }
}

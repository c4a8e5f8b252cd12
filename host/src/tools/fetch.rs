//! What stands behind the SDK's `fetch`.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::header::HeaderName;
use reqwest::{Method, StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnbox_gate::{Checked, Result, clipped, error, fail, need};

use super::web::openings;
use crate::actions::{Action, Listing, Scope, ToolCall};
use crate::web::{Destination, Fetcher, Outgoing, Redirects, Response};

/// The client sets these itself. As in a browser, a script's own are dropped.
const MANAGED: [&str; 8] = [
    "accept-encoding",
    "connection",
    "content-length",
    "expect",
    "keep-alive",
    "te",
    "transfer-encoding",
    "upgrade",
];

/// These would have a server take the request for one that no rule has seen.
const MISLEADING: [&str; 7] = [
    "host",
    "proxy-authorization",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
];

pub(super) fn action(fetcher: Arc<Fetcher>) -> Action {
    let checker = fetcher.clone();
    Action::aimed(
        ("sdk.fetch", need::Fetch),
        "Makes an HTTP request.",
        move |scope, input| check(&checker, scope, input),
        move |call, to, outgoing| send(fetcher.clone(), call, to, outgoing),
    )
    .behind(&["fetch"])
    .listing(Listing::Unlisted)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Request {
    method: String,
    url: String,
    #[serde(default)]
    headers: Vec<(String, String)>,
    text: Option<String>,
    base64: Option<String>,
    redirect: Option<Redirects>,
}

#[derive(Serialize, JsonSchema)]
struct Answered {
    url: String,
    redirected: bool,
    status: u16,
    status_text: &'static str,
    headers: Vec<(String, String)>,
    /// The body, if it is UTF-8.
    text: Option<String>,
    /// Any other body.
    base64: Option<String>,
}

fn check(fetcher: &Fetcher, scope: &Scope, request: Request) -> Result<(Destination, Outgoing)> {
    let method = Method::from_bytes(request.method.to_uppercase().as_bytes()).ok();
    // A trace's answer is the request itself.
    let Some(method) = method.filter(|it| !matches!(it.as_str(), "CONNECT" | "TRACE" | "TRACK"))
    else {
        fail!(
            BadRequest,
            "`{}` is no method that can be used. Use GET, POST or their like.",
            clipped(&request.method, 40)
        );
    };
    let body = match (request.text, request.base64) {
        (_, Some(encoded)) => Some(
            STANDARD.decode(encoded).map_err(|_| error!(BadRequest, "The body is not base64."))?,
        ),
        (text, None) => text.map(String::into_bytes),
    };
    if body.is_some() && matches!(method, Method::GET | Method::HEAD) {
        fail!(
            BadRequest,
            "A {method} request has no body. Set `method`, or put the data in the URL."
        );
    }
    let (to, mut headers) =
        (fetcher.destination(method, &request.url, &openings(scope))?, Vec::new());
    for (name, value) in request.headers {
        let Some(name) =
            HeaderName::try_from(&name).ok().filter(|it| !MISLEADING.contains(&it.as_str()))
        else {
            fail!(
                BadRequest,
                "A script cannot set the header `{}`. Leave it out.",
                clipped(&name, 80)
            );
        };
        // Now, so that nobody is asked about a request that would be refused.
        fetcher.secrets.check(&value, &scope.authority.grant, &to)?;
        headers.extend((!MANAGED.contains(&name.as_str())).then_some((name, value)));
    }
    let redirects = request.redirect.unwrap_or_default();
    Ok((to, Outgoing { headers, body: body.map(Into::into), redirects, ..Outgoing::default() }))
}

async fn send(
    fetcher: Arc<Fetcher>,
    call: ToolCall<need::Fetch>,
    to: Checked<need::Fetch, Destination>,
    outgoing: Outgoing,
) -> Result<Answered> {
    if !to.is_safe() {
        call.permit.check_unstaged()?;
    }
    let Response { url, is_redirected, status, headers, bytes, .. } =
        fetcher.request(to, outgoing, &openings(&call)).await?;
    let status_text = StatusCode::from_u16(status).ok().and_then(|it| it.canonical_reason());
    let (text, base64) = match String::from_utf8(bytes) {
        Ok(text) => (Some(text), None),
        Err(other) => (None, Some(STANDARD.encode(other.into_bytes()))),
    };
    let (url, status_text) = (url.into(), status_text.unwrap_or_default());
    Ok(Answered { url, redirected: is_redirected, status, status_text, headers, text, base64 })
}

//! The HTTP client for a mounted server.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, HeaderValue, RETRY_AFTER};
use reqwest::redirect::Policy;
use reqwest::{RequestBuilder, Response, StatusCode};
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage};
use rmcp::transport::common::client_side_sse::BoxedSseResponse;
use rmcp::transport::streamable_http_client::{
    HttpStatusError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
};
use sse_stream::SseStream;

use super::Login;
use crate::json_rpc::message::readable;
use crate::web::Network;

const MAX_REDIRECTS: usize = 5;
const SESSION: &str = "mcp-session-id";

pub(super) type HttpError = StreamableHttpError<reqwest::Error>;
type Headers = HashMap<HeaderName, HeaderValue>;

/// reqwest's, with each message made [readable] before it is parsed.
#[derive(Clone)]
pub(super) struct Client {
    inner: reqwest::Client,
    login: Option<Arc<Login>>,
    longest: usize,
}

impl Client {
    pub fn new(
        network: &Network,
        login: Option<Arc<Login>>,
        longest: usize,
    ) -> turnbox_gate::Result<Self> {
        // Python's servers redirect between `/mcp` and `/mcp/`. Elsewhere, the credentials would leak.
        let within_the_origin = || {
            Policy::custom(|hop| {
                let is_home = hop.previous().iter().all(|from| from.origin() == hop.url().origin());
                let keeps_the_request = matches!(hop.status().as_u16(), 307 | 308);
                match is_home && keeps_the_request && hop.previous().len() <= MAX_REDIRECTS {
                    true => hop.follow(),
                    false => hop.stop(),
                }
            })
        };
        Ok(Self {
            inner: network.client(|builder| builder.redirect(within_the_origin()))?,
            login,
            longest,
        })
    }

    /// With a login that has ended there is none, and the server then says so.
    async fn token(&self, refused: Option<&str>) -> Option<String> {
        self.login.as_ref()?.token(refused).await.ok()?
    }

    /// A server that refuses a token has done nothing, so the request is sent once more with a fresh one.
    async fn send(&self, request: RequestBuilder) -> reqwest::Result<Response> {
        let Some(token) = self.token(None).await else { return request.send().await };
        let again = request.try_clone();
        let response = request.bearer_auth(&token).send().await?;
        if let (Some(again), StatusCode::UNAUTHORIZED) = (again, response.status())
            && let Some(fresh) = self.token(Some(&token)).await
        {
            return again.bearer_auth(fresh).send().await;
        }
        Ok(response)
    }
}

fn mended(events: BoxedSseResponse) -> BoxedSseResponse {
    let mend = |data: String| {
        let bytes = readable(data.into()).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    };
    let each = events.map_ok(move |mut event| {
        event.data = event.data.map(mend);
        event
    });
    each.boxed()
}

impl StreamableHttpClient for Client {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let mut request =
            self.inner.post(&*uri).header(ACCEPT, "text/event-stream, application/json");
        if let Some(session) = &session {
            request = request.header(SESSION, &**session);
        }
        let response =
            self.send(request.headers(headers.into_iter().collect()).json(&message)).await?;
        let header = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let (status, new_session) = (response.status().as_u16(), header(SESSION));
        let failure = HttpStatusError::new(status, header(RETRY_AFTER.as_str()));
        let media_type = header(CONTENT_TYPE.as_str()).unwrap_or_default().to_lowercase();
        let (longest, mut total) = (self.longest, 0);
        let chunks = response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(io::Error::other)?;
            total += chunk.len();
            if total > longest {
                Err(io::ErrorKind::FileTooLarge.into())
            } else {
                io::Result::Ok(chunk)
            }
        });
        match status {
            404 if session.is_some() => return Err(HttpError::SessionExpired),
            401 | 403 | 429 => return Err(failure.into()),
            500.. if failure.retry_after.is_some() => return Err(failure.into()),
            202 | 204 => return Ok(StreamableHttpPostResponse::Accepted),
            ..300 if !matches!(message, JsonRpcMessage::Request(_)) => {
                return Ok(StreamableHttpPostResponse::Accepted);
            }
            ..300 if media_type.starts_with("text/event-stream") => {
                let events = mended(SseStream::from_bytes_stream(chunks).boxed());
                return Ok(StreamableHttpPostResponse::Sse(events, new_session));
            }
            _ => {}
        }
        let body = chunks.try_collect::<Vec<_>>().await.map_err(|cause| match cause.kind() {
            io::ErrorKind::FileTooLarge => HttpError::ResponseBodyTooLarge { max_size: longest },
            _ => cause.into(),
        })?;
        let body = readable(body.concat().into()).unwrap_or_default();
        // An error that names no request would leave this one waiting.
        match serde_json::from_slice(&body) {
            Ok(JsonRpcMessage::Error(error)) if error.id.is_none() => Err(failure.into()),
            Ok(answer) => Ok(StreamableHttpPostResponse::Json(answer, new_session)),
            Err(_) => Err(failure.into()),
        }
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        self.inner.delete_session(uri, session, self.token(None).await, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<BoxedSseResponse, HttpError> {
        let (Self { inner, longest, .. }, token) = (self, self.token(None).await);
        let events = inner
            .get_stream_with_max_sse_event_size(uri, session, last_event, token, headers, *longest);
        events.await.map(mended)
    }
}

//! Making a request, to an address that has been judged, and following where it redirects.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use bytes::Bytes;
use parking_lot::Mutex;
use reqwest::header::{
    ACCEPT, ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_TYPE, HeaderName, HeaderValue, LOCATION,
};
use reqwest::{Client, Method, StatusCode, Url};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use turnbox_gate::need::Fetches;
use turnbox_gate::{Checked, Error, ErrorCode, Limits, Permit, Result, clipped, error, fail};

use super::destination::{self, Destination, Openings, Reach, Resolver, is_http};
use super::network::{Network, body, root_cause};
use super::secrets::{PLACEHOLDER, Secrets};

/// Every request has this header, which the console refuses by whatever name or proxy it is reached.
pub(crate) const FROM_AN_AGENT: &str = "x-turnbox-agent";
pub(crate) const FROM_THE_CONSOLE: &str = "x-turnbox-console";
const MAX_REDIRECTS: usize = 10;
const READABLE: &str =
    "text/markdown, text/html;q=0.9, text/*;q=0.8, application/json;q=0.8, */*;q=0.5";
/// How many long responses are kept for their further pages, and for how long.
const MAX_KEPT: usize = 4;
const KEPT_FOR: Duration = Duration::from_secs(300);

/// What a response is wanted for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// A guest's own, which sets its own headers.
    #[default]
    Calling,
    Reading,
    Saving,
    /// Saving a gzip file. Servers give its own compression as a `Content-Encoding`.
    SavingGzip,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Redirects {
    #[default]
    Follow,
    Manual,
    Error,
}

/// All of a request but where it goes.
#[derive(Default)]
pub(crate) struct Outgoing {
    pub purpose: Purpose,
    /// Secrets are still placeholders here.
    pub headers: Vec<(HeaderName, String)>,
    pub body: Option<Bytes>,
    pub redirects: Redirects,
}

pub(crate) struct Response {
    /// After any redirects.
    pub url: Url,
    pub is_redirected: bool,
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub content_type: String,
    pub bytes: Vec<u8>,
    /// As much of its text as has been made.
    pub text: tokio::sync::Mutex<super::text::Converted>,
}

/// An agent, and the URL and the encoding that it asked for.
type Key = (String, String, Option<String>);

/// Answers every request in place of the network, once it has passed all the checks.
pub(crate) type StandIn =
    Box<dyn Fn(&reqwest::Request) -> Result<http::Response<Vec<u8>>> + Send + Sync>;

pub(crate) struct Fetcher {
    pub stand_in: Option<StandIn>,
    /// What any request may reach.
    least: Reach,
    network: Arc<Network>,
    pub secrets: Arc<Secrets>,
    limits: Arc<Limits>,
    /// For each reach, one that decompresses and one that does not.
    clients: [[OnceLock<Result<Client>>; 2]; 3],
    kept: Mutex<VecDeque<(Key, Instant, Arc<Response>)>>,
}

impl Fetcher {
    pub fn new(
        allows_private_urls: bool,
        network: Arc<Network>,
        secrets: Arc<Secrets>,
        limits: Arc<Limits>,
    ) -> Self {
        let least = if allows_private_urls { Reach::Any } else { Reach::Public };
        Self {
            stand_in: None,
            least,
            network,
            secrets,
            limits,
            clients: Default::default(),
            kept: Mutex::default(),
        }
    }

    /// Keeps a response, so that its further pages are pages of the same text.
    pub fn keep(&self, key: Key, response: Arc<Response>) {
        let mut kept = self.kept.lock();
        kept.retain(|(other, since, _)| *other != key && since.elapsed() < KEPT_FOR);
        kept.truncate(MAX_KEPT - 1);
        kept.push_front((key, Instant::now(), response));
    }

    pub fn kept(&self, key: &Key) -> Option<Arc<Response>> {
        let kept = self.kept.lock();
        let found =
            kept.iter().find(|(other, since, _)| other == key && since.elapsed() < KEPT_FOR);
        found.map(|(.., response)| response.clone())
    }

    pub fn destination(
        &self,
        method: Method,
        url: &str,
        openings: &Openings,
    ) -> Result<Destination> {
        if url.contains(PLACEHOLDER) {
            fail!(
                BadRequest,
                "A secret is filled in only in a header of the SDK's fetch, since servers log URLs. Put it there."
            );
        }
        Ok(Destination::new(method, destination::parse(url)?, self.least, openings))
    }

    /// Has the gate check a URL that a redirect leads to, which may wait for a person.
    pub async fn onward<N: Fetches>(
        &self,
        permit: &Permit<N>,
        method: Method,
        url: Url,
        openings: &Openings,
    ) -> Result<Checked<N, Destination>> {
        let input = json!({ "method": method.as_str(), "redirected_to": url.as_str() }).to_string();
        permit
            .check_redirect(Destination::new(method, url, self.least, openings), &input)?
            .wait()
            .await
    }

    /// Whatever comes back has no secret in it.
    pub async fn request<N: Fetches>(
        &self,
        to: Checked<N, Destination>,
        outgoing: Outgoing,
        openings: &Openings,
    ) -> Result<Response> {
        let followed = self.follow(to, outgoing, openings).await;
        followed.map_err(|error| error.code.because(self.secrets.redact_text(error.message)))
    }

    async fn follow<N: Fetches>(
        &self,
        mut to: Checked<N, Destination>,
        mut outgoing: Outgoing,
        openings: &Openings,
    ) -> Result<Response> {
        // The time that a person takes over a redirect is not the server's.
        let mut time_left = self.limits.web_timeout;
        for hops in 0..=MAX_REDIRECTS {
            let (started, host) = (Instant::now(), to.host());
            let Ok(hop) = tokio::time::timeout(time_left, self.hop(&to, &outgoing)).await else {
                let time = humantime::format_duration(self.limits.web_timeout);
                fail!(Timeout, "{host} did not answer in full within {time}. Try again later.");
            };
            time_left = time_left.saturating_sub(started.elapsed());
            let note_blocked = |error: &Error| {
                if error.code == ErrorCode::Blocked {
                    to.permit().note_refused_url(&*to, error);
                }
            };
            let (status, url) = match hop.inspect_err(note_blocked)? {
                Hop::Arrived(response) => {
                    return Ok(Response { is_redirected: hops > 0, ..*response });
                }
                Hop::Redirected(status, url) => (status, url),
            };
            let method = outgoing.redirect(status, &to, &url);
            to = self.onward(to.permit(), method, url, openings).await?;
        }
        fail!(
            Unavailable,
            "That URL redirects more than {MAX_REDIRECTS} times. It may need a login or cookies; try another."
        )
    }

    async fn hop<N>(&self, to: &Checked<N, Destination>, outgoing: &Outgoing) -> Result<Hop> {
        let (response, host) = (self.send(to, outgoing).await?, to.host());
        if response.headers().contains_key(FROM_THE_CONSOLE) {
            fail!(Blocked, "That is the operator's console, which no agent's request reaches.");
        }
        let text = |value: &HeaderValue| self.secrets.redact_text(value.as_bytes());
        let (status, header) = (response.status(), |name| response.headers().get(name).map(text));
        let is_redirect = matches!(status.as_u16(), 301..=303 | 307 | 308)
            && outgoing.redirects != Redirects::Manual;
        if let Some(location) = header(LOCATION).filter(|_| is_redirect) {
            let onward = to.url.join(&location).ok().filter(is_http);
            return match onward.filter(|_| outgoing.redirects == Redirects::Follow) {
                Some(url) => Ok(Hop::Redirected(status, url)),
                None if outgoing.redirects == Redirects::Error => {
                    fail!(Unavailable, "{host} redirects, and `redirect` is \"error\".")
                }
                None => fail!(
                    Blocked,
                    "{host} redirects to `{}`, which is no HTTP address.",
                    clipped(&location, 200)
                ),
            };
        }
        // The client takes away the header of a compression that it has undone.
        if let Some(method) = header(CONTENT_ENCODING).filter(|method| {
            ["zip", "zstd", "compress"].iter().any(|name| method.contains(name))
                && !(outgoing.purpose == Purpose::SavingGzip && method.ends_with("gzip"))
        }) {
            fail!(
                BinaryFile,
                "{host} sent that as `{}`, which was not asked for. Download it with a command.",
                clipped(&method, 40)
            );
        }
        let each = response.headers().iter();
        Ok(Hop::Arrived(Box::new(Response {
            url: to.url.clone(),
            is_redirected: false,
            status: status.as_u16(),
            headers: each
                .map(|(name, value)| (self.secrets.redact_text(name.as_str()), text(value)))
                .collect(),
            content_type: header(CONTENT_TYPE).unwrap_or_default(),
            bytes: self.secrets.redact(body(response, self.limits.web_bytes).await?),
            text: Default::default(),
        })))
    }

    async fn send<N>(
        &self,
        to: &Checked<N, Destination>,
        outgoing: &Outgoing,
    ) -> Result<reqwest::Response> {
        let (is_raw, reach, proxy) =
            (outgoing.purpose == Purpose::SavingGzip, to.reach, self.network.proxy_host());
        if proxy.is_some() {
            check_for_proxy(to).await?;
        }
        if reach != self.least {
            to.permit().note_reading();
        }
        // A proxy looks a name up for itself, so one that is only in the environment is not used.
        let make = || {
            self.network.client(|builder| {
                let builder = if proxy.is_some() { builder } else { builder.no_proxy() };
                builder.dns_resolver(Resolver { reach, proxy }).gzip(!is_raw)
            })
        };
        let client = self.clients[reach as usize][usize::from(is_raw)].get_or_init(make).clone()?;
        let mut request =
            client.request(to.method.clone(), to.url.clone()).header(FROM_AN_AGENT, "1");
        request = match outgoing.purpose {
            Purpose::Calling => request,
            Purpose::Reading => request.header(ACCEPT, READABLE),
            Purpose::Saving | Purpose::SavingGzip => request.header(ACCEPT_ENCODING, "identity"),
        };
        for (name, given) in &outgoing.headers {
            to.permit()
                .plugin()
                .map_or(Ok(()), |plugin| Secrets::check_requested(given, plugin))?;
            let has_secret = self.secrets.check(given, to.permit().grant(), to)?;
            let mut value = HeaderValue::from_bytes(self.secrets.fill(given).await?.as_bytes())
                .map_err(|_| {
                    error!(
                        BadRequest,
                        "The header `{name}` has a control character. Take that out."
                    )
                })?;
            value.set_sensitive(has_secret);
            request = request.header(name, value);
        }
        if let Some(body) = &outgoing.body {
            request = request.body(body.clone());
        }
        let request = request.build().map_err(|cause| unreached(to.host(), &cause))?;
        match &self.stand_in {
            Some(answer) => answer(&request).map(Into::into),
            None => client.execute(request).await.map_err(|cause| unreached(to.host(), &cause)),
        }
    }
}

enum Hop {
    Arrived(Box<Response>),
    Redirected(StatusCode, Url),
}

impl Outgoing {
    /// Changes it as the Fetch standard does for a redirect, and gives its next method. Secrets stay behind with cookies.
    fn redirect(&mut self, status: StatusCode, from: &Destination, to: &Url) -> Method {
        if from.url.origin() != to.origin() {
            let is_private =
                |name: &HeaderName| matches!(name.as_str(), "authorization" | "cookie");
            self.headers.retain(|(name, value)| !is_private(name) && !value.contains(PLACEHOLDER));
        }
        match (status.as_u16(), &from.method) {
            (303, &Method::HEAD) => Method::HEAD,
            (303, _) | (301 | 302, &Method::POST) => {
                self.headers.retain(|(name, _)| !name.as_str().starts_with("content-"));
                self.body = None;
                Method::GET
            }
            (_, method) => method.clone(),
        }
    }
}

/// Behind a proxy this machine often knows no public name, so one that it cannot look up is passed on.
async fn check_for_proxy(to: &Destination) -> Result<()> {
    let name = to.url.domain().unwrap_or_default().trim_end_matches('.');
    if name.is_empty() || to.reach == Reach::Any {
        return Ok(());
    }
    let is_local = name
        .rsplit_once('.')
        .is_none_or(|(_, last)| ["internal", "local", "localhost", "lan", "corp"].contains(&last));
    match to.reach.look_up(name).await {
        Ok(judged) => judged.map(drop),
        Err(_) if is_local && to.reach == Reach::Public => {
            to.reach.judge(name, [10, 0, 0, 0].into())
        }
        Err(_) => Ok(()),
    }
}

fn unreached(host: &str, cause: &reqwest::Error) -> Error {
    let mut causes =
        std::iter::successors(Some(cause as &dyn std::error::Error), |cause| cause.source());
    causes.find_map(|cause| cause.downcast_ref::<Error>()).cloned().unwrap_or_else(|| {
        error!(
            Unavailable,
            "{host} cannot be reached: {}. Check the URL, or try again later. Behind a company's proxy, the operator must set `network`.",
            root_cause(cause)
        )
    })
}

//! Getting a URL's bytes, from an address that has been judged.

use std::collections::VecDeque;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_TYPE, LOCATION};
use reqwest::{Client, Url};
use turnbox_gate::need::Fetches;
use turnbox_gate::{
    Checked, Error, ErrorCode, Limits, Permit, Result, Target, clipped, error, fail,
};

use super::address;
use super::client::{body, client, root_cause};

const MAX_REDIRECTS: usize = 10;
const MAX_URL_BYTES: usize = 8192;
const READABLE: &str =
    "text/markdown, text/html;q=0.9, text/*;q=0.8, application/json;q=0.8, */*;q=0.5";
/// How many long responses are kept for their further pages, and for how long.
const MAX_KEPT: usize = 4;
const KEPT_FOR: Duration = Duration::from_secs(300);

/// What a response is wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Reading,
    Saving,
    /// Saving a gzip file. Servers give its own compression as a `Content-Encoding`.
    SavingGzip,
}

/// Says what is wrong with an address.
#[derive(Clone, Copy)]
struct Rule(fn(IpAddr) -> Option<&'static str>);

impl Rule {
    fn judge(self, host: &str, address: IpAddr) -> Result<()> {
        let Some(what) = self.0(address) else { return Ok(()) };
        fail!(
            Blocked,
            "{host} is {what}, and only public ones are fetched. The operator can allow it with \
             `tools.allow_private_urls`."
        )
    }
}

/// The client connects to what this gives, so no second look-up can answer differently.
impl Resolve for Rule {
    fn resolve(&self, name: Name) -> Resolving {
        let rule = *self;
        Box::pin(async move {
            let found: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            found.iter().try_for_each(|address| rule.judge(name.as_str(), address.ip()))?;
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

/// A URL, and what can be said against it with no look-up.
pub(crate) struct Destination {
    url: Url,
    objection: Option<Error>,
}

impl Target for Destination {
    /// Without its credentials and query.
    fn label(&self) -> String {
        format!("{}{}", self.url.origin().ascii_serialization(), self.url.path())
    }

    fn objection(&self) -> Option<&Error> {
        self.objection.as_ref()
    }
}

pub(crate) struct Response {
    /// After any redirects.
    pub url: Url,
    pub status: u16,
    pub content_type: String,
    pub bytes: Vec<u8>,
    /// As much of its text as has been made.
    pub text: tokio::sync::Mutex<super::text::Converted>,
}

/// An agent, and the URL and the encoding that it asked for.
type Key = (String, String, Option<String>);

pub(crate) struct Fetcher {
    rule: Rule,
    limits: Arc<Limits>,
    /// One that decompresses, and one that does not.
    clients: [OnceLock<Result<Client>>; 2],
    kept: Mutex<VecDeque<(Key, Instant, Arc<Response>)>>,
}

impl Fetcher {
    pub fn new(allows_private_urls: bool, limits: Arc<Limits>) -> Self {
        let rule = Rule(if allows_private_urls { |_| None } else { address::block_reason });
        Self { rule, limits, clients: Default::default(), kept: Mutex::default() }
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

    pub fn destination(&self, given: &str) -> Result<Destination> {
        match Url::parse(given).ok().filter(|url| is_http(url) && given.len() <= MAX_URL_BYTES) {
            Some(url) => Ok(self.judged(url)),
            None => fail!(
                BadRequest,
                "`{}` is not a URL that can be fetched. Give a whole one that starts with https:// or http://.",
                clipped(given, 200)
            ),
        }
    }

    fn judged(&self, url: Url) -> Destination {
        let host = url.host_str().unwrap_or_default();
        let own = (host == "localhost").then_some(Ipv4Addr::LOCALHOST.into());
        let objection =
            address::spelled(&url).or(own).and_then(|address| self.rule.judge(host, address).err());
        Destination { url, objection }
    }

    pub async fn get(
        &self,
        permit: &Permit<impl Fetches>,
        given: &str,
        purpose: Purpose,
    ) -> Result<Response> {
        let Destination { url, .. } = self.destination(given)?;
        let host = url.host_str().unwrap_or_default().to_owned();
        let time_limit = self.limits.web_timeout;
        tokio::time::timeout(time_limit, self.follow(permit, url, purpose)).await.unwrap_or_else(
            |_| {
                fail!(
                    Timeout,
                    "{host} did not answer in full within {}. Try again later.",
                    humantime::format_duration(time_limit)
                )
            },
        )
    }

    async fn send<N>(
        &self,
        to: &Checked<N, Destination>,
        purpose: Purpose,
    ) -> Result<reqwest::Response> {
        let is_raw = purpose == Purpose::SavingGzip;
        // A proxy would look the name up for itself, past the rule.
        let make = || client(|builder| builder.no_proxy().dns_resolver(self.rule).gzip(!is_raw));
        let request =
            self.clients[usize::from(is_raw)].get_or_init(make).clone()?.get(to.url.clone());
        let request = match purpose {
            Purpose::Reading => request.header(ACCEPT, READABLE),
            _ => request.header(ACCEPT_ENCODING, "identity"),
        };
        let host = to.url.host_str().unwrap_or_default();
        request.send().await.map_err(|cause| unreached(host, &cause))
    }

    async fn follow(
        &self,
        permit: &Permit<impl Fetches>,
        mut url: Url,
        purpose: Purpose,
    ) -> Result<Response> {
        let is_raw = purpose == Purpose::SavingGzip;
        for _ in 0..=MAX_REDIRECTS {
            let host = url.host_str().unwrap_or_default().to_owned();
            let to = permit.check_url(self.judged(url.clone()))?;
            let note_blocked = |error: &Error| {
                if error.code == ErrorCode::Blocked {
                    permit.note_refused_url(&*to, error);
                }
            };
            let response = self.send(&to, purpose).await.inspect_err(note_blocked)?;
            let header = |name| {
                Some(String::from_utf8_lossy(response.headers().get(name)?.as_bytes()).into_owned())
            };
            let Some(location) = header(LOCATION).filter(|_| response.status().is_redirection())
            else {
                let status = response.status().as_u16();
                let content_type = header(CONTENT_TYPE).unwrap_or_default();
                // The client takes away the header of a compression that it has undone.
                if let Some(method) = header(CONTENT_ENCODING).filter(|method| {
                    ["zip", "zstd", "compress"].iter().any(|name| method.contains(name))
                        && !(is_raw && method.ends_with("gzip"))
                }) {
                    fail!(
                        BinaryFile,
                        "{host} sent that as `{}`, which was not asked for. Download it with a command.",
                        clipped(&method, 40)
                    );
                }
                let bytes = body(response, self.limits.web_bytes).await?;
                return Ok(Response { url, status, content_type, bytes, text: Default::default() });
            };
            url = url
                .join(&location)
                .ok()
                .filter(is_http)
                .ok_or_else(|| {
                    error!(
                        Blocked,
                        "{host} redirects to `{}`, which is no HTTP address.",
                        clipped(&location, 200)
                    )
                })
                .inspect_err(note_blocked)?;
        }
        fail!(
            Unavailable,
            "That URL redirects more than {MAX_REDIRECTS} times. It may need a login or cookies; try another."
        )
    }
}

fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

fn unreached(host: &str, cause: &reqwest::Error) -> Error {
    let mut causes =
        std::iter::successors(Some(cause as &dyn std::error::Error), |cause| cause.source());
    causes.find_map(|cause| cause.downcast_ref::<Error>()).cloned().unwrap_or_else(|| {
        error!(
            Unavailable,
            "{host} cannot be reached: {}. Check the URL, or try again later.",
            root_cause(cause)
        )
    })
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use turnbox_gate::{Attempt, Grant, TurnGate, need};

    use super::*;

    #[tokio::test]
    async fn a_redirect_is_judged_before_it_is_followed() {
        let [first, second] =
            ["127.0.0.1:0", "127.0.0.2:0"].map(|address| TcpListener::bind(address).unwrap());
        let (start, onward) = (first.local_addr().unwrap(), second.local_addr().unwrap());
        std::thread::spawn(move || {
            let (mut stream, _) = first.accept().unwrap();
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            write!(
                stream,
                "HTTP/1.1 302 Found\r\nLocation: http://{onward}/\r\nContent-Length: 0\r\n\r\n"
            )
            .unwrap();
        });
        let rule = Rule(|address| {
            (address != IpAddr::from([127, 0, 0, 1])).then_some("the second server")
        });
        let fetcher = Fetcher { rule, ..Fetcher::new(false, Arc::default()) };
        let mut gate = TurnGate::new(Grant::new(), String::new(), Arc::default()).direct(None);
        let permit = gate.permit(need::UseWeb, Attempt::new("web_fetch", "")).unwrap();
        let error = fetcher
            .get(&permit, &format!("http://{start}/"), Purpose::Reading)
            .await
            .err()
            .unwrap();
        assert!(
            error.code == ErrorCode::Blocked && error.message.contains("the second server"),
            "{error}"
        );
        second.set_nonblocking(true).unwrap();
        assert!(second.accept().is_err());
    }
}

//! Getting a URL's bytes, from an address that has been judged.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{ACCEPT, CONTENT_ENCODING, CONTENT_TYPE, LOCATION};
use reqwest::{Client, Url};
use tokio::sync::OnceCell;

use super::address;
use super::client::{body, client, told};
use crate::error::{Error, ErrorCode, Result, fail};
use crate::limits::Limits;
use crate::sync::lock;
use crate::text::clipped;

const MAX_REDIRECTS: usize = 10;
const MAX_URL_BYTES: usize = 8192;
const WANTED: &str =
    "text/markdown, text/html;q=0.9, text/*;q=0.8, application/json;q=0.8, */*;q=0.5";
/// How many long responses are kept for their further pages, and for how long.
const MAX_KEPT: usize = 4;
const KEPT_FOR: Duration = Duration::from_secs(300);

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

pub(crate) struct Response {
    /// After any redirects.
    pub url: Url,
    pub status: u16,
    pub content_type: String,
    pub bytes: Vec<u8>,
    /// The whole as text, once that has been made.
    pub text: OnceCell<String>,
}

/// An agent, and the URL that it asked for.
type Key = (String, String);

pub(crate) struct Fetcher {
    rule: Rule,
    limits: Arc<Limits>,
    client: OnceLock<Result<Client>>,
    kept: Mutex<VecDeque<(Key, Instant, Arc<Response>)>>,
}

impl Fetcher {
    pub fn new(allows_private_urls: bool, limits: Arc<Limits>) -> Self {
        let rule = Rule(if allows_private_urls { |_| None } else { address::objection });
        Self { rule, limits, client: OnceLock::new(), kept: Mutex::default() }
    }

    /// Keeps a response, so that its further pages are pages of the same text.
    pub fn keep(&self, key: Key, response: Arc<Response>) {
        let mut kept = lock(&self.kept);
        kept.retain(|(other, since, _)| *other != key && since.elapsed() < KEPT_FOR);
        kept.truncate(MAX_KEPT - 1);
        kept.push_front((key, Instant::now(), response));
    }

    pub fn kept(&self, key: &Key) -> Option<Arc<Response>> {
        let kept = lock(&self.kept);
        let found =
            kept.iter().find(|(other, since, _)| other == key && since.elapsed() < KEPT_FOR);
        found.map(|(.., response)| response.clone())
    }

    pub async fn get(&self, given: &str) -> Result<Response> {
        let url = Url::parse(given).ok().filter(|url| is_http(url) && given.len() <= MAX_URL_BYTES).ok_or_else(|| {
            ErrorCode::BadRequest.because(format!(
                "`{}` is not a URL that can be fetched. Give a whole one that starts with https:// or http://.",
                clipped(given, 200)
            ))
        })?;
        let (host, patience) =
            (url.host_str().unwrap_or_default().to_owned(), self.limits.web_timeout);
        tokio::time::timeout(patience, self.follow(url)).await.unwrap_or_else(|_| {
            fail!(
                Timeout,
                "{host} did not answer in full within {}. Try again later.",
                humantime::format_duration(patience)
            )
        })
    }

    async fn follow(&self, mut url: Url) -> Result<Response> {
        // A proxy would look the name up for itself, past the rule.
        let client = self
            .client
            .get_or_init(|| client(|builder| builder.no_proxy().dns_resolver(self.rule)))
            .clone()?;
        for _ in 0..=MAX_REDIRECTS {
            let host = url.host_str().unwrap_or_default().to_owned();
            address::spelled(&url).map_or(Ok(()), |address| self.rule.judge(&host, address))?;
            let sent = client.get(url.clone()).header(ACCEPT, WANTED).send().await;
            let response = sent.map_err(|cause| unreached(&host, &cause))?;
            let header = |name| {
                Some(String::from_utf8_lossy(response.headers().get(name)?.as_bytes()).into_owned())
            };
            let Some(location) = header(LOCATION).filter(|_| response.status().is_redirection())
            else {
                let (status, content_type) =
                    (response.status().as_u16(), header(CONTENT_TYPE).unwrap_or_default());
                // The client takes away the header of a compression that it has undone.
                if let Some(method) = header(CONTENT_ENCODING).filter(|method| {
                    ["zip", "zstd", "compress"].iter().any(|name| method.contains(name))
                }) {
                    fail!(
                        BinaryFile,
                        "{host} sent that as `{}`, which was not asked for. Download it with a command.",
                        clipped(&method, 40)
                    );
                }
                let bytes = body(response, self.limits.web_bytes).await?;
                return Ok(Response { url, status, content_type, bytes, text: OnceCell::new() });
            };
            url = url.join(&location).ok().filter(is_http).ok_or_else(|| {
                ErrorCode::Blocked.because(format!(
                    "{host} redirects to `{}`, which is no HTTP address.",
                    clipped(&location, 200)
                ))
            })?;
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
        ErrorCode::Unavailable.because(format!(
            "{host} cannot be reached: {}. Check the URL, or try again later.",
            told(cause)
        ))
    })
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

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
        let error = fetcher.get(&format!("http://{start}/")).await.err().unwrap();
        assert!(
            error.code == ErrorCode::Blocked && error.message.contains("the second server"),
            "{error}"
        );
        second.set_nonblocking(true).unwrap();
        assert!(second.accept().is_err());
    }
}

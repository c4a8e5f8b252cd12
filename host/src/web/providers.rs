//! SearXNG and Brave Search. The operator chose their addresses, so the rule for fetches does not apply.

use std::sync::OnceLock;

use reqwest::header::{ACCEPT, HeaderMap, LOCATION, RETRY_AFTER};
use reqwest::{Client, Url};
use serde::Deserialize;
use serde_json::Value;

use super::client::{body, client, told};
use super::search::{SearchProvider, SearchQuery, SearchResult};
use crate::error::{Error, ErrorCode, Result, fail};
use crate::text::clipped;

pub(super) const BRAVE_KEY: &str = "BRAVE_API_KEY";
pub(super) const SEARXNG_URL: &str = "SEARXNG_URL";
const BRAVE_URL: &str = "https://api.search.brave.com/res/v1/web/search";
const MAX_RESPONSE_BYTES: usize = 4 << 20;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Service {
    provider: Kind,
    url: Option<String>,
    /// The variable that holds Brave's key.
    pub key_env: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Brave,
    Searxng,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl Service {
    pub(super) fn from_environment() -> Option<Self> {
        let (_, provider) = [(BRAVE_KEY, Kind::Brave), (SEARXNG_URL, Kind::Searxng)]
            .into_iter()
            .find(|(name, _)| variable(name).is_some())?;
        Some(Self { provider, url: None, key_env: None })
    }
}

pub(super) struct Remote {
    service: Service,
    client: OnceLock<Result<Client>>,
}

impl SearchProvider for Remote {
    async fn search(&self, query: SearchQuery) -> Result<Vec<SearchResult>> {
        match self.service.provider {
            Kind::Brave => self.brave(query).await,
            Kind::Searxng => self.searxng(query).await,
        }
    }
}

struct Reply {
    status: u16,
    headers: HeaderMap,
    /// Null if the body is not JSON.
    json: Value,
}

impl Remote {
    pub fn new(service: Service) -> Self {
        Self { service, client: OnceLock::new() }
    }

    async fn get(&self, name: &str, url: Url, key: Option<&str>) -> Result<Reply> {
        let mut request = self
            .client
            .get_or_init(|| client(|builder| builder))
            .clone()?
            .get(url)
            .header(ACCEPT, "application/json");
        if let Some(key) = key {
            request = request.header("X-Subscription-Token", key);
        }
        let response = request.send().await.map_err(|cause| {
            ErrorCode::Unavailable
                .because(format!("{name} cannot be reached: {}. Try again later.", told(&cause)))
        })?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let mut text =
            String::from_utf8_lossy(&body(response, MAX_RESPONSE_BYTES).await?).into_owned();
        if let Some(key) = key {
            text = text.replace(key, "[redacted]");
        }
        Ok(Reply { status, headers, json: serde_json::from_str(&text).unwrap_or_default() })
    }

    async fn searxng(&self, query: SearchQuery) -> Result<Vec<SearchResult>> {
        let base = self.service.url.clone().or_else(|| variable(SEARXNG_URL)).unwrap_or_default();
        let endpoint = format!("{}/search", base.trim_end_matches('/').trim_end_matches("/search"));
        let url = address(&endpoint, [("q", &query.text), ("format", "json")])?;
        let reply = self.get("SearXNG", url, None).await?;
        match (reply.status, reply.json["results"].as_array()) {
            (200, Some(found))
                if found.is_empty() && reply.json["unresponsive_engines"][0].is_array() =>
            {
                fail!(
                    Unavailable,
                    "SearXNG found nothing, and some of its engines failed: {}. Try again later.",
                    clipped(&reply.json["unresponsive_engines"].to_string(), 300)
                )
            }
            (200, Some(found)) => Ok(results(found, "content", str::to_owned)),
            (403, _) => fail!(
                Unavailable,
                "SearXNG refuses JSON. Its operator must add `json` to `search.formats` in settings.yml."
            ),
            _ => Err(reply.failure("SearXNG", &reply.json["error"])),
        }
    }

    async fn brave(&self, query: SearchQuery) -> Result<Vec<SearchResult>> {
        let key_env = self.service.key_env.as_deref().unwrap_or(BRAVE_KEY);
        let Some(key) = variable(key_env) else {
            fail!(
                Unavailable,
                "Brave Search needs a key. The operator can set {key_env} in turnbox's environment."
            );
        };
        let (endpoint, count) =
            (self.service.url.as_deref().unwrap_or(BRAVE_URL), query.limit.to_string());
        let pairs = [
            ("q", &*query.text),
            ("count", &count),
            ("result_filter", "web"),
            ("text_decorations", "false"),
        ];
        let reply = self.get("Brave Search", address(endpoint, pairs)?, Some(&key)).await?;
        let is_about_the_key =
            reply.json["error"]["code"].as_str().is_some_and(|code| code.contains("TOKEN"));
        match reply.status {
            // With no results, `web` is left out.
            200 if reply.json.is_object() => Ok(results(
                reply.json["web"]["results"].as_array().map_or(&[], Vec::as_slice),
                "description",
                unescaped,
            )),
            status if is_about_the_key || matches!(status, 401 | 403) => {
                fail!(
                    Unavailable,
                    "Brave Search does not accept the key. The operator should check {key_env}."
                )
            }
            _ => Err(reply.failure("Brave Search", &reply.json["error"]["detail"])),
        }
    }
}

fn address<const N: usize>(endpoint: &str, pairs: [(&str, &str); N]) -> Result<Url> {
    Url::parse_with_params(endpoint, pairs).map_err(|cause| {
        ErrorCode::Unavailable.because(format!(
            "The search provider's URL is wrong: {cause}. The operator should check `tools.web_search.url` or {SEARXNG_URL}."
        ))
    })
}

impl Reply {
    fn failure(&self, name: &str, detail: &Value) -> Error {
        let detail = detail
            .as_str()
            .map(|text| format!(" ({})", clipped(text.trim_end_matches('.'), 300)))
            .unwrap_or_default();
        // Brave gives the seconds left of each of its windows, the shortest first.
        let wait = self.headers.get(RETRY_AFTER).or(self.headers.get("x-ratelimit-reset"));
        let seconds = wait
            .and_then(|value| value.to_str().ok()?.split(',').next()?.trim().parse::<u32>().ok());
        let when = seconds.map_or("later".to_owned(), |seconds| format!("in {seconds} s"));
        match self.status {
            429 => ErrorCode::Busy
                .because(format!("{name} has had too many requests{detail}. Try again {when}.")),
            300..400 => {
                let target = self
                    .headers
                    .get(LOCATION)
                    .and_then(|target| target.to_str().ok()?.split('?').next());
                ErrorCode::Unavailable.because(format!(
                    "{name} redirects to {}. The operator should set that as its URL.",
                    clipped(target.unwrap_or_default(), 200)
                ))
            }
            400 | 422 => ErrorCode::BadRequest
                .because(format!("{name} refuses that query{detail}. Try a shorter one.")),
            status => ErrorCode::Unavailable.because(format!(
                "{name} answered with status {status} and no results{detail}. Try again {when}."
            )),
        }
    }
}

fn results(found: &[Value], snippet: &str, clean: fn(&str) -> String) -> Vec<SearchResult> {
    let result = |entry: &Value| {
        let [title, snippet] =
            ["title", snippet].map(|field| clean(entry[field].as_str().unwrap_or_default()));
        Some(SearchResult::new(title, entry["url"].as_str()?, snippet))
    };
    found.iter().filter_map(result).collect()
}

/// Brave's texts are escaped for HTML.
fn unescaped(text: &str) -> String {
    let character = |name: &str| match name.strip_prefix('#') {
        Some(number) => char::from_u32(
            number
                .strip_prefix('x')
                .map_or(number.parse(), |hex| u32::from_str_radix(hex, 16))
                .ok()?,
        ),
        None => [("amp", '&'), ("gt", '>'), ("lt", '<'), ("nbsp", ' '), ("quot", '"')]
            .into_iter()
            .find(|(known, _)| *known == name)
            .map(|(_, plain)| plain),
    };
    let text = text.replace("<strong>", "").replace("</strong>", "");
    let mut parts = text.split('&');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |plain, part| {
        match part.split_once(';').and_then(|(name, rest)| Some((character(name)?, rest))) {
            Some((character, rest)) => format!("{plain}{character}{rest}"),
            None => format!("{plain}&{part}"),
        }
    })
}

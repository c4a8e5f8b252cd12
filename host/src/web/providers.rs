//! SearXNG and Brave Search. The operator chose their addresses, so the rule for fetches does not apply.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::header::{ACCEPT, ACCEPT_LANGUAGE, HeaderMap, LOCATION, RETRY_AFTER};
use reqwest::{Client, Url};
use serde::Deserialize;
use serde_json::Value;
use turnbox_gate::{Error, Result, clipped, error, fail};

use super::network::{Network, body, root_cause};
use super::search::{Findings, SearchQuery, SearchResult};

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

    pub(super) fn address(&self) -> Option<Url> {
        let usual = if self.provider == Kind::Brave {
            Some(BRAVE_URL.into())
        } else {
            variable(SEARXNG_URL)
        };
        self.url.clone().or(usual)?.parse().ok()
    }
}

pub(super) struct Remote {
    service: Service,
    network: Arc<Network>,
    client: OnceLock<Result<Client>>,
}

struct Reply {
    status: u16,
    headers: HeaderMap,
    /// Null if the body is not JSON.
    json: Value,
}

impl Remote {
    pub fn new(service: Service, network: Arc<Network>) -> Self {
        Self { service, network, client: OnceLock::new() }
    }

    pub async fn search(self: Arc<Self>, query: SearchQuery) -> Result<Findings> {
        match self.service.provider {
            Kind::Brave => self.brave(query).await,
            Kind::Searxng => self.searxng(query).await.map(Into::into),
        }
    }

    async fn get(&self, name: &str, url: Url, key: Option<&str>) -> Result<Reply> {
        let request =
            self.client.get_or_init(|| self.network.client(|builder| builder)).clone()?.get(url);
        let request = match key {
            Some(key) => {
                request.header(ACCEPT, "application/json").header("X-Subscription-Token", key)
            }
            // SearXNG's limiter refuses a request that takes no HTML, or names no language.
            None => request
                .header(ACCEPT, "application/json, text/html;q=0.1")
                .header(ACCEPT_LANGUAGE, "*"),
        };
        let response = request.send().await.map_err(|cause| {
            error!(
                Unavailable,
                "{name} cannot be reached: {}. Try again later.",
                root_cause(&cause)
            )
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
        let url = address(&endpoint, [("q", &without_commands(&query.text)), ("format", "json")])?;
        let reply = self.get("SearXNG", url, None).await?;
        let listed = reply.json["results"].as_array();
        let found = listed
            .map(|found| [answers(&reply.json), results(found, "content", str::to_owned)].concat());
        match (reply.status, found) {
            (200, Some(found))
                if found.is_empty() && reply.json["unresponsive_engines"][0].is_array() =>
            {
                fail!(
                    Unavailable,
                    "SearXNG found nothing, and some of its engines failed: {}. Try again later.",
                    clipped(&reply.json["unresponsive_engines"].to_string(), 300)
                )
            }
            (200, Some(found)) => Ok(found),
            (429, _) if !reply.headers.contains_key(RETRY_AFTER) => fail!(
                Busy,
                "SearXNG's limiter refuses this, and allows programs only a few requests an hour. Its \
                 operator can add this machine to `pass_ip` in limiter.toml."
            ),
            (403, _) => fail!(
                Unavailable,
                "SearXNG refuses JSON. Its operator must add `json` to `search.formats` in settings.yml."
            ),
            _ => Err(reply.failure("SearXNG", &reply.json["error"])),
        }
    }

    async fn brave(&self, query: SearchQuery) -> Result<Findings> {
        let key_env = self.service.key_env.as_deref().unwrap_or(BRAVE_KEY);
        let Some(key) = variable(key_env) else {
            fail!(
                Unavailable,
                "Brave Search needs a key. The operator can set {key_env} in turnbox's environment."
            );
        };
        let endpoint = self.service.url.as_deref().unwrap_or(BRAVE_URL);
        let count = query.limit.to_string();
        let pairs = [
            ("q", &*query.text),
            ("count", &count),
            ("result_filter", "web"),
            ("text_decorations", "false"),
            ("spellcheck", "false"),
        ];
        let reply = self.get("Brave Search", address(endpoint, pairs)?, Some(&key)).await?;
        let is_about_the_key =
            reply.json["error"]["code"].as_str().is_some_and(|code| code.contains("TOKEN"));
        match reply.status {
            // With no results, `web` is left out.
            200 if reply.json.is_object() => Ok(Findings {
                results: results(list(&reply.json["web"]["results"]), "description", unescaped),
                warning: reply.json["query"]["altered"].as_str().map(|altered| {
                    format!("These are the results for `{}` instead.", clipped(altered, 500))
                }),
            }),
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
        error!(Unavailable, "The search provider's URL is wrong: {cause}. The operator should check `tools.web_search.url` or {SEARXNG_URL}.")
    })
}

impl Reply {
    /// Brave gives what is left of each of its windows, and the seconds until each begins again.
    fn wait(&self) -> Option<Duration> {
        let numbers = |name: &str| {
            let list = self.headers.get(name).and_then(|value| value.to_str().ok());
            list.into_iter().flat_map(|list| list.split(',')).map(|one| one.trim().parse().ok())
        };
        let [left, limits] = ["x-ratelimit-remaining", "x-ratelimit-limit"]
            .map(|name| numbers(name).chain(std::iter::repeat(None)));
        let windows = numbers("x-ratelimit-reset").zip(left.zip(limits));
        // A limit of 0 is none.
        let spent = windows.filter(|(_, (left, limit))| *left == Some(0) && *limit != Some(0));
        let seconds = spent.filter_map(|(reset, _)| reset).max();
        let first = |name| numbers(name).next().flatten();
        seconds.max(first("retry-after")).or(first("x-ratelimit-reset")).map(Duration::from_secs)
    }

    fn failure(&self, name: &str, detail: &Value) -> Error {
        let detail = detail.as_str().map(|text| clipped(text.trim_end_matches('.'), 300));
        let detail = detail.map(|text| format!(" ({text})")).unwrap_or_default();
        let hours = self.wait().map(|wait| wait.as_secs() / 3600).unwrap_or_default();
        let when =
            self.wait().map_or("later".to_owned(), |wait| format!("in {} s", wait.as_secs()));
        match self.status {
            429 if hours > 0 => error!(
                Unavailable,
                "{name}'s quota is spent for the next {hours} h{detail}. Do without it, or ask the operator for a larger plan."
            ),
            429 => error!(Busy, "{name} has had too many requests{detail}. Try again {when}."),
            300..400 => {
                let target =
                    self.headers.get(LOCATION).and_then(|it| it.to_str().ok()?.split('?').next());
                error!(
                    Unavailable,
                    "{name} redirects to {}. The operator should set that as its URL.",
                    clipped(target.unwrap_or_default(), 200)
                )
            }
            400 | 422 => {
                error!(BadRequest, "{name} refuses that query{detail}. Try a shorter one.")
            }
            status => error!(
                Unavailable,
                "{name} answered with status {status} and no results{detail}. Try again {when}."
            ),
        }
    }
}

/// SearXNG takes a word that starts with `:` for a language, `!` for an engine and `<` for a timeout.
fn without_commands(query: &str) -> String {
    let plain = |word: &str| {
        if word.starts_with([':', '!', '<']) { format!("\"{word}\"") } else { word.to_owned() }
    };
    query.split_whitespace().map(plain).collect::<Vec<_>>().join(" ")
}

/// What SearXNG shows above its results, which is where Wikipedia's are.
fn answers(json: &Value) -> Vec<SearchResult> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let answers = list(&json["answers"]).iter().filter_map(|answer| {
        let said = answer.as_str().or(answer["answer"].as_str())?;
        Some(SearchResult::new("Answer", text(&answer["url"]), said))
    });
    let boxes = list(&json["infoboxes"]).iter().map(|about| {
        let url = if about["id"].is_string() { &about["id"] } else { &about["urls"][0]["url"] };
        SearchResult::new(text(&about["infobox"]), text(url), text(&about["content"]))
    });
    answers.chain(boxes).collect()
}

fn list(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], Vec::as_slice)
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
    html_escape::decode_html_entities(&text.replace("<strong>", "").replace("</strong>", "")).into()
}

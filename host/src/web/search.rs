//! Searching the web, through whichever provider the host has.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use reqwest::Method;
use schemars::JsonSchema;
use serde::Serialize;
use turnbox_gate::{Aim, Error, HttpRequest, Permit, Result, Target, clipped, fail, need};

use super::destination::for_rules;
use super::network::Network;
use super::providers::{BRAVE_KEY, Remote, SEARXNG_URL, Service};

/// Answers the tool `web_search`.
///
/// ```
/// use turnbox::{Error, Host, SearchProvider, SearchQuery, SearchResult};
///
/// struct Wiki;
///
/// impl SearchProvider for Wiki {
///     async fn search(&self, query: SearchQuery) -> Result<Vec<SearchResult>, Error> {
///         Ok(vec![SearchResult::new(query.text, "https://wiki.example/1", "The first page.")])
///     }
/// }
///
/// let host = Host::builder().search_provider(Wiki).build()?;
/// # Ok::<(), Error>(())
/// ```
pub trait SearchProvider: Send + Sync + 'static {
    /// Gives the results, best first, within [`Limits::web_timeout`](crate::Limits::web_timeout).
    fn search(
        &self,
        query: SearchQuery,
    ) -> impl Future<Output = Result<Vec<SearchResult>, Error>> + Send;
}

/// What an agent is looking for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SearchQuery {
    /// Its words.
    pub text: String,
    /// How many results it wants. Any more are dropped.
    pub limit: u32,
}

/// A page that was found.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SearchResult {
    /// Its title.
    pub title: String,
    /// Its address.
    pub url: String,
    /// A little of its text.
    pub snippet: String,
}

impl SearchResult {
    /// Makes a result.
    pub fn new(
        title: impl Into<String>,
        url: impl Into<String>,
        snippet: impl Into<String>,
    ) -> Self {
        Self { title: title.into(), url: url.into(), snippet: snippet.into() }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Findings {
    /// The best first.
    pub results: Vec<SearchResult>,
    /// That the provider searched for something else, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

impl From<Vec<SearchResult>> for Findings {
    fn from(results: Vec<SearchResult>) -> Self {
        Self { results, warning: None }
    }
}

/// A [`SearchProvider`] of any type.
pub(crate) struct AnyProvider(Box<dyn Fn(SearchQuery) -> Search + Send + Sync>);

type Search = BoxFuture<'static, Result<Findings>>;

impl AnyProvider {
    pub fn new(provider: impl SearchProvider) -> Self {
        let provider = Arc::new(provider);
        Self(Box::new(move |query| {
            let provider = provider.clone();
            async move { provider.search(query).await.map(Into::into) }.boxed()
        }))
    }

    fn built_in(service: Service, network: Arc<Network>) -> Self {
        let remote = Arc::new(Remote::new(service, network));
        Self(Box::new(move |query| remote.clone().search(query).boxed()))
    }
}

pub(crate) struct Searcher {
    provider: Option<AnyProvider>,
    pub address: ProviderAddress,
    time_limit: Duration,
}

/// Where queries go, for rules. An embedder's provider has no host, so only `http(*)` covers it.
#[derive(Clone)]
pub(crate) struct ProviderAddress(HttpRequest);

impl Target for ProviderAddress {
    fn aim(&self) -> Option<Aim> {
        Some(Aim::Http(self.0.clone()))
    }
}

impl Searcher {
    pub fn new(
        provider: Option<AnyProvider>,
        service: Option<Service>,
        network: Arc<Network>,
        time_limit: Duration,
    ) -> Self {
        let service = service.or_else(Service::from_environment).filter(|_| provider.is_none());
        let url = service.as_ref().and_then(Service::address);
        let address =
            url.map_or(HttpRequest::new("GET", "", 0, "/"), |url| for_rules(&Method::GET, &url));
        let provider = provider.or(service.map(|service| AnyProvider::built_in(service, network)));
        Self { provider, address: ProviderAddress(address), time_limit }
    }

    pub fn has_provider(&self) -> bool {
        self.provider.is_some()
    }

    pub async fn search(
        &self,
        _: &Permit<need::UseWeb>,
        text: String,
        limit: u32,
    ) -> Result<Findings> {
        let Some(AnyProvider(search)) = &self.provider else {
            fail!(
                Unavailable,
                "No search provider is set up. The operator can set {BRAVE_KEY} or {SEARXNG_URL} in \
                 turnbox's environment. web_fetch works without one."
            );
        };
        let search = AssertUnwindSafe(search(SearchQuery { text, limit })).catch_unwind();
        let Findings { results, warning } =
            match tokio::time::timeout(self.time_limit, search).await {
                Ok(Ok(results)) => results?,
                Ok(Err(_)) => {
                    fail!(Internal, "The search provider panicked. Report this to its author.")
                }
                Err(_) => fail!(
                    Timeout,
                    "The search provider gave no answer in {}. Try again.",
                    humantime::format_duration(self.time_limit)
                ),
            };
        let short = |SearchResult { title, url, snippet }| {
            SearchResult::new(clipped(&title, 300), clipped(&url, 8192), clipped(&snippet, 1000))
        };
        Ok(Findings {
            results: results.into_iter().take(limit as usize).map(short).collect(),
            warning,
        })
    }
}

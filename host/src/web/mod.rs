//! The web: fetching a page as text, and searching.

mod address;
mod client;
mod fetch;
mod providers;
mod search;
mod text;

pub(crate) use self::client::{client, root_cause};
pub(crate) use self::fetch::{Fetcher, Purpose, Response};
pub(crate) use self::providers::Service;
pub(crate) use self::search::{AnyProvider, Findings, Searcher};
pub use self::search::{SearchProvider, SearchQuery, SearchResult};
pub(crate) use self::text::{Excerpt, excerpt};

/// What a host is told about the web.
#[derive(Default)]
pub(crate) struct Settings {
    pub allows_private_urls: bool,
    /// The embedder's, which comes before any other.
    pub provider: Option<AnyProvider>,
    /// With neither, the environment decides.
    pub service: Option<Service>,
}

//! The web: requests, a page as text, and searching.

mod address;
mod destination;
mod fetch;
mod network;
mod providers;
mod search;
mod secrets;
mod text;

pub(crate) use self::destination::{Destination, Openings};
#[cfg(feature = "cli")]
pub(crate) use self::fetch::{FROM_AN_AGENT, FROM_THE_CONSOLE};
pub(crate) use self::fetch::{Fetcher, Outgoing, Purpose, Redirects, Response, StandIn};
pub(crate) use self::network::{Network, body, root_cause};
pub(crate) use self::providers::Service;
pub(crate) use self::search::{AnyProvider, Findings, Searcher};
pub use self::search::{SearchProvider, SearchQuery, SearchResult};
pub(crate) use self::secrets::{Secret, Secrets, Source};
pub(crate) use self::text::{Excerpt, excerpt};

/// What a host is told about the web.
#[derive(Default)]
pub(crate) struct Settings {
    pub allows_private_urls: bool,
    pub network: Network,
    pub secrets: Secrets,
    /// The embedder's, which comes before any other.
    pub provider: Option<AnyProvider>,
    /// With neither, the environment decides.
    pub service: Option<Service>,
    pub stand_in: Option<StandIn>,
}

impl Settings {
    pub fn check(&self) -> turnbox_gate::Result<()> {
        self.secrets.by_name.iter().try_for_each(|(name, secret)| secret.check(name))?;
        self.network.check()
    }
}

//! Where a request goes, and which addresses it may reach there.

use std::net::{IpAddr, Ipv4Addr};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Method, Url};
use turnbox_gate::{Aim, Error, HttpRequest, Result, Rules, Target, clipped, error, fail};

use super::address;

const MAX_URL_BYTES: usize = 8192;

/// Which addresses a host's name may stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Public,
    /// Private ones too. A cloud's metadata is reached only by a rule that spells out its address.
    Named,
    Any,
}

impl Reach {
    pub fn judge(self, host: &str, address: IpAddr) -> Result<()> {
        let is_open = |what: &&str| {
            self == Self::Any || (self == Self::Named && *what != address::LINK_LOCAL)
        };
        let Some(what) = address::block_reason(address).filter(|what| !is_open(what)) else {
            return Ok(());
        };
        fail!(
            Blocked,
            "{host} is {what}, and only public ones are fetched, or a server that you started with \
             server_start. The operator can allow it with a rule such as `http({host})`, or all of them \
             with `tools.allow_private_urls`."
        )
    }

    /// Gives the addresses of `host`, if it may have them all.
    pub async fn look_up(self, host: &str) -> std::io::Result<Result<Vec<std::net::SocketAddr>>> {
        let found: Vec<_> = tokio::net::lookup_host((host, 0)).await?.collect();
        Ok(found.iter().try_for_each(|address| self.judge(host, address.ip())).map(|()| found))
    }
}

/// The client connects to what this gives, so no second look-up can answer differently.
pub(super) struct Resolver {
    pub reach: Reach,
    /// The operator chose it, so it may be private.
    pub proxy: Option<String>,
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let reach =
            if self.proxy.as_deref() == Some(name.as_str()) { Reach::Any } else { self.reach };
        Box::pin(
            async move { Ok(Box::new(reach.look_up(name.as_str()).await??.into_iter()) as Addrs) },
        )
    }
}

/// What opens a private address to one turn.
pub(crate) struct Openings {
    pub rules: std::sync::Arc<Rules>,
    /// Those of this machine that the agent's own servers have.
    pub ports: Vec<u16>,
}

/// A request's method and URL, and what can be said against them with no look-up.
pub(crate) struct Destination {
    pub(super) method: Method,
    pub(super) url: Url,
    pub(super) reach: Reach,
    objection: Option<Error>,
}

pub(super) fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

pub(super) fn parse(given: &str) -> Result<Url> {
    Url::parse(given).ok().filter(|url| is_http(url) && given.len() <= MAX_URL_BYTES).ok_or_else(|| {
        error!(
            BadRequest,
            "`{}` is not a URL that can be fetched. Give a whole one that starts with https:// or http://.",
            clipped(given, 200)
        )
    })
}

pub(super) fn for_rules(method: &Method, url: &Url) -> HttpRequest {
    let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default());
    HttpRequest::new(method.as_str(), host, port.unwrap_or_default(), url.path())
}

impl Destination {
    pub(super) fn new(
        method: Method,
        url: Url,
        least: Reach,
        Openings { rules, ports }: &Openings,
    ) -> Self {
        let host = url.host_str().unwrap_or_default();
        let spelled = address::spelled(&url);
        let is_own = matches!(host, "localhost" | "127.0.0.1" | "[::1]")
            && url.port_or_known_default().is_some_and(|port| ports.contains(&port));
        let reach = match least == Reach::Public
            && (is_own || rules.names_host_of(&for_rules(&method, &url)))
        {
            true if spelled.is_some() => Reach::Any,
            true => Reach::Named,
            false => least,
        };
        let known = spelled.or((host == "localhost").then_some(Ipv4Addr::LOCALHOST.into()));
        let objection = known.and_then(|address| reach.judge(host, address).err());
        Self { method, url, reach, objection }
    }

    /// Whether its method is one that changes nothing.
    pub fn is_safe(&self) -> bool {
        self.method.is_safe()
    }

    pub(super) fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }

    pub(super) fn is_on_this_machine(&self) -> bool {
        self.host() == "localhost" || address::spelled(&self.url).is_some_and(|it| it.is_loopback())
    }
}

impl Target for Destination {
    /// Without its credentials and query.
    fn label(&self) -> String {
        let place = format!("{}{}", self.url.origin().ascii_serialization(), self.url.path());
        if self.method == Method::GET { place } else { format!("{} {place}", self.method) }
    }

    fn aim(&self) -> Option<Aim> {
        Some(Aim::Http(for_rules(&self.method, &self.url)))
    }

    fn objection(&self) -> Option<&Error> {
        self.objection.as_ref()
    }
}

#[cfg(test)]
mod tests {
    use turnbox_gate::Grant;

    use super::*;

    fn is_open(rule: &str, url: &str) -> bool {
        let openings =
            Openings { rules: Grant::new().allow(rule.parse().unwrap()).rules, ports: vec![3000] };
        Destination::new(Method::GET, url.parse().unwrap(), Reach::Public, &openings)
            .objection
            .is_none()
    }

    #[test]
    fn a_private_address_is_opened_only_by_naming_it_or_by_serving_on_it() {
        for (rule, url, expected) in [
            ("http(*)", "http://10.0.0.1/", false),
            ("http(10.0.0.1)", "http://0xa000001:8080/", true),
            ("http(10.0.0.1:80/a)", "http://10.0.0.1/b", false),
            ("http(POST localhost)", "http://localhost/", false),
            ("http(a.example)", "http://localhost:3000/", true),
            ("http(a.example)", "http://localhost:3001/", false),
            ("http(a.example)", "http://127.0.0.2:3000/", false),
        ] {
            assert_eq!(is_open(rule, url), expected, "{rule} {url}");
        }
        assert!(Reach::Named.judge("named", [10, 0, 0, 1].into()).is_ok());
        assert!(Reach::Named.judge("named", [169, 254, 169, 254].into()).is_err());
    }
}

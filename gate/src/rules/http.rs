//! `http([METHOD] HOST[:PORT][/PATH])`.

use std::net::{Ipv4Addr, Ipv6Addr};

use percent_encoding::percent_decode_str;

use super::{climbs, fits, fits_in_any_case, longest_literal};

/// Where a request goes.
#[derive(Clone, Debug)]
pub struct HttpRequest {
    method: String,
    pub(super) host: String,
    port: u16,
    path: String,
}

fn decoded(path: &str) -> String {
    percent_decode_str(path).decode_utf8_lossy().into_owned()
}

/// Whether a method is one that changes nothing.
fn is_safe(method: &str) -> bool {
    matches!(method, "GET" | "HEAD" | "OPTIONS")
}

/// One spelling for each name and each address.
fn usual(host: &str) -> String {
    match host.trim_matches(['[', ']']).parse::<Ipv6Addr>() {
        Ok(address) => address.to_ipv4_mapped().map_or(format!("[{address}]"), |it| it.to_string()),
        Err(_) => host.trim_end_matches('.').to_ascii_lowercase(),
    }
}

impl HttpRequest {
    /// The parts are as a URL's parser gives them.
    pub fn new(method: &str, host: &str, port: u16, path: &str) -> Self {
        Self { method: method.to_ascii_uppercase(), host: usual(host), port, path: decoded(path) }
    }

    pub(crate) fn has_safe_method(&self) -> bool {
        is_safe(&self.method)
    }

    pub(crate) fn pattern_for_its_like(&self) -> String {
        let Self { method, host, port, .. } = self;
        if matches!(port, 80 | 443) {
            format!("{method} {host}")
        } else {
            format!("{method} {host}:{port}")
        }
    }

    /// The path as a lenient server would take it.
    fn tidy_path(&self) -> String {
        let mut parts = Vec::new();
        for part in self.path.split(['/', '\\']).filter_map(|part| part.split(';').next()) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()),
                name => parts.push(name),
            }
        }
        format!("/{}/", parts.join("/"))
    }
}

pub(super) struct HttpPattern {
    method: Option<String>,
    host: String,
    port: Option<u16>,
    /// Empty for any.
    path: String,
}

impl HttpPattern {
    pub fn parse(given: &str) -> Result<Self, String> {
        let (method, address) =
            given.split_once(' ').map_or((None, given), |(it, rest)| (Some(it), rest.trim()));
        if address.contains("://") || address.contains(['?', '#', ' ']) {
            return Err(
                "it has a host, with no `https://` before it and no query after it".to_owned()
            );
        }
        if !method.is_none_or(|it| it == "*" || it.bytes().all(|byte| byte.is_ascii_alphabetic())) {
            return Err("it has one method, or none".to_owned());
        }
        if ["DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT"].contains(&address) {
            return Err("a host must follow the method, and `*` is any".to_owned());
        }
        let (authority, path) = address.split_at(address.find('/').unwrap_or(address.len()));
        let (host, port) = match authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']'))
        {
            Some((host, "*")) => (host, None),
            Some((host, port)) => (host, Some(port.parse().or(Err("its port is no number"))?)),
            None => (authority, None),
        };
        let host = usual(host);
        let name = if host == "*" { "any" } else { host.strip_prefix("*.").unwrap_or(&host) };
        let is_label = |it: &str| {
            !it.is_empty() && it.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_".contains(&c))
        };
        let is_numeric = name.rsplit('.').next().is_some_and(|last| last.parse::<u32>().is_ok());
        let is_address = host.parse::<Ipv4Addr>().is_ok()
            || host.trim_matches(['[', ']']).parse::<Ipv6Addr>().is_ok();
        if !is_address && (is_numeric || !name.split('.').all(is_label)) {
            return Err(
                "a host is an address, a name in ASCII, `*.` before such a name, or `*`".to_owned()
            );
        }
        let method = method.filter(|it| *it != "*").map(str::to_ascii_uppercase);
        Ok(Self { method, host, port, path: decoded(path.trim_end_matches('/')) })
    }

    pub fn hint(&self) -> String {
        longest_literal(&self.host)
    }

    pub fn has_safe_method(&self) -> bool {
        self.method.as_deref().is_some_and(is_safe)
    }

    /// Whether it spells its host out.
    pub fn is_for_one_host(&self) -> bool {
        !self.host.contains('*')
    }

    fn has_origin_of(&self, request: &HttpRequest) -> bool {
        let is_method =
            |own: &String| *own == request.method || (own == "GET" && request.method == "HEAD");
        self.method.as_ref().is_none_or(is_method)
            && fits(&self.host, &request.host)
            && self.port.is_none_or(|port| port == request.port)
    }

    /// A path covers those below it.
    fn has_path(&self, path: &str, fits: fn(&str, &str) -> bool) -> bool {
        self.path.is_empty() || fits(&self.path, path) || fits(&format!("{}/*", self.path), path)
    }

    pub fn matches(&self, request: &HttpRequest) -> bool {
        let stays = self.path.is_empty() || !climbs(&decoded(&request.path));
        self.has_origin_of(request) && stays && self.has_path(&request.path, fits)
    }

    pub fn may_match(&self, request: &HttpRequest) -> bool {
        let paths = [&request.path, &request.tidy_path()];
        self.has_origin_of(request)
            && paths.iter().any(|path| self.has_path(path, fits_in_any_case))
    }
}

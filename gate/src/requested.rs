//! What a plugin asks for. It gets that much of its caller's grant, and no more.

use derive_more::Display;
use serde::{Deserialize, Serialize};

use crate::{HttpRequest, Rule};

/// A kind of work that a plugin can request. [`Self::meaning`] describes each.
#[expect(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[display(rename_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Capability {
    Read,
    Write,
    Actions,
    Web,
    Shell,
}

impl Capability {
    /// In the order that the operator is shown them.
    pub const ALL: [Self; 5] = [Self::Read, Self::Write, Self::Actions, Self::Web, Self::Shell];

    /// What it allows, for the operator who is asked to agree to it.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Read => "read the workspace",
            Self::Write => "read and change the workspace",
            Self::Actions => {
                "run the Actions that an embedder adds, read chats, and finish the turn; with `write`, \
                 replace the agent's notes, checklist and stored values"
            }
            Self::Web => "search and fetch the web",
            Self::Shell => {
                "run commands, read outside the workspace, and with `write` change a .git"
            }
        }
    }
}

/// One tool of a plugin, as the gate knows it.
#[derive(Debug, Default)]
pub struct Requested {
    /// The plugin's name.
    pub plugin: String,
    /// What its manifest asks for.
    pub capabilities: Vec<Capability>,
    /// The only requests that it may make, as `http` rules. If it named none, it may read from any host.
    pub hosts: Option<Vec<Rule>>,
    /// The only secrets that it may send.
    pub secrets: Vec<String>,
}

impl Requested {
    /// Whether it has requested this, or what includes it.
    pub fn has(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
            || (capability == Capability::Read && self.has(Capability::Write))
    }

    /// Says that it did not request `capability`, if it did not.
    pub(crate) fn lack_of(&self, capability: Capability) -> Option<String> {
        (!self.has(capability)).then(|| {
            format!(
                "the plugin `{}` did not request `{capability}`. Add that to its capabilities, then \
                 build and add it again",
                self.plugin
            )
        })
    }

    /// Whether it can change nothing but its own store, here or on a server.
    pub fn is_read_scoped(&self) -> bool {
        let only_fetches = self.hosts.iter().flatten().all(Rule::has_safe_method);
        only_fetches && !self.has(Capability::Write) && !self.has(Capability::Shell)
    }

    /// Why it may not make `request`, whatever the turn's rules.
    pub(crate) fn objection_to(&self, request: &HttpRequest) -> Option<String> {
        let is_requested = match &self.hosts {
            Some(hosts) => hosts.iter().any(|host| host.covers(request)),
            None => request.has_safe_method(),
        };
        (!is_requested).then(|| {
            format!(
                "the plugin `{}` did not request the host `{}` for this tool and this path. Add that to \
                 its hosts, then add it again",
                self.plugin,
                request.pattern_for_its_like()
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn naming(hosts: Option<&[&str]>) -> Requested {
        let rule = |host| format!("http({host})").parse().unwrap();
        Requested { hosts: hosts.map(|all| all.iter().map(rule).collect()), ..Requested::default() }
    }

    #[test]
    fn a_tool_reaches_only_its_hosts_and_with_none_only_reads() {
        for (hosts, method, host, is_allowed) in [
            (None, "GET", "a.example", true),
            (None, "POST", "a.example", false),
            (Some(&[][..]), "GET", "a.example", false),
            (Some(&["GET a.example"]), "HEAD", "a.example", true),
            (Some(&["GET a.example"]), "DELETE", "a.example", false),
            (Some(&["a.example"]), "DELETE", "a.example", true),
            (Some(&["a.example"]), "GET", "a.example.b.example", false),
        ] {
            let objection = naming(hosts).objection_to(&HttpRequest::new(method, host, 443, "/"));
            assert_eq!(objection.is_none(), is_allowed, "{method} {host} with {hosts:?}");
        }
    }

    #[test]
    fn a_tool_that_may_post_is_not_read_scoped() {
        let scoped = |host| naming(Some(&["GET a.example", host])).is_read_scoped();
        assert_eq!(
            ["HEAD b.example", "POST b.example", "b.example"].map(scoped),
            [true, false, false]
        );
    }
}

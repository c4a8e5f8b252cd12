//! Whose a turn is, among a service's customers.

use std::borrow::Cow;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use crate::is_plain_name;

/// One customer of a host. The default is the host's own operator.
#[derive(Clone, Default, PartialEq, Eq, Hash, derive_more::Debug)]
#[debug("{:?}", self.name())]
pub struct Tenant(Option<Arc<Named>>);

#[derive(PartialEq, Eq, Hash)]
struct Named {
    name: String,
    key: String,
}

/// Safe in a path, a branch and a container's name. It is longer than any plain name, and so never is one.
fn key(tenants_key: &str, name: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    let start: String = name.chars().take(16).map(plain).collect();
    let digest = Sha256::new().chain_update(tenants_key).chain_update("/").chain_update(name);
    format!("{start}-{}", hex::encode(digest.finalize()))
}

impl Tenant {
    /// Any text will do.
    pub fn named(name: String) -> Self {
        Self(Some(Arc::new(Named { key: key("", &name), name })))
    }

    /// None for the operator.
    pub fn name(&self) -> Option<&str> {
        self.0.as_ref().map(|named| &*named.name)
    }

    /// What its records are stored under. The operator's is empty.
    pub fn key(&self) -> &str {
        self.0.as_ref().map_or("", |named| &named.key)
    }

    /// What stands for its agent of this name wherever tenants meet, or not every name will do.
    pub fn key_of<'a>(&self, agent: &'a str) -> Cow<'a, str> {
        Self::key_within(self.key(), agent)
    }

    /// The same, for a tenant of which only the key is known.
    #[doc(hidden)]
    pub fn key_within<'a>(tenants_key: &str, agent: &'a str) -> Cow<'a, str> {
        if tenants_key.is_empty() && is_plain_name(agent) {
            return agent.into();
        }
        key(tenants_key, agent).into()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::is_plain;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn two_agents_have_one_key_only_if_they_are_one(
            both in prop::array::uniform2((prop::option::of("[aA/_]{0,2}"), "[aA./\0é]{1,2}")),
        ) {
            let [one, other] = both.clone().map(|(tenant, agent)| {
                tenant.map(Tenant::named).unwrap_or_default().key_of(&agent).into_owned()
            });
            prop_assert_eq!(one == other, both[0] == both[1]);
            prop_assert!(one.chars().all(is_plain) && !one.starts_with('.'), "{}", one);
        }
    }
}

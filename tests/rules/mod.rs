//! The operator's rules.

mod asking;
mod fetch;
mod paths;
mod setting_up;
mod table;

use turnbox::{Access, Grant, Turn};

#[cfg(unix)]
pub use self::paths::hides_denied_paths;
use crate::sandbox::Sandbox;

/// Each rule has its stance first, as in `deny read(a)`.
pub fn with_rules(grant: Grant, rules: &[&str]) -> Grant {
    rules.iter().fold(grant, |grant, rule| match rule.split_once(' ').unwrap() {
        ("allow", rule) => grant.allow(rule.parse().unwrap()),
        ("ask", rule) => grant.ask(rule.parse().unwrap()),
        (_, rule) => grant.deny(rule.parse().unwrap()),
    })
}

impl Sandbox {
    pub fn ruled(&self, access: Access, rules: &[&str]) -> Turn {
        self.host.begin_turn(with_rules(self.grant(access), rules)).unwrap()
    }
}

//! Finding Actions, by name or by what they do.

use std::collections::HashMap;

use super::Action;
use crate::error::{Result, clipped, did_you_mean, fail};

#[derive(Debug)]
pub(crate) struct Catalogue {
    actions: Vec<Action>,
    by_name: HashMap<String, usize>,
}

/// Whether `name` will do for an Action or an agent: it must be safe in a path and on a wire.
pub(crate) fn is_plain_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    (1..=64).contains(&name.len()) && name.chars().all(is_plain) && !name.starts_with('.')
}

impl Catalogue {
    pub fn new(actions: Vec<Action>) -> Result<Self> {
        let mut by_name = HashMap::new();
        for (index, action) in actions.iter().enumerate() {
            for name in [&*action.id].into_iter().chain(action.aliases.iter().copied()) {
                if !is_plain_name(name) {
                    fail!(
                        BadRequest,
                        "`{name}` cannot be an Action's id. Use 1 to 64 letters, digits, `_`, `-` and `.`."
                    );
                }
                if by_name.insert(name.to_owned(), index).is_some() {
                    fail!(AlreadyExists, "Two Actions have the id `{name}`. Rename one.");
                }
            }
        }
        Ok(Self { actions, by_name })
    }

    /// Finds an Action by its id or an alias.
    pub fn get(&self, name: &str) -> Result<&Action> {
        if let Some(&index) = self.by_name.get(name) {
            return Ok(&self.actions[index]);
        }
        let suggestion = did_you_mean(name, self.listed().map(|action| &*action.id));
        fail!(
            NotFound,
            "There is no tool or Action `{}`.{suggestion} `turnbox tools` and actions.list() show them all.",
            clipped(name, 80)
        )
    }

    pub fn listed(&self) -> impl Iterator<Item = &Action> {
        self.actions.iter().filter(|action| action.is_listed)
    }

    /// The listed Actions that match any word of `query`, best first; with no words, all of them.
    pub fn search(&self, query: &str) -> Vec<&Action> {
        let wanted: Vec<_> = words(&clipped(query, 1000)).collect();
        let mut scored: Vec<_> =
            self.listed().map(|action| (score(action, &wanted), action)).collect();
        scored.retain(|(score, _)| *score > 0 || wanted.is_empty());
        scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        scored.into_iter().map(|(_, action)| action).collect()
    }
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}

/// A word counts for more in a name than in the description.
fn score(action: &Action, wanted: &[String]) -> usize {
    // "file" finds "files" and "files" finds "file", but "a" finds only itself.
    let is_akin = |a: &str, b: &str| {
        a == b || (a.len().min(b.len()) >= 3 && (a.starts_with(b) || b.starts_with(a)))
    };
    let matches = |text: &str| {
        let own: Vec<_> = words(text).collect();
        wanted.iter().filter(|word| own.iter().any(|own| is_akin(own, word))).count()
    };
    4 * matches(&action.id) + 2 * matches(&action.aliases.join(" ")) + matches(&action.description)
}

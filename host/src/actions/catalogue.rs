//! Finding Actions, by name or by what they do.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::Action;
use crate::error::{Error, ErrorCode, Result, clipped, did_you_mean, fail};

/// Gives the tools of the installed plugins, and an error for each plugin that cannot be read.
type FindPlugins = Box<dyn Fn() -> Vec<Result<Action>> + Send + Sync>;

pub(crate) struct Catalogue {
    /// The built-in tools and the embedder's.
    own: Shelf,
    find_plugins: FindPlugins,
    /// Read when a name is not among `own`, or for a listing, so that other runs pay nothing.
    plugins: OnceLock<Plugins>,
}

#[derive(Default)]
struct Shelf {
    actions: Vec<Action>,
    by_name: HashMap<String, usize>,
}

#[derive(Default)]
struct Plugins {
    shelf: Shelf,
    /// Why some are not on the shelf.
    problems: Vec<Error>,
}

/// Whether `name` will do for an Action or an agent: it must be safe in a path and on a wire.
pub(crate) fn is_plain_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    (1..=64).contains(&name.len()) && name.chars().all(is_plain) && !name.starts_with('.')
}

impl Shelf {
    fn get(&self, name: &str) -> Option<&Action> {
        self.by_name.get(name).map(|&index| &self.actions[index])
    }

    fn add(&mut self, action: Action) -> Result<()> {
        for name in [&*action.id].into_iter().chain(action.aliases.iter().copied()) {
            if !is_plain_name(name) {
                fail!(
                    BadRequest,
                    "`{name}` cannot be an Action's id. Use 1 to 64 letters, digits, `_`, `-` and `.`."
                );
            }
            if self.by_name.contains_key(name) {
                fail!(AlreadyExists, "Two Actions have the id `{name}`. Rename one.");
            }
            self.by_name.insert(name.to_owned(), self.actions.len());
        }
        self.actions.push(action);
        Ok(())
    }
}

impl Catalogue {
    pub fn new(
        actions: impl IntoIterator<Item = Action>,
        find_plugins: FindPlugins,
    ) -> Result<Self> {
        let mut own = Shelf::default();
        actions.into_iter().try_for_each(|action| own.add(action))?;
        Ok(Self { own, find_plugins, plugins: OnceLock::new() })
    }

    fn plugins(&self) -> &Plugins {
        self.plugins.get_or_init(|| {
            let mut plugins = Plugins::default();
            for found in (self.find_plugins)() {
                let added = found.and_then(|action| {
                    if self.is_own(&action.id) {
                        fail!(
                            AlreadyExists,
                            "A plugin's tool and another Action both have the id `{}`. Rename one, \
                             or remove the plugin.",
                            action.id
                        );
                    }
                    plugins.shelf.add(action)
                });
                plugins.problems.extend(added.err());
            }
            plugins
        })
    }

    /// Why some installed plugins, or their tools, are left out.
    pub fn problems(&self) -> &[Error] {
        &self.plugins().problems
    }

    /// Whether `name` is taken by something other than a plugin.
    pub fn is_own(&self, name: &str) -> bool {
        self.own.get(name).is_some()
    }

    /// Reads the plugins now, and fails if one of their ids is taken.
    pub fn refuse_collisions(&self) -> Result<()> {
        let mut problems = self.problems().iter();
        problems
            .find(|problem| problem.code == ErrorCode::AlreadyExists)
            .cloned()
            .map_or(Ok(()), Err)
    }

    /// Finds an Action by its id or an alias.
    pub fn get(&self, name: &str) -> Result<&Action> {
        if let Some(action) = self.own.get(name).or_else(|| self.plugins().shelf.get(name)) {
            return Ok(action);
        }
        let suggestion = did_you_mean(name, self.listed().map(|action| &*action.id));
        let problem = self.problems().first();
        let problem = problem.map(|problem| format!(" A plugin is left out: {}", problem.message));
        fail!(
            NotFound,
            "There is no tool or Action `{}`.{suggestion} `turnbox tools` and actions.list() show them all.{}",
            clipped(name, 80),
            problem.unwrap_or_default()
        )
    }

    pub fn listed(&self) -> impl Iterator<Item = &Action> {
        let all = self.own.actions.iter().chain(&self.plugins().shelf.actions);
        all.filter(|action| action.is_listed)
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

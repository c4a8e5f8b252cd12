//! Finding Actions, by name or by what they do.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use futures_util::future::join_all;
use parking_lot::Mutex;
use turnbox_core::store::hash;
use turnbox_core::text::did_you_mean;
use turnbox_gate::{
    Effect, Error, ErrorCode, MAX_NAME_BYTES, Result, Rules, Stance, clipped, error, fail, hint,
    is_plain, is_plain_name,
};

use super::{Action, Listing};

/// Between a mount's name and its tool's. Some model providers refuse a dot in a name.
const JOINT: &str = "__";

/// The plugins that the operator has installed.
pub(crate) trait Installations: Send + Sync {
    /// Text that changes whenever one is added or removed.
    fn stamp(&self) -> String;
    /// Their tools, and an error for each plugin that cannot be read.
    fn actions(self: Arc<Self>) -> Vec<Result<Action>>;
}

/// Another server, whose tools are known only once it has been asked.
#[async_trait::async_trait]
pub(crate) trait Mount: Send + Sync {
    fn name(&self) -> &str;
    /// Brings [`Self::actions`] up to date for a call of `id`, starting the server if it must.
    async fn learn(self: Arc<Self>, id: String);
    /// The same for a listing, which does not wait long.
    async fn learn_soon(self: Arc<Self>);
    /// Notes a folder that an agent may write in, and that the server must not be started from.
    fn avoid(&self, workspace: &Path);
    /// Its tools as last learned, or why they could not be.
    fn actions(&self) -> Result<Arc<[Arc<Action>]>>;
    /// The Action that reads `uri`, if a result of this server's has linked to it for `agent`.
    fn reader_of(&self, agent: &str, uri: &str) -> Option<String>;
    /// What the operator has said that a tool does, which needs no start of the server.
    fn effect_of(&self, id: &str) -> Effect;
    async fn stop(&self);
}

pub(crate) struct Catalogue {
    /// The built-in tools and the embedder's.
    own: ActionIndex,
    installations: Arc<dyn Installations>,
    /// Read when a name is not among `own`, or for a listing, so that other runs pay nothing.
    plugins: Mutex<Option<Arc<Plugins>>>,
    mounts: Vec<Arc<dyn Mount>>,
}

#[derive(Default)]
struct ActionIndex {
    actions: Vec<Arc<Action>>,
    by_name: HashMap<String, usize>,
}

#[derive(Default)]
struct Plugins {
    stamp: String,
    index: ActionIndex,
    /// Why some are not in the index.
    problems: Vec<Error>,
}

/// The id of a mount's tool. One that had to be changed ends in a hash, so that no two are alike.
pub(crate) fn mounted_id(mount: &str, tool: &str) -> String {
    let given = format!("{mount}{JOINT}{tool}");
    let plain = given.replace(|c| !is_plain(c) || c == '.', "_");
    if plain == given && plain.len() <= MAX_NAME_BYTES {
        return plain;
    }
    format!("{plain:.*}_{:.6}", MAX_NAME_BYTES - 7, hash(tool.as_bytes()))
}

fn check_name(name: &str, is_taken: bool) -> Result<()> {
    if !is_plain_name(name) {
        fail!(
            BadRequest,
            "`{name}` cannot be an Action's id. Use 1 to 64 letters, digits, `_`, `-` and `.`."
        );
    }
    if is_taken {
        fail!(AlreadyExists, "Two Actions have the id `{name}`. Rename one.");
    }
    Ok(())
}

impl ActionIndex {
    fn get(&self, name: &str) -> Option<Arc<Action>> {
        self.by_name.get(name).map(|&index| self.actions[index].clone())
    }

    fn add(&mut self, action: Action) -> Result<()> {
        action.check_schema()?;
        for name in [&*action.id].into_iter().chain(action.aliases.iter().copied()) {
            check_name(name, self.by_name.contains_key(name))?;
            self.by_name.insert(name.to_owned(), self.actions.len());
        }
        self.actions.push(Arc::new(action));
        Ok(())
    }
}

impl Catalogue {
    pub fn new(
        actions: impl IntoIterator<Item = Action>,
        installations: Arc<dyn Installations>,
        mounts: Vec<Arc<dyn Mount>>,
    ) -> Result<Self> {
        let mut own = ActionIndex::default();
        actions.into_iter().try_for_each(|action| own.add(action))?;
        Ok(Self { own, installations, plugins: Mutex::default(), mounts })
    }

    fn plugins(&self) -> Arc<Plugins> {
        let (stamp, mut known) = (self.installations.stamp(), self.plugins.lock());
        if let Some(plugins) = known.as_ref().filter(|plugins| plugins.stamp == stamp) {
            return plugins.clone();
        }
        let mut plugins = Plugins { stamp, ..Plugins::default() };
        for found in self.installations.clone().actions() {
            let added = found.and_then(|action| {
                if self.is_own(&action.id) {
                    fail!(
                        AlreadyExists,
                        "A plugin's tool and another Action both have the id `{}`. Rename one, or \
                         remove the plugin.",
                        action.id
                    );
                }
                plugins.index.add(action.listing(Listing::Found))
            });
            plugins.problems.extend(added.err());
        }
        known.insert(Arc::new(plugins)).clone()
    }

    /// Why some installed plugins or mounts, or their tools, are left out.
    pub fn problems(&self) -> Vec<Error> {
        let unreached = self.mounts.iter().filter_map(|mount| mount.actions().err());
        self.plugins().problems.iter().cloned().chain(unreached).collect()
    }

    /// Whether `name` is taken by something other than a plugin.
    pub fn is_own(&self, name: &str) -> bool {
        self.own.by_name.contains_key(name) || self.mount_of(name).is_some()
    }

    /// Refuses a turn's own Actions as those of a host would be.
    pub fn check_further(&self, actions: &[Arc<Action>]) -> Result<()> {
        let mut seen = HashSet::with_capacity(actions.len());
        actions.iter().try_for_each(|action| {
            action.check_schema()?;
            check_name(&action.id, self.is_own(&action.id) || !seen.insert(&action.id))
        })
    }

    /// Reads the plugins now, and fails if one of their ids is taken.
    pub fn refuse_collisions(&self) -> Result<()> {
        let mut problems = self.problems().into_iter();
        problems.find(|problem| problem.code == ErrorCode::AlreadyExists).map_or(Ok(()), Err)
    }

    /// The mount that `mount__tool` or `mount.tool` names, and the tool's id.
    fn mount_of(&self, name: &str) -> Option<(&Arc<dyn Mount>, String)> {
        self.mounts.iter().find_map(|mount| {
            let rest = name.strip_prefix(mount.name())?;
            let tool = rest.strip_prefix(JOINT).or(rest.strip_prefix('.'))?;
            Some((mount, mounted_id(mount.name(), tool)))
        })
    }

    pub fn has_mounts(&self) -> bool {
        !self.mounts.is_empty()
    }

    pub fn reader_of(&self, agent: &str, uri: &str) -> Option<String> {
        self.mounts.iter().find_map(|mount| mount.reader_of(agent, uri))
    }

    /// Makes `name` ready for [`Self::get`], if it is a mount's.
    pub async fn learn(&self, name: &str) {
        if let Some((mount, id)) = self.mount_of(name) {
            mount.clone().learn(id).await;
        }
    }

    /// Makes a listing whole.
    pub async fn learn_all(&self) {
        join_all(self.mounts.iter().map(|mount| mount.clone().learn_soon())).await;
    }

    pub fn note_workspace(&self, workspace: &Path) {
        self.mounts.iter().for_each(|mount| mount.avoid(workspace));
    }

    pub async fn stop_mounts(&self) {
        join_all(self.mounts.iter().map(|mount| mount.stop())).await;
    }

    /// The id that `name` stands for, without asking any mount whether it has that tool.
    pub fn id_of(&self, name: &str) -> Result<String> {
        match self.mount_of(name).filter(|_| !self.own.by_name.contains_key(name)) {
            Some((_, id)) => Ok(id),
            None => Ok(self.get(name)?.id.to_string()),
        }
    }

    /// The id and the effect of a mount's tool, without asking the mount.
    pub fn mounted(&self, name: &str) -> Option<(String, Effect)> {
        self.mount_of(name).map(|(mount, id)| (id.clone(), mount.effect_of(&id)))
    }

    /// Refuses an `action` rule for a tool that such rules do not cover, since it would do nothing.
    /// `is_further` says whether an id is of the turn's own.
    pub fn check_rules(&self, rules: &Rules, is_further: impl Fn(&str) -> bool) -> Result<()> {
        for rule in
            [Stance::Deny, Stance::Ask, Stance::Allow].into_iter().flat_map(|it| rules.listed(it))
        {
            if let Some(id) = rule
                .action()
                .filter(|id| !id.contains('*') && !is_further(id) && self.id_of(id).is_err())
            {
                tracing::warn!("the rule `{rule}` does nothing yet, since there is no tool `{id}`");
            }
            let advice = match rule
                .action()
                .and_then(|id| self.own.get(id))
                .map(|it| it.handler.kind_of_rule)
            {
                None | Some(Some("action")) => continue,
                Some(Some(kind)) => {
                    format!("Use the kind `{kind}`, which holds for every such tool")
                }
                Some(None) => hint!("Leave it out of `--tools`", "Leave it out of `Grant::tools`"),
            };
            fail!(
                BadRequest,
                "The rule `{rule}` would do nothing, since no `action` rule covers that tool. {advice}."
            );
        }
        Ok(())
    }

    /// Finds an Action by its id or an alias.
    pub fn get(&self, name: &str) -> Result<Arc<Action>> {
        self.find(name)?.ok_or_else(|| self.unknown(name, &self.listed()))
    }

    /// The same. The error says why its server could not be asked.
    pub fn find(&self, name: &str) -> Result<Option<Arc<Action>>> {
        if let Some(action) = self.own.get(name) {
            return Ok(Some(action));
        }
        Ok(match self.mount_of(name) {
            Some((mount, id)) => mount.actions()?.iter().find(|action| *action.id == id).cloned(),
            None => self.plugins().index.get(name),
        })
    }

    /// Says that there is none of this name, and which of `others` may have been meant.
    pub fn unknown(&self, name: &str, others: &[Arc<Action>]) -> Error {
        let suggestion = did_you_mean(name, others.iter().map(|action| &*action.id));
        let plugins = self.plugins();
        let problem = plugins.problems.first();
        let problem = problem.map(|problem| format!(" A plugin is left out: {}", problem.message));
        error!(
            NotFound,
            "There is no tool or Action `{}`.{suggestion} search_tools and actions.list() find the \
             others.{}",
            clipped(name, 80),
            problem.unwrap_or_default()
        )
    }

    /// The built-in tool that carries out an SDK method.
    pub fn behind(&self, method: &str) -> Option<Arc<Action>> {
        self.own.actions.iter().find(|action| action.methods.contains(&method)).cloned()
    }

    /// Those that carry out the methods of one of the SDK's modules.
    pub fn behind_module(&self, module: &str) -> impl Iterator<Item = &Arc<Action>> {
        let is_of_it = move |method: &&str| method.split('.').next() == Some(module);
        self.own.actions.iter().filter(move |action| action.methods.iter().any(is_of_it))
    }

    pub fn listed(&self) -> Vec<Arc<Action>> {
        let mut all = [&*self.own.actions, &*self.plugins().index.actions].concat();
        for actions in self.mounts.iter().filter_map(|mount| mount.actions().ok()) {
            all.extend(actions.iter().cloned());
        }
        all.retain(|action| action.listing != Listing::Unlisted);
        all
    }
}

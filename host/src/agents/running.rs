//! The agents that this process has met lately.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use turnbox_core::dispatch::Receipts;
use turnbox_gate::{Authority, Tenant};

use super::Agents;
use crate::shell::Shells;
use crate::store::{AgentSettings, Documents, Observer};

/// How many agents with no turn and no command are remembered, at least.
const KEPT_IDLE: usize = 1024;

/// By [key](Tenant::key_of), with when each was last asked for.
pub(crate) type RunningAgents = Mutex<HashMap<String, (Arc<RunningAgent>, Instant)>>;

pub(crate) struct RunningAgent {
    pub(super) tenant: Tenant,
    pub(super) name: String,
    pub(super) key: String,
    pub(super) seen: Mutex<Option<(Instant, AgentSettings)>>,
    turns: Mutex<Vec<Weak<Authority>>>,
    pub receipts: Arc<Receipts>,
}

impl RunningAgent {
    pub(super) fn add(&self, turn: &Arc<Authority>) {
        let mut turns = self.turns.lock();
        if turns.len() == turns.capacity() {
            turns.retain(|turn| turn.strong_count() > 0);
        }
        turns.push(Arc::downgrade(turn));
    }

    /// Lowers its turns and stops its commands to match.
    pub(super) fn take_in(&self, settings: AgentSettings, shells: &Shells) {
        let mut seen = self.seen.lock();
        // Going back to the agent's own access lowers only the turns under way at that moment.
        let is_news = seen.as_ref().is_some_and(|(_, old)| old.revision != settings.revision);
        if let Some(access) = settings.access.or(settings.reset_to.filter(|_| is_news)) {
            self.turns.lock().iter().filter_map(Weak::upgrade).for_each(|turn| turn.lower(access));
            shells.lower(&self.key, access);
        }
        *seen = Some((Instant::now(), settings));
    }
}

impl Agents {
    /// Whoever holds it keeps it from being forgotten.
    pub(super) fn running(&self, name: &str) -> Arc<RunningAgent> {
        let (tenant, now) = (self.tenant(), Instant::now());
        let (key, mut all) = (tenant.key_of(name), self.running.lock());
        if let Some((agent, used)) = all.get_mut(&*key) {
            *used = now;
            return agent.clone();
        }
        if all.len() == all.capacity() && all.len() > KEPT_IDLE {
            let idle = all.values().filter(|(agent, _)| !is_at_work(agent, &self.shells));
            let mut idle: Vec<_> = idle.map(|(agent, used)| (*used, agent.key.clone())).collect();
            idle.sort_unstable();
            idle.iter().rev().skip(KEPT_IDLE).for_each(|(_, key)| drop(all.remove(key)));
            // So that the next few need not look again.
            all.reserve(KEPT_IDLE);
        }
        let agent = Arc::new(RunningAgent {
            tenant: tenant.clone(),
            name: name.to_owned(),
            key: key.into_owned(),
            seen: Mutex::default(),
            turns: Mutex::default(),
            receipts: Receipts::of(tenant).into(),
        });
        all.insert(agent.key.clone(), (agent.clone(), now));
        agent
    }
}

/// Of every tenant.
pub(super) fn all_at_work(all: &RunningAgents, shells: &Shells) -> Vec<Arc<RunningAgent>> {
    all.lock()
        .values()
        .map(|(agent, _)| agent)
        .filter(|it| is_at_work(it, shells))
        .cloned()
        .collect()
}

fn is_at_work(agent: &Arc<RunningAgent>, shells: &Shells) -> bool {
    Arc::strong_count(agent) > 1 || shells.knows(&agent.key)
}

/// Holds a host's turns and commands to what the database says, even while no call comes.
pub(crate) struct Watcher(Weak<RunningAgents>, Weak<Shells>);

impl Watcher {
    pub fn of(agents: &Agents) -> Self {
        Self(Arc::downgrade(&agents.running), Arc::downgrade(&agents.shells))
    }
}

impl Observer for Watcher {
    fn settings_changed(&self, key: Option<&str>, documents: &dyn Documents) {
        let (Some(all), Some(shells)) = (self.0.upgrade(), self.1.upgrade()) else { return };
        let agents = match key {
            Some(key) => all.lock().get(key).map(|(agent, _)| agent.clone()).into_iter().collect(),
            None => all_at_work(&all, &shells),
        };
        for agent in agents {
            // An agent whose settings cannot be read is refused at its next call.
            let _ = AgentSettings::read(documents, &agent.key).map(|it| agent.take_in(it, &shells));
        }
    }

    fn lease_lasts(&self, time: Option<Duration>) {
        self.1.upgrade().iter().for_each(|shells| shells.last_for(time));
    }

    fn has_commands(&self) -> bool {
        self.1.upgrade().is_some_and(|shells| !shells.jobs().is_empty())
    }
}

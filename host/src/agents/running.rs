//! The agents that this process has met lately.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Instant;

use parking_lot::Mutex;
use turnbox_core::dispatch::Receipts;
use turnbox_gate::{Access, Authority, Tenant};

use super::Agents;
use crate::store::AgentSettings;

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

    pub(super) fn lower_turns(&self, access: Access) {
        self.turns.lock().iter().filter_map(Weak::upgrade).for_each(|turn| turn.lower(access));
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
            let idle = all.values().filter(|(agent, _)| !self.is_at_work(agent));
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

    /// Of every tenant.
    pub(super) fn all_at_work(&self) -> Vec<Arc<RunningAgent>> {
        let all = self.running.lock();
        all.values().map(|(agent, _)| agent).filter(|it| self.is_at_work(it)).cloned().collect()
    }

    fn is_at_work(&self, agent: &Arc<RunningAgent>) -> bool {
        Arc::strong_count(agent) > 1 || self.shells.knows(&agent.key)
    }
}

//! Commands: one engine for jobs, background processes and servers, in any sandbox.

mod agent;
mod capability;
mod environment;
pub(crate) mod guard;
mod output;
mod process;
mod remote;
mod sandbox;
mod server;
mod site;
mod turn;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;

use self::agent::Agent;
pub(crate) use self::capability::{Holder, Mint};
pub(crate) use self::environment::{looks_secret, user_shell, without_own, without_secrets};
pub(crate) use self::output::whole_characters;
pub(crate) use self::process::{Input, Order, Process, Report, Status};
pub(crate) use self::server::{ServerOrder, ServerReport};
pub(crate) use self::turn::Shell;
use crate::gate::{Access, Grant};
use crate::limits::Limits;
use crate::names::DEFAULT_AGENT;
use crate::os::process::Keepers;
use crate::store::Spools;
use crate::sync::lock;
use crate::workspace::OwnFiles;

/// Beyond this many, the agents that have nothing running are forgotten.
const MAX_IDLE_AGENTS: usize = 64;

/// What all of a host's commands share.
pub(crate) struct Engine {
    keepers: Keepers,
    spools: Spools,
    scratch: PathBuf,
    own_files: Arc<OwnFiles>,
    /// Variables that the configuration names as holding secrets.
    secrets: Vec<String>,
    limits: Arc<Limits>,
}

/// A turn that names no agent is known by its workspace.
type Identity = Result<String, Option<PathBuf>>;

/// A host's commands. Dropping it ends them.
pub(crate) struct Shells {
    engine: Arc<Engine>,
    agents: Mutex<HashMap<Identity, Arc<Agent>>>,
}

impl Shells {
    pub fn new(
        spools: Spools,
        scratch: PathBuf,
        own_files: Arc<OwnFiles>,
        secrets: Vec<String>,
        limits: Arc<Limits>,
    ) -> Self {
        let engine =
            Engine { keepers: Keepers::default(), spools, scratch, own_files, secrets, limits };
        Self { engine: Arc::new(engine), agents: Mutex::default() }
    }

    fn agent(&self, grant: &Grant) -> Arc<Agent> {
        let mut agents = lock(&self.agents);
        if agents.len() > MAX_IDLE_AGENTS {
            agents.retain(|_, agent| Arc::strong_count(agent) > 1 || agent.is_busy());
        }
        agents
            .entry(grant.agent.clone().ok_or_else(|| grant.workspace.clone()))
            .or_default()
            .clone()
    }

    pub fn own_files(&self) -> Arc<OwnFiles> {
        self.engine.own_files.clone()
    }

    /// Begins to end whatever an agent started with more than `access`.
    pub fn lower(&self, name: &str, access: Access) {
        let agents = lock(&self.agents);
        let own = agents
            .iter()
            .filter(|(identity, _)| identity.as_deref().unwrap_or(DEFAULT_AGENT) == name);
        own.for_each(|(_, agent)| agent.lower(access));
    }

    /// Ends every background process and server, and waits until they have gone.
    pub async fn stop(&self) {
        let agents = std::mem::take(&mut *lock(&self.agents));
        join_all(agents.values().map(|agent| agent.stop())).await;
    }
}

/// Text as one word of a POSIX shell.
pub(crate) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

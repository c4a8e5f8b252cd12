//! Commands: one engine for jobs, background processes and servers, in any sandbox.

mod agent;
mod capability;
mod dialect;
mod environment;
pub(crate) mod guard;
mod output;
mod passwords;
mod prepared;
mod process;
mod reading;
mod remote;
mod requests;
mod sandbox;
mod screen;
mod screening;
mod server;
mod turn;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use turnbox_core::workspace::OwnFiles;
use turnbox_gate::{Access, Grant, Limits, Tenant, clipped};

use self::agent::Agent;
pub(crate) use self::dialect::{Dialect, local_launch, local_shell};
pub(crate) use self::environment::{looks_secret, without_own, without_secrets};
pub(crate) use self::output::{NOT_UTF_8, Unread, whole_characters};
use self::passwords::Passwords;
pub(crate) use self::passwords::without_credentials;
pub(crate) use self::process::{CommandRequest, Input, Process, Report, Status};
pub(crate) use self::requests::Requests;
pub(crate) use self::sandbox::exposure;
pub(crate) use self::screening::{CheckedCommand, Screened, ScreenedInput};
pub(crate) use self::server::{ServerReport, ServerRequest};
pub(crate) use self::turn::Shell;
use crate::os::process::Keepers;
use crate::store::Job;
use crate::store::Spools;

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
    /// Those in the host's variables, if there are any.
    passwords: LazyLock<Option<Arc<Passwords>>>,
    limits: Arc<Limits>,
}

/// An agent's key. Turns that name no agent share one, and are told apart by their workspaces.
type Identity = (String, Option<Option<PathBuf>>);

/// A host's commands. Dropping it ends them.
pub(crate) struct Shells {
    engine: Arc<Engine>,
    agents: Mutex<BTreeMap<Identity, (Tenant, Arc<Agent>)>>,
}

impl Shells {
    pub fn new(
        spools: Spools,
        scratch: PathBuf,
        own_files: Arc<OwnFiles>,
        secrets: Vec<String>,
        limits: Arc<Limits>,
    ) -> Self {
        let engine = Engine {
            keepers: Keepers::default(),
            spools,
            scratch,
            own_files,
            secrets,
            passwords: LazyLock::new(|| {
                Passwords::within(environment::all().map(|(_, value)| value)).map(Arc::new)
            }),
            limits,
        };
        Self { engine: Arc::new(engine), agents: Mutex::default() }
    }

    fn agent(&self, grant: &Grant) -> Arc<Agent> {
        let mut agents = self.agents.lock();
        if agents.len() > MAX_IDLE_AGENTS {
            agents.retain(|_, (_, agent)| Arc::strong_count(agent) > 1 || agent.is_busy());
        }
        let unnamed = grant.agent.is_none().then(|| grant.workspace.clone());
        let own = agents.entry((grant.agent_key().into_owned(), unnamed));
        own.or_insert_with(|| (grant.tenant.clone(), Arc::default())).1.clone()
    }

    fn with_key(&self, key: &str) -> Vec<Arc<Agent>> {
        let agents = self.agents.lock();
        let own = agents.range((key.to_owned(), None)..).take_while(|((own, _), _)| own == key);
        own.map(|(_, (_, agent))| agent.clone()).collect()
    }

    /// Whether the agent with this key may have something running.
    pub fn knows(&self, key: &str) -> bool {
        !self.with_key(key).is_empty()
    }

    /// Begins to end whatever the agent with this key started with more than `access`.
    pub fn lower(&self, key: &str, access: Access) {
        self.with_key(key).iter().for_each(|agent| agent.lower(access));
    }

    /// Has every command end after this long, unless it is called again, even if the host is frozen by then.
    pub fn last_for(&self, time: Option<Duration>) {
        self.engine.keepers.last_for(time);
        if time == Some(Duration::ZERO) {
            self.agents.lock().values().for_each(|(_, agent)| agent.lower(Access::ReadOnly));
        }
    }

    /// The commands and servers that are running.
    pub fn jobs(&self) -> Vec<Job> {
        let mut jobs = Vec::new();
        for ((key, _), (_, agent)) in self.agents.lock().iter() {
            jobs.extend(agent.running().into_iter().map(|process| Job {
                agent: key.clone(),
                id: process.id.clone(),
                command: without_credentials(&clipped(&process.command, 500)),
            }));
        }
        jobs
    }

    /// Ends a tenant's background processes and servers, or for the operator everyone's, and waits until they have gone.
    pub async fn stop(&self, tenant: &Tenant) {
        let is_meant = |own: &Tenant| tenant.name().is_none() || own == tenant;
        let agents: Vec<_> =
            self.agents.lock().extract_if(.., |_, (own, _)| is_meant(own)).collect();
        join_all(agents.iter().map(|(_, (_, agent))| agent.stop())).await;
    }
}

/// Text as one word of a POSIX shell.
fn quoted(text: &str) -> String {
    Dialect::Posix.quoted(text)
}

//! The Rust API: a [`Host`], which lasts as long as the process, and the [`Turn`]s that it begins.

mod builder;
mod check;
mod checkpoints;
mod delivery;
#[cfg(feature = "_fuzzing")]
pub mod fuzzing;
mod operator;
mod plugins;
mod runner;
mod runs;
mod tools;
mod turn;
mod turn_builder;
mod wake;
mod woken_turn;

use std::collections::HashSet;
use std::sync::{Arc, Weak};

use tokio_util::sync::CancellationToken;
use turnbox_core::dispatch::{Image, locale, time_zone};
use turnbox_core::run::Isolates;
use turnbox_core::workspace::{Checkpoints, MemoryWorkspace, Workspace};
use turnbox_gate::{
    Approvals, DockerSandbox, Grant, Limits, Result, Sandbox, Tenant, TurnGate, fail,
};

pub use self::builder::HostBuilder;
pub(crate) use self::check::Kind;
pub use self::checkpoints::Checkpoint;
pub(crate) use self::delivery::Scheduler;
pub use self::operator::Message;
pub use self::runner::Runner;
use self::runner::Runners;
pub use self::tools::Tool;
pub use self::turn::Turn;
pub use self::turn_builder::TurnBuilder;
pub use self::wake::Wake;
use crate::actions::{Action, Catalogue, Scope};
use crate::agents::{AgentTurn, Agents};
use crate::document::{Documents, Sources};
use crate::os;
use crate::plugins::Plugins;
use crate::runs::SPANS;
use crate::shell::Shell;
use crate::store::{Lease, WakeRecord};

const DEFAULT_CHECKPOINT_MAX_BYTES: u64 = 200 << 20;

/// Runs turns. Build one for the process, and clone it freely.
///
/// Its futures need a tokio runtime with time and I/O enabled. Building it is cheap: the isolate is
/// loaded by the first script, a plugin by its first call, and the journal by the first write.
#[derive(Clone, derive_more::Debug)]
#[debug("Host with {:?}", _0.limits)]
pub struct Host(pub(crate) Arc<Shared>);

/// `agents`, `runners` and `approvals` are as its tenant sees them.
#[derive(Clone)]
pub(crate) struct Shared {
    pub plugins: Arc<Plugins>,
    pub catalogue: Arc<Catalogue>,
    pub agents: Arc<Agents>,
    isolates: Arc<Isolates>,
    runners: Arc<Runners>,
    documents: Arc<Documents>,
    sources: Arc<Sources>,
    approvals: Approvals,
    limits: Arc<Limits>,
}

impl Host {
    /// Starts setting up a host.
    pub fn builder() -> HostBuilder {
        HostBuilder::default()
    }

    /// The same host for one tenant, which any text can name. It opens nothing, and nothing need be set up first.
    ///
    /// Its turns, and each of its methods, find only that tenant's agents, chats, notes, `store`, history,
    /// runs and approvals. Whatever their access, they reach no file outside their workspace, and run
    /// commands only in a container or on another machine.
    ///
    /// ```
    /// use turnbox::{Grant, Host};
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), turnbox::Error> {
    /// # let home = tempfile::tempdir().unwrap();
    /// let host = Host::builder().home(home.path()).build()?;
    /// let helper = Grant::new().agent("helper");
    /// let ours = host.tenant("ada@example.com").start_turn(helper.clone()).await?;
    /// let theirs = host.tenant("bob@example.com").start_turn(helper).await?;
    ///
    /// let script = r#"import { store } from "@arg/sdk"; const old = await store.list(); await store.set("k", 1); old"#;
    /// assert_eq!(ours.run_code(script).await.value, theirs.run_code(script).await.value);
    /// # Ok(())
    /// # }
    /// ```
    #[must_use]
    pub fn tenant(&self, name: impl Into<String>) -> Self {
        self.of(&Tenant::named(name.into()))
    }

    fn of(&self, tenant: &Tenant) -> Self {
        let (mut own, ledger) = (Shared::clone(&self.0), self.0.agents.ledger.of(tenant));
        own.runners = own.runners.of(tenant).into();
        own.approvals.remembered = Some(Arc::new(ledger.clone()));
        own.agents =
            Agents { ledger, registry: own.runners.clone(), ..Agents::clone(&own.agents) }.into();
        Self(own.into())
    }

    /// Begins a turn, whose authority is its [`Grant`] and never more. Give that, or a [`TurnBuilder`].
    ///
    /// It takes microseconds, unless the store is in PostgreSQL, or the agent has [a worktree](Grant::worktree) or is
    /// [moving](Self::set_workspace). It then waits for git or the ledger, so async code should use
    /// [`Self::start_turn`].
    ///
    /// # Errors
    ///
    /// If the grant's workspace cannot be opened, it lists a tool that does not exist, or the
    /// agent's name, or one of the turn's own Actions or limits, is wrong; and as `folder_change_pending`, while the agent is moving.
    pub fn begin_turn(&self, turn: impl Into<TurnBuilder>) -> Result<Turn> {
        // Tokio would otherwise have it yield to the very task that is waiting here.
        futures_executor::block_on(tokio::task::unconstrained(self.start_turn(turn)))
    }

    /// As [`Self::begin_turn`], and never blocks its thread.
    pub async fn start_turn(&self, turn: impl Into<TurnBuilder>) -> Result<Turn> {
        self.start(turn.into(), None, self.0.agents.ledger.lease().await?).await
    }

    /// Gives a picture or an SVG as models and their clients accept it: a PNG or a JPEG, of up to
    /// 1,568 pixels a side and 700 KiB.
    ///
    /// # Errors
    ///
    /// If it is no picture, is damaged, or is too large to hold.
    pub async fn fit_image(&self, bytes: &[u8]) -> Result<Image> {
        Ok(self.0.documents.fit_image("That picture", bytes, 1).await?.image)
    }

    async fn start(
        &self,
        turn: TurnBuilder,
        wake: Option<WakeRecord>,
        lease: Option<Lease>,
    ) -> Result<Turn> {
        let Shared { catalogue, agents, .. } = &*self.0;
        let limits = turn.limits_on(&self.0.limits)?;
        let TurnBuilder {
            grant,
            memory,
            actions: own_actions,
            approver,
            values,
            is_only_looking,
            ..
        } = turn;
        catalogue.check_further(&own_actions)?;
        let mut grant = self.resolve(grant, &own_actions).await?;
        // Commands need it in its exact spelling.
        grant.time_zone = grant.time_zone.as_deref().map(time_zone::spelled).transpose()?;
        grant.locale = grant.locale.as_deref().map(locale::spelled).transpose()?;
        let is_woken = wake.is_some();
        let start = agents.start_turn(&mut grant, wake).await?;
        let workspace = self.open_workspace(&mut grant, memory, &limits)?.map(Arc::new);
        if start.is_in_own_folder && !is_only_looking {
            agents.settle_here(grant.agent_name()).await?;
        }
        let mut approvals = self.0.approvals.clone();
        approvals.approver = approver.or(approvals.approver);
        let gate = TurnGate::new(grant, os::unique_id(), limits.clone(), approvals);
        let authority = gate.authority().clone();
        if let Some(lease) = lease {
            authority.depend_on(move || {
                if is_woken { lease.check_held() } else { Ok(()) }.and(lease.check_in_touch())
            });
        }
        let (agent, turn_id) = (authority.grant.agent_name(), &authority.turn_id);
        let span = tracing::debug_span!(target: SPANS, "turn", turnbox.agent = agent, turnbox.turn = turn_id);
        let scope = Arc::new_cyclic(|scope: &Weak<Scope>| {
            let scope = scope.clone();
            let for_commands =
                move |gate| scope.upgrade().map(|scope| scope.dispatcher(gate, scope.files()));
            Scope {
                shell: Shell::new(
                    agents.shells.clone(),
                    authority.clone(),
                    workspace.clone(),
                    Arc::new(for_commands),
                ),
                agent_turn: AgentTurn::new(agents.clone(), authority.clone(), start),
                authority,
                workspace,
                catalogue: catalogue.clone(),
                own_actions,
                values,
                closing: CancellationToken::new(),
                documents: self.0.documents.clone(),
                sources: self.0.sources.clone(),
                isolates: self.0.isolates.clone(),
                limits,
                runs: agents.runs.clone(),
                span,
            }
        });
        Ok(Turn { host: self.clone(), scope, gate })
    }

    /// Leaves `grant` saying what it has, by a folder's real path.
    fn open_workspace(
        &self,
        grant: &mut Grant,
        memory: Option<MemoryWorkspace>,
        limits: &Arc<Limits>,
    ) -> Result<Option<Workspace>> {
        let workspaces = &self.0.agents.workspaces;
        let memory = memory.filter(|_| grant.is_in_memory);
        (grant.is_in_memory, grant.memory_id) =
            (memory.is_some(), memory.as_ref().map(|it| it.id().to_owned()));
        let Some(folder) = &grant.workspace else {
            let workspace = memory.map(|memory| workspaces.open_in_memory(memory, &grant.tenant));
            return Ok(workspace.map(|workspace| workspace.bind(grant, limits)));
        };
        let checkpoints = Checkpoints::of_a_turn(
            // Nothing here changes while commands run on another machine.
            !grant.skips_checkpoints && !matches!(grant.sandbox, Sandbox::Ssh(_)),
            grant.checkpoint_max_bytes.unwrap_or(DEFAULT_CHECKPOINT_MAX_BYTES),
        );
        let workspace = workspaces.open(folder, &grant.tenant, checkpoints)?.bind(grant, limits);
        self.0.catalogue.note_workspace(grant.workspace.insert(workspace.real_path().to_owned()));
        Ok(Some(match grant.sandbox {
            Sandbox::Docker(_) => workspace.also_at(DockerSandbox::WORKSPACE),
            _ => workspace,
        }))
    }

    /// The grant as a turn begun now would have it, under what the operator has set for its agent.
    pub async fn resolve_grant(&self, grant: Grant) -> Result<Grant> {
        self.resolve(grant, &[]).await
    }

    async fn resolve(&self, mut grant: Grant, own_actions: &[Arc<Action>]) -> Result<Grant> {
        let is_own = |id: &str| own_actions.iter().any(|action| *action.id == *id);
        let agents = &self.0.agents;
        if grant.tenant.name().is_some() && grant.tenant != *agents.tenant() {
            fail!(
                BadRequest,
                "This grant is from a turn of another tenant's. Begin it on that tenant's host."
            );
        }
        grant.tenant = agents.tenant().clone();
        agents.registry.check_name(grant.agent_name())?;
        self.0.catalogue.check_rules(&grant.rules, is_own)?;
        for name in grant.tools.iter_mut().flatten().filter(|name| !is_own(name)) {
            *name = self.0.catalogue.id_of(name)?;
        }
        let mut seen = HashSet::new();
        grant.tools.iter_mut().for_each(|names| names.retain(|name| seen.insert(name.clone())));
        agents.apply(grant).await
    }

    /// The limits that it was built with.
    pub fn limits(&self) -> &Limits {
        &self.0.limits
    }

    /// Loads the isolate now, so that the first script need not wait for that.
    pub async fn warm_up(&self) {
        self.0.isolates.warm_up().await;
    }

    /// Ends every background process and server, or on a tenant's host that tenant's, and waits until they have gone and the latest runs are written. Dropping the
    /// last clone of the host ends them too, without waiting.
    pub async fn stop_processes(&self) {
        tokio::join!(
            self.0.agents.shells.stop(self.0.agents.tenant()),
            self.0.catalogue.stop_mounts()
        );
        self.0.agents.runs.flush().await;
        self.0.agents.ledger.leave().await;
    }
}

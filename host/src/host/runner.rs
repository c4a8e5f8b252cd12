//! Who takes an agent's woken turns.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::RwLock;
use turnbox_core::MemoryWorkspace;
use turnbox_gate::{Error, Grant, Result, Tenant, check_agent_name, fail};

use crate::agents::AgentRegistry;
use crate::host::{Turn, TurnBuilder, Wake};
use crate::store::Wakeable;

/// Takes an agent's turns: it gives a model the wake and the turn's tools, until the turn has ended.
///
/// ```
/// use std::sync::Arc;
/// use turnbox::{Error, Grant, Host, Message, Runner, Turn, Wake};
///
/// struct Echo;
///
/// impl Runner for Echo {
///     async fn take_turn(&self, _: Arc<Turn>, wake: Wake) -> Result<String, Error> {
///         Ok(wake.message.unwrap_or("Nothing was said.".into()))
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Error> {
/// # let home = tempfile::tempdir().unwrap();
/// let host = Host::builder().home(home.path()).agent(Grant::new().agent("echo"), Echo).build()?;
/// let sent = host.send(Message::to("echo", "Hello")).await?;
/// host.deliver_due().await?;
/// assert_eq!(host.call_status(&sent.call_id).await?.reply.as_deref(), Some("Hello"));
/// # Ok(())
/// # }
/// ```
pub trait Runner: Send + Sync + 'static {
    /// Takes one turn. If the agent has not ended it by then, the text is its `finish`. An error, a
    /// panic, no text or an unmet Done-when is a failure, and is tried again, up to
    /// [`Limits::runner_attempts`](crate::Limits::runner_attempts). For a model's rate limit give
    /// [`Busy`](crate::ErrorCode::Busy), which is tried again for much longer.
    fn take_turn(
        &self,
        turn: Arc<Turn>,
        wake: Wake,
    ) -> impl Future<Output = Result<String, Error>> + Send;
}

/// A [`Runner`] of any type.
#[derive(Clone)]
pub(crate) struct AnyRunner(pub Arc<dyn Fn(Arc<Turn>, Wake) -> Taking + Send + Sync>);

type Taking = BoxFuture<'static, Result<String>>;

impl AnyRunner {
    pub fn new(runner: impl Runner) -> Self {
        let runner = Arc::new(runner);
        Self(Arc::new(move |turn, wake| {
            let runner = runner.clone();
            async move { runner.take_turn(turn, wake).await }.boxed()
        }))
    }
}

type ByName = BTreeMap<String, (TurnBuilder, AnyRunner)>;

/// The agents that an embedder has added, as one tenant sees them.
#[derive(Default)]
pub(crate) struct Runners {
    /// By their tenants' keys.
    all: Arc<RwLock<HashMap<String, (Tenant, ByName)>>>,
    tenant: Tenant,
}

impl Runners {
    pub fn of(&self, tenant: &Tenant) -> Self {
        Self { all: self.all.clone(), tenant: tenant.clone() }
    }

    pub fn add(&self, turn: TurnBuilder, runner: AnyRunner) -> Result<()> {
        let (name, mut all) = (turn.grant.agent_name().to_owned(), self.all.write());
        check_agent_name(&name)?;
        let none_yet = || (self.tenant.clone(), ByName::new());
        let (_, own) = all.entry(self.tenant.key().to_owned()).or_insert_with(none_yet);
        if own.contains_key(&name) {
            fail!(AlreadyExists, "Two agents are called `{name}`. Name each with `Grant::agent`.");
        }
        own.insert(name, (turn, runner));
        Ok(())
    }

    pub fn remove(&self, agent: &str) -> bool {
        let (key, mut all) = (self.tenant.key(), self.all.write());
        let Some((_, own)) = all.get_mut(key) else { return false };
        let was_there = own.remove(agent).is_some();
        if own.is_empty() {
            all.remove(key);
        }
        was_there
    }

    fn get(&self, agent: &str) -> Option<(TurnBuilder, AnyRunner)> {
        self.all.read().get(self.tenant.key())?.1.get(agent).cloned()
    }

    /// What the agent was added with. One of a tenant's that was not has nothing.
    pub fn turn_of(&self, agent: &str) -> TurnBuilder {
        let unknown = || self.tenant.name().map_or_else(Grant::new, |_| Grant::nothing()).into();
        self.get(agent).map_or_else(unknown, |(turn, _)| turn)
    }

    /// The tenant with this key, if it has agents. Only the operator sees others.
    pub fn tenant(&self, key: &str) -> Option<Tenant> {
        let found = self.all.read().get(key).map(|(tenant, _)| tenant.clone());
        found.filter(|_| self.tenant.name().is_none())
    }
}

impl AgentRegistry for Runners {
    fn grant(&self, agent: &str) -> Result<Grant> {
        Ok(self.turn_of(agent).grant.agent(agent).following(true, true))
    }

    fn memory(&self, agent: &str) -> Option<MemoryWorkspace> {
        self.turn_of(agent).memory
    }

    fn wakeable(&self) -> Result<Wakeable> {
        let (all, tenant) = (self.all.clone(), self.tenant.clone());
        Ok(Arc::new(move |agent| {
            all.read().get(tenant.key()).is_some_and(|(_, own)| own.contains_key(agent))
        }))
    }
}

/// Hands each turn to the runner that its agent was added with.
pub(crate) struct Added;

impl Runner for Added {
    async fn take_turn(&self, turn: Arc<Turn>, wake: Wake) -> Result<String> {
        let Some((_, AnyRunner(runner))) = turn.host.0.runners.get(&wake.agent) else {
            fail!(Unavailable, "`{}` has no runner.", wake.agent)
        };
        runner(turn, wake).await
    }
}

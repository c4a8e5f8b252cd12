//! Who takes an agent's woken turns.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use turnbox_gate::{Error, Grant, Result, check_agent_name, fail};

use crate::agents::AgentRegistry;
use crate::host::{Turn, TurnBuilder, Wake};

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

/// The agents that an embedder has added.
pub(crate) struct Runners(BTreeMap<String, (TurnBuilder, AnyRunner)>);

impl Runners {
    pub fn new(agents: Vec<(TurnBuilder, AnyRunner)>) -> Result<Self> {
        let mut named = BTreeMap::new();
        for agent in agents {
            let name = agent.0.grant.agent_name().to_owned();
            check_agent_name(&name)?;
            if named.insert(name.clone(), agent).is_some() {
                fail!(
                    AlreadyExists,
                    "Two agents are called `{name}`. Name each with `Grant::agent`."
                );
            }
        }
        Ok(Self(named))
    }

    /// What the agent's turns have besides a grant.
    pub fn turn_of(&self, agent: &str) -> TurnBuilder {
        self.0.get(agent).map(|(turn, _)| turn.clone()).unwrap_or_default()
    }
}

impl AgentRegistry for Runners {
    fn grant(&self, agent: &str) -> Result<Grant> {
        let grant = self.0.get(agent).map_or_else(Grant::new, |(turn, _)| turn.grant.clone());
        Ok(grant.agent(agent).following(true, true))
    }

    fn wakeable(&self) -> Result<Vec<String>> {
        Ok(self.0.keys().cloned().collect())
    }
}

impl Runner for Arc<Runners> {
    async fn take_turn(&self, turn: Arc<Turn>, wake: Wake) -> Result<String> {
        let Some((_, AnyRunner(runner))) = self.0.get(&wake.agent) else {
            fail!(Unavailable, "`{}` has no runner.", wake.agent)
        };
        runner(turn, wake).await
    }
}

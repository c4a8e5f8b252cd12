//! Delivering wakes: beginning a turn for each, and handing it to the agent's runner.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::agents::{Agents, Briefing, Directory, blocking};
use crate::error::{Error, ErrorCode, Result, fail};
use crate::gate::Grant;
use crate::host::Host;
use crate::store::{Errand, Id};
use crate::turn::Turn;
use crate::wake::Wake;

/// How often to look for what time, or another process, has made due.
pub(crate) const LOOK_PERIOD: Duration = Duration::from_millis(200);
/// How long a runner may go on once its turn has ended.
const FAREWELL: Duration = Duration::from_secs(30);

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
///         Ok(wake.message.unwrap_or_default())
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
    /// Takes one turn. If the agent has not ended it by then, the text is its `finish`. An error or
    /// a panic is tried again, up to [`Limits::runner_attempts`](crate::Limits::runner_attempts).
    fn take_turn(
        &self,
        turn: Arc<Turn>,
        wake: Wake,
    ) -> impl Future<Output = Result<String, Error>> + Send;
}

/// A [`Runner`] of any type.
#[derive(Clone)]
pub(crate) struct AnyRunner(Arc<dyn Fn(Arc<Turn>, Wake) -> Taking + Send + Sync>);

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
#[derive(Default)]
pub(crate) struct Roster(pub BTreeMap<String, (Grant, AnyRunner)>);

impl Directory for Roster {
    fn grant(&self, agent: &str) -> Result<Grant> {
        let grant = self.0.get(agent).map_or_else(Grant::new, |(grant, _)| grant.clone());
        Ok(grant.agent(agent).following(true, true))
    }

    fn wakeable(&self) -> Result<Vec<String>> {
        Ok(self.0.keys().cloned().collect())
    }
}

impl Runner for Arc<Roster> {
    async fn take_turn(&self, turn: Arc<Turn>, wake: Wake) -> Result<String> {
        let Some((_, AnyRunner(runner))) = self.0.get(&wake.agent) else {
            fail!(Unavailable, "`{}` has no runner.", wake.agent)
        };
        runner(turn, wake).await
    }
}

/// This host's hold on a wake. Dropping it puts the wake back, unless its turn has dealt with it.
struct Claim {
    agents: Arc<Agents>,
    wake: Id<Errand>,
    failure: Option<Error>,
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Err(error) = self.agents.release(self.wake, self.failure.as_ref()) {
            tracing::warn!("{} stays with this host until it stops. {}", self.wake, error.message);
        }
    }
}

/// Delivers the wakes of a host's agents. Dropping it stops the turns that it has begun.
pub(crate) struct Courier {
    host: Host,
    runner: AnyRunner,
    /// The one agent to deliver to, if not all.
    only: Option<String>,
    turns: JoinSet<()>,
}

impl Courier {
    pub fn new(host: Host, runner: impl Runner, only: Option<String>) -> Self {
        Self { host, runner: AnyRunner::new(runner), only, turns: JoinSet::new() }
    }

    /// Begins a turn for each agent that is free and has a wake due, and counts them.
    async fn begin_due(&mut self) -> Result<usize> {
        let (agents, only) = (self.host.0.agents.clone(), self.only.clone());
        let claimed = blocking(&self.host.0.agents, move |_| {
            agents.look_around();
            let mut names = agents.directory.wakeable()?;
            names.retain(|name| only.as_ref().is_none_or(|only| only == name));
            let due = if names.is_empty() { Vec::new() } else { agents.claim(&names)? };
            let held = |briefing: Briefing| {
                (
                    Claim { agents: agents.clone(), wake: briefing.errand.id, failure: None },
                    briefing,
                )
            };
            Ok(due.into_iter().map(held).collect::<Vec<_>>())
        })
        .await?;
        let count = claimed.len();
        for (claim, briefing) in claimed {
            self.turns.spawn(deliver(self.host.clone(), self.runner.clone(), claim, briefing));
        }
        Ok(count)
    }

    pub async fn deliver_due(mut self) -> Result<usize> {
        let mut count = 0;
        loop {
            count += self.begin_due().await?;
            if self.turns.join_next().await.is_none() {
                return Ok(count);
            }
        }
    }

    pub async fn deliver(mut self) -> Infallible {
        let mut last_failure = None;
        loop {
            let failure = self.begin_due().await.err();
            if let Some(error) = failure.as_ref().filter(|_| failure != last_failure) {
                tracing::warn!("no wake can be delivered. {}", error.message);
            }
            last_failure = failure;
            tokio::select! {
                () = sleep(LOOK_PERIOD) => {}
                () = self.host.0.agents.stirred.notified() => {}
                Some(_) = self.turns.join_next() => {}
            }
        }
    }
}

async fn deliver(host: Host, runner: AnyRunner, mut claim: Claim, briefing: Briefing) {
    let (errand, patience) = (briefing.errand.clone(), host.0.limits.turn_timeout);
    let begin =
        blocking(&claim.agents, move |agents| host.begin(agents.grant_for(&errand)?, Some(errand)));
    let turn = match begin.await {
        Ok(turn) => Arc::new(turn),
        Err(error) => return claim.failure = Some(error),
    };
    let wake = Wake::new(briefing, turn.scope.authority.grant.is_planning);
    let taking = async {
        let words = AssertUnwindSafe(runner.0(turn.clone(), wake)).catch_unwind().await;
        let words = words.map_err(|_| ErrorCode::Internal.because("The runner panicked."))??;
        if turn.has_ended() { Ok(()) } else { turn.finish_with_words(&words).await }
    };
    let taken = tokio::select! {
        taken = taking => taken,
        error = overstay(&turn, &claim, patience) => Err(error),
    };
    let has_ended = turn.has_ended();
    turn.close().await;
    claim.failure = taken.err().filter(|_| !has_ended);
}

/// Resolves when a runner has had its time, or its wake has been cancelled.
async fn overstay(turn: &Turn, claim: &Claim, patience: Duration) -> Error {
    let (started, wake) = (Instant::now(), claim.wake);
    while !turn.has_ended() && started.elapsed() < patience {
        sleep(LOOK_PERIOD).await;
        if blocking(&claim.agents, move |agents| agents.was_cancelled(wake)).await == Ok(true) {
            return ErrorCode::Conflict.because("The operator cancelled it.");
        }
    }
    if turn.has_ended() {
        sleep(FAREWELL).await;
    }
    ErrorCode::Timeout
        .because(format!("The runner was stopped after {}.", humantime::format_duration(patience)))
}

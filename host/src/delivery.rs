//! Delivering wakes: beginning a turn for each, and handing it to the agent's runner.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::agents::{Agents, Briefing, LOOK_PERIOD, blocking};
use crate::error::{Error, ErrorCode, Result};
use crate::host::Host;
use crate::runner::{AnyRunner, Runner};
use crate::store::{Errand, Id};
use crate::turn::Turn;
use crate::wake::Wake;

/// How long a runner may go on once its turn has ended.
const FAREWELL: Duration = Duration::from_secs(30);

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

//! Delivering wakes: beginning a turn for each, and handing it to the agent's runner.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use turnbox_gate::{Error, ErrorCode, Result, clipped, error, hint, shown_name};

use super::runner::AnyRunner;
use super::{Host, Runner, Turn, Wake};
use crate::store::{ClaimedWake, Ledger, Subscription, WakeRecord, WorkState, shown_time};

/// How long a runner may go on once its turn has ended.
const EXIT_GRACE: Duration = Duration::from_secs(30);

/// Whoever answers a question wakes its agent. Looking this often is for one that was killed in between.
const RECHECK_ANSWERS: Duration = Duration::from_secs(5);

const PAUSED: &str = "The operator has paused the agent.";

const SHORT_TURN: Duration = Duration::from_millis(200);

/// This host's hold on a wake. Dropping it puts the wake back, and that try does not count.
struct Claim {
    ledger: Ledger,
    /// None once it has been released.
    wake: Option<Arc<WakeRecord>>,
}

impl Drop for Claim {
    fn drop(&mut self) {
        drop(self.wake.take().map(|wake| self.ledger.release(wake, None, Vec::new())));
    }
}

/// Delivers the wakes of a host's agents. Dropping it stops the turns that it has begun.
pub(crate) struct Scheduler {
    host: Host,
    runner: AnyRunner,
    /// The one agent to deliver to, if not all.
    only: Option<String>,
    turns: JoinSet<()>,
    answers_checked: Option<Instant>,
}

impl Scheduler {
    pub fn new(host: Host, runner: impl Runner, only: Option<String>) -> Self {
        Self {
            host,
            runner: AnyRunner::new(runner),
            only,
            turns: JoinSet::new(),
            answers_checked: None,
        }
    }

    /// Begins a turn for each agent that is free and has a wake due. Gives how many, and how long it
    /// is until the next is due.
    async fn begin_due(&mut self) -> Result<(usize, Duration)> {
        let own = self.host.clone();
        own.0.agents.reload_all().await;
        let tenants = match own.0.runners.tenants() {
            none if none.is_empty() => none,
            all => own.0.agents.ledger.with_wakes(all).await?,
        };
        let checks_answers = self.answers_checked.is_none_or(|it| it.elapsed() > RECHECK_ANSWERS);
        self.answers_checked = checks_answers.then(Instant::now).or(self.answers_checked);
        let (mut count, mut next) = (0, Duration::MAX);
        for host in tenants.iter().map(|tenant| own.of(tenant)).chain([own.clone()]) {
            if checks_answers && let Err(error) = host.0.agents.wake_the_answered().await {
                tracing::debug!("{}", error.message);
            }
            let (begun, due) = self.begin_due_of(&host).await?;
            (count, next) = (count + begun, next.min(due));
        }
        Ok((count, next))
    }

    /// The same, for one tenant.
    async fn begin_due_of(&mut self, host: &Host) -> Result<(usize, Duration)> {
        let agents = &host.0.agents;
        let (wakeable, mut wanted) = (agents.registry.wakeable()?, Vec::new());
        for agent in
            wakeable.iter().filter(|name| self.only.as_ref().is_none_or(|only| only == *name))
        {
            match agents.try_to_move(agent).await {
                Ok(_) if agents.settings(agent).await.is_ok_and(|it| it.is_paused) => {}
                Ok(is_settled) => wanted.push((agent.clone(), !is_settled)),
                Err(error) => tracing::debug!("{}", error.message),
            }
        }
        if wanted.is_empty() {
            return Ok((0, Duration::MAX));
        }
        let ledger = agents.ledger.clone();
        let hold = move |it: ClaimedWake| {
            (Claim { ledger: ledger.clone(), wake: Some(it.wake.clone().into()) }, it)
        };
        let (claimed, next) = agents.ledger.claim(wanted, wakeable, hold).await?;
        let count = claimed.len();
        for (claim, claimed) in claimed {
            self.turns.spawn(deliver(host.clone(), self.runner.clone(), claim, claimed));
        }
        Ok((count, next))
    }

    pub async fn deliver_due(mut self) -> Result<usize> {
        let mut count = 0;
        loop {
            count += self.begin_due().await?.0;
            if self.turns.join_next().await.is_none() {
                return Ok(count);
            }
        }
    }

    pub async fn deliver(&mut self) -> Infallible {
        let _offer = self.host.0.agents.ledger.offer_delivery(self.only.as_deref());
        let (mut changes, mut last_failure) = (self.host.0.agents.ledger.subscribe(), None);
        loop {
            let begun = self.begin_due().await;
            let (next, failure) = (begun.as_ref().map_or(Duration::MAX, |it| it.1), begun.err());
            if let Some(error) = failure.as_ref().filter(|_| failure != last_failure) {
                tracing::warn!("no wake can be delivered. {}", error.message);
            }
            last_failure = failure;
            tokio::select! {
                _ = timeout(next, changes.changed()) => {}
                Some(_) = self.turns.join_next() => {}
            }
        }
    }

    /// Waits for the turns that it has begun, and begins no other.
    #[cfg(feature = "cli")]
    pub async fn drain(&mut self) {
        if !self.turns.is_empty() {
            tracing::info!("no more turns are begun, and {} may still end", self.turns.len());
        }
        while self.turns.join_next().await.is_some() {}
    }

    /// Stops its turns, and waits until their wakes have been put back.
    pub async fn stop(mut self) {
        self.turns.shutdown().await;
        self.host.0.agents.ledger.flush().await;
    }
}

async fn deliver(host: Host, runner: AnyRunner, mut claim: Claim, claimed: ClaimedWake) {
    let (record, agents) = (Arc::new(claimed.wake.clone()), &host.0.agents);
    let (agent, id, started) = (shown_name(&record.agent), record.id, Instant::now());
    tracing::info!("`{agent}` begins a turn for {id} ({})", record.reason);
    let failure = take_turn(&host, &runner, record.clone(), claimed).await.err();
    let (seconds, why) =
        (started.elapsed().as_secs(), failure.as_ref().map(|it| it.message.clone()));
    claim.wake = None;
    // A pause is no failure, and the try does not count.
    let failure = failure.filter(|error| error.message != PAUSED);
    let released = agents.ledger.release(record.clone(), failure, agents.wakeable()).await;
    match (released, why) {
        (Err(error), _) => {
            tracing::warn!("{id} stays with this host until it stops. {}", error.message)
        }
        (Ok(now), None) if now.state == WorkState::Pending => {
            tracing::info!("`{agent}` is waiting in {id}, after {seconds} s")
        }
        (Ok(_), None) => tracing::info!("`{agent}` has finished {id}, in {seconds} s"),
        (Ok(now), Some(why)) => {
            let next = match (now.state, now.retry_ms) {
                (WorkState::Failed, _) => {
                    format!(
                        ", and has given up. {} tries again",
                        hint!("`turnbox retry {id}`", "`Host::retry_call`")
                    )
                }
                (WorkState::Pending, Some(time)) => {
                    format!(", and tries again at {}", shown_time(time))
                }
                _ => String::new(),
            };
            tracing::warn!(
                "`{agent}` has not finished {id}{next}. {}",
                clipped(&why, 500).replace('\n', " ")
            );
        }
    }
}

/// The error says why the turn did not end.
async fn take_turn(
    host: &Host,
    runner: &AnyRunner,
    record: Arc<WakeRecord>,
    claimed: ClaimedWake,
) -> Result<()> {
    let stops = host.0.agents.settings(&record.agent).await?.stops;
    let mut turn = host.0.runners.turn_of(&record.agent);
    turn.grant = host.0.agents.grant_for(&record).await?;
    let turn = Arc::new(host.start(turn, Some(claimed.wake.clone())).await?);
    let wake = Wake::new(claimed, &turn);
    let taking = async {
        let words = AssertUnwindSafe(runner.0(turn.clone(), wake)).catch_unwind().await;
        let words = words.map_err(|_| error!(Internal, "The runner panicked."))??;
        if turn.has_ended() { Ok(()) } else { turn.finish_with_words(&words).await }
    };
    let taken = tokio::select! {
        taken = taking => taken,
        error = must_stop(&turn, record, stops) => Err(error),
    };
    let has_ended = turn.has_ended();
    turn.close().await;
    if has_ended { Ok(()) } else { taken }
}

/// Resolves when a runner has had its time, or its wake has been cancelled or taken over, or a pause
/// has been added to the agent's `stops`.
async fn must_stop(turn: &Turn, wake: Arc<WakeRecord>, stops: u32) -> Error {
    let (ledger, time_limit) = (&turn.host.0.agents.ledger, turn.host.limits().turn_timeout);
    let lost = async {
        let mut changes = None;
        while !turn.has_ended() {
            match &mut changes {
                Some(changes) => Subscription::settled(changes).await,
                // A short turn never pays for a subscription.
                None => changes = Some(sleep(SHORT_TURN).map(|()| ledger.subscribe()).await),
            }
            match ledger.check_claim(wake.clone()).await {
                Err(lost) if lost.code == ErrorCode::PermissionDenied => return Some(lost),
                _ => {}
            }
            if turn.host.0.agents.settings(&wake.agent).await.is_ok_and(|it| it.stops != stops) {
                return Some(ErrorCode::Cancelled.because(PAUSED));
            }
        }
        None
    };
    if let Ok(Some(lost)) = timeout(time_limit, lost).await {
        return lost;
    }
    if turn.has_ended() {
        sleep(EXIT_GRACE).await;
    }
    error!(Timeout, "The runner was stopped after {}.", humantime::format_duration(time_limit))
}

//! One woken turn, from its claim to its release.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::time::{sleep, timeout};
use turnbox_gate::{Error, ErrorCode, Result, clipped, error, hint, shown_name};

use super::runner::AnyRunner;
use super::{Host, Turn, Wake};
use crate::store::{ClaimedWake, Lease, Ledger, TAKEN_OVER, WakeRecord, WorkState, shown_time};

/// How long a runner may go on once its turn has ended.
const EXIT_GRACE: Duration = Duration::from_secs(30);

const PAUSED: &str = "The operator has paused the agent.";

const SHORT_TURN: Duration = Duration::from_millis(200);

/// This host's hold on a wake. Dropping it puts the wake back, and that try does not count.
pub(super) struct Claim {
    ledger: Ledger,
    /// None once it has been released.
    wake: Option<Arc<WakeRecord>>,
}

impl Claim {
    pub fn new(ledger: Ledger, claimed: &ClaimedWake) -> Self {
        Self { ledger, wake: Some(claimed.wake.clone().into()) }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        drop(self.wake.take().map(|wake| self.ledger.release(wake, None, Arc::new(|_| false))));
    }
}

pub(super) async fn deliver(host: Host, runner: AnyRunner, mut claim: Claim, claimed: ClaimedWake) {
    let (record, agents) = (Arc::new(claimed.wake.clone()), &host.0.agents);
    let (agent, id, started) = (shown_name(&record.agent), record.id, Instant::now());
    tracing::info!("`{agent}` begins a turn for {id} ({})", record.reason);
    let lease = claimed.lease.clone();
    let failure = take_turn(&host, &runner, record.clone(), claimed).await.err();
    let (seconds, why) =
        (started.elapsed().as_secs(), failure.as_ref().map(|it| it.message.clone()));
    claim.wake = None;
    // A pause is no failure of the agent's, nor is an outage of the database, so the try does not count.
    let is_in_touch = lease.check_held().and(lease.check_in_touch()).is_ok();
    let failure = failure.filter(|it| is_in_touch && ![PAUSED, TAKEN_OVER].contains(&&*it.message));
    let released = agents.ledger.release(record.clone(), failure, agents.wakeable()).await;
    // Its work may have been the last in a folder that it is leaving.
    let _ = agents.try_to_move(&record.agent).await;
    if let Err(error) = &released {
        agents.ledger.nudge();
        tracing::warn!("{id} is put back once the store can be used. {}", error.message);
    }
    match (released.map(|now| (now.state, now.retry_ms)), why) {
        (Err(_), None) => {}
        (Ok((WorkState::Pending, _)), None) => {
            tracing::info!("`{agent}` is waiting in {id}, after {seconds} s")
        }
        (Ok(_), None) => tracing::info!("`{agent}` has finished {id}, in {seconds} s"),
        (now, Some(why)) => {
            let next = match now {
                Ok((WorkState::Failed, _)) => {
                    format!(
                        ", and has given up. {} tries again",
                        hint!("`turnbox retry {id}`", "`Host::retry_call`")
                    )
                }
                Ok((WorkState::Pending, Some(time))) => {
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
    let lease = claimed.lease.clone();
    let turn = Arc::new(host.start(turn, Some(claimed.wake.clone()), Some(lease.clone())).await?);
    let wake = Wake::new(claimed, &turn);
    let taking = async {
        let words = AssertUnwindSafe(runner.0(turn.clone(), wake)).catch_unwind().await;
        let words = words.map_err(|_| error!(Internal, "The runner panicked."))??;
        if turn.has_ended() { Ok(()) } else { turn.finish_with_words(&words).await }
    };
    let taken = tokio::select! {
        taken = taking => taken,
        error = must_stop(&turn, record, stops) => Err(error),
        error = loss_of(&lease) => Err(error),
    };
    let has_ended = turn.has_ended();
    turn.close().await;
    if has_ended { Ok(()) } else { taken }
}

async fn loss_of(lease: &Lease) -> Error {
    loop {
        match lease.check_held() {
            Ok(()) => sleep(lease.time_left().unwrap_or(Duration::MAX)).await,
            Err(error) => return error,
        }
    }
}

/// Resolves when a runner has had its time, or its wake has been cancelled or taken over, or a pause
/// has been added to the agent's `stops`.
async fn must_stop(turn: &Turn, wake: Arc<WakeRecord>, stops: u32) -> Error {
    let (ledger, time_limit) = (&turn.host.0.agents.ledger, turn.host.limits().turn_timeout);
    let lost = async {
        // A short turn never pays for a subscription.
        sleep(SHORT_TURN).await;
        let mut changes = ledger.subscribe_to(&wake.agent);
        while !turn.has_ended() {
            let claim = ledger.check_claim(wake.clone()).await;
            match (claim, turn.host.0.agents.reload(&wake.agent).await) {
                (Err(lost), _) if lost.code == ErrorCode::PermissionDenied => return Some(lost),
                (_, Ok(it)) if it.stops != stops => {
                    return Some(ErrorCode::Cancelled.because(PAUSED));
                }
                (Ok(()), Ok(_)) => {}
                _ => changes.look_again(),
            }
            changes.settled().await;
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

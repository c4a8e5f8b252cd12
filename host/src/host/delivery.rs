//! Delivering wakes: claiming those of the agents that are next in line, and beginning a turn for each.

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use turnbox_gate::Result;

use super::runner::AnyRunner;
use super::woken_turn::{Claim, deliver};
use super::{Host, Runner};
use crate::store::{ClaimedWake, Place, Subscription};

/// The most that are claimed at once, so that hosts share what is due.
const BATCH: usize = 16;
/// How many more are read at once, if none of those was for this host.
const PAGE: usize = 1024;
/// After a failure or a change, how long it is until it looks for what other hosts have left.
const SOON: Duration = Duration::from_secs(1);
/// Whoever answers a question wakes its agent. Looking this often is for one that was killed in between.
const RECHECK_ANSWERS: Duration = Duration::from_secs(5);

/// Delivers the wakes of a host's agents. Dropping it stops the turns that it has begun.
pub(crate) struct Scheduler {
    host: Host,
    runner: AnyRunner,
    /// The one agent to deliver to, if not all.
    only: Option<String>,
    turns: JoinSet<()>,
    /// None while no host is at work.
    next_recovery: Option<Instant>,
    answers_checked: Option<Instant>,
    /// Agents that are due and not for this host, by their tenants' keys and their names. Each is
    /// looked at again when something of its own changes, or the configuration.
    passed_over: HashMap<(String, String), Subscription>,
    edition: u64,
}

impl Scheduler {
    pub fn new(host: Host, runner: impl Runner, only: Option<String>) -> Self {
        let (runner, next_recovery) = (AnyRunner::new(runner), Some(Instant::now()));
        let (turns, answers_checked, passed_over, edition) = Default::default();
        Self { host, runner, only, turns, next_recovery, answers_checked, passed_over, edition }
    }

    /// For the tenant with this key, if that has agents here.
    fn host_of(&self, key: &str) -> Option<Host> {
        match self.host.0.agents.tenant().key() == key {
            true => Some(self.host.clone()),
            false => Some(self.host.of(&self.host.0.runners.tenant(key)?)),
        }
    }

    /// Takes up what hosts that have gone have left undone.
    async fn recover(&mut self) -> Result<()> {
        let ledger = self.host.0.agents.ledger.clone();
        let (stranded, next) = ledger.stranded().await?;
        for Host(own) in stranded.iter().filter_map(|key| self.host_of(key)) {
            own.agents.ledger.recover(own.agents.registry.wakeable()?).await?;
        }
        if self.answers_checked.is_none_or(|it| it.elapsed() > RECHECK_ANSWERS) {
            let waiting = ledger.tenants_waiting_for_approvals().await?;
            for Host(own) in waiting.iter().filter_map(|key| self.host_of(key)) {
                let _ =
                    own.agents.wake_the_answered().await.inspect_err(|it| tracing::debug!("{it}"));
            }
            self.answers_checked = Some(Instant::now());
        }
        self.next_recovery = next.map(|next| Instant::now() + next);
        Ok(())
    }

    /// Begins turns for the agents that are next in line. Gives how many, and how long it is until more are due.
    async fn begin_due(&mut self) -> Result<(usize, Duration)> {
        let edition = self.host.0.agents.registry.edition();
        if std::mem::replace(&mut self.edition, edition) != edition {
            self.passed_over.clear();
        }
        self.host.0.agents.reload_all().await;
        if self.next_recovery.is_some_and(|it| it <= Instant::now()) {
            self.recover().await?;
        }
        while self.turns.try_join_next().is_some() {}
        self.passed_over.retain(|_, changes| !changes.has_changed());
        let room = (self.host.limits().concurrent_turns as usize).saturating_sub(self.turns.len());
        let (room, mut after, mut next) = (room.min(BATCH), None, Duration::MAX);
        if room == 0 {
            return Ok((0, next));
        }
        loop {
            let length = if after.is_some() { PAGE } else { BATCH };
            let mut line = self.host.0.agents.ledger.line(after, length as u32).await?;
            after = line.get(length - 1).cloned();
            if let Some(early) = line.iter().position(|place| place.ahead_ms > 0) {
                next = next.min(Duration::from_millis(line[early].ahead_ms.unsigned_abs()));
                after = None;
                line.truncate(early);
            }
            line.retain(|it| {
                !self.passed_over.contains_key(&(it.tenant.clone(), it.agent.clone()))
            });
            let (mut count, mut rest) = (0, &line[..]);
            while count < room && !rest.is_empty() {
                let same =
                    rest.iter().take(room - count).take_while(|it| it.tenant == rest[0].tenant);
                let (places, later) = rest.split_at(same.count());
                let (begun, due) = self.begin_turns(places).await?;
                (count, next, rest) = (count + begun, next.min(due), later);
            }
            match (count, &after) {
                (0, Some(_)) => {}
                (0, None) => return Ok((0, next)),
                _ => {
                    return Ok((
                        count,
                        if after.is_some() || !rest.is_empty() { Duration::ZERO } else { next },
                    ));
                }
            }
        }
    }

    /// The same, for agents of one tenant.
    async fn begin_turns(&mut self, places: &[Place]) -> Result<(usize, Duration)> {
        let (mut wanted, mut next) = (Vec::new(), Duration::MAX);
        let Some(host) = self.host_of(&places[0].tenant) else { return Ok((0, next)) };
        let (agents, wakeable) = (&host.0.agents, host.0.agents.registry.wakeable()?);
        for Place { tenant, agent, .. } in places {
            if self.only.as_ref().is_some_and(|only| only != agent) {
                continue;
            }
            let changes = agents.ledger.is_remote().then(|| agents.ledger.subscribe_to(agent));
            let is_moving = async {
                let is_moving = !agents.try_to_move(agent).await?;
                let settings = agents.settings(agent).await?;
                let is_held =
                    settings.is_paused || agents.elsewhere(agent, &settings).await?.is_some();
                Result::<_>::Ok((!is_held).then_some(is_moving))
            };
            match if wakeable(agent) { is_moving.await } else { Ok(None) } {
                Ok(Some(is_moving)) => wanted.push((agent.clone(), is_moving)),
                Ok(None) => {
                    self.passed_over.extend(changes.map(|it| ((tenant.clone(), agent.clone()), it)))
                }
                Err(error) => {
                    tracing::debug!("{}", error.message);
                    next = SOON;
                }
            }
        }
        if wanted.is_empty() {
            return Ok((0, next));
        }
        let ledger = agents.ledger.clone();
        let hold = move |it: ClaimedWake| (Claim::new(ledger.clone(), &it), it);
        let (claimed, due) = agents.ledger.claim(wanted, hold).await?;
        let count = claimed.len();
        for (claim, claimed) in claimed {
            self.turns.spawn(deliver(host.clone(), self.runner.clone(), claim, claimed));
        }
        Ok((count, next.min(due)))
    }

    pub async fn deliver_due(mut self) -> Result<usize> {
        let mut count = 0;
        loop {
            let (begun, next) = self.begin_due().await?;
            count += begun;
            if !next.is_zero() && self.turns.join_next().await.is_none() {
                return Ok(count);
            }
        }
    }

    pub async fn deliver(&mut self) -> Infallible {
        let ledger = self.host.0.agents.ledger.clone();
        let (mut changes, mut loose_ends) = (ledger.subscribe(), ledger.subscribe_to_loose_ends());
        let (mut offers, mut last_failure) = (Vec::new(), None);
        let pins = self.host.0.agents.own_pins().into_iter().map(|pin| pin.to_string());
        for place in pins.chain([String::new()]) {
            offers.push(ledger.offer_delivery(self.only.as_deref(), &place).await);
        }
        loop {
            let begun = self.begin_due().await;
            let (next, failure) = (begun.as_ref().map_or(SOON, |it| it.1), begun.err());
            if let Some(error) = failure.as_ref().filter(|_| failure != last_failure) {
                tracing::warn!("no wake can be delivered. {}", error.message);
            }
            let recovery = self.next_recovery.filter(|_| failure.is_none());
            let recovery = recovery.map_or(Duration::MAX, |it| it.duration_since(Instant::now()));
            last_failure = failure;
            tokio::select! {
                biased;
                () = loose_ends.changed() => {
                    (self.next_recovery, self.answers_checked) = (Some(Instant::now()), None);
                    self.passed_over.clear();
                }
                () = changes.changed() => self.next_recovery = self.next_recovery.or(Some(Instant::now() + SOON)),
                Some(_) = self.turns.join_next() => {}
                () = tokio::task::yield_now(), if next.is_zero() => {}
                () = sleep(next.min(recovery)) => {}
                () = edit_of(&self.host, self.edition), if !self.passed_over.is_empty() => {}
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

/// Resolves when the configuration has changed. It asks the store nothing.
async fn edit_of(host: &Host, edition: u64) {
    while host.0.agents.registry.edition() == edition {
        sleep(SOON).await;
    }
}

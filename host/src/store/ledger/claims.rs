//! Claims, by which any number of hosts deliver from one queue.
//!
//! A host claims a wake in one transaction. The claim holds while that host has its lease and the turn is
//! within its time. So no two hosts deliver one wake, and one whose host has gone is delivered again.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use turnbox_gate::{Error, ErrorCode, Result, clipped, fail};

use super::{Ledger, Size, Transaction, Wakeable, millis};
use crate::store::backend::Purpose;
use crate::store::{Author, Item, Lease, Task, WakeRecord, WorkState};

pub(crate) const TAKEN_OVER: &str = "This turn has had its time, and another host has taken over.";
/// How long after a turn's time its host has to stop it, before another takes over.
const GRACE_MS: i64 = 3000;
/// A rate limit lasts longer than the pauses between tries, so each try but the first is worth this many.
const DEFERRALS_PER_TRY: u32 = 5;
const IS_FREE: &str = "NOT EXISTS (SELECT 1 FROM wakes WHERE agent = ?1 AND owner IS NOT NULL)";
const NEXT: &str = "agent = ?1 AND state = 'pending' AND due IS NOT NULL ORDER BY due, id";
/// While an agent is moving, only wakes that are tied to a folder run. The `+` makes the database use the
/// index by folder, and so skip those that are held.
const NEXT_WITH_FOLDER: &str = "agent = ?1 AND state = 'pending' AND +due IS NOT NULL AND folder IS NOT NULL ORDER BY +due, id";

/// A tenant's key, a wake's number, and when the claim ends.
pub(super) type ClaimKey = (String, i64, i64);

/// A wake that this host has claimed, with all that its turn is told.
pub(crate) struct ClaimedWake {
    pub wake: WakeRecord,
    pub lease: Lease,
    pub notes: String,
    pub task: Option<Task>,
    pub checklist: Vec<Item>,
}

impl Ledger {
    /// Claims the earliest due wake of each of `agents` that has none under way, and gives how long
    /// it is until the next of theirs is due. With each agent is whether it is moving.
    ///
    /// Each wake goes through `hold` at once, so that a caller who has gone away can release it.
    pub async fn claim<T: Send + 'static>(
        &self,
        agents: Vec<(String, bool)>,
        hold: impl Fn(ClaimedWake) -> T + Send + 'static,
    ) -> Result<(Vec<T>, Duration)> {
        let claim = move |ledger: &Self| {
            let lease = ledger.backend().lease()?;
            ledger.transaction(Purpose::WriteLedger, |sql| {
                let (mut claimed, mut next) = (Vec::new(), Duration::MAX);
                for (agent, is_moving) in agents {
                    let filter = if is_moving { NEXT_WITH_FOLDER } else { NEXT };
                    let filter = format!("{IS_FREE} AND {filter}");
                    let Some(mut wake) = sql.first::<WakeRecord>(&filter, [agent])? else {
                        continue;
                    };
                    match wake.retry_ms.take().max(wake.due_ms).unwrap_or(0) - sql.now {
                        ahead @ 1.. => next = next.min(Duration::from_millis(ahead.unsigned_abs())),
                        _ => {
                            let own = sql.claim(wake, &lease)?;
                            ledger.shared.claims.lock().insert(ledger.key_of(&own.wake));
                            claimed.push(hold(own));
                        }
                    }
                }
                Ok((claimed, next))
            })
        };
        self.on(self.writer(), Size::Small, claim).await
    }

    fn key_of(&self, wake: &WakeRecord) -> ClaimKey {
        (self.tenant.key().to_owned(), wake.id.number(), wake.claimed_until_ms.unwrap_or(i64::MAX))
    }

    /// Fails if the turn that was begun for `claimed` may not go on.
    pub async fn check_claim(&self, claimed: Arc<WakeRecord>) -> Result<()> {
        self.read(move |sql| sql.check_claim(&claimed)).await
    }

    /// Gives up this host's claim, whether or not the future is awaited. `failure` is why the turn did
    /// not end. With none, the try does not count. Gives the wake as that leaves it.
    pub fn release(
        &self,
        claimed: Arc<WakeRecord>,
        failure: Option<Error>,
        wakeable: Wakeable,
    ) -> impl Future<Output = Result<WakeRecord>> + use<> {
        let held = scopeguard::guard((self.clone(), self.key_of(&claimed)), |(ledger, key)| {
            ledger.shared.claims.lock().remove(&key);
        });
        self.write_sized(Size::Small, move |sql| {
            // It goes with the transaction, even one that cannot begin.
            drop(held);
            let mut wake = sql.get(claimed.id)?;
            if !wake.is_claimed_as(&claimed) {
                return Ok(wake);
            }
            wake.owner = None;
            // A `wait` sets the attempts back to zero.
            let is_unfinished = wake.attempts > 0 && wake.state == WorkState::Pending;
            let most_deferrals =
                DEFERRALS_PER_TRY.saturating_mul(sql.limits.runner_attempts.saturating_sub(1));
            match failure {
                Some(error)
                    if is_unfinished
                        && error.code == ErrorCode::Busy
                        && wake.deferrals < most_deferrals =>
                {
                    let pause =
                        sql.limits.runner_back_off.saturating_mul(1 << wake.deferrals.min(9));
                    (wake.attempts, wake.interruptions) =
                        (wake.attempts - 1, wake.interruptions + 1);
                    (wake.deferrals, wake.retry_ms) =
                        (wake.deferrals + 1, Some(sql.now + millis(pause)));
                    wake.outcome = Some(clipped(&error.message, 4000).into_owned());
                }
                // Another try would do the work again, and be refused again.
                Some(error)
                    if wake.attempts >= sql.limits.runner_attempts
                        || error.code == ErrorCode::PermissionDenied =>
                {
                    sql.save(&mut wake)?;
                    return sql
                        .give_up(wake, &error.message, &*wakeable)
                        .and_then(|()| sql.get(claimed.id));
                }
                Some(error) if is_unfinished => {
                    let factor = 4_u32.saturating_pow(wake.attempts - 1);
                    let pause = sql.limits.runner_back_off.saturating_mul(factor);
                    wake.retry_ms = Some(sql.now + millis(pause));
                    wake.outcome = Some(clipped(&error.message, 4000).into_owned());
                }
                None if is_unfinished => {
                    (wake.attempts, wake.outcome) = (wake.attempts - 1, None);
                    wake.interruptions += 1;
                }
                _ => {}
            }
            sql.save(&mut wake).map(|_| wake)
        })
    }

    /// Gives the keys of the tenants that have something to [recover](Self::recover), and when to look again.
    pub async fn stranded(&self) -> Result<(BTreeSet<String>, Option<Duration>)> {
        let query = "SELECT tenant, id, owner, CAST(body ->> 'claimed_until_ms' AS BIGINT) FROM main.wakes WHERE owner IS NOT NULL
            UNION ALL SELECT DISTINCT tenant, 0, watcher, CAST(NULL AS BIGINT) FROM main.wakes WHERE watcher IS NOT NULL";
        let look = |ledger: &Self| {
            let next = ledger.backend().expire_leases()?;
            ledger.transaction(Purpose::ReadLedger, |sql| {
                let (mut tenants, mut up) = (BTreeSet::new(), HashMap::new());
                for (tenant, number, host, until) in
                    sql.rows::<(String, i64, String, Option<i64>)>(query, ())?
                {
                    if !up.contains_key(&host) {
                        up.insert(host.clone(), sql.is_host_up(&host)?);
                    }
                    let is_lost = |until| sql.is_lost(&(tenant.clone(), number, until), &host);
                    if !up[&host] || until.is_some_and(is_lost) {
                        tenants.insert(tenant);
                    }
                }
                Ok((tenants, next))
            })
        };
        self.on(self.reader(), Size::Small, look).await
    }

    /// Frees the claims of hosts that have stopped or overrun, and wakes those who wait for a command
    /// that such a host ran.
    pub async fn recover(&self, wakeable: Wakeable) -> Result<()> {
        self.write(move |sql| {
            for mut wake in sql.all::<WakeRecord>("owner IS NOT NULL", ())? {
                let (host, key) = (wake.owner.take().unwrap_or_default(), sql.ledger.key_of(&wake));
                // A turn of this host's own is being stopped, and is then released.
                let is_stopping = sql.ledger.shared.claims.lock().contains(&key);
                if !is_stopping && (sql.is_lost(&key, &host) || !sql.is_host_up(&host)?) {
                    sql.save(&mut wake)?;
                    if wake.attempts >= sql.limits.runner_attempts {
                        sql.give_up(wake, "its host stopped", &*wakeable)?;
                    }
                }
            }
            for wake in sql.all::<WakeRecord>("watcher IS NOT NULL", ())? {
                if !sql.is_up(wake.watcher.as_deref())? {
                    let evidence = json!({ "id": wake.target, "status": "killed", "detail": "It ended with the host that ran it." });
                    sql.make_due(wake, evidence)?;
                }
            }
            Ok(())
        })
        .await
    }

    /// Whether a host that is up is delivering it.
    pub async fn is_claimed(&self, wake: &WakeRecord) -> bool {
        let host = wake.owner.clone();
        host.is_some() && self.read(move |sql| sql.is_up(host.as_deref())).await != Ok(false)
    }
}

impl Transaction<'_> {
    pub fn is_up(&self, host: Option<&str>) -> Result<bool> {
        host.map_or(Ok(false), |host| self.is_host_up(host))
    }

    /// Whether a claim is past its time, or is one that this host failed to release.
    fn is_lost(&self, key @ (.., until): &ClaimKey, host: &str) -> bool {
        match self.ledger.backend().is_own(host) {
            true => !self.ledger.shared.claims.lock().contains(key),
            false => *until < self.now,
        }
    }

    fn claim(&self, mut wake: WakeRecord, lease: &Lease) -> Result<ClaimedWake> {
        if let Some(target) = wake.target.take() {
            (wake.evidence, wake.watcher) =
                (Some(json!({ "timed_out": true, "waited_for": target })), None);
        }
        (wake.owner, wake.attempts) = (Some(lease.host.clone()), wake.attempts + 1);
        wake.claimed_until_ms = Some(self.now + millis(self.limits.turn_timeout) + GRACE_MS);
        self.save(&mut wake)?;
        Ok(ClaimedWake {
            notes: self.account(&self.owner_of(&wake)?)?.notes,
            task: wake.task.map(|task| self.get(task)).transpose()?,
            checklist: self.checklist(wake.id.to_string())?.items,
            wake,
            lease: lease.clone(),
        })
    }

    pub fn check_claim(&self, claimed: &WakeRecord) -> Result<()> {
        let now = self.get(claimed.id)?;
        if now.state == WorkState::Cancelled {
            fail!(PermissionDenied, "The operator has cancelled this turn.");
        }
        // In a state folder, a host that can ask is up.
        if !now.is_claimed_as(claimed)
            || (self.ledger.is_remote() && !self.is_up(now.owner.as_deref())?)
        {
            fail!(PermissionDenied, "{TAKEN_OVER}");
        }
        Ok(())
    }

    fn give_up(&self, wake: WakeRecord, why: &str, wakeable: &dyn Fn(&str) -> bool) -> Result<()> {
        let (WakeRecord { agent, id, .. }, why) = (&wake, clipped(why, 4000));
        let attempts = wake.attempts + wake.deferrals;
        let text =
            format!("`{agent}` could not take its turn for {id}, in {attempts} tries: {why}");
        if wake.state == WorkState::Pending {
            self.post(wake.chat, Author::Host, text.clone())?;
        }
        self.end_wake(wake, WorkState::Failed, text, wakeable)
    }
}

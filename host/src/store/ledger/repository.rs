//! What agents in one repository share: their worktrees, and their advisory locks on files.

use std::sync::Arc;
use std::time::Duration;

use turnbox_gate::{Result, fail, hint};

use super::{Ledger, Transaction, millis};
use crate::store::{Actor, Id, Lock, WakeRecord, Worktree, shown_time, stored};

pub(crate) const MAX_LOCKS: usize = 1000;

/// Whether two keys are the same, or one is a folder that holds the other.
fn overlap(a: &str, b: &str) -> bool {
    let holds = |outer: &str, inner: &str| {
        outer == "." || inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'))
    };
    a == b || holds(a, b) || holds(b, a)
}

fn in_order(mut locks: Vec<Lock>) -> Vec<Lock> {
    locks.sort_by(|a, b| (&a.repository, &a.key).cmp(&(&b.repository, &b.key)));
    locks
}

impl Ledger {
    /// By agent.
    pub async fn worktrees(&self, repository: String) -> Result<Vec<Worktree>> {
        self.read(|sql| sql.all("repository = ? ORDER BY agent", [repository])).await
    }

    /// One that is made again keeps the base that it had.
    pub async fn add_worktree(&self, mut worktree: Worktree) -> Result<Worktree> {
        self.write(move |sql| {
            let key = [&worktree.repository, &worktree.agent];
            if let Some(old) = sql.first::<Worktree>("repository = ? AND agent = ?", key)? {
                (worktree.id, worktree.base, worktree.landed) = (old.id, old.base, old.landed);
            }
            sql.save(&mut worktree).map(|_| worktree)
        })
        .await
    }

    pub async fn mark_set_up(&self, id: Id<Worktree>) -> Result<()> {
        self.write(move |sql| sql.save(&mut Worktree { is_new: false, ..sql.get(id)? }).map(drop))
            .await
    }

    pub async fn mark_landed(&self, id: Id<Worktree>, landed: Id<WakeRecord>) -> Result<()> {
        self.write(move |sql| sql.save(&mut Worktree { landed, ..sql.get(id)? }).map(drop)).await
    }

    /// The messages to a worktree's agent that set a Done-when, and whose work has not landed. Oldest first.
    pub async fn unlanded(
        &self,
        Worktree { agent, landed, .. }: Worktree,
    ) -> Result<Vec<WakeRecord>> {
        let filter = "id > ? AND agent = ? AND state != 'cancelled' AND task IS NULL AND body ->> 'done_when' IS NOT NULL ORDER BY id";
        self.read(move |sql| sql.all(filter, (landed.number(), agent))).await
    }

    pub async fn locks(&self, repository: String) -> Result<Vec<Lock>> {
        self.read(move |sql| sql.locks(&repository)).await
    }

    /// Takes all or none. A lock that the agent has already is renewed.
    pub async fn lock(
        &self,
        repository: String,
        actor: &Arc<Actor>,
        keys: Vec<String>,
        time: Duration,
    ) -> Result<Vec<Lock>> {
        self.write_as(actor, move |sql, actor| {
            let turn =
                (!actor.authority.grant.is_for_one_call).then(|| actor.authority.turn_id.clone());
            let (agent, work) = (
                actor.agent().to_owned(),
                actor.wake.as_ref().map(|it| it.id.to_string()).or(turn),
            );
            sql.remove::<Lock>("expires <= ?", [sql.now])?;
            let (own, others): (Vec<_>, Vec<_>) =
                sql.locks(&repository)?.into_iter().partition(|lock| lock.agent == agent);
            let in_the_way =
                others.iter().filter(|lock| keys.iter().any(|key| overlap(key, &lock.key)));
            let held = |it: &Lock| {
                format!("`{}` holds {} until {}", it.agent, it.key, shown_time(it.expires_ms))
            };
            let held: Vec<_> = in_the_way.take(10).map(held).collect();
            if !held.is_empty() {
                fail!(
                    Conflict,
                    "{}. Nothing was locked: work on something else, or ask for it.",
                    held.join("; ")
                );
            }
            if keys.len() + own.iter().filter(|lock| !keys.contains(&lock.key)).count() > MAX_LOCKS
            {
                fail!(
                    Busy,
                    "An agent can hold {MAX_LOCKS} locks. Unlock some, or lock their folder."
                );
            }
            let take = |key: String| {
                let id =
                    own.iter().find(|lock| lock.key == key).map_or(Id::default(), |lock| lock.id);
                let (repository, agent) = (repository.clone(), agent.clone());
                let expires_ms = sql.now + millis(time);
                let mut lock = Lock { id, repository, key, agent, expires_ms, work: work.clone() };
                sql.save(&mut lock).map(|_| lock)
            };
            keys.into_iter().map(take).collect()
        })
        .await
    }

    /// Gives up the agent's own locks on `keys`, or with none all of them.
    pub async fn unlock(
        &self,
        repository: String,
        agent: String,
        keys: Option<Vec<String>>,
    ) -> Result<Vec<Lock>> {
        self.write(move |sql| {
            let mut locks = sql.locks(&repository)?;
            locks.retain(|lock| {
                keys.as_ref().map_or(lock.agent == agent, |keys| keys.contains(&lock.key))
            });
            if let Some(Lock { agent, key, .. }) = locks.iter().find(|lock| lock.agent != agent) {
                fail!(
                    Conflict,
                    "`{agent}` holds {key}, and only it can unlock that. Nothing was unlocked."
                );
            }
            locks.iter().try_for_each(|lock| sql.free(lock)).map(|()| locks)
        })
        .await
    }

    /// For a direct turn that has ended, whether or not the future is awaited.
    pub fn unlock_turn(&self, turn_id: String) -> impl Future<Output = Result<()>> + use<> {
        self.write(move |sql| sql.end_locks(&turn_id))
    }

    /// In every repository.
    pub async fn all_locks(&self) -> Result<Vec<Lock>> {
        self.read(|sql| sql.all("expires > ?", [sql.now]).map(in_order)).await
    }

    /// The operator's doing, in every repository. With no keys it frees all of the agent's.
    pub async fn free_locks(&self, agent: String, keys: Vec<String>) -> Result<Vec<Lock>> {
        self.write(move |sql| {
            let mut locks = sql.all::<Lock>(
                "body ->> 'agent' = ? AND expires > ? ORDER BY id",
                (&agent, sql.now),
            )?;
            locks.retain(|lock| keys.is_empty() || keys.contains(&lock.key));
            let missing = keys.iter().find(|key| locks.iter().all(|lock| lock.key != **key));
            if locks.is_empty() || missing.is_some() {
                let which = missing.map(|key| format!(" on {key}")).unwrap_or_default();
                fail!(
                    NotFound,
                    "`{agent}` holds no lock{which}, so nothing was freed. {} lists them.",
                    hint!("`turnbox locks`", "list_locks")
                );
            }
            locks.iter().try_for_each(|lock| sql.free(lock)).map(|()| locks)
        })
        .await
    }
}

impl Transaction<'_> {
    pub fn free(&self, lock: &Lock) -> Result<()> {
        self.remove::<Lock>("id = ?", [lock.id.number()])
    }

    pub fn end_locks(&self, work: &str) -> Result<()> {
        self.remove::<Lock>("body ->> 'work' = ?", [work])
    }

    /// Those of a direct turn, and those that single calls of its agent have taken in its repository.
    pub fn direct_locks(&self, actor: &Actor) -> Result<Vec<Lock>> {
        let filter = "body ->> 'work' = ? OR (body ->> 'work' IS NULL AND body ->> 'agent' = ? AND instr(? || '/', repository || '/') = 1)";
        self.all(
            filter,
            [&*actor.authority.turn_id, actor.agent(), &stored(actor.folder.as_deref())],
        )
    }

    pub fn pass_on_locks(&self, actor: &Actor, wake: Id<WakeRecord>) -> Result<()> {
        let locks = if actor.wake.is_none() { self.direct_locks(actor)? } else { Vec::new() };
        locks.into_iter().try_for_each(|lock| {
            self.save(&mut Lock { work: Some(wake.to_string()), ..lock }).map(drop)
        })
    }

    fn locks(&self, repository: &str) -> Result<Vec<Lock>> {
        self.all("repository = ? AND expires > ?", (repository, self.now)).map(in_order)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_overlaps_what_is_in_it() {
        assert!(
            overlap("a", "a/b") && overlap("a/b", "a") && overlap(".", "a") && !overlap("a", "ab")
        );
    }
}

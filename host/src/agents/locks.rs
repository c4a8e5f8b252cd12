//! Advisory locks, by which the agents in one repository keep off each other's files.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::repository::{Repository, text};
use super::{Conduct, millis, shown_time};
use crate::error::{ErrorCode, Result, fail};
use crate::gate::{Act, Permit};
use crate::store::{Id, Ledger, Lock, Worktree};
use crate::text::clipped;

const MAX_LOCKS: usize = 1000;
const MAX_KEY_BYTES: usize = 4096;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Held {
    /// From the top of the repository, with forward slashes.
    path: String,
    /// The agent that has it.
    holder: String,
    expires: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Locked {
    /// The locks that were taken, or given up.
    locks: Vec<Held>,
    /// Each path that was given in another form, and the key that it was rewritten to.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    rewritten: BTreeMap<String, String>,
}

impl From<&Lock> for Held {
    fn from(lock: &Lock) -> Self {
        Self {
            path: lock.key.clone(),
            holder: lock.agent.clone(),
            expires: shown_time(lock.expires_ms),
        }
    }
}

/// A path's key, or none if it is outside. `prefix` leads to the workspace from the top, which is any of `tops`.
fn key(given: &str, prefix: &str, tops: &[String]) -> Option<String> {
    let given = given.replace('\\', "/");
    let whole = if given.starts_with('/') || given.get(1..3) == Some(":/") {
        let under = |top: &String| {
            given
                .strip_prefix(top.trim_end_matches('/'))
                .filter(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        tops.iter().find_map(under)?.to_owned()
    } else {
        format!("{prefix}/{given}")
    };
    let mut parts = Vec::new();
    for part in whole.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." {
            parts.pop()?;
        } else {
            parts.push(part);
        }
    }
    Some(if parts.is_empty() { ".".to_owned() } else { parts.join("/") })
}

/// Whether they are the same, or one is a folder that holds the other.
fn overlap(a: &str, b: &str) -> bool {
    let holds = |outer: &str, inner: &str| {
        outer == "." || inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'))
    };
    a == b || holds(a, b) || holds(b, a)
}

fn current(ledger: &Ledger<'_>, repository: &str) -> Result<Vec<Lock>> {
    ledger.remove::<Lock>("expires <= ?", [ledger.now])?;
    ledger.all("repository = ? ORDER BY body ->> 'key'", [repository])
}

impl Conduct {
    /// The keys of `paths`, and those that differ from what was given.
    fn keys(
        &self,
        repository: &Repository,
        paths: &[String],
    ) -> Result<(Vec<String>, BTreeMap<String, String>)> {
        if paths.len() > MAX_LOCKS
            || paths.iter().any(|path| path.trim().is_empty() || path.len() > MAX_KEY_BYTES)
        {
            fail!(
                BadRequest,
                "`paths` can have {MAX_LOCKS} paths, none of them empty or over {MAX_KEY_BYTES} bytes."
            );
        }
        let top = text(&repository.top);
        let worktrees =
            self.agents.ledger(|ledger| ledger.all::<Worktree>("repository = ?", [&top]))?;
        let tops = worktrees.into_iter().map(|worktree| worktree.path).chain([top]);
        let tops: Vec<_> = tops.map(|top| top.replace('\\', "/")).collect();
        let (mut keys, mut rewritten) = (Vec::new(), BTreeMap::new());
        for path in paths {
            let key = key(path, &text(&repository.prefix).replace('\\', "/"), &tops).ok_or_else(
                || {
                    ErrorCode::OutsideWorkspace.because(format!(
                        "{} is outside the repository. Give a relative path.",
                        clipped(path, 300)
                    ))
                },
            )?;
            rewritten.extend((key != *path).then(|| (path.clone(), key.clone())));
            keys.extend((!keys.contains(&key)).then_some(key));
        }
        Ok((keys, rewritten))
    }

    /// Takes all or none. A lock that the agent has already is renewed.
    pub fn lock(&self, _: &Permit<Act>, paths: &[String], time: Duration) -> Result<Locked> {
        if paths.is_empty() {
            fail!(BadRequest, "`paths` must name a file or a folder.");
        }
        let repository = self.repository();
        let ((keys, rewritten), top) = (self.keys(&repository, paths)?, text(&repository.top));
        self.agents.ledger(|ledger| {
            let (own, others): (Vec<_>, Vec<_>) =
                current(ledger, &top)?.into_iter().partition(|lock| lock.agent == self.agent());
            let in_the_way =
                others.iter().filter(|lock| keys.iter().any(|key| overlap(key, &lock.key)));
            let told: Vec<_> = in_the_way
                .take(10)
                .map(|lock| {
                    format!(
                        "`{}` holds {} until {}",
                        lock.agent,
                        lock.key,
                        shown_time(lock.expires_ms)
                    )
                })
                .collect();
            if !told.is_empty() {
                fail!(
                    Conflict,
                    "{}. Nothing was locked: work on something else, or ask for it.",
                    told.join("; ")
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
                let mut lock = Lock {
                    id,
                    repository: top.clone(),
                    key,
                    agent: self.agent().to_owned(),
                    expires_ms: ledger.now + millis(time),
                };
                ledger.save(&mut lock).map(|_| Held::from(&lock))
            };
            Ok(Locked { locks: keys.into_iter().map(take).collect::<Result<_>>()?, rewritten })
        })
    }

    /// Gives up the agent's own locks on `paths`, or with none all of them.
    pub fn unlock(&self, _: &Permit<Act>, paths: Option<&[String]>) -> Result<Locked> {
        let repository = self.repository();
        let (keys, rewritten) = self.keys(&repository, paths.unwrap_or_default())?;
        self.agents.ledger(|ledger| {
            let mut locks = Vec::new();
            for lock in current(ledger, &text(&repository.top))? {
                let (is_own, is_named) = (lock.agent == self.agent(), keys.contains(&lock.key));
                if is_named && !is_own {
                    fail!(
                        Conflict,
                        "`{}` holds {}, and only it can unlock that. Nothing was unlocked.",
                        lock.agent,
                        lock.key
                    );
                }
                if is_own && (is_named || paths.is_none()) {
                    ledger.remove::<Lock>("id = ?", [lock.id.number()])?;
                    locks.push(Held::from(&lock));
                }
            }
            Ok(Locked { locks, rewritten })
        })
    }

    pub fn locks(&self, _: &Permit<Act>) -> Result<Vec<Held>> {
        let top = text(self.repository().top);
        Ok(self.agents.ledger(|ledger| current(ledger, &top))?.iter().map(Into::into).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_path_has_one_key() {
        let tops = ["/trees/a".to_owned(), "/repo".to_owned(), "C:/repo".to_owned()];
        for given in [
            "x/y.rs",
            "./x//y.rs/",
            r"x\y.rs",
            "../app/x/z/../y.rs",
            "/repo/app/x/y.rs",
            "/trees/a/app/x/y.rs",
            r"C:\repo\app\x\y.rs",
        ] {
            assert_eq!(key(given, "app", &tops).as_deref(), Some("app/x/y.rs"), "{given}");
        }
        for given in ["../../x", "/repository/x", "/repo/../x", "/x"] {
            assert_eq!(key(given, "app", &tops), None, "{given}");
        }
    }

    #[test]
    fn a_folder_overlaps_what_is_in_it() {
        assert!(
            overlap("a", "a/b") && overlap("a/b", "a") && overlap(".", "a") && !overlap("a", "ab")
        );
    }
}

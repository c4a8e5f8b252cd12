//! Advisory locks, by which the agents in one repository keep off each other's files.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use turnbox_gate::{PathUse, Permit, Result, clipped, error, fail, need};

use super::AgentTurn;
use super::repository::{Repository, text};
use crate::store::{Lock, MAX_LOCKS, shown_time};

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
        let expires = shown_time(lock.expires_ms);
        Self { path: lock.key.clone(), holder: lock.agent.clone(), expires }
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

impl AgentTurn {
    /// The keys of `paths`, and those that differ from what was given.
    async fn keys(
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
        let worktrees = self.ledger().worktrees(top.clone()).await?;
        let tops = worktrees.into_iter().map(|worktree| worktree.path).chain([top]);
        let tops: Vec<_> = tops.map(|top| top.replace('\\', "/")).collect();
        let (mut keys, mut rewritten) = (Vec::new(), BTreeMap::new());
        for path in paths {
            let key = key(path, &text(&repository.prefix).replace('\\', "/"), &tops).ok_or_else(
                || {
                    error!(
                        OutsideWorkspace,
                        "{} is outside the repository. Give a relative path.",
                        clipped(path, 300)
                    )
                },
            )?;
            rewritten.extend((key != *path).then(|| (path.clone(), key.clone())));
            keys.extend((!keys.contains(&key)).then_some(key));
        }
        Ok((keys, rewritten))
    }

    pub async fn lock(
        &self,
        _: &Permit<need::Coordinate>,
        paths: &[String],
        time: Duration,
    ) -> Result<Locked> {
        if paths.is_empty() {
            fail!(BadRequest, "`paths` must name a file or a folder.");
        }
        let repository = self.repository()?;
        let (keys, rewritten) = self.keys(&repository, paths).await?;
        self.has_locked.store(true, Ordering::Relaxed);
        let locks = self.ledger().lock(text(repository.top), &self.actor, keys, time).await?;
        Ok(Locked { locks: locks.iter().map(Into::into).collect(), rewritten })
    }

    /// Gives up the agent's own locks on `paths`, or with none all of them.
    pub async fn unlock(
        &self,
        _: &Permit<need::Coordinate>,
        paths: Option<&[String]>,
    ) -> Result<Locked> {
        let repository = self.repository()?;
        let (keys, rewritten) = self.keys(&repository, paths.unwrap_or_default()).await?;
        let (top, keys) = (text(repository.top), paths.and(Some(keys)));
        let locks = self.ledger().unlock(top, self.agent().to_owned(), keys).await?;
        Ok(Locked { locks: locks.iter().map(Into::into).collect(), rewritten })
    }

    pub async fn locks(&self, _: &Permit<need::ReadRepository>) -> Result<Vec<Held>> {
        let (top, rules) = (text(self.repository()?.top), &self.actor.authority.grant.rules);
        let mut locks = self.ledger().locks(top.clone()).await?;
        let top = crate::os::rooted(&*crate::os::name_from_text(&top));
        locks.retain(|lock| !rules.denies(PathUse::Read, &format!("{top}/{}", lock.key)));
        Ok(locks.iter().map(Into::into).collect())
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
}

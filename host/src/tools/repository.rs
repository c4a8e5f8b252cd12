//! The tools for several agents in one repository.

use std::time::Duration;

use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::Time;
use super::processes::Nothing;
use crate::actions::{Action, Impact, ScopedCall, Tier};
use crate::agents::{Checkout, Held, Locked, blocking};
use crate::error::Result;
use crate::gate::Operation;

const USUAL_LOCK: Duration = Duration::from_secs(30 * 60);
const LONGEST_LOCK: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) fn all() -> [Action; 5] {
    [
        Action::scoped(
            ("get_workspace", Operation::ReadFiles),
            "Says where you work: your private git worktree and its branch, or the shared checkout. Commit \
             there, and integrate the branch before you finish. All worktrees share one stash.",
            own,
        )
        .also_called(&["arc_get_workspace"]),
        Action::scoped(
            ("list_workspaces", Operation::ReadFiles),
            "Lists the agents' worktrees in this repository, with their branches and how far ahead each is.",
            all_checkouts,
        )
        .also_called(&["arc_list_workspaces"]),
        Action::scoped(
            ("lock_files", Operation::Coordinate),
            "Claims files or folders before you edit them, all or none. The lock is advice to other agents, and \
             stops no write.",
            lock,
        ),
        Action::scoped(("unlock_files", Operation::Coordinate), "Gives up your locks on files.", unlock),
        Action::scoped(("list_locks", Operation::ReadFiles), "Lists the locks in this repository, and who holds each.", locks),
    ]
    .map(|tool| tool.tier(Tier::Found).at_most(Impact::Adds))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AnyRoom {
    // Prompts for the `arc_` names send it. An agent here has one workspace.
    #[serde(rename = "room_id")]
    #[schemars(skip)]
    _room: Option<IgnoredAny>,
}

async fn own(ScopedCall { scope, permit, .. }: ScopedCall, _: AnyRoom) -> Result<Checkout> {
    blocking(&scope.conduct, move |conduct| conduct.checkout(&permit)).await
}

#[derive(Serialize, JsonSchema)]
struct Checkouts {
    /// Yours first.
    workspaces: Vec<Checkout>,
}

async fn all_checkouts(
    ScopedCall { scope, permit, .. }: ScopedCall,
    _: AnyRoom,
) -> Result<Checkouts> {
    blocking(&scope.conduct, move |conduct| {
        Ok(Checkouts { workspaces: conduct.checkouts(&permit)? })
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Lock {
    /// They need not exist. Locking one again renews it.
    paths: Vec<String>,
    /// When the locks expire, in seconds or as "2h": 30 minutes by default, and a day at most.
    ttl: Option<Time>,
}

async fn lock(
    ScopedCall { scope, permit, .. }: ScopedCall,
    Lock { paths, ttl }: Lock,
) -> Result<Locked> {
    let time = ttl.map_or(Ok(USUAL_LOCK), |time| time.up_to("ttl", LONGEST_LOCK))?;
    blocking(&scope.conduct, move |conduct| conduct.lock(&permit, &paths, time)).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Unlock {
    /// By default, all of yours.
    paths: Option<Vec<String>>,
}

async fn unlock(
    ScopedCall { scope, permit, .. }: ScopedCall,
    Unlock { paths }: Unlock,
) -> Result<Locked> {
    blocking(&scope.conduct, move |conduct| conduct.unlock(&permit, paths.as_deref())).await
}

#[derive(Serialize, JsonSchema)]
struct Locks {
    locks: Vec<Held>,
}

async fn locks(ScopedCall { scope, permit, .. }: ScopedCall, _: Nothing) -> Result<Locks> {
    blocking(&scope.conduct, move |conduct| Ok(Locks { locks: conduct.locks(&permit)? })).await
}

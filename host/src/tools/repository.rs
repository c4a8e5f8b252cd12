//! The tools for several agents in one repository.

use std::time::Duration;

use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use turnbox_gate::{Result, need};

use super::{Nothing, Time};
use crate::actions::{Action, Impact, Listing, ToolCall};
use crate::agents::{Checkout, Held, Locked};

const USUAL_LOCK: Duration = Duration::from_secs(30 * 60);
const LONGEST_LOCK: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) fn all() -> [Action; 5] {
    [
        Action::tool(
            ("get_workspace", need::ReadFiles),
            "Says where you work: your private git worktree and its branch, or the shared checkout. Commit \
             there, and integrate the branch before you finish. All worktrees share one stash.",
            own,
        ).behind(&["turn.getWorkspace"])
        .also_called(&["arc_get_workspace"]),
        Action::tool(
            ("list_workspaces", need::ReadFiles),
            "Lists the agents' worktrees in this repository, with their branches and how far ahead each is.",
            all_checkouts,
        ).behind(&["turn.listWorkspaces", "workspace.list"])
        .also_called(&["arc_list_workspaces"]),
        Action::tool(
            ("lock_files", need::Coordinate),
            "Claims files or folders before you edit them, all or none. The lock is advice to other agents, and \
             stops no write.",
            lock,
        ).behind(&["turn.lockFiles"]),
        Action::tool(("unlock_files", need::Coordinate), "Gives up your locks on files.", unlock).behind(&["turn.unlockFiles"]),
        Action::tool(("list_locks", need::ReadFiles), "Lists the locks in this repository, and who holds each.", locks).behind(&["turn.listLocks"]),
    ]
    .map(|tool| tool.listing(Listing::Found).at_most(Impact::Adds))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AnyRoom {
    // Prompts for the `arc_` names send it. An agent here has one workspace.
    #[serde(rename = "room_id")]
    #[schemars(skip)]
    _room: Option<IgnoredAny>,
}

async fn own(call: ToolCall<need::ReadFiles>, _: AnyRoom) -> Result<Checkout> {
    call.agent_turn.checkout(&call.permit).await
}

#[derive(Serialize, JsonSchema)]
struct Checkouts {
    /// Yours first.
    workspaces: Vec<Checkout>,
}

async fn all_checkouts(call: ToolCall<need::ReadFiles>, _: AnyRoom) -> Result<Checkouts> {
    Ok(Checkouts { workspaces: call.agent_turn.checkouts(&call.permit).await? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Lock {
    /// They need not exist. Locking one again renews it.
    paths: Vec<String>,
    /// When the locks expire, in seconds or as "2h": 30 minutes by default, and a day at most.
    ttl: Option<Time>,
}

async fn lock(call: ToolCall<need::Coordinate>, Lock { paths, ttl }: Lock) -> Result<Locked> {
    let time = ttl.map_or(Ok(USUAL_LOCK), |time| time.up_to("ttl", LONGEST_LOCK))?;
    call.agent_turn.lock(&call.permit, &paths, time).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Unlock {
    /// By default, all of yours.
    paths: Option<Vec<String>>,
}

async fn unlock(call: ToolCall<need::Coordinate>, Unlock { paths }: Unlock) -> Result<Locked> {
    call.agent_turn.unlock(&call.permit, paths.as_deref()).await
}

#[derive(Serialize, JsonSchema)]
struct Locks {
    locks: Vec<Held>,
}

async fn locks(call: ToolCall<need::ReadFiles>, _: Nothing) -> Result<Locks> {
    Ok(Locks { locks: call.agent_turn.locks(&call.permit).await? })
}

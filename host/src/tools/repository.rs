//! The tools for several agents in one repository.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use turnbox_gate::{Access, Result, Stance, need};

use super::{Nothing, Time};
use crate::actions::{Action, Impact, Listing, ToolCall};
use crate::agents::{Checkout, Held, Landed, Landing, Locked};

const USUAL_LOCK: Duration = Duration::from_secs(30 * 60);
const LONGEST_LOCK: Duration = Duration::from_secs(24 * 60 * 60);

/// Where each of the host's secrets may be sent.
pub(crate) type SecretHosts = BTreeMap<String, Vec<String>>;

pub(super) fn all(secrets: SecretHosts) -> [Action; 6] {
    let [own, all, lock, unlock, locks] = [
        Action::tool(
            ("get_workspace", need::ReadRepository),
            "Says what your access and the operator's rules allow, ask about and deny, and which secrets you can \
             send. Also where you work: your private git worktree and its branch, or the shared checkout. In a \
             worktree, call `integrate` before you finish. All worktrees share one stash.",
            move |call, AnyRoom { .. }| own(call, secrets.clone()),
        ).behind(&["turn.getWorkspace"])
        .also_called(&["arc_get_workspace"]),
        Action::tool(
            ("list_workspaces", need::ReadRepository),
            "Lists the agents' worktrees in this repository, with their branches and how far ahead and behind each is.",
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
        Action::tool(("list_locks", need::ReadRepository), "Lists the locks in this repository, and who holds each.", locks).behind(&["turn.listLocks"]),
    ]
    .map(|tool| tool.at_most(Impact::Adds));
    let integrate = Action::tool(
        ("integrate", need::Integrate::Agent),
        "Lands your worktree's work on its base branch: commits it, merges the base in, tests the Done-when, and only \
         then advances the base. A conflict stays in your worktree: resolve it, and integrate again.",
        integrate,
    );
    let [all, integrate, lock, unlock, locks] =
        [all, integrate.in_order(), lock, unlock, locks].map(Action::on_a_disk);
    [own, all, integrate, lock, unlock, locks].map(|tool| tool.listing(Listing::Found))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AnyRoom {
    // Prompts for the `arc_` names send it. An agent here has one workspace.
    #[serde(rename = "room_id")]
    #[schemars(skip)]
    _room: Option<IgnoredAny>,
}

#[derive(Serialize, JsonSchema)]
struct Own {
    #[serde(flatten)]
    checkout: Checkout,
    rules: Rules,
}

/// `deny` beats `ask`, which beats `allow`, which beats what the access gives.
#[derive(Serialize, JsonSchema)]
struct Rules {
    /// `read-only`; `approval`, which writes files and asks a person before a command; or `full`.
    access: String,
    /// Always refused. What may not be read is also left out of listings and searches.
    deny: Vec<String>,
    /// A person is asked first.
    ask: Vec<String>,
    /// Nobody is asked, and a script may do it too. A command must be plain, with each part of it allowed.
    allow: Vec<String>,
    /// Whether a script has a person asked for what it would otherwise be refused.
    scripts_ask: bool,
    /// What a header of `fetch` may hold as `{{secret:NAME}}`, and for which hosts.
    secrets: SecretHosts,
}

async fn own(call: ToolCall<need::ReadRepository>, mut secrets: SecretHosts) -> Result<Own> {
    let grant = call.authority.now().into_owned();
    let [deny, ask, allow] = [Stance::Deny, Stance::Ask, Stance::Allow]
        .map(|stance| grant.rules.listed(stance).iter().map(ToString::to_string).collect());
    secrets.retain(|name, _| grant.secrets.contains(name));
    let access = if grant.is_read_only() { Access::ReadOnly } else { grant.level() }.to_string();
    let rules = Rules { access, deny, ask, allow, scripts_ask: grant.scripts_ask, secrets };
    Ok(Own { checkout: call.agent_turn.checkout(&call.permit).await?, rules })
}

#[derive(Serialize, JsonSchema)]
struct Checkouts {
    /// Yours first.
    workspaces: Vec<Checkout>,
}

async fn all_checkouts(call: ToolCall<need::ReadRepository>, _: AnyRoom) -> Result<Checkouts> {
    Ok(Checkouts { workspaces: call.agent_turn.checkouts(&call.permit).await? })
}

async fn integrate(call: ToolCall<need::Integrate>, landing: Landing) -> Result<Landed> {
    call.agent_turn
        .integrate(&call.permit, (landing, Vec::new()), &call.shell, call.files.as_ref())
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

async fn locks(call: ToolCall<need::ReadRepository>, _: Nothing) -> Result<Locks> {
    Ok(Locks { locks: call.agent_turn.locks(&call.permit).await? })
}

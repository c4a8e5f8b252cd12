//! `turnbox approve`, `retry` and `locks`.

use clap::Subcommand;
use serde_json::json;

use super::Exit;
use super::agents::list;
use super::chat::report;
use super::flags::StateArgs;
use crate::store::{Lock, shown_time};

#[derive(Subcommand)]
pub enum LockCommand {
    /// Free an agent's locks
    Free {
        /// Who holds them
        agent: String,
        /// As `turnbox locks` shows them [default: all]
        paths: Vec<String>,
    },
}

pub async fn approve(id: &str, waits: bool, state: &StateArgs) -> Exit {
    let host = state.host()?;
    report(&host, host.approve_plan(id).await?, waits, state).await
}

pub async fn retry(id: &str, waits: bool, state: &StateArgs) -> Exit {
    let host = state.host()?;
    report(&host, host.retry_call(id).await?, waits, state).await
}

pub async fn locks(command: Option<LockCommand>, state: &StateArgs) -> Exit {
    let ledger = state.host()?.0.agents.ledger.clone();
    let locks = match command {
        Some(LockCommand::Free { agent, paths }) => ledger.free_locks(agent, paths).await?,
        None => ledger.all_locks().await?,
    };
    let shown = |Lock { agent, key, repository, expires_ms, .. }| json!({ "holder": agent, "path": key, "expires": shown_time(expires_ms), "repository": repository });
    list(
        state,
        "locks",
        locks.into_iter().map(shown).collect(),
        ["holder", "path", "expires", "repository"],
    )
}

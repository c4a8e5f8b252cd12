//! `turnbox store`.

use clap::Subcommand;
use serde_json::json;

use super::Exit;
use super::flags::StateArgs;

#[derive(Subcommand)]
pub enum StoreCommand {
    /// Copy the state folder's chats, wakes, runs, settings, tokens and approvals to the empty database that `store.postgres` names
    Copy,
}

pub async fn dispatch(StoreCommand::Copy: StoreCommand, state: &StateArgs) -> Exit {
    let copied = state.host()?.0.agents.ledger.copy_in().await?;
    let text = format!(
        "Copied {} chats, {} messages, {} wakes, {} runs and all that goes with them. The state folder keeps the workspaces and their history.",
        copied["chats"], copied["posts"], copied["wakes"], copied["runs"]
    );
    state.print(&json!({ "copied": copied }), &text)
}

//! `turnbox token`.

use clap::{Args, Subcommand};
use serde_json::json;
use turnbox_gate::{ErrorCode, check_plain_agent_name};

use super::flags::StateArgs;
use super::{Exit, Stop};

#[derive(Args)]
pub struct TokenArgs {
    #[command(subcommand)]
    command: TokenCommand,
    #[command(flatten)]
    state: StateArgs,
}

#[derive(Subcommand)]
enum TokenCommand {
    /// Print a new token for an agent, in place of the one it had. Only its hash is kept
    New {
        /// The agent that the token acts as
        agent: String,
    },
    /// List the agents that have a token
    List,
    /// Withdraw an agent's token, and close its sessions
    Revoke {
        /// A name from `turnbox token list`
        agent: String,
    },
}

pub async fn dispatch(TokenArgs { command, state }: &TokenArgs) -> Exit {
    let ledger = state.host()?.0.agents.ledger.clone();
    let (value, text) = match command {
        TokenCommand::New { agent } => {
            check_plain_agent_name(agent).map_err(Stop::usage)?;
            let token = ledger.issue_token(agent).await?;
            (json!({ "agent": agent, "token": token }), token)
        }
        TokenCommand::List => {
            let holders = ledger.tokens().await?;
            let rows =
                holders.iter().map(|held| json!({ "agent": held.agent, "created": held.created }));
            let lines = holders.iter().map(|held| format!("{}  {}\n", held.created, held.agent));
            (json!({ "tokens": rows.collect::<Vec<_>>() }), lines.collect())
        }
        TokenCommand::Revoke { agent } if ledger.revoke_token(agent).await? => {
            (json!({ "revoked": agent }), String::new())
        }
        TokenCommand::Revoke { agent } => {
            let message = format!("`{agent}` has no token. `turnbox token list` shows who has.");
            return Err(ErrorCode::NotFound.because(message).into());
        }
    };
    state.print(&value, &text)
}

//! `turnbox token`.

use clap::{Args, Subcommand};
use serde_json::json;

use super::{Exit, Stop, terminal};
use crate::error::ErrorCode;
use crate::folders::Folders;
use crate::names::check_agent_name;
use crate::store::Tokens;

#[derive(Args)]
pub struct TokenArgs {
    #[command(subcommand)]
    command: TokenCommand,
    /// Print the result as one line of JSON
    #[arg(long, global = true)]
    pub json: bool,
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

pub fn dispatch(TokenArgs { command, json }: &TokenArgs) -> Exit {
    let tokens = Tokens::new(Folders::new(None, None).map_err(Stop::usage)?.tokens());
    let (value, text) = match command {
        TokenCommand::New { agent } => {
            check_agent_name(agent).map_err(Stop::usage)?;
            let token = tokens.issue(agent)?;
            (json!({ "agent": agent, "token": token }), token)
        }
        TokenCommand::List => {
            let holders = tokens.holders()?;
            let rows =
                holders.iter().map(|held| json!({ "agent": held.agent, "created": held.created }));
            let lines = holders.iter().map(|held| format!("{}  {}\n", held.created, held.agent));
            (json!({ "tokens": rows.collect::<Vec<_>>() }), lines.collect())
        }
        TokenCommand::Revoke { agent } if tokens.revoke(agent)? => {
            (json!({ "revoked": agent }), String::new())
        }
        TokenCommand::Revoke { agent } => {
            let message = format!("`{agent}` has no token. `turnbox token list` shows who has.");
            return Err(ErrorCode::NotFound.because(message).into());
        }
    };
    if *json { terminal::json(&value, true) } else { terminal::result(&text) }
}

//! `turnbox policy`.

use clap::Subcommand;
use serde_json::json;
use turnbox_gate::{Stance, clipped};

use super::flags::{StateArgs, TurnArgs};
use super::setup::{self, Setup};
use super::{Exit, Stop, terminal};
use crate::host::Kind;
use crate::shell::exposure;
use crate::store::Approval;

pub const EXAMPLES: &str = "\
Examples:
  turnbox policy check command 'cargo test --lib' --agent coder
  turnbox policy check read .env --guest --allow 'read(.env)'
  turnbox policy check http 'POST api.github.com/repos/a/b/issues' --guest
  turnbox policy forget 'command(cargo test *)'";

#[derive(Subcommand)]
pub enum PolicyCommand {
    /// Say whether a call would be allowed, asked about or denied, and why. Nothing is run
    Check {
        /// What kind of thing TARGET is
        #[arg(value_enum)]
        kind: Kind,
        /// What the call is aimed at
        #[arg(allow_hyphen_values = true)]
        target: String,
        /// Check it as a script's call, and not a direct one
        #[arg(long)]
        guest: bool,
        #[command(flatten)]
        turn: Box<TurnArgs>,
    },
    /// List the calls and rules that a person has approved for always
    List(StateArgs),
    /// Withdraw one of those
    Forget {
        /// An id from `turnbox policy list`, or a rule
        #[arg(value_name = "ID")]
        which: String,
        #[command(flatten)]
        state: StateArgs,
    },
}

pub async fn dispatch(command: PolicyCommand) -> Exit {
    match command {
        PolicyCommand::Check { kind, target, guest, turn } => {
            check(kind, &target, guest, &turn).await
        }
        PolicyCommand::List(state) => {
            let all = state.host()?.0.agents.ledger.approvals().await?;
            state.print(&json!({ "approvals": all }), &table(&all))
        }
        PolicyCommand::Forget { which, state } => {
            let gone = state.host()?.0.agents.ledger.forget_approvals(which).await?;
            state.print(&json!({ "forgotten": gone }), &format!("Forgotten:\n{}", table(&gone)))
        }
    }
}

async fn check(kind: Kind, target: &str, is_guests: bool, flags: &TurnArgs) -> Exit {
    let setup = Setup::new(flags)?;
    let agents: Vec<_> = setup.config.agents().map(|(name, _)| name.to_string()).collect();
    let own = flags.agent.as_deref().unwrap_or(turnbox_gate::DEFAULT_AGENT);
    if !agents.is_empty() && !agents.iter().any(|name| name == own) {
        terminal::note(&format!(
            "The configuration has nothing for the agent `{own}`. For another, pass --agent: {}.",
            agents.join(", ")
        ));
    }
    let host = setup.host()?;
    let turn = setup
        .grant()
        .and_then(|grant| host.begin_turn(crate::host::TurnBuilder::only_looking(grant)))
        .map_err(Stop::at_start)?;
    let (found, grant) = (turn.check(kind, target, is_guests).await, turn.grant().into_owned());
    setup::end(turn).await;
    let found = found?;
    let is_concerned = match kind {
        Kind::Read | Kind::Write => found.decision == Stance::Deny,
        Kind::Command => found.decision != Stance::Deny,
        Kind::Http | Kind::Action => false,
    };
    let (mut value, mut text) = (json!(found), format!("{}: {}", found.decision, found.reason));
    if let Some(why) = exposure(&grant).filter(|_| is_concerned && !grant.is_read_only()) {
        let warning = format!("A command that runs can still reach the denied paths: {why}.");
        text += &format!("\n{warning}");
        value["warning"] = warning.into();
    }
    terminal::either(flags.json, &value, &text)
}

fn table(approvals: &[Approval]) -> String {
    let row = |Approval { id, agent, workspace, sandbox, rule, tool, input }: &Approval| {
        let exactly = || {
            format!(
                "{} {}",
                tool.as_deref().unwrap_or_default(),
                clipped(&json!(input).to_string(), 200)
            )
        };
        let what = rule.as_ref().map_or_else(exactly, ToString::to_string);
        [id, agent, workspace.as_deref().unwrap_or("no workspace"), sandbox, &what]
            .map(String::from)
    };
    terminal::table(approvals.iter().map(row), "Nothing has been approved for always.")
}

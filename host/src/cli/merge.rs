//! `turnbox merge`.

use std::path::PathBuf;

use clap::Args;
use turnbox_gate::need::Integrate;
use turnbox_gate::{Access, Attempt, DoneWhen, Result, Rule, fail};

use super::flags::{TurnArgs, access, rule};
use super::setup::{self, Setup};
use super::{Exit, Stop, terminal};
use crate::agents::{Landed, Landing};
use crate::host::Turn;
use crate::store::{WorkState, Worktree};

#[derive(Args)]
pub struct MergeArgs {
    /// An agent with a worktree
    agent: String,
    /// Commit what the agent has left uncommitted first, with this message
    #[arg(short, long, value_name = "TEXT")]
    message: Option<String>,
    /// Of a file in conflict, let the agent's version replace the base's; it may repeat
    #[arg(long, value_name = "PATH")]
    keep_mine: Vec<String>,
    /// Test this, in place of the Done-when of the agent's messages
    #[arg(long, value_name = "COMMAND")]
    done_command: Option<String>,
    /// Allow this unasked, such as 'write(/.mcp.json)'; it may repeat
    #[arg(long, value_name = "RULE", value_parser = rule)]
    allow: Vec<Rule>,
    /// `full` also lands protected files, such as .mcp.json, unasked [default: the agent's]
    #[arg(long, value_name = "MODE", value_parser = access())]
    access: Option<Access>,
    /// The configuration [default: $TURNBOX_HOME/config.yaml, if it exists]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print the whole result as one line of JSON
    #[arg(long)]
    json: bool,
}

pub async fn merge(
    MergeArgs { agent, message, keep_mine, done_command, allow, access, config, json }: MergeArgs,
) -> Exit {
    let setup = Setup::new(&TurnArgs {
        agent: Some(agent.clone()),
        allow,
        access,
        config,
        ..TurnArgs::default()
    })?;
    let host = setup.host()?;
    super::agents::check_known(&setup, &host, &agent).await?;
    let grant = host.resolve_grant(setup.grant().map_err(Stop::usage)?).await?;
    let Some(worktree) = host.0.agents.existing_worktree(&grant).await? else {
        return Err(usage!(
            "`{agent}` has no worktree, so there is nothing to merge. With `worktree: true`, its first turn makes one."
        ));
    };
    let turn = setup.begin_turn()?;
    let landed =
        land(&turn, worktree, Landing { message, keep_mine: Some(keep_mine) }, done_command).await;
    setup::end(turn).await;
    let landed = landed?;
    let Landed { base_branch, commit, files, file_count, passed, .. } = &landed;
    let tested = match &passed[..] {
        [] => "It has no Done-when command, so nothing was tested".to_owned(),
        commands => format!("It passed `{}`", commands.join("` and `")),
    };
    let more =
        (*file_count > files.len()).then(|| format!("and {} more", file_count - files.len()));
    let listing: String = files.iter().chain(&more).map(|path| format!("  {path}\n")).collect();
    let text = match landed.status {
        "integrated" => format!("{listing}{base_branch} is now at {commit:.12}. {tested}."),
        _ => format!("{base_branch} already has all of `{agent}`'s commits."),
    };
    terminal::either(json, &landed, &text)
}

/// With no `command`, the work is held to the Done-when of each message that it was done for.
async fn land(
    turn: &Turn,
    worktree: Worktree,
    landing: Landing,
    command: Option<String>,
) -> Result<Landed> {
    let (scope, ledger) = (&turn.scope, &turn.scope.agent_turn.agents.ledger);
    let agent = scope.authority.grant.agent_name();
    let foremost = ledger.foremost_wake(agent).await?;
    if let Some(wake) = foremost
        && ledger.is_claimed(&wake).await
    {
        fail!(
            Busy,
            "`{agent}` is in the middle of a turn. Merge when that has ended; `turnbox agents pause {agent}` holds its next."
        );
    }
    turn.set_up().await;
    let admitted =
        turn.gate.for_operator().admit(Integrate::Operator, Attempt::new("merge", ""))?;
    let (checked, id) = (admitted.check((), "{}")?.wait().await?, worktree.id);
    let (mut messages, mut asked) = (ledger.unlanded(worktree).await?, Vec::new());
    if scope.agent_turn.agents.has_runner(agent) {
        messages.retain(|it| {
            it.state != WorkState::Pending || it.attempts + it.interruptions + it.waits > 0
        });
    }
    for done in messages.iter().filter_map(|it| it.done_when.clone()) {
        asked.extend((!asked.contains(&done)).then_some(done));
    }
    let asked = command.map_or(asked, |command| vec![DoneWhen::new().command(command)]);
    let landed = scope
        .agent_turn
        .integrate(checked.permit(), (landing, asked), &scope.shell, scope.files().as_ref())
        .await?;
    if let Some(last) = messages.last() {
        ledger.mark_landed(id, last.id).await?;
    }
    Ok(landed)
}

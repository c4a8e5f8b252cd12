//! `turnbox exec`.

use std::ffi::OsString;

use super::args::TurnArgs;
use super::setup::{self, Setup};
use super::{Exit, Stop};
use crate::error::Result;
use crate::gate::{Attempt, Operation, Route};
use crate::os;
use crate::shell::{Input, Order, Report, quoted};
use crate::turn::Turn;
use crate::workspace::{Files, Staging};

/// What a shell gives for a command that was killed.
const KILLED: u8 = 128 + 9;

pub async fn exec(words: &[OsString], flags: &TurnArgs) -> Exit {
    let turn = Setup::new(flags)?.begin_turn()?;
    let words: Vec<_> = words.iter().map(|word| quoted(&os::name_to_text(word))).collect();
    let order =
        Order { input: Input::Attached, ..Order::new(format!("exec {}", words.join(" ")), None) };
    let report = run(&turn, order).await;
    setup::end(turn).await;
    match report?.exit_code.map_or(KILLED, |code| code as u8) {
        0 => Ok(()),
        status => Err(Stop::Status(status)),
    }
}

/// Runs a command of the operator's own, in the turn's sandbox.
pub async fn run(turn: &Turn, order: Order) -> Result<Report> {
    let (scope, attempt) =
        (&turn.scope, Attempt { route: Route::Direct, name: "turnbox exec".into(), target: "" });
    if let Err(blocked) = scope.shell.screen(&order) {
        return Err(turn.gate().block(Operation::OperatorCommand, attempt, blocked));
    }
    let permit = turn.gate().admit(attempt)?;
    if let Some(workspace) =
        scope.workspace.clone().filter(|_| !scope.authority.grant.is_read_only())
    {
        let files = Files::new(workspace, Staging::Off);
        files.before_command(&permit).await?;
        files.take_warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
    }
    scope.shell.run_for_operator(&permit, order).await
}

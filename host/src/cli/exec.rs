//! `turnbox exec`.

use std::ffi::OsString;

use turnbox_core::workspace::Running;
use turnbox_gate::need::RunCommand;
use turnbox_gate::{Attempt, Result, Target};

use super::flags::TurnArgs;
use super::setup::{self, Setup};
use super::{Exit, Stop};
use crate::host::Turn;
use crate::os;
use crate::shell::{CommandRequest, Input, Report};

/// What a shell gives for a command that was killed.
const KILLED: u8 = 128 + 9;

pub async fn exec(words: &[OsString], flags: &TurnArgs) -> Exit {
    let turn = Setup::new(flags)?.begin_turn()?;
    let words: Vec<_> = words.iter().map(os::word_to_text).collect();
    let request = CommandRequest {
        input: Input::Attached,
        ..CommandRequest::new(turn.scope.shell.dialect().running(&words), None)
    };
    turn.set_up().await;
    let report = run(&turn, request).await;
    setup::end(turn).await;
    match report?.exit_code.map_or(KILLED, |code| u8::try_from(code).unwrap_or(1)) {
        0 => Ok(()),
        status => Err(Stop::Status(status)),
    }
}

/// Runs a command of the operator's own, in the turn's sandbox.
pub async fn run(turn: &Turn, request: CommandRequest) -> Result<Report> {
    let (scope, mut gate) = (&turn.scope, turn.gate.for_operator());
    let command = scope.shell.screen(request);
    let label = command.label();
    let attempt = Attempt::new("turnbox exec", &label);
    if let Some(blocked) = command.objection() {
        return Err(gate.block(&RunCommand::Operator, attempt, blocked.clone()));
    }
    let command = gate.admit(RunCommand::Operator, attempt)?.check(command, "{}")?.wait().await?;
    let mut running = Running::default();
    if let Some(files) = scope.files().filter(|_| !scope.authority.grant.is_read_only()) {
        running = files.begin_command(command.permit()).await?;
        files.take_warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
    }
    running.during(scope.shell.run_unqueued(&command)).await
}

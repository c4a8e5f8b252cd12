//! Ways in for the fuzz targets. Not part of the library's API.

use turnbox_core::workspace::Files;
use turnbox_gate::{Attempt, Result, need};

use super::Turn;
use crate::shell::Requests;
use crate::shell::guard::{Place, list, screen, understand};

/// Whether the guards let a command through. Nothing is run.
pub fn passes_the_guards(command: &str) -> bool {
    let place = Place { home: "/home/user", folder: "/home/user/project" };
    drop((understand(command), list([command].into_iter(), place)));
    screen(command, place).is_ok()
}

/// Stages a patch, and gives what it would do as a diff.
pub async fn preview(turn: &Turn, patch: String) -> Result<String> {
    let review =
        turn.gate.direct(None).permit(need::WriteFiles, Attempt::new("apply_patch", ""))?.review();
    let files = Files::required(turn.scope.files().as_ref())?.scratch();
    files.write(review, move |writer| writer.apply_patch(&patch)).await?;
    files.preview(files.take_plan().unwrap_or_default().into()).await
}

/// Answers each line as the socket of one command's capability would.
pub async fn answer(turn: &Turn, lines: &[u8]) -> Result<Vec<String>> {
    let permit = turn.gate.direct(None).permit(need::RunCode, Attempt::new("fuzz", ""))?;
    let requests =
        Requests::new(turn.scope.dispatcher(permit.script_gate(100, false), turn.scope.files()));
    let mut answers = Vec::new();
    for line in lines.split(|&byte| byte == b'\n') {
        answers.push(requests.begin(line).await.await);
    }
    Ok(answers)
}

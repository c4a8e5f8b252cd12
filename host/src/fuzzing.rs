//! Ways in for the fuzz targets. Not part of the library's API.

use std::sync::Arc;

use crate::error::Result;
use crate::gate::{Attempt, Route};
use crate::run::socket;
use crate::shell::guard::{Place, screen};
use crate::turn::Turn;
use crate::workspace::{Files, Staging};

/// Whether the guards let a command through. Nothing is run.
pub fn passes_the_guards(command: &str) -> bool {
    screen(command, Place { home: "/home/user", folder: "/home/user/project" }).is_ok()
}

/// Stages a patch, and gives what it would do as a diff.
pub async fn preview(turn: &Turn, patch: String) -> Result<String> {
    let attempt = Attempt { route: Route::Direct, name: "apply_patch".into(), target: "" };
    let permit = turn.gate().admit(attempt)?;
    let files = turn.scope.workspace.clone().map(|workspace| Files::new(workspace, Staging::On));
    let files = Files::required(files.as_ref())?;
    files.write(permit, move |writer| writer.apply_patch(&patch)).await?;
    files.preview().await
}

/// Answers each line as the socket of one command's capability would.
pub async fn answer(turn: &Turn, lines: &[u8]) -> Vec<String> {
    let holder = socket::holder(&turn.host.0.runtime, Arc::clone(&turn.scope), turn.gate());
    let mut answers = Vec::new();
    for line in lines.split(|&byte| byte == b'\n') {
        answers.push(holder.begin(line.to_vec()).await.await);
    }
    answers
}

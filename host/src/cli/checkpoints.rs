//! `turnbox checkpoints`, `rollback`, and `undo` with no id.

use std::io::{self, IsTerminal};
use std::sync::Arc;

use serde_json::{Value, json};

use super::args::TurnArgs;
use super::setup::Setup;
use super::{Exit, terminal};
use crate::error::ErrorCode;
use crate::gate::{Attempt, Route};
use crate::store::Checkpoint;
use crate::workspace::{Files, Goal, Preview, Staging};

/// How many paths a preview lists.
const MAX_LISTED: usize = 50;

fn described(checkpoint: &Checkpoint) -> Value {
    let Checkpoint { time, agent, source, skipped, is_undone, .. } = checkpoint;
    json!({ "id": checkpoint.id(), "time": time, "agent": agent, "before": source, "skipped": skipped, "undone": is_undone })
}

pub async fn list(flags: &TurnArgs) -> Exit {
    let turn = Setup::new(flags)?.begin_turn()?;
    let attempt = Attempt { route: Route::Direct, name: "checkpoints".into(), target: "" };
    let permit = turn.gate().admit(attempt)?;
    let files = turn.scope.workspace.clone().map(|workspace| Files::new(workspace, Staging::Off));
    let checkpoints = Files::required(files.as_ref())?
        .read(Arc::new(permit), |reader| reader.checkpoints())
        .await?;
    if flags.json {
        return terminal::json(
            &json!({ "checkpoints": checkpoints.iter().map(described).collect::<Vec<_>>() }),
            true,
        );
    }
    if checkpoints.is_empty() {
        terminal::note(
            "This workspace has no checkpoints. One is taken before each turn that changes it.",
        );
    }
    let line = |checkpoint: &Checkpoint| {
        let Checkpoint { time, agent, source, skipped, is_undone, .. } = checkpoint;
        let remark =
            skipped.as_ref().map_or(if *is_undone { "  (undone)" } else { "" }.to_owned(), |why| {
                format!("  (skipped: {why})")
            });
        format!("{}  {time}  {agent}  before {source}{remark}\n", checkpoint.id())
    };
    terminal::result(&checkpoints.iter().map(line).collect::<String>())
}

pub fn roll_back(goal: &Goal, yes: bool, flags: &TurnArgs) -> Exit {
    let turn = Setup::new(flags)?.begin_turn()?;
    let (name, target) = match goal {
        Goal::Checkpoint { id, .. } => ("rollback", id.as_str()),
        Goal::BeforeLastTurn => ("undo", ""),
    };
    let permit = turn.gate().admit(Attempt { route: Route::Direct, name: name.into(), target })?;
    let workspace = turn
        .scope
        .workspace
        .as_ref()
        .ok_or_else(|| ErrorCode::Internal.because("The turn has no workspace."))?;

    // `undo` names no checkpoint that could be mistyped, so a program need not confirm it.
    let needs_answer =
        !yes && (matches!(goal, Goal::Checkpoint { .. }) || io::stdin().is_terminal());
    if needs_answer {
        let preview = workspace.roll_back_to(&permit, goal, false)?;
        if !preview.changes.is_empty() {
            terminal::note(&format!(
                "Going back to {} ({}) would leave:\n{}",
                preview.to.id(),
                preview.to.time,
                listing(&preview)
            ));
            if !terminal::confirm("Go back?") {
                return Err(ErrorCode::PermissionDenied
                    .because("Nothing was rolled back. Answer `y`, or pass -y.")
                    .into());
            }
        }
    }

    let done = workspace.roll_back_to(&permit, goal, true)?;
    let change_id = done.change_id.map(|id| id.to_string());
    if flags.json {
        let changes: Vec<_> =
            done.changes.iter().map(|(path, kind)| json!({ "path": path, "kind": kind })).collect();
        let left: Vec<_> = done
            .left_alone
            .iter()
            .map(|(path, id)| json!({ "path": path, "change_id": id.to_string() }))
            .collect();
        let checkpoint = done.to.id();
        return terminal::json(
            &json!({ "checkpoint": checkpoint, "change_id": change_id, "saved_as": done.saved_as, "changes": changes, "left_alone": left }),
            true,
        );
    }
    let ending = match change_id {
        Some(id) => {
            format!("Went back to {}. `turnbox undo {id}` returns to how it was.", done.to.id())
        }
        None => format!("The captured files were already as in {}.", done.to.id()),
    };
    terminal::result(&(listing(&done) + &ending))
}

fn listing(Preview { changes, left_alone, .. }: &Preview) -> String {
    let mut text: String =
        changes.iter().take(MAX_LISTED).map(|(path, kind)| format!("  {kind} {path}\n")).collect();
    if let Some(more @ 1..) = changes.len().checked_sub(MAX_LISTED) {
        text += &format!("  and {more} more\n");
    }
    for (path, id) in left_alone {
        text += &format!(
            "  left alone {path}, which checkpoints do not capture; `turnbox undo {id}` reverses its change\n"
        );
    }
    text
}

//! `turnbox checkpoints`, `rollback`, and `undo` with no id.

use std::io::{self, IsTerminal};

use serde_json::json;
use turnbox_core::workspace::{Goal, Preview};
use turnbox_gate::error;

use super::flags::TurnArgs;
use super::setup::Setup;
use super::{Exit, terminal};
use crate::host::Checkpoint;

/// How many paths a preview lists.
const MAX_LISTED: usize = 50;

pub async fn list(flags: &TurnArgs) -> Exit {
    let checkpoints = Setup::new(flags)?.begin_looking()?.checkpoints().await?;
    if flags.json {
        return terminal::json(&json!({ "checkpoints": checkpoints }), true);
    }
    if checkpoints.is_empty() {
        terminal::note(
            "This workspace has no checkpoints. One is taken before each turn that changes it.",
        );
    }
    let line = |Checkpoint { id, time, agent, before, skipped, undone }: &Checkpoint| {
        let remark = match skipped {
            Some(why) => format!("  (skipped: {why})"),
            None => if *undone { "  (undone)" } else { "" }.to_owned(),
        };
        format!("{id}  {time}  {agent}  before {before}{remark}\n")
    };
    terminal::result(&checkpoints.iter().map(line).collect::<String>())
}

pub fn roll_back(goal: &Goal, yes: bool, flags: &TurnArgs) -> Exit {
    let turn = Setup::new(flags)?.begin_turn()?;
    let permit = turn.admit_rollback(goal)?;

    // `undo` names no checkpoint that could be mistyped, so a program need not confirm it.
    let needs_answer =
        !yes && (matches!(goal, Goal::Checkpoint { .. }) || io::stdin().is_terminal());
    if needs_answer {
        let preview = turn.go_back(&permit, goal, false)?;
        if !preview.changes.is_empty() {
            let what = match goal {
                Goal::Checkpoint { id, .. } => format!("Going back to {id}"),
                _ => "Undoing the latest turn".to_owned(),
            };
            let (time, changes) = (&preview.time, listing(&preview));
            terminal::note(&format!("{what} ({time}) would leave:\n{changes}"));
            if !terminal::confirm("Go back?") {
                return Err(error!(
                    PermissionDenied,
                    "Nothing was rolled back. Answer `y`, or pass -y."
                )
                .into());
            }
        }
    }

    let done = turn.go_back(&permit, goal, true)?;
    let change_id = done.change_id.map(|id| id.to_string());
    if flags.json {
        let changes: Vec<_> =
            done.changes.iter().map(|(path, kind)| json!({ "path": path, "kind": kind })).collect();
        let left: Vec<_> = done
            .left_alone
            .iter()
            .map(|(path, id)| json!({ "path": path, "change_id": id.map(|id| id.to_string()) }))
            .collect();
        let checkpoint = done.checkpoint;
        return terminal::json(
            &json!({ "checkpoint": checkpoint, "change_id": change_id, "saved_as": done.saved_as, "changes": changes, "left_alone": left }),
            true,
        );
    }
    let way_back = change_id.map(|id| format!("`turnbox undo {id}` returns to how it was."));
    let ending = match (goal, way_back) {
        (Goal::Checkpoint { id, .. }, Some(way_back)) => format!("Went back to {id}. {way_back}"),
        (Goal::Checkpoint { id, .. }, None) => {
            format!("The captured files were already as in {id}.")
        }
        (_, Some(way_back)) => format!("Undid the turn of {}. {way_back}", done.time),
        (_, None) => format!("Nothing of the turn of {} could be put back.", done.time),
    };
    terminal::result(&(listing(&done) + &ending))
}

fn listing(Preview { changes, left_alone, .. }: &Preview) -> String {
    let mut text: String =
        changes.iter().take(MAX_LISTED).map(|(path, kind)| format!("  {kind} {path}\n")).collect();
    if let Some(more @ 1..) = changes.len().checked_sub(MAX_LISTED) {
        text += &format!("  and {more} more\n");
    }
    for (path, id) in left_alone.iter().take(MAX_LISTED) {
        text += &match id {
            Some(id) => format!(
                "  left alone {path}, which checkpoints do not capture; `turnbox undo {id}` reverses its change\n"
            ),
            None => format!("  left alone {path}, which has changed since or was not captured\n"),
        };
    }
    text
}

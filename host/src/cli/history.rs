//! `turnbox history`, `undo` and `recover`.

use serde_json::{Value, json};
use turnbox_core::workspace::{Condition, Goal, Resolution};
use turnbox_gate::{Attempt, need};

use super::flags::TurnArgs;
use super::setup::Setup;
use super::{Exit, Stop, terminal};

pub async fn history(limit: u32, flags: &TurnArgs) -> Exit {
    let turn = Setup::new(flags)?.begin_looking()?;
    let page = turn.call("workspace_history", json!({ "limit": limit })).await?;
    if flags.json {
        return terminal::json(&page, true);
    }
    let changes = page["changes"].as_array().map_or(&[][..], Vec::as_slice);
    if changes.is_empty() {
        terminal::note("turnbox has not changed this workspace.");
    }
    terminal::result(&changes.iter().map(entry).collect::<String>())
}

fn entry(change: &Value) -> String {
    const MAX_LISTED: usize = 5;
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let heading =
        ["change_id", "time", "agent", "source"].map(|field| text(&change[field])).join("  ");
    let undoes = change["undoes"].as_str().map(|id| format!(" of {id}")).unwrap_or_default();
    let run = change["run_id"].as_str().map(|id| format!("  in {id}")).unwrap_or_default();
    let mut entry = format!("{heading}{undoes}{run}\n");
    for file in change["files"].as_array().into_iter().flatten().take(MAX_LISTED) {
        entry += &format!("    {} {}\n", text(&file["kind"]), text(&file["path"]));
    }
    if let Some(more @ 1..) =
        change["file_count"].as_u64().and_then(|count| count.checked_sub(MAX_LISTED as u64))
    {
        entry += &format!("    and {more} more\n");
    }
    entry
}

pub fn undo(change_id: String, flags: &TurnArgs) -> Exit {
    if change_id.starts_with('k') {
        return Err(usage!("{change_id} is a checkpoint. Use `turnbox rollback {change_id}`."));
    }
    let (turn, goal) = (Setup::new(flags)?.begin_turn()?, Goal::BeforeChange(change_id.parse()?));
    let undoing = turn.go_back(&turn.admit_rollback(&goal)?, &goal, true)?.change_id;
    match undoing.map(|id| id.to_string()) {
        id if flags.json => terminal::json(&json!({ "change_id": id, "undone": change_id }), true),
        Some(id) => {
            terminal::result(&format!("Undid {change_id}. `turnbox undo {id}` brings it back."))
        }
        None => terminal::result(&format!("Nothing of {change_id} was left to undo.")),
    }
}

pub fn recover(keep: bool, restore: bool, flags: &TurnArgs) -> Exit {
    let turn = Setup::new(flags)?.begin_turn()?;
    let workspace =
        turn.scope.workspace.as_ref().ok_or_else(|| {
            usage!("There is no workspace to recover. Name one with --workspace.")
        })?;
    let resolution = |resolution, target| {
        let permit =
            turn.gate.direct(None).permit(need::Rollback, Attempt::new("recover", target))?;
        workspace.resolution(&permit, resolution)
    };
    let status = match (keep, restore) {
        (true, _) => resolution(Resolution::Keep, "keep")?,
        (_, true) => resolution(Resolution::Restore, "restore")?,
        _ => workspace.status()?,
    };
    terminal::either(flags.json, &status, &status.detail)?;
    if status.state == Condition::Blocked { Err(Stop::Reported) } else { Ok(()) }
}

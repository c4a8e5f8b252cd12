//! `turnbox history`, `undo` and `recover`.

use serde_json::{Value, json};

use super::args::TurnArgs;
use super::setup::Setup;
use super::{Exit, Stop, terminal};
use crate::workspace::{Condition, Remedy};

pub async fn history(limit: u32, flags: &TurnArgs) -> Exit {
    let page = Setup::new(flags)?
        .begin_turn()?
        .call("workspace_history", json!({ "limit": limit }))
        .await?;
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
    let mut entry = format!("{heading}{undoes}\n");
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

pub async fn undo(change_id: String, flags: &TurnArgs) -> Exit {
    if change_id.starts_with('k') {
        return Err(Stop::Usage(format!(
            "{change_id} is a checkpoint. Use `turnbox rollback {change_id}`."
        )));
    }
    let undone = Setup::new(flags)?
        .begin_turn()?
        .call("workspace_undo", json!({ "change_id": change_id }))
        .await?;
    match undone["change_id"].as_str() {
        _ if flags.json => terminal::json(&undone, true),
        Some(id) => {
            terminal::result(&format!("Undid {change_id}. `turnbox undo {id}` brings it back."))
        }
        None => terminal::result(&format!("Nothing of {change_id} was left to undo.")),
    }
}

pub fn recover(keep: bool, restore: bool, flags: &TurnArgs) -> Exit {
    let turn = Setup::new(flags)?.begin_turn()?;
    let workspace = turn.scope.workspace.as_ref().ok_or_else(|| {
        Stop::Usage("There is no workspace to recover. Name one with --workspace.".to_owned())
    })?;
    let status = match (keep, restore) {
        (true, _) => workspace.remedy(Remedy::Keep)?,
        (_, true) => workspace.remedy(Remedy::Restore)?,
        _ => workspace.status()?,
    };
    if flags.json {
        terminal::json(&status, true)?
    } else {
        terminal::result(&status.detail)?
    }
    if status.state == Condition::Blocked { Err(Stop::Reported) } else { Ok(()) }
}

//! The tools of the journal.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnbox_core::workspace::{Difference, Reader, Recorded, Status, WentBack, Writer};
use turnbox_gate::{Result, fail, need};

use super::{Nothing, chosen};
use crate::actions::{Changed, ToolCall};
use crate::os;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct History {
    /// Give only changes older than this one: a result's `next_before`.
    before: Option<String>,
    /// The most changes to give: 50 by default, 500 at most.
    limit: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Changes {
    changes: Vec<Recorded>,
    /// The `before` of the next page, if there is one.
    next_before: Option<String>,
}

pub(super) fn history(reader: &Reader<'_>, input: History) -> Result<Changes> {
    let limit = chosen("limit", input.limit, 50, 500)?;
    let mut changes =
        reader.history(input.before.as_deref().map(str::parse).transpose()?, limit + 1)?;
    let has_more = changes.len() > limit as usize;
    changes.truncate(limit as usize);
    let next_before = changes.last().filter(|_| has_more).map(|last| last.change_id.clone());
    Ok(Changes { changes, next_before })
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Diff {
    /// A `change_id` or a `run_id`, which is included, or a checkpoint's id or name. By default, this turn's start.
    since: Option<String>,
    /// Only this file or folder.
    path: Option<String>,
}

pub(super) fn diff(reader: &Reader<'_>, Diff { since, path }: Diff) -> Result<Difference> {
    reader.diff_since(since.as_deref().filter(|id| !id.is_empty()), &path.unwrap_or_default())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Undo {
    /// The change to reverse.
    change_id: Option<String>,
    /// In place of that: the `run_id` of a script's outcome, to reverse all of its changes.
    run_id: Option<String>,
    /// Keep later edits to the same files, if they are on other lines.
    merge: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Undone {
    /// The change or the run that was reversed.
    undone: String,
}

pub(super) fn undo(
    writer: &mut Writer<'_>,
    Undo { change_id, run_id, merge }: Undo,
) -> Result<Undone> {
    let ([Some(undone), None] | [None, Some(undone)]) =
        [change_id, run_id].map(|id| id.filter(|id| !id.is_empty()))
    else {
        fail!(BadRequest, "Give either `change_id` or `run_id`. `workspace_history` lists both.");
    };
    writer.undo(&undone.parse()?, merge == Some(true)).map(|()| Undone { undone })
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Checkpoint {
    /// Up to 80 characters. It lasts for this turn, and giving it again moves it.
    name: String,
}

pub(super) async fn checkpoint(
    call: ToolCall<need::Coordinate>,
    input: Checkpoint,
) -> Result<Checkpoint> {
    let workspace = call.files()?.workspace().clone();
    os::unblock(move || workspace.name_checkpoint(&input.name).map(|()| input)).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Rollback {
    /// One that workspace_checkpoint was given in this turn.
    name: String,
    /// Leave the files that someone else has changed since, and put back the rest.
    keep_changed: Option<bool>,
}

pub(super) async fn rollback(
    call: ToolCall<need::WriteFiles>,
    Rollback { name, keep_changed }: Rollback,
) -> Result<Changed<WentBack>> {
    let (files, workspace) = (call.files()?, call.files()?.workspace().clone());
    if !workspace.has_checkpoints() && !workspace.is_in_memory() {
        files.warn("Checkpoints are off, so what commands changed is not put back.");
    }
    os::unblock(move || workspace.split_span()).await?;
    let go_back =
        move |writer: &mut Writer<'_>| writer.go_back_to(&name, keep_changed == Some(true));
    Changed::by(&call.scope, files, call.permit.clone().review(), go_back).await
}

pub(super) fn recovery_status(reader: &Reader<'_>, _: Nothing) -> Result<Status> {
    reader.recovery_status()
}

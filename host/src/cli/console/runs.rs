//! The console's routes for runs and direct calls.

use std::path::PathBuf;

use axum::Json;
use axum::extract::{Path, Query, State};
use serde_json::json;
use turnbox_core::workspace::{Goal, Undoable};
use turnbox_gate::{Grant, error};

use super::{Console, Reply, Shared};
use crate::cli::runs::{for_replay, set_up_again, to_json};
use crate::cli::{Exit, setup};
use crate::host::Turn;
use crate::store::{RunDetails, RunFilter, RunSummary, restored};

const PAGE: usize = 50;

pub(super) async fn list(State(console): Shared, Query(filter): Query<RunFilter>) -> Reply {
    let mut runs = console.host.runs(RunFilter { limit: Some(PAGE as u32 + 1), ..filter }).await?;
    let has_older = !runs.split_off(PAGE.min(runs.len())).is_empty();
    let next_before = runs.last().filter(|_| has_older).map(|run| &run.run_id);
    Ok(Json(json!({ "runs": runs, "next_before": next_before })))
}

pub(super) async fn one(State(console): Shared, Path(id): Path<String>) -> Reply {
    let (summary, details) = console.host.run(&id).await?;
    let mut whole = to_json(&summary, &details);
    let asked =
        [&whole["outcome"]["error"], &whole["error"]].map(|error| error["approval_id"].as_str());
    let waits_for = match asked.into_iter().flatten().next().map(str::to_owned) {
        Some(id) => console.host.0.agents.runs.question(&Default::default(), id).await?,
        None => None,
    };
    whole["waits_for"] = waits_for.map(|approval| approval.id).into();
    Ok(Json(whole))
}

/// Where a run made its changes, and the journal's name for them.
async fn changes(console: &Console, id: String) -> Exit<(PathBuf, Undoable)> {
    let RunDetails { workspace, change_id, .. } = console.host.run(&id).await?.1;
    let folder = workspace.as_deref().and_then(restored);
    let folder = folder.ok_or_else(|| error!(NotFound, "{id} had no workspace to change."))?;
    Ok((folder, change_id.unwrap_or(id).parse()?))
}

pub(super) async fn diff(State(console): Shared, Path(id): Path<String>) -> Reply {
    let (folder, what) = changes(&console, id).await?;
    let difference =
        console.host.read_as_operator(&folder, "diff", move |reader| reader.diff_of(&what));
    Ok(Json(json!(difference.await?)))
}

pub(super) async fn undo(State(console): Shared, Path(id): Path<String>) -> Reply {
    let (folder, what) = changes(&console, id).await?;
    let done = console.host.go_back(&folder, Goal::BeforeChange(what), true).await?;
    Ok(Json(json!({ "change_id": done.change_id.map(|id| id.to_string()) })))
}

/// A turn as `turnbox resume` would begin it.
fn turn_for(
    console: &Console,
    kept: &(RunSummary, RunDetails),
    adapt: fn(Grant) -> Grant,
) -> Exit<Turn> {
    let (mut setup, grant) = set_up_again(kept, &console.setup.config_flag(), &Default::default())?;
    (setup.may_prompt, setup.log_sink, setup.listener) =
        (false, None, console.setup.listener.clone());
    setup.begin_turn_with(adapt(grant))
}

pub(super) async fn replay(State(console): Shared, Path(id): Path<String>) -> Reply {
    let kept = console.host.run(&id).await?;
    let turn = turn_for(&console, &kept, for_replay)?;
    let outcome = turn.replay(&id, None).await;
    setup::end(turn).await;
    let (now, is_kept) = (outcome?, !crate::runs::is_withheld(&kept.1));
    let then = kept.1.outcome.filter(|_| is_kept);
    Ok(Json(json!({ "is_same": then.map(|it| (it.value, it.error) == (now.value, now.error)) })))
}

pub(super) async fn resume(State(console): Shared, Path(id): Path<String>) -> Reply {
    let turn = turn_for(&console, &console.host.run(&id).await?, |grant| grant)?;
    // Closing the page must not cut the run off.
    let resumed = tokio::spawn(async move {
        let outcome = turn.resume(&id).await;
        setup::end(turn).await;
        outcome
    });
    let outcome = resumed.await.map_err(|cause| error!(Internal, "{cause}"))?;
    Ok(Json(json!({ "error": outcome.error })))
}

//! The console's routes for the questions that wait.

use axum::Json;
use axum::extract::{Path, State};
use serde::Deserialize;
use serde_json::json;
use turnbox_gate::{clipped, error};

use super::{Reply, Shared};
use crate::cli::approvals::to_json;
use crate::store::PendingApproval;

const MAX_LISTED: u32 = 100;

pub(super) async fn list(State(console): Shared) -> Reply {
    let listed = |PendingApproval { id, asked, request, .. }: &PendingApproval| {
        let about = request.input["command"].as_str().map_or(request.input.to_string(), Into::into);
        json!({ "id": id, "agent": request.agent, "call": request.tool, "asked": asked, "about": clipped(&about, 200) })
    };
    let approvals: Vec<_> = console.host.approvals(MAX_LISTED).await?.iter().map(listed).collect();
    let [total, _] = console.host.0.agents.with_runs(|store| store.waiting()).await?;
    Ok(Json(json!({ "approvals": approvals, "total": total })))
}

pub(super) async fn one(State(console): Shared, Path(id): Path<String>) -> Reply {
    let found = console.host.0.agents.runs.question(&Default::default(), id).await?;
    let approval = found.ok_or_else(|| {
        error!(NotFound, "This has been answered, or has expired. Approvals lists those that wait.")
    })?;
    let mut whole = to_json(&approval);
    let run = match &approval.run_id {
        Some(id) => console.host.run(id).await?.1,
        None => Default::default(),
    };
    (whole["source"], whole["language"]) = (json!(run.source), json!(run.language));
    Ok(Json(whole))
}

#[derive(Deserialize)]
#[serde(tag = "answer", rename_all = "snake_case")]
pub(super) enum Answer {
    Approve,
    Always,
    Deny { reason: Option<String> },
}

pub(super) async fn answer(
    State(console): Shared,
    Path(id): Path<String>,
    Json(answer): Json<Answer>,
) -> Reply {
    match answer {
        Answer::Approve => console.host.approve(&id, false).await,
        Answer::Always => console.host.approve(&id, true).await,
        Answer::Deny { reason } => console.host.deny(&id, reason.as_deref()).await,
    }?;
    Ok(Json(json!({})))
}

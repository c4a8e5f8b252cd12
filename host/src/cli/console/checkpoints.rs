//! The console's routes for checkpoints.

use std::collections::BTreeSet;
use std::path::PathBuf;

use axum::Json;
use axum::extract::{Path, Query, State};
use serde::Deserialize;
use serde_json::json;
use turnbox_core::store::hash;
use turnbox_core::workspace::{Difference, Goal, Preview};
use turnbox_gate::error;

use super::{Reply, Shared, agents};
use crate::os;
use crate::store::restored;

#[derive(Deserialize)]
pub(super) struct Place {
    workspace: String,
}

impl Place {
    fn folder(&self) -> PathBuf {
        restored(&self.workspace).unwrap_or_default()
    }
}

/// Those of the agents, and of the latest runs.
pub(super) async fn workspaces(State(console): Shared) -> Reply {
    let all = &console.host.0.agents;
    let mut found = BTreeSet::from_iter(all.with_runs(|store| store.workspaces()).await?);
    for name in agents::names(&console).await? {
        found.extend(all.current_grant(&name).await?.workspace.map(os::name_to_text));
    }
    Ok(Json(json!({ "workspaces": found })))
}

pub(super) async fn list(State(console): Shared, Query(place): Query<Place>) -> Reply {
    Ok(Json(json!({ "checkpoints": console.host.checkpoints(place.folder()).await? })))
}

pub(super) async fn preview(
    State(console): Shared,
    Path(id): Path<String>,
    Query(place): Query<Place>,
) -> Reply {
    let (folder, goal) = (place.folder(), Goal::Checkpoint { id: id.clone(), path: None });
    let Preview { time, changes, left_alone, .. } =
        console.host.go_back(&folder, goal, false).await?;
    let since = console
        .host
        .read_as_operator(&folder, "diff", move |reader| reader.diff_since(Some(&id), ""));
    // A diff that is too large must not stand in the way of going back.
    let since = since.await.unwrap_or_else(|error| Difference {
        warning: Some(error.message),
        ..Difference::default()
    });
    let changes: Vec<_> =
        changes.iter().map(|(path, kind)| json!({ "path": path, "kind": kind })).collect();
    let left_alone: Vec<_> = left_alone.iter().map(|(path, _)| path).collect();
    let mut preview =
        json!({ "time": time, "changes": changes, "left_alone": left_alone, "since": since });
    preview["digest"] = hash(preview.to_string().as_bytes()).into();
    Ok(Json(preview))
}

#[derive(Deserialize)]
pub(super) struct Seen {
    /// Of the preview that the operator has looked at.
    digest: String,
}

pub(super) async fn roll_back(
    console: Shared,
    Path(id): Path<String>,
    place: Query<Place>,
    Json(Seen { digest }): Json<Seen>,
) -> Reply {
    let folder = place.folder();
    if preview(console.clone(), Path(id.clone()), place).await?["digest"] != digest {
        let why = "The workspace has changed since that preview, so nothing was rolled back. Look at the new one.";
        return Err(error!(Conflict, "{why}").into());
    }
    let done = console.host.go_back(&folder, Goal::Checkpoint { id, path: None }, true).await?;
    Ok(Json(json!({ "change_id": done.change_id.map(|id| id.to_string()) })))
}

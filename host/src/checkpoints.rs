//! A workspace's checkpoints, as the operator or an embedder lists and restores them.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use crate::error::{ErrorCode, Result};
use crate::gate::{Access, Attempt, Grant, Permit, Rollback, Route};
use crate::host::Host;
use crate::outcome::Change;
use crate::turn::Turn;
use crate::workspace::{Files, Goal, Preview};

/// A snapshot of a workspace, from before a turn changed it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Checkpoint {
    /// Its name, such as `k3`.
    pub id: String,
    /// When it was taken, in RFC 3339.
    pub time: String,
    /// Whose turn it was.
    pub agent: String,
    /// The call that it was taken before.
    pub before: String,
    /// Why it has no snapshot, if so.
    pub skipped: Option<String>,
    /// Whether an undo has gone back past it.
    pub undone: bool,
}

/// Going back needs `git`, and fails as `busy` while a turn is running in the workspace. It restores
/// everything captured, whoever changed it, so it takes a checkpoint first.
impl Host {
    /// Lists a workspace's checkpoints, newest first.
    pub async fn checkpoints(&self, workspace: impl AsRef<Path>) -> Result<Vec<Checkpoint>> {
        self.begin_turn(Grant::new().workspace(workspace.as_ref()))?.checkpoints().await
    }

    /// Restores a workspace, or one `path` in it, to the checkpoint `id`.
    pub async fn roll_back(
        &self,
        workspace: impl AsRef<Path>,
        id: &str,
        path: Option<&str>,
    ) -> Result<Vec<Change>> {
        let goal = Goal::Checkpoint { id: id.to_owned(), path: path.map(Into::into) };
        self.go_back(workspace.as_ref(), goal).await
    }

    /// Restores a workspace to before the latest turn that changed it; again, the turn before that.
    pub async fn undo_turn(&self, workspace: impl AsRef<Path>) -> Result<Vec<Change>> {
        self.go_back(workspace.as_ref(), Goal::BeforeLastTurn).await
    }

    async fn go_back(&self, workspace: &Path, goal: Goal) -> Result<Vec<Change>> {
        let turn = self.begin_turn(Grant::new().workspace(workspace).access(Access::Approval))?;
        let restore = move || turn.go_back(&turn.admit_rollback(&goal)?, &goal, true);
        let Preview { changes, change_id, .. } =
            tokio::task::spawn_blocking(restore).await.map_err(|cause| {
                ErrorCode::Internal.because(format!("The rollback failed: {cause}."))
            })??;
        let change_id = change_id.map(|id| id.to_string());
        let change = |(path, kind)| Change { change_id: change_id.clone(), path, kind };
        Ok(changes.into_iter().map(change).collect())
    }
}

impl Turn {
    pub(crate) async fn checkpoints(&self) -> Result<Vec<Checkpoint>> {
        let attempt = Attempt { route: Route::Direct, name: "checkpoints".into(), target: "" };
        let permit = Arc::new(self.gate().admit(attempt)?);
        let files = self.files();
        let stored = Files::required(files.as_ref())?.read(permit, |reader| reader.checkpoints());
        let listed = stored.await?.into_iter().map(|stored| Checkpoint {
            id: stored.id(),
            time: stored.time,
            agent: stored.agent,
            before: stored.source,
            skipped: stored.skipped,
            undone: stored.is_undone,
        });
        Ok(listed.collect())
    }

    pub(crate) fn admit_rollback(&self, goal: &Goal) -> Result<Permit<Rollback>> {
        let (name, target) = match goal {
            Goal::Checkpoint { id, .. } => ("rollback", id.as_str()),
            Goal::BeforeLastTurn => ("undo", ""),
        };
        self.gate().admit(Attempt { route: Route::Direct, name: name.into(), target })
    }

    /// Without `is_confirmed`, only says what it would do.
    pub(crate) fn go_back(
        &self,
        permit: &Permit<Rollback>,
        goal: &Goal,
        is_confirmed: bool,
    ) -> Result<Preview> {
        let workspace = self.scope.workspace.as_ref();
        workspace
            .ok_or_else(|| ErrorCode::Internal.because("The turn has no workspace."))?
            .roll_back_to(permit, goal, is_confirmed)
    }
}

//! A workspace's checkpoints, as the operator or an embedder lists and restores them.

use std::path::Path;

use serde::Serialize;
use turnbox_core::store::Change;
use turnbox_core::workspace::{Files, Goal, Preview, Reader};
use turnbox_gate::need::Rollback;
use turnbox_gate::{Access, Attempt, Grant, Permit, Result, need};

use crate::host::{Host, Turn};
use crate::os;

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

/// Going back needs `git`, and fails as `busy` while a script or a command is at work in the workspace. It takes a
/// checkpoint first.
impl Host {
    /// Lists a workspace's checkpoints, newest first.
    pub async fn checkpoints(&self, workspace: impl AsRef<Path>) -> Result<Vec<Checkpoint>> {
        self.start_turn(Grant::new().workspace(workspace.as_ref())).await?.checkpoints().await
    }

    /// Restores a workspace, or one `path` in it, to the checkpoint `id`, whoever has changed it since.
    pub async fn roll_back(
        &self,
        workspace: impl AsRef<Path>,
        id: &str,
        path: Option<&str>,
    ) -> Result<Vec<Change>> {
        let goal = Goal::Checkpoint { id: id.to_owned(), path: path.map(Into::into) };
        self.restore(workspace.as_ref(), goal).await
    }

    /// Reverses what the latest turn that changed a workspace did; again, the turn before that. If
    /// one of those files has changed since, that is a `conflict`.
    pub async fn undo_turn(&self, workspace: impl AsRef<Path>) -> Result<Vec<Change>> {
        self.restore(workspace.as_ref(), Goal::BeforeLastTurn { keeps_changed: false }).await
    }

    /// Without `is_confirmed`, only says what it would do.
    pub(crate) async fn go_back(
        &self,
        workspace: &Path,
        goal: Goal,
        is_confirmed: bool,
    ) -> Result<Preview> {
        let turn =
            self.start_turn(Grant::new().workspace(workspace).access(Access::Approval)).await?;
        os::unblock(move || turn.go_back(&turn.admit_rollback(&goal)?, &goal, is_confirmed)).await
    }

    /// `call` is its name in the audit record.
    #[cfg(feature = "cli")]
    pub(crate) async fn read_as_operator<T: Send + 'static>(
        &self,
        workspace: &Path,
        call: &'static str,
        body: impl FnMut(&Reader<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.start_turn(Grant::new().workspace(workspace)).await?.read(call, body).await
    }

    async fn restore(&self, workspace: &Path, goal: Goal) -> Result<Vec<Change>> {
        let Preview { changes, change_id, .. } = self.go_back(workspace, goal, true).await?;
        let change_id = change_id.map(|id| id.to_string());
        let change = |(path, kind)| Change::new(change_id.clone(), path, kind);
        Ok(changes.into_iter().map(change).collect())
    }
}

impl Turn {
    async fn read<T: Send + 'static>(
        &self,
        call: &'static str,
        body: impl FnMut(&Reader<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let permit = self.gate.direct(None).permit(need::ReadFiles, Attempt::new(call, ""))?;
        Files::required(self.scope.files().as_ref())?.read(permit, body).await
    }

    pub(crate) async fn checkpoints(&self) -> Result<Vec<Checkpoint>> {
        let stored = self.read("checkpoints", |reader| reader.checkpoints());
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
            Goal::Checkpoint { id, .. } => ("rollback", id.clone()),
            Goal::BeforeLastTurn { .. } => ("undo", String::new()),
            Goal::BeforeChange(id) => ("undo", id.to_string()),
        };
        self.gate.direct(None).permit(Rollback, Attempt::new(name, &target))
    }

    /// Without `is_confirmed`, only says what it would do.
    pub(crate) fn go_back(
        &self,
        permit: &Permit<Rollback>,
        goal: &Goal,
        is_confirmed: bool,
    ) -> Result<Preview> {
        let files = self.scope.files();
        Files::required(files.as_ref())?.workspace().go_back(permit, goal, is_confirmed)
    }
}

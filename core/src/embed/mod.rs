//! This crate's public API.

mod journal;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use turnbox_gate::{Approvals, Attempt, Grant, Limits, Permit, Result, TurnGate, need};

use self::journal::PendingChange;
use crate::dispatch::{Outcome, Script, locale, time_zone};
use crate::os;
use crate::run::{Isolates, Runtime};
use crate::store::{Folders, Store};
use crate::workspace::{Checkpoints, OwnFiles, Workspace, Workspaces};

/// Runs scripts. Make one for the process. Its futures need a tokio runtime with time enabled.
///
/// Each file is replaced whole, and a change that fails is taken back. There is no journal on disk,
/// so nothing can be undone later, and a process that is killed in the middle of a change to
/// several files can leave some of them changed.
pub struct Scripts {
    isolates: Isolates,
    workspaces: Arc<Workspaces>,
}

impl Scripts {
    /// Compiled code is kept in `$TURNBOX_CACHE` and locks in `$TURNBOX_HOME`, or else in the
    /// platform's folders for them.
    ///
    /// # Errors
    ///
    /// If a limit is out of range, or there is no home folder.
    pub fn new(limits: Limits) -> Result<Self> {
        limits.check()?;
        Ok(Self::within(&Folders::new(None, None)?, Arc::new(limits)))
    }

    fn within(folders: &Folders, limits: Arc<Limits>) -> Self {
        let store = Store::new(folders, &limits, |_, _| Box::new(PendingChange::default()));
        Self {
            isolates: Isolates::new(Arc::new(Runtime::new(folders, limits.clone()))),
            workspaces: Arc::new(Workspaces {
                store,
                own_files: OwnFiles::of(folders).into(),
                limits,
            }),
        }
    }

    /// Runs a script in a fresh isolate, as a turn of its own. A failure, or a refusal, is in the outcome.
    pub async fn run(&self, grant: Grant, script: impl Into<Script>) -> Outcome {
        match self.begin(grant) {
            Ok((permit, workspace)) => {
                self.isolates.run(permit, workspace, None, script.into(), None).await
            }
            Err(error) => error.into(),
        }
    }

    fn begin(&self, mut grant: Grant) -> Result<(Permit<need::RunCode>, Option<Arc<Workspace>>)> {
        grant.time_zone = grant.time_zone.as_deref().map(time_zone::spelled).transpose()?;
        grant.locale = grant.locale.as_deref().map(locale::spelled).transpose()?;
        let limits = &self.workspaces.limits;
        let open = |folder| self.workspaces.open(folder, &grant.tenant, Checkpoints::default());
        let workspace = grant.workspace.as_deref().map(open).transpose()?;
        let workspace = workspace.map(|workspace| Arc::new(workspace.bind(&mut grant, limits)));
        let gate = TurnGate::new(grant, os::unique_id(), limits.clone(), Approvals::default());
        Ok((gate.direct(None).permit(need::RunCode, Attempt::new("run_code", ""))?, workspace))
    }
}

//! Changing an agent's access or folder while it works, in this process or in any other.

use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use turnbox_gate::{Access, Grant, Result, error, fail};

use super::Agents;
use super::running::{RunningAgent, all_at_work};
use crate::store::{AgentSettings, WakeRecord, restored, stored};

/// Settings that were read this recently are not read again. No other process starts and ends within that.
const FRESH: Duration = Duration::from_millis(1);

/// What came of [`Host::set_workspace`](crate::Host::set_workspace).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FolderChange {
    /// The agent is in the new folder.
    Done,
    /// It moves when the work that it has accepted is finished.
    Pending,
    /// It has a worktree, and keeps that.
    KeptWorktree,
}

impl Agents {
    pub async fn settings(&self, agent: &str) -> Result<AgentSettings> {
        self.settings_of(&self.running(agent)).await
    }

    pub(super) async fn settings_of(&self, agent: &RunningAgent) -> Result<AgentSettings> {
        let seen = agent.seen.lock().clone();
        match seen.filter(|(when, _)| when.elapsed() < FRESH) {
            Some((_, settings)) => Ok(settings),
            None => self.take_in(agent).await,
        }
    }

    pub async fn reload(&self, agent: &str) -> Result<AgentSettings> {
        self.take_in(&self.running(agent)).await
    }

    /// Changes them for every host, and takes that in here at once.
    pub(super) async fn update_settings(
        &self,
        agent: &str,
        update: impl FnOnce(&mut AgentSettings) + Send + 'static,
    ) -> Result<()> {
        self.ledger.update_settings(agent, update).await?;
        self.reload(agent).await.map(drop)
    }

    /// Reads an agent's settings, and lowers its turns and stops its commands to match.
    async fn take_in(&self, agent: &RunningAgent) -> Result<AgentSettings> {
        let settings = self.ledger.of(&agent.tenant).settings(&agent.name).await?;
        agent.take_in(settings.clone(), &self.shells);
        Ok(settings)
    }

    /// Takes in what other processes have set, for every tenant.
    pub async fn reload_all(&self) {
        if self.ledger.is_remote() {
            // Its events reach the `Watcher`.
            return;
        }
        for agent in &all_at_work(&self.running, &self.shells) {
            // An agent whose settings cannot be read is refused at its next call.
            let _ = self.take_in(agent).await;
        }
    }

    /// `grant`, under what the operator has set for its agent.
    pub async fn apply(&self, mut grant: Grant) -> Result<Grant> {
        let mut settings = self.settings(grant.agent_name()).await?;
        if settings.moving.is_some() && self.try_to_move(grant.agent_name()).await? {
            settings = self.settings(grant.agent_name()).await?;
        }
        if let Some(folder) = settings.folder.filter(|_| grant.follows_folder) {
            (grant.workspace, grant.is_in_memory) = (restored(&folder), false);
        }
        Ok(grant.under(settings.access))
    }

    pub async fn current_grant(&self, agent: &str) -> Result<Grant> {
        self.apply(self.registry.grant(agent)?).await
    }

    /// What both the wake's origin and the agent have now.
    pub async fn grant_for(&self, wake: &WakeRecord) -> Result<Grant> {
        let mut grant = self.current_grant(&wake.agent).await?.following(false, false);
        if let Some(folder) = &wake.folder {
            // A folder that was taken from the agent is not given back by a wake.
            grant.workspace = restored(folder).filter(|_| grant.workspace.is_some());
        }
        grant.is_planning |= wake.is_planning;
        Ok(wake.ceiling.iter().fold(grant, |grant, ceiling| ceiling.limit(grant)))
    }

    /// With none, the agent's own grant holds again.
    pub async fn set_access(&self, agent: &str, access: Option<Access>) -> Result<()> {
        let own = self.registry.grant(agent).ok().map(|grant| grant.level());
        self.ledger.set_access(agent, access, own).await?;
        self.reload(agent).await.map(drop)
    }

    /// If it `stops_turn`, the one under way is put back in the queue.
    pub async fn set_paused(&self, agent: &str, is_paused: bool, stops_turn: bool) -> Result<()> {
        let change = move |it: &mut AgentSettings| {
            (it.is_paused, it.stops) = (is_paused, it.stops.wrapping_add(stops_turn.into()))
        };
        self.update_settings(agent, change).await
    }

    pub async fn set_folder(&self, agent: &str, folder: Option<&Path>) -> Result<FolderChange> {
        let grant = self.current_grant(agent).await?;
        if grant.is_in_memory {
            fail!(
                BadRequest,
                "`{agent}` has a workspace in memory. Remove the agent, and add it with another."
            );
        }
        self.check_pin(agent).await?;
        if self.existing_worktree(&grant).await?.is_some() {
            return Ok(FolderChange::KeptWorktree);
        }
        if folder.is_some() && self.ledger.is_remote() && grant.workspace.is_none() {
            // It has no files to stay with, and the new folder is this machine's.
            self.update_settings(agent, |it| it.state_folder = None).await?;
        }
        if folder.is_some() {
            self.settle_here(agent).await?;
        }
        self.ledger.begin_move(agent, stored(grant.workspace.as_deref()), stored(folder)).await?;
        Ok(if self.try_to_move(agent).await? { FolderChange::Done } else { FolderChange::Pending })
    }

    /// Ends a folder change if no work is left in the old folder. Gives whether none is pending.
    pub async fn try_to_move(&self, agent: &str) -> Result<bool> {
        let Some((old, _)) = self.reload(agent).await?.moving else { return Ok(true) };
        let has_moved = self.ledger.complete_move(agent, old, self.has_runner(agent)).await?;
        self.reload(agent).await.map(|_| has_moved)
    }
}

pub(super) fn moving(agent: &str, next: &str) -> turnbox_gate::Error {
    error!(
        FolderChangePending,
        "`{agent}` is moving to another folder, once the work that it has accepted is finished. {next}."
    )
}

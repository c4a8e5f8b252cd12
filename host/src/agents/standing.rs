//! Changing an agent's access or folder while it works, in this process or in any other.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::Agents;
use crate::error::{ErrorCode, Result};
use crate::gate::{Access, Authority, Grant};
use crate::os;
use crate::store::{Author, Errand, Standing, WakeReason};
use crate::sync::lock;

/// For how long what was read stays good. No other process starts and ends within that.
const FRESH: Duration = Duration::from_millis(1);

/// An agent, as this process knows it.
#[derive(Default)]
pub(super) struct Live {
    seen: Mutex<Option<(Instant, Standing)>>,
    turns: Mutex<Vec<Weak<Authority>>>,
}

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

/// A folder as it is stored: its real path, or "" for none.
pub(super) fn stored(folder: Option<&Path>) -> String {
    let real = folder.map(|folder| folder.canonicalize().unwrap_or_else(|_| folder.to_owned()));
    real.map(|folder| os::name_to_text(folder.as_os_str())).unwrap_or_default()
}

pub(super) fn restored(folder: &str) -> Option<PathBuf> {
    (!folder.is_empty()).then(|| os::name_from_text(folder).into_owned().into())
}

impl Live {
    pub fn add(&self, turn: &Arc<Authority>) {
        let mut turns = lock(&self.turns);
        if turns.len() == turns.capacity() {
            turns.retain(|turn| turn.strong_count() > 0);
        }
        turns.push(Arc::downgrade(turn));
    }
}

impl Agents {
    pub(super) fn live(&self, agent: &str) -> Arc<Live> {
        let mut all = lock(&self.live);
        all.get(agent).cloned().unwrap_or_else(|| all.entry(agent.to_owned()).or_default().clone())
    }

    pub fn standing(&self, agent: &str) -> Result<Standing> {
        let seen = lock(&self.live(agent).seen).clone().filter(|(when, _)| when.elapsed() < FRESH);
        seen.map_or_else(|| self.look(agent), |(_, standing)| Ok(standing))
    }

    /// Reads an agent's standing, and holds its turns and its commands to that.
    pub(super) fn look(&self, agent: &str) -> Result<Standing> {
        let live = self.live(agent);
        let mut seen = lock(&live.seen);
        let standing = self.store.standing(agent)?;
        // A reset holds what is under way. What begins later has its own grant.
        let is_news = seen.as_ref().is_some_and(|(_, old)| old.revision != standing.revision);
        if let Some(access) = standing.access.or(standing.reset_to.filter(|_| is_news)) {
            lock(&live.turns).iter().filter_map(Weak::upgrade).for_each(|turn| turn.lower(access));
            self.shells.lower(agent, access);
        }
        *seen = Some((Instant::now(), standing.clone()));
        Ok(standing)
    }

    /// Takes in what other processes have set.
    pub fn look_around(&self) {
        let agents: Vec<_> = lock(&self.live).keys().cloned().collect();
        // An agent whose standing cannot be read is refused at its next call.
        agents.iter().for_each(|agent| drop(self.look(agent)));
    }

    pub(super) fn change_standing<T>(
        &self,
        agent: &str,
        change: impl FnOnce(&mut Standing) -> Result<T>,
    ) -> Result<T> {
        let value = self.store.change_standing(agent, change)?;
        self.look(agent).map(|_| value)
    }

    /// `grant`, under what the operator has set for its agent.
    pub fn apply(&self, mut grant: Grant) -> Result<Grant> {
        let mut standing = self.standing(grant.agent_name())?;
        if standing.moving.is_some() && self.try_to_move(grant.agent_name())? {
            standing = self.standing(grant.agent_name())?;
        }
        if let Some(folder) = standing.folder.filter(|_| grant.follows_folder) {
            grant.workspace = restored(&folder);
        }
        Ok(grant.under(standing.access))
    }

    pub fn current_grant(&self, agent: &str) -> Result<Grant> {
        self.apply(self.directory.grant(agent)?)
    }

    /// With none, the agent's own grant holds again.
    pub fn set_access(&self, agent: &str, access: Option<Access>) -> Result<()> {
        let own = self.directory.grant(agent).ok().map(|grant| grant.level());
        self.change_standing(agent, |standing| {
            if access.is_none() && standing.access.is_none() {
                return Ok(());
            }
            standing.revision += 1;
            standing.reset_to = own.filter(|_| access.is_none());
            (standing.access, standing.is_untold) = (access, access.is_some());
            Ok(())
        })
    }

    pub fn set_folder(&self, agent: &str, folder: Option<&Path>) -> Result<FolderChange> {
        let grant = self.current_grant(agent)?;
        if self.existing_worktree(&grant)?.is_some() {
            return Ok(FolderChange::KeptWorktree);
        }
        let (old, new) = (stored(grant.workspace.as_deref()), stored(folder));
        self.change_standing(agent, |standing| {
            if old != new && standing.moving.is_none() {
                self.pin_accepted_work(agent, &old)?;
            }
            standing.moving = (old != new).then_some((old, new));
            Ok(())
        })?;
        Ok(if self.try_to_move(agent)? { FolderChange::Done } else { FolderChange::Pending })
    }

    /// From now on a wake with no folder of its own is held, and later runs in the new one.
    fn pin_accepted_work(&self, agent: &str, folder: &str) -> Result<()> {
        self.ledger(|ledger| {
            for mut errand in ledger
                .all::<Errand>("agent = ? AND state = 'pending' AND folder IS NULL", [agent])?
            {
                if errand.owner.is_some()
                    || !matches!(errand.reason, WakeReason::Reminder | WakeReason::Process)
                {
                    errand.folder = Some(folder.to_owned());
                    ledger.save(&mut errand)?;
                }
            }
            Ok(())
        })
    }

    /// Ends a folder change if no work is left in the old folder. Gives whether none is pending.
    pub(super) fn try_to_move(&self, agent: &str) -> Result<bool> {
        let Some((old, _)) = self.look(agent)?.moving else { return Ok(true) };
        // With no runner, queued work would hold the agent for ever.
        let accepted = || {
            self.ledger(|ledger| {
                ledger.first::<Errand>(
                    "agent = ? AND state = 'pending' AND folder = ?",
                    [agent, &old],
                )
            })
        };
        let Some(_at_rest) = self.store.at_rest(agent) else { return Ok(false) };
        if self.has_runner(agent) && accepted()?.is_some() {
            return Ok(false);
        }
        self.change_standing(agent, |standing| {
            let Some((_, new)) = standing.moving.take() else { return Ok(true) };
            let notice = match &*new {
                "" => format!("`{agent}` has no folder now, and is chat-only."),
                folder => format!(
                    "`{agent}` now works in {folder}. The files in its old folder are still there."
                ),
            };
            standing.folder = Some(new);
            self.change(|ledger| ledger.post(ledger.account(agent)?.chat, Author::Host, notice))
                .map(|_| true)
        })
    }
}

pub(super) fn moving(agent: &str, next: &str) -> crate::Error {
    ErrorCode::FolderChangePending.because(format!(
        "`{agent}` is moving to another folder, once the work that it has accepted is finished. {next}."
    ))
}

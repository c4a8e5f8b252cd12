//! A turn as its agent's affairs see it: what it is for, how it has got on, and what it must be told.

use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::standing::{moving, stored};
use super::{Agents, notes};
use crate::error::{Result, fail};
use crate::gate::{Authority, Ceiling, Grant};
use crate::store::{Chat, Errand, Id, Ledger, Progress, Worktree};
use crate::sync::lock;

/// What is settled before a turn's workspace is opened.
pub(crate) struct Seating {
    errand: Option<Errand>,
    /// The folder that it was granted, which for an agent with a worktree is not where it works.
    folder: Option<PathBuf>,
    worktree: Option<Worktree>,
    at_work: Option<File>,
    revision: u32,
}

pub(crate) struct Conduct {
    pub agents: Arc<Agents>,
    pub(super) authority: Arc<Authority>,
    /// As it was when the turn began.
    pub(super) errand: Option<Errand>,
    pub(super) folder: Option<PathBuf>,
    pub(super) worktree: Option<Worktree>,
    pub(super) resets: Mutex<notes::Resets>,
    at_work: Mutex<Option<File>>,
    /// The last change of access that the turn knows of.
    revision: Mutex<u32>,
    /// Held while the turn is being ended, so that it ends in one way.
    ending: Mutex<()>,
}

impl Agents {
    /// Moves `grant` into the agent's worktree, if it has one.
    pub fn seat(&self, grant: &mut Grant, errand: Option<Errand>) -> Result<Seating> {
        let agent = grant.agent_name().to_owned();
        let uses_agents_folder = grant.agent.is_some() && !grant.has_own_folder;
        let at_work = uses_agents_folder.then(|| self.store.at_work(&agent)).flatten();
        let standing = if uses_agents_folder { self.look(&agent) } else { self.standing(&agent) }?;
        if uses_agents_folder && standing.moving.is_some() && errand.is_none() {
            return Err(moving(&agent, "Try again then, or send it a message, which is held"));
        }
        let folder = grant.workspace.clone();
        Ok(Seating {
            worktree: self.enter_worktree(grant)?,
            errand,
            folder,
            at_work,
            revision: standing.revision,
        })
    }
}

impl Conduct {
    pub fn new(agents: Arc<Agents>, authority: Arc<Authority>, seating: Seating) -> Self {
        let Seating { errand, folder, worktree, at_work, revision } = seating;
        agents.live(authority.grant.agent_name()).add(&authority);
        let (resets, ending) = Default::default();
        Self {
            agents,
            authority,
            errand,
            folder,
            worktree,
            resets,
            at_work: at_work.into(),
            revision: revision.into(),
            ending,
        }
    }

    pub(super) fn agent(&self) -> &str {
        self.authority.grant.agent_name()
    }

    pub fn was_woken(&self) -> bool {
        self.errand.is_some()
    }

    pub(super) fn chat(&self, ledger: &Ledger<'_>) -> Result<Id<Chat>> {
        self.errand
            .as_ref()
            .map_or_else(|| Ok(ledger.account(self.agent())?.chat), |errand| Ok(errand.chat))
    }

    /// Its errand as the ledger has it, which others may have changed since the turn began.
    pub(super) fn errand_now(&self, ledger: &Ledger<'_>) -> Result<Option<Errand>> {
        self.errand.as_ref().map(|errand| ledger.get(errand.id)).transpose()
    }

    /// Work for this same agent.
    pub(super) fn follow_up(&self, ledger: &Ledger<'_>, ceiling: Ceiling) -> Result<Errand> {
        Ok(Errand {
            agent: self.agent().to_owned(),
            chat: self.chat(ledger)?,
            ceiling: Some(ceiling),
            folder: Some(stored(self.folder.as_deref())),
            chain: self.errand.as_ref().map(|errand| errand.chain.unwrap_or(errand.id)),
            ..Errand::default()
        })
    }

    /// Makes `body`'s changes and ends the turn, or does neither.
    pub(super) fn end_with<T>(&self, body: impl FnOnce(&Ledger<'_>) -> Result<T>) -> Result<T> {
        let _alone = lock(&self.ending);
        if self.authority.has_ended() {
            fail!(PermissionDenied, "This turn has ended already. Go on in the next one.");
        }
        let unless_cancelled = |ledger: &Ledger<'_>| {
            if self.errand_now(ledger)?.is_some_and(|own| own.state == Progress::Cancelled) {
                fail!(PermissionDenied, "The operator has cancelled this turn.");
            }
            body(ledger)
        };
        self.agents.change(unless_cancelled).inspect(|_| self.authority.end())
    }

    /// Takes in any change of access, before a call.
    pub fn refresh(&self) -> Result<()> {
        self.agents.standing(self.agent()).map(drop)
    }

    /// What the next result must tell the agent, once.
    pub fn take_notice(&self) -> Option<String> {
        let standing = self.agents.standing(self.agent()).ok()?;
        let is_news =
            std::mem::replace(&mut *lock(&self.revision), standing.revision) != standing.revision;
        if standing.is_untold {
            // If this cannot be kept, the agent is only told again.
            let _ = self.agents.change_standing(self.agent(), |standing| {
                Ok(std::mem::take(&mut standing.is_untold))
            });
        }
        let access = standing.access.or(standing.reset_to);
        let access = access.filter(|_| is_news || standing.is_untold)?;
        let now = self.authority.now().level();
        Some(match (now < access, now < self.authority.grant.level()) {
            (true, _) => {
                format!("The operator has set your access to {access}. This turn keeps {now}.")
            }
            (_, true) => format!(
                "The operator has lowered your access to {access}, and your commands were stopped."
            ),
            _ => format!("The operator has set your access to {access}."),
        })
    }

    /// Lets a folder change go ahead that was waiting for this turn.
    pub fn leave(&self) {
        let was_at_work = lock(&self.at_work).take().is_some();
        if was_at_work && let Err(error) = self.agents.try_to_move(self.agent()) {
            tracing::warn!("{}", error.message);
        }
    }
}

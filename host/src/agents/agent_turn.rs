//! One turn of an agent: what it is for, how it has got on, and what it must be told.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use turnbox_core::dispatch::Receipts;
use turnbox_gate::{Authority, Ceiling, Grant, Result, fail};

use super::Agents;
use super::notes::Resets;
use super::running::RunningAgent;
use super::settings::moving;
use crate::store::{Actor, Held, Ledger, Sender, WakeRecord, Worktree, stored};

/// What is settled before a turn's workspace is opened.
pub(crate) struct TurnStart {
    /// Whether it works in its agent's folder.
    pub is_in_own_folder: bool,
    running: Arc<RunningAgent>,
    wake: Option<WakeRecord>,
    folder: Option<PathBuf>,
    worktree: Option<Worktree>,
    held_folder: Option<Held>,
    revision: u32,
    corrections: u32,
}

pub(crate) struct AgentTurn {
    pub agents: Arc<Agents>,
    pub actor: Arc<Actor>,
    running: Arc<RunningAgent>,
    own_receipts: OnceLock<Arc<Receipts>>,
    /// A wake has one open question, so a second waits here for the first to be answered.
    pub(super) asking: tokio::sync::Mutex<()>,
    pub(super) worktree: Option<Worktree>,
    pub(super) has_set_up: tokio::sync::OnceCell<()>,
    /// What its next result must tell it.
    pub(super) notices: Mutex<Vec<String>>,
    pub(super) resets: Mutex<Resets>,
    /// Keeps the agent from moving to another folder.
    held_folder: Mutex<Option<Held>>,
    /// The last change of access that the turn knows of.
    revision: Mutex<u32>,
    /// Likewise, the last correction.
    corrections: AtomicU32,
    pub(super) has_locked: AtomicBool,
}

impl Agents {
    /// Moves `grant` into the agent's worktree, if it has one.
    pub async fn start_turn(
        &self,
        grant: &mut Grant,
        wake: Option<WakeRecord>,
    ) -> Result<TurnStart> {
        let agent = grant.agent_name();
        let uses_agents_folder = grant.agent.is_some() && !grant.has_own_folder;
        // A direct turn with no folder has no work there to finish, and a service may have thousands open.
        // In a database a woken turn's claim does as well, and the server has few locks to give.
        let holds_folder = uses_agents_folder
            && if wake.is_some() { !self.ledger.is_remote() } else { grant.workspace.is_some() };
        let running = self.running(agent);
        let (held_folder, settings) = match holds_folder {
            true => (self.ledger.hold_folder(agent).await, self.reload(agent).await?),
            false => (None, self.settings_of(&running).await?),
        };
        if uses_agents_folder && settings.moving.is_some() && wake.is_none() {
            return Err(moving(agent, "Try again then, or send it a message, which is held"));
        }
        let is_in_own_folder = uses_agents_folder && grant.workspace.is_some();
        if is_in_own_folder {
            self.check_pin(agent).await?;
        }
        let (folder, revision) = (grant.workspace.clone(), settings.revision);
        let worktree = self.enter_worktree(grant).await?;
        Ok(TurnStart {
            is_in_own_folder,
            running,
            wake,
            folder,
            worktree,
            held_folder,
            revision,
            corrections: settings.corrections,
        })
    }
}

impl AgentTurn {
    pub fn new(agents: Arc<Agents>, authority: Arc<Authority>, start: TurnStart) -> Self {
        let TurnStart {
            running, wake, folder, worktree, held_folder, revision, corrections, ..
        } = start;
        running.add(&authority);
        let actor = Arc::new(Actor { authority, wake, folder });
        let (asking, has_set_up, notices, resets, has_locked) = Default::default();
        let (held_folder, revision) = (held_folder.into(), revision.into());
        Self {
            agents,
            actor,
            running,
            own_receipts: OnceLock::new(),
            asking,
            worktree,
            has_set_up,
            notices,
            resets,
            held_folder,
            revision,
            corrections: corrections.into(),
            has_locked,
        }
    }

    pub(super) fn agent(&self) -> &str {
        self.actor.agent()
    }

    pub fn receipts(&self) -> Arc<Receipts> {
        let grant = &self.actor.authority.grant;
        match grant.agent {
            Some(_) => self.running.receipts.clone(),
            // Turns that name no agent may belong to different people, so they share nothing.
            None => self.own_receipts.get_or_init(|| Receipts::of(&grant.tenant).into()).clone(),
        }
    }

    pub(super) fn ledger(&self) -> &Ledger {
        &self.agents.ledger
    }

    /// This turn, as the origin of a later one.
    pub async fn sender(&self, ceiling: Ceiling) -> Result<Sender> {
        let own_folder = match &self.actor.wake {
            Some(wake) => wake.folder.clone().filter(|_| wake.has_own_folder),
            None => {
                let agents_own = self.agents.current_grant(self.agent()).await?.workspace;
                Some(stored(self.actor.folder.as_deref()))
                    .filter(|own| *own != stored(agents_own.as_deref()))
            }
        };
        Ok(Sender { actor: self.actor.clone(), ceiling, own_folder })
    }

    /// Takes in any change of access, before a call.
    pub async fn refresh(&self) -> Result<()> {
        self.agents.settings_of(&self.running).await.map(drop)
    }

    /// What the next result must tell the agent, once.
    pub async fn take_notice(&self) -> Option<String> {
        let of_access = self.news_of_access().await;
        let _ = self.take_corrections().await;
        let all: Vec<_> = of_access.into_iter().chain(self.notices.lock().drain(..)).collect();
        (!all.is_empty()).then(|| all.join("\n"))
    }

    /// Leaves any new ones among its notices, and gives whether there were any.
    async fn take_corrections(&self) -> Result<bool> {
        let latest = self.agents.settings_of(&self.running).await?.corrections;
        if self.corrections.swap(latest, Ordering::Relaxed) == latest {
            return Ok(false);
        }
        let texts = self.ledger().take_corrections(&self.actor).await?;
        self.notices
            .lock()
            .extend(texts.iter().map(|text| format!("A correction from the operator: {text}")));
        Ok(!texts.is_empty())
    }

    /// Keeps the turn from ending before it has heard a correction. The refusal's notice then has that.
    pub(super) async fn check_corrections(&self) -> Result<()> {
        if self.take_corrections().await? {
            fail!(Conflict, "The turn goes on. Act on this first.");
        }
        Ok(())
    }

    async fn news_of_access(&self) -> Option<String> {
        let settings = self.agents.settings_of(&self.running).await.ok()?;
        let is_news =
            std::mem::replace(&mut *self.revision.lock(), settings.revision) != settings.revision;
        // If this cannot be kept, the agent is only told again.
        if settings.is_untold && self.ledger().mark_told(self.agent()).await.is_ok() {
            let _ = self.agents.reload(self.agent()).await;
        }
        let access = settings.access.or(settings.reset_to);
        let access = access.filter(|_| is_news || settings.is_untold)?;
        let now = self.actor.authority.now().level();
        Some(match (now < access, now < self.actor.authority.grant.level()) {
            (true, _) => {
                format!("The operator has set your access to {access}. This turn keeps {now}.")
            }
            (_, true) => format!(
                "The operator has lowered your access to {access}, and your commands were stopped."
            ),
            _ => format!("The operator has set your access to {access}."),
        })
    }

    /// Ends a direct turn's locks, and lets a folder change go ahead that was waiting for it. None if there is nothing to do.
    pub fn leave(&self) -> Option<impl Future<Output = ()> + use<>> {
        let has_locks = self.has_locked.swap(false, Ordering::Relaxed) && self.actor.wake.is_none();
        let held_folder = self.held_folder.lock().take().is_some();
        let (agents, actor) =
            (has_locks || held_folder).then(|| (self.agents.clone(), self.actor.clone()))?;
        let unlocking =
            has_locks.then(|| agents.ledger.unlock_turn(actor.authority.turn_id.clone()));
        Some(async move {
            if let Some(unlocking) = unlocking {
                // Otherwise they expire.
                let _ = unlocking.await;
            }
            if held_folder && let Err(error) = agents.try_to_move(actor.agent()).await {
                tracing::warn!("{}", error.message);
            }
        })
    }
}

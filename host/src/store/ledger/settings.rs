//! What the operator has set for an agent. It is a small document, so that a turn opens no SQLite for it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use turnbox_gate::{Access, Result, error};

use super::accounts::Owner;
use super::{Ledger, Size};
use crate::os;
use crate::store::backend::Purpose::{ReadLedger, WriteLedger};
use crate::store::{Author, Documents, Held, WakeRecord};

const FORMAT: u32 = 3;
pub(crate) const SETTINGS_FOLDER: &str = "store/agents";

/// Folders are [as they are stored](stored).
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct AgentSettings {
    format: u32,
    pub access: Option<Access>,
    /// The agent's own access, if the last change gave that back.
    pub reset_to: Option<Access>,
    /// How often the access has been set.
    pub revision: u32,
    /// Whether no result has yet told the agent of that.
    pub is_untold: bool,
    pub folder: Option<String>,
    /// The folder that it is leaving, and the one that it moves to when its work there is done.
    pub moving: Option<(String, String)>,
    /// Whether its wakes are held.
    pub is_paused: bool,
    /// How often a pause has been meant to stop its turn too.
    pub stops: u32,
    /// How many corrections it has been sent, so that a turn opens no database to find that there is none.
    pub corrections: u32,
    /// Only hosts with this label take its turns.
    pub label: Option<String>,
    /// With no label, the state folder whose hosts have its workspace, and the journal of that.
    pub state_folder: Option<String>,
}

impl AgentSettings {
    /// One that cannot be read is an error, since it may lower the agent's access.
    pub fn read(documents: &dyn Documents, key: &str) -> Result<Self> {
        documents.get(SETTINGS_FOLDER, key, FORMAT)?.unwrap_or(Ok(Self::default())).map_err(
            |cause| {
                let next = "Remove it, and set the agent's access and folder again";
                let place = documents.place(SETTINGS_FOLDER, key);
                error!(Unavailable, "{} is damaged: {cause}. {next}.", place.display())
            },
        )
    }

    pub(in crate::store) fn change<T>(
        documents: &dyn Documents,
        key: &str,
        change: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut settings = Self { format: FORMAT, ..Self::read(documents, key)? };
        let value = change(&mut settings)?;
        let json = serde_json::to_string(&settings).map_err(|it| error!(Internal, "{it}."))?;
        documents.write(SETTINGS_FOLDER, key, &json).map(|()| value)
    }
}

/// A folder as it is stored: its real path, or "" for none.
pub(crate) fn stored(folder: Option<&Path>) -> String {
    let real = folder.map(|folder| os::canonical(folder).unwrap_or_else(|_| folder.to_owned()));
    real.map(os::name_to_text).unwrap_or_default()
}

pub(crate) fn restored(folder: &str) -> Option<PathBuf> {
    (!folder.is_empty()).then(|| os::name_from_text(folder).into_owned().into())
}

impl Ledger {
    pub async fn settings(&self, agent: &str) -> Result<AgentSettings> {
        let key = self.tenant.key_of(agent).into_owned();
        self.read_documents(move |documents| AgentSettings::read(documents, &key)).await
    }

    /// With no `access`, the agent's `own` holds again. This waits behind no write to the database.
    pub async fn set_access(
        &self,
        agent: &str,
        access: Option<Access>,
        own: Option<Access>,
    ) -> Result<()> {
        self.update_settings(agent, move |settings| {
            if access.is_some() || settings.access.is_some() {
                settings.revision += 1;
                settings.reset_to = own.filter(|_| access.is_none());
                (settings.access, settings.is_untold) = (access, access.is_some());
            }
        })
        .await
    }

    /// Notes that a result has told the agent of its access.
    pub async fn mark_told(&self, agent: &str) -> Result<()> {
        self.update_settings(agent, |settings| settings.is_untold = false).await
    }

    /// Starts a change of folder. The work that the agent has accepted is tied to the old folder.
    /// Later wakes are held, and run in the new one.
    pub async fn begin_move(&self, agent: &str, old: String, new: String) -> Result<()> {
        let agent = agent.to_owned();
        let begin = move |ledger: &Self| {
            ledger.change_settings(&agent, |settings| {
                if old != new && settings.moving.is_none() {
                    ledger.transaction(WriteLedger, |sql| sql.tie_to_folder(&agent, &old))?;
                }
                settings.moving = (old != new).then_some((old, new));
                Ok(())
            })
        };
        self.on(self.writer(), Size::Any, begin).await
    }

    /// Ends a change of folder, unless a turn is running in the old one or, if the agent
    /// `has_runner` to do it, work is queued there. Gives whether it did.
    pub async fn complete_move(&self, agent: &str, old: String, has_runner: bool) -> Result<bool> {
        let agent = agent.to_owned();
        let complete = move |ledger: &Self| {
            let queued = "agent = ? AND state = 'pending' AND folder = ?";
            let has_work = |sql: &super::Transaction<'_>| {
                // In a database, a woken turn holds no folder.
                let is_woken = ledger.is_remote()
                    && sql.count::<WakeRecord>("owner IS NOT NULL AND agent = ?", [&agent])? > 0;
                Ok(is_woken
                    || (has_runner && sql.first::<WakeRecord>(queued, [&agent, &old])?.is_some()))
            };
            // Hosts ask again and again while a move is pending, so the first look takes no lock.
            if ledger.transaction(ReadLedger, has_work)? {
                return Ok(false);
            }
            let no_turns = ledger.backend().hold_alone(&ledger.lock_name(&agent, "at-work"));
            if no_turns.is_none() || ledger.transaction(WriteLedger, has_work)? {
                return Ok(false);
            }
            ledger.change_settings(&agent, |settings| {
                let Some((_, new)) = settings.moving.take() else { return Ok(true) };
                let notice = match &*new {
                    "" => format!("`{agent}` has no folder now, and is chat-only."),
                    folder => format!("`{agent}` now works in {folder}. The files in its old folder are still there."),
                };
                settings.folder = Some(new);
                ledger.transaction(WriteLedger, |sql| {
                    sql.post(sql.account(&Owner::named(&agent))?.chat, Author::Host, notice).map(|_| true)
                })
            })
        };
        self.on(self.writer(), Size::Any, complete).await
    }

    /// Keeps the agent from moving.
    pub async fn hold_folder(&self, agent: &str) -> Option<Held> {
        self.hold(self.lock_name(agent, "at-work")).await
    }

    fn lock_name(&self, agent: &str, kind: &str) -> String {
        format!("{}.{kind}", self.tenant.key_of(agent))
    }

    pub async fn update_settings(
        &self,
        agent: &str,
        update: impl FnOnce(&mut AgentSettings) + Send + 'static,
    ) -> Result<()> {
        let (ledger, agent) = (self.clone(), agent.to_owned());
        let change = |settings: &mut _| {
            update(settings);
            Ok(())
        };
        os::unblock(move || ledger.change_settings(&agent, change)).await
    }

    /// No other host changes them while `change` runs.
    fn change_settings<T>(
        &self,
        agent: &str,
        change: impl FnOnce(&mut AgentSettings) -> Result<T>,
    ) -> Result<T> {
        self.backend().with_documents(Some(&self.lock_name(agent, "standing")), |documents| {
            AgentSettings::change(documents, &self.tenant.key_of(agent), change)
        })
    }

    pub(super) async fn agents_with_settings(&self) -> Result<impl Iterator<Item = String>> {
        let all = self.read_documents(|documents| documents.list(SETTINGS_FOLDER)).await?;
        Ok(all.into_iter().map(|(key, _)| key))
    }
}

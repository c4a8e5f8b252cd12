//! What the operator has set for an agent. It is a small file, so that a turn opens no database for it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rusqlite::TransactionBehavior::Immediate;
use serde::{Deserialize, Serialize};
use turnbox_core::store::{create_folder, lock, read_versioned, replace_file, unusable};
use turnbox_gate::{Access, Result, error};

use super::Ledger;
use super::accounts::Owner;
use crate::os;
use crate::store::{Author, WakeRecord};

const FORMAT: u32 = 2;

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
    /// Reading one small file is quicker than handing that to a thread.
    pub async fn settings(&self, agent: &str) -> Result<AgentSettings> {
        self.read_settings(agent)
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
        let begin = move |ledger: &Self, database: &_| {
            ledger.change_settings(&agent, |settings| {
                if old != new && settings.moving.is_none() {
                    ledger
                        .transaction(database, Immediate, |sql| sql.tie_to_folder(&agent, &old))?;
                }
                settings.moving = (old != new).then_some((old, new));
                Ok(())
            })
        };
        self.on(&self.shared.writer, super::Size::Any, begin).await
    }

    /// Ends a change of folder, unless a turn is running in the old one or, if the agent
    /// `has_runner` to do it, work is queued there. Gives whether it did.
    pub async fn complete_move(&self, agent: &str, old: String, has_runner: bool) -> Result<bool> {
        let agent = agent.to_owned();
        let complete = move |ledger: &Self, database: &_| {
            let no_turns = lock::exclusive_if_free(
                &ledger.shared.folders.store(),
                &ledger.lock_name(&agent, "at-work"),
            );
            let queued = "agent = ? AND state = 'pending' AND folder = ?";
            let has_work = || {
                ledger.transaction(database, Immediate, |sql| {
                    sql.first::<WakeRecord>(queued, [&agent, &old])
                })
            };
            if no_turns.is_none() || (has_runner && has_work()?.is_some()) {
                return Ok(false);
            }
            ledger.change_settings(&agent, |settings| {
                let Some((_, new)) = settings.moving.take() else { return Ok(true) };
                let notice = match &*new {
                    "" => format!("`{agent}` has no folder now, and is chat-only."),
                    folder => format!("`{agent}` now works in {folder}. The files in its old folder are still there."),
                };
                settings.folder = Some(new);
                ledger.transaction(database, Immediate, |sql| {
                    sql.post(sql.account(&Owner::named(&agent))?.chat, Author::Host, notice).map(|_| true)
                })
            })
        };
        self.on(&self.shared.writer, super::Size::Any, complete).await
    }

    /// Keeps the agent from moving, for as long as the file is open.
    pub async fn hold_folder(&self, agent: &str) -> Option<File> {
        let file =
            lock::open(&self.shared.folders.store(), &self.lock_name(agent, "at-work")).ok()?;
        if file.try_lock_shared().is_ok() {
            return Some(file);
        }
        let wait = move || {
            lock::wait_for_lock("".as_ref(), || file.try_lock_shared()).map(|it| it.map(|()| file))
        };
        os::unblock(wait).await.ok()?.ok()
    }

    fn lock_name(&self, agent: &str, kind: &str) -> String {
        format!("{}.{kind}", self.tenant.key_of(agent))
    }

    fn settings_folder(&self) -> PathBuf {
        self.shared.folders.store().join("agents")
    }

    fn settings_path(&self, agent: &str) -> PathBuf {
        self.settings_folder().join(format!("{}.json", self.tenant.key_of(agent)))
    }

    /// A file that cannot be read is an error, since it may lower the agent's access.
    fn read_settings(&self, agent: &str) -> Result<AgentSettings> {
        let path = self.settings_path(agent);
        read_versioned(&path, FORMAT)?.unwrap_or(Ok(AgentSettings::default())).map_err(|cause| {
            let next = "Remove it, and set the agent's access and folder again";
            error!(Unavailable, "{} is damaged: {cause}. {next}.", path.display())
        })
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

    /// No other process changes them while `change` runs.
    fn change_settings<T>(
        &self,
        agent: &str,
        change: impl FnOnce(&mut AgentSettings) -> Result<T>,
    ) -> Result<T> {
        let _lock =
            lock::exclusive(&self.shared.folders.store(), &self.lock_name(agent, "standing"))?;
        let mut settings = AgentSettings { format: FORMAT, ..self.read_settings(agent)? };
        let path = self.settings_path(agent);
        let value = change(&mut settings)?;
        create_folder(&self.settings_folder())?;
        let write = || replace_file(&path, &serde_json::to_vec(&settings)?);
        write().map_err(|cause| unusable(&path, &cause))?;
        self.announce();
        Ok(value)
    }

    pub(super) fn agents_with_settings(&self) -> impl Iterator<Item = String> {
        let entries = fs::read_dir(self.settings_folder()).into_iter().flatten().flatten();
        entries
            .filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".json")?.to_owned()))
    }
}

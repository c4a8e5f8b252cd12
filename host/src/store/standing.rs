//! What the operator has set for an agent. It is a small file, so that a turn opens no database for it.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Store, create_folder, lock, refuse_newer, replace_file, unusable};
use crate::error::{ErrorCode, Result};
use crate::gate::Access;

const FORMAT: u32 = 1;

/// In a folder's place, "" is none at all.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Standing {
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
}

impl Store {
    fn standing_path(&self, agent: &str) -> PathBuf {
        self.folder.join("agents").join(format!("{agent}.json"))
    }

    /// A file that cannot be read is an error, since it may lower the agent's access.
    pub fn standing(&self, agent: &str) -> Result<Standing> {
        let path = self.standing_path(agent);
        let text = match fs::read(&path) {
            Ok(text) => text,
            Err(cause)
                if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(Standing::default());
            }
            Err(cause) => return Err(unusable(&path, &cause)),
        };
        let damaged = |cause| {
            ErrorCode::Unavailable.because(format!(
                "{} is damaged: {cause}. Remove it, and set the agent's access and folder again.",
                path.display()
            ))
        };
        let fields: serde_json::Value = serde_json::from_slice(&text).map_err(damaged)?;
        refuse_newer(
            &path,
            fields["format"].as_u64().unwrap_or(0).try_into().unwrap_or(u32::MAX),
            FORMAT,
        )?;
        serde_json::from_value(fields).map_err(damaged)
    }

    /// No other process changes it while `change` runs.
    pub fn change_standing<T>(
        &self,
        agent: &str,
        change: impl FnOnce(&mut Standing) -> Result<T>,
    ) -> Result<T> {
        let _lock = lock::exclusive(&self.folder, &format!("{agent}.standing"))?;
        let (mut standing, path) =
            (Standing { format: FORMAT, ..self.standing(agent)? }, self.standing_path(agent));
        let value = change(&mut standing)?;
        create_folder(&self.folder.join("agents"))?;
        let write = || replace_file(&path, &serde_json::to_vec(&standing)?);
        write().map(|()| value).map_err(|cause| unusable(&path, &cause))
    }

    /// The agents for which something has been set.
    pub fn with_standing(&self) -> Vec<String> {
        let entries = fs::read_dir(self.folder.join("agents")).into_iter().flatten().flatten();
        entries
            .filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".json")?.to_owned()))
            .collect()
    }

    /// Shows, while it lives, that the agent has a turn in its folder.
    pub fn at_work(&self, agent: &str) -> Option<File> {
        lock::shared(&self.folder, &format!("{agent}.at-work"))
    }

    /// Keeps the agent from beginning such a turn, while it lives. None if it has one.
    pub fn at_rest(&self, agent: &str) -> Option<File> {
        lock::exclusive_if_free(&self.folder, &format!("{agent}.at-work"))
    }
}

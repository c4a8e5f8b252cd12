//! The bearer tokens of `turnbox serve`: a file for each, named by the token's hash.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::{hash, lock, refuse_newer, replace_file, unusable};
use crate::error::Result;
use crate::os;

const FORMAT: u32 = 1;

pub(crate) struct Tokens(PathBuf);

/// What is kept about a token.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Holder {
    format: u32,
    pub agent: String,
    pub created: String,
}

impl Tokens {
    pub fn new(folder: PathBuf) -> Self {
        Self(folder)
    }

    fn path(&self, token_hash: &str) -> PathBuf {
        self.0.join(token_hash).with_extension("json")
    }

    /// Makes a token for `agent`, in place of the one it had.
    pub fn issue(&self, agent: &str) -> Result<String> {
        let _lock = lock::exclusive(&self.0, "tokens")?;
        let (token, older) = (format!("tbx_{}", os::secret()?), self.of(agent)?);
        let created = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let holder = Holder { format: FORMAT, agent: agent.to_owned(), created };
        let write = || {
            replace_file(&self.path(&hash(token.as_bytes())), &serde_json::to_vec(&holder)?)?;
            older.iter().try_for_each(fs::remove_file)
        };
        write().map_err(|cause| unusable(&self.0, &cause))?;
        Ok(token)
    }

    /// Gives whether `agent` had one.
    pub fn revoke(&self, agent: &str) -> Result<bool> {
        let _lock = lock::exclusive(&self.0, "tokens")?;
        let paths = self.of(agent)?;
        paths.iter().try_for_each(fs::remove_file).map_err(|cause| unusable(&self.0, &cause))?;
        Ok(!paths.is_empty())
    }

    /// The agent whose token has this hash.
    pub fn agent(&self, token_hash: &str) -> Result<Option<String>> {
        Ok(read(&self.path(token_hash))?.map(|holder| holder.agent))
    }

    /// By agent.
    pub fn holders(&self) -> Result<Vec<Holder>> {
        let mut holders: Vec<_> = self.all()?.into_iter().map(|(_, holder)| holder).collect();
        holders.sort_by(|a, b| a.agent.cmp(&b.agent));
        Ok(holders)
    }

    fn of(&self, agent: &str) -> Result<Vec<PathBuf>> {
        let own = self.all()?.into_iter().filter(|(_, holder)| holder.agent == agent);
        Ok(own.map(|(path, _)| path).collect())
    }

    fn all(&self) -> Result<Vec<(PathBuf, Holder)>> {
        let entries = match fs::read_dir(&self.0) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(|cause| unusable(&self.0, &cause))?,
        };
        let paths = entries.flatten().map(|entry| entry.path());
        paths
            .filter(|path| path.extension().is_some_and(|ending| ending == "json"))
            .filter_map(|path| Some(read(&path).transpose()?.map(|holder| (path, holder))))
            .collect()
    }
}

/// A damaged file is no token.
fn read(path: &Path) -> Result<Option<Holder>> {
    let holder: Holder = match fs::read(path) {
        Ok(text) => serde_json::from_slice(&text).unwrap_or_default(),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(cause) => return Err(unusable(path, &cause)),
    };
    refuse_newer(path, holder.format, FORMAT)?;
    Ok(Some(holder).filter(|holder| !holder.agent.is_empty()))
}

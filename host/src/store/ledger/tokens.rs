//! The bearer tokens of `turnbox serve`: a file for each, named by the token's hash.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use turnbox_core::store::{hash, lock, read_versioned, replace_file, unusable};
use turnbox_gate::Result;

use super::Ledger;
use crate::os;

const FORMAT: u32 = 1;

/// What is kept about a token.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TokenRecord {
    format: u32,
    pub agent: String,
    pub created: String,
}

impl Ledger {
    /// Makes a token for `agent`, in place of the one it had.
    pub async fn issue_token(&self, agent: &str) -> Result<String> {
        let token = format!("tbx_{}", os::secret()?);
        self.replace_token(agent, Some(hash(token.as_bytes()))).await.map(|_| token)
    }

    /// Gives whether `agent` had one.
    pub async fn revoke_token(&self, agent: &str) -> Result<bool> {
        self.replace_token(agent, None).await
    }

    /// Reading one small file is quicker than handing that to a thread.
    pub async fn agent_of_token(&self, token: &str) -> Result<Option<String>> {
        Ok(read(&path(&self.shared.folders.tokens(), &hash(token.as_bytes())))?
            .map(|token| token.agent))
    }

    /// By agent.
    pub async fn tokens(&self) -> Result<Vec<TokenRecord>> {
        let folder = self.shared.folders.tokens();
        let mut tokens: Vec<_> =
            os::unblock(move || all(&folder)).await?.into_iter().map(|it| it.1).collect();
        tokens.sort_by(|a, b| a.agent.cmp(&b.agent));
        Ok(tokens)
    }

    async fn replace_token(&self, agent: &str, new_hash: Option<String>) -> Result<bool> {
        let (folder, agent) = (self.shared.folders.tokens(), agent.to_owned());
        let replace = move || {
            let _lock = lock::exclusive(&folder, "tokens")?;
            let older: Vec<_> =
                all(&folder)?.into_iter().filter(|(_, it)| it.agent == agent).collect();
            let created = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
            let record = TokenRecord { format: FORMAT, agent, created };
            let write = || {
                if let Some(new) = new_hash {
                    replace_file(&path(&folder, &new), &serde_json::to_vec(&record)?)?;
                }
                older.iter().try_for_each(|(path, _)| fs::remove_file(path))
            };
            write().map(|()| !older.is_empty()).map_err(|cause| unusable(&folder, &cause))
        };
        os::unblock(replace).await
    }
}

fn path(folder: &Path, token_hash: &str) -> PathBuf {
    folder.join(token_hash).with_extension("json")
}

fn all(folder: &Path) -> Result<Vec<(PathBuf, TokenRecord)>> {
    let entries = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(|cause| unusable(folder, &cause))?,
    };
    let paths = entries.flatten().map(|entry| entry.path());
    let paths = paths.filter(|path| path.extension().is_some_and(|ending| ending == "json"));
    paths.filter_map(|path| Some(read(&path).transpose()?.map(|token| (path, token)))).collect()
}

/// A damaged file is no token.
fn read(path: &Path) -> Result<Option<TokenRecord>> {
    let record = read_versioned::<TokenRecord>(path, FORMAT)?.and_then(Result::ok);
    Ok(record.filter(|record| !record.agent.is_empty()))
}

//! The bearer tokens of `turnbox serve`: a document for each, named by the token's hash.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::json;
use turnbox_core::store::hash;
use turnbox_gate::Result;

use super::Ledger;
use crate::os;
use crate::store::Documents;

const FORMAT: u32 = 1;
pub(crate) const TOKENS_FOLDER: &str = "tokens";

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

    /// A damaged document is no token.
    pub async fn agent_of_token(&self, token: &str) -> Result<Option<String>> {
        let name = hash(token.as_bytes());
        let found =
            self.read_documents(move |it| it.get::<TokenRecord>(TOKENS_FOLDER, &name, FORMAT));
        let agent = found.await?.and_then(Result::ok).map(|token| token.agent);
        Ok(agent.filter(|agent| !agent.is_empty()))
    }

    /// By agent.
    pub async fn tokens(&self) -> Result<Vec<TokenRecord>> {
        let mut tokens: Vec<_> =
            self.read_documents(all).await?.into_iter().map(|it| it.1).collect();
        tokens.sort_by(|a, b| a.agent.cmp(&b.agent));
        Ok(tokens)
    }

    #[cfg(feature = "cli")]
    pub fn subscribe_to_tokens(&self) -> crate::store::Subscription {
        self.subscribe_to_topic(Some(crate::store::changes::TOKENS))
    }

    async fn replace_token(&self, agent: &str, new_hash: Option<String>) -> Result<bool> {
        let agent = agent.to_owned();
        self.change_documents("tokens".to_owned(), move |documents| {
            let mut older = all(documents)?;
            older.retain(|(_, token)| token.agent == agent);
            if let Some(name) = new_hash {
                let created = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
                let record = TokenRecord { format: FORMAT, agent, created };
                documents.write(TOKENS_FOLDER, &name, &json!(record).to_string())?;
            }
            older.iter().try_for_each(|(name, _)| documents.remove(TOKENS_FOLDER, name))?;
            Ok(!older.is_empty())
        })
        .await
    }
}

fn all(documents: &dyn Documents) -> Result<Vec<(String, TokenRecord)>> {
    let mut all = documents.all::<TokenRecord>(TOKENS_FOLDER, FORMAT)?;
    all.retain(|(_, token)| !token.agent.is_empty());
    Ok(all)
}

//! How to reach a server, and which of that is secret.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::{Login, Program};
use crate::web::Network;

/// A shorter secret would be found in text that has nothing to do with it.
const MIN_SECRET_BYTES: usize = 6;

pub struct Settings {
    pub name: String,
    /// The error says why it cannot be reached, such as a variable that is not set.
    pub address: Result<Address, String>,
    pub read_only: ReadOnly,
    pub timeout: Duration,
    pub message_bytes: usize,
    /// Its credentials, which must not reach an agent even if the server repeats them.
    pub secrets: Vec<String>,
    /// Where the shapes of its tools' outputs are kept.
    pub shapes_file: std::path::PathBuf,
}

pub enum Address {
    Program(Program),
    Url { url: String, headers: Vec<(String, String)>, login: Arc<Login>, network: Arc<Network> },
}

/// The tools that the operator vouches change nothing.
#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "this must be true, false or a list of tools")]
pub enum ReadOnly {
    All(bool),
    These(Vec<String>),
}

impl Settings {
    fn login(&self) -> Option<&Login> {
        if let Ok(Address::Url { login, .. }) = &self.address { Some(login) } else { None }
    }

    pub(super) fn redact(&self, text: &str) -> String {
        let tokens = self.login().map(|login| login.sent.lock().clone()).unwrap_or_default();
        let secrets =
            self.secrets.iter().chain(&tokens).filter(|secret| secret.len() >= MIN_SECRET_BYTES);
        secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]"))
    }

    pub(super) fn redacted(&self, value: Value) -> Value {
        match value {
            _ if self.secrets.is_empty() && self.login().is_none() => value,
            Value::String(text) => self.redact(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.redacted(item)).collect(),
            Value::Object(fields) => fields
                .into_iter()
                .map(|(name, value)| (self.redact(&name), self.redacted(value)))
                .collect(),
            _ => value,
        }
    }
}

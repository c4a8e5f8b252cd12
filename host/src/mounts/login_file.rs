//! Where one server's login is kept: a file that only its owner can read.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rmcp::transport::{AuthError, CredentialRefreshGuard, CredentialStore, StoredCredentials};
use serde::{Deserialize, Serialize};
use turnbox_core::store::{create_folder, hash, lock, read_versioned, replace_file, unusable};
use turnbox_gate::{Error, Result};

use crate::os;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    format: u32,
    /// A token is never sent to another address that is given the same name.
    url_sha256: String,
    /// If the server gave one when turnbox registered.
    pub client_secret: Option<String>,
    pub credentials: StoredCredentials,
}

#[derive(Clone)]
pub(super) struct LoginFile {
    path: PathBuf,
    pub url: Arc<str>,
    /// Set by a new login. A refresh keeps the one that is stored.
    client_secret: Arc<OnceLock<Option<String>>>,
}

fn store_error(error: Error) -> AuthError {
    AuthError::CredentialStoreError(error.message)
}

impl LoginFile {
    pub fn new(path: PathBuf, url: String) -> Self {
        Self { path, url: url.into(), client_secret: Arc::default() }
    }

    pub fn for_a_new_login(&self) -> Self {
        Self { client_secret: Arc::default(), ..self.clone() }
    }

    pub fn set_client_secret(&self, secret: Option<String>) {
        self.client_secret.get_or_init(|| secret);
    }

    /// One that is damaged is no login.
    pub fn read(&self) -> Result<Option<Stored>> {
        let stored = read_versioned::<Stored>(&self.path, FORMAT)?.and_then(Result::ok);
        Ok(stored.filter(|stored| stored.url_sha256 == hash(self.url.as_bytes())))
    }

    fn write(&self, credentials: StoredCredentials) -> Result<()> {
        let client_secret = match self.client_secret.get() {
            Some(new) => new.clone(),
            None => self.read()?.and_then(|old| old.client_secret),
        };
        let stored = Stored {
            format: FORMAT,
            url_sha256: hash(self.url.as_bytes()),
            client_secret,
            credentials,
        };
        create_folder(&self.path.with_file_name(""))?;
        let written = serde_json::to_vec(&stored)
            .map_err(Into::into)
            .and_then(|json| replace_file(&self.path, &json));
        written.map_err(|cause| unusable(&self.path, &cause))
    }

    #[allow(clippy::disallowed_methods, reason = "this is one of turnbox's own files")]
    pub fn remove(&self) -> Result<bool> {
        match std::fs::remove_file(&self.path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true).map_err(|cause| unusable(&self.path, &cause)),
        }
    }
}

#[async_trait::async_trait]
impl CredentialStore for LoginFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.read().map_err(store_error)?.map(|stored| stored.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let file = self.clone();
        os::unblock(move || file.write(credentials)).await.map_err(store_error)
    }

    /// The library would clear it when discovery answers otherwise for a moment. Only the operator logs out.
    async fn clear(&self) -> Result<(), AuthError> {
        Ok(())
    }

    /// Many servers take a refresh token only once, so hosts take turns.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let (folder, name) = (self.path.with_file_name(""), hash(self.url.as_bytes()));
        let held =
            os::unblock(move || lock::exclusive(&folder, &name)).await.map_err(store_error)?;
        Ok(Some(CredentialRefreshGuard::new(held)))
    }
}

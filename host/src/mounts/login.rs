//! OAuth for a mounted server: logging in once, and keeping its token fresh.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::transport::auth::{AuthorizationCallback, OAuthClientConfig};
use rmcp::transport::{
    AuthError, AuthorizationManager, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest,
};
use serde::Deserialize;
use turnbox_gate::{Error, Result, error, fail};

use super::login_file::LoginFile;
use crate::web::{self, Network};

const MAX_RESPONSE_BYTES: usize = 1 << 20;
/// How many access tokens are still redacted once they have been replaced.
const MAX_REDACTED: usize = 16;

/// For a server that registers no client by itself.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OAuthSettings {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub scopes: Vec<String>,
    /// Of the redirect to 127.0.0.1. By default a free one.
    pub port: u16,
}

pub struct Login {
    name: String,
    pub settings: OAuthSettings,
    file: LoginFile,
    network: Arc<Network>,
    manager: tokio::sync::Mutex<Option<AuthorizationManager>>,
    /// The access tokens that have been sent, newest first.
    pub(super) sent: Mutex<Vec<String>>,
}

/// A login that is waiting for the person's browser.
pub struct Pending {
    pub url: String,
    manager: AuthorizationManager,
}

struct Http(reqwest::Client);

impl OAuthHttpClient for Http {
    fn execute(
        &self,
        OAuthHttpRequest { request, timeout, .. }: OAuthHttpRequest,
    ) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let mut request = reqwest::Request::try_from(request)?;
            *request.timeout_mut() = timeout;
            let response = self.0.execute(request).await?;
            let mut answer = hyper::Response::new(Vec::new());
            (*answer.status_mut(), *answer.headers_mut()) =
                (response.status(), response.headers().clone());
            *answer.body_mut() = web::body(response, MAX_RESPONSE_BYTES).await?;
            Ok(answer)
        })
    }
}

impl Login {
    pub fn new(
        name: String,
        url: String,
        settings: OAuthSettings,
        path: PathBuf,
        network: Arc<Network>,
    ) -> Self {
        let (file, manager, sent) =
            (LoginFile::new(path, url), Default::default(), Mutex::default());
        Self { name, settings, file, network, manager, sent }
    }

    fn failed(&self, cause: AuthError) -> Error {
        let name = &self.name;
        match cause {
            AuthError::AuthorizationRequired
            | AuthError::TokenRefreshRejected(_)
            | AuthError::TokenExpired => {
                error!(
                    Unavailable,
                    "its login has ended. The operator should run `turnbox login {name}`"
                )
            }
            AuthError::RegistrationFailed(why) => {
                error!(
                    Unavailable,
                    "it did not register turnbox as a client ({why}). Give it an `oauth: {{client_id}}`"
                )
            }
            other => error!(Unavailable, "its login failed: {other}"),
        }
    }

    async fn new_manager(&self, file: LoginFile) -> Result<AuthorizationManager> {
        let client = Arc::new(Http(self.network.client(|builder| builder)?));
        let made = AuthorizationManager::new_with_oauth_http_client(&*file.url, client).await;
        let mut manager = made.map_err(|cause| self.failed(cause))?;
        manager.set_credential_store(file);
        Ok(manager)
    }

    /// Finds the server's authorization server, and registers with it if need be.
    pub async fn begin(&self, redirect_uri: &str) -> Result<Pending> {
        let (failed, file) = (|cause| self.failed(cause), self.file.for_a_new_login());
        let mut manager = self.new_manager(file.clone()).await?;
        let found = manager.resolve_metadata().await.map_err(failed)?;
        if !found.source.is_discovered() {
            fail!(
                Unavailable,
                "it publishes no OAuth metadata. If it takes a key, give that in its `headers`"
            );
        }
        manager.set_metadata(found.metadata);
        let OAuthSettings { client_id, client_secret, scopes, .. } = self.settings.clone();
        let scopes =
            if scopes.is_empty() { manager.select_initial_scopes(&[]).await } else { scopes };
        let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
        let mut client = match client_id {
            Some(id) => OAuthClientConfig::new(id, redirect_uri),
            None => {
                manager.register_client("turnbox", redirect_uri, &scopes).await.map_err(failed)?
            }
        };
        file.set_client_secret(client.client_secret.clone());
        client.client_secret = client.client_secret.or(client_secret);
        manager.configure_client(client).map_err(failed)?;
        Ok(Pending { url: manager.get_authorization_url(&scopes).await.map_err(failed)?, manager })
    }

    /// `redirected_to` is the address that the person's browser ended at.
    pub async fn complete(
        &self,
        Pending { manager, .. }: &Pending,
        redirected_to: &str,
    ) -> Result<()> {
        let exchange = async {
            let AuthorizationCallback { code, csrf_token, issuer, .. } =
                AuthorizationCallback::from_redirect_url(redirected_to)?;
            manager.exchange_code_for_token_with_issuer(&code, &csrf_token, issuer.as_deref()).await
        };
        exchange.await.map(drop).map_err(|cause| self.failed(cause))
    }

    /// Gives whether there was a login.
    pub fn forget(&self) -> Result<bool> {
        self.file.remove()
    }

    /// The token to send, if the operator has logged in. `refused` is one that the server has just turned down.
    pub(super) async fn token(&self, refused: Option<&str>) -> Result<Option<String>> {
        let mut kept = self.manager.lock().await;
        let Some(stored) = self.file.read()? else { return Ok(None) };
        let mut manager = match kept.take() {
            Some(manager) => manager,
            None => self.new_manager(self.file.clone()).await?,
        };
        let fresh = async {
            // Until a token must be refreshed, the authorization server is not contacted.
            match manager.get_access_token().await {
                Ok(token) if Some(&*token) != refused => return Ok(token),
                _ if !manager.initialize_from_store().await? => {
                    return Err(AuthError::AuthorizationRequired);
                }
                _ => {}
            }
            let mut client = OAuthClientConfig::new(stored.credentials.client_id, &*self.file.url);
            client.client_secret = stored.client_secret.or(self.settings.client_secret.clone());
            manager.configure_client(client)?;
            manager.refresh_token().await?;
            manager.get_access_token().await
        };
        let token = fresh.await.map_err(|cause| self.failed(cause))?;
        *kept = Some(manager);
        let mut sent = self.sent.lock();
        if sent.first() != Some(&token) {
            sent.truncate(MAX_REDACTED);
            sent.insert(0, token.clone());
        }
        Ok(Some(token))
    }
}

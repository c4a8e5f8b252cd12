//! Plugins in an OCI registry, in the CNCF's layout for Wasm: a configuration, and one layer that is the component.

use std::path::Path;
use std::time::SystemTime;

use docker_credential::{CredentialRetrievalError as NoCredential, DockerCredential};
use futures_util::TryStreamExt;
use oci_client::client::{
    Certificate, CertificateEncoding, ClientConfig, ClientProtocol, Config, ImageLayer,
};
use oci_client::errors::{OciDistributionError as Fault, OciErrorCode};
use oci_client::manifest::{
    IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE, OciDescriptor,
    OciImageIndex, OciImageManifest,
};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use reqwest::header::ACCEPT;
use reqwest::redirect::Policy;
use serde_json::json;
use turnbox_core::store::hash;
use turnbox_gate::{Error, ErrorCode, Result, clipped, error, fail, size};

use super::obtain::{self, MAX_COMPONENT_BYTES, Obtained};
use super::signature;
use crate::cli::flags::TurnArgs;
use crate::cli::setup::Setup;
use crate::cli::{Exit, terminal};
use crate::os::cryptography;
use crate::plugins::Adoption;
use crate::run::Outline;
use crate::store::Source;
use crate::web::{body, root_cause};

pub const SCHEME: &str = "oci://";
const CONFIG: &str = "application/vnd.wasm.config.v0+json";
/// The layout's, and the one that tools used before it.
const LAYERS: [&str; 2] = ["application/wasm", "application/vnd.wasm.content.layer.v1+wasm"];
/// What the distribution specification asks a registry to accept.
const MAX_MANIFEST_BYTES: usize = 4 << 20;
const MAX_REDIRECTS: usize = 5;
/// Docker's files have Docker Hub under this name.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";
/// A registry takes an identity token as the password of this user.
const TOKEN_USER: &str = "00000000-0000-0000-0000-000000000000";

/// One place in one registry.
pub struct Registry {
    client: Client,
    /// For manifests, with the repository's URL.
    plain: reqwest::Client,
    url: String,
    auth: RegistryAuth,
    reference: Reference,
    given: String,
}

fn digest_of(bytes: &[u8]) -> String {
    format!("sha256:{}", hash(bytes))
}

fn credentials(registry: &str) -> Result<RegistryAuth> {
    let why = match docker_credential::get_credential(if registry == "docker.io" {
        DOCKER_HUB
    } else {
        registry
    }) {
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            return Ok(RegistryAuth::Basic(user, password));
        }
        Ok(DockerCredential::IdentityToken(token)) => {
            return Ok(RegistryAuth::Basic(TOKEN_USER.into(), token));
        }
        // A helper fails for a registry that it does not know. The library does not tell a missing file from a bad one.
        Err(
            NoCredential::NoCredentialConfigured
            | NoCredential::ConfigNotFound
            | NoCredential::ConfigReadError
            | NoCredential::HelperFailure { .. },
        ) => {
            return Ok(RegistryAuth::Anonymous);
        }
        Err(NoCredential::HelperCommunicationError) => "its helper cannot be started",
        Err(_) => "they are malformed",
    };
    fail!(
        Unavailable,
        "Docker's credentials for {registry} cannot be used: {why}. Run `docker login {registry}`."
    )
}

impl Registry {
    pub fn new(given: &str, setup: &Setup) -> Exit<Self> {
        let place = given.strip_prefix(SCHEME).unwrap_or_default();
        // With no registry, the parser would choose Docker Hub.
        let has_registry = place
            .split_once('/')
            .is_some_and(|(first, _)| first.contains(['.', ':']) || first == "localhost");
        let Some(reference) = place.parse::<Reference>().ok().filter(|_| has_registry) else {
            return Err(usage!(
                "`{given}` is no place in a registry. Write {SCHEME}REGISTRY/NAME:TAG, with NAME in lower case, or @sha256:… for the tag."
            ));
        };
        let (registry, network) = (reference.registry(), setup.network()?);
        let is_here =
            ["localhost", "127.0.0.1"].contains(&registry.split(':').next().unwrap_or_default());
        // Naming a proxy that nothing goes through is the library's only way to leave out the environment's.
        let unused = ("http://localhost".to_owned(), vec!["localhost,127.0.0.1".to_owned()]);
        let (proxy, direct) = if is_here { Some(unused) } else { network.proxy.clone() }.unzip();
        let pem =
            |data: &Vec<u8>| Certificate { encoding: CertificateEncoding::Pem, data: data.clone() };
        let config = ClientConfig {
            // As for Docker, only a registry on this machine is reached without TLS.
            protocol: ClientProtocol::HttpsExcept(
                is_here.then(|| registry.to_owned()).into_iter().collect(),
            ),
            extra_root_certificates: network.roots.iter().map(pem).collect(),
            https_proxy: proxy,
            no_proxy: direct.map(|hosts| hosts.join(",")),
            connect_timeout: Some(setup.limits.web_timeout),
            read_timeout: Some(setup.limits.web_timeout),
            user_agent: concat!("turnbox/", env!("CARGO_PKG_VERSION")),
            ..ClientConfig::default()
        };
        // The client takes the process's provider. It is an error only if that is set already.
        let _ = cryptography().install_default();
        let client = Client::try_from(config).map_err(|cause| {
            error!(Unavailable, "No HTTP client can be made: {}.", root_cause(&cause))
        })?;
        let plain = network.client(|builder| {
            let builder =
                builder.redirect(Policy::limited(MAX_REDIRECTS)).timeout(setup.limits.web_timeout);
            if is_here { builder.no_proxy() } else { builder.https_only(true) }
        })?;
        let scheme = if is_here { "http" } else { "https" };
        let url =
            format!("{scheme}://{}/v2/{}", reference.resolve_registry(), reference.repository());
        Ok(Self {
            client,
            plain,
            url,
            auth: credentials(registry)?,
            reference,
            given: given.to_owned(),
        })
    }

    fn failed(&self, fault: Fault) -> Error {
        use OciErrorCode::{Denied, ManifestUnknown, NameUnknown, NotFound, Unauthorized};
        let (given, registry) = (&self.given, self.reference.registry());
        let codes = if let Fault::RegistryError { envelope, .. } = &fault {
            &*envelope.errors
        } else {
            &[]
        };
        let has = |wanted: &[OciErrorCode]| codes.iter().any(|it| wanted.contains(&it.code));
        let is_refused = matches!(
            fault,
            Fault::UnauthorizedError { .. }
                | Fault::AuthenticationFailure(_)
                | Fault::ServerError { code: 401 | 403, .. }
        );
        if is_refused || has(&[Denied, Unauthorized]) {
            error!(
                PermissionDenied,
                "{registry} refuses access to {given}. Check the name, and run `docker login {registry}`."
            )
        } else if has(&[ManifestUnknown, NameUnknown, NotFound])
            || matches!(
                fault,
                Fault::ImageManifestNotFoundError(_) | Fault::ServerError { code: 404, .. }
            )
        {
            error!(NotFound, "There is no {given}. Check its name and its tag.")
        } else {
            error!(
                Unavailable,
                "{given} cannot be used: {}. Try again.",
                clipped(&root_cause(&fault), 500)
            )
        }
    }

    /// A small document of the repository's. The library would read one of any size.
    async fn document(&self, path: &str) -> Result<Vec<u8>> {
        let authorising = self.client.auth(&self.reference, &self.auth, RegistryOperation::Pull);
        let request = self.plain.get(format!("{}/{path}", self.url));
        let request = match (authorising.await.map_err(|it| self.failed(it))?, &self.auth) {
            (Some(token), _) => request.bearer_auth(token),
            (None, RegistryAuth::Basic(user, password)) => request.basic_auth(user, Some(password)),
            (None, _) => request,
        };
        let kinds = [OCI_IMAGE_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE]
            .join(", ");
        let response =
            request.header(ACCEPT, kinds).send().await.map_err(|it| self.failed(it.into()))?;
        if !response.status().is_success() {
            let (code, message) = (response.status().as_u16(), response.status().to_string());
            return Err(self.failed(Fault::ServerError { code, url: self.url.clone(), message }));
        }
        body(response, MAX_MANIFEST_BYTES).await.map_err(|fault| match fault.code {
            ErrorCode::TooLarge => error!(
                TooLarge,
                "A manifest of {} is over {}. Check its name.",
                self.given,
                size(MAX_MANIFEST_BYTES)
            ),
            _ => fault,
        })
    }

    /// A manifest of the same repository by a tag or a digest, with the digest that its bytes have.
    pub(super) async fn manifest_at(&self, name: &str) -> Result<(String, Vec<u8>)> {
        let bytes = self.document(&format!("manifests/{name}")).await?;
        let (digest, is_digest) = (digest_of(&bytes), name.contains(':'));
        if is_digest && digest != name {
            fail!(
                Conflict,
                "The manifest of {} does not have the digest {name}. Tell the registry's operator.",
                self.given
            );
        }
        Ok((digest, bytes))
    }

    pub async fn manifest(&self) -> Result<(String, Vec<u8>)> {
        self.manifest_at(self.reference.digest().or(self.reference.tag()).unwrap_or("latest")).await
    }

    /// The digests of the manifests that say they are about this one. Where a registry keeps no such
    /// list, clients keep it under a tag.
    pub(super) async fn referrers(&self, digest: &str) -> Result<Vec<String>> {
        let index = match self.document(&format!("referrers/{digest}")).await {
            Err(_) => self.document(&format!("manifests/{}", digest.replace(':', "-"))).await,
            listed => listed,
        };
        let index = index.or_else(|fault| {
            if fault.code == ErrorCode::NotFound { Ok(Vec::new()) } else { Err(fault) }
        })?;
        let listed = serde_json::from_slice(&index)
            .map(|it: OciImageIndex| it.manifests)
            .unwrap_or_default();
        let is_digest = |it: &String| {
            it.strip_prefix("sha256:")
                .is_some_and(|hex| hex.bytes().all(|it| it.is_ascii_hexdigit()))
        };
        Ok(listed.into_iter().map(|it| it.digest).filter(is_digest).collect())
    }

    /// All of it, as its descriptor has it.
    pub(super) async fn blob(&self, layer: &OciDescriptor, limit: u64) -> Result<Vec<u8>> {
        let (given, mut bytes) = (&self.given, Vec::new());
        if layer.size.unsigned_abs() > limit {
            fail!(
                TooLarge,
                "A layer of {given} is {}, and can be {}.",
                size(layer.size.unsigned_abs()),
                size(limit)
            );
        }
        // By its digest alone, since a descriptor can name URLs anywhere.
        let mut stream = self
            .client
            .pull_blob_stream(&self.reference, &*layer.digest)
            .await
            .map_err(|it| self.failed(it))?;
        let problem = loop {
            match stream.try_next().await {
                Ok(Some(_)) if bytes.len() as i64 > layer.size => {
                    break "it is longer than its manifest says".to_owned();
                }
                Ok(Some(chunk)) => bytes.extend(chunk),
                Ok(None) if digest_of(&bytes) == layer.digest => return Ok(bytes),
                Ok(None) => break "it does not have the digest that its manifest says".to_owned(),
                Err(cause) => break root_cause(&cause),
            }
        };
        fail!(
            Unavailable,
            "What came from {given} is cut short or changed: {problem}. Nothing was installed. Try again."
        )
    }

    /// With a `key`, the signature is checked before the component is fetched.
    pub async fn pull(&self, key: Option<String>) -> Result<Obtained> {
        let ((digest, manifest), given) = (self.manifest().await?, &self.given);
        let layers = serde_json::from_slice(&manifest)
            .map(|it: OciImageManifest| it.layers)
            .unwrap_or_default();
        let Some(layer) = layers.iter().find(|it| LAYERS.contains(&&*it.media_type)) else {
            fail!(
                PluginError,
                "{given} is not WebAssembly: it has no layer of the type {}. Check its name.",
                LAYERS[0]
            );
        };
        if let Some(key) = &key {
            signature::check(self, given, &digest, key).await?;
        }
        let name = self.reference.repository().rsplit('/').next().unwrap_or_default().to_owned();
        let version = format!("{:.64}", self.reference.tag().unwrap_or("unversioned"));
        Ok(Obtained {
            wasm: self.blob(layer, MAX_COMPONENT_BYTES).await?,
            shown: given.clone(),
            adoption: Adoption { name, version, ..Adoption::default() },
            source: Some(Source { reference: given.clone(), digest, key }),
        })
    }

    /// Gives the digest of its manifest.
    async fn push(&self, wasm: Vec<u8>) -> Result<String> {
        let Outline { imports, exports, .. } = Outline::of("file", &wasm)?;
        let config = json!({
            "created": humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": [digest_of(&wasm)],
            "component": { "exports": exports, "imports": imports },
        });
        let config = Config::new(config.to_string(), CONFIG.into(), None);
        let layers = [ImageLayer::new(wasm, LAYERS[0].into(), None)];
        let manifest = OciImageManifest {
            media_type: Some(OCI_IMAGE_MEDIA_TYPE.into()),
            ..OciImageManifest::build(&layers, &config, None)
        };
        let pushed =
            self.client.push(&self.reference, &layers, config, &self.auth, Some(manifest.clone()));
        pushed.await.map_err(|it| self.failed(it))?;
        // It is what will be signed, so it must be of what was sent.
        let (digest, kept) = self.manifest().await?;
        match serde_json::from_slice::<OciImageManifest>(&kept) {
            Ok(kept)
                if kept.config.digest == manifest.config.digest
                    && kept.layers.iter().map(|it| &it.digest).eq([&manifest.layers[0].digest]) =>
            {
                Ok(digest)
            }
            _ => fail!(
                Conflict,
                "{} has something other than what was just pushed. Push it again.",
                self.given
            ),
        }
    }
}

/// `turnbox plugin push`.
pub async fn push(given: &str, path: &Path, flags: &TurnArgs) -> Exit {
    let setup = Setup::new(flags)?;
    let registry = Registry::new(given, &setup)?;
    if registry.reference.digest().is_some() {
        return Err(usage!(
            "A digest is only known after a push. Give a tag, as in {SCHEME}REGISTRY/NAME:1.0.0."
        ));
    }
    // What could not be added is not shared.
    let wasm = obtain::local(path)?.examine(&setup.host()?).await?.wasm.to_vec();
    let digest = terminal::with_progress(&format!("Pushing {given}"), registry.push(wasm)).await?;
    let pinned =
        format!("{}/{}@{digest}", registry.reference.registry(), registry.reference.repository());
    let text = format!("Pushed {given}. To sign it:\n  cosign sign --key cosign.key {pinned}");
    terminal::either(
        flags.json,
        &json!({ "reference": format!("{SCHEME}{pinned}"), "digest": digest }),
        &text,
    )
}

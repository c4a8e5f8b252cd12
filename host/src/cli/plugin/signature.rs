//! Checks that cosign has signed a manifest with a key. The key is all that is trusted: no log is asked.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use oci_client::manifest::{OciDescriptor, OciImageManifest};
use rustls::pki_types::SubjectPublicKeyInfoDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value;
use turnbox_gate::{ErrorCode, Result, fail};
use webpki::RawPublicKeyEntity;

use super::registry::Registry;
use crate::os::cryptography;

/// Cosign 3 signs a statement in a bundle, and cosign 2 a payload of its own.
const BUNDLE: &str = "application/vnd.dev.sigstore.bundle";
const PAYLOAD: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
const STATEMENT: &str = "application/vnd.in-toto+json";
/// The same key may sign other statements about it, such as a report that it is unsafe.
const IS_A_SIGNATURE: &str = "https://sigstore.dev/cosign/sign/v1";

const MAX_SIGNATURES: usize = 100;
const MAX_BYTES: u64 = 1 << 20;

struct Key<'a>(RawPublicKeyEntity<'a>);

impl Key<'_> {
    fn has_signed(&self, message: &[u8], signature: Option<&str>) -> bool {
        let Some(signature) = signature.and_then(|it| STANDARD.decode(it).ok()) else {
            return false;
        };
        let algorithms = cryptography().signature_verification_algorithms.all;
        algorithms.iter().any(|it| self.0.verify_signature(*it, message, &signature).is_ok())
    }

    /// Whether `layer`, whose bytes these are, is this key's signature of `digest`.
    fn vouches(&self, layer: &OciDescriptor, bytes: &[u8], digest: &str) -> Option<bool> {
        let json: Value = serde_json::from_slice(bytes).ok()?;
        if layer.media_type == PAYLOAD {
            let signature =
                layer.annotations.as_ref()?.get("dev.cosignproject.cosign/signature")?;
            let is_of_it = json["critical"]["image"]["docker-manifest-digest"] == digest;
            return Some(is_of_it && self.has_signed(bytes, Some(signature)));
        }
        let envelope = &json["dsseEnvelope"];
        let payload = STANDARD.decode(envelope["payload"].as_str()?).ok()?;
        let statement: Value = serde_json::from_slice(&payload).ok()?;
        let is_subject =
            |it: &Value| it["digest"]["sha256"].as_str() == digest.strip_prefix("sha256:");
        let is_of_it = statement["predicateType"] == IS_A_SIGNATURE
            && statement["subject"].as_array()?.iter().any(is_subject);
        let start = format!("DSSEv1 {} {STATEMENT} {} ", STATEMENT.len(), payload.len());
        let signed = [start.as_bytes(), &payload].concat();
        Some(
            is_of_it
                && envelope["signatures"]
                    .as_array()?
                    .iter()
                    .any(|it| self.has_signed(&signed, it["sig"].as_str())),
        )
    }
}

pub async fn check(registry: &Registry, given: &str, digest: &str, pem: &str) -> Result<()> {
    let der = SubjectPublicKeyInfoDer::from_pem_slice(pem.as_bytes()).ok();
    let Some(key) = der.as_ref().and_then(|der| der.try_into().ok()).map(Key) else {
        fail!(
            BadRequest,
            "That key is not a public one in PEM, which starts with -----BEGIN PUBLIC KEY-----. Give cosign.pub."
        );
    };
    let (mut places, mut count) = (vec![format!("{}.sig", digest.replace(':', "-"))], 0);
    places.extend(registry.referrers(digest).await?.into_iter().take(MAX_SIGNATURES));
    // One that cannot be fetched matters only if no other is good.
    let mut unfetched = None;
    let mut fetched = |result: Result<Vec<u8>>| {
        result.unwrap_or_else(|fault| {
            if fault.code != ErrorCode::NotFound {
                unfetched = Some(fault);
            }
            Vec::new()
        })
    };
    for place in places {
        let manifest = fetched(registry.manifest_at(&place).await.map(|(_, bytes)| bytes));
        let layers = serde_json::from_slice(&manifest)
            .map(|it: OciImageManifest| it.layers)
            .unwrap_or_default();
        let is_signature =
            |it: &&OciDescriptor| it.media_type == PAYLOAD || it.media_type.starts_with(BUNDLE);
        for layer in layers.iter().filter(is_signature).take(MAX_SIGNATURES - count) {
            if key.vouches(layer, &fetched(registry.blob(layer, MAX_BYTES).await), digest)
                == Some(true)
            {
                return Ok(());
            }
            count += 1;
        }
    }
    unfetched.map_or(Ok(()), Err)?;
    let found = if count == 0 { "has no signature" } else { "is not signed by that key" };
    fail!(
        PermissionDenied,
        "{given} {found}, so nothing was installed. Check the key, or ask its author to run `cosign sign`."
    )
}

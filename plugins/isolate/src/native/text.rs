//! Encodings and digests.

use rquickjs::{Ctx, Object, Result};
use sha2::Digest;

use super::convert::Bytes;

pub fn object<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    functions!(ctx, {
        "encode" => |text: String| Bytes(text.into_bytes()),
        "decode" => |Bytes(bytes), fatal: bool| match String::from_utf8(bytes) {
            Ok(text) => Some(text),
            Err(invalid) => (!fatal).then(|| String::from_utf8_lossy(invalid.as_bytes()).into_owned()),
        },
        "digest" => |algorithm: String, Bytes(data)| digest(&algorithm, &data).map(Bytes),
    })
}

fn digest(algorithm: &str, data: &[u8]) -> Option<Vec<u8>> {
    Some(match algorithm {
        "SHA-1" => sha1::Sha1::digest(data).to_vec(),
        "SHA-256" => sha2::Sha256::digest(data).to_vec(),
        "SHA-384" => sha2::Sha384::digest(data).to_vec(),
        "SHA-512" => sha2::Sha512::digest(data).to_vec(),
        _ => return None,
    })
}

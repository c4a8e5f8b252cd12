//! Encodings and digests.

use std::cell::RefCell;

use encoding_rs::{Decoder, DecoderResult, Encoding};
use rquickjs::{Ctx, Function, Object, Result};
use sha2::Digest;

use super::convert::Bytes;

pub fn object<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    functions!(ctx, {
        "encode" => |text: String| Bytes(text.into_bytes()),
        "decode" => |Bytes(bytes)| String::from_utf8_lossy(&bytes).into_owned(),
        "encodingName" => |label: String| encoding(&label).map(|known| known.name().to_lowercase()),
        "decoder" => decoder,
        "digest" => |algorithm: String, Bytes(data)| digest(&algorithm, &data).map(Bytes),
    })
}

fn encoding(label: &str) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes())
}

/// Gives a function that decodes one stream, piece by piece. With `is_fatal`, a bad piece gives nothing.
fn decoder(ctx: Ctx<'_>, label: String, is_fatal: bool, keeps_mark: bool) -> Result<Function<'_>> {
    let start = if keeps_mark {
        Encoding::new_decoder_without_bom_handling
    } else {
        Encoding::new_decoder_with_bom_removal
    };
    let state: RefCell<Decoder> = start(encoding(&label).unwrap_or(encoding_rs::UTF_8)).into();
    Function::new(ctx, move |Bytes(bytes), is_last: bool| {
        let mut decoder = state.borrow_mut();
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len())?);
        if is_fatal {
            let (result, _) =
                decoder.decode_to_string_without_replacement(&bytes, &mut text, is_last);
            return (result == DecoderResult::InputEmpty).then_some(text);
        }
        let _ = decoder.decode_to_string(&bytes, &mut text, is_last);
        Some(text)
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

//! Text files: UTF-8, UTF-16 with a byte order mark, or the encoding that a caller states.

use std::io::{self, Read};

use encoding_rs::{DecoderResult, UTF_8, UTF_16BE, UTF_16LE};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnbox_gate::{Error, ErrorCode, Result, clipped, fail};

use super::FileKind;

const CHUNK_BYTES: u64 = 128 << 10;

type Codec = &'static encoding_rs::Encoding;

/// A WHATWG label, if the caller gave one.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Label(pub Option<String>);

impl Label {
    pub fn codec(&self) -> Result<Option<Codec>> {
        let Some(label) = self.0.as_deref().filter(|label| !label.is_empty()) else {
            return Ok(None);
        };
        match encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()) {
            None => fail!(
                BadRequest,
                "There is no `encoding` \"{}\". Give a WHATWG label, such as utf-8, utf-16le, windows-1252 or shift_jis.",
                clipped(label, 40)
            ),
            codec => Ok(codec),
        }
    }
}

/// How a file's text is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Encoding {
    pub codec: Codec,
    has_mark: bool,
    /// Only then can the text hold a NUL.
    is_stated: bool,
}

impl Encoding {
    /// The one that a file's first bytes announce, or else the stated one, or else UTF-8.
    pub fn of(start: &[u8], stated: Option<Codec>) -> Self {
        let marked = encoding_rs::Encoding::for_bom(start).map(|(codec, _)| codec);
        let codec = marked.or(stated).unwrap_or(UTF_8);
        Self { codec, has_mark: marked.is_some(), is_stated: stated.is_some() }
    }

    /// For text that replaces a file's. Since `utf-8` is stated from habit, it gives way to a mark.
    pub fn replacing(start: &[u8], stated: Option<Codec>) -> Self {
        let own = Self::of(start, stated);
        let is_other = stated.is_some_and(|codec| codec != UTF_8 && codec != own.codec);
        if is_other { Self::of(b"", stated) } else { own }
    }

    fn bytes_of(self, text: &str) -> Vec<u8> {
        let mark = if self.has_mark { "\u{feff}" } else { "" };
        let units = mark.encode_utf16().chain(text.encode_utf16());
        match self.codec {
            codec if codec == UTF_16LE => units.flat_map(u16::to_le_bytes).collect(),
            codec if codec == UTF_16BE => units.flat_map(u16::to_be_bytes).collect(),
            codec => [mark.as_bytes(), &codec.encode(text).0].concat(),
        }
    }

    fn is_legacy(self) -> bool {
        ![UTF_8, UTF_16LE, UTF_16BE].contains(&self.codec)
    }

    /// The bytes that add this text to `existing`, whose mark says its encoding whatever was stated.
    pub fn encode_more(self, path: &str, existing: &[u8], text: &str) -> Result<Vec<u8>> {
        if existing.is_empty() {
            return self.encode_marked(path, text);
        }
        Self { has_mark: false, ..Self::of(existing, Some(self.codec)) }.encode(path, text)
    }

    /// The bytes of a file with this text.
    pub fn encode(self, path: &str, text: &str) -> Result<Vec<u8>> {
        let bytes = self.bytes_of(text);
        // An encoder puts another character, or an HTML reference, for one that it lacks.
        let reads_back =
            |bytes: &[u8], text: &str| self.codec.decode_without_bom_handling(bytes).0 == text;
        if self.is_legacy() && !reads_back(&bytes, text) {
            let mut characters = text.split_inclusive(|_| true);
            let lacking = characters.find(|one| !reads_back(&self.bytes_of(one), one));
            fail!(
                BadRequest,
                "{} has no {:?}, so {path} was not written. Use another character, or write the whole file with the `encoding` utf-8.",
                self.codec.name(),
                lacking.unwrap_or_default()
            );
        }
        Ok(bytes)
    }

    /// As [`Self::encode`], for text that may bring a mark of its own, which is not doubled.
    pub fn encode_marked(self, path: &str, text: &str) -> Result<Vec<u8>> {
        self.encode(path, text.strip_prefix('\u{feff}').filter(|_| self.has_mark).unwrap_or(text))
    }

    /// Decodes `source` in pieces, and gives whether all of it was text.
    pub fn stream(self, mut source: impl Read, mut take: impl FnMut(&str)) -> io::Result<bool> {
        let mut decoder = self.codec.new_decoder_with_bom_removal();
        let (mut bytes, mut text) = (Vec::new(), String::new());
        loop {
            bytes.clear();
            let count = source.by_ref().take(CHUNK_BYTES).read_to_end(&mut bytes)?;
            let is_last = (count as u64) < CHUNK_BYTES;
            text.clear();
            text.reserve(count * 3 + 8);
            let (result, _) =
                decoder.decode_to_string_without_replacement(&bytes, &mut text, is_last);
            if result != DecoderResult::InputEmpty || !self.admits(&text) {
                return Ok(false);
            }
            take(&text);
            if is_last {
                return Ok(true);
            }
        }
    }

    fn admits(self, text: &str) -> bool {
        self.is_stated || !text.contains('\0')
    }

    /// For a file that starts so, and would not decode.
    pub fn not_text(self, path: &str, start: &[u8]) -> Error {
        let codec = self.codec.name();
        ErrorCode::BinaryFile.because(match FileKind::of(start) {
            FileKind::Pdf => format!(
                "{path} is a PDF. Read it with workspace_document_read, or in a script with documents.read."
            ),
            FileKind::Text if self.has_mark => {
                format!("{path} is marked as {codec}, and is damaged. Use fs.readBytes.")
            }
            FileKind::Text if !self.is_stated && start.contains(&0) => format!(
                "{path} has NULs in it. If it is text, pass its `encoding`, such as utf-8; otherwise use fs.readBytes."
            ),
            FileKind::Text => format!(
                "{path} is not {codec}. If it is text, pass its `encoding`, such as windows-1252 or \
                 shift_jis; otherwise use fs.readBytes."
            ),
            kind @ FileKind::WideText(_) => {
                format!("{path} looks like {kind}. Pass its `encoding`, or use fs.readBytes.")
            }
            kind @ FileKind::Document("ods" | "xls" | "xlsx") => format!(
                "{path} is {kind}. Read it with workspace_document_read, or in a script with xlsx.read."
            ),
            kind @ FileKind::Document("docx" | "odp" | "odt" | "pptx") => format!(
                "{path} is {kind}. Read it with workspace_document_read, or in a script with documents.read."
            ),
            kind @ FileKind::Binary(Some(media_type)) if media_type.starts_with("image/") => {
                format!("{path} is {kind}. See it with view_image, or use fs.readBytes.")
            }
            kind => format!(
                "{path} is {kind}. Use fs.readBytes, whose bytes a script can open with zip, tar, gzip or sqlite."
            ),
        })
    }
}

/// A file's text, without its byte order mark.
pub(super) fn decode(
    path: &str,
    bytes: &[u8],
    stated: Option<Codec>,
) -> Result<(String, Encoding)> {
    let encoding = Encoding::of(bytes, stated);
    let body = &bytes[encoding_rs::Encoding::for_bom(bytes).map_or(0, |(_, length)| length)..];
    match encoding.codec.decode_without_bom_handling_and_without_replacement(body) {
        Some(text) if encoding.admits(&text) => Ok((text.into_owned(), encoding)),
        _ => Err(encoding.not_text(path, bytes)),
    }
}

/// As [`decode`], for a file whose other bytes must stay as they are. Some encodings can spell a
/// character in two ways.
pub(super) fn decode_to_edit(
    path: &str,
    bytes: &[u8],
    stated: Option<Codec>,
) -> Result<(String, Encoding)> {
    let (text, encoding) = decode(path, bytes, stated)?;
    if encoding.is_legacy() && encoding.bytes_of(&text) != bytes {
        fail!(
            BinaryFile,
            "Saving {path} as {} would change bytes outside the edit. Check `encoding`, or write the whole file.",
            encoding.codec.name()
        );
    }
    Ok((text, encoding))
}

/// Refuses to put UTF-8 in place of a file that starts so and is not UTF-8, if that is text.
pub(super) fn refuse_conversion(path: &str, start: &[u8]) -> Result<()> {
    if matches!(FileKind::of(start), FileKind::Text | FileKind::WideText(_)) {
        fail!(
            BinaryFile,
            "{path} is not plain UTF-8, and was not replaced. Pass its `encoding` to keep that, or utf-8 to convert it."
        );
    }
    Ok(())
}

pub fn decode_text(path: &str, bytes: &[u8]) -> Result<String> {
    Ok(decode(path, bytes, None)?.0)
}

/// Whether most of the lines of `text` end in CRLF.
pub(super) fn prefers_crlf(text: &str) -> bool {
    text.matches("\r\n").count() * 2 > text.matches('\n').count()
}

/// `text` with every line ending in CRLF.
pub(super) fn with_crlf(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', "\r\n")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn whatever_decodes_encodes_to_the_same_bytes(
            mark in prop::sample::select(vec![&b""[..], b"\xEF\xBB\xBF", b"\xFF\xFE", b"\xFE\xFF"]),
            body in prop::collection::vec(prop_oneof![any::<u8>(), b'a'..=b'z'], 0..8),
            stated in prop::option::of(prop::sample::select(vec![UTF_16BE, encoding_rs::SHIFT_JIS, encoding_rs::WINDOWS_1252])),
        ) {
            let bytes = [mark, &body].concat();
            if let Ok((text, encoding)) = decode_to_edit("f", &bytes, stated) {
                prop_assert_eq!(encoding.encode("f", &text).unwrap(), bytes);
            }
        }
    }
}

//! Text files: UTF-8, or UTF-16 with a byte order mark.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use crate::error::{Error, ErrorCode, Result};

/// How a file's text is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Encoding {
    #[default]
    Utf8,
    Utf8WithMark,
    Utf16Le,
    Utf16Be,
}

impl Encoding {
    /// The encoding that a file's first bytes announce.
    pub fn of(start: &[u8]) -> Self {
        [Self::Utf8WithMark, Self::Utf16Le, Self::Utf16Be]
            .into_iter()
            .find(|encoding| start.starts_with(encoding.mark()))
            .unwrap_or_default()
    }

    pub fn mark(self) -> &'static [u8] {
        match self {
            Self::Utf8 => b"",
            Self::Utf8WithMark => b"\xEF\xBB\xBF",
            Self::Utf16Le => b"\xFF\xFE",
            Self::Utf16Be => b"\xFE\xFF",
        }
    }

    pub fn codec(self) -> &'static encoding_rs::Encoding {
        match self {
            Self::Utf8 | Self::Utf8WithMark => UTF_8,
            Self::Utf16Le => UTF_16LE,
            Self::Utf16Be => UTF_16BE,
        }
    }

    /// The bytes of a file with this text.
    pub fn encode(self, text: &str) -> Vec<u8> {
        let mut bytes = self.mark().to_vec();
        match self {
            Self::Utf8 | Self::Utf8WithMark => bytes.extend(text.as_bytes()),
            Self::Utf16Le => bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
            Self::Utf16Be => bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
        }
        bytes
    }

    /// As [`Self::encode`], for text that may bring a mark of its own, which is not doubled.
    pub fn encode_marked(self, text: &str) -> Vec<u8> {
        let unmarked = text.strip_prefix('\u{feff}').filter(|_| self != Self::Utf8);
        self.encode(unmarked.unwrap_or(text))
    }
}

/// A file's text, without its byte order mark; none if it is not text.
pub(super) fn try_decode(bytes: &[u8]) -> Option<(String, Encoding)> {
    let encoding = Encoding::of(bytes);
    let body = &bytes[encoding.mark().len()..];
    let text = encoding.codec().decode_without_bom_handling_and_without_replacement(body)?;
    (!text.contains('\0')).then(|| (text.into_owned(), encoding))
}

pub(crate) fn decode_text(path: &str, bytes: &[u8]) -> Result<String> {
    Ok(decode(path, bytes)?.0)
}

pub(super) fn decode(path: &str, bytes: &[u8]) -> Result<(String, Encoding)> {
    try_decode(bytes).ok_or_else(|| not_text(path, bytes))
}

/// `sample` is the part of the file that would not decode.
pub(super) fn not_text(path: &str, sample: &[u8]) -> Error {
    ErrorCode::BinaryFile.because(format!(
        "{path} is not UTF-8, or UTF-16 with a byte order mark: it looks like {}. Read and write it \
         as bytes (fs.readBytes, TextDecoder), or convert it first.",
        likely_encoding(sample)
    ))
}

fn likely_encoding(bytes: &[u8]) -> String {
    const SAMPLE: usize = 64 << 10;
    let start = &bytes[..bytes.len().min(SAMPLE)];
    if start.starts_with(b"\xFF\xFE\0\0") || start.starts_with(b"\0\0\xFE\xFF") {
        return "UTF-32".to_owned();
    }
    if matches!(Encoding::of(start), Encoding::Utf16Le | Encoding::Utf16Be) {
        return "damaged UTF-16".to_owned();
    }
    let zeros = |parity| start.iter().skip(parity).step_by(2).filter(|&&byte| byte == 0).count();
    match (zeros(0), zeros(1)) {
        (0, odd) if odd * 4 > start.len() => return "UTF-16LE with no mark".to_owned(),
        (even, 0) if even * 4 > start.len() => return "UTF-16BE with no mark".to_owned(),
        _ if bytes.contains(&0) => return "binary data".to_owned(),
        _ => {}
    }
    let valid = encoding_rs::Encoding::utf8_valid_up_to(bytes);
    let around = &bytes[valid.saturating_sub(SAMPLE / 2)..bytes.len().min(valid + SAMPLE)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(around, true);
    match detector.guess(None, Utf8Detection::Deny).name() {
        "windows-1252" => "Windows-1252 or Latin-1 (ISO-8859-1)".to_owned(),
        name => name.to_owned(),
    }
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
        ) {
            let bytes = [mark, &body].concat();
            if let Some((text, encoding)) = try_decode(&bytes) {
                prop_assert_eq!(encoding.encode(&text), bytes);
            }
        }
    }

    #[test]
    fn the_likely_encoding_is_named() {
        let russian = encoding_rs::WINDOWS_1251.encode("Это обычный текст на русском языке").0;
        let cases: [(&[u8], &str); 5] = [
            (b"caf\xe9 one\n", "Latin-1"),
            (&russian, "windows-1251"),
            (b"h\0i\0", "UTF-16LE with no mark"),
            (b"\xFF\xFE\0\0h\0\0\0", "UTF-32"),
            (b"\x89PNG\r\n\x1a\n\0\0\0\r", "binary data"),
        ];
        for (bytes, expected) in cases {
            let error = decode("f", bytes).unwrap_err();
            assert!(error.message.contains(expected), "{error}");
        }
    }
}

//! What a file is, going by its first bytes. This chooses words and what to search, and never how
//! to decode.

use std::fmt;

use encoding_rs::Encoding;
use infer::MatcherType;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// In any encoding, and perhaps with stray NULs, as a log has after a crash.
    Text,
    /// Text that ordinary decoding would misread, and what it seems to be.
    WideText(&'static str),
    Pdf,
    /// Another file that holds text for people, and its usual extension.
    Document(&'static str),
    /// With its media type, if that is known.
    Binary(Option<&'static str>),
}

impl FileKind {
    pub fn of(start: &[u8]) -> Self {
        const SAMPLE_BYTES: usize = 64 << 10;
        let start = &start[..start.len().min(SAMPLE_BYTES)];
        if start.starts_with(b"%PDF-") {
            return Self::Pdf;
        }
        if start.starts_with(b"\xFF\xFE\0\0") || start.starts_with(b"\0\0\xFE\xFF") {
            return Self::WideText("UTF-32");
        }
        if Encoding::for_bom(start).is_some() || memchr::memchr(0, start).is_none() {
            return Self::Text;
        }
        let known = infer::get(start).filter(|kind| kind.matcher_type() != MatcherType::Text);
        match known {
            Some(kind) if kind.mime_type() == "application/pdf" => Self::Pdf,
            Some(kind) if matches!(kind.matcher_type(), MatcherType::Doc | MatcherType::Book) => {
                Self::Document(kind.extension())
            }
            _ => Self::unsigned(start, known.map(|kind| kind.mime_type())),
        }
    }

    /// For bytes with a NUL in them. Some signatures are two letters, which text can start with too.
    fn unsigned(start: &[u8], media_type: Option<&'static str>) -> Self {
        let is_control = |byte: &&u8| matches!(byte, 1..=6 | 14..=26 | 28..=31);
        let has_controls = start.iter().filter(is_control).count() * 100 > start.len();
        let zeros = |first| start.iter().skip(first).step_by(2).filter(|&&byte| byte == 0).count();
        let is_wide = |high: usize, low: usize| {
            // Outside Latin scripts, only spaces, digits and line breaks have a zero byte.
            let has_lines = || start.windows(4).any(|it| it == b"\r\0\n\0" || it == b"\0\r\0\n");
            (low * 20 < high && high * 4 > start.len())
                || (media_type.is_none() && low * 3 < high && (has_controls || has_lines()))
        };
        match (zeros(0), zeros(1)) {
            (even, odd) if is_wide(odd, even) => Self::WideText("UTF-16LE with no mark"),
            (even, odd) if is_wide(even, odd) => Self::WideText("UTF-16BE with no mark"),
            _ if has_controls || (media_type.is_some() && str::from_utf8(start).is_err()) => {
                Self::Binary(media_type)
            }
            _ => Self::Text,
        }
    }
}

impl fmt::Display for FileKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text => formatter.write_str("text"),
            Self::WideText(encoding) => write!(formatter, "text in {encoding}"),
            Self::Pdf => formatter.write_str("a PDF"),
            Self::Document(extension @ ("ods" | "xls" | "xlsx")) => {
                write!(formatter, "a spreadsheet ({extension})")
            }
            Self::Document(extension) => write!(formatter, "a document ({extension})"),
            Self::Binary(Some(media_type)) => write!(formatter, "binary data ({media_type})"),
            Self::Binary(None) => formatter.write_str("binary data"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_called_what_it_is() {
        let russian: Vec<_> = "Это текст\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let sheet = [&b"PK\x03\x04"[..], &[0; 26], b"xl/workbook.xml"].concat();
        let cases: [(&[u8], &str); 9] = [
            (b"BMW;M\xfcller\n", "text"),
            (b"start\n\0\0\0\ncaf\xe9 \x1b[0m\n", "text"),
            (b"h\0i\0", "text in UTF-16LE with no mark"),
            (&russian, "text in UTF-16LE with no mark"),
            (b"\xFF\xFE\0\0h\0\0\0", "text in UTF-32"),
            (b"%PDF-1.4\n%\xe2\xe3\n", "a PDF"),
            (&sheet, "a spreadsheet (xlsx)"),
            (b"\x89PNG\r\n\x1a\n\0\0\0\r", "binary data (image/png)"),
            (b"\x01\x02\x03\0\0\x04", "binary data"),
        ];
        for (bytes, expected) in cases {
            assert_eq!(FileKind::of(bytes).to_string(), expected);
        }
    }
}

//! A response as text, a page at a time.

use std::borrow::Cow;
use std::fmt::Write;

use encoding_rs::{Encoding, UTF_8};
use memchr::memmem;

use super::fetch::Response;
use crate::document::Documents;
use crate::error::{ErrorCode, Result, fail};
use crate::text::{byte_at, clipped, size};

const MAX_CHARACTERS: usize = 20_000;
/// How much of a body is looked at to tell what it is.
const SNIFFED_BYTES: usize = 4096;
/// A page with scripts and less text than this is probably filled in by them.
const SHELL_BYTES: usize = 100;

pub(crate) struct Excerpt {
    /// The media type, without its parameters.
    pub content_type: String,
    pub text: String,
    pub next_offset: Option<usize>,
}

pub(crate) async fn excerpt(
    documents: &Documents,
    response: &Response,
    offset: usize,
) -> Result<Excerpt> {
    let Response { content_type: header, bytes, url, text: converted, .. } = response;
    let (header, start) =
        (header.to_ascii_lowercase(), bytes[..bytes.len().min(SNIFFED_BYTES)].to_ascii_lowercase());
    let has = |part: &[u8]| memmem::find(&start, part).is_some();
    let content_type = match header.split(';').next().unwrap_or_default().trim() {
        _ if start.trim_ascii_start().starts_with(b"%pdf-") => "application/pdf",
        "" if has(b"<!doctype html") || has(b"<html") => "text/html",
        "" => "text/plain",
        declared => declared,
    };
    let is_html = matches!(content_type, "text/html" | "application/xhtml+xml");
    let convert = async || {
        let in_markup = || {
            (is_html || content_type.ends_with("xml")).then(|| declared_in_markup(&start)).flatten()
        };
        let text = decoded(
            bytes,
            labelled(header.as_bytes(), "charset").or_else(in_markup),
            content_type,
        )?;
        if is_html { markdown(documents, &text).await } else { Ok(text) }
    };
    let whole: Cow<'_, str> = match content_type == "application/pdf" && response.status < 300 {
        true => {
            pdf(documents, url.as_str(), bytes, offset.saturating_add(MAX_CHARACTERS)).await?.into()
        }
        false => converted.get_or_try_init(convert).await?.into(),
    };

    let rest = &whole[byte_at(&whole, offset)..];
    if rest.is_empty() && offset > whole.chars().count() {
        fail!(
            BadRequest,
            "`offset` is {offset}, and the text has {} characters.",
            whole.chars().count()
        );
    }
    let (text, more) = rest.split_at(byte_at(rest, MAX_CHARACTERS));
    let next_offset = (!more.is_empty()).then_some(offset + MAX_CHARACTERS);
    Ok(Excerpt {
        content_type: clipped(content_type, 100).into_owned(),
        text: text.to_owned(),
        next_offset,
    })
}

async fn markdown(documents: &Documents, html: &str) -> Result<String> {
    match documents.markdown(html).await {
        Ok(text)
            if text.len() < SHELL_BYTES && text.lines().count() < 4 && html.contains("<script") =>
        {
            Ok(format!("{text}\n\n(This page may need JavaScript to show its content.)")
                .trim_start()
                .to_owned())
        }
        Err(error) if error.code == ErrorCode::InvalidDocument => {
            fail!(InvalidDocument, "That page cannot be read: {}. Try another.", error.message)
        }
        converted => converted,
    }
}

/// The pages up to the one that has the character `until`.
async fn pdf(documents: &Documents, url: &str, bytes: &[u8], until: usize) -> Result<String> {
    let mut document = match documents.open(url, bytes, None).await {
        Err(error) if error.code == ErrorCode::PasswordRequired => {
            fail!(
                PasswordRequired,
                "That PDF is encrypted. Download it, and give its password to workspace_document_read."
            )
        }
        opened => opened?,
    };
    let (mut text, mut length, count) = (String::new(), 0, document.page_count());
    for number in 1..=count {
        if length > until {
            break;
        }
        if document.is_late() {
            fail!(
                Timeout,
                "Only {} pages of that PDF could be read in time. Call again to go on.",
                number - 1
            );
        }
        let (page, start) = (document.page(number).await?, text.len());
        let problem = page.problem.map(|problem| format!(", which has {}", problem.meaning()));
        let _ = write!(
            text,
            "[Page {number} of {count}{}]\n{}\n\n",
            problem.unwrap_or_default(),
            page.text
        );
        length += text[start..].chars().count();
    }
    Ok(text)
}

/// The encoding named by the first `key=label` that names one.
fn labelled(text: &[u8], key: &str) -> Option<&'static Encoding> {
    memmem::find_iter(text, key).find_map(|at| {
        let value = text[at + key.len()..].trim_ascii_start().strip_prefix(b"=")?;
        Encoding::for_label_no_replacement(
            value.split(|byte| b"\"' ;/>?".contains(byte)).find(|part| !part.is_empty())?,
        )
    })
}

/// Markup that could be read as ASCII is not UTF-16, whatever it says.
fn declared_in_markup(start: &[u8]) -> Option<&'static Encoding> {
    let in_prologue = || labelled(start, "encoding").filter(|_| start.starts_with(b"<?xml"));
    in_prologue()
        .or_else(|| labelled(&start[memmem::find(start, b"<meta")?..], "charset"))
        .map(Encoding::output_encoding)
}

/// A byte-order mark comes first, then what was declared, then a guess.
fn decoded(
    bytes: &[u8],
    declared: Option<&'static Encoding>,
    content_type: &str,
) -> Result<String> {
    let guess = || {
        let mut detector = chardetng::EncodingDetector::new(chardetng::Iso2022JpDetection::Deny);
        detector.feed(&bytes[..bytes.len().min(1 << 20)], true);
        detector.guess(None, chardetng::Utf8Detection::Deny)
    };
    // A stray byte does not make it something else.
    let (wide, broken) = bytes.utf8_chunks().fold((0, 0), |(wide, broken), chunk| {
        (wide + chunk.valid().len() - chunk.valid().chars().count(), broken + chunk.invalid().len())
    });
    let is_utf_8 = broken * 2 <= wide;
    let (text, ..) =
        declared.unwrap_or_else(|| if is_utf_8 { UTF_8 } else { guess() }).decode(bytes);
    let is_called_text = content_type.starts_with("text/")
        || content_type.ends_with("json")
        || content_type.ends_with("xml");
    if text.chars().take(SNIFFED_BYTES).any(|character| character == '\0')
        || !(is_called_text || is_utf_8 || declared.is_some())
    {
        fail!(
            BinaryFile,
            "That is {} of {}, which is not text, HTML or a PDF. web_download saves it as a file.",
            size(bytes.len()),
            clipped(content_type, 100)
        );
    }
    Ok(text.into_owned())
}

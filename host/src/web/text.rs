//! A response as text, a page at a time.

use encoding_rs::{Encoding, UTF_8};
use memchr::memmem;
use turnbox_core::text::byte_at;
use turnbox_gate::{ErrorCode, Result, clipped, fail, size};

use super::fetch::Response;
use crate::document::Documents;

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
    pub warning: Option<String>,
}

/// A response's text, which for a PDF grows as it is read.
#[derive(Default)]
pub(crate) struct Converted {
    text: String,
    /// In characters.
    length: usize,
    /// The byte at which each multiple of [`MAX_CHARACTERS`] starts.
    marks: Vec<usize>,
    pages: u32,
    is_whole: bool,
    warning: Option<String>,
}

impl Converted {
    fn push(&mut self, more: &str) {
        for (at, _) in more.char_indices() {
            if self.length.is_multiple_of(MAX_CHARACTERS) {
                self.marks.push(self.text.len() + at);
            }
            self.length += 1;
        }
        self.text.push_str(more);
    }

    fn after(&self, offset: usize) -> &str {
        let near = self.marks.get(offset / MAX_CHARACTERS).map_or("", |&mark| &self.text[mark..]);
        &near[byte_at(near, offset % MAX_CHARACTERS)..]
    }
}

pub(crate) async fn excerpt(
    documents: &Documents,
    response: &Response,
    offset: usize,
    stated: Option<&'static Encoding>,
) -> Result<Excerpt> {
    let Response { content_type: header, bytes, url, text: converted, .. } = response;
    let header = header.to_ascii_lowercase();
    let start = bytes[..bytes.len().min(SNIFFED_BYTES)].to_ascii_lowercase();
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
        let declared = stated.or(labelled(header.as_bytes(), "charset")).or_else(in_markup);
        let (text, warning) = decoded(bytes, declared, content_type)?;
        Result::Ok((if is_html { markdown(documents, &text).await? } else { text }, warning))
    };
    let (mut converted, until) = (converted.lock().await, offset.saturating_add(MAX_CHARACTERS));
    if !converted.is_whole && converted.length <= until {
        if content_type == "application/pdf" && response.status < 300 {
            read_pdf(documents, url.as_str(), bytes, until, &mut converted).await?;
        } else {
            let (text, warning) = convert().await?;
            converted.push(&text);
            (converted.is_whole, converted.warning) = (true, warning);
        }
    }
    if offset > converted.length {
        fail!(
            BadRequest,
            "`offset` is {offset}, and the text has {} characters.",
            converted.length
        );
    }
    let rest = converted.after(offset);
    let (text, more) = rest.split_at(byte_at(rest, MAX_CHARACTERS));
    let next_offset = (!more.is_empty()).then_some(offset + MAX_CHARACTERS);
    let (content_type, warning) = (clipped(content_type, 100).into(), converted.warning.clone());
    Ok(Excerpt { content_type, text: text.to_owned(), next_offset, warning })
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

/// Adds pages up to the one that has the character `until`. Opening a document takes time by its
/// size, so the text is at least doubled.
async fn read_pdf(
    documents: &Documents,
    url: &str,
    bytes: &[u8],
    until: usize,
    converted: &mut Converted,
) -> Result<()> {
    let mut document = match documents.open(url, bytes, None).await {
        Err(error) if error.code == ErrorCode::PasswordRequired => {
            fail!(
                PasswordRequired,
                "That PDF is encrypted. Download it, and give its password to workspace_document_read."
            )
        }
        opened => opened?,
    };
    let (count, ahead) = (document.page_count(), until.max(converted.length * 2));
    while converted.pages < count && converted.length <= ahead {
        let (number, has_enough) = (converted.pages + 1, converted.length > until);
        match (document.is_late(), has_enough) {
            (true, true) => break,
            (true, false) => fail!(
                Timeout,
                "Only {} pages of that PDF could be read in time. Call again to go on.",
                converted.pages
            ),
            (false, _) => {}
        }
        let page = match document.page(number).await {
            Err(_) if has_enough => break,
            page => page?,
        };
        let problem = page.problem.map(|problem| format!(", which has {}", problem.meaning()));
        let problem = problem.unwrap_or_default();
        converted.push(&format!("[Page {number} of {count}{problem}]\n{}\n\n", page.text));
        page.links
            .iter()
            .for_each(|link| converted.push(&format!("[{}]({})\n", link.text, link.url)));
        converted.pages = number;
    }
    converted.is_whole = converted.pages == count;
    Ok(())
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

/// A byte-order mark comes first, then what was declared, then UTF-8. Gives a warning if that fails.
fn decoded(
    bytes: &[u8],
    declared: Option<&'static Encoding>,
    content_type: &str,
) -> Result<(String, Option<String>)> {
    let (text, used, has_errors) = declared.unwrap_or(UTF_8).decode(bytes);
    let is_called_text = content_type.starts_with("text/")
        || ["json", "script", "xml", "yaml"].iter().any(|ending| content_type.ends_with(ending));
    if text.chars().take(SNIFFED_BYTES).any(|character| character == '\0')
        || !(is_called_text || !has_errors || declared.is_some())
    {
        fail!(
            BinaryFile,
            "That is {} of {}, which is not text, HTML or a PDF. web_download saves it as a file; if it is text, pass its `encoding`.",
            size(bytes.len()),
            clipped(content_type, 100)
        );
    }
    let warning = has_errors.then(|| {
        let unstated = if declared.is_none() { "states no encoding, and " } else { "" };
        format!(
            "The page {unstated}is not all {}: \u{fffd} stands for what is not. Fetch it again with \
             its `encoding`, such as windows-1252 or shift_jis.",
            used.name()
        )
    });
    Ok((text.into_owned(), warning))
}

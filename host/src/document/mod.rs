//! Files that must be parsed to be read: the pages of PDFs and office documents, and the symbols and syntax of source code.

mod fold;
mod open;
mod read;
mod search;
mod source;
mod syntax;

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnbox_core::Image;
use turnbox_gate::Result;

pub(crate) use self::open::{Document, Documents};
pub(crate) use self::search::{Findings, Occurrence};
pub(crate) use self::source::{Fault, Outline, SourceParser, Sources, Symbol};

/// What parses documents, somewhere that a bad one can do no harm.
#[async_trait::async_trait]
pub(crate) trait Parser: Send + Sync {
    async fn open(&self, bytes: &[u8], password: Option<&str>) -> Result<Opening>;
    async fn markdown(&self, html: &str) -> Result<String>;
    /// Gives a PNG of a PDF's page, and whether anything is missing from it.
    async fn draw(
        &self,
        pdf: &[u8],
        password: &str,
        page: u32,
        width: Option<u32>,
    ) -> Result<(Vec<u8>, bool)>;
    /// Gives a picture as models accept it, and the width and height that it had.
    async fn fit_image(&self, bytes: &[u8], page: u32) -> Result<Fitted>;
}

/// A picture as a model accepts it, and what it was before.
pub(crate) struct Fitted {
    pub image: Image,
    pub width: u32,
    pub height: u32,
    /// If it has several.
    pub page_count: Option<u32>,
}

pub(crate) fn is_pdf(bytes: &[u8]) -> bool {
    // A zip may hold one, uncompressed.
    !bytes.starts_with(b"PK\x03\x04")
        && memchr::memmem::find(&bytes[..bytes.len().min(4096)], b"%PDF-").is_some()
}

pub(crate) struct Drawing {
    pub png: Vec<u8>,
    pub page_count: u32,
    pub warning: Option<String>,
}

/// A document, and its number of pages.
pub(crate) type Opening = (Box<dyn Parsed>, u32);

/// A document that has been parsed. After an error it is of no more use.
#[async_trait::async_trait]
pub(crate) trait Parsed: Send {
    async fn describe(&mut self) -> Result<Overview>;
    async fn extract(&mut self, page: u32) -> Result<Page>;
}

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Overview {
    /// How many pages it has.
    pub page_count: u32,
    /// Whether it has pictures and no text, as a scan without OCR does.
    pub image_only: bool,
    /// Whether it is encrypted, even if the empty password opens it.
    pub encrypted: bool,
    /// Those that it has of `title`, `author`, `subject`, `keywords`, `creator`, `producer`,
    /// `created`, `modified`, `form` and `pdf_version`.
    pub metadata: BTreeMap<String, String>,
    /// Its bookmarks, or of more than 200 the topmost.
    pub outline: Vec<Heading>,
    /// What was left out, or could not be made sure of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Heading {
    pub title: String,
    pub level: u32,
    pub page: Option<u32>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Page {
    pub page: u32,
    #[schemars(with = "String")]
    #[serde(serialize_with = "as_text")]
    pub text: Arc<str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<Problem>,
    /// Those that lead out of the document. They come with the start of the page.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<Link>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Link {
    pub text: String,
    pub url: String,
}

impl Page {
    pub fn link_bytes(&self) -> usize {
        self.links.iter().map(|link| link.text.len() + link.url.len()).sum()
    }
}

fn as_text<S: serde::Serializer>(text: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(text)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Problem {
    ImageOnly,
    MostlyImage,
    UnmappedFonts,
    Damaged,
    XfaForm,
}

impl Problem {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::ImageOnly => "pictures and no text layer; look at it with view_image",
            Self::MostlyImage => "a page-sized picture and few words, and may be a scan",
            Self::UnmappedFonts => {
                "fonts that do not say which characters they show; \u{FFFD} stands for that text"
            }
            Self::XfaForm => "an XFA form, whose fields and values may be missing from this text",
            Self::Damaged => "content that is damaged or over a limit, so text may be missing",
        }
    }
}

/// A place in a document: a page from 1, and a character of its text from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cursor {
    pub page: u32,
    pub character: u32,
}

/// Says which of some pages have each problem.
fn warning(pages: impl IntoIterator<Item = (u32, Problem)>) -> Option<String> {
    const MAX_NAMED: usize = 12;
    let mut by_problem = BTreeMap::<_, Vec<_>>::new();
    pages
        .into_iter()
        .for_each(|(page, problem)| by_problem.entry(problem).or_default().push(page.to_string()));
    let sentences = by_problem.iter().map(|(problem, pages)| match &pages[..] {
        [page] => format!("Page {page} has {}.", problem.meaning()),
        _ if pages.len() > MAX_NAMED => {
            format!("{} pages, from page {}, have {}.", pages.len(), pages[0], problem.meaning())
        }
        _ => format!("Pages {} have {}.", pages.join(", "), problem.meaning()),
    });
    Some(sentences.collect::<Vec<_>>().join(" ")).filter(|text| !text.is_empty())
}

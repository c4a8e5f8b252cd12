//! The text of a PDF's pages, in reading order.
//!
//! lopdf reads the file's objects. From there, `paint` follows a page's operators, `font` says which
//! characters they show, and `layout` finds the words, lines and columns.

mod annotations;
mod font;
mod layers;
mod layout;
mod lexer;
mod marks;
mod matrix;
mod node;
mod overview;
mod page;
mod paint;
mod repair;
mod rules;

use lopdf::{Document, LoadOptions, ObjectId};

pub use self::annotations::Link;
use self::font::Fonts;
use self::layers::Layers;
use self::node::{MAX_STREAM_BYTES, Node};
pub use self::overview::Heading;
pub use self::page::{Page, Problem};

/// Why a file cannot be opened.
#[derive(Debug)]
pub enum Refusal {
    /// It needs a password, or another one.
    Locked,
    /// It is no PDF, or is beyond repair.
    Invalid(String),
}

/// A file's objects, decrypted.
pub struct File(Document);

impl File {
    /// Parses a file. The empty password is always tried.
    pub fn parse(bytes: &[u8], password: Option<String>) -> Result<Self, Refusal> {
        let bytes = &bytes[bytes.windows(5).position(|start| start == b"%PDF-").unwrap_or(0)..];
        let mut document = load(bytes, None)?;
        let mended =
            repair::encryption(bytes, &document).or_else(|| repair::stream_ends(bytes, &document));
        if mended.is_some() || (document.is_encrypted() && password.is_some()) {
            drop(document);
            document = load(mended.as_deref().unwrap_or(bytes), password)?;
        }
        if document.is_encrypted() { Err(why_locked(&document)) } else { Ok(Self(document)) }
    }
}

/// A file that the password does not open is left encrypted, or is refused.
fn load(bytes: &[u8], password: Option<String>) -> Result<Document, Refusal> {
    let options = LoadOptions {
        password,
        max_decompressed_size: Some(MAX_STREAM_BYTES),
        ..LoadOptions::default()
    };
    Document::load_mem_with_options(bytes, options).map_err(|cause| {
        let causes =
            std::iter::successors(Some(&cause as &dyn std::error::Error), |cause| cause.source());
        match cause {
            lopdf::Error::InvalidPassword => Refusal::Locked,
            _ => Refusal::Invalid(causes.last().unwrap_or(&cause).to_string()),
        }
    })
}

fn why_locked(document: &Document) -> Refusal {
    match Node::trailer(document, "Encrypt").get("Filter").name() {
        b"Standard" => Refusal::Locked,
        _ => Refusal::Invalid("it is encrypted in a way that no password opens".to_owned()),
    }
}

/// A file's pages, and the fonts that have been met in them.
pub struct Pdf<'a> {
    document: &'a Document,
    pages: Vec<ObjectId>,
    fonts: Fonts<'a>,
    layers: Layers,
}

impl<'a> Pdf<'a> {
    /// Finds the pages, and extracts none.
    pub fn new(File(document): &'a File) -> Result<Self, Refusal> {
        let mut pages: Vec<_> = document.page_iter().collect();
        if pages.is_empty() {
            // The tree is lost, as in a file that was cut short, but its leaves may be there.
            let is_page = |id: &ObjectId| Node::at(document, *id).get("Type").name() == b"Page";
            pages = document.objects.keys().copied().filter(is_page).collect();
        }
        if pages.is_empty() {
            return Err(Refusal::Invalid("no page can be found in it".to_owned()));
        }
        Ok(Self {
            document,
            pages,
            fonts: Fonts::default(),
            layers: Layers::of(Node::trailer(document, "Root")),
        })
    }

    /// How many pages it has.
    pub fn page_count(&self) -> usize {
        self.pages.len()
    }

    /// Whether the file is encrypted, even if the empty password opens it.
    pub fn is_encrypted(&self) -> bool {
        self.document.was_encrypted()
    }

    /// Its title, author and the like, under names in snake case.
    pub fn metadata(&self) -> Vec<(String, String)> {
        overview::metadata(self.document)
    }

    /// Its bookmarks, in order.
    pub fn outline(&self) -> Vec<Heading> {
        overview::outline(self.document, &self.pages)
    }

    /// Extracts the page at `index`, from 0.
    pub fn page(&mut self, index: usize) -> Option<Page> {
        let node = Node::at(self.document, *self.pages.get(index)?);
        let mut page = page::extract(node, &mut self.fonts, &self.layers);
        page.problem =
            page.problem.or(overview::is_xfa_form(self.document).then_some(Problem::XfaForm));
        Some(page)
    }
}

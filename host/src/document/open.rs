//! Opening a document, and keeping the last few open so that paging parses nothing twice.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use turnbox_core::store::{Hash, hash};
use turnbox_core::workspace::FileKind;
use turnbox_gate::{Error, ErrorCode, Result, clipped, error, fail};

use super::{Drawing, Fitted, Page, Parsed, Parser, Problem, is_pdf};

const MAX_KEPT: usize = 4;
/// Of the files that are kept, besides the latest.
const MAX_KEPT_BYTES: usize = 64 << 20;
const MAX_TEXT_BYTES: usize = 32 << 20;
const MAX_AT_ONCE: usize = 4;

pub(crate) struct Documents {
    parser: Box<dyn Parser>,
    /// How long a call goes on to further pages.
    time_limit: Duration,
    /// The latest first. One that is in use is not here, so a call that is cancelled takes it along.
    kept: Mutex<VecDeque<Kept>>,
    room: Semaphore,
}

#[derive(Default)]
struct Kept {
    /// Only a caller who has the same bytes and password gets it.
    key: (Hash, Option<String>),
    file_bytes: usize,
    page_count: u32,
    parsed: Option<Box<dyn Parsed>>,
    pages: HashMap<u32, Page>,
    text_bytes: usize,
}

/// A document, for the length of one call.
pub(crate) struct Document<'a> {
    documents: &'a Documents,
    name: &'a str,
    bytes: &'a [u8],
    kept: Kept,
    started: Instant,
    _place: Option<SemaphorePermit<'a>>,
}

impl Documents {
    pub fn new(parser: impl Parser + 'static, time_limit: Duration) -> Self {
        let room = Semaphore::new(MAX_AT_ONCE);
        Self { parser: Box::new(parser), time_limit, kept: Mutex::default(), room }
    }

    /// `name` is what to call it in a message.
    pub async fn open<'a>(
        &'a self,
        name: &'a str,
        bytes: &'a [u8],
        password: Option<&str>,
    ) -> Result<Document<'a>> {
        // An office document is a zip, or in its older forms a compound file.
        if !is_pdf(bytes) && !bytes.starts_with(b"PK") && !bytes.starts_with(b"\xD0\xCF\x11\xE0") {
            let why = match FileKind::of(bytes) {
                _ if bytes.is_empty() => "it is empty. Check the file".to_owned(),
                FileKind::Text | FileKind::WideText(_) => {
                    "it is text. Check the file, or read it as text".to_owned()
                }
                kind => format!("it is {kind}. For a picture, use view_image"),
            };
            fail!(InvalidDocument, "{name} is not a PDF or an office document: {why}.");
        }
        let _place = self.room.acquire().await.ok();
        let key = (hash(bytes), password.map(Into::into));
        let kept = {
            let mut all = self.kept.lock();
            all.iter().position(|kept| kept.key == key).and_then(|index| all.remove(index))
        };
        let kept = kept.unwrap_or(Kept { key, file_bytes: bytes.len(), ..Kept::default() });
        let mut document =
            Document { documents: self, name, bytes, kept, started: Instant::now(), _place };
        if document.page_count() == 0 {
            document.kept.parsed = Some(document.parsed().await?);
            // Opening has a limit of its own, and on first use it waits for the reader to compile.
            document.started = Instant::now();
        }
        Ok(document)
    }

    pub async fn markdown(&self, html: &str) -> Result<String> {
        let _place = self.room.acquire().await;
        self.parser.markdown(html).await
    }

    /// Gives a picture as models accept it, and the width and height that it had.
    pub async fn fit_image(&self, name: &str, bytes: &[u8], page: u32) -> Result<Fitted> {
        let _place = self.room.acquire().await;
        self.parser.fit_image(bytes, page).await.map_err(|error| unreadable(name, error))
    }
}

/// A parser gives either a bare cause, or whole sentences that end with the next step.
fn unreadable(name: &str, error: Error) -> Error {
    match (error.code, clipped(&error.message, 500)) {
        (ErrorCode::InvalidDocument, why) if why.ends_with('.') => {
            error!(InvalidDocument, "{name} cannot be read. {why}")
        }
        (ErrorCode::InvalidDocument, why) => {
            error!(InvalidDocument, "{name} cannot be read: {why}. Get another copy of it.")
        }
        _ => error,
    }
}

impl Document<'_> {
    pub fn page_count(&self) -> u32 {
        self.kept.page_count
    }

    /// Whether the call should end, and leave further pages to the next.
    pub fn is_late(&self) -> bool {
        self.started.elapsed() > self.documents.time_limit
    }

    /// Takes the parsed document, which is put back only if it survives its next use.
    async fn parsed(&mut self) -> Result<Box<dyn Parsed>> {
        if let Some(parsed) = self.kept.parsed.take() {
            return Ok(parsed);
        }
        let (name, password) = (self.name, self.kept.key.1.as_deref());
        match self.documents.parser.open(self.bytes, password).await {
            Ok((parsed, page_count)) => {
                self.kept.page_count = page_count;
                Ok(parsed)
            }
            Err(error) if error.code != ErrorCode::PasswordRequired => Err(unreadable(name, error)),
            Err(_) if password.is_some() => {
                fail!(
                    PasswordRequired,
                    "That password does not open {name}. Ask for the right one."
                )
            }
            Err(_) => fail!(PasswordRequired, "{name} is encrypted. Give its `password`."),
        }
    }

    /// With no `width`, the longer side is as long as models take.
    pub async fn draw(&mut self, page: u32, width: Option<u32>) -> Result<Drawing> {
        let (name, password) = (self.name, self.kept.key.1.as_deref().unwrap_or_default());
        if !is_pdf(self.bytes) {
            fail!(
                BadRequest,
                "{name} is no PDF, and only a PDF's page can be drawn. Read it as text."
            );
        }
        self.check_page("page", page)?;
        let drawn = self.documents.parser.draw(self.bytes, password, page, width).await;
        let (png, has_gaps) = drawn.map_err(|error| unreadable(name, error))?;
        let warning = has_gaps
            .then(|| format!("A font or a picture on page {page} of {name} could not be drawn."));
        Ok(Drawing { png, page_count: self.page_count(), warning })
    }

    pub(super) async fn describe(&mut self) -> Result<Option<super::Overview>> {
        let mut parsed = self.parsed().await?;
        let overview = parsed.describe().await.ok();
        self.kept.parsed = overview.is_some().then_some(parsed);
        Ok(overview)
    }

    /// A page that ends the parser is a damaged page, and the next gets a new parser.
    pub async fn page(&mut self, number: u32) -> Result<Page> {
        if let Some(page) = self.kept.pages.get(&number) {
            return Ok(page.clone());
        }
        let mut parsed = self.parsed().await?;
        let extracted = parsed.extract(number).await;
        let kept = &mut self.kept;
        kept.parsed = extracted.is_ok().then_some(parsed);
        let page = match extracted {
            Err(error) if error.code == ErrorCode::InvalidDocument => Page {
                page: number,
                text: Arc::default(),
                problem: Some(Problem::Damaged),
                links: Vec::new(),
            },
            other => other?,
        };
        if kept.text_bytes > MAX_TEXT_BYTES {
            (kept.pages, kept.text_bytes) = Default::default();
        }
        kept.text_bytes += page.text.len() + page.link_bytes();
        kept.pages.insert(number, page.clone());
        Ok(page)
    }

    pub(super) fn check_page(&self, field: &str, page: u32) -> Result<()> {
        let (name, count) = (self.name, self.page_count());
        if !(1..=count).contains(&page) {
            fail!(BadRequest, "`{field}` is {page}, and the pages of {name} are 1 to {count}.");
        }
        Ok(())
    }
}

impl Drop for Document<'_> {
    fn drop(&mut self) {
        if self.page_count() == 0 {
            return;
        }
        let mut all = self.documents.kept.lock();
        all.retain(|other| other.key != self.kept.key);
        all.truncate(MAX_KEPT - 1);
        while all.iter().map(|kept| kept.file_bytes).sum::<usize>() > MAX_KEPT_BYTES {
            all.pop_back();
        }
        all.push_front(std::mem::take(&mut self.kept));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::{Cursor, Opening, Overview};

    /// Notes each parse as 0, and each page as its number. Page 13 ends it. It takes a while to
    /// open a file, as a library does on first use, and notes when it has.
    #[derive(Clone, Default)]
    struct Spy(Arc<Mutex<Vec<u32>>>, Arc<Mutex<Option<Instant>>>);

    #[async_trait::async_trait]
    impl Parser for Spy {
        async fn open(&self, _: &[u8], _: Option<&str>) -> Result<Opening> {
            tokio::time::sleep(Duration::from_millis(1)).await;
            self.0.lock().push(0);
            *self.1.lock() = Some(Instant::now());
            Ok((Box::new(self.clone()), 500))
        }

        async fn markdown(&self, _: &str) -> Result<String> {
            unreachable!()
        }

        async fn draw(&self, _: &[u8], _: &str, _: u32, _: Option<u32>) -> Result<(Vec<u8>, bool)> {
            unreachable!()
        }

        async fn fit_image(&self, _: &[u8], _: u32) -> Result<Fitted> {
            unreachable!()
        }
    }

    #[async_trait::async_trait]
    impl Parsed for Spy {
        async fn describe(&mut self) -> Result<Overview> {
            Ok(Overview::default())
        }

        async fn extract(&mut self, page: u32) -> Result<Page> {
            self.0.lock().push(page);
            let text = Page { page, text: "text".into(), problem: None, links: Vec::new() };
            if page == 13 { Err(error!(InvalidDocument, "")) } else { Ok(text) }
        }
    }

    #[tokio::test]
    async fn nothing_is_parsed_or_extracted_twice_or_unasked() {
        let spy = Spy::default();
        let documents = Documents::new(spy.clone(), Duration::MAX);
        let work = async |bytes: &[u8], password, page, end| {
            let mut document = documents.open("a", bytes, password).await.unwrap();
            document.inspect().await.unwrap();
            document.read(Cursor { page, character: 0 }, Some(end)).await.unwrap();
            std::mem::take(&mut *spy.0.lock())
        };
        assert_eq!(work(b"%PDF-a", None, 4, 6).await, [0, 1, 4, 5, 6]);
        assert_eq!(work(b"%PDF-b", None, 1, 1).await, [0, 1]);
        assert_eq!(work(b"%PDF-a", None, 5, 7).await, [7]);
        assert_eq!(work(b"%PDF-a", Some("other"), 1, 1).await, [0, 1]);
        assert_eq!(work(b"%PDF-a", None, 12, 14).await, [12, 13, 0, 14]);
        assert_eq!(work(b"%PDF-a", None, 13, 13).await, [0; 0]);
    }

    #[tokio::test]
    async fn a_slow_start_takes_nothing_from_the_time_for_pages() {
        let parser = Spy::default();
        let documents = Documents::new(parser.clone(), Duration::MAX);
        let document = documents.open("a", b"%PDF-a", None).await.unwrap();
        assert!(document.started >= parser.1.lock().unwrap());
    }
}

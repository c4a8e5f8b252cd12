//! What a document is, and its text a few pages at a time.

use turnbox_core::text::byte_at;
use turnbox_gate::{Result, fail};

use super::{Cursor, Document, Overview, Page, Problem, warning};

const MAX_PAGES: usize = 12;
const MAX_CHARACTERS: usize = 40_000;
const MAX_HEADINGS: usize = 200;

pub(crate) struct Passage {
    pub pages: Vec<Page>,
    pub next: Option<Cursor>,
}

impl Passage {
    pub fn warning(&self) -> Option<String> {
        warning(self.pages.iter().filter_map(|page| Some((page.page, page.problem?))))
    }
}

impl Document<'_> {
    pub async fn inspect(&mut self) -> Result<Overview> {
        let lost = || Overview {
            warning: Some("Its metadata and outline are damaged.".to_owned()),
            ..Overview::default()
        };
        let mut overview = Overview {
            page_count: self.page_count(),
            ..self.describe().await?.unwrap_or_else(lost)
        };

        let (all, outline) = (overview.outline.len(), &mut overview.outline);
        if all > MAX_HEADINGS {
            let mut levels: Vec<_> = outline.iter().map(|heading| heading.level).collect();
            let too_deep = *levels.select_nth_unstable(MAX_HEADINGS).1;
            outline.retain(|heading| heading.level < too_deep.max(2));
            outline.truncate(MAX_HEADINGS);
            overview.warning =
                Some(format!("The outline has {all} entries, and these are the topmost."));
        }

        for number in 1..=self.page_count() {
            let Page { text, problem, .. } = self.page(number).await?;
            overview.image_only =
                text.is_empty() && (overview.image_only || problem == Some(Problem::ImageOnly));
            if !text.is_empty() {
                break;
            }
            if self.is_late() {
                overview.warning = Some(format!(
                    "Only the first {number} pages were looked at, and they have no text."
                ));
                break;
            }
        }
        Ok(overview)
    }

    /// Whole pages, unless the first alone is too long. An `end` past the last page is the last.
    pub async fn read(&mut self, start: Cursor, end: Option<u32>) -> Result<Passage> {
        self.check_page("start_page", start.page)?;
        if let Some(end) = end.filter(|&end| end < start.page) {
            fail!(BadRequest, "`end_page` is {end}, which is before `start_page`, {}.", start.page);
        }
        let (mut pages, mut room) = (Vec::new(), MAX_CHARACTERS);
        for number in start.page..=end.unwrap_or(u32::MAX).min(self.page_count()) {
            let next = Some(Cursor { page: number, character: 0 });
            if pages.len() == MAX_PAGES || (!pages.is_empty() && self.is_late()) {
                return Ok(Passage { pages, next });
            }
            let page = self.page(number).await?;
            let skipped = if pages.is_empty() { start.character as usize } else { 0 };
            let length = page.text.chars().count();
            let Some(wanted) = length.checked_sub(skipped) else {
                fail!(
                    BadRequest,
                    "`start_character` is {skipped}, and page {number} has {length} characters."
                );
            };
            if wanted > room && !pages.is_empty() {
                return Ok(Passage { pages, next });
            }
            let rest = &page.text[byte_at(&page.text, skipped)..];
            let (text, link_bytes) = (rest[..byte_at(rest, room)].into(), page.link_bytes());
            let links = if skipped == 0 { page.links } else { Vec::new() };
            pages.push(Page { text, links, ..page });
            if wanted > room {
                return Ok(Passage {
                    pages,
                    next: Some(Cursor { page: number, character: (skipped + room) as u32 }),
                });
            }
            room = room.saturating_sub(wanted + link_bytes);
        }
        Ok(Passage { pages, next: None })
    }
}

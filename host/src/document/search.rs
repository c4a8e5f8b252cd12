//! Where some text stands in a document.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Serialize;
use turnbox_core::text::byte_at;
use turnbox_gate::{Result, fail};

use super::fold::Query;
use super::{Cursor, Document, warning};

const MAX_QUERY_CHARACTERS: usize = 500;
const MAX_MATCHES: u32 = 200;
const CONTEXT_BYTES: usize = 80;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Occurrence {
    pub page: u32,
    /// The match, with the text around it.
    pub text: String,
}

#[derive(Default)]
pub(crate) struct Findings {
    pub matches: Vec<Occurrence>,
    pub next: Option<Cursor>,
    /// The pages in which a match could have been missed.
    pub warning: Option<String>,
}

impl Document<'_> {
    pub async fn search(&mut self, query: &str, start: Cursor, limit: u32) -> Result<Findings> {
        if query.trim().is_empty() || query.chars().count() > MAX_QUERY_CHARACTERS {
            fail!(BadRequest, "`query` must have 1 to {MAX_QUERY_CHARACTERS} characters.");
        }
        if !(1..=MAX_MATCHES).contains(&limit) {
            fail!(BadRequest, "`limit` must be from 1 to {MAX_MATCHES}, not {limit}.");
        }
        self.check_page("start_page", start.page)?;
        let (query, mut findings, mut problems) =
            (Query::new(query), Findings::default(), Vec::new());
        'pages: for number in start.page..=self.page_count() {
            if number > start.page && self.is_late() {
                findings.next = Some(Cursor { page: number, character: 0 });
                break;
            }
            let page = self.page(number).await?;
            problems.extend(page.problem.map(|problem| (number, problem)));
            let from = if number == start.page {
                byte_at(&page.text, start.character as usize)
            } else {
                0
            };
            for found in query.find(&page.text).into_iter().filter(|found| found.start >= from) {
                if findings.matches.len() == limit as usize {
                    let is_first = findings.matches.last().is_none_or(|last| last.page != number);
                    let character =
                        if is_first { 0 } else { page.text[..found.start].chars().count() as u32 };
                    findings.next = Some(Cursor { page: number, character });
                    break 'pages;
                }
                findings
                    .matches
                    .push(Occurrence { page: number, text: in_context(&page.text, found) });
            }
        }
        Ok(Findings { warning: warning(problems), ..findings })
    }
}

/// On one line, and cut between words where there are any.
fn in_context(text: &str, Range { start, end }: Range<usize>) -> String {
    let from = text.ceil_char_boundary(start.saturating_sub(CONTEXT_BYTES));
    let to = text.floor_char_boundary(end + CONTEXT_BYTES);
    let space = text[from..start].find(char::is_whitespace).filter(|_| from > 0);
    let from = space.map_or(from, |at| from + at);
    let space = text[end..to].rfind(char::is_whitespace).filter(|_| to < text.len());
    let to = space.map_or(to, |at| end + at);
    text[from..to].split_whitespace().collect::<Vec<_>>().join(" ")
}

//! The tools that read PDFs and office documents.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnbox_gate::{Result, need};

use crate::actions::{Action, Listing, ToolCall};
use crate::document::{Cursor, Findings, Occurrence, Overview, Page};

pub(super) fn all() -> [Action; 3] {
    [
        Action::tool(("workspace_document_inspect", need::ReadFiles),
            "Describes a PDF, Word, PowerPoint, Excel or OpenDocument document: its number of pages, metadata and outline, and whether it is \
             encrypted or is a scan with no text. Call it before reading a long one.",
            inspect,
        ).behind(&["documents.inspect"]),
        Action::tool(("workspace_document_read", need::ReadFiles),
            "Reads a PDF document as text, or a Word, PowerPoint, Excel or OpenDocument one (docx, pptx, xlsx, odt, \
             odp, ods) as Markdown: up to 12 pages, slides or sheets and 40,000 characters at a time. If it is \
             truncated, call it again with `next`. For a scan, use view_image.",
            read,
        ).behind(&["documents.read"]),
        Action::tool(("workspace_document_search", need::ReadFiles),
            "Finds literal text in a PDF, Word, PowerPoint, Excel or OpenDocument document, in any letter case and across line breaks, and gives \
             the pages. If there may be more, call it again with `next`.",
            search,
        ).behind(&["documents.search"]),
    ]
    .map(|tool| tool.listing(Listing::Found).in_order())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Inspect {
    /// Relative to the workspace.
    path: String,
    /// For an encrypted file. The empty password is always tried.
    password: Option<String>,
}

pub(super) async fn bytes(call: &ToolCall<need::ReadFiles>, path: &str) -> Result<Vec<u8>> {
    let path = path.to_owned();
    call.files()?.read(call.permit.clone(), move |reader| reader.bytes(&path)).await
}

async fn inspect(
    call: ToolCall<need::ReadFiles>,
    Inspect { path, password }: Inspect,
) -> Result<Overview> {
    let bytes = bytes(&call, &path).await?;
    call.documents.open(&path, &bytes, password.as_deref()).await?.inspect().await
}

fn cursor(page: Option<u32>, character: Option<u32>) -> Cursor {
    Cursor { page: page.unwrap_or(1), character: character.unwrap_or(0) }
}

fn fields(Cursor { page, character }: Cursor) -> (Option<u32>, Option<u32>) {
    (Some(page), (character > 0).then_some(character))
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Read {
    /// Relative to the workspace.
    path: String,
    /// From 1, which is the default.
    #[serde(skip_serializing_if = "Option::is_none")]
    start_page: Option<u32>,
    /// The last page to read. By default, the last there is.
    #[serde(skip_serializing_if = "Option::is_none")]
    end_page: Option<u32>,
    /// Where to start in the first page's text, from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    start_character: Option<u32>,
    /// For an encrypted file.
    #[serde(skip_serializing_if = "Option::is_none")]
    password: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Text {
    /// A page's `problem` is `image_only`, `mostly_image`, `unmapped_fonts`, `xfa_form` or `damaged`.
    pages: Vec<Page>,
    /// In the whole document.
    page_count: u32,
    /// Whether there is a `next`.
    truncated: bool,
    /// The input that goes on from here.
    next: Option<Read>,
    /// What the pages' problems mean.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

async fn read(call: ToolCall<need::ReadFiles>, input: Read) -> Result<Text> {
    let bytes = bytes(&call, &input.path).await?;
    let mut document = call.documents.open(&input.path, &bytes, input.password.as_deref()).await?;
    let passage =
        document.read(cursor(input.start_page, input.start_character), input.end_page).await?;
    let next = passage.next.map(fields).map(|(start_page, start_character)| Read {
        start_page,
        start_character,
        ..input.clone()
    });
    let (warning, page_count) = (passage.warning(), document.page_count());
    Ok(Text { pages: passage.pages, page_count, truncated: next.is_some(), next, warning })
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    /// Relative to the workspace.
    path: String,
    /// Up to 500 characters.
    query: String,
    /// From 1, which is the default.
    #[serde(skip_serializing_if = "Option::is_none")]
    start_page: Option<u32>,
    /// Where to start in the first page's text, from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    start_character: Option<u32>,
    /// The most matches to give: 20 by default, and 200 at most.
    #[serde(skip_serializing_if = "Option::is_none")]
    limit: Option<u32>,
    /// For an encrypted file.
    #[serde(skip_serializing_if = "Option::is_none")]
    password: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Matches {
    matches: Vec<Occurrence>,
    /// The input that goes on from here.
    next: Option<Search>,
    /// The pages in which a match could have been missed.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

async fn search(call: ToolCall<need::ReadFiles>, input: Search) -> Result<Matches> {
    let bytes = bytes(&call, &input.path).await?;
    let mut document = call.documents.open(&input.path, &bytes, input.password.as_deref()).await?;
    let start = cursor(input.start_page, input.start_character);
    let Findings { matches, next, warning } =
        document.search(&input.query, start, input.limit.unwrap_or(20)).await?;
    let next = next.map(fields).map(|(start_page, start_character)| Search {
        start_page,
        start_character,
        ..input.clone()
    });
    Ok(Matches { matches, next, warning })
}

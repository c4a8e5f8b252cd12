//! The tools that list, read and search.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnbox_core::workspace::{Info, Label, Page, Query, Reader, Slice, Window};
use turnbox_gate::{Result, fail};

use super::chosen;

const MAX_PAGE: u32 = 1000;
const MAX_SEARCH_OFFSET: u32 = 100_000;
const MAX_READ_BYTES: usize = 64 << 10;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct List {
    /// The folder; the workspace's root by default.
    path: Option<String>,
    /// How many entries to pass over.
    offset: Option<u32>,
    /// The most entries to give: 200 by default, 1,000 at most.
    limit: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Listing {
    entries: Vec<Info>,
    /// The `offset` of the next page, if there is one.
    next_offset: Option<usize>,
}

pub(super) fn list(reader: &Reader<'_>, input: List) -> Result<Listing> {
    let offset = input.offset.unwrap_or(0) as usize;
    let limit = chosen("limit", input.limit, 200, MAX_PAGE)? as usize;
    let (entries, total) = reader.list(&input.path.unwrap_or_default(), offset, limit)?;
    Ok(Listing { entries, next_offset: Some(offset + limit).filter(|&next| next < total) })
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Read {
    /// Relative to the workspace.
    path: String,
    /// The first line to give, from 1.
    start_line: Option<u64>,
    /// How many characters of that line to pass over: a result's `next_start_character`.
    start_character: Option<u64>,
    /// The most lines to give: 2,000 by default.
    max_lines: Option<u64>,
    /// If not UTF-8: a label such as `windows-1252`.
    encoding: Option<String>,
}

pub(super) fn read(reader: &Reader<'_>, input: Read) -> Result<Slice> {
    // The largest integer that JSON carries exactly.
    const ANY: u64 = (1 << 53) - 1;
    let window = Window {
        start_line: chosen("start_line", input.start_line, 1, ANY)?,
        start_character: input.start_character.unwrap_or(0),
        max_lines: chosen("max_lines", input.max_lines, 2000, ANY)?,
        max_bytes: MAX_READ_BYTES,
    };
    reader.slice(&input.path, window, &Label(input.encoding))
}

/// Declares the input of a search tool: its own field for what to find, and those that both have.
macro_rules! search_input {
    ($name:ident, $(#[$about:meta])* $text:ident, is_regex: $is_regex:literal, $function:ident) => {
        #[derive(Clone, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub(super) struct $name {
            $(#[$about])*
            $text: String,
            /// The file or folder to search; the whole workspace by default.
            path: Option<String>,
            /// Search only the files that match, such as `*.rs`; or, after a `!`, that do not.
            glob: Option<String>,
            /// How many matches to pass over.
            offset: Option<u32>,
            /// The most matches to give: 100 by default, 1,000 at most.
            limit: Option<u32>,
            /// If not UTF-8: a label such as `windows-1252`.
            encoding: Option<String>,
        }

        pub(super) fn $function(reader: &Reader<'_>, input: $name) -> Result<Page> {
            let query = Query {
                pattern: input.$text,
                path: input.path.unwrap_or_default(),
                include: input.glob.into_iter().filter(|glob| !glob.is_empty()).collect(),
                is_regex: $is_regex,
                is_case_sensitive: $is_regex,
                encoding: Label(input.encoding),
            };
            page(reader, &query, input.offset.unwrap_or(0), input.limit)
        }
    };
}

search_input!(
    Search,
    /// The text to find.
    query,
    is_regex: false,
    search
);
search_input!(
    SearchFiles,
    /// A regular expression, as ripgrep takes it. Start it with `(?i)` to ignore case.
    pattern,
    is_regex: true,
    search_files
);

fn page(reader: &Reader<'_>, query: &Query, offset: u32, limit: Option<u32>) -> Result<Page> {
    if offset > MAX_SEARCH_OFFSET {
        fail!(
            BadRequest,
            "`offset` can be {MAX_SEARCH_OFFSET} at most. Narrow the search with `path` or `glob`."
        );
    }
    let end = offset + chosen("limit", limit, 100, MAX_PAGE)?;
    reader.search_page(query, offset as usize..end as usize)
}

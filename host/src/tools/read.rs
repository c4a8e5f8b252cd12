//! The tools that list, read and search.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnbox_core::workspace::{Extent, Info, Label, Page, Paths, Query, Reader, Slice, Window};
use turnbox_gate::{Result, fail, need};

use super::chosen;
use super::outline::read_symbol;
use crate::actions::ToolCall;

const MAX_PAGE: u32 = 1000;
const MAX_SEARCH_OFFSET: u32 = 100_000;
const MAX_CONTEXT: usize = 50;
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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Read {
    /// Relative to the workspace.
    path: String,
    /// Give only this function, class or the like, such as `Parser.parse`.
    symbol: Option<String>,
    /// The first line to give, from 1.
    start_line: Option<u64>,
    /// How many characters of that line to pass over: a result's `next_start_character`.
    start_character: Option<u64>,
    /// The most lines to give: 2,000 by default.
    max_lines: Option<u64>,
    /// Put each line's number and a tab before it.
    line_numbers: Option<bool>,
    /// If not UTF-8: a label such as `windows-1252`.
    encoding: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Lines {
    #[serde(flatten)]
    slice: Slice,
    /// Where the symbol starts. `truncated` then says whether the symbol goes on.
    #[serde(skip_serializing_if = "Option::is_none")]
    start_line: Option<u64>,
}

pub(super) async fn read(call: ToolCall<need::ReadFiles>, input: Read) -> Result<Lines> {
    // The largest integer that JSON carries exactly.
    const ANY: u64 = (1 << 53) - 1;
    let window = Window {
        start_line: chosen("start_line", input.start_line, 1, ANY)?,
        start_character: input.start_character.unwrap_or(0),
        max_lines: chosen("max_lines", input.max_lines, 2000, ANY)?,
        max_bytes: MAX_READ_BYTES,
    };
    let (path, label) = (input.path, Label(input.encoding));
    let (mut slice, start_line) = match input.symbol.filter(|name| !name.is_empty()) {
        Some(_) if (window.start_line, window.start_character) != (1, 0) => {
            fail!(BadRequest, "Give `symbol` or a place to start at, and not both.")
        }
        Some(name) => read_symbol(&call, (path, label), &name, window)
            .await
            .map(|(slice, line)| (slice, Some(line)))?,
        None => (
            call.files()?
                .read(call.permit.clone(), move |it| it.slice(&path, window, &label))
                .await?,
            None,
        ),
    };
    if input.line_numbers == Some(true) {
        let lines = slice.text.split_inclusive('\n').zip(start_line.unwrap_or(window.start_line)..);
        slice.text = lines.map(|(line, number)| format!("{number}\t{line}")).collect();
    }
    Ok(Lines { slice, start_line })
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Glob {
    /// Such as `**/*.rs` or `src/*.{ts,tsx}`. With a `/` last it finds folders.
    pattern: String,
    /// The folder to start from; the workspace's root by default.
    path: Option<String>,
    /// Look in the folders that .gitignore names too.
    ignored: Option<bool>,
    /// How many paths to pass over.
    offset: Option<u32>,
    /// The most paths to give: 200 by default, 1,000 at most.
    limit: Option<u32>,
}

pub(super) fn glob(reader: &Reader<'_>, input: Glob) -> Result<Paths> {
    let offset = input.offset.unwrap_or(0) as usize;
    let range = offset..offset + chosen("limit", input.limit, 200, MAX_PAGE)? as usize;
    reader.glob_page(&input.pattern, input.path.as_deref(), input.ignored != Some(true), range)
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
            /// How many lines to give before and after each match, up to 50.
            context: Option<u32>,
            /// Give only the paths of the files that match.
            files_only: Option<bool>,
            /// Let a match span lines.
            multiline: Option<bool>,
            /// Search the folders that .gitignore names too.
            ignored: Option<bool>,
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
            let extent = Extent {
                context: input.context.filter(|_| input.files_only != Some(true)).unwrap_or(0) as usize,
                is_files_only: input.files_only == Some(true),
                is_multiline: input.multiline == Some(true),
                skips_ignored: input.ignored != Some(true),
            };
            page(reader, &query, extent, input.offset.unwrap_or(0), input.limit)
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

fn page(
    reader: &Reader<'_>,
    query: &Query,
    extent: Extent,
    offset: u32,
    limit: Option<u32>,
) -> Result<Page> {
    if extent.context > MAX_CONTEXT {
        fail!(BadRequest, "`context` can be {MAX_CONTEXT} at most. For more, read the file.");
    }
    // Every match before the page is held too.
    if offset as usize * (extent.context + 1) > MAX_SEARCH_OFFSET as usize {
        fail!(
            BadRequest,
            "`offset` can be {MAX_SEARCH_OFFSET} at most, and less with `context`. Narrow the search with `path` or `glob`."
        );
    }
    let end = offset + chosen("limit", limit, 100, MAX_PAGE)?;
    reader.search_page(query, extent, offset as usize..end as usize)
}

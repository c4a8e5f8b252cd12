//! The tools that know a file's symbols.

use std::time::Instant;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnbox_core::workspace::{
    Content, Form, InfoKind, Label, Reader, Sight, Slice, Syntax, Window,
};
use turnbox_gate::{ErrorCode, Result, fail, need, size};

use crate::actions::ToolCall;
use crate::document::{Outline, Symbol};

/// Of a page's JSON. Over MCP it is sent twice, and must then fit in one message.
const PAGE_BYTES: usize = 14_000;
const PAGE_FILES: usize = 100;
const MAX_READ_BYTES: usize = 8 << 20;
const MAX_FILE_BYTES: u64 = 4 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Input {
    /// A file or a folder; the workspace's root by default.
    path: Option<String>,
    /// How many of a folder's files, or of a file's symbols, to pass over.
    offset: Option<u32>,
    /// If not UTF-8: a label such as `windows-1252`.
    encoding: Option<String>,
}

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Outlines {
    /// In order of path.
    files: Vec<File>,
    /// The folders and links that were not looked in. To look in one, pass it as `path`.
    skipped: Vec<String>,
    /// The `offset` of the next page, if there is one.
    next_offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct File {
    path: String,
    /// In order, without what is declared inside functions.
    symbols: Vec<Symbol>,
    /// Why symbols may be missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

struct Source {
    path: String,
    syntax: Syntax,
    text: String,
    sha256: String,
}

fn source(reader: &Reader<'_>, path: &str, label: &Label) -> Result<Source> {
    if reader.info(path)?.is_some_and(|info| info.size > MAX_FILE_BYTES) {
        fail!(TooLarge, "{path} is over {}. Search it, or read it by lines.", size(MAX_FILE_BYTES));
    }
    let file = reader.file(path, Form::Text, label)?;
    let Some(syntax) = Syntax::of(path).filter(|it| it.is_code()) else {
        fail!(
            BadRequest,
            "{path} is not named as Rust, Python, JavaScript, TypeScript, Go, Java or C, so its symbols are not known. Search it, or read it by lines."
        );
    };
    let text = if let Content::Text(text) = file.content { text } else { String::new() };
    Ok(Source { path: file.path, syntax, text, sha256: file.revision })
}

enum Found {
    File(Source),
    /// Some of its files, what was skipped, and whether there are more.
    Folder(Vec<(String, Result<Source>)>, Vec<String>, bool),
}

fn find(reader: &Reader<'_>, path: &str, offset: usize, label: &Label) -> Result<Found> {
    label.codec()?;
    if reader.info(path)?.is_none_or(|info| info.kind == InfoKind::File) {
        return source(reader, path, label).map(Found::File);
    }
    let all = reader.glob_page("**/*", Some(path), true, 0..usize::MAX)?;
    let is_code = |path: &String| Syntax::of(path).is_some_and(Syntax::is_code);
    let (mut paths, mut files, mut bytes) =
        (all.paths.into_iter().filter(is_code).skip(offset), Vec::new(), 0);
    while files.len() < PAGE_FILES
        && bytes < MAX_READ_BYTES
        && let Some(path) = paths.next()
    {
        let read = match reader.sight(&path, b"") {
            Sight::Named => {
                Err(ErrorCode::PermissionDenied.because("It is protected. Name it as `path`."))
            }
            _ => source(reader, &path, label),
        };
        bytes += read.as_ref().map_or(0, |it| it.text.len());
        files.push((path, read));
    }
    Ok(Found::Folder(files, all.skipped, paths.next().is_some()))
}

fn json_bytes(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

/// How many of them fit on a page. One always does.
fn fitting(symbols: &[Symbol]) -> usize {
    let mut total = 0;
    let fits = |symbol: &&Symbol| {
        total += json_bytes(symbol);
        total <= PAGE_BYTES
    };
    symbols.iter().take_while(fits).count().max(1)
}

pub(super) async fn outline(call: ToolCall<need::ReadFiles>, input: Input) -> Result<Outlines> {
    let (path, label) = (input.path.unwrap_or_default(), Label(input.encoding));
    let offset = input.offset.unwrap_or(0) as usize;
    let found = call.files()?.read(call.permit.clone(), move |it| find(it, &path, offset, &label));
    let outline_of = async |it: Source| call.sources.outline(&it.path, it.syntax, &it.text).await;
    let (sources, skipped, has_more) = match found.await? {
        Found::Folder(sources, skipped, has_more) => (sources, skipped, has_more),
        Found::File(source) => {
            let path = source.path.clone();
            let Outline { symbols, warning } = outline_of(source).await?;
            let mut symbols: Vec<_> = symbols.into_iter().skip(offset).collect();
            let count = fitting(&symbols);
            let next_offset = (count < symbols.len()).then_some(offset + count);
            symbols.truncate(count);
            return Ok(Outlines {
                files: vec![File { path, symbols, warning }],
                next_offset,
                ..Outlines::default()
            });
        }
    };
    let (mut files, mut bytes, found) = (Vec::new(), 0, sources.len());
    let deadline = Instant::now() + call.limits.document_timeout;
    for (path, source) in sources {
        let outlined = async { outline_of(source?).await }.await;
        let Outline { mut symbols, mut warning } = outlined
            .unwrap_or_else(|error| Outline { symbols: Vec::new(), warning: Some(error.message) });
        if fitting(&symbols) < symbols.len() {
            warning =
                Some(format!("It has {} symbols. For them all, name it as `path`.", symbols.len()));
            symbols.truncate(fitting(&symbols));
        }
        let file = File { path, symbols, warning };
        bytes += json_bytes(&file);
        if !files.is_empty() && (bytes > PAGE_BYTES || Instant::now() > deadline) {
            break;
        }
        files.push(file);
    }
    let next_offset = (has_more || files.len() < found).then_some(offset + files.len());
    Ok(Outlines { files, skipped, next_offset })
}

/// Gives as much of a symbol as `window` has room for, and the line that it starts at.
pub(super) async fn read_symbol(
    call: &ToolCall<need::ReadFiles>,
    (path, label): (String, Label),
    symbol: &str,
    window: Window,
) -> Result<(Slice, u64)> {
    let read = call.files()?.read(call.permit.clone(), move |it| source(it, &path, &label));
    let Source { path, syntax, text, sha256 } = read.await?;
    let (first, last) =
        call.sources.outline(&path, syntax, &text).await?.lines_of(&path, symbol)?;
    let max_lines = window.max_lines.min(last + 1 - first);
    let mut slice = Slice::of(&text, Window { start_line: first, max_lines, ..window }, sha256);
    slice.next_start_line.take_if(|next| *next > last);
    slice.truncated = slice.next_start_line.is_some();
    Ok((slice, first))
}

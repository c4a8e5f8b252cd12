//! Source code: what a file declares, and whether it parses.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use turnbox_core::workspace::Syntax;
use turnbox_gate::{ErrorCode, Result, clipped, error, fail};

const MAX_AT_ONCE: usize = 4;

/// What parses source and settings, somewhere that a bad file can do no harm.
#[async_trait::async_trait]
pub(crate) trait SourceParser: Send + Sync {
    async fn outline(&self, syntax: Syntax, text: &str) -> Result<(Vec<Symbol>, Option<Fault>)>;
    /// Says what the first syntax error is, and where. It takes anything but JSON.
    async fn fault(&self, syntax: Syntax, text: &str) -> Result<Option<String>>;
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Symbol {
    /// After the names of what it is in, as in `Parser.parse`.
    pub name: String,
    /// Such as `function`, `method`, `class`, `struct`, `type` or `variable`.
    pub kind: String,
    /// That of its comments and attributes.
    pub start_line: u64,
    pub end_line: u64,
    /// How it starts, on one line.
    pub signature: String,
}

#[derive(Deserialize)]
pub(crate) struct Fault {
    line: u64,
    column: u64,
    why: String,
}

impl Fault {
    pub fn told(&self, syntax: Syntax) -> String {
        let Self { line, column, why } = self;
        format!("The {syntax} is wrong at line {line}, column {column}: {}.", clipped(why, 300))
    }
}

pub(crate) struct Outline {
    pub symbols: Vec<Symbol>,
    pub warning: Option<String>,
}

pub(crate) struct Sources {
    parser: Box<dyn SourceParser>,
    room: Semaphore,
}

impl Sources {
    pub fn new(parser: impl SourceParser + 'static) -> Self {
        Self { parser: Box::new(parser), room: Semaphore::new(MAX_AT_ONCE) }
    }

    pub async fn outline(&self, path: &str, syntax: Syntax, text: &str) -> Result<Outline> {
        let _place = self.room.acquire().await;
        let (symbols, fault) =
            self.parser.outline(syntax, text).await.map_err(|it| match it.code {
                ErrorCode::InvalidDocument => {
                    error!(
                        InvalidDocument,
                        "{path} has no outline: {}. Search it, or read it by lines.", it.message
                    )
                }
                _ => it,
            })?;
        let warning = fault
            .map(|it| format!("Line {} is not understood, so symbols may be missing.", it.line));
        Ok(Outline { symbols, warning })
    }

    pub(super) async fn fault(&self, syntax: Syntax, text: &str) -> Result<Option<String>> {
        let _place = self.room.acquire().await;
        self.parser.fault(syntax, text).await
    }
}

impl Outline {
    /// The first and last line of the symbol whose name is `wanted`, or ends with it.
    pub fn lines_of(&self, path: &str, wanted: &str) -> Result<(u64, u64)> {
        let wanted = wanted.trim().trim_end_matches("()").replace("::", ".");
        let ending = format!(".{wanted}");
        // A type comes before its `impl` blocks, and a function before its prototype.
        let rank = |it: &Symbol| (it.name != wanted, matches!(&*it.kind, "impl" | "prototype"));
        let is_match = |it: &&Symbol| it.name == wanted || it.name.ends_with(&ending);
        let best = self.symbols.iter().filter(is_match).map(rank).min();
        let found: Vec<_> =
            self.symbols.iter().filter(is_match).filter(|it| Some(rank(it)) == best).collect();
        let (Some(first), Some(last)) = (found.first(), found.last()) else {
            let names = self
                .symbols
                .iter()
                .flat_map(|it| [&*it.name, it.name.rsplit('.').next().unwrap_or_default()]);
            let advice = turnbox_core::text::did_you_mean(&wanted, names);
            let warning = self.warning.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
            fail!(
                NotFound,
                "{path} has no symbol `{}`.{advice}{warning} workspace_outline lists them.",
                clipped(&wanted, 200)
            );
        };
        // Overloads, or a getter and its setter, are given together if nothing stands between them.
        let lines = first.start_line..=last.end_line;
        let is_part = |it: &Symbol| {
            it.name == first.name
                || it.name.strip_prefix(&first.name).is_some_and(|rest| rest.starts_with('.'))
        };
        let between = self
            .symbols
            .iter()
            .filter(|it| it.start_line > first.end_line && it.start_line <= last.start_line);
        if found.iter().all(|it| it.name == first.name) && between.into_iter().all(is_part) {
            return Ok(lines.into_inner());
        }
        let each = found
            .iter()
            .take(20)
            .map(|it| format!("{} (lines {}-{})", it.name, it.start_line, it.end_line));
        fail!(
            Conflict,
            "{path} has {} symbols of that name: {}. Give a whole name, or read by `start_line` and `max_lines`.",
            found.len(),
            each.collect::<Vec<_>>().join(", ")
        )
    }
}

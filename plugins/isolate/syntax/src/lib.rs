//! Turns a script, as an agent wrote it, into one JavaScript function.
//!
//! The source is parsed but never printed back. It is patched instead, so that everything
//! untouched stays byte for byte, and each position in the output maps to one in the input.
//!
//! The output calls a few functions of the global `$turnbox`, which the isolate provides.

mod absent;
mod calls;
mod edits;
mod fence;
mod imports;
mod lowering;
mod module;
mod position;
mod result;
#[cfg(test)]
mod tests;
mod typescript;

use oxc_allocator::Allocator;
use oxc_ast::ast::Program;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::SourceType;

pub use crate::calls::Call;
use crate::edits::{Edits, SourceMap};
pub use crate::imports::Import;
pub use crate::module::Module;
pub use crate::position::Position;
use crate::typescript::Dialect;

/// A script that is ready to evaluate.
#[derive(Debug)]
pub struct Script<'s> {
    /// An expression for the script as an async function. If any import has a local name, it is
    /// for a function that takes their values, in order, and gives that one.
    pub code: String,
    /// Every static import, from wherever it stood.
    pub imports: Vec<Import>,
    /// Its functions, if it does nothing but declare them.
    pub uncalled: Vec<String>,
    /// Whether it may read `RegExp.$1` or its like.
    pub uses_regexp_statics: bool,
    source: &'s str,
    map: SourceMap,
}

/// Source that is neither JavaScript nor TypeScript.
#[derive(Debug)]
pub struct SyntaxError {
    /// What the parser expected.
    pub message: String,
    /// Where, as a byte offset in the source.
    pub offset: usize,
}

impl<'s> Script<'s> {
    /// Parses and rewrites `source`.
    pub fn new(source: &'s str) -> Result<Self, SyntaxError> {
        let text = fence::unwrap(source);
        let allocator = Allocator::default();
        let (program, mut edits) = parse_either(&allocator, &text)?;
        let found = imports::hoist(&program, &mut edits)?;
        absent::guard(&program, &mut edits);
        let uncalled = result::provide(&program, found.default_export, &mut edits);
        let is_static = |rest: &str| {
            ["[", ".$", ".input", ".l", ".right"].iter().any(|it| rest.starts_with(it))
        };
        let uses_regexp_statics = source.split("RegExp").skip(1).any(is_static);

        let locals: Vec<_> = found.imports.iter().filter_map(|i| i.local.as_deref()).collect();
        let scope =
            if locals.is_empty() { String::new() } else { format!("({})=>", locals.join(",")) };
        let (mut code, map) = edits.apply(scope + "(async function(){");
        code.push_str("\n})");
        Ok(Self { code, imports: found.imports, uncalled, uses_regexp_statics, source, map })
    }

    /// Maps a line and column that QuickJS reports in [`Self::code`] to an offset in the source.
    pub fn source_offset(&self, line: u32, column: u32) -> usize {
        let offset = position::quickjs_offset(&self.code, line, column);
        self.map.source_offset(offset).min(self.source.len())
    }

    /// For each of these offsets in the source, the calls that QuickJS could mean by it,
    /// innermost first. This parses the source again, which only a failed run pays for.
    pub fn calls_at(&self, offsets: &[usize]) -> Vec<Vec<Call<'s>>> {
        let text = fence::unwrap(self.source);
        let allocator = Allocator::default();
        let Ok((program, _)) = parse_either(&allocator, &text) else { return Vec::new() };
        offsets.iter().map(|&offset| calls::reported_at(&program, self.source, offset)).collect()
    }
}

/// Parses `text` in the language it is written in, with the edits that erase any TypeScript.
///
/// TypeScript goes first because `new Set<string>(names)` is valid JavaScript too.
fn parse_either<'a>(
    allocator: &'a Allocator,
    text: &'a str,
) -> Result<(Program<'a>, Edits<'a>), SyntaxError> {
    let javascript = || Some((parse(allocator, text, SourceType::mjs()).ok()?, Edits::new(text)));
    match parse(allocator, text, SourceType::ts().with_module(true)) {
        Ok(program) => {
            let mut edits = Edits::new(text);
            Ok(match typescript::erase(&program, &mut edits) {
                Dialect::Clear => (program, edits),
                Dialect::MaybeComparisons => javascript().unwrap_or((program, edits)),
            })
        }
        Err(error) => javascript().ok_or(error),
    }
}

fn parse<'a>(
    allocator: &'a Allocator,
    text: &'a str,
    language: SourceType,
) -> Result<Program<'a>, SyntaxError> {
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let parsed = Parser::new(allocator, text, language).with_options(options).parse();
    let Some(problem) = parsed.diagnostics.first() else {
        return Ok(parsed.program);
    };
    let label = problem.labels.iter().find(|label| label.primary()).or(problem.labels.first());
    let message = match &problem.help {
        Some(help) => format!("{}. {help}", problem.message.trim_end_matches('.')),
        None => problem.message.to_string(),
    };
    Err(SyntaxError { message, offset: label.map_or(0, |label| label.offset() as usize) })
}

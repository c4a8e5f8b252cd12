//! The first syntax error in a file.

use library_kit::Result;
use oxc_allocator::Allocator;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::SourceType;
use serde::Serialize;
use tree_sitter::{Node, Tree};

use crate::language::Language;

#[derive(Serialize)]
pub struct Fault {
    line: usize,
    column: usize,
    why: String,
}

impl Fault {
    fn at(text: &str, offset: usize, why: String) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let start = before.rsplit('\n').next().unwrap_or_default();
        Self { line: 1 + before.matches('\n').count(), column: 1 + start.chars().count(), why }
    }
}

/// tree-sitter's grammars accept most wrong indentation in Python, and refuse some good Rust and TypeScript. So
/// those languages go to parsers that are exact, and say more of what is wrong.
pub fn first((language, text): (Language, &str)) -> Result<Option<Fault>> {
    Ok(match language {
        Language::C | Language::Go | Language::Java => {
            in_tree(&language.parse(text)?, text).map(|fault| Fault {
                why: fault.why + ", unless it is a rare form that turnbox does not know",
                ..fault
            })
        }
        Language::Rust => syn::parse_file(text).err().map(|fault| {
            let (start, why) = (fault.span().start(), fault.to_string());
            let is_unbalanced = why.contains("token stream") || why == "lex error";
            let why = if is_unbalanced {
                "a bracket, a quote or a comment there is not matched".to_owned()
            } else {
                why
            };
            Fault { line: start.line, column: start.column + 1, why }
        }),
        Language::Python => ruff_python_parser::parse_module(text).err().map(|fault| {
            Fault::at(text, fault.location.start().to_usize(), fault.error.to_string())
        }),
        Language::JavaScript => in_script(text, SourceType::unambiguous().with_jsx(true)),
        Language::Tsx => in_script(text, SourceType::tsx()),
        Language::TypeScript => in_script(text, SourceType::ts())
            .filter(|_| in_script(text, SourceType::d_ts()).is_some()),
    })
}

fn in_script(text: &str, kind: SourceType) -> Option<Fault> {
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let allocator = Allocator::default();
    let parsed = Parser::new(&allocator, text, kind).with_options(options).parse();
    let problem = parsed.diagnostics.first()?;
    let label = problem.labels.iter().find(|it| it.primary()).or(problem.labels.first());
    let why = problem.message.trim_end_matches('.').to_owned();
    Some(Fault::at(text, label.map_or(0, |it| it.offset() as usize), why))
}

pub fn in_tree(tree: &Tree, text: &str) -> Option<Fault> {
    let mut node = Some(tree.root_node()).filter(Node::has_error)?;
    while let Some(inner) = node.children(&mut node.walk()).find(Node::has_error) {
        node = inner;
    }
    let [first, last] = [node.start_position(), node.end_position()].map(|it| it.row + 1);
    let why = match node.is_missing() {
        true if node.is_named() => format!("something is missing, such as: {}", node.kind()),
        true => format!("`{}` is missing", node.kind()),
        false if last > first => {
            format!("something from there to line {last} is out of place or not closed")
        }
        false => "something there is out of place".to_owned(),
    };
    Some(Fault::at(text, node.start_byte(), why))
}

//! A file that a script imports. Unlike a script, it keeps its own imports and exports.

use std::collections::HashSet;

use oxc_allocator::Allocator;
use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, SourceType, Span};

use crate::edits::{Edits, SourceMap};
use crate::{SyntaxError, parse, position, typescript};

/// A module that is ready to evaluate.
#[derive(Debug)]
pub struct Module {
    /// An ES module, or for CommonJS an expression for its function.
    pub code: String,
    /// Whether it has neither `import` nor `export`.
    pub is_common_js: bool,
    map: SourceMap,
}

impl Module {
    /// Its `name` says whether it is TypeScript.
    pub fn new(name: &str, source: &str) -> Result<Self, SyntaxError> {
        let (allocator, mut edits) = (Allocator::default(), Edits::new(source));
        let ending = name.rsplit('.').next().unwrap_or_default();
        let is_typescript = matches!(ending, "ts" | "mts" | "cts");
        let language = if is_typescript { SourceType::ts() } else { SourceType::mjs() };
        let language = if ending.starts_with('m') {
            language.with_module(true)
        } else {
            language.with_unambiguous(true)
        };
        let program = parse(&allocator, source, language)?;
        if is_typescript {
            typescript::erase(&program, &mut edits);
            remove_type_imports(&program, &mut edits);
        }
        if source.contains(NODE_ENV) {
            Production(&mut edits).visit_program(&program);
        }
        let is_common_js = !program.source_type.is_module();
        if !is_common_js {
            let (code, map) = edits.apply(String::new());
            return Ok(Self { code, is_common_js, map });
        }
        program.hashbang.iter().for_each(|line| edits.remove(line.span));
        let (code, map) = edits.apply("(function(exports,require,module){".to_owned());
        Ok(Self { code: code + "\n})", is_common_js, map })
    }

    /// Maps a line and column that QuickJS reports in [`Self::code`] to an offset in the source.
    pub fn source_offset(&self, line: u32, column: u32) -> usize {
        self.map.source_offset(position::quickjs_offset(&self.code, line, column))
    }
}

const NODE_ENV: &str = "process.env.NODE_ENV";

/// Packages for browsers count on a bundler to fill in [`NODE_ENV`].
struct Production<'e, 's>(&'e mut Edits<'s>);

impl<'a> Visit<'a> for Production<'_, '_> {
    fn visit_expression(&mut self, expression: &Expression<'a>) {
        match expression.span().source_text(self.0.source()) {
            NODE_ENV => self.0.replace(expression.span(), "\"production\""),
            _ => walk::walk_expression(self, expression),
        }
    }
}

/// The names that are used as values.
#[derive(Default)]
struct Values<'a>(HashSet<&'a str>);

impl<'a> Visit<'a> for Values<'a> {
    fn visit_identifier_reference(&mut self, reference: &IdentifierReference<'a>) {
        self.0.insert(reference.name.as_str());
    }

    fn visit_declaration(&mut self, declaration: &Declaration<'a>) {
        if !declaration.is_type() {
            walk::walk_declaration(self, declaration);
        }
    }

    fn visit_export_named_declaration(&mut self, export: &ExportNamedDeclaration<'a>) {
        let values = export.specifiers.iter().filter(|it| it.export_kind.is_value());
        self.0.extend(
            values.filter(|_| export.export_kind.is_value()).map(|it| it.local.name().as_str()),
        );
    }

    fn visit_ts_type(&mut self, _: &TSType<'a>) {}

    fn visit_ts_class_implements(&mut self, _: &TSClassImplements<'a>) {}
}

/// As TypeScript does, it takes an import that is never used as a value for a type.
fn remove_type_imports(program: &Program<'_>, edits: &mut Edits<'_>) {
    let mut values = Values::default();
    values.visit_program(program);
    let declared = program.body.iter().filter_map(|statement| match statement {
        Statement::ExportDeclaration(export) => Some(&export.declaration),
        other => other.as_declaration(),
    });
    let (types, others): (Vec<_>, Vec<_>) = declared.partition(|declaration| declaration.is_type());
    let has = |all: &[&Declaration<'_>], name: &str| {
        all.iter().any(|it| it.id().is_some_and(|id| id.name == name))
    };
    let is_type =
        |name: &str| has(&types, name) && !has(&others, name) && !is_variable(&others, name);

    for statement in &program.body {
        let (is_all, unwanted): (_, Vec<_>) = match statement {
            Statement::ImportDeclaration(import) => {
                let all = import.specifiers.iter().flatten();
                let unused = all.clone().filter(|item| match item {
                    ImportDeclarationSpecifier::ImportSpecifier(named)
                        if named.import_kind.is_type() =>
                    {
                        true
                    }
                    _ => !values.0.contains(item.local().name.as_str()),
                });
                let count = unused.clone().count();
                // An unused default or namespace import can stay: it is a value in any case.
                let named = unused
                    .filter(|it| matches!(it, ImportDeclarationSpecifier::ImportSpecifier(_)));
                (
                    import.import_kind.is_type() || (count > 0 && count == all.count()),
                    named.map(GetSpan::span).collect(),
                )
            }
            Statement::ExportNamedDeclaration(export) => {
                let types = export
                    .specifiers
                    .iter()
                    .filter(|it| it.export_kind.is_type() || is_type(&it.local.name()));
                (export.export_kind.is_type(), types.map(|it| it.span).collect())
            }
            Statement::ExportFromDeclaration(export) => {
                let types = export.specifiers.iter().filter(|it| it.export_kind.is_type());
                (export.export_kind.is_type(), types.map(|it| it.span).collect())
            }
            Statement::ExportAllDeclaration(export) => (export.export_kind.is_type(), Vec::new()),
            Statement::ExportDeclaration(export) => {
                let is_overload = matches!(&export.declaration, Declaration::FunctionDeclaration(it) if it.body.is_none());
                (
                    is_overload || export.declaration.is_type() || export.declaration.declare(),
                    Vec::new(),
                )
            }
            Statement::ExportDefaultDeclaration(export) => {
                (export.is_typescript_syntax(), Vec::new())
            }
            _ => continue,
        };
        if is_all {
            edits.remove_statement(statement.span());
        }
        for span in unwanted {
            let end = match edits.next_token(span.end) {
                (comma, Some(',')) => comma + 1,
                _ => span.end,
            };
            edits.remove(Span::new(span.start, end));
        }
    }
}

fn is_variable(declarations: &[&Declaration<'_>], name: &str) -> bool {
    declarations.iter().any(|declaration| match declaration {
        Declaration::VariableDeclaration(all) => all
            .declarations
            .iter()
            .any(|it| it.id.get_identifier_name().is_some_and(|own| own == name)),
        _ => false,
    })
}

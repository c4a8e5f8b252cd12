//! Lifts imports out of the script and removes its exports.

use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};

use crate::SyntaxError;
use crate::edits::Edits;

/// The local name of an anonymous default export.
const DEFAULT: &str = "$turnboxDefault";

/// One thing that a script imports.
#[derive(Debug, PartialEq, Eq)]
pub struct Import {
    /// The module, such as `@arg/sdk/fs`.
    pub specifier: String,
    /// The export, or none for the module as a whole.
    pub name: Option<String>,
    /// What the script calls it, or none if it binds nothing.
    pub local: Option<String>,
    /// Where the import stands, as a byte offset in the source.
    pub offset: usize,
}

pub struct Found<'a> {
    pub imports: Vec<Import>,
    /// The local name of the default export.
    pub default_export: Option<&'a str>,
}

pub fn hoist<'a>(program: &Program<'a>, edits: &mut Edits<'_>) -> Result<Found<'a>, SyntaxError> {
    let found = Found { imports: Vec::new(), default_export: None };
    let mut hoister = Hoister { edits, found, error: None };
    hoister.visit_program(program);
    hoister.error.map_or(Ok(hoister.found), Err)
}

struct Hoister<'a, 'e, 's> {
    edits: &'e mut Edits<'s>,
    found: Found<'a>,
    error: Option<SyntaxError>,
}

impl Hoister<'_, '_, '_> {
    fn import(&mut self, at: Span, specifier: &str, name: Option<&str>, local: Option<&str>) {
        let imports = &mut self.found.imports;
        let offset = at.start as usize;
        let earlier = local.and_then(|_| imports.iter().find(|i| i.local.as_deref() == local));
        match earlier {
            // Two blocks may each import what they need, but hoisting makes them one scope.
            Some(earlier) if earlier.specifier == specifier && earlier.name.as_deref() == name => {}
            Some(_) => {
                let local = local.unwrap_or_default();
                let message =
                    format!("`{local}` names two different imports. Rename one with `as`.");
                self.error.get_or_insert(SyntaxError { message, offset });
            }
            None => imports.push(Import {
                specifier: specifier.to_owned(),
                name: name.map(str::to_owned),
                local: local.map(str::to_owned),
                offset,
            }),
        }
    }

    fn reexport(&mut self, span: Span, source: &StringLiteral<'_>, kind: ImportOrExportKind) {
        self.edits.remove_statement(span);
        if kind.is_value() {
            self.import(span, &source.value, None, None);
        }
    }
}

impl<'a> Visit<'a> for Hoister<'a, '_, '_> {
    fn visit_import_declaration(&mut self, import: &ImportDeclaration<'a>) {
        self.edits.remove_statement(import.span);
        if import.import_kind.is_type() {
            return;
        }
        let specifier = &import.source.value;
        if import.specifiers.as_ref().is_none_or(|list| list.is_empty()) {
            self.import(import.span, specifier, None, None);
        }
        for item in import.specifiers.iter().flatten() {
            let name = match item {
                ImportDeclarationSpecifier::ImportSpecifier(named) => {
                    if named.import_kind.is_type() {
                        continue;
                    }
                    Some(named.imported.name().as_str())
                }
                ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => Some("default"),
                ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => None,
            };
            self.import(import.span, specifier, name, Some(&item.local().name));
        }
    }

    fn visit_ts_import_equals_declaration(&mut self, import: &TSImportEqualsDeclaration<'a>) {
        let local = import.id.name.as_str();
        match &import.module_reference {
            _ if import.import_kind.is_type() => self.edits.remove_statement(import.span),
            TSModuleReference::ExternalModuleReference(module) => {
                self.edits.remove_statement(import.span);
                self.import(import.span, &module.expression.value, None, Some(local));
            }
            _ => self.edits.replace(Span::new(import.span.start, import.id.span.start), "const "),
        }
    }

    fn visit_import_expression(&mut self, import: &ImportExpression<'a>) {
        if import.phase.is_none() {
            self.edits.prefix(import.span.start, "$turnbox.");
        }
        walk::walk_import_expression(self, import);
    }

    fn visit_export_all_declaration(&mut self, export: &ExportAllDeclaration<'a>) {
        self.reexport(export.span, &export.source, export.export_kind);
    }

    fn visit_export_from_declaration(&mut self, export: &ExportFromDeclaration<'a>) {
        self.reexport(export.span, &export.source, export.export_kind);
    }

    fn visit_export_named_declaration(&mut self, export: &ExportNamedDeclaration<'a>) {
        self.edits.remove_statement(export.span);
        if let Some(item) = export.specifiers.iter().find(|item| item.exported.name() == "default")
        {
            self.found.default_export = Some(item.local.name().as_str());
        }
    }

    fn visit_export_declaration(&mut self, export: &ExportDeclaration<'a>) {
        self.edits
            .replace_lines(Span::new(export.span.start, export.declaration.span().start), ";");
        walk::walk_export_declaration(self, export);
    }

    fn visit_export_default_declaration(&mut self, export: &ExportDefaultDeclaration<'a>) {
        let keywords = Span::new(export.span.start, export.declaration.span().start);
        let id = match &export.declaration {
            ExportDefaultDeclarationKind::FunctionDeclaration(function) => &function.id,
            ExportDefaultDeclarationKind::ClassDeclaration(class) => &class.id,
            _ => &None,
        };
        if export.is_typescript_syntax() {
            self.edits.remove_statement(export.span);
        } else if let Some(id) = id {
            self.edits.replace_lines(keywords, ";");
            self.found.default_export = Some(id.name.as_str());
        } else {
            self.edits.replace_lines(keywords, format!("const {DEFAULT}="));
            self.edits.insert(export.span.end, ";");
            self.found.default_export = Some(DEFAULT);
        }
        walk::walk_export_default_declaration(self, export);
    }

    fn visit_ts_external_module_declaration(&mut self, _: &TSExternalModuleDeclaration<'a>) {}

    fn visit_ts_type(&mut self, _: &TSType<'a>) {}
}

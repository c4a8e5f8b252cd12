//! Rewrites the TypeScript that exists at run time: enums, namespaces and parameter properties.

use std::fmt::Write;

use oxc_ast::ast::*;
use oxc_span::{GetSpan, Span};
use oxc_syntax::keyword::is_reserved_keyword;

use crate::edits::Edits;

/// `enum E { A, B = A + 2 }` becomes
/// `var E; $turnbox.enum(E ??= {}, $add => { const A = $add("A"); const B = $add("B", A + 2) })`.
pub fn enumeration(declaration: &TSEnumDeclaration<'_>, edits: &mut Edits<'_>) {
    let name = declaration.id.name;
    let mut text = format!("var {name};$turnbox.enum({name}??={{}},$add=>{{");
    let mut done = declaration.span.start;
    for member in &declaration.body.members {
        let key = match &member.id {
            TSEnumMemberName::Identifier(id) => {
                if !is_reserved_keyword(&id.name) {
                    let _ = write!(text, "const {}=", id.name);
                }
                format!("\"{}\"", id.name)
            }
            quoted => quoted.span().source_text(edits.source()).to_owned(),
        };
        let _ = write!(text, "$add({key}");
        if let Some(value) = &member.initializer {
            text.push(',');
            edits.replace_lines(Span::new(done, value.span().start), std::mem::take(&mut text));
            done = value.span().end;
        }
        text.push_str(");");
    }
    edits.replace_lines(Span::new(done, declaration.span.end), text + "});");
}

/// `namespace A.B { export const c = 1 }` becomes
/// `var A; ($namespace => { const c = 1; $namespace.c = c })((A ??= {}).B ??= {})`.
/// Gives the block inside.
pub fn namespace<'b, 'a>(
    outermost: &'b TSNamespaceDeclaration<'a>,
    is_declared: bool,
    edits: &mut Edits<'_>,
) -> &'b TSModuleBlock<'a> {
    let mut innermost = outermost;
    let mut object = format!("{}??={{}}", outermost.id.name);
    let block = loop {
        match &innermost.body {
            TSNamespaceDeclarationBody::TSModuleBlock(block) => break block,
            TSNamespaceDeclarationBody::TSNamespaceDeclaration(inner) => {
                object = format!("({object}).{}??={{}}", inner.id.name);
                innermost = inner;
            }
        }
    };
    let declare = if is_declared { String::new() } else { format!("var {}", outermost.id.name) };
    let head = Span::new(outermost.span.start, block.span.start);
    edits.replace_lines(head, format!("{declare};($namespace=>"));
    for statement in &block.body {
        if let Statement::ExportDeclaration(export) = statement {
            edits.insert(export.span.end, expose(&export.declaration));
        }
    }
    edits.replace(Span::new(block.span.end - 1, block.span.end), format!("}})({object});"));
    block
}

/// Statements that put what a namespace exports on its object.
fn expose(declaration: &Declaration<'_>) -> String {
    let assign = |name| format!(";$namespace.{name}={name};");
    match declaration {
        _ if declaration.is_type() || declaration.declare() => String::new(),
        Declaration::VariableDeclaration(variables) => {
            let names = variables.declarations.iter().flat_map(|d| d.id.get_binding_identifiers());
            let live = |name| {
                format!(";$turnbox.expose($namespace,\"{name}\",()=>{name},$value=>{name}=$value);")
            };
            let is_const = variables.kind.is_const();
            names.map(|id| if is_const { assign(id.name) } else { live(id.name) }).collect()
        }
        _ => declaration.id().map(|id| assign(id.name)).unwrap_or_default(),
    }
}

/// `constructor(private a) {}` becomes `a; constructor(a) { this.a = a }`.
pub fn parameter_properties(class: &ClassBody<'_>, edits: &mut Edits<'_>) {
    let constructor = class.body.iter().find_map(|element| match element {
        ClassElement::MethodDefinition(method) if method.kind.is_constructor() => {
            Some((&method.value.params, method.value.body.as_ref()?))
        }
        _ => None,
    });
    let Some((parameters, body)) = constructor else { return };
    let super_call = body.statements.iter().find(|statement| {
        matches!(statement, Statement::ExpressionStatement(s) if s.expression.is_super_call_expression())
    });
    let this_exists = super_call.map_or(body.span.start + 1, |call| call.span().end);
    for parameter in parameters.items.iter().filter(|parameter| parameter.has_modifier()) {
        if let Some(name) = parameter.pattern.get_identifier_name() {
            edits.insert(class.span.start + 1, format!("{name};"));
            edits.insert(this_exists, format!(";this.{name}={name};"));
        }
    }
}

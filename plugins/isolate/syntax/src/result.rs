//! Decides what a script gives when it does not say, and marks where it throws.

use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};
use oxc_syntax::scope::ScopeFlags;

use crate::edits::Edits;

/// Returns the default export, a lone function's result or the last expression, unless the
/// script has a `return` of its own. If it only declares functions, gives their names.
pub fn provide(
    program: &Program<'_>,
    default_export: Option<&str>,
    edits: &mut Edits<'_>,
) -> Vec<String> {
    let mut exits =
        Exits { edits, depth: 0, returns: false, called: Vec::new(), mentions_main: false };
    exits.visit_program(program);
    let Exits { edits, returns, called, mentions_main, .. } = exits;

    // A script that calls its own function has said when, and one that never does has forgotten to.
    let default_export =
        default_export.filter(|name| !called.contains(&exported_name(program).unwrap_or(name)));
    let forgotten = program
        .body
        .iter()
        .filter_map(function_name)
        .find(|name| *name == "main" && !mentions_main && !returns);
    let ends_with_a_value =
        matches!(last_effective(&program.body), Some(Statement::ExpressionStatement(_)));
    let entry = default_export
        .or_else(|| function_name(only(&program.body)?))
        .or(forgotten.filter(|_| !ends_with_a_value));

    if let Some(name) = entry {
        let end = edits.source().len() as u32;
        edits.insert(end, format!("\n;return $turnbox.main({name})"));
    } else if let Some(function) = only(&program.body).and_then(function_expression) {
        give(function, "return $turnbox.main(", edits);
    } else if returns {
    } else if let Some(last) = last_effective(&program.body) {
        match last {
            Statement::BlockStatement(block) if reads_as_object(block) => {
                give(block.span, "return(", edits)
            }
            _ => give_last(last, edits),
        }
    } else if let Some(text) = program.directives.last() {
        // A string that stands first is parsed as a directive.
        give(text.expression.span, "return(", edits);
    }
    entry.is_none().then(|| declared_functions(&program.body)).flatten().unwrap_or_default()
}

/// None if any statement may do more than declare something.
fn declared_functions(body: &[Statement<'_>]) -> Option<Vec<String>> {
    let mut names = Vec::new();
    for statement in body.iter().filter(|statement| !is_inert(statement)) {
        match declaration(statement)? {
            Declaration::VariableDeclaration(variables) => {
                for VariableDeclarator { id, init, .. } in &variables.declarations {
                    match init.as_ref().map(Expression::get_inner_expression) {
                        Some(value) if value.is_function() => {
                            names.extend(id.get_identifier_name().map(|name| name.to_string()))
                        }
                        Some(value) if !value.is_literal() => return None,
                        _ => {}
                    }
                }
            }
            other => names.extend(other.id().map(|id| id.name.to_string())),
        }
    }
    Some(names)
}

/// Whether a statement only declares what is hoisted or erased.
fn is_inert(statement: &Statement<'_>) -> bool {
    match statement {
        Statement::EmptyStatement(_)
        | Statement::ImportDeclaration(_)
        | Statement::ExportNamedDeclaration(_)
        | Statement::TSInterfaceDeclaration(_)
        | Statement::TSTypeAliasDeclaration(_) => true,
        Statement::ExportDefaultDeclaration(export) => {
            matches!(export.declaration, ExportDefaultDeclarationKind::Identifier(_))
        }
        _ => declaration(statement).is_some_and(|declared| {
            declared.is_type()
                || declared.declare()
                || matches!(declared, Declaration::FunctionDeclaration(f) if f.body.is_none())
        }),
    }
}

fn declaration<'b, 'a>(statement: &'b Statement<'a>) -> Option<&'b Declaration<'a>> {
    match statement {
        Statement::ExportDeclaration(export) => Some(&export.declaration),
        _ => statement.as_declaration(),
    }
}

fn only<'b, 'a>(body: &'b [Statement<'a>]) -> Option<&'b Statement<'a>> {
    let mut statements = body.iter().filter(|statement| !is_inert(statement));
    statements.next().filter(|_| statements.next().is_none())
}

/// The name in `export default name`.
fn exported_name<'a>(program: &Program<'a>) -> Option<&'a str> {
    program.body.iter().find_map(|statement| match statement {
        Statement::ExportDefaultDeclaration(export) => {
            Some(export.declaration.as_expression()?.get_identifier_reference()?.name.as_str())
        }
        _ => None,
    })
}

fn function_name<'a>(statement: &Statement<'a>) -> Option<&'a str> {
    match declaration(statement)? {
        Declaration::FunctionDeclaration(function) => Some(function.id.as_ref()?.name.as_str()),
        _ => None,
    }
}

fn function_expression(statement: &Statement<'_>) -> Option<Span> {
    let Statement::ExpressionStatement(statement) = statement else { return None };
    statement.expression.get_inner_expression().is_function().then(|| statement.expression.span())
}

/// The last statement that does anything when it is reached.
fn last_effective<'b, 'a>(body: &'b [Statement<'a>]) -> Option<&'b Statement<'a>> {
    body.iter().rev().find(|statement| {
        !is_inert(statement)
            && !matches!(declaration(statement), Some(Declaration::FunctionDeclaration(_)))
    })
}

/// Returns the expression that ends `statement`, on each of its branches.
fn give_last(statement: &Statement<'_>, edits: &mut Edits<'_>) {
    let branches = match statement {
        Statement::ExpressionStatement(last) => {
            return give(last.expression.span(), "return(", edits);
        }
        Statement::BlockStatement(block) => [last_effective(&block.body), None],
        Statement::IfStatement(choice) => [Some(&choice.consequent), choice.alternate.as_ref()],
        Statement::TryStatement(attempt) => [
            last_effective(&attempt.block.body),
            attempt.handler.as_ref().and_then(|handler| last_effective(&handler.body.body)),
        ],
        _ => return,
    };
    for branch in branches.into_iter().flatten() {
        give_last(branch, edits);
    }
}

/// `{ a, b }` and `{ a: 1 }` are blocks to the parser, but objects to whoever ends a script so.
fn reads_as_object(block: &BlockStatement<'_>) -> bool {
    let (statement, is_labelled) = match block.body.as_slice() {
        [Statement::LabeledStatement(labelled)] => (&labelled.body, true),
        [statement] => (statement, false),
        _ => return false,
    };
    let Statement::ExpressionStatement(statement) = statement else { return false };
    let has_semicolon = statement.span.end > statement.expression.span().end;
    !has_semicolon
        && match &statement.expression {
            Expression::SequenceExpression(list) => list
                .expressions
                .iter()
                .skip(usize::from(is_labelled))
                .all(Expression::is_identifier_reference),
            one => is_labelled || one.is_identifier_reference(),
        }
}

fn give(expression: Span, opening: &str, edits: &mut Edits<'_>) {
    edits.wrap(expression, format!(" {opening}"), ")");
}

/// Finds the `return`s and calls outside every function, and marks the failures that QuickJS gives
/// no place: a `throw` of a value with no stack, and destructuring nothing.
struct Exits<'a, 'e, 's> {
    edits: &'e mut Edits<'s>,
    depth: u32,
    returns: bool,
    called: Vec<&'a str>,
    mentions_main: bool,
}

impl<'a> Visit<'a> for Exits<'a, '_, '_> {
    fn visit_identifier_reference(&mut self, reference: &IdentifierReference<'a>) {
        self.mentions_main |= reference.name == "main";
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        let name = call.callee.get_identifier_reference().filter(|_| self.depth == 0);
        self.called.extend(name.map(|callee| callee.name.as_str()));
        walk::walk_call_expression(self, call);
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        if let Some(value) =
            declarator.init.as_ref().filter(|_| declarator.id.is_destructuring_pattern())
        {
            let closing = format!(")??$turnbox.nothing({}))", value.span().start);
            self.edits.wrap(value.span(), "((", &closing);
        }
        walk::walk_variable_declarator(self, declarator);
    }

    fn visit_function(&mut self, function: &Function<'a>, flags: ScopeFlags) {
        self.depth += 1;
        walk::walk_function(self, function, flags);
        self.depth -= 1;
    }

    fn visit_arrow_function_expression(&mut self, arrow: &ArrowFunctionExpression<'a>) {
        self.depth += 1;
        walk::walk_arrow_function_expression(self, arrow);
        self.depth -= 1;
    }

    fn visit_return_statement(&mut self, statement: &ReturnStatement<'a>) {
        self.returns |= self.depth == 0;
        walk::walk_return_statement(self, statement);
    }

    fn visit_throw_statement(&mut self, statement: &ThrowStatement<'a>) {
        let value = statement.argument.get_inner_expression();
        let is_plain = value.is_literal()
            || matches!(
                value,
                Expression::TemplateLiteral(_)
                    | Expression::ObjectExpression(_)
                    | Expression::BinaryExpression(_)
            );
        if is_plain {
            let opening = format!(" $turnbox.thrown({},", statement.span.start);
            self.edits.wrap(statement.argument.span(), opening, ")");
        }
        walk::walk_throw_statement(self, statement);
    }
}

//! Erases TypeScript's types. What has a meaning at run time is left to [`crate::lowering`].

use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};
use oxc_syntax::scope::ScopeFlags;

use crate::edits::Edits;
use crate::lowering;

const MODIFIERS: [&str; 6] = ["public", "private", "protected", "readonly", "override", "abstract"];

/// Whether the TypeScript reading of a source is surely the one meant.
pub enum Dialect {
    Clear,
    /// Its only types are like those in `f(a < b, c > (d))`, which minified JavaScript can hold.
    MaybeComparisons,
}

pub fn erase(program: &Program<'_>, edits: &mut Edits<'_>) -> Dialect {
    let mut eraser = Eraser { edits, doubtful: 0, merges_with: Vec::new() };
    eraser.visit_program(program);
    let Eraser { edits, doubtful, .. } = eraser;
    if doubtful > 0 && doubtful == edits.count() {
        Dialect::MaybeComparisons
    } else {
        Dialect::Clear
    }
}

struct Eraser<'a, 'e, 's> {
    edits: &'e mut Edits<'s>,
    /// How many lists of type arguments could be read as comparisons.
    doubtful: usize,
    /// The classes declared so far, to which a namespace of the same name adds.
    merges_with: Vec<&'a str>,
}

impl Eraser<'_, '_, '_> {
    /// Removes the `?` or `!` after a name that ends at `offset`, or after its `]`.
    fn remove_marker(&mut self, offset: u32) {
        match self.edits.next_token(offset) {
            (at, Some(']')) => self.remove_marker(at + 1),
            (at, Some('?' | '!')) => self.edits.remove(Span::sized(at, 1)),
            _ => {}
        }
    }

    /// Removes TypeScript's keywords from `span`, which holds modifiers and nothing else.
    fn remove_modifiers(&mut self, span: Span, first_becomes: &str) {
        let mut offset = span.start;
        loop {
            let (at, _) = self.edits.next_token(offset);
            let rest = self.edits.source().get(at as usize..span.end as usize).unwrap_or_default();
            let word = rest.split(|c: char| !c.is_ascii_lowercase()).next().unwrap_or_default();
            if word.is_empty() {
                return;
            }
            offset = at + word.len() as u32;
            if MODIFIERS.contains(&word) {
                let text = if at == span.start { first_becomes } else { "" };
                self.edits.replace(Span::new(at, offset), text);
            }
        }
    }

    fn member_head(&mut self, member: Span, key: &PropertyKey<'_>, has_marker: bool) {
        // Without the semicolon, `a = 1` and `private [b]` on the next line would join.
        self.remove_modifiers(Span::new(member.start, key.span().start), ";");
        if has_marker {
            self.remove_marker(key.span().end);
        }
    }

    /// Removes the `as T` or `satisfies T` that ends `whole`.
    fn remove_suffix(&mut self, expression: &Expression<'_>, whole: Span) {
        // None of these can continue a type, so it starts a statement that must stay apart.
        let starts_statement = matches!(self.edits.next_token(whole.end).1, Some('(' | '[' | '`'));
        self.edits.remove(Span::new(expression.span().end, whole.end));
        if starts_statement {
            self.edits.insert(whole.end, ";");
        }
    }
}

/// Whether a type argument could as well be an operand in minified code.
fn could_be_a_value(argument: &TSType<'_>, source: &str) -> bool {
    let text = argument.span().source_text(source);
    !(argument.is_keyword() || (text.len() > 2 && text.starts_with(char::is_uppercase)))
}

impl<'a> Visit<'a> for Eraser<'a, '_, '_> {
    fn visit_ts_type_annotation(&mut self, annotation: &TSTypeAnnotation<'a>) {
        self.edits.remove(annotation.span);
    }

    fn visit_ts_type_parameter_declaration(&mut self, list: &TSTypeParameterDeclaration<'a>) {
        self.edits.remove(list.span);
    }

    fn visit_ts_type_parameter_instantiation(&mut self, list: &TSTypeParameterInstantiation<'a>) {
        self.edits.remove(list.span);
        let source = self.edits.source();
        self.doubtful += usize::from(list.params.iter().all(|t| could_be_a_value(t, source)));
    }

    fn visit_ts_as_expression(&mut self, cast: &TSAsExpression<'a>) {
        self.visit_expression(&cast.expression);
        self.remove_suffix(&cast.expression, cast.span);
    }

    fn visit_ts_satisfies_expression(&mut self, check: &TSSatisfiesExpression<'a>) {
        self.visit_expression(&check.expression);
        self.remove_suffix(&check.expression, check.span);
    }

    fn visit_ts_type_assertion(&mut self, cast: &TSTypeAssertion<'a>) {
        self.visit_expression(&cast.expression);
        self.edits.remove(Span::new(cast.span.start, cast.expression.span().start));
        self.edits.wrap(cast.span, "(", ")");
    }

    fn visit_ts_non_null_expression(&mut self, assertion: &TSNonNullExpression<'a>) {
        self.visit_expression(&assertion.expression);
        self.edits.remove(Span::new(assertion.span.end - 1, assertion.span.end));
    }

    fn visit_ts_this_parameter(&mut self, this: &TSThisParameter<'a>) {
        let end = match self.edits.next_token(this.span.end) {
            (comma, Some(',')) => comma + 1,
            _ => this.span.end,
        };
        self.edits.remove(Span::new(this.span.start, end));
    }

    fn visit_formal_parameter(&mut self, parameter: &FormalParameter<'a>) {
        let name = parameter.pattern.span();
        self.remove_modifiers(Span::new(parameter.span.start, name.start), "");
        if parameter.optional {
            self.remove_marker(name.end);
        }
        walk::walk_formal_parameter(self, parameter);
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        if declarator.definite {
            self.remove_marker(declarator.id.span().end);
        }
        walk::walk_variable_declarator(self, declarator);
    }

    fn visit_declaration(&mut self, declaration: &Declaration<'a>) {
        match declaration {
            _ if declaration.is_type() || declaration.declare() => {
                self.edits.remove_statement(declaration.span());
            }
            _ => walk::walk_declaration(self, declaration),
        }
    }

    fn visit_function(&mut self, function: &Function<'a>, flags: ScopeFlags) {
        match function.body {
            Some(_) => walk::walk_function(self, function, flags),
            None => self.edits.remove_statement(function.span),
        }
    }

    fn visit_class(&mut self, class: &Class<'a>) {
        if class.r#abstract {
            self.remove_modifiers(Span::sized(class.span.start, "abstract".len() as u32), ";");
        }
        if !class.implements.is_empty() {
            let heritage = class.heritage.as_ref();
            let parts = [
                class.id.as_ref().map(|id| id.span),
                class.type_parameters.as_ref().map(|list| list.span),
                heritage.map(|parent| parent.expression.span()),
                heritage.and_then(|parent| parent.type_arguments.as_ref()).map(|list| list.span),
            ];
            let keyword_end = class.span.start + "class".len() as u32;
            let start = parts.iter().flatten().last().map_or(keyword_end, |part| part.end);
            self.edits.remove(Span::new(start, class.body.span.start));
        }
        self.merges_with.extend(class.id.as_ref().map(|id| id.name.as_str()));
        walk::walk_class(self, class);
        lowering::parameter_properties(&class.body, self.edits);
    }

    fn visit_class_element(&mut self, element: &ClassElement<'a>) {
        match element {
            ClassElement::MethodDefinition(method) if method.value.body.is_some() => {
                self.member_head(method.span, &method.key, method.optional);
            }
            ClassElement::PropertyDefinition(field)
                if !field.declare && field.r#type == PropertyDefinitionType::PropertyDefinition =>
            {
                self.member_head(field.span, &field.key, field.optional || field.definite);
                if field.type_annotation.is_some() {
                    // `get: T` with a method on the next line must not become a getter.
                    self.edits.insert(field.span.end, ";");
                }
            }
            ClassElement::StaticBlock(_) | ClassElement::AccessorProperty(_) => {}
            _ => return self.edits.remove_statement(element.span()),
        }
        walk::walk_class_element(self, element);
    }

    fn visit_ts_enum_declaration(&mut self, declaration: &TSEnumDeclaration<'a>) {
        walk::walk_ts_enum_declaration(self, declaration);
        lowering::enumeration(declaration, self.edits);
    }

    fn visit_ts_namespace_declaration(&mut self, namespace: &TSNamespaceDeclaration<'a>) {
        let is_declared = self.merges_with.contains(&namespace.id.name.as_str());
        let block = lowering::namespace(namespace, is_declared, self.edits);
        self.visit_ts_module_block(block);
    }
}

//! Makes the use of a global that the isolate lacks explain itself.
//!
//! Defining `process` to throw would make `typeof process` throw or lie, and bundles test for it.
//! So the globals stay undefined, and each use other than `typeof` is sent to a getter.
//! The `null` of `null.x` goes the same way, since QuickJS records no position for a literal.

use oxc_ast::ast::{
    BindingIdentifier, Expression, ObjectProperty, Program, UnaryExpression, UnaryOperator,
};
use oxc_ast_visit::{Visit, walk};

use crate::edits::Edits;

const ABSENT: [&str; 4] = ["fetch", "process", "require", "null."];

/// Redirects the uses of each absent global, unless the script declares that name anywhere.
pub fn guard(program: &Program<'_>, edits: &mut Edits<'_>) {
    if !ABSENT.iter().any(|name| edits.source().contains(name)) {
        return;
    }
    let mut uses = Uses::default();
    uses.visit_program(program);
    for (name, at) in uses.found {
        if !uses.declared[name] {
            edits.prefix(at, "$turnbox.absent.");
        }
    }
}

#[derive(Default)]
struct Uses {
    declared: [bool; ABSENT.len()],
    /// An index into [`ABSENT`], and where that name is used.
    found: Vec<(usize, u32)>,
}

fn index_of(name: &str) -> Option<usize> {
    ABSENT.iter().position(|&absent| absent == name)
}

impl<'a> Visit<'a> for Uses {
    fn visit_binding_identifier(&mut self, binding: &BindingIdentifier<'a>) {
        if let Some(name) = index_of(&binding.name) {
            self.declared[name] = true;
        }
    }

    fn visit_expression(&mut self, expression: &Expression<'a>) {
        match expression {
            Expression::Identifier(reference) => {
                let name = index_of(&reference.name);
                self.found.extend(name.map(|name| (name, reference.span.start)));
            }
            Expression::StaticMemberExpression(member) if member.object.is_null() => {
                self.found.extend(index_of("null.").map(|name| (name, member.span.start)));
            }
            _ => walk::walk_expression(self, expression),
        }
    }

    fn visit_unary_expression(&mut self, unary: &UnaryExpression<'a>) {
        let tests_a_name = unary.operator == UnaryOperator::Typeof
            && unary.argument.get_inner_expression().is_identifier_reference();
        if !tests_a_name {
            walk::walk_unary_expression(self, unary);
        }
    }

    fn visit_object_property(&mut self, property: &ObjectProperty<'a>) {
        if !property.shorthand {
            walk::walk_object_property(self, property);
        }
    }
}

//! Names the call that failed, since QuickJS says only "not a function".

use oxc_ast::ast::{CallExpression, Program};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};

/// The callee of the innermost call that covers `offset`.
pub fn at(program: &Program<'_>, offset: usize) -> Option<Span> {
    let mut finder = Finder { offset: offset as u32, callee: None };
    finder.visit_program(program);
    finder.callee
}

struct Finder {
    offset: u32,
    callee: Option<Span>,
}

impl<'a> Visit<'a> for Finder {
    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        if (call.span.start..call.span.end).contains(&self.offset) {
            self.callee = Some(call.callee.span());
            walk::walk_call_expression(self, call);
        }
    }
}

//! Finds the call that a position from QuickJS stands for.
//!
//! QuickJS gives a call the position of the last name in its arguments, which may be lines away
//! and may end several nested calls.

use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};
use oxc_syntax::scope::ScopeFlags;

/// A call, or a `new`, in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call<'s> {
    /// What is called, such as `fs.write`.
    pub callee: &'s str,
    /// The last part of that, such as `write`.
    pub name: &'s str,
    /// The byte offset of that part, or of `new`.
    pub offset: usize,
}

/// The calls that QuickJS could report at `offset`, innermost first.
pub fn reported_at<'s>(program: &Program<'_>, source: &'s str, offset: usize) -> Vec<Call<'s>> {
    let mut finder =
        Finder { source, offset: offset as u32, last_name: 0, calls: Vec::new(), is_done: false };
    finder.visit_program(program);
    finder.calls
}

struct Finder<'s> {
    source: &'s str,
    offset: u32,
    /// Where the last name that has been visited starts.
    last_name: u32,
    calls: Vec<Call<'s>>,
    /// Set on leaving the function that holds the offset, since calls outside it are not its own.
    is_done: bool,
}

impl Finder<'_> {
    /// Comes after the call's parts have been visited.
    fn consider(&mut self, call: Span, callee: &Expression<'_>, keyword: Option<u32>) {
        let name = match callee.get_inner_expression() {
            Expression::StaticMemberExpression(member) => member.property.span,
            other => other.span(),
        };
        self.last_name = self.last_name.max(name.start);
        if !self.is_done && (self.last_name..call.end).contains(&self.offset) {
            let [callee, text] = [callee.span(), name].map(|span| span.source_text(self.source));
            self.calls.push(Call {
                callee,
                name: text,
                offset: keyword.unwrap_or(name.start) as usize,
            });
        }
    }

    fn function(&mut self, span: Span, visit: impl FnOnce(&mut Self)) {
        if (span.start + 1..span.end).contains(&self.offset) {
            visit(self);
            self.is_done = true;
        }
    }
}

impl<'a> Visit<'a> for Finder<'_> {
    fn visit_identifier_reference(&mut self, reference: &IdentifierReference<'a>) {
        self.last_name = reference.span.start;
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        walk::walk_call_expression(self, call);
        self.consider(call.span, &call.callee, None);
    }

    fn visit_new_expression(&mut self, new: &NewExpression<'a>) {
        walk::walk_new_expression(self, new);
        self.consider(new.span, &new.callee, Some(new.span.start));
    }

    fn visit_function(&mut self, function: &Function<'a>, flags: ScopeFlags) {
        self.function(function.span, |finder| walk::walk_function(finder, function, flags));
    }

    fn visit_arrow_function_expression(&mut self, arrow: &ArrowFunctionExpression<'a>) {
        self.function(arrow.span, |finder| walk::walk_arrow_function_expression(finder, arrow));
    }

    fn visit_ts_type(&mut self, _: &TSType<'a>) {}
}

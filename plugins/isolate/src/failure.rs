//! Reports a failure in the terms of the source as it was submitted.

use rquickjs::{CaughtError, Ctx, FromJs, Object, Value};
use script_syntax::{Position, Script, SyntaxError};

use crate::bindings::{self, Error, Failure};

/// What stacks call the script.
pub const FILE_NAME: &str = "script";

/// A failure as the JavaScript runtime describes it.
pub struct Fault {
    code: String,
    message: String,
    /// QuickJS's stack, in the lines of the rewritten script.
    stack: Option<String>,
    /// A byte offset in the source, for a failure that has no stack.
    offset: Option<usize>,
}

impl<'js> FromJs<'js> for Fault {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> rquickjs::Result<Self> {
        let fault = Object::from_js(ctx, value)?;
        Ok(Self {
            code: fault.get("code")?,
            message: fault.get("message")?,
            stack: fault.get("stack")?,
            offset: fault.get("offset")?,
        })
    }
}

fn failure(code: &str, message: String, at: Option<Position>, stack: Option<String>) -> Failure {
    let position = at.map(|Position { line, column }| bindings::Position { line, column });
    Failure { error: Error { code: code.to_owned(), message }, position, stack }
}

pub fn unparsed(source: &str, error: SyntaxError) -> Failure {
    failure("syntax_error", error.message, Some(Position::of(source, error.offset)), None)
}

/// The runtime itself threw, which a script can bring about by replacing built-ins.
pub fn internal(ctx: &Ctx<'_>, error: rquickjs::Error) -> Failure {
    let cause = CaughtError::from_error(ctx, error).to_string();
    let cause = cause.lines().next().unwrap_or_default();
    let message = format!("The run could not be completed ({cause}). Leave built-ins as they are.");
    failure("script_error", message, None, None)
}

pub fn thrown(source: &str, script: &Script<'_>, fault: Fault) -> Failure {
    let Fault { code, mut message, stack, offset } = fault;
    let frames: Vec<_> = stack.iter().flat_map(|stack| stack.lines()).filter_map(frame).collect();
    let offsets = frames.iter().map(|frame| script.source_offset(frame.line, frame.column));
    let offset = offset.or(offsets.clone().next());

    let is_own = stack.as_ref().and_then(|stack| frame(stack.lines().next()?)).is_some();
    if let ("TypeError: not a function", true, Some(offset)) = (message.as_str(), is_own, offset)
        && let Some(callee) = script.callee_at(offset).filter(|text| text.len() <= 80)
    {
        message = format!("TypeError: {callee} is not a function");
    }

    let lines = frames.iter().zip(offsets).map(|(frame, offset)| {
        let Position { line, column } = Position::of(source, offset);
        format!("    at {} ({FILE_NAME}:{line}:{column})", frame.function)
    });
    let stack = (!frames.is_empty()).then(|| lines.collect::<Vec<_>>().join("\n"));
    failure(&code, message, offset.map(|offset| Position::of(source, offset)), stack)
}

struct Frame<'s> {
    function: &'s str,
    line: u32,
    column: u32,
}

/// Reads `at f (script:1:2)` or `at script:1:2`. The runtime's own frames give none.
fn frame(text: &str) -> Option<Frame<'_>> {
    let text = text.trim_start().strip_prefix("at ")?.trim_end_matches(')');
    let (function, place) = text.rsplit_once(" (").unwrap_or(("<anonymous>", text));
    let (line, column) = place.strip_prefix(FILE_NAME)?.strip_prefix(':')?.split_once(':')?;
    Some(Frame { function, line: line.parse().ok()?, column: column.parse().ok()? })
}

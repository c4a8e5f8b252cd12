//! Reports a failure in the terms of the source as it was submitted.

use rquickjs::{CaughtError, Ctx, FromJs, Object, Value};
use script_syntax::{Position, Script, SyntaxError};

use crate::bindings::{self, Failure};
use crate::modules;

/// What stacks call the script.
pub const FILE_NAME: &str = "script";

const MAX_FRAMES: usize = 16;

/// QuickJS does not say what.
const NOT_A_FUNCTION: &str = "TypeError: not a function";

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
    Failure { code: code.to_owned(), message, position, stack }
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
    let mut frames = own_frames(stack.as_deref().unwrap_or_default(), script);
    let calls = script.calls_at(&frames.iter().map(|frame| frame.offset).collect::<Vec<_>>());
    for (frame, calls) in
        frames.iter_mut().zip(&calls).filter(|(frame, _)| frame.in_module.is_none())
    {
        let called = match frame.calling {
            Some(function) => calls.iter().find(|call| call.name == function).or(only(calls)),
            None if message == NOT_A_FUNCTION => {
                let names: Vec<_> =
                    calls.iter().map(|call| call.callee).filter(|name| name.len() < 80).collect();
                if !names.is_empty() && names.len() == calls.len() {
                    message = format!("TypeError: {} is not a function", names.join(" or "));
                }
                only(calls)
            }
            // The frame of an error's constructor is left out of its stack.
            None => calls
                .iter()
                .rfind(|call| call.name.ends_with("Error") && message.starts_with(call.name)),
        };
        frame.offset = called.map_or(frame.offset, |call| call.offset);
    }

    let lines = frames.iter().map(|frame| {
        let place = frame.in_module.clone().unwrap_or_else(|| {
            let Position { line, column } = Position::of(source, frame.offset);
            format!("{FILE_NAME}:{line}:{column}")
        });
        format!("    at {} ({place})", frame.function)
    });
    let stack = (!frames.is_empty()).then(|| lines.collect::<Vec<_>>().join("\n"));
    if let Some(place) = frames.first().and_then(|frame| frame.in_module.as_ref()) {
        message = format!("{message} (at {place})");
    }
    let offset = offset.or(frames.iter().find(|it| it.in_module.is_none()).map(|it| it.offset));
    failure(&code, message, offset.map(|offset| Position::of(source, offset)), stack)
}

/// Where in the source the innermost of the script's own frames is.
pub fn innermost_offset(stack: &str, script: &Script<'_>) -> Option<usize> {
    own_frames(stack, script).iter().find(|it| it.in_module.is_none()).map(|it| it.offset)
}

fn only<T>(items: &[T]) -> Option<&T> {
    items.first().filter(|_| items.len() == 1)
}

struct Frame<'s> {
    function: &'s str,
    /// The function in the frame above.
    calling: Option<&'s str>,
    /// In the source.
    offset: usize,
    /// Its place, if that is in a module and not in the script.
    in_module: Option<String>,
}

/// Reads lines such as `at f (script:1:2)` and `at script:1:2`, leaving out the runtime's own.
fn own_frames<'s>(stack: &'s str, script: &Script<'_>) -> Vec<Frame<'s>> {
    let mut above = None;
    let frame = |text: &'s str| {
        let text = text.trim_start().strip_prefix("at ")?.trim_end_matches(')');
        let (function, place) = text.rsplit_once(" (").unwrap_or(("<anonymous>", text));
        let calling = above.replace(function);
        let (rest, column) = place.rsplit_once(':')?;
        let (file, line) = rest.rsplit_once(':')?;
        let (line, column) = (line.parse().ok()?, column.parse().ok()?);
        let (offset, in_module) = match file {
            FILE_NAME => (script.source_offset(line, column), None),
            module => (0, Some(modules::place(module, line, column)?)),
        };
        Some(Frame { function, calling, offset, in_module })
    };
    stack.lines().filter_map(frame).take(MAX_FRAMES).collect()
}

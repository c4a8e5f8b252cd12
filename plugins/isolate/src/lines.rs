//! Telling the host which line of the script makes a call, for a person who may be asked about it.

use std::cell::Cell;

use rquickjs::{Ctx, Exception, IntoJs, Result, Value};
use script_syntax::{Position, Script};

use crate::failure;

/// How much of a line is sent. A bundle's may be megabytes long.
const MAX_BYTES: usize = 400;

thread_local!(static SCRIPT: Cell<Option<(&'static str, &'static Script<'static>)>> = const { Cell::new(None) });

pub fn report_for(source: &'static str, script: &'static Script<'static>) {
    SCRIPT.set(Some((source, script)));
}

pub fn are_reported() -> bool {
    SCRIPT.get().is_some()
}

/// The number and the text of the script's innermost line, or null if none of its functions is running.
pub fn current<'js>(ctx: &Ctx<'js>) -> Result<Value<'js>> {
    let stack = Exception::from_message(ctx.clone(), "")?.stack().unwrap_or_default();
    let line = SCRIPT.get().and_then(|(source, script)| {
        let offset = source.floor_char_boundary(failure::innermost_offset(&stack, script)?);
        let start = source[..offset].rfind(['\n', '\r']).map_or(0, |end| end + 1);
        let start = start.max(source.floor_char_boundary(offset.saturating_sub(MAX_BYTES / 4)));
        let text = source[start..].split(['\n', '\r']).next()?;
        Some((Position::of(source, offset).line, &text[..text.floor_char_boundary(MAX_BYTES)]))
    });
    line.map_or(Ok(Value::new_null(ctx.clone())), |line| rquickjs::convert::List(line).into_js(ctx))
}

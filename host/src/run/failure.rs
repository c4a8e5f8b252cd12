//! How a plugin's call can fail, as its caller is told.

use serde_json::Value;
use turnbox_core::Log;
use turnbox_core::run::{MAX_MESSAGE_BYTES, Run, check_size};
use turnbox_core::text::tail;
use turnbox_gate::{Error, ErrorCode, Limits, Result, clipped, error, fail, hint};
use wasmtime::{FrameInfo, Trap, WasmBacktrace};
use wasmtime_wasi::I32Exit;

use super::inspect::root_cause;

/// The codes that a plugin may give on its own authority. The rest speak for the host.
const PLUGINS_OWN: [ErrorCode; 9] = [
    ErrorCode::BadRequest,
    ErrorCode::NotFound,
    ErrorCode::AlreadyExists,
    ErrorCode::Conflict,
    ErrorCode::BinaryFile,
    ErrorCode::TooLarge,
    ErrorCode::InvalidDocument,
    ErrorCode::PasswordRequired,
    ErrorCode::Unavailable,
];

/// How much of the end of a plugin's output a failure quotes.
const QUOTED_BYTES: usize = 2000;

/// A failure that a plugin reported. It is not trusted to name a refusal that never happened.
pub(super) fn reported(name: &str, (code, message): &(String, String), run: &Run) -> Error {
    let message = clipped(message, MAX_MESSAGE_BYTES);
    match run.trusted_code(code, &PLUGINS_OWN) {
        Some(code) => code.because(message),
        None if ["", "plugin_error", "script_error"].contains(&&**code) => {
            error!(PluginError, "The {name} failed: {message}")
        }
        None => error!(PluginError, "The {name} failed with {:?}: {message}", clipped(code, 64)),
    }
}

/// Why a plugin did not return.
pub(super) fn stopped(name: &str, cause: &wasmtime::Error) -> Error {
    if let Some(limit) = cause.downcast_ref::<Error>() {
        return limit.clone();
    }
    // wasmtime's error for this has no public type.
    if cause.root_cause().to_string().contains("fuel allocated for hostcalls") {
        return error!(TooLarge, "The {name} gave the host too much at once. Ask it for less.");
    }
    let how = match (cause.downcast_ref::<I32Exit>(), cause.downcast_ref::<Trap>()) {
        (Some(I32Exit(_)), _) => "exited, where it should have returned".to_owned(),
        (_, Some(trap)) => format!("crashed ({trap})"),
        _ => format!("failed ({})", root_cause(cause)),
    };
    let frames = cause.downcast_ref::<WasmBacktrace>().map(WasmBacktrace::frames);
    let backtrace: String = frames.unwrap_or_default().iter().flat_map(places).collect();
    let backtrace = match backtrace.is_empty() && cause.is::<Trap>() {
        true => hint!(" `turnbox plugin try --debug` shows them where."),
        false => backtrace,
    };
    error!(PluginError, "The {name} {how}. Report this to its author.{backtrace}")
}

/// A line for each function of a frame that has a name. With debug information, inlined ones have too.
fn places(frame: &FrameInfo) -> Vec<String> {
    let line = |name: &str, place: Option<String>| {
        let name = format!("{:#}", rustc_demangle::demangle(name));
        format!("\n  at {}{}", clipped(&name, 200), clipped(&place.unwrap_or_default(), 200))
    };
    let known = frame.symbols().iter().filter_map(|symbol| {
        let place =
            symbol.file().zip(symbol.line()).map(|(file, line)| format!(" ({file}:{line})"));
        Some(line(symbol.name()?, place))
    });
    match Vec::from_iter(known.take(8)) {
        known if known.is_empty() => {
            frame.func_name().map(|name| line(name, None)).into_iter().collect()
        }
        known => known,
    }
}

/// Adds its last words to a failure.
pub(super) fn quote(error: &mut Error, logs: &[Log]) {
    let printed = Vec::from_iter(logs.iter().map(|log| &*log.text)).join("\n");
    if !printed.is_empty() {
        let quoted = tail(&printed, QUOTED_BYTES);
        let cut = if quoted.len() < printed.len() { "…" } else { "" };
        let gap = if error.message.contains('\n') { '\n' } else { ' ' };
        error.message += &format!("{gap}It printed:\n{cut}{quoted}");
    }
}

pub(super) fn check_result(name: &str, output: &str, limits: &Limits) -> Result<()> {
    check_size("The plugin's result", output.len(), limits.result_bytes, "Ask it for less")?;
    match serde_json::from_str::<Value>(output) {
        Ok(_) => Ok(()),
        Err(cause) if cause.to_string().starts_with("recursion limit") => {
            fail!(TooLarge, "The result of the {name} is nested too deeply. Ask it for less.")
        }
        Err(cause) => fail!(
            PluginError,
            "The result of the {name} is not JSON: {cause}. Report this to its author."
        ),
    }
}

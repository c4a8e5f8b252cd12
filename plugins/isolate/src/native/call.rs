//! Calls to the host and to libraries. No call has code of its own here.

use std::cell::Cell;

use rquickjs::function::Rest;
use rquickjs::{Ctx, IntoJs, Object, Result, Value, qjs};

use super::decode::Answer;
use super::encode::request;
use crate::bindings::turnbox::host::isolate;
use crate::engine::Runtime;
use crate::lines;

/// The starts of the names of the calls that a person could be asked about.
const ASKING: [&[u8]; 4] = [b"fs.", b"actions.run", b"method", b"readModule"];

/// Gives the call's value, or throws its error as a genuine `SdkError`.
pub fn call<'js>(
    ctx: Ctx<'js>,
    name: Value<'js>,
    arguments: Rest<Value<'js>>,
) -> Result<Value<'js>> {
    let request = request(Some(&name), &arguments)?;
    // The name follows the marks of the map and of its own length.
    if request.get(2..5) == Some(b"fs.") {
        report_branches(&ctx);
    }
    let may_ask = |name: &[u8]| request.get(2..).is_some_and(|rest| rest.starts_with(name));
    if lines::are_reported() && ASKING.into_iter().any(may_ask) {
        call(ctx.clone(), "line".into_js(&ctx)?, Rest(vec![lines::current(&ctx)?]))?;
    }
    let answer = isolate::call(&request);
    drop(request);

    let mut answer = Answer::of_host(&answer);
    if answer.sole_key() == Some("Ok") && answer.sole_key().is_some() {
        return answer.value(&ctx);
    }
    let error: Object<'js> = answer.value(&ctx)?.get()?;
    let (code, message): (Value<'js>, Value<'js>) = (error.get("code")?, error.get("message")?);
    Err(ctx.throw(Runtime::of(&ctx).issue.call((code, message))?))
}

/// The same, for a library's function.
pub fn compute<'js>(
    ctx: Ctx<'js>,
    library: String,
    function: String,
    arguments: Rest<Value<'js>>,
) -> Result<Value<'js>> {
    let answer = isolate::compute(&library, &function, &request(None, &arguments)?);
    match answer {
        Ok(answer) => Answer::of_library(&answer).value(&ctx),
        Err(failure) => Err(ctx.throw(Runtime::of(&ctx).issue.call(failure)?)),
    }
}

/// Tells the host whenever the script comes to have other branches than the one that is running, or none.
fn report_branches(ctx: &Ctx<'_>) {
    thread_local!(static REPORTED: Cell<Option<bool>> = const { Cell::new(None) });
    #[allow(unsafe_code)]
    // SAFETY: the context is live, and so is its runtime, which this only reads.
    let has_jobs = unsafe { qjs::JS_IsJobPending(qjs::JS_GetRuntime(ctx.as_raw().as_ptr())) };
    let has_others = has_jobs || super::has_calls() || super::pending_timers() > 0;
    if REPORTED.replace(Some(has_others)) != Some(has_others) {
        isolate::call(if has_others {
            b"\x81\xa8branches\x91\xc3"
        } else {
            b"\x81\xa8branches\x91\xc2"
        });
    }
}

/// The time of day, for QuickJS's C code.
pub fn now_in_microseconds() -> Option<u64> {
    let answer = isolate::call(b"\x81\xa3now\x90");
    let mut answer = Answer::of_host(&answer);
    answer.sole_key().and(answer.sole_key())?;
    answer.integer()
}

//! The WIT `shell` interface.

use rquickjs::{Ctx, Object, Result};

use super::actions::{keep, take};
use super::convert::{Nullable, Reply};
use crate::bindings::turnbox::host::shell::{self as host, Outcome, Request};

pub fn object<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    functions!(ctx, {
        "start" => |command, cwd, timeout_sec, stdin| {
            Reply(host::start(&Request { command, cwd, timeout_sec, stdin }).map(keep))
        },
        "finish" => |handle| take(handle).map(|call| Reply(host::finish(call))),
    })
}

record!(Outcome, |outcome| {
    "status" => outcome.status,
    "exit_code" => Nullable(outcome.exit_code),
    "timed_out" => outcome.timed_out,
    "stdout" => outcome.stdout,
    "stderr" => outcome.stderr,
    "truncated" => outcome.truncated,
    "duration_ms" => outcome.duration_ms,
});

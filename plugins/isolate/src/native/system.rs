//! Clocks, randomness, the log, and the turn.

use std::cell::RefCell;

use rquickjs::{Ctx, Object, Result};

use super::convert::{Bytes, Reply};
use crate::bindings::turnbox::host::isolate::{self as host, Level};
use crate::bindings::turnbox::host::turn::{self, Identity};
use crate::engine;

thread_local! {
    /// Seeded on first use, so that the snapshot holds no seed and other runs pay for none.
    static RANDOM: RefCell<Option<fastrand::Rng>> = const { RefCell::new(None) };
}

pub fn object<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    functions!(ctx, {
        "log" => |level: String, text: String| host::log(level_named(&level), &text),
        "elapsed" => host::elapsed,
        "random" => random,
        "randomBytes" => |count| Bytes(host::random(count)),
        "wait" => super::actions::wait,
        "startTool" => |method: String, input: String| Reply(host::start_tool(&method, &input)),
        "misused" => |method: String, problem: String| {
            Reply::<()>(Err(host::misused(&method, &problem)))
        },
        "unsupported" => |method: String| Reply::<()>(Err(host::unsupported(&method))),
    })
}

pub fn turn<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    functions!(ctx, { "principal" => || Reply(turn::principal()) })
}

record!(Identity, |identity| {
    "kind" => identity.kind,
    "id" => identity.id,
    "name" => identity.name,
});

fn level_named(name: &str) -> Level {
    match name {
        "debug" => Level::Debug,
        "info" => Level::Info,
        "warn" => Level::Warn,
        "error" => Level::Error,
        _ => Level::Log,
    }
}

fn random() -> f64 {
    let seeded = || {
        let seed = host::random(8).into_iter().fold(0, |seed, byte| seed << 8 | u64::from(byte));
        fastrand::Rng::with_seed(seed)
    };
    RANDOM.with_borrow_mut(|generator| generator.get_or_insert_with(seeded).f64())
}

/// The clock that QuickJS's C code links against.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn __rquickjs_host_now_us() -> f64 {
    if engine::has_host() { host::wall_clock() as f64 } else { 0.0 }
}

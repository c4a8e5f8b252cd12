//! The way to the host, the log, and `Math.random`.

use std::cell::{Cell, RefCell};

use rquickjs::function::Rest;
use rquickjs::{Ctx, IntoJs, Object, Result};

use super::call::{call, compute, now_in_microseconds};
use super::convert::Bytes;
use crate::bindings::turnbox::host::isolate::{self as host, Level};
use crate::engine;

thread_local! {
    /// Seeded on first use, so that the snapshot holds no seed and other runs pay for none.
    static RANDOM: RefCell<Option<fastrand::Rng>> = const { RefCell::new(None) };
    static TIMERS: Cell<u32> = const { Cell::new(0) };
    static CALLS: Cell<u32> = const { Cell::new(0) };
}

/// How many have been neither cleared nor spent.
pub fn pending_timers() -> u32 {
    TIMERS.get()
}

pub fn has_calls() -> bool {
    CALLS.get() > 0
}

pub fn object<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    functions!(ctx, {
        "call" => call,
        "compute" => compute,
        "log" => |level: String, text: String| host::log(level_named(&level), &text),
        "show" => |media_type: String, Bytes(data)| host::show(&media_type, &data).err(),
        "noteTimers" => |count| TIMERS.set(count),
        "noteCalls" => |count| CALLS.set(count),
        "random" => random,
    })
}

fn level_named(name: &str) -> Level {
    match name {
        "debug" => Level::Debug,
        "info" => Level::Info,
        "warn" => Level::Warn,
        "error" => Level::Error,
        _ => Level::Log,
    }
}

fn random(ctx: Ctx<'_>) -> Result<f64> {
    if RANDOM.with_borrow(Option::is_none) {
        let bytes = call(ctx.clone(), "random".into_js(&ctx)?, Rest(vec![8.into_js(&ctx)?]))?;
        let seed =
            bytes.get::<Bytes>()?.0.into_iter().fold(0, |seed, byte| seed << 8 | u64::from(byte));
        RANDOM.set(Some(fastrand::Rng::with_seed(seed)));
    }
    Ok(RANDOM.with_borrow_mut(|generator| generator.as_mut().map_or(0.0, fastrand::Rng::f64)))
}

/// The clock that QuickJS's C code links against.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn __rquickjs_host_now_us() -> f64 {
    engine::has_host().then(now_in_microseconds).flatten().unwrap_or(0) as f64
}

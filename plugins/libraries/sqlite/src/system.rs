//! What SQLite asks of an operating system. The script's own clock and randomness are passed in.

#![allow(unsafe_code)]

use std::cell::Cell;

thread_local! {
    static NOW: Cell<i64> = const { Cell::new(0) };
    static SEED: Cell<u64> = const { Cell::new(0) };
}

pub fn set_time(milliseconds: i64) {
    NOW.set(milliseconds);
}

pub fn seed(seed: u64) {
    SEED.set(seed);
}

#[unsafe(no_mangle)]
extern "C" fn sqlite_wasm_sleep(_microseconds: u32) {}

#[unsafe(no_mangle)]
extern "C" fn sqlite_wasm_now_ms(now: &mut i64) -> i32 {
    *now = NOW.get();
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sqlite_wasm_random(start: *mut u8, length: usize) -> i32 {
    let mut generator = fastrand::Rng::with_seed(SEED.get());
    // SAFETY: SQLite passes a buffer of that length.
    (0..length).for_each(|index| unsafe { start.add(index).write(generator.u8(..)) });
    SEED.set(generator.get_seed());
    0
}

/// There is no zone here, so `localtime` is an error.
#[unsafe(no_mangle)]
extern "C" fn sqlite_wasm_tz_offset(_seconds: i64, _offset: *mut i32) -> i32 {
    1
}

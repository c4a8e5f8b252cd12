//! What differs between operating systems. Only Linux is tested.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "windows.rs")]
mod platform;
#[cfg_attr(unix, path = "process/mod.rs")]
#[cfg_attr(not(unix), path = "process/unsupported.rs")]
pub(crate) mod process;

mod launch;
mod piped;
mod programs;
#[cfg(feature = "cli")]
pub(crate) mod service;

pub(crate) use launch::{Confinement, Event, Launch, Stop, Stream, Streams};
pub(crate) use piped::Piped;
pub(crate) use platform::*;
pub(crate) use programs::{
    could_be_supplied, find_program, find_program_in, find_program_outside, run_bare, run_detached,
};

/// Sixteen hexadecimal digits that no other call, in any process, is likely to give. Not a secret.
pub(crate) fn unique_id() -> String {
    use std::hash::BuildHasher;
    // Each `RandomState` has other keys than the last, which start out random in each thread.
    hex::encode(std::hash::RandomState::new().hash_one(()).to_be_bytes())
}

/// 64 hexadecimal digits that nobody can guess.
pub(crate) fn secret() -> crate::error::Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|cause| {
        crate::ErrorCode::Unavailable.because(format!("The system gives no randomness: {cause}."))
    })?;
    Ok(hex::encode(bytes))
}

/// A hash that stays the same from one build to the next, since stamps are stored.
fn mixed<const N: usize>(fields: [u64; N]) -> u64 {
    fields.into_iter().fold(0, |hash: u64, field| {
        (hash.rotate_left(29) ^ field).wrapping_mul(0x9E37_79B9_7F4A_7C15)
    })
}

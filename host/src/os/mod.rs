//! What differs between operating systems. Only Linux is tested.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "windows.rs")]
mod platform;

pub(crate) use platform::*;

/// Sixteen hexadecimal digits that no other call, in any process, is likely to give. Not a secret.
pub(crate) fn unique_id() -> String {
    use std::hash::BuildHasher;
    format!("{:016x}", std::hash::RandomState::new().hash_one(std::time::Instant::now()))
}

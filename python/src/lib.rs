//! The built guest in which [turnbox](https://docs.rs/turnbox) runs Python scripts.
//!
//! It is a crate of its own because of its size. It is for turnbox alone, and changes with any release.

/// A component of the world `script`, compressed with Zstandard.
pub static COMPRESSED: &[u8] = include_bytes!("../guests/python.wasm.zst");

/// The hash of the component itself, in hexadecimal.
pub const SHA256: &str = include_str!("../guests/python.sha256");

/// The declarations of the module `arg_sdk`.
pub const STUB: &str = include_str!("../guests/arg_sdk.pyi");

//! Write a turnbox plugin as typed Rust functions.
//!
//! A tool is a function from one type to another. [`plugin!`] names the tools, and their JSON
//! Schemas are derived from the types, with doc comments as descriptions.
//!
//! ```
//! use turnbox_guest::{Result, testing, workspace};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Input {
//!     /// The file to read.
//!     path: String,
//! }
//!
//! fn count_lines(input: Input) -> Result<usize> {
//!     Ok(workspace::read(&input.path)?.lines().count())
//! }
//!
//! turnbox_guest::plugin! {
//!     capabilities: ["read"],
//!     tools: [
//!         /// Counts the lines of a text file.
//!         count_lines,
//!     ],
//! }
//!
//! // Outside WebAssembly the workspace is in memory, so a tool is tested like any function.
//! testing::put("a.txt", "one\ntwo\n");
//! assert_eq!(count_lines(Input { path: "a.txt".into() }).unwrap(), 2);
//! ```

// Natively, a call that only the host can answer drops its arguments.
#![cfg_attr(not(target_family = "wasm"), allow(unused_variables))]

/// Evaluates the first expression in a plugin, and the second in a native test.
#[cfg(target_family = "wasm")]
macro_rules! hosted {
    ($real:expr $(, $in_tests:expr)?) => {
        $real.map_err($crate::bindings::from_host)
    };
}

#[cfg(not(target_family = "wasm"))]
macro_rules! hosted {
    ($real:expr, $in_tests:expr) => {
        $in_tests
    };
    ($real:expr) => {
        Err($crate::testing::needs_a_host())
    };
}

pub mod actions;
#[cfg(target_family = "wasm")]
mod bindings;
pub mod document;
mod error;
pub mod http;
mod picture;
mod plugin;
pub mod shell;
pub mod store;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
pub mod turn;
pub mod workspace;

pub use self::error::{Error, Result};
pub use self::picture::Picture;
#[doc(hidden)]
pub use self::plugin::{Plugin, Requests, Tool};

/// One of the operator's settings for this plugin, from `plugins.NAME.config`.
pub fn config(key: &str) -> Option<String> {
    #[cfg(target_family = "wasm")]
    return bindings::config::get(key).ok().flatten();
    #[cfg(not(target_family = "wasm"))]
    testing::config(key)
}

/// Prints a line, as `println!` does, and on `wasm32-unknown-unknown` too. It reaches the logs of the
/// script that called, or else the operator's terminal.
pub fn log(line: impl std::fmt::Display) {
    #[cfg(target_family = "wasm")]
    bindings::host::log::write(&line.to_string());
    #[cfg(not(target_family = "wasm"))]
    eprintln!("{line}");
}

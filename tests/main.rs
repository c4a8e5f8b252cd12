//! End-to-end tests, through the public Rust API and the real binary.
//!
//! Those marked `#[ignore]` need outside programs. `cargo xtask test` installs them and runs all.

#![allow(clippy::disallowed_methods, reason = "tests look at the disk for themselves")]
#![cfg(unix)]

mod actions;
mod cache;
mod command_line;
mod configuration;
mod confinement;
mod errors;
mod examples;
mod finding;
mod forms;
mod gate;
mod isolation;
mod like_node;
mod limits;
mod reading;
mod results;
mod sandbox;
mod tool_reference;
mod writing;

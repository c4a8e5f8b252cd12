//! End-to-end tests, through the public Rust API and the real binary.
//!
//! Those marked `#[ignore]` need outside programs. `cargo xtask test` installs them and runs all.

#![allow(clippy::disallowed_methods, reason = "tests look at the disk for themselves")]
#![cfg(unix)]

mod actions;
mod cache;
mod checkpoints;
mod command_line;
mod configuration;
mod confinement;
mod crashes;
mod documents;
mod errors;
mod examples;
mod faults;
mod finding;
mod forms;
mod gate;
mod generated;
mod isolation;
mod journal;
mod like_node;
mod limits;
mod mcp;
mod patches;
mod plugins;
mod reading;
mod released;
mod results;
mod sandbox;
mod shell;
mod snapshots;
mod terminal;
mod tool_reference;
mod transactions;
mod turns;
mod web;
mod writing;

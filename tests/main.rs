//! End-to-end tests, through the public Rust API and the real binary.
//!
//! Those marked `#[ignore]` need outside programs. `cargo xtask test` installs them and runs those too.
//! `on-windows.txt` lists those that run on Windows.

#![allow(clippy::disallowed_methods, reason = "tests look at the disk for themselves")]

mod actions;
mod bulk;
#[cfg(unix)]
mod cache;
mod checkpoints;
mod clients;
mod coding;
mod command_line;
mod configuration;
mod confinement;
mod crashes;
mod disks;
mod documents;
mod embedding;
mod encodings;
mod errors;
mod examples;
mod faults;
mod finding;
mod formats;
mod forms;
mod gate;
mod generated;
mod imports;
mod isolation;
mod journal;
mod json;
mod letter_case;
mod like_node;
mod limits;
mod mcp;
mod misreading;
mod os;
mod patches;
mod person;
mod plugins;
mod postgres;
mod protected;
mod python;
mod reading;
mod released;
mod results;
mod rules;
mod runs;
mod sandbox;
mod shell;
mod snapshots;
mod store;
#[cfg(unix)]
mod terminal;
mod time_zones;
mod tool_reference;
mod transactions;
mod turns;
mod undoing_turns;
mod web;
#[cfg(windows)]
mod windows;
mod writing;

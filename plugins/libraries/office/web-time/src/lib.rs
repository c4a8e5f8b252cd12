//! Stands in for the `web-time` crate, which calamine depends on through `cfb`.
//!
//! In Wasm, the real one links wasm-bindgen, whose imports stay in the module even when nothing
//! calls them. `cfb` asks for the time only to write a file, and no guest has it write one.

pub use std::time::*;

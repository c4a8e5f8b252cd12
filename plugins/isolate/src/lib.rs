//! QuickJS as a WebAssembly component: the guest that runs scripts.
//!
//! Rust holds the engine and the bridge to the host. The globals, the event loop and the SDK are
//! JavaScript, which [`Guest::prepare`] evaluates before the snapshot is taken. Nothing here is
//! trusted: the host checks and counts every call, and enforces every limit.

mod engine;
mod failure;
mod heap;
mod lines;
mod modules;
mod native;
mod run;

#[allow(unsafe_code, missing_docs, clippy::undocumented_unsafe_blocks)]
mod bindings {
    wit_bindgen::generate!({ path: "../../wit", world: "script" });

    use crate::Isolate;
    export!(Isolate);
}

use script_syntax::Script;

use crate::bindings::{Failure, Guest};
use crate::run::Run;

struct Isolate;

impl Guest for Isolate {
    fn prepare(modules: Vec<(String, String)>) -> Result<(), String> {
        engine::start(modules)?;
        // QuickJS builds many built-ins on first use; do that once, for every run to come.
        let warm_up = include_str!("../js/warm-up.js");
        Self::run(warm_up.to_owned(), None, u32::MAX, false).map_err(|failure| failure.message)?;
        engine::settle();
        Ok(())
    }

    fn run(
        source: String,
        input: Option<String>,
        result_bytes: u32,
        reports_lines: bool,
    ) -> Result<String, Failure> {
        // The instance is dropped after its one run.
        let source = &*source.leak();
        let script = Script::new(source).map_err(|error| failure::unparsed(source, error))?;
        let script = &*Box::leak(script.into());
        if reports_lines {
            lines::report_for(source, script);
        }
        engine::with(|ctx| {
            let ending = Run { ctx: &ctx, result_bytes }.to_end(script, input);
            let ending = ending.map_err(|error| failure::internal(&ctx, error))?;
            ending.map_err(|fault| failure::thrown(source, script, fault))
        })
    }
}

//! QuickJS as a WebAssembly component: the guest that runs scripts.
//!
//! Rust holds the engine and the bridge to the host. The globals, the event loop and the SDK are
//! JavaScript, which [`Guest::prepare`] evaluates before the snapshot is taken. Nothing here is
//! trusted: the host checks and counts every call, and enforces every limit.

mod engine;
mod failure;
mod native;

#[allow(unsafe_code, missing_docs, clippy::undocumented_unsafe_blocks)]
mod bindings {
    wit_bindgen::generate!({ path: "../../wit", world: "script" });

    use crate::Isolate;
    export!(Isolate);
}

use rquickjs::{Ctx, Object, Value, context::EvalOptions};
use script_syntax::Script;

use crate::bindings::{Failure, Guest};
use crate::engine::Runtime;

struct Isolate;

impl Guest for Isolate {
    fn prepare(modules: Vec<(String, String)>) -> Result<(), String> {
        engine::start(modules)?;
        // QuickJS builds many built-ins on first use; do that once, for every run to come.
        let warm_up = include_str!("../js/warm-up.js");
        Self::run(warm_up.to_owned(), None, u32::MAX).map_err(|failure| failure.error.message)?;
        engine::settle();
        Ok(())
    }

    fn run(source: String, input: Option<String>, result_bytes: u32) -> Result<String, Failure> {
        let script = Script::new(&source).map_err(|error| failure::unparsed(&source, error))?;
        engine::with(|ctx, runtime| {
            let ending = drive(&ctx, &runtime, &script, input, result_bytes);
            let explain = |thrown| failure::thrown(&source, &script, thrown);
            match ending.map_err(|error| failure::internal(&ctx, error))? {
                Ending::Json(json) => Ok(json),
                Ending::Fault(fault) => Err(explain(fault)),
            }
        })
    }
}

enum Ending {
    Json(String),
    Fault(failure::Fault),
}

/// Starts the script, then alternates QuickJS's jobs with turns of the event loop.
fn drive<'js>(
    ctx: &Ctx<'js>,
    runtime: &Runtime<'js>,
    script: &Script<'_>,
    input: Option<String>,
    result_bytes: u32,
) -> rquickjs::Result<Ending> {
    let mut options = EvalOptions::default();
    options.strict = false;
    options.backtrace_barrier = true;
    options.filename = Some(failure::FILE_NAME.to_owned());
    match ctx.eval_with_options::<Value, _>(script.code.as_str(), options) {
        Ok(factory) => {
            let imports = script.imports.iter().map(|import| {
                let object = Object::new(ctx.clone())?;
                object.set("specifier", import.specifier.as_str())?;
                object.set("name", import.name.as_deref())?;
                object.set("binds", import.local.is_some())?;
                object.set("offset", import.offset)?;
                Ok(object)
            });
            let imports = imports.collect::<rquickjs::Result<Vec<_>>>()?;
            runtime.start.call::<_, ()>((factory, imports, input, f64::from(result_bytes)))?;
        }
        Err(_) => return runtime.uncompiled.call((ctx.catch(),)).map(Ending::Fault),
    }
    loop {
        while ctx.drain_jobs().is_err() {
            runtime.fail.call::<_, ()>((ctx.catch(),))?;
        }
        let ending: Value = runtime.step.call(())?;
        if let Some(json) = ending.as_string() {
            return json.to_string().map(Ending::Json);
        } else if ending.is_object() {
            return ending.get().map(Ending::Fault);
        }
    }
}

//! A language's guest: a component of the world `script`, of which each run has a fresh instance.

use std::sync::Arc;

use serde::Serialize;
use tokio::sync::OnceCell;
use turnbox_gate::{Error, Limits, Result, clipped, error, size};
use wasmtime::Trap;
use wasmtime::component::{HasSelf, Linker};

pub(super) use self::bindings::Failure;
use self::bindings::ScriptPre;
use self::bindings::turnbox::host::isolate::{Host, Level};
use super::{Guest, Kind, Lifetime, Run, Runtime, Ticker, cache, engine};
use crate::dispatch::{Call, Image, LogLevel};
use crate::os;

const MAX_WARNINGS: usize = 8;
const MAX_IMAGE_BYTES: usize = 1 << 20;

#[allow(missing_docs, unused_qualifications)]
mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "script",
        imports: {
            "turnbox:host/isolate.call": async | trappable,
            "turnbox:host/isolate.compute": async | trappable,
        },
        exports: { default: async },
    });
}

pub(super) struct Isolate {
    guest: &'static Guest<'static>,
    runtime: Arc<Runtime>,
    loaded: OnceCell<Loaded>,
}

pub(super) struct Loaded {
    script: ScriptPre<Run>,
    ticker: Ticker,
}

impl Isolate {
    pub fn new(guest: &'static Guest<'static>, runtime: Arc<Runtime>) -> Self {
        Self { guest, runtime, loaded: OnceCell::new() }
    }

    pub async fn load(&self) -> Result<&Loaded> {
        let load = || async {
            let (guest, runtime) = (self.guest, self.runtime.clone());
            match runtime.lifetime {
                // Nothing else is waiting for this thread, and starting another takes time.
                Lifetime::OneRun => Loaded::new(guest, &runtime),
                Lifetime::ManyRuns => os::unblock(move || Loaded::new(guest, &runtime)).await,
            }
        };
        self.loaded.get_or_try_init(load).await
    }
}

impl Loaded {
    fn new(guest: &Guest<'_>, runtime: &Runtime) -> Result<Self> {
        let engine = engine::new(Kind::Script, runtime)?;
        let component = cache::load(&engine, &runtime.cache, guest)
            .map_err(|cause| error!(Unavailable, "The isolate cannot be compiled: {cause:#}."))?;
        let mut linker = Linker::new(&engine);
        let linked = bindings::Script::add_to_linker::<_, HasSelf<_>>(&mut linker, |run| run)
            .and_then(|()| ScriptPre::new(linker.instantiate_pre(&component)?));
        let script = linked
            .map_err(|cause| error!(Internal, "The isolate does not fit this host: {cause:#}."))?;
        Ok(Self { script, ticker: Ticker::start(engine)? })
    }

    /// Gives the run back, with the script's result as JSON or its own failure. The outer error is the host's.
    pub async fn evaluate(
        &self,
        run: Run,
        code: &str,
        input: Option<&String>,
        reports_lines: bool,
        limits: &Limits,
    ) -> (Run, Result<Result<String, Failure>>) {
        let mut store = Run::store(run, self.script.engine(), limits);
        let _ticking = self.ticker.keep_ticking();
        let result_bytes = limits.result_bytes.try_into().unwrap_or(u32::MAX);
        let ended = match self.script.instantiate_async(&mut store).await {
            Ok(instance) => instance
                .call_run(&mut store, code, input.map(|it| &**it), result_bytes, reports_lines)
                .await
                .map_err(trapped),
            Err(cause) => Err(error!(
                Unavailable,
                "No isolate can be started: {cause:#}. The operator can free some memory, or lower `--memory`."
            )),
        };
        (store.into_data(), ended)
    }
}

/// Why wasmtime stopped the isolate.
fn trapped(cause: wasmtime::Error) -> Error {
    match (cause.downcast_ref::<Error>(), cause.downcast_ref::<Trap>()) {
        (Some(limit), _) => limit.clone(),
        // The guest's own stack is at the bottom of its memory, so overflowing it is out of bounds.
        (_, Some(Trap::StackOverflow | Trap::MemoryOutOfBounds)) => {
            error!(TooLarge, "The script, or its data, is nested too deeply. Flatten it.")
        }
        _ => error!(
            Internal,
            "The isolate stopped unexpectedly: {cause:#}. Please report this, with the script."
        ),
    }
}

impl Host for Run {
    async fn call(&mut self, request: Vec<u8>) -> wasmtime::Result<Vec<u8>> {
        let call = rmp_serde::from_slice(&request).unwrap_or_else(|cause| Call::unreadable(&cause));
        drop(request);
        let mut answer = Vec::with_capacity(256);
        let mut encoder = rmp_serde::Serializer::new(&mut answer).with_struct_map();
        Self::call(self, call).await?.serialize(&mut encoder)?;
        Ok(answer)
    }

    async fn compute(
        &mut self,
        library: String,
        function: String,
        arguments: Vec<u8>,
    ) -> wasmtime::Result<Result<Vec<u8>, (String, String)>> {
        let answer = Self::compute(self, &library, &function, &arguments).await?;
        Ok(answer.map_err(|error| (error.code.to_string(), error.message)))
    }

    fn log(&mut self, level: Level, text: String) -> bool {
        let level = match level {
            Level::Debug => LogLevel::Debug,
            Level::Log => LogLevel::Log,
            Level::Info => LogLevel::Info,
            Level::Warn => LogLevel::Warn,
            Level::Error => LogLevel::Error,
        };
        self.logs.write(level, text)
    }

    fn show(&mut self, media_type: String, data: Vec<u8>) -> Result<(), String> {
        if self.images.len() == Image::MAX_COUNT {
            let most = Image::MAX_COUNT;
            return Err(format!("A run can show {most} pictures. Show the rest in another."));
        }
        if data.len() > MAX_IMAGE_BYTES || !matches!(&*media_type, "image/png" | "image/jpeg") {
            return Err(format!(
                "A picture must be a PNG or a JPEG of up to {}.",
                size(MAX_IMAGE_BYTES)
            ));
        }
        self.images.push(Image::new(media_type, &data));
        Ok(())
    }

    fn warn(&mut self, text: String) {
        self.warnings
            .extend((self.warnings.len() < MAX_WARNINGS).then(|| clipped(&text, 500).into()));
    }
}

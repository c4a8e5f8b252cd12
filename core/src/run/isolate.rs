//! A language's guest: a component of the world `script`, of which each run has a fresh instance.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use tokio::sync::OnceCell;
use turnbox_gate::{Error, Limits, Result, error, hint, size};
use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Engine, Trap};

pub(super) use self::bindings::Failure;
use self::bindings::ScriptPre;
use self::bindings::turnbox::host::files;
use self::bindings::turnbox::host::isolate::{self, Host, Level};
use super::filesystem::{Fault, Filesystem};
use super::{Kind, Lifetime, Run, Runtime, Ticker, cache, engine};
use crate::dispatch::{Call, Image, LogLevel};
use crate::os;

const MAX_IMAGE_BYTES: usize = 1 << 20;

#[allow(missing_docs, unused_qualifications)]
mod bindings {
    crate::bindgen! {
        world: "script",
        imports: {
            "turnbox:host/isolate.call": async | trappable,
            "turnbox:host/isolate.compute": async | trappable,
            "turnbox:host/files.save-closed": async | trappable,
            "turnbox:host/files.set-mode": async | trappable,
        },
        exports: { default: async },
    }
}

/// A language's guest, as it is committed.
pub(super) struct Built {
    pub name: &'static str,
    pub sha256: &'static str,
    /// Gives the component. It is called only if the cache does not have that compiled.
    pub wasm: fn() -> wasmtime::Result<Cow<'static, [u8]>>,
    /// Whether it imports `wasi:filesystem`.
    pub has_files: bool,
}

/// What the languages of one host share: a pool of instances, and a clock.
pub(super) type Shared = OnceLock<Result<(Engine, Arc<Ticker>)>>;

pub(super) struct Isolate {
    pub built: &'static Built,
    runtime: Arc<Runtime>,
    shared: Arc<Shared>,
    loaded: OnceCell<Loaded>,
}

pub(super) struct Loaded {
    script: ScriptPre<Run>,
    ticker: Arc<Ticker>,
}

impl Isolate {
    pub fn new(built: &'static Built, runtime: Arc<Runtime>, shared: Arc<Shared>) -> Self {
        Self { built, runtime, shared, loaded: OnceCell::new() }
    }

    pub async fn load(&self) -> Result<&Loaded> {
        let load = || async {
            let (built, runtime, shared) = (self.built, self.runtime.clone(), self.shared.clone());
            let load = move || Loaded::new(built, &runtime, &shared);
            match self.runtime.lifetime {
                // Nothing else is waiting for this thread, and starting another takes time.
                Lifetime::OneRun => load(),
                Lifetime::ManyRuns => os::unblock(load).await,
            }
        };
        self.loaded.get_or_try_init(load).await
    }
}

impl Loaded {
    fn new(built: &Built, runtime: &Runtime, shared: &Shared) -> Result<Self> {
        let start = || engine::ticking(Kind::Script, runtime);
        let ((engine, ticker), name) = (shared.get_or_init(start).clone()?, built.name);
        let component = cache::load_with(&engine, &runtime.cache, name, built.sha256, built.wasm)
            .map_err(|cause| {
            error!(Unavailable, "The {name} cannot be compiled: {cause:#}.")
        })?;
        let link = || {
            let mut linker = Linker::new(&engine);
            isolate::add_to_linker::<_, HasSelf<_>>(&mut linker, |run| run)?;
            if built.has_files {
                files::add_to_linker::<_, HasSelf<_>>(&mut linker, |run| run)?;
                #[cfg(feature = "wasi")]
                super::filesystem::wasi::add_to_linker(&mut linker)?;
            }
            ScriptPre::new(linker.instantiate_pre(&component)?)
        };
        let script = link()
            .map_err(|cause| error!(Internal, "The {name} does not fit this host: {cause:#}."))?;
        Ok(Self { script, ticker })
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
                "No isolate can be started: {cause:#}. The operator can free some memory, or lower {}.",
                hint!("`--memory`", "a run's limit")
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
        Self::warn(self, &text);
    }
}

impl files::Host for Run {
    async fn save_closed(&mut self) -> wasmtime::Result<bool> {
        let saved = Filesystem(self).save_closed().await;
        noted(self, saved)
    }

    async fn set_mode(&mut self, path: String, mode: u32) -> wasmtime::Result<bool> {
        let set = Filesystem(self).set_mode(&path, mode).await;
        noted(self, set)
    }

    fn refusal(&mut self) -> Option<(String, String)> {
        Filesystem(self).take_refusal().map(|error| (error.code.to_string(), error.message))
    }

    fn details(&mut self) -> (u64, u32) {
        Filesystem(self).details()
    }
}

/// Gives whether it succeeded, and leaves any refusal for the guest to ask for.
fn noted(run: &mut Run, result: Result<(), Fault>) -> wasmtime::Result<bool> {
    match result {
        Ok(()) => return Ok(true),
        Err(Fault::Plain(_)) => Filesystem(run).note_refusal(None),
        Err(Fault::Refused(refusal)) => Filesystem(run).note_refusal(Some(refusal)),
        Err(Fault::Fatal(error)) => return Err(error.into()),
    }
    Ok(false)
}

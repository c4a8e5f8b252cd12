//! Runs a plugin's function in a fresh instance.

use std::sync::{Arc, OnceLock};

use serde_json::Value;
use tokio::sync::Semaphore;
use turnbox_core::dispatch::Dispatch;
use turnbox_core::run::cache::{self, Guest};
use turnbox_core::run::{Kind, MAX_MESSAGE_BYTES, Run, Runtime, Ticker, check_size, engine, share};
use turnbox_core::text::tail;
use turnbox_gate::{Authority, Error, ErrorCode, Result, clipped, error, fail};
use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Store, Trap};
use wasmtime_wasi::I32Exit;

use super::glue::bindings::turnbox::host::types;
use super::glue::bindings::{Plugin, PluginPre};
use super::glue::{Description, PluginRun};
use super::link_error;
use super::wasi::Wasi;

/// The codes that a plugin may give on its own authority. The rest speak for the host.
const PLUGINS_OWN: [ErrorCode; 9] = [
    ErrorCode::BadRequest,
    ErrorCode::NotFound,
    ErrorCode::AlreadyExists,
    ErrorCode::Conflict,
    ErrorCode::BinaryFile,
    ErrorCode::TooLarge,
    ErrorCode::InvalidDocument,
    ErrorCode::PasswordRequired,
    ErrorCode::Unavailable,
];

/// How much of the end of a plugin's output a failure quotes.
const QUOTED_BYTES: usize = 2000;

/// A host's means of running plugins. Nothing is set up until the first is loaded.
pub(crate) struct PluginRunner {
    runtime: Arc<Runtime>,
    ready: OnceLock<Result<Ready>>,
    slots: Semaphore,
}

struct Ready {
    linker: Linker<PluginRun>,
    ticker: Ticker,
}

/// A plugin that is compiled, and whose imports are all there.
pub(crate) struct Linked {
    name: String,
    instance: PluginPre<PluginRun>,
}

impl Ready {
    fn new(runtime: &Runtime) -> Result<Self> {
        let engine = engine::new(Kind::Plugin, runtime)?;
        let mut linker = Linker::new(&engine);
        Plugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |run| run)
            .and_then(|()| wasmtime_wasi::p2::add_to_linker_async(&mut linker))
            .map_err(|cause| error!(Internal, "Plugins cannot be linked: {cause:#}."))?;
        Ok(Self { linker, ticker: Ticker::start(engine)? })
    }
}

impl PluginRunner {
    pub fn new(runtime: Arc<Runtime>) -> Self {
        let slots = Semaphore::new(engine::slots(Kind::Plugin, &runtime.limits) as usize);
        Self { runtime, ready: OnceLock::new(), slots }
    }

    fn ready(&self) -> Result<&Ready> {
        self.ready.get_or_init(|| Ready::new(&self.runtime)).as_ref().map_err(Error::clone)
    }

    /// Compiles a plugin, unless the cache has it. This blocks.
    pub fn link(&self, guest: &Guest<'_>) -> Result<Linked> {
        let (name, linker) = (guest.name, &self.ready()?.linker);
        link_error::check_header(name, guest.wasm)?;
        let component = cache::load(linker.engine(), &self.runtime.cache, guest)
            .map_err(|cause| link_error::invalid(name, &cause))?;
        link_error::check_interfaces(name, &component)?;
        let linked = linker
            .instantiate_pre(&component)
            .map_err(|cause| link_error::unlinkable(name, &cause))?;
        let instance = PluginPre::new(linked).map_err(|cause| link_error::invalid(name, &cause))?;
        Ok(Linked { name: name.to_owned(), instance })
    }

    /// Removes a plugin's compiled code.
    pub fn forget(&self, sha256: &str) {
        cache::forget(&self.runtime.cache, sha256);
    }

    pub async fn describe(
        &self,
        plugin: &Linked,
        turn: &Authority,
        call: Box<dyn Dispatch>,
    ) -> Result<Description> {
        self.in_fresh_instance(plugin, turn, call, async |instance, store| {
            instance.turnbox_host_tools().call_describe(store).await.map(Ok)
        })
        .await
    }

    pub async fn run(
        &self,
        plugin: &Linked,
        turn: &Authority,
        call: Box<dyn Dispatch>,
        tool: &str,
        input: &String,
    ) -> Result<String> {
        let run = async |instance: Plugin, store: &mut Store<PluginRun>| {
            instance.turnbox_host_tools().call_run(store, tool, input).await
        };
        let output = self.in_fresh_instance(plugin, turn, call, run).await?;
        let limit = turn.limits.result_bytes;
        check_size("The plugin's result", output.len(), limit, "Ask it for less")?;
        if let Err(cause) = serde_json::from_str::<Value>(&output) {
            let name = &plugin.name;
            if cause.to_string().starts_with("recursion limit") {
                fail!(TooLarge, "The result of the {name} is nested too deeply. Ask it for less.");
            }
            fail!(
                PluginError,
                "The result of the {name} is not JSON: {cause}. Report this to its author."
            );
        }
        Ok(output)
    }

    /// Initialisation is under the same limits as the call.
    async fn in_fresh_instance<T>(
        &self,
        plugin: &Linked,
        turn: &Authority,
        dispatcher: Box<dyn Dispatch>,
        body: impl AsyncFnOnce(
            Plugin,
            &mut Store<PluginRun>,
        ) -> wasmtime::Result<Result<T, types::Error>>,
    ) -> Result<T> {
        let Ready { linker, ticker } = self.ready()?;
        let share = self.runtime.shares.of(turn);
        let _slot = share::slot(share.as_deref(), Kind::Plugin, &self.slots).await;
        let limits = &turn.limits;
        let run = Run::new(&self.runtime, Kind::Plugin, turn, dispatcher);
        let (clock, _ticking) = (run.clock.clone(), ticker.keep_ticking());
        let state = PluginRun { run, wasi: Wasi::new(limits.log_bytes) };
        let mut store = Run::store(state, linker.engine(), limits);
        let call = async {
            let instance = plugin.instance.instantiate_async(&mut store).await?;
            body(instance, &mut store).await
        };
        // No tick reaches a guest that is asleep in WASI.
        let ended = clock.limiting(call).await.unwrap_or_else(|timeout| Err(timeout.into()));

        let PluginRun { run, wasi, .. } = store.into_data();
        let printed = wasi.output.text();
        let result = ended.map_err(|cause| stopped(&plugin.name, &cause, &printed))?;
        if let Some(sink) = self.runtime.log_sink.filter(|_| !printed.is_empty()) {
            sink(&printed);
        }
        result.map_err(|error| reported(&plugin.name, &error, &run))
    }
}

/// A failure that a plugin reported. It is not trusted to name a refusal that never happened.
fn reported(name: &str, types::Error { code, message }: &types::Error, run: &Run) -> Error {
    let message = clipped(message, MAX_MESSAGE_BYTES);
    match run.trusted_code(code, &PLUGINS_OWN) {
        Some(code) => code.because(message),
        None if ["", "plugin_error"].contains(&&**code) => {
            error!(PluginError, "The {name} failed: {message}")
        }
        None => error!(PluginError, "The {name} failed with {:?}: {message}", clipped(code, 64)),
    }
}

/// Why a plugin did not return, with its last words.
fn stopped(name: &str, cause: &wasmtime::Error, printed: &str) -> Error {
    let mut error = cause.downcast_ref::<Error>().cloned().unwrap_or_else(|| {
        let how = match (cause.downcast_ref::<I32Exit>(), cause.downcast_ref::<Trap>()) {
            (Some(I32Exit(_)), _) => "exited, where it should have returned".to_owned(),
            (_, Some(trap)) => format!("crashed ({trap})"),
            _ => format!("failed ({})", link_error::root_cause(cause)),
        };
        error!(PluginError, "The {name} {how}. Report this to its author.")
    });
    if !printed.is_empty() {
        let quoted = tail(printed, QUOTED_BYTES);
        let cut = if quoted.len() < printed.len() { "…" } else { "" };
        error.message += &format!(" It printed:\n{cut}{quoted}");
    }
    error
}

//! Runs a plugin's function in a fresh instance.

use std::sync::{Arc, OnceLock};

use serde_json::Value;
use tokio::sync::Semaphore;
use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Store, Trap};
use wasmtime_wasi::I32Exit;

use super::cache::{self, Guest};
use super::glue::Description;
use super::glue::bindings::turnbox::host::types;
use super::glue::plugin::{Plugin, PluginPre};
use super::isolate::{MAX_MESSAGE_BYTES, check_size};
use super::state::Run;
use super::ticker::Ticker;
use super::{Kind, Runtime, engine, misfit};
use crate::actions::{Json, PluginCall};
use crate::error::{Error, ErrorCode, Result, fail};
use crate::outcome::{Log, LogLevel};
use crate::text::{clipped, tail};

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
    linker: Linker<Run>,
    ticker: Ticker,
}

/// A plugin that is compiled, and whose imports are all there.
pub(crate) struct Linked {
    name: String,
    instance: PluginPre<Run>,
}

impl Ready {
    fn new(runtime: &Runtime) -> Result<Self> {
        let engine = engine::new(Kind::Plugin, runtime)?;
        let mut linker = Linker::new(&engine);
        Plugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |run| run)
            .and_then(|()| wasmtime_wasi::p2::add_to_linker_async(&mut linker))
            .map_err(|cause| {
                ErrorCode::Internal.because(format!("Plugins cannot be linked: {cause:#}."))
            })?;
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
        misfit::check_header(name, guest.wasm)?;
        let component = cache::load(linker.engine(), &self.runtime.cache, guest)
            .map_err(|cause| misfit::invalid(name, &cause))?;
        misfit::check_interfaces(name, &component)?;
        let linked =
            linker.instantiate_pre(&component).map_err(|cause| misfit::unlinkable(name, &cause))?;
        let instance = PluginPre::new(linked).map_err(|cause| misfit::invalid(name, &cause))?;
        Ok(Linked { name: name.to_owned(), instance })
    }

    /// Removes a plugin's compiled code.
    pub fn forget(&self, sha256: &str) {
        cache::forget(&self.runtime.cache, sha256);
    }

    pub async fn describe(&self, plugin: &Linked, call: PluginCall) -> Result<Description> {
        self.in_fresh_instance(plugin, call, async |instance, store| {
            instance.turnbox_host_tools().call_describe(store).await.map(Ok)
        })
        .await
    }

    pub async fn run(
        &self,
        plugin: &Linked,
        call: PluginCall,
        tool: &str,
        input: &Json,
    ) -> Result<Json> {
        let run = async |instance: Plugin, store: &mut Store<Run>| {
            instance.turnbox_host_tools().call_run(store, tool, input).await
        };
        let output = self.in_fresh_instance(plugin, call, run).await?;
        let limit = self.runtime.limits.result_bytes;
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
        PluginCall { scope, gate, files }: PluginCall,
        body: impl AsyncFnOnce(Plugin, &mut Store<Run>) -> wasmtime::Result<Result<T, types::Error>>,
    ) -> Result<T> {
        let Ready { linker, ticker } = self.ready()?;
        let _slot = self.slots.acquire().await;
        let run = Run::new(&self.runtime, Kind::Plugin, Arc::new(scope), gate, files);
        let mut store = run.into_store(linker.engine());
        let (clock, _ticking) = (store.data().clock.clone(), ticker.keep_ticking());
        let call = async {
            let instance = plugin.instance.instantiate_async(&mut store).await?;
            body(instance, &mut store).await
        };
        let ended = tokio::select! {
            biased;
            ended = call => ended,
            // No tick reaches a guest that is asleep in WASI.
            timeout = clock.expiry() => Err(timeout.into()),
        };

        let Run { issued, wasi, .. } = store.into_data();
        let printed = wasi.printed();
        let result = ended.map_err(|cause| stopped(&plugin.name, &cause, &printed))?;
        if let Some(sink) = self.runtime.log_sink.filter(|_| !printed.is_empty()) {
            sink(&Log { level: LogLevel::Log, text: printed });
        }
        result.map_err(|error| reported(&plugin.name, &error, &issued))
    }
}

/// A failure that a plugin reported. It is not trusted to name a refusal that never happened.
fn reported(
    name: &str,
    types::Error { code, message }: &types::Error,
    issued: &[ErrorCode],
) -> Error {
    let message = clipped(message, MAX_MESSAGE_BYTES);
    match ErrorCode::named(code).filter(|code| PLUGINS_OWN.contains(code) || issued.contains(code))
    {
        Some(code) => code.because(message),
        None if ["", "plugin_error"].contains(&&**code) => {
            ErrorCode::PluginError.because(format!("The {name} failed: {message}"))
        }
        None => ErrorCode::PluginError
            .because(format!("The {name} failed with {:?}: {message}", clipped(code, 64))),
    }
}

/// Why a plugin did not return, with its last words.
fn stopped(name: &str, cause: &wasmtime::Error, printed: &str) -> Error {
    let mut error = cause.downcast_ref::<Error>().cloned().unwrap_or_else(|| {
        let how = match (cause.downcast_ref::<I32Exit>(), cause.downcast_ref::<Trap>()) {
            (Some(I32Exit(_)), _) => "exited, where it should have returned".to_owned(),
            (_, Some(trap)) => format!("crashed ({trap})"),
            _ => format!("failed ({})", misfit::told(cause)),
        };
        ErrorCode::PluginError.because(format!("The {name} {how}. Report this to its author."))
    });
    if !printed.is_empty() {
        let quoted = tail(printed, QUOTED_BYTES);
        let cut = if quoted.len() < printed.len() { "…" } else { "" };
        error.message += &format!(" It printed:\n{cut}{quoted}");
    }
    error
}

//! Runs a plugin's function in a fresh instance.

use std::sync::{Arc, OnceLock};

use tokio::sync::Semaphore;
use turnbox_core::dispatch::{Dispatch, Printed};
use turnbox_core::run::cache::{self, Guest};
use turnbox_core::run::{Interpreter, Kind, Run, Runtime, Ticker, engine, share};
use turnbox_core::{Log, LogLevel};
use turnbox_gate::{Authority, Error, ErrorCode, Result, error};
use wasmtime::Store;
use wasmtime::component::{Component, ComponentExportIndex, Instance, InstancePre, Linker};

use super::glue::bindings::turnbox::host::types;
use super::glue::{self, Config, Description, PluginRun, RequestDescription};
use super::inspect::{self, Outline};
use super::{failure, foreign, python};
use crate::store::Tool;

/// A host's means of running plugins. Nothing is set up until the first is loaded.
pub(crate) struct PluginRunner {
    pub(super) runtime: Arc<Runtime>,
    ready: OnceLock<Result<Ready>>,
    pub(super) slots: Semaphore,
}

pub(super) struct Ready {
    linker: Linker<PluginRun>,
    ticker: Arc<Ticker>,
    pub python: Interpreter,
}

/// A plugin that is compiled, and whose imports are all there.
pub(crate) struct Linked {
    name: String,
    code: Code,
}

enum Code {
    /// With its interface `tools`, and that one's function `run`.
    Own(Compiled, ComponentExportIndex, ComponentExportIndex),
    Foreign(Compiled),
    Python(python::Program),
}

struct Compiled {
    instance: InstancePre<PluginRun>,
    #[cfg(feature = "web")]
    imports_http: bool,
    is_foreign: bool,
}

/// What one call of a plugin has.
pub(crate) struct Invocation<'a> {
    pub turn: &'a Authority,
    pub dispatch: Box<dyn Dispatch>,
    pub config: Config,
    /// Whether it has requested any of the workspace.
    pub has_files: bool,
}

/// How a guest ended: by returning, with a code and a message, or by being stopped.
pub(super) type Ended<T> = Result<Result<T, (String, String)>>;

impl Ready {
    fn new(runtime: &Arc<Runtime>) -> Result<Self> {
        let (engine, ticker) = engine::ticking(Kind::Plugin, runtime)?;
        let linker = glue::linker(&engine)
            .map_err(|cause| error!(Internal, "Plugins cannot be linked: {cause:#}."))?;
        Ok(Self { linker, python: Interpreter::new(runtime, (engine, ticker.clone())), ticker })
    }
}

impl Linked {
    /// The component, if it was not written for turnbox.
    pub fn foreign(&self) -> Option<&Component> {
        if let Code::Foreign(it) = &self.code { Some(it.instance.component()) } else { None }
    }
}

impl PluginRunner {
    pub fn new(runtime: Arc<Runtime>) -> Self {
        let slots = Semaphore::new(engine::slots(Kind::Plugin, &runtime.limits) as usize);
        Self { runtime, ready: OnceLock::new(), slots }
    }

    pub(super) fn ready(&self) -> Result<&Ready> {
        self.ready.get_or_init(|| Ready::new(&self.runtime)).as_ref().map_err(Error::clone)
    }

    /// Refuses a component for its imports, in the time that reading them takes. This blocks.
    pub fn check_imports(&self, name: &str, outline: &Outline<'_>) -> Result<()> {
        let linker = &self.ready()?.linker;
        let head = Component::new(linker.engine(), outline.head)
            .map_err(|cause| inspect::invalid(name, &cause))?;
        linker.instantiate_pre(&head).map(drop).map_err(|cause| inspect::unlinkable(name, &cause))
    }

    /// Compiles a plugin, unless the cache has it. This blocks.
    pub fn link(&self, guest: &Guest<'_>) -> Result<Linked> {
        let (name, linker) = (guest.name, &self.ready()?.linker);
        let (outline, linked) =
            (Outline::of(name, guest.wasm)?, |code| Linked { name: name.into(), code });
        if let Some(section) = outline.section(python::SECTION) {
            return Ok(linked(Code::Python(python::Program::unpack(guest, section)?)));
        }
        let component = cache::load(linker.engine(), &self.runtime.cache, guest)
            .map_err(|cause| inspect::invalid(name, &cause))?;
        let compiled = Compiled {
            is_foreign: outline.is_foreign(),
            instance: linker
                .instantiate_pre(&component)
                .map_err(|cause| inspect::unlinkable(name, &cause))?,
            #[cfg(feature = "web")]
            imports_http: outline.imports.iter().any(|it| it.starts_with("wasi:http/")),
        };
        let Some(tools) = outline.tools().and_then(|it| component.get_export_index(None, it))
        else {
            return Ok(linked(Code::Foreign(compiled)));
        };
        let run = component.get_export_index(Some(&tools), "run");
        let lacking = || inspect::invalid(name, &wasmtime::format_err!("its `tools` has no `run`"));
        Ok(linked(Code::Own(compiled, tools, run.ok_or_else(lacking)?)))
    }

    /// Removes a plugin's compiled code.
    pub fn forget(&self, sha256: &str) {
        cache::forget(&self.runtime.cache, sha256);
    }

    /// Does what is needed once, before a plugin's first call. `closed` gives a call that can do nothing.
    pub async fn prepare<'a>(
        &self,
        plugin: &Linked,
        closed: impl FnOnce() -> Invocation<'a>,
    ) -> Result<()> {
        match &plugin.code {
            Code::Python(program) => program.prepare(self, &plugin.name, closed).await,
            Code::Own(..) | Code::Foreign(_) => Ok(()),
        }
    }

    /// For a plugin that was written for turnbox.
    pub async fn describe(
        &self,
        plugin: &Linked,
        call: Invocation<'_>,
    ) -> Result<(Description, Vec<RequestDescription>)> {
        let (compiled, tools) = match &plugin.code {
            Code::Own(compiled, tools, _) => (compiled, tools),
            Code::Python(program) => return program.describe(self, &plugin.name, call).await,
            Code::Foreign(_) => {
                return Err(error!(Internal, "That component cannot describe itself."));
            }
        };
        let function = |name| compiled.instance.component().get_export_index(Some(tools), name);
        let describe = async |instance: Instance, store: &mut Store<PluginRun>| {
            let index =
                function("describe").ok_or(wasmtime::format_err!("it has no `describe`"))?;
            let (manifest,) =
                instance.get_typed_func(&mut *store, index)?.call_async(&mut *store, ()).await?;
            // WIT 1.0.0 has none.
            let (requests,) = match function("requests") {
                Some(index) => {
                    instance.get_typed_func(&mut *store, index)?.call_async(store, ()).await?
                }
                None => (Vec::new(),),
            };
            Ok(Ok((manifest, requests)))
        };
        self.in_fresh_instance(&plugin.name, compiled, call, describe).await
    }

    pub async fn run(
        &self,
        plugin: &Linked,
        call: Invocation<'_>,
        tool: &Tool,
        input: &String,
    ) -> Result<String> {
        let (name, limits) = (&*plugin.name, &call.turn.limits);
        let output = match &plugin.code {
            Code::Own(compiled, _, index) => {
                let run = async |instance: Instance, store: &mut Store<PluginRun>| {
                    let run = instance
                        .get_typed_func::<_, (Result<String, types::Error>,)>(&mut *store, index)?;
                    let (result,) = run.call_async(store, (&*tool.name, &**input)).await?;
                    Ok(result.map_err(|types::Error { code, message }| (code, message)))
                };
                self.in_fresh_instance(name, compiled, call, run).await?
            }
            Code::Foreign(compiled) => {
                let run = async |instance, store: &mut Store<PluginRun>| {
                    foreign::call(instance, store, tool, input, limits).await
                };
                Box::pin(self.in_fresh_instance(name, compiled, call, run)).await?
            }
            Code::Python(program) => {
                Box::pin(program.run(self, name, call, &tool.name, input)).await?
            }
        };
        failure::check_result(name, &output, limits).map(|()| output)
    }

    /// Initialisation is under the same limits as the call.
    async fn in_fresh_instance<T>(
        &self,
        name: &str,
        compiled: &Compiled,
        Invocation { turn, dispatch, config, .. }: Invocation<'_>,
        body: impl AsyncFnOnce(
            Instance,
            &mut Store<PluginRun>,
        ) -> wasmtime::Result<Result<T, (String, String)>>,
    ) -> Result<T> {
        let (Ready { linker, ticker, .. }, limits) = (self.ready()?, &turn.limits);
        let share = self.runtime.shares.of(turn);
        let _slot = share::slot(share.as_deref(), Kind::Plugin, &self.slots).await;
        let new = |dispatch| {
            PluginRun::new(Run::new(&self.runtime, Kind::Plugin, turn, dispatch), config, limits)
        };
        #[cfg(feature = "web")]
        let mut state = if compiled.imports_http {
            super::wasi_http::equip(dispatch, limits, new)
        } else {
            new(dispatch)
        };
        #[cfg(not(feature = "web"))]
        let mut state = new(dispatch);
        if compiled.is_foreign {
            state.make_root_the_workspace();
        }
        let (clock, _ticking) = (state.run.clock.clone(), ticker.keep_ticking());
        let mut store = Run::store(state, linker.engine(), limits);
        let call = async {
            let instance = compiled.instance.instantiate_async(&mut store).await?;
            body(instance, &mut store).await
        };
        // No tick reaches a guest that is asleep in WASI.
        let ended = clock.limiting(call).await.unwrap_or_else(|timeout| Err(timeout.into()));
        let (mut run, printed) = store.into_data().end();
        self.conclude(
            name,
            &mut run,
            ended.map_err(|cause| failure::stopped(name, &cause)),
            printed,
        )
        .await
    }

    /// Saves the files that it has left open, and passes on what it printed.
    pub(super) async fn conclude<T>(
        &self,
        name: &str,
        run: &mut Run,
        ended: Ended<T>,
        mut logs: Vec<Log>,
    ) -> Result<T> {
        let closed = run.close_files(ended.is_ok()).await;
        logs.extend(run.take_logs());
        let result = match ended {
            Ok(Ok(value)) => closed.map(|()| value),
            Ok(Err(reported)) => {
                let mut error = failure::reported(name, &reported, run);
                // Through WASI, it may have heard no more of a refusal than a number.
                let refusal =
                    logs.iter().rfind(|it| it.level == LogLevel::Warn).map(|it| it.text.clone());
                let refusal = refusal.filter(|_| error.code == ErrorCode::PluginError);
                for unheard in refusal.into_iter().chain(closed.err().map(|it| it.message)) {
                    if !error.message.contains(&unheard) {
                        error.message += &format!("\n{unheard}");
                    }
                }
                Err(error)
            }
            Err(mut stop) => {
                failure::quote(&mut stop, &logs);
                // The terminal would have them twice.
                Printed::of_caller().inspect(|caller| caller.add(logs));
                return Err(stop);
            }
        };
        match (Printed::of_caller().filter(|_| !logs.is_empty()), self.runtime.log_sink) {
            (Some(caller), _) => caller.add(logs),
            (None, Some(sink)) => logs.iter().for_each(|log| sink(&log.text)),
            (None, None) => {}
        }
        result
    }
}

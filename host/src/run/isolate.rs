//! Runs a script in a fresh instance of the JavaScript isolate.

use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;
use tokio::sync::{OnceCell, Semaphore};
use wasmtime::Trap;
use wasmtime::component::{HasSelf, Linker};

use super::cache::{self, Guest};
use super::engine::{self, Lifetime};
use super::glue::bindings::{self, Failure, ScriptPre};
use super::state::Run;
use super::ticker::Ticker;
use super::{Kind, Runtime};
use crate::actions::Scope;
use crate::error::{Error, ErrorCode, Result, fail};
use crate::gate::{Gate, Permit, RunCode};
use crate::outcome::{Outcome, ScriptError};
use crate::script::{Mode, Script};
use crate::text::{clipped, size};
use crate::workspace::{Files, Staging};

const ISOLATE: Guest<'_> = Guest {
    name: "isolate",
    wasm: include_bytes!("../../guests/isolate.wasm"),
    sha256: include_str!("../../guests/isolate.sha256"),
};

/// The failures that the isolate finds for itself.
const ISOLATES_OWN: [ErrorCode; 5] = [
    ErrorCode::SyntaxError,
    ErrorCode::ScriptError,
    ErrorCode::ImportRefused,
    ErrorCode::TooLarge,
    ErrorCode::MemoryExceeded,
];

pub(super) const MAX_MESSAGE_BYTES: usize = 8 << 10;

/// A host's means of running scripts. Nothing is compiled or reserved until the first one.
pub(crate) struct Isolates {
    runtime: Arc<Runtime>,
    ready: OnceCell<Ready>,
    slots: Semaphore,
}

struct Ready {
    script: ScriptPre<Run>,
    ticker: Ticker,
}

impl Ready {
    fn load(runtime: &Runtime) -> Result<Self> {
        let engine = engine::new(Kind::Script, runtime)?;
        let component = cache::load(&engine, &runtime.cache, &ISOLATE).map_err(|cause| {
            ErrorCode::Unavailable.because(format!("The isolate cannot be compiled: {cause:#}."))
        })?;
        let mut linker = Linker::new(&engine);
        let linked = bindings::Script::add_to_linker::<_, HasSelf<_>>(&mut linker, |run| run)
            .and_then(|()| ScriptPre::new(linker.instantiate_pre(&component)?));
        let script = linked.map_err(|cause| {
            ErrorCode::Internal.because(format!("The isolate does not fit this host: {cause:#}."))
        })?;
        Ok(Self { script, ticker: Ticker::start(engine)? })
    }
}

impl Isolates {
    pub fn new(runtime: Arc<Runtime>) -> Self {
        let slots = Semaphore::new(engine::slots(Kind::Script, &runtime.limits) as usize);
        Self { runtime, ready: OnceCell::new(), slots }
    }

    async fn ready(&self) -> Result<&Ready> {
        let load = || async {
            let runtime = self.runtime.clone();
            let load = move || Ready::load(&runtime);
            match self.runtime.lifetime {
                // Nothing else is waiting for this thread, and starting another takes time.
                Lifetime::OneRun => load(),
                Lifetime::ManyRuns => tokio::task::spawn_blocking(load).await.map_err(|cause| {
                    ErrorCode::Internal.because(format!("Loading the isolate failed: {cause}."))
                })?,
            }
        };
        self.ready.get_or_try_init(load).await
    }

    /// Loads the isolate ahead of the first script, which is left to report any failure.
    pub async fn warm_up(&self) {
        let _ = self.ready().await;
    }

    pub async fn run(
        &self,
        permit: Permit<RunCode>,
        scope: &Arc<Scope>,
        script: Script,
    ) -> Outcome {
        let mut outcome = Outcome::default();
        let staging = if script.mode == Mode::Apply { Staging::Off } else { Staging::On };
        let files = scope.workspace.clone().map(|workspace| Files::new(workspace, staging));
        let mut started = Instant::now();

        let result = async {
            check_size(
                "The script",
                script.code.len(),
                self.runtime.limits.source_bytes,
                "Keep data in files, and read it with fs",
            )?;
            let ready = self.ready().await?;
            let _slot = self.slots.acquire().await;
            started = Instant::now();
            let gate =
                permit.gate(None, self.runtime.limits.max_calls).staged(staging == Staging::On);
            let value =
                self.evaluate(ready, (scope, gate), files.clone(), &script, &mut outcome).await?;
            match (script.mode, &files) {
                (Mode::Atomic, Some(files)) => files.commit(&permit).await?,
                (Mode::DryRun, Some(files)) => outcome.diff = Some(files.preview().await?),
                (Mode::DryRun, None) => outcome.diff = Some(String::new()),
                (Mode::Apply | Mode::Atomic, _) => {}
            }
            Ok(value)
        }
        .await;

        if let Some(files) = files {
            (outcome.changes, outcome.warnings) = (files.take_changes(), files.take_warnings());
        }
        outcome.duration_ms = started.elapsed().as_micros() as f64 / 1000.0;
        match result {
            Ok(value) => Outcome { ok: true, value, ..outcome },
            Err(error) => Outcome { error: Some(error), ..outcome },
        }
    }

    /// Puts the run's logs and calls in `outcome`, however it ends.
    async fn evaluate(
        &self,
        ready: &Ready,
        (scope, gate): (&Arc<Scope>, Gate),
        files: Option<Files>,
        script: &Script,
        outcome: &mut Outcome,
    ) -> Result<Value, ScriptError> {
        let limits = &self.runtime.limits;
        let input = script.input.as_ref().map(Value::to_string);
        check_size(
            "The input",
            input.as_ref().map_or(0, String::len),
            limits.call_bytes,
            "Put it in a file",
        )?;

        let run = Run::new(&self.runtime, Kind::Script, scope.clone(), gate, files);
        let mut store = run.into_store(ready.script.engine());

        let _ticking = ready.ticker.keep_ticking();
        let ended = match ready.script.instantiate_async(&mut store).await {
            Ok(instance) => {
                let result_bytes = limits.result_bytes.try_into().unwrap_or(u32::MAX);
                instance
                    .call_run(&mut store, &script.code, input.as_ref(), result_bytes)
                    .await
                    .map_err(trapped)
            }
            Err(cause) => Err(ErrorCode::Unavailable.because(format!(
                "No isolate can be started: {cause:#}. Free some memory, or lower `--memory`."
            ))),
        };
        let Run { logs, calls, issued, .. } = store.into_data();
        (outcome.logs, outcome.calls) = (logs.entries, calls);

        let json = ended?.map_err(|failure| reported(failure, &issued))?;
        check_size(
            "The result",
            json.len(),
            limits.result_bytes,
            "Return a summary, or write it to a file",
        )?;
        let unreadable = |cause| {
            ErrorCode::ScriptError
                .because(format!("The result is not JSON: {cause}. Leave built-ins as they are."))
        };
        Ok(serde_json::from_str(&json).map_err(unreadable)?)
    }
}

pub(super) fn check_size(what: &str, bytes: usize, limit: usize, next: &str) -> Result<()> {
    if bytes > limit {
        fail!(TooLarge, "{what} is {bytes} bytes, over the limit of {}. {next}.", size(limit));
    }
    Ok(())
}

/// A failure that the isolate reported. It is not trusted to name a refusal that never happened.
fn reported(Failure { error, position, stack }: Failure, issued: &[ErrorCode]) -> ScriptError {
    let code = ErrorCode::named(&error.code)
        .filter(|code| ISOLATES_OWN.contains(code) || issued.contains(code));
    ScriptError {
        code: code.unwrap_or(ErrorCode::ScriptError),
        message: clipped(&error.message, MAX_MESSAGE_BYTES).into_owned(),
        line: position.map(|at| at.line),
        column: position.map(|at| at.column),
        stack: stack.map(|stack| clipped(&stack, MAX_MESSAGE_BYTES).into_owned()),
    }
}

/// Why wasmtime stopped the isolate.
fn trapped(cause: wasmtime::Error) -> Error {
    match (cause.downcast_ref::<Error>(), cause.downcast_ref::<Trap>()) {
        (Some(limit), _) => limit.clone(),
        // The guest's own stack is at the bottom of its memory, so overflowing it is out of bounds.
        (_, Some(Trap::StackOverflow | Trap::MemoryOutOfBounds)) => ErrorCode::TooLarge
            .because("The script, or its data, is nested too deeply. Flatten it."),
        _ => ErrorCode::Internal.because(format!(
            "The isolate stopped unexpectedly: {cause:#}. Please report this, with the script."
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_key_is_the_isolates_hash() {
        assert_eq!(crate::store::hash(ISOLATE.wasm), ISOLATE.sha256);
    }
}

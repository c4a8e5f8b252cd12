//! What the host keeps about one guest, above the dispatch: its limits, its log and its draft.

use std::sync::Arc;

use futures_util::FutureExt;
use turnbox_gate::{Authority, Error, ErrorCode, Limits, Result, clipped, error};
use wasmtime::component::ResourceTable;
use wasmtime::{Engine, Store, UpdateDeadline};

use super::filesystem::{self, Fault, Filesystem};
use super::library::Stop;
use super::logs::Logs;
use super::meter::{Clock, Memory};
use super::share::give_way;
use super::{Kind, Runtime, library};
use crate::dispatch::{Answer, Call, Dispatch, Ending, Image, Log, LogLevel, Mode, Reply};
use crate::workspace::Draft;

/// How many resources a guest may hold open. They take the host's memory, and not its own.
const MAX_RESOURCES: usize = 10_000;
const MAX_WARNINGS: usize = 8;

pub struct Run {
    dispatch: Box<dyn Dispatch>,
    /// All that it has staged, if it stages its writes.
    pub(super) draft: Option<Arc<Draft>>,
    pub clock: Clock,
    pub(super) kind: Kind,
    pub(super) memory: Memory,
    /// What the guest holds handles to.
    pub resources: ResourceTable,
    pub(super) files: filesystem::State,
    pub(super) logs: Logs,
    pub(super) images: Vec<Image>,
    pub(super) warnings: Vec<String>,
    /// The codes that the host has given this run.
    issued: Vec<ErrorCode>,
    pub(super) runtime: Arc<Runtime>,
    /// Those that it has used.
    libraries: Vec<library::Instance>,
}

impl AsMut<Self> for Run {
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}

impl Run {
    /// Its clock starts now.
    pub fn new(
        runtime: &Arc<Runtime>,
        kind: Kind,
        turn: &Authority,
        dispatch: Box<dyn Dispatch>,
    ) -> Self {
        let limits = &turn.limits;
        let mut memory = Memory::new(kind, limits.clone(), runtime.total_memory.clone());
        memory.share = runtime.shares.of(turn);
        let mut resources = ResourceTable::new();
        resources.set_max_capacity(MAX_RESOURCES);
        Self {
            dispatch,
            kind,
            resources,
            files: filesystem::State::default(),
            draft: None,
            clock: Clock::start(kind, limits.timeout),
            memory,
            logs: Logs::new(limits.log_bytes, runtime.log_sink.filter(|_| kind == Kind::Script)),
            images: Vec::new(),
            warnings: Vec::new(),
            issued: Vec::new(),
            runtime: runtime.clone(),
            libraries: Vec::new(),
        }
    }

    /// A store that holds a guest to its run's limits.
    pub fn store<T: AsMut<Self>>(state: T, engine: &Engine, limits: &Limits) -> Store<T> {
        let mut store = Store::new(engine, state);
        store.limiter(|state| &mut state.as_mut().memory);
        // An honest guest cannot pass more than it holds; one that lists a string many times can.
        store.set_hostcall_fuel(limits.memory_bytes.saturating_mul(2).max(limits.call_bytes));
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|mut store| {
            let Self { clock, memory, .. } = store.data_mut().as_mut();
            clock.remaining()?;
            Ok(UpdateDeadline::YieldCustom(1, give_way(memory.share.clone())))
        });
        store
    }

    /// Makes one call. The outer error ends the run, and the inner one is the guest's to handle.
    pub async fn call(&mut self, call: Call) -> Result<Result<Answer>> {
        if !Filesystem(self).is_idle() {
            match Box::pin(Filesystem(self).prepare_for(&call)).await {
                Ok(()) => {}
                Err(Fault::Refused(refusal)) => {
                    self.issue(refusal.code);
                    return Ok(Err(refusal));
                }
                Err(fault) => return Err(fault.into_error()),
            }
        }
        self.dispatch(call).await
    }

    /// The same, for a call of the guest's file system.
    pub(super) async fn dispatch(&mut self, call: Call) -> Result<Result<Answer>> {
        let is_own_time = call.is_own_time();
        let Reply { answer, staged, is_fatal, printed } = {
            let mut reply = self.dispatch.call(call, self.draft.as_ref());
            match (&mut reply).now_or_never() {
                Some(reply) => reply,
                None if is_own_time => self.clock.limiting(reply).await?,
                None => self.clock.stopped_during(reply).await?,
            }
        };
        self.logs.extend(printed);
        if let Some((draft, edits)) = self.draft.as_mut().zip(staged) {
            Arc::make_mut(draft).add(edits);
        }
        for code in answer.as_ref().map_or_else(|error| vec![error.code], Answer::error_codes) {
            self.issue(code);
        }
        if is_fatal { answer.map(Ok) } else { Ok(answer) }
    }

    /// Adds to the outcome's warnings, once.
    pub(super) fn warn(&mut self, text: &str) {
        let text = clipped(text, 500);
        if self.warnings.len() < MAX_WARNINGS && self.warnings.iter().all(|other| *other != text) {
            self.warnings.push(text.into());
        }
    }

    /// What it has printed, and then its warnings.
    pub fn take_logs(&mut self) -> Vec<Log> {
        let warnings = self.warnings.drain(..).map(|text| Log::new(LogLevel::Warn, text));
        self.logs.entries.drain(..).chain(warnings).collect()
    }

    /// For something else that counts against its limit.
    pub fn more_memory(&self) -> Memory {
        self.memory.sharing()
    }

    pub fn too_many_resources() -> Error {
        error!(
            TooLarge,
            "A run can have {MAX_RESOURCES} files open. Close those that it is done with."
        )
    }

    /// Saves the files that the guest has left open, if it `has_returned`. One that was stopped may
    /// have been in the middle of writing, so its files stay as they were.
    pub async fn close_files(&mut self, has_returned: bool) -> Result<()> {
        if Filesystem(self).is_idle() {
            return Ok(());
        }
        if has_returned {
            return Box::pin(Filesystem(self).save_all()).await.map_err(Fault::into_error);
        }
        let unsaved = Filesystem(self).unsaved().join(", ");
        if !unsaved.is_empty() {
            self.warn(&format!(
                "What had been written to these open files was not saved: {unsaved}."
            ));
        }
        Ok(())
    }

    pub fn issue(&mut self, code: ErrorCode) {
        self.issued.extend((!self.issued.contains(&code)).then_some(code));
    }

    /// Calls a library's function. It learns nothing and changes nothing, so the dispatch does not
    /// see it. The outer error ends the run.
    pub(super) async fn compute(
        &mut self,
        name: &str,
        function: &str,
        arguments: &[u8],
    ) -> Result<Result<Vec<u8>>> {
        let mut instance = match self.libraries.iter().position(|it| it.name() == name) {
            Some(index) => self.libraries.swap_remove(index),
            None => {
                // The first use on a machine compiles it, which is not the script's doing.
                let loading = library::load(&self.runtime, library::named(name)?);
                let loaded = self.clock.stopped_during(loading).await??;
                loaded.instantiate(self.clock.clone(), self.memory.sharing()).await?
            }
        };
        let answer = match instance.call(function, arguments).await {
            Ok(answer) => {
                if instance.is_worth_keeping().await {
                    self.libraries.push(instance);
                }
                answer
            }
            Err(Stop::Limit(limit)) => {
                return Err(limit.code.because(format!("In {function}: {}", limit.message)));
            }
            Err(Stop::Trap) => Err(error!(
                InvalidDocument,
                "{function} could not finish: its input is malformed, or is nested too deeply. Check it."
            )),
        };
        Ok(answer.inspect_err(|error| self.issue(error.code)))
    }

    /// Commits or previews the draft, as `mode` says.
    pub(super) async fn end(&mut self, mode: Mode) -> Ending {
        self.libraries.clear();
        let Reply { answer, printed, .. } =
            self.dispatch.call(Call::End { mode }, self.draft.as_ref()).await;
        self.logs.extend(printed);
        match answer {
            Ok(Answer::End(ending)) => ending,
            other => Ending { error: other.err(), ..Ending::default() },
        }
    }

    /// The code that a guest's failure may have. It is not trusted to name a refusal that never happened.
    pub fn trusted_code(&self, named: &str, own: &[ErrorCode]) -> Option<ErrorCode> {
        ErrorCode::named(named).filter(|code| own.contains(code) || self.issued.contains(code))
    }
}

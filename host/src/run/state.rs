//! What the host keeps about one run.

use std::sync::Arc;

use wasmtime::component::ResourceTable;
use wasmtime::{Engine, Store, UpdateDeadline};

use super::logs::Logs;
use super::meter::{Clock, Memory};
use super::wasi::Wasi;
use super::{Kind, Runtime};
use crate::actions::Scope;
use crate::error::{ErrorCode, Result};
use crate::gate::Gate;
use crate::limits::Limits;
use crate::outcome::SdkCall;
use crate::workspace::Files;

/// How many resources a guest may hold open. They take the host's memory, and not the guest's.
const MAX_RESOURCES: usize = 10_000;

pub(super) struct Run {
    pub scope: Arc<Scope>,
    pub gate: Gate,
    pub files: Option<Files>,
    pub clock: Clock,
    pub memory: Memory,
    pub logs: Logs,
    pub calls: Vec<SdkCall>,
    /// The codes that the host has given this run. It may fail with no other of the host's.
    pub issued: Vec<ErrorCode>,
    pub resources: ResourceTable,
    pub wasi: Wasi,
}

impl Run {
    /// Its clock starts now.
    pub fn new(
        runtime: &Runtime,
        kind: Kind,
        scope: Arc<Scope>,
        gate: Gate,
        files: Option<Files>,
    ) -> Self {
        let limits = &runtime.limits;
        let mut resources = ResourceTable::new();
        resources.set_max_capacity(MAX_RESOURCES);
        Self {
            scope,
            gate,
            files,
            clock: Clock::start(kind, limits.timeout),
            memory: Memory::new(kind, limits.clone(), runtime.total_memory.clone()),
            logs: Logs::new(limits.log_bytes, runtime.log_sink),
            calls: Vec::new(),
            issued: Vec::new(),
            resources,
            wasi: Wasi::new(limits.log_bytes),
        }
    }

    /// A store that holds a guest to the run's limits.
    pub fn into_store(self, engine: &Engine) -> Store<Self> {
        let Limits { memory_bytes, call_bytes, .. } = *self.scope.limits;
        let mut store = Store::new(engine, self);
        store.limiter(|run| &mut run.memory);
        // An honest guest cannot pass more than it holds; one that lists a string many times can.
        store.set_hostcall_fuel(memory_bytes.saturating_mul(2).max(call_bytes));
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| {
            store.data().clock.remaining()?;
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        store
    }

    /// Notes how a call ended. The outer error ends the run.
    pub fn record<T>(
        &mut self,
        name: impl Into<String>,
        result: Result<T>,
    ) -> wasmtime::Result<Result<T>> {
        self.calls.push(SdkCall { name: name.into(), ok: result.is_ok() });
        self.gate.check_patience()?;
        Ok(self.issue(result))
    }

    /// Notes the code of an error that is about to be given to the guest.
    pub fn issue<T>(&mut self, result: Result<T>) -> Result<T> {
        result.inspect_err(|error| {
            if !self.issued.contains(&error.code) {
                self.issued.push(error.code);
            }
        })
    }
}

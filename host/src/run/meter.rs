//! A run's time and memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use wasmtime::ResourceLimiter;

use crate::error::{Error, ErrorCode, Result, size};
use crate::limits::Limits;

/// The time that a run has left. Waiting for a call stops it.
pub(super) struct Clock {
    started: Instant,
    excused: Duration,
    allowed: Duration,
}

impl Clock {
    pub fn start(allowed: Duration) -> Self {
        Self { started: Instant::now(), excused: Duration::ZERO, allowed }
    }

    /// Time since the start, waits included.
    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn remaining(&self) -> Result<Duration> {
        let used = self.elapsed().saturating_sub(self.excused);
        self.allowed.checked_sub(used).ok_or_else(|| self.timeout())
    }

    pub fn timeout(&self) -> Error {
        let allowed = humantime::format_duration(self.allowed);
        ErrorCode::Timeout.because(format!("The script was stopped after {allowed}. Look for an endless loop, do less in one run, or raise `--timeout`."))
    }

    /// Awaits `call` with the clock stopped.
    pub async fn excusing<T>(&mut self, call: impl Future<Output = T>) -> T {
        let before = Instant::now();
        let value = call.await;
        self.excused += before.elapsed();
        value
    }
}

/// Counts a run's growth against its own limit and the host's. Going over ends the run, since a
/// guest that could catch the failure could not be trusted to report it.
pub(super) struct Memory {
    limits: Arc<Limits>,
    grown: u64,
    /// The growth of all of the host's runs.
    total: Arc<AtomicU64>,
}

impl Memory {
    pub fn new(limits: Arc<Limits>, total: Arc<AtomicU64>) -> Self {
        Self { limits, grown: 0, total }
    }
}

impl ResourceLimiter for Memory {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        // The snapshot is mapped and shared, and is not the script's doing.
        let more = if current == 0 { 0 } else { (desired - current) as u64 };
        let &Limits { memory_bytes, total_memory_bytes, .. } = &*self.limits;
        let message = if self.grown + more > memory_bytes as u64 {
            format!(
                "The script needs more than {} of memory. Hold less at a time, or raise `--memory`.",
                size(memory_bytes)
            )
        } else {
            self.grown += more;
            if self.total.fetch_add(more, Ordering::Relaxed) + more <= total_memory_bytes {
                return Ok(true);
            }
            format!(
                "The runs on this host together need more than {} of memory. Try again, or raise `limits.total_memory`.",
                size(total_memory_bytes)
            )
        };
        Err(ErrorCode::MemoryExceeded.because(message).into())
    }

    fn table_growing(
        &mut self,
        _: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(maximum.is_some_and(|maximum| desired <= maximum))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.total.fetch_sub(self.grown, Ordering::Relaxed);
    }
}

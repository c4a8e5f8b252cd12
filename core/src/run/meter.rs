//! A run's time and memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use turnbox_gate::{Deadline, Error, Limits, Result, error, fail, hint, size};
use wasmtime::ResourceLimiter;

use super::Kind;
use super::engine::Shape;
use super::share::Share;

/// The time that a run has left. Waiting for a call stops it. Clones are the same clock.
#[derive(Clone)]
pub struct Clock {
    kind: Kind,
    started: Instant,
    allowed: Duration,
    waits: Arc<Mutex<Waits>>,
    /// This never stops.
    pub(super) deadline: Deadline,
}

#[derive(Default)]
struct Waits {
    past: Duration,
    /// When the one that is going on began.
    current: Option<Instant>,
}

impl Clock {
    pub fn start(kind: Kind, allowed: Duration) -> Self {
        Self {
            kind,
            started: Instant::now(),
            allowed,
            waits: Arc::default(),
            deadline: Deadline::default(),
        }
    }

    /// Time since the start, waits included.
    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn remaining(&self) -> Result<Duration> {
        let Waits { past, current } = *self.waits.lock();
        let used = (current.unwrap_or_else(Instant::now) - self.started).saturating_sub(past);
        let own = self.allowed.checked_sub(used).ok_or_else(|| self.timeout())?;
        Ok(own.min(self.deadline.remaining()?))
    }

    fn timeout(&self) -> Error {
        let (kind, allowed) = (self.kind, humantime::format_duration(self.allowed));
        error!(
            Timeout,
            "The {kind} was stopped after {allowed}. Look for an endless loop, do less in one run, \
             or ask the operator to raise {}.",
            hint!("`--timeout`", "the limit")
        )
    }

    /// Awaits `work`, unless time runs out first.
    pub async fn limiting<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let mut work = std::pin::pin!(work);
        loop {
            if let Ok(value) = tokio::time::timeout(self.remaining()?, &mut work).await {
                return Ok(value);
            }
        }
    }

    /// Awaits `call` with the clock stopped, unless the deadline comes first.
    pub async fn stopped_during<T>(&mut self, call: impl Future<Output = T>) -> Result<T> {
        let before = Instant::now();
        self.waits.lock().current = Some(before);
        let value = self.deadline.limiting(call).await;
        let mut waits = self.waits.lock();
        *waits = Waits { past: waits.past + before.elapsed(), current: None };
        value
    }
}

/// Counts a run's growth against its own limit and the host's. Going over ends the run, since a
/// guest that could catch the failure could not be trusted to report it.
pub struct Memory {
    kind: Kind,
    limits: Arc<Limits>,
    /// The growth of this one instance, or the size of one open file.
    grown: u64,
    /// With that of the run's libraries and files.
    of_run: Arc<AtomicU64>,
    /// The growth of all of the host's runs.
    total: Arc<AtomicU64>,
    /// Its tenant's, if it has one.
    pub(super) share: Option<Arc<Share>>,
    /// Whether the guest is built in. What those start with is mapped and shared, and is not the run's doing.
    pub(super) is_built_in: bool,
}

impl Memory {
    pub fn new(kind: Kind, limits: Arc<Limits>, total: Arc<AtomicU64>) -> Self {
        let is_built_in = kind != Kind::Plugin;
        Self { kind, limits, grown: 0, of_run: Arc::default(), total, share: None, is_built_in }
    }

    /// For another instance or a file, which shares this one's limit.
    pub fn sharing(&self) -> Self {
        let (limits, of_run, total) =
            (self.limits.clone(), self.of_run.clone(), self.total.clone());
        Self { limits, grown: 0, of_run, total, share: self.share.clone(), ..*self }
    }

    pub fn grown(&self) -> u64 {
        self.grown
    }

    /// How much further the run may grow.
    pub fn room(&self) -> u64 {
        (self.limits.memory_bytes as u64).saturating_sub(self.of_run.load(Ordering::Relaxed))
    }

    /// Makes `bytes` what this one counts as. The error ends the run.
    pub fn hold(&mut self, bytes: u64) -> Result<()> {
        let &Limits { memory_bytes, total_memory_bytes, tenant_memory_bytes, .. } = &*self.limits;
        if bytes.saturating_sub(self.grown) > self.room() {
            fail!(
                MemoryExceeded,
                "The {} needs more than {} of memory. Hold less at a time, or ask the operator to raise {}.",
                self.kind,
                size(memory_bytes),
                hint!("`--memory`", "the limit")
            );
        }
        // Less is added as its complement.
        let (has_grown, more) = (bytes > self.grown, bytes.wrapping_sub(self.grown));
        self.grown = bytes;
        self.of_run.fetch_add(more, Ordering::Relaxed);
        let add = |sum: &AtomicU64| sum.fetch_add(more, Ordering::Relaxed).wrapping_add(more);
        let (total, tenants) = (add(&self.total), self.share.as_ref().map(|it| add(&it.memory)));
        if has_grown && tenants.is_some_and(|held| held > tenant_memory_bytes) {
            fail!(
                MemoryExceeded,
                "This tenant's runs together need more than {} of memory. Run fewer at once.",
                size(tenant_memory_bytes)
            );
        }
        if has_grown && total > total_memory_bytes {
            fail!(
                MemoryExceeded,
                "The runs on this host together need more than {} of memory. Try again{}.",
                size(total_memory_bytes),
                hint!(", or raise `limits.total_memory`")
            );
        }
        Ok(())
    }
}

impl ResourceLimiter for Memory {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let is_snapshot = self.is_built_in && current == 0;
        let more = if is_snapshot { 0 } else { (desired - current) as u64 };
        self.hold(self.grown + more)?;
        Ok(true)
    }

    fn table_growing(
        &mut self,
        _: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(desired <= Shape::of(self.kind).table_elements)
    }

    fn instances(&self) -> usize {
        Shape::of(self.kind).core_instances as usize
    }

    fn tables(&self) -> usize {
        Shape::of(self.kind).tables as usize
    }

    fn memories(&self) -> usize {
        Shape::of(self.kind).memories as usize
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.of_run.fetch_sub(self.grown, Ordering::Relaxed);
        self.total.fetch_sub(self.grown, Ordering::Relaxed);
        if let Some(share) = &self.share {
            share.memory.fetch_sub(self.grown, Ordering::Relaxed);
        }
    }
}

//! The beat on which running guests yield, and have their time checked.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::{self, Thread};
use std::time::Duration;

use turnbox_gate::{Result, error};
use wasmtime::Engine;

/// How long a busy guest keeps its thread.
const TICK: Duration = Duration::from_millis(1);

pub struct Ticker {
    shared: Arc<Shared>,
    thread: Thread,
}

#[derive(Default)]
struct Shared {
    runs: AtomicUsize,
    /// Whether a run has begun since the last tick. Short runs in a row then need no wake-up.
    was_used: AtomicBool,
    is_stopped: AtomicBool,
}

/// Keeps the ticker going while it lives.
pub struct Ticking<'a>(&'a Shared);

impl Ticker {
    pub fn start(engine: Engine) -> Result<Self> {
        let shared = Arc::<Shared>::default();
        let own = shared.clone();
        let tick = move || {
            while !own.is_stopped.load(SeqCst) {
                if own.was_used.swap(false, SeqCst) || own.runs.load(SeqCst) > 0 {
                    thread::sleep(TICK);
                    engine.increment_epoch();
                } else {
                    thread::park();
                }
            }
        };
        let builder = thread::Builder::new().name("turnbox-ticker".to_owned());
        let handle = builder.stack_size(128 << 10).spawn(tick);
        let handle =
            handle.map_err(|cause| error!(Unavailable, "No thread can be started: {cause}."))?;
        Ok(Self { shared, thread: handle.thread().clone() })
    }

    pub fn keep_ticking(&self) -> Ticking<'_> {
        self.shared.runs.fetch_add(1, SeqCst);
        self.shared.was_used.store(true, SeqCst);
        // This is a system call only if the thread is parked.
        self.thread.unpark();
        Ticking(&self.shared)
    }
}

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.runs.fetch_sub(1, SeqCst);
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.shared.is_stopped.store(true, SeqCst);
        self.thread.unpark();
    }
}

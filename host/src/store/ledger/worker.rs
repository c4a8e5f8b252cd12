//! A thread that does one job at a time, in order.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, mpsc};

use parking_lot::Mutex;

use crate::store::backend::{Backend, Purpose};

/// After this many small writes the thread empties the log, so that no caller's thread has to.
const SMALL_WRITES_IN_A_ROW: u32 = 24;

type Job = Box<dyn FnOnce() + Send>;

#[derive(PartialEq, Eq)]
pub(super) enum Size {
    /// It touches a few rows, and may run on the caller's thread.
    Small,
    Any,
}

pub(super) struct Worker {
    shared: Arc<Shared>,
    /// The thread is started by the first job, and ends when this is dropped.
    jobs: OnceLock<mpsc::Sender<Job>>,
}

struct Shared {
    backend: Arc<dyn Backend>,
    purpose: Purpose,
    /// Held during a job. It counts the small writes since the log was emptied.
    running: Mutex<u32>,
    queued: AtomicUsize,
}

impl Worker {
    pub fn new(backend: Arc<dyn Backend>, purpose: Purpose) -> Self {
        let (running, queued, jobs) = Default::default();
        Self { shared: Arc::new(Shared { backend, purpose, running, queued }), jobs }
    }

    /// Never waits. If the thread cannot be started, the job is dropped.
    pub fn run(&self, size: Size, job: impl FnOnce() + Send + 'static) {
        let Shared { backend, purpose, running, queued } = &*self.shared;
        if size == Size::Small
            && let Some(mut count) = running.try_lock().filter(|it| **it < SMALL_WRITES_IN_A_ROW)
            && queued.load(Ordering::SeqCst) == 0
            && backend.is_free(*purpose)
        {
            *count += u32::from(*purpose == Purpose::WriteLedger);
            return job();
        }
        queued.fetch_add(1, Ordering::SeqCst);
        let _ = self.jobs.get_or_init(|| self.start()).send(Box::new(job));
    }

    fn start(&self) -> mpsc::Sender<Job> {
        let (shared, (sender, jobs)) = (self.shared.clone(), mpsc::channel::<Job>());
        let work = move || {
            for job in jobs {
                let mut count = shared.running.lock();
                if *count == SMALL_WRITES_IN_A_ROW {
                    shared.backend.tidy();
                    *count = 0;
                }
                shared.queued.fetch_sub(1, Ordering::SeqCst);
                job();
            }
        };
        let _ = std::thread::Builder::new().name("turnbox-ledger".to_owned()).spawn(work);
        sender
    }
}

//! A connection, and the thread that uses it for one job at a time, in order.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, mpsc};

use parking_lot::Mutex;

use crate::store::database::Database;

/// After this many small jobs the thread empties the log, so that no caller's thread has to.
const SMALL_JOBS_IN_A_ROW: u32 = 24;

type Job = Box<dyn FnOnce(&Database) + Send>;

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
    database: Database,
    /// Held during a job. It counts the small ones since the log was emptied.
    running: Mutex<u32>,
    queued: AtomicUsize,
}

impl Worker {
    pub fn new(database: Database) -> Self {
        let (running, queued, jobs) = Default::default();
        Self { shared: Arc::new(Shared { database, running, queued }), jobs }
    }

    /// Never waits. If the thread cannot be started, the job is dropped.
    pub fn run(&self, size: Size, job: impl FnOnce(&Database) + Send + 'static) {
        let Shared { database, running, queued } = &*self.shared;
        if size == Size::Small
            && let Some(mut count) = running.try_lock().filter(|it| **it < SMALL_JOBS_IN_A_ROW)
            && queued.load(Ordering::SeqCst) == 0
            && database.is_free()
        {
            *count += 1;
            return job(database);
        }
        queued.fetch_add(1, Ordering::SeqCst);
        let _ = self.jobs.get_or_init(|| self.start()).send(Box::new(job));
    }

    fn start(&self) -> mpsc::Sender<Job> {
        let (shared, (sender, jobs)) = (self.shared.clone(), mpsc::channel::<Job>());
        let work = move || {
            for job in jobs {
                let mut count = shared.running.lock();
                if *count == SMALL_JOBS_IN_A_ROW {
                    shared.database.empty_log();
                    *count = 0;
                }
                shared.queued.fetch_sub(1, Ordering::SeqCst);
                job(&shared.database);
            }
        };
        let _ = std::thread::Builder::new().name("turnbox-ledger".to_owned()).spawn(work);
        sender
    }
}

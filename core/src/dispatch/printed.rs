//! What a plugin prints, on its way to the logs of the script that called it.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Log;

tokio::task_local! {
    static CALLERS: Printed;
}

/// What one run's Actions have printed since its last call. Clones are the same.
#[derive(Clone, Default)]
pub struct Printed(Arc<Mutex<Vec<Log>>>);

impl Printed {
    /// That of the run which started the Action that is running now. None in a direct call.
    pub fn of_caller() -> Option<Self> {
        CALLERS.try_with(Self::clone).ok()
    }

    pub fn add(&self, logs: Vec<Log>) {
        self.0.lock().extend(logs);
    }

    pub(super) fn during<F: Future>(
        &self,
        work: F,
    ) -> impl Future<Output = F::Output> + Unpin + use<F> {
        Box::pin(CALLERS.scope(self.clone(), work))
    }

    pub(super) fn take(&self) -> Vec<Log> {
        std::mem::take(&mut self.0.lock())
    }
}

//! When a whole run must have ended, whatever it is waiting for.

use std::time::{Duration, Instant};

use crate::{Error, Result, error};

/// [`Limits::deadline`](crate::Limits::deadline), for one run. The default never comes.
#[derive(Clone, Copy, Default)]
pub struct Deadline(Option<(Instant, Duration)>);

impl Deadline {
    /// From now.
    pub fn after(allowed: Option<Duration>) -> Self {
        Self(allowed.map(|allowed| (Instant::now(), allowed)))
    }

    /// Fails once it has passed.
    pub fn remaining(self) -> Result<Duration> {
        let Some((started, allowed)) = self.0 else { return Ok(Duration::MAX) };
        allowed.checked_sub(started.elapsed()).ok_or_else(|| passed(allowed))
    }

    /// Awaits `work`, or drops it when the time is up.
    pub async fn limiting<T>(self, work: impl Future<Output = T>) -> Result<T> {
        let Some((_, allowed)) = self.0 else { return Ok(work.await) };
        tokio::time::timeout(self.remaining()?, work).await.map_err(|_| passed(allowed))
    }
}

fn passed(allowed: Duration) -> Error {
    error!(
        Timeout,
        "The run was stopped at its deadline, after {} in all. Check whether a call that was under way \
         took effect, and do less in one run.",
        humantime::format_duration(allowed)
    )
}

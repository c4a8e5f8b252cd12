//! Keeping busy calls off the thread that reads messages.

use std::future::poll_fn;
use std::task::Poll;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::runtime::{Builder, Runtime};
use tokio_util::task::AbortOnDropHandle;
use turnbox_gate::{Result, error};

/// How long a call may compute on the thread that read it. Most need no more, and are spared two hand-overs.
const HEAD_START: Duration = Duration::from_millis(1);
/// A shorter step holds nobody up, and is not counted. A script that waits for its client takes many.
const SHORT_STEP: Duration = Duration::from_micros(250);

/// A second runtime, so that no message waits in line behind a busy script.
pub(crate) struct Workers {
    runtime: Option<Runtime>,
}

impl Workers {
    /// Nothing waits for `warming_up`.
    pub fn start(warming_up: impl Future<Output = ()> + Send + 'static) -> Result<Self> {
        let runtime =
            Builder::new_multi_thread().thread_name("turnbox-worker").enable_all().build();
        let runtime =
            runtime.map_err(|cause| error!(Unavailable, "No threads can be started: {cause}."))?;
        runtime.spawn(warming_up);
        Ok(Self { runtime: Some(runtime) })
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let (mut work, mut busy) = (Box::pin(work), Duration::ZERO);
        let within_head_start = poll_fn(|context| {
            let (began, polled) = (Instant::now(), work.poll_unpin(context));
            busy += Some(began.elapsed()).filter(|step| *step > SHORT_STEP).unwrap_or_default();
            if polled.is_pending() && busy > HEAD_START {
                Poll::Ready(None)
            } else {
                polled.map(Some)
            }
        });
        match (within_head_start.await, &self.runtime) {
            (Some(result), _) => result,
            (None, None) => work.await,
            (None, Some(runtime)) => {
                AbortOnDropHandle::new(runtime.spawn(work)).await.map_err(|cause| {
                    error!(Internal, "The call failed: {cause}. Please report this.")
                })?
            }
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        // Dropping a runtime waits for it, which a task must not do.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

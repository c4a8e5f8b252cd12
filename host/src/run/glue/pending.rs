//! Calls that have been started, and waiting for them.

use std::future::poll_fn;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::task::JoinHandle;
use wasmtime::component::Resource;

use super::bindings::turnbox::host::types::{Host, HostPending};
use crate::actions::Receipt;
use crate::run::state::Run;

pub struct Pending {
    /// Its place in the run's list of calls.
    pub(super) call: usize,
    progress: Progress,
}

enum Progress {
    Running(JoinHandle<Receipt>),
    /// None if its task was lost, as when the runtime shuts down.
    Ended(Option<Receipt>),
}

impl Pending {
    pub(super) fn ended(call: usize, receipt: Receipt) -> Self {
        Self { call, progress: Progress::Ended(Some(receipt)) }
    }

    /// Work that ends at once needs no task. Other work goes on while the guest does.
    pub(super) fn start(call: usize, mut work: BoxFuture<'static, Receipt>) -> Self {
        match work.poll_unpin(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(receipt) => Self::ended(call, receipt),
            Poll::Pending => Self { call, progress: Progress::Running(tokio::spawn(work)) },
        }
    }

    fn poll_ended(&mut self, context: &mut Context<'_>) -> Poll<()> {
        if let Progress::Running(task) = &mut self.progress {
            self.progress = Progress::Ended(std::task::ready!(task.poll_unpin(context)).ok());
        }
        Poll::Ready(())
    }

    pub(super) async fn finish(mut self) -> wasmtime::Result<Receipt> {
        poll_fn(|context| self.poll_ended(context)).await;
        match &mut self.progress {
            Progress::Ended(receipt) => receipt.take(),
            Progress::Running(_) => None,
        }
        .ok_or_else(|| {
            crate::ErrorCode::Cancelled
                .because("An Action was stopped, as the host is shutting down.")
                .into()
        })
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if let Progress::Running(task) = &self.progress {
            task.abort();
        }
    }
}

impl HostPending for Run {
    async fn drop(&mut self, call: Resource<Pending>) -> wasmtime::Result<()> {
        self.resources.delete(call)?;
        Ok(())
    }
}

impl Host for Run {
    async fn wait_any(
        &mut self,
        calls: Vec<Resource<Pending>>,
        timeout_ms: Option<u64>,
    ) -> wasmtime::Result<Vec<u32>> {
        let timeout = timeout_ms.map_or(Duration::MAX, Duration::from_millis);
        if calls.is_empty() {
            let remaining = self.clock.remaining()?;
            tokio::time::sleep(timeout.min(remaining)).await;
            return if timeout < remaining {
                Ok(Vec::new())
            } else {
                Err(self.clock.timeout().into())
            };
        }
        let resources = &mut self.resources;
        let any_ended = poll_fn(|context| {
            let mut ended = Vec::new();
            for (index, call) in (0..).zip(&calls) {
                if resources.get_mut(call)?.poll_ended(context).is_ready() {
                    ended.push(index);
                }
            }
            if ended.is_empty() && !timeout.is_zero() {
                Poll::Pending
            } else {
                Poll::Ready(Ok(ended))
            }
        });
        if timeout.is_zero() {
            return any_ended.await;
        }
        self.clock
            .excusing(tokio::time::timeout(timeout, any_ended))
            .await
            .unwrap_or(Ok(Vec::new()))
    }
}

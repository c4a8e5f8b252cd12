//! Calls that have been started, and waiting for them.

use std::future::poll_fn;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::task::{JoinError, JoinHandle};
use wasmtime::component::Resource;

use super::bindings::turnbox::host::types::{Host, HostPending};
use crate::actions::Receipt;
use crate::error::ErrorCode;
use crate::run::state::Run;

pub struct Pending {
    /// Its place in the run's list of calls.
    pub(super) call: usize,
    task: JoinHandle<Receipt>,
    /// Set once the task has been seen to end.
    ending: Option<Result<Receipt, JoinError>>,
}

impl Pending {
    pub(super) fn new(call: usize, task: JoinHandle<Receipt>) -> Self {
        Self { call, task, ending: None }
    }

    fn has_ended(&mut self, context: &mut Context<'_>) -> bool {
        if self.ending.is_none()
            && let Poll::Ready(ending) = self.task.poll_unpin(context)
        {
            self.ending = Some(ending);
        }
        self.ending.is_some()
    }

    pub(in crate::run) async fn finish(mut self) -> crate::error::Result<Receipt> {
        let ending = match self.ending.take() {
            Some(ending) => ending,
            None => (&mut self.task).await,
        };
        ending.map_err(|_| {
            ErrorCode::Cancelled.because("An Action was stopped, as the host is shutting down.")
        })
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl HostPending for Run {
    async fn has_ended(&mut self, call: Resource<Pending>) -> wasmtime::Result<bool> {
        Ok(!self.wait_any(vec![call], Some(0)).await?.is_empty())
    }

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
                if resources.get_mut(call)?.has_ended(context) {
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

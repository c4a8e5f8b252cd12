//! Tells what a turn's commands changed from what a person changed between them, by a snapshot
//! when the first begins and another when the last ends.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::SystemTime;

use turnbox_gate::Result;

use crate::store::{AtWork, Origin, Shadow, Span, Trigger};
use crate::workspace::Workspace;

/// Counts a command or an Action as running, until it is ended or dropped.
#[derive(Default)]
#[must_use]
pub struct Running(Weak<Workspace>);

/// A turn's commands that are running.
#[derive(Default)]
pub(super) struct Commands {
    count: usize,
    at_work: Option<AtWork>,
}

impl Running {
    /// Waits until what it changed has been noted.
    pub async fn end(mut self) {
        if let Some(workspace) = std::mem::take(&mut self.0).upgrade() {
            let _ = tokio::task::spawn_blocking(move || workspace.end_commands(1)).await;
        }
    }

    pub async fn during<T>(self, work: impl Future<Output = T>) -> T {
        let output = work.await;
        self.end().await;
        output
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let (Some(workspace), Ok(runtime)) =
            (self.0.upgrade(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn_blocking(move || workspace.end_commands(1));
        }
    }
}

impl Workspace {
    pub fn has_checkpoints(&self) -> bool {
        self.checkpoints.are_on
    }

    /// Also takes the turn's checkpoint, unless it has one. Gives what to warn of.
    pub(in crate::workspace) fn begin_command(
        self: &Arc<Self>,
        origin: &Origin,
    ) -> Result<(Running, Option<String>)> {
        let (mut running, mut warning) = (self.checkpoints.running.lock(), None);
        if running.count == 0 {
            running.at_work = Some(self.at_work()?);
        }
        if running.count == 0 && self.has_checkpoints() {
            let _lock = self.lock().inspect_err(|_| running.at_work = None)?;
            let is_due = self.checkpoints.take_due();
            let taken = self.shadow().and_then(|mut shadow| {
                let taken = match is_due {
                    true => self.record(&mut shadow, Trigger::Command, origin),
                    false => self.snapshot(&shadow),
                };
                self.begin_span(&mut shadow, taken.as_ref().ok().map(|it| it.number)).and(taken)
            });
            warning = self.warning(&taken).filter(|_| is_due);
        }
        running.count += 1;
        Ok((Running(Arc::downgrade(self)), warning))
    }

    fn begin_span(&self, shadow: &mut Shadow<'_>, before: Option<u64>) -> Result<()> {
        let span = Span {
            turn: self.checkpoints.turn.clone().unwrap_or_default(),
            steps_before: self.checkpoints.steps.load(Ordering::Relaxed),
            step: None,
            began: SystemTime::now(),
            ended: None,
            before,
            after: None,
        };
        shadow.update(before, |_, spans| spans.push(span))
    }

    /// Makes a step of what the commands that are still running have done so far. This blocks.
    pub fn split_span(&self) -> Result<()> {
        let running = self.checkpoints.running.lock();
        if running.count > 0 && self.has_checkpoints() { self.end_span(true) } else { Ok(()) }
    }

    /// Keeps what has changed since [`Self::split_span`] from counting as those commands' doing. This blocks.
    pub fn restart_span(&self) -> Result<()> {
        let running = self.checkpoints.running.lock();
        if running.count == 0 || !self.has_checkpoints() {
            return Ok(());
        }
        let (_lock, mut shadow) = (self.lock()?, self.shadow()?);
        let now = self.snapshot(&shadow).ok().map(|taken| taken.number);
        shadow.update(now, |_, spans| spans.retain(|span| !self.is_own_and_open(span)))?;
        self.begin_span(&mut shadow, now)
    }

    fn is_own_and_open(&self, span: &Span) -> bool {
        span.ended.is_none() && Some(&span.turn) == self.checkpoints.turn.as_ref()
    }

    /// For the end of the turn, after which nothing more is its doing.
    pub async fn end_all_commands(self: Arc<Self>) {
        // The count is locked while a snapshot is being taken.
        if self.checkpoints.running.try_lock().is_none_or(|running| running.count != 0) {
            let _ = tokio::task::spawn_blocking(move || self.end_commands(usize::MAX)).await;
        }
    }

    fn end_commands(&self, count: usize) {
        let mut running = self.checkpoints.running.lock();
        let are_the_last = (1..=count).contains(&running.count);
        running.count = running.count.saturating_sub(count);
        let _at_work = running.at_work.take_if(|_| are_the_last);
        if are_the_last
            && self.has_checkpoints()
            && let Err(error) = self.end_span(false)
        {
            tracing::warn!("what a command changed could not be noted: {}", error.message);
        }
    }

    /// If they `go_on`, another span begins at once.
    fn end_span(&self, go_on: bool) -> Result<()> {
        self.follow_replacement()?;
        let _lock = self.lock()?;
        let (ended, mut shadow) = (SystemTime::now(), self.shadow()?);
        let after = self.snapshot(&shadow).ok().map(|taken| taken.number);
        shadow.update(after, |_, spans| {
            let Some(at) = spans.iter().rposition(|span| self.is_own_and_open(span)) else {
                return;
            };
            let span = spans.remove(at);
            // One that changed nothing captured is kept too, for what it did elsewhere.
            let is_alike = |other: &&mut Span| {
                other.turn == span.turn
                    && after.is_some()
                    && [span.before, other.before, other.after] == [after; 3]
            };
            match spans.iter_mut().rev().find(is_alike) {
                Some(earlier) => earlier.ended = Some(ended),
                None => {
                    let step = Some(self.checkpoints.count_step());
                    spans.push(Span { step, ended: Some(ended), after, ..span });
                }
            }
        })?;
        if go_on { self.begin_span(&mut shadow, after) } else { Ok(()) }
    }
}

impl Drop for Workspace {
    /// For a turn that is dropped, and not ended.
    fn drop(&mut self) {
        self.end_commands(usize::MAX);
    }
}

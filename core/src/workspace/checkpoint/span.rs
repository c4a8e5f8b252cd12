//! Tells what a turn's commands changed from what a person changed between them, by a snapshot
//! when the first begins and another when the last ends.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::SystemTime;

use turnbox_gate::Result;

use crate::store::{Origin, Span, Trigger};
use crate::workspace::Workspace;

/// Counts a command or an Action as running, until it is ended or dropped.
#[derive(Default)]
#[must_use]
pub struct Running(Weak<Workspace>);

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
    pub(in crate::workspace) fn has_checkpoints(&self) -> bool {
        self.checkpoints.are_on
    }

    /// Also takes the turn's checkpoint, unless it has one. Gives what to warn of.
    pub(in crate::workspace) fn begin_command(
        self: &Arc<Self>,
        origin: &Origin,
    ) -> Result<(Running, Option<String>)> {
        let (mut running, mut warning) = (self.checkpoints.running.lock(), None);
        if *running == 0 {
            let _lock = self.lock()?;
            let is_due = self.checkpoints.take_due();
            let taken = self.store().shadow(&self.real_path).and_then(|mut shadow| {
                let taken = match is_due {
                    true => self.record(&mut shadow, Trigger::Command, origin),
                    false => self.snapshot(&shadow),
                };
                let before = taken.as_ref().ok().map(|taken| taken.number);
                let span = Span {
                    turn: self.checkpoints.turn.clone().unwrap_or_default(),
                    steps_before: self.checkpoints.steps.load(Ordering::Relaxed),
                    step: None,
                    began: SystemTime::now(),
                    ended: None,
                    before,
                    after: None,
                };
                shadow.update(before, |_, spans| spans.push(span)).and(taken)
            });
            warning = self.warning(&taken).filter(|_| is_due);
        }
        *running += 1;
        Ok((Running(Arc::downgrade(self)), warning))
    }

    /// For the end of the turn, after which nothing more is its doing.
    pub async fn end_all_commands(self: Arc<Self>) {
        // The count is locked while a snapshot is being taken.
        if self.checkpoints.running.try_lock().is_none_or(|running| *running != 0) {
            let _ = tokio::task::spawn_blocking(move || self.end_commands(usize::MAX)).await;
        }
    }

    fn end_commands(&self, count: usize) {
        let mut running = self.checkpoints.running.lock();
        let are_the_last = (1..=count).contains(&*running);
        *running = running.saturating_sub(count);
        if are_the_last && let Err(error) = self.end_span() {
            tracing::warn!("what a command changed could not be noted: {}", error.message);
        }
    }

    fn end_span(&self) -> Result<()> {
        self.follow_replacement()?;
        let _lock = self.lock()?;
        let (ended, mut shadow) = (SystemTime::now(), self.store().shadow(&self.real_path)?);
        let after = self.snapshot(&shadow).ok().map(|taken| taken.number);
        let is_open = |span: &Span| {
            span.ended.is_none() && Some(&span.turn) == self.checkpoints.turn.as_ref()
        };
        shadow.update(after, |_, spans| {
            let Some(at) = spans.iter().rposition(is_open) else { return };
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
        })
    }
}

impl Drop for Workspace {
    /// For a turn that is dropped, and not ended.
    fn drop(&mut self) {
        self.end_commands(usize::MAX);
    }
}

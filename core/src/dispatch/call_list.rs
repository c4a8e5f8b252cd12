//! A run's counted calls, and how each has ended.

use std::time::Instant;

use turnbox_gate::{ErrorCode, clipped};

use super::{Event, Listener, SdkCall};

/// An Action that is under way is known by its place here.
#[derive(Default, derive_more::Deref)]
pub(super) struct CallList {
    #[deref]
    calls: Vec<SdkCall>,
    /// When each began, until it has ended.
    began: Vec<Option<Instant>>,
    pub listener: Listener,
}

impl CallList {
    /// Gives its place.
    pub fn begin(&mut self, name: &str, action: Option<&str>) -> usize {
        let short = |name| clipped(name, 64).into_owned();
        let (index, name, action) = (self.calls.len(), short(name), action.map(short));
        self.listener.tell(|| Event::CallBegan {
            index,
            name: name.clone(),
            action: action.clone(),
        });
        self.calls.push(SdkCall { name, ok: true, action, error: None, duration_ms: 0.0 });
        self.began.push(Some(Instant::now()));
        index
    }

    /// One that has ended already can still fail, as when what it staged meets a conflict.
    pub fn end(&mut self, index: usize, error: Option<ErrorCode>, time: Instant) {
        let call = &mut self.calls[index];
        call.error = call.error.or(error);
        call.ok = call.error.is_none();
        if let Some(began) = self.began[index].take() {
            call.duration_ms = (time - began).as_micros() as f64 / 1000.0;
            self.listener.tell(|| Event::CallEnded { index, call: call.clone() });
        }
    }

    /// Ends those from `first` on that have not ended, unless they `go_on`.
    pub fn end_from(
        &mut self,
        first: usize,
        error: Option<ErrorCode>,
        go_on: impl Fn(u32) -> bool,
    ) {
        for index in first..self.calls.len() {
            if self.began[index].is_some() && !go_on(index as u32) {
                self.end(index, error, Instant::now());
            }
        }
    }

    /// Forgets all but the first `count`.
    pub fn truncate(&mut self, count: usize) {
        self.calls.truncate(count);
        self.began.truncate(count);
    }

    /// Gives the calls that it had. Those that it is given have ended.
    pub fn replace(&mut self, calls: Vec<SdkCall>) -> Vec<SdkCall> {
        self.began = vec![None; calls.len()];
        std::mem::replace(&mut self.calls, calls)
    }
}

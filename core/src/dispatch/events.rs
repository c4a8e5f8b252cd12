//! What a run tells while it goes on.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::{Log, SdkCall};

/// Something that a script has just done. Its outcome will have the same, but for a call that it pauses at.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// It has printed this.
    Log(Log),
    /// It has begun a call, which may yet wait for a person.
    #[non_exhaustive]
    CallBegan {
        /// The call's place among the outcome's, from 0.
        index: usize,
        /// As in [`SdkCall`].
        name: String,
        /// Likewise.
        action: Option<String>,
    },
    /// A call has ended. Each that has begun does.
    #[non_exhaustive]
    CallEnded {
        /// As when it began.
        index: usize,
        /// How it went.
        call: SdkCall,
    },
}

/// The events of [one script](super::Script::events), as a `Stream` that ends with its run. The run never
/// waits for them to be taken: its limits on logs and calls bound them.
#[derive(Debug)]
pub struct Events(mpsc::UnboundedReceiver<Event>);

impl Events {
    /// Waits for the next. None once the run has ended.
    pub async fn next(&mut self) -> Option<Event> {
        self.0.recv().await
    }
}

impl futures_util::Stream for Events {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        self.0.poll_recv(context)
    }
}

/// Where a run's events go. By default that is nowhere.
#[derive(Clone, Debug, Default)]
pub(crate) struct Listener(Option<mpsc::UnboundedSender<Event>>);

/// A script's listener. Of its clones, the first that runs has it.
#[derive(Clone, Debug, Default)]
pub(crate) struct FirstRun(Option<Arc<Mutex<Listener>>>);

impl FirstRun {
    pub fn new() -> (Self, Events) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(Some(Arc::new(Listener(Some(sender)).into()))), Events(receiver))
    }

    pub fn take(&self) -> Listener {
        self.0.as_ref().map(|it| std::mem::take(&mut *it.lock())).unwrap_or_default()
    }
}

impl Listener {
    pub fn tell(&self, event: impl FnOnce() -> Event) {
        if let Some(sender) = &self.0 {
            // Whoever has stopped listening still wants the outcome.
            let _ = sender.send(event());
        }
    }
}

//! Hearing of changes to the store, by this host or by any other.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;

/// In a state folder some things make no event: a host that is killed, or a change on a network
/// disk. A subscriber looks for those this often.
pub(super) const RECHECK: Duration = Duration::from_secs(1);

/// The topics besides agents' keys, none of which starts so.
pub(super) const TOKENS: &str = "+tokens";
/// An approval has been answered, a host has left, or events have been missed.
pub(super) const LOOSE_ENDS: &str = "+loose-ends";

#[derive(Default)]
pub(super) struct Changes {
    any: watch::Sender<()>,
    by_topic: Mutex<HashMap<String, watch::Sender<()>>>,
}

impl Changes {
    /// With no topic, anything may have changed.
    pub fn tell(&self, topic: Option<&str>) {
        let all = self.by_topic.lock();
        match topic {
            Some(topic) => all.get(topic).into_iter().for_each(|it| it.send_replace(())),
            None => all.values().for_each(|it| it.send_replace(())),
        }
        self.any.send_replace(());
    }

    /// For a back end whose events have no topic, and can fail to come.
    pub fn subscribe_and_recheck(&self) -> Subscription {
        Subscription { events: self.any.subscribe(), recheck: Some(RECHECK) }
    }

    pub fn subscribe(&self, topic: Option<&str>) -> Subscription {
        let own = |topic: &str| {
            let mut all = self.by_topic.lock();
            if all.len() == all.capacity() {
                all.retain(|_, sender| !sender.is_closed());
            }
            all.entry(topic.to_owned()).or_default().subscribe()
        };
        Subscription { events: topic.map_or_else(|| self.any.subscribe(), own), recheck: None }
    }
}

pub(crate) struct Subscription {
    events: watch::Receiver<()>,
    recheck: Option<Duration>,
}

impl Subscription {
    /// Resolves when it is time to look again.
    pub async fn changed(&mut self) {
        let longest = self.recheck.unwrap_or(Duration::MAX);
        if let Ok(Err(_closed)) = tokio::time::timeout(longest, self.events.changed()).await {
            tokio::time::sleep(RECHECK).await;
        }
    }

    /// As [`Self::changed`], for one of many subscribers that need not each look at every change.
    pub async fn settled(&mut self) {
        let started = Instant::now();
        self.changed().await;
        tokio::time::sleep((RECHECK / 5).saturating_sub(started.elapsed())).await;
    }

    /// Has the next wait end at once, as after a look that failed.
    pub fn look_again(&mut self) {
        self.events.mark_changed();
    }

    /// Whether anything may have changed since this was last asked.
    pub fn has_changed(&mut self) -> bool {
        self.events.borrow_and_update().has_changed() || self.recheck.is_some()
    }
}

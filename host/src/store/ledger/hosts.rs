//! This host among the others: its lease, where it is, what it offers, and what it hears of.

use serde::Deserialize;
use serde_json::json;
use turnbox_core::store::lock;
use turnbox_gate::{Result, error};

use super::{Ledger, Size};
use crate::os;
use crate::store::changes::LOOSE_ENDS;
use crate::store::{Documents, Held, Lease, Observer, Subscription};

const FORMAT: u32 = 1;

#[derive(Deserialize)]
struct Identity {
    id: String,
}

impl Ledger {
    /// Only the first counts.
    pub fn observe(&self, observer: impl Observer + 'static) {
        let _ = self.shared.observer.set(Box::new(observer));
    }

    /// What a turn holds. In a state folder it needs none.
    pub async fn lease(&self) -> Result<Option<Lease>> {
        match self.is_remote() {
            true => self.on(self.reader(), Size::Any, |it| it.backend().lease().map(Some)).await,
            false => Ok(None),
        }
    }

    /// For a host that is about to stop, so that no other waits for its lease to run out.
    pub async fn leave(&self) {
        if self.is_remote() {
            let leave = |ledger: &Self| {
                ledger.backend().leave();
                Ok(())
            };
            let _ = self.on(self.writer(), Size::Any, leave).await;
        }
    }

    pub fn label(&self) -> Option<&str> {
        self.shared.label.as_deref()
    }

    /// What tells this host's state folder from others at the same path. It is kept there.
    pub fn folder_id(&self) -> Result<&str> {
        let (folders, known) = (&self.shared.folders, &self.shared.folder_id);
        if let Some(id) = known.get() {
            return Ok(id);
        }
        let (_alone, files): (_, &dyn Documents) =
            (lock::exclusive(&folders.store(), "identity")?, folders);
        let id = match files.get("store", "identity", FORMAT)? {
            Some(Ok(Identity { id })) => id,
            Some(Err(cause)) => {
                let path = files.place("store", "identity");
                return Err(error!(
                    Unavailable,
                    "{} is damaged: {cause}. Remove it, and pin this host's agents again.",
                    path.display()
                ));
            }
            None => {
                let id = format!("{}-{}", self.label().unwrap_or("folder"), os::unique_id());
                let json = json!({ "format": FORMAT, "id": id }).to_string();
                files.write("store", "identity", &json).map(|()| id)?
            }
        };
        Ok(known.get_or_init(|| id))
    }

    /// To an agent's wakes and settings, or with no topic to anything.
    pub(super) fn subscribe_to_topic(&self, topic: Option<&str>) -> Subscription {
        let subscription = match self.is_remote() {
            true => self.shared.changes.subscribe(topic),
            false => self.shared.changes.subscribe_and_recheck(),
        };
        self.backend().listen();
        subscription
    }

    pub fn subscribe(&self) -> Subscription {
        self.subscribe_to_topic(None)
    }

    /// To its wakes and its settings.
    pub fn subscribe_to(&self, agent: &str) -> Subscription {
        self.subscribe_to_topic(Some(&self.tenant.key_of(agent)))
    }

    /// To what should have [`Self::stranded`] looked at sooner than it said.
    pub fn subscribe_to_loose_ends(&self) -> Subscription {
        self.shared.changes.subscribe(Some(LOOSE_ENDS))
    }

    /// Has this host's subscribers look again.
    pub fn nudge(&self) {
        self.shared.changes.tell(Some(LOOSE_ENDS));
    }

    /// It may have to wait, for whoever holds the name alone.
    pub(super) async fn hold(&self, name: String) -> Option<Held> {
        if !self.is_remote()
            && let Ok(file) = lock::open(&self.shared.folders.store(), &name)
            && file.try_lock_shared().is_ok()
        {
            return Some(Box::new(file));
        }
        let ledger = self.clone();
        os::unblock(move || Ok(ledger.backend().hold(&name))).await.ok()?
    }

    /// `place` is which hosts the agents are pinned to, or empty.
    fn delivering(&self, only: Option<&str>, place: &str) -> String {
        let all = || format!("+all{}", self.tenant.key()).into();
        format!("{}.delivering{place}", only.map_or_else(all, |agent| self.tenant.key_of(agent)))
    }

    /// Shows, while it is held, that this host delivers one agent's wakes, or all.
    pub async fn offer_delivery(&self, only: Option<&str>, place: &str) -> Option<Held> {
        self.hold(self.delivering(only, place)).await
    }

    #[cfg(feature = "cli")]
    pub async fn is_delivered_to(&self, agent: &str, place: &str) -> bool {
        let (ledger, names) =
            (self.clone(), [None, Some(agent)].map(|only| self.delivering(only, place)));
        let look = move || Ok(names.iter().any(|name| ledger.backend().hold_alone(name).is_none()));
        os::unblock(look).await != Ok(false)
    }
}

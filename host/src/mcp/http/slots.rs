//! The sessions of one token, each of which has a place among those that the server allows.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Instant;

use futures_util::future::join_all;
use hyper::http::request::Parts;
use parking_lot::Mutex;
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use tokio::sync::OwnedSemaphorePermit;

use crate::mcp::session::Session;

/// It goes with a handshake to the handler, which puts its session in it.
#[derive(Clone)]
pub struct SessionSlot(Arc<(OwnedSemaphorePermit, OnceLock<Weak<Session>>)>);

impl SessionSlot {
    pub(super) fn new(permit: OwnedSemaphorePermit) -> Self {
        Self(Arc::new((permit, OnceLock::new())))
    }

    pub(in crate::mcp) fn fill(context: &RequestContext<RoleServer>, session: &Arc<Session>) {
        if let Some(Self(slot)) =
            context.extensions.get::<Parts>().and_then(|head| head.extensions.get())
        {
            slot.1.get_or_init(|| Arc::downgrade(session));
        }
    }

    fn session(&self) -> Option<Arc<Session>> {
        self.0.1.get()?.upgrade()
    }
}

/// By session id, with when each was last used.
#[derive(Default)]
pub(super) struct SessionSlots(Mutex<HashMap<String, (SessionSlot, Instant)>>);

impl SessionSlots {
    pub fn add(&self, id: String, slot: SessionSlot) {
        self.0.lock().insert(id, (slot, Instant::now()));
    }

    pub fn note_use(&self, id: &str) {
        self.0.lock().get_mut(id).into_iter().for_each(|(_, used)| *used = Instant::now());
    }

    /// Frees the places of sessions that have timed out, and counts the rest.
    pub fn count(&self) -> usize {
        let mut slots = self.0.lock();
        slots.retain(|_, (slot, _)| slot.session().is_some());
        slots.len()
    }

    /// The session that has gone longest without a request, of those with no call under way.
    pub fn least_recently_used(&self) -> Option<(String, Instant)> {
        let slots = self.0.lock();
        let idle = slots
            .iter()
            .filter(|(_, (slot, _))| slot.session().is_none_or(|session| session.is_idle()));
        idle.map(|(id, (_, used))| (id, *used))
            .min_by_key(|(_, used)| *used)
            .map(|(id, used)| (id.clone(), used))
    }

    pub async fn close(&self, id: &str) {
        let session = self.0.lock().remove(id).and_then(|(slot, _)| slot.session());
        if let Some(session) = session {
            session.close().await;
        }
    }

    pub async fn close_all(&self) {
        let ids: Vec<_> = self.0.lock().keys().cloned().collect();
        join_all(ids.iter().map(|id| self.close(id))).await;
    }
}

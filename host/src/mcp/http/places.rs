//! The sessions of one token, each of which has a place among those that the server allows.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Instant;

use futures_util::future::join_all;
use hyper::http::request::Parts;
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use tokio::sync::OwnedSemaphorePermit;

use crate::mcp::session::Session;
use crate::sync::lock;

/// It goes with a handshake to the handler, which puts its session in it.
#[derive(Clone)]
pub struct Place(Arc<(OwnedSemaphorePermit, OnceLock<Weak<Session>>)>);

impl Place {
    pub(super) fn new(permit: OwnedSemaphorePermit) -> Self {
        Self(Arc::new((permit, OnceLock::new())))
    }

    pub(in crate::mcp) fn fill(context: &RequestContext<RoleServer>, session: &Arc<Session>) {
        if let Some(Self(place)) =
            context.extensions.get::<Parts>().and_then(|head| head.extensions.get())
        {
            place.1.get_or_init(|| Arc::downgrade(session));
        }
    }

    fn session(&self) -> Option<Arc<Session>> {
        self.0.1.get()?.upgrade()
    }
}

/// By session id, with when each was last used.
#[derive(Default)]
pub(super) struct Places(Mutex<HashMap<String, (Place, Instant)>>);

impl Places {
    pub fn add(&self, id: String, place: Place) {
        lock(&self.0).insert(id, (place, Instant::now()));
    }

    pub fn note_use(&self, id: &str) {
        lock(&self.0).get_mut(id).into_iter().for_each(|(_, used)| *used = Instant::now());
    }

    /// Frees the places of sessions that have timed out, and counts the rest.
    pub fn count(&self) -> usize {
        let mut places = lock(&self.0);
        places.retain(|_, (place, _)| place.session().is_some());
        places.len()
    }

    /// The session that has gone longest without a request, of those with no call under way.
    pub fn stalest(&self) -> Option<(String, Instant)> {
        let places = lock(&self.0);
        let idle = places
            .iter()
            .filter(|(_, (place, _))| place.session().is_none_or(|session| session.is_idle()));
        idle.map(|(id, (_, used))| (id, *used))
            .min_by_key(|(_, used)| *used)
            .map(|(id, used)| (id.clone(), used))
    }

    pub async fn vacate(&self, id: &str) {
        let session = lock(&self.0).remove(id).and_then(|(place, _)| place.session());
        if let Some(session) = session {
            session.close().await;
        }
    }

    pub async fn vacate_all(&self) {
        let ids: Vec<_> = lock(&self.0).keys().cloned().collect();
        join_all(ids.iter().map(|id| self.vacate(id))).await;
    }
}

//! What one tenant's runs have between them, so that they cannot crowd out another's.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Weak};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use turnbox_gate::{Authority, Tenant};

pub struct Share {
    pub(super) slots: Semaphore,
    /// How far they have grown.
    pub(super) memory: AtomicU64,
    /// Those that are busy take it in turn.
    line: tokio::sync::Mutex<()>,
}

/// By tenant. One lasts while it has a run.
#[derive(Default)]
pub struct Shares(Mutex<HashMap<Tenant, Weak<Share>>>);

impl Shares {
    /// None for a turn of the operator's own.
    pub(super) fn of(&self, Authority { grant, limits, .. }: &Authority) -> Option<Arc<Share>> {
        let mut all = grant.tenant.name().map(|_| self.0.lock())?;
        all.get(&grant.tenant).and_then(Weak::upgrade).or_else(|| {
            if all.len() == all.capacity() {
                all.retain(|_, share| share.strong_count() > 0);
                all.reserve(64);
            }
            let (slots, (memory, line)) =
                (Semaphore::new(limits.tenant_runs as usize), Default::default());
            let share = Arc::new(Share { slots, memory, line });
            all.insert(grant.tenant.clone(), Arc::downgrade(&share));
            Some(share)
        })
    }
}

/// Lets all other work go first. However many busy runs a tenant has, they come back one at a time.
pub(super) fn give_way(share: Option<Arc<Share>>) -> BoxFuture<'static, ()> {
    let Some(share) = share else { return tokio::task::yield_now().boxed() };
    Box::pin(async move {
        let _first = share.line.lock().await;
        tokio::task::yield_now().await;
    })
}

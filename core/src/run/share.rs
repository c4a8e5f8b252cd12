//! What one tenant's runs have between them, so that they cannot crowd out another's.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Weak};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use turnbox_gate::{Authority, Tenant};

use super::Kind;

/// An eighth of the host's.
const MAX_PLUGINS: u32 = 16;

pub struct Share {
    /// Plugins have their own, as they do in the host.
    scripts: Semaphore,
    plugins: Semaphore,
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
    pub fn of(&self, Authority { grant, limits, .. }: &Authority) -> Option<Arc<Share>> {
        let mut all = grant.tenant.name().map(|_| self.0.lock())?;
        all.get(&grant.tenant).and_then(Weak::upgrade).or_else(|| {
            if all.len() == all.capacity() {
                all.retain(|_, share| share.strong_count() > 0);
                all.reserve(64);
            }
            let slots = |most: u32| Semaphore::new(limits.tenant_runs.min(most) as usize);
            let ([scripts, plugins], (memory, line)) =
                ([u32::MAX, MAX_PLUGINS].map(slots), Default::default());
            let share = Arc::new(Share { scripts, plugins, memory, line });
            all.insert(grant.tenant.clone(), Arc::downgrade(&share));
            Some(share)
        })
    }
}

/// Waits for one of the tenant's slots, and only then for one of the `hosts`.
pub async fn slot<'a>(
    share: Option<&'a Share>,
    kind: Kind,
    hosts: &'a Semaphore,
) -> [Option<SemaphorePermit<'a>>; 2] {
    let tenants = match share {
        Some(share) if kind == Kind::Script => share.scripts.acquire().await.ok(),
        Some(share) => share.plugins.acquire().await.ok(),
        None => None,
    };
    [tenants, hosts.acquire().await.ok()]
}

/// Lets all other work go first. However many busy runs a tenant has, they come back one at a time.
pub(super) fn give_way(share: Option<Arc<Share>>) -> BoxFuture<'static, ()> {
    let Some(share) = share else { return tokio::task::yield_now().boxed() };
    Box::pin(async move {
        let _first = share.line.lock().await;
        tokio::task::yield_now().await;
    })
}

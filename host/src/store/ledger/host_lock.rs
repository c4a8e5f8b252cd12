//! Which hosts are up. Each holds a lock, which the system releases when the host ends.

use std::fs::File;
use std::path::PathBuf;

use turnbox_core::store::lock::{exclusive, exclusive_if_free, lock_path, open};
use turnbox_gate::Result;

use super::Ledger;
use crate::os;
use crate::store::WakeRecord;

pub(super) struct HostLock {
    id: String,
    path: PathBuf,
    _held: File,
}

impl Drop for HostLock {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

impl Ledger {
    /// The name by which other hosts can tell that this one is still up.
    pub(in crate::store) fn host_id(&self) -> Result<String> {
        let take = || {
            let (store, id) = (self.shared.folders.store(), format!("{}.host", os::unique_id()));
            Ok(HostLock { _held: exclusive(&store, &id)?, path: lock_path(&store, &id), id })
        };
        Ok(self.shared.host_lock.get_or_init(take).as_ref().map_err(Clone::clone)?.id.clone())
    }

    /// A host that may be up is taken to be, so that its work is never done twice at once.
    pub(in crate::store) fn is_host_up(&self, id: &str) -> bool {
        let path = lock_path(&self.shared.folders.store(), id);
        match File::open(&path) {
            Ok(file) if file.try_lock_shared().is_ok() => {
                let _ = std::fs::remove_file(path);
                false
            }
            Err(cause) => cause.kind() != std::io::ErrorKind::NotFound,
            Ok(_) => true,
        }
    }

    fn delivering(&self, only: Option<&str>) -> String {
        let all = || format!("+all{}", self.tenant.key()).into();
        format!("{}.delivering", only.map_or_else(all, |agent| self.tenant.key_of(agent)))
    }

    /// Shows, while the file is open, that this host delivers one agent's wakes, or all.
    pub fn offer_delivery(&self, only: Option<&str>) -> Option<File> {
        open(&self.shared.folders.store(), &self.delivering(only))
            .ok()
            .filter(|file| file.lock_shared().is_ok())
    }

    pub fn is_delivered_to(&self, agent: &str) -> bool {
        let is_held = |only| {
            exclusive_if_free(&self.shared.folders.store(), &self.delivering(only)).is_none()
        };
        is_held(None) || is_held(Some(agent))
    }

    /// Whether a host that is up is delivering it.
    pub async fn is_claimed(&self, wake: &WakeRecord) -> bool {
        wake.owner.as_ref().is_some_and(|host| self.is_host_up(host))
    }
}

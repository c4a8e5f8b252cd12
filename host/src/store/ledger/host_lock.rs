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

fn delivering(only: Option<&str>) -> String {
    format!("{}.delivering", only.unwrap_or("+all"))
}

impl Ledger {
    /// The name by which other hosts can tell that this one is still up.
    pub(in crate::store) fn host_id(&self) -> Result<String> {
        let take = || {
            let (store, id) = (self.0.folders.store(), format!("{}.host", os::unique_id()));
            Ok(HostLock { _held: exclusive(&store, &id)?, path: lock_path(&store, &id), id })
        };
        Ok(self.0.host_lock.get_or_init(take).as_ref().map_err(Clone::clone)?.id.clone())
    }

    /// A host that may be up is taken to be, so that its work is never done twice at once.
    pub(in crate::store) fn is_host_up(&self, id: &str) -> bool {
        let path = lock_path(&self.0.folders.store(), id);
        match File::open(&path) {
            Ok(file) if file.try_lock_shared().is_ok() => {
                let _ = std::fs::remove_file(path);
                false
            }
            Err(cause) => cause.kind() != std::io::ErrorKind::NotFound,
            Ok(_) => true,
        }
    }

    /// Shows, while the file is open, that this host delivers one agent's wakes, or all.
    pub fn offer_delivery(&self, only: Option<&str>) -> Option<File> {
        open(&self.0.folders.store(), &delivering(only))
            .ok()
            .filter(|file| file.lock_shared().is_ok())
    }

    pub fn is_delivered_to(&self, agent: &str) -> bool {
        let is_held =
            |only| exclusive_if_free(&self.0.folders.store(), &delivering(only)).is_none();
        is_held(None) || is_held(Some(agent))
    }

    /// Whether a host that is up is delivering it.
    pub async fn is_claimed(&self, wake: &WakeRecord) -> bool {
        wake.owner.as_ref().is_some_and(|host| self.is_host_up(host))
    }
}

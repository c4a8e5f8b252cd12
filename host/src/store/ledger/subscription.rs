//! Hearing of changes to the ledger, by this host or by any other.

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use notify::{RecursiveMode, Watcher};
use tokio::sync::watch;
use turnbox_core::store::create_folder;

use super::Ledger;

/// Some things make no event: a host that is killed, a change on a network disk, an edit of the
/// configuration. A subscriber looks for those this often.
const RECHECK: Duration = Duration::from_secs(1);

pub(crate) struct Subscription(watch::Receiver<()>);

impl Subscription {
    /// Resolves when it is time to look again.
    pub async fn changed(&mut self) {
        if let Ok(Err(_closed)) = tokio::time::timeout(RECHECK, self.0.changed()).await {
            tokio::time::sleep(RECHECK).await;
        }
    }

    /// As [`Self::changed`], for one of many subscribers that need not each look at every change.
    pub async fn settled(&mut self) {
        let started = Instant::now();
        self.changed().await;
        tokio::time::sleep((RECHECK / 5).saturating_sub(started.elapsed())).await;
    }
}

impl Ledger {
    fn changes_folder(&self) -> PathBuf {
        self.shared.folders.store().join("changes")
    }

    pub fn subscribe(&self) -> Subscription {
        self.shared.watcher.get_or_init(|| {
            let (folder, changes) = (self.changes_folder(), self.shared.changes.clone());
            create_folder(&folder).ok()?;
            let mut watcher =
                notify::recommended_watcher(move |_| changes.send_replace(())).ok()?;
            watcher.watch(&folder, RecursiveMode::NonRecursive).ok().map(|()| watcher)
        });
        Subscription(self.shared.changes.subscribe())
    }

    /// Has this host's subscribers look again.
    pub fn nudge(&self) {
        self.shared.changes.send_replace(());
    }

    pub(super) fn announce(&self) {
        self.nudge();
        // The folder is there only if some host has subscribed.
        let mut options = std::fs::File::options();
        let file = options
            .write(true)
            .create(true)
            .truncate(false)
            .open(self.changes_folder().join("latest"));
        let _ = file.and_then(|mut file| file.write(b"\n"));
    }
}

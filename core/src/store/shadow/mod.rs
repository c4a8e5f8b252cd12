//! A workspace's checkpoints, in a git repository of turnbox's own.
//!
//! git is never shown the workspace: content is piped to it. So it runs no hook or filter, sees
//! no `.gitattributes`, and treats a nested repository's files like any others.

mod catalogue;
mod git;
mod import;
mod repair;
mod retention;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use turnbox_gate::{Result, Tenant};

use self::catalogue::Catalogue;
pub use self::catalogue::{Checkpoint, Span, Trigger};
pub use self::git::{Extras, Object, Tree};
use super::{Store, create_folder, lock, unusable};
use crate::os;

/// What the last snapshot saw of each file, so that the next need not read them all again.
const STATS: &str = "turnbox-stats";

/// One workspace's repository, locked.
pub struct Shadow<'a> {
    store: &'a Store,
    workspace: &'a Path,
    folder: PathBuf,
    catalogue: Catalogue,
    _lock: File,
}

impl Store {
    /// `workspace` is its real path. The repository is created by the first snapshot.
    pub fn shadow<'a>(&'a self, workspace: &'a Path, tenant: &Tenant) -> Result<Shadow<'a>> {
        let name = format!("{:.16}{}.git", lock::name_for(workspace), tenant.key());
        let _lock = lock::exclusive(&self.folder, &name)?;
        let folder = self.checkpoints.join(name);
        Ok(Shadow { store: self, workspace, catalogue: Catalogue::load(&folder)?, folder, _lock })
    }
}

impl Shadow<'_> {
    /// The statistics that were saved with a snapshot that still exists, and that snapshot.
    pub fn stats(&self) -> Option<(u64, Vec<u8>)> {
        let mut saved = fs::read(self.folder.join(STATS)).ok()?;
        let snapshot = u64::from_le_bytes(*saved.last_chunk()?);
        saved.truncate(saved.len() - size_of::<u64>());
        self.snapshots().any(|known| known == snapshot).then_some((snapshot, saved))
    }

    pub fn save_stats(&self, snapshot: u64, mut stats: Vec<u8>) -> Result<()> {
        stats.extend(snapshot.to_le_bytes());
        self.replace(STATS, &stats)
    }

    /// After a failure, the repository may lack what they say it has.
    pub fn forget_stats(&self) {
        let _ = fs::remove_file(self.folder.join(STATS));
    }

    fn replace(&self, name: &str, content: &[u8]) -> Result<()> {
        create_folder(&self.folder)?;
        let (path, temporary) = (self.folder.join(name), self.folder.join("turnbox-new"));
        let write = || {
            let mut file =
                os::private_file().write(true).create(true).truncate(true).open(&temporary)?;
            file.write_all(content)?;
            file.sync_all()?;
            fs::rename(&temporary, &path)
        };
        write().map_err(|cause| unusable(&path, &cause))
    }
}

//! Locks that hold across processes, and end with the process that holds them.

use std::fs::{File, TryLockError};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use super::{PATIENCE, Store, create_folder, hash, unusable};
use crate::error::{Result, fail};

/// What a workspace's lock file holds while a change may be half made.
const UNSETTLED: &[u8] = b"1";
const SETTLED: &[u8] = b"0";

/// The right to change one workspace.
pub(crate) struct WriteLock {
    file: File,
    path: PathBuf,
    _folders: Vec<File>,
}

impl Store {
    /// Waits for the right to change the workspace whose real path is `workspace`.
    pub fn lock(&self, workspace: &Path) -> Result<WriteLock> {
        let name = lock_name(workspace);
        let file = exclusive(&self.folder, &name)?;
        // The folders themselves exclude a turnbox with another state folder, and one whose
        // workspace is inside or around this one. Not every system can lock a folder.
        let mut folders = Vec::new();
        for (depth, folder) in workspace.ancestors().enumerate() {
            let Ok(opened) = File::open(folder) else { continue };
            let attempt = if depth == 0 { File::try_lock } else { File::try_lock_shared };
            if patiently(folder, || attempt(&opened))?.is_ok() {
                folders.push(opened);
            }
        }
        Ok(WriteLock { file, path: lock_path(&self.folder, &name), _folders: folders })
    }

    /// Whether a change is under way or was interrupted. Finding out opens no database.
    pub fn may_be_unsettled(&self, workspace: &Path) -> bool {
        let path = lock_path(&self.folder, &lock_name(workspace));
        std::fs::read(path).is_ok_and(|content| content == UNSETTLED)
    }
}

impl WriteLock {
    pub fn mark_settled(&self, is_settled: bool) -> Result<()> {
        let mut file = &self.file;
        let mark = if is_settled { SETTLED } else { UNSETTLED };
        file.rewind().and_then(|()| file.write_all(mark)).map_err(|e| unusable(&self.path, &e))
    }
}

fn lock_name(workspace: &Path) -> String {
    hash(workspace.as_os_str().as_encoded_bytes())
}

fn lock_path(store: &Path, name: &str) -> PathBuf {
    store.join("locks").join(name)
}

pub(super) fn exclusive(store: &Path, name: &str) -> Result<File> {
    let path = lock_path(store, name);
    let open = || File::options().write(true).create(true).truncate(false).open(&path);
    let file = match open() {
        Ok(file) => file,
        Err(_) => {
            create_folder(&store.join("locks"))?;
            open().map_err(|cause| unusable(&path, &cause))?
        }
    };
    patiently(&path, || file.try_lock())?.map_err(|cause| unusable(&path, &cause))?;
    Ok(file)
}

/// Tries until the lock is free. The inner error is a lock that cannot be taken at all.
fn patiently(
    path: &Path,
    attempt: impl Fn() -> Result<(), TryLockError>,
) -> Result<io::Result<()>> {
    let started = Instant::now();
    loop {
        match attempt() {
            Ok(()) => return Ok(Ok(())),
            Err(TryLockError::Error(cause)) => return Ok(Err(cause)),
            Err(TryLockError::WouldBlock) if started.elapsed() < PATIENCE => {
                thread::sleep(Duration::from_millis(1));
            }
            Err(TryLockError::WouldBlock) => {
                let (path, seconds) = (path.display(), PATIENCE.as_secs());
                fail!(
                    Busy,
                    "Another process has held the lock on {path} for {seconds} s. Try again."
                );
            }
        }
    }
}

//! Locks that hold across processes, and end with the process that holds them.

use std::cell::Cell;
use std::fs::{File, TryLockError};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use tokio::sync::{Mutex, OwnedMutexGuard};
use turnbox_gate::{Result, error, fail};

use super::{LOCK_TIMEOUT, Store, create_folder, hash, unusable};
use crate::os;

/// What a workspace's lock file holds while a change may be half made.
const UNSETTLED: &[u8] = b"1";
const SETTLED: &[u8] = b"0";

/// The right to change one workspace.
pub struct WriteLock(Held);

enum Held {
    OnDisk { file: File, path: PathBuf, _folders: Vec<File> },
    InMemory { _guard: OwnedMutexGuard<()> },
}

impl Store {
    /// Waits for the right to change the workspace whose real path is `workspace`.
    pub fn lock(&self, workspace: &Path) -> Result<WriteLock> {
        let name = name_for(workspace);
        let file = exclusive(&self.folder, &name)?;
        // The folders themselves exclude a turnbox with another state folder, and one whose
        // workspace is inside or around this one. Not every system can lock a folder.
        let mut folders = Vec::new();
        for (depth, folder) in workspace.ancestors().enumerate() {
            let Ok(opened) = File::open(folder) else { continue };
            let attempt = if depth == 0 { File::try_lock } else { File::try_lock_shared };
            if wait_for_lock(folder, || attempt(&opened))?.is_ok() {
                folders.push(opened);
            }
        }
        Ok(WriteLock(Held::OnDisk {
            file,
            path: lock_path(&self.folder, &name),
            _folders: folders,
        }))
    }

    /// Whether a change is under way or was interrupted. Finding out opens no database.
    pub fn may_be_unsettled(&self, workspace: &Path) -> bool {
        let path = lock_path(&self.folder, &name_for(workspace));
        // On Windows nobody can read a file that is locked.
        std::fs::read(path).map_or_else(|cause| os::is_in_use(&cause), |it| it == UNSETTLED)
    }
}

impl WriteLock {
    /// It blocks, and may be called from async code.
    pub fn in_memory(lock: &Arc<Mutex<()>>) -> Result<Self> {
        let taken = Cell::new(None);
        let attempt = || lock.clone().try_lock_owned().map(|it| taken.set(Some(it)));
        let _ =
            wait_for_lock("the workspace".as_ref(), || attempt().or(Err(TryLockError::WouldBlock)));
        let held = taken.take().map(|_guard| Self(Held::InMemory { _guard }));
        held.ok_or_else(|| error!(Busy, "Other changes have kept the workspace busy. Try again."))
    }

    pub fn mark_settled(&self, is_settled: bool) -> Result<()> {
        let Held::OnDisk { file, path, .. } = &self.0 else { return Ok(()) };
        let (mut file, mark) = (file, if is_settled { SETTLED } else { UNSETTLED });
        file.rewind().and_then(|()| file.write_all(mark)).map_err(|cause| unusable(path, &cause))
    }
}

pub fn name_for(workspace: &Path) -> String {
    hash(workspace.as_os_str().as_encoded_bytes())
}

pub fn lock_path(store: &Path, name: &str) -> PathBuf {
    store.join("locks").join(name)
}

pub fn open(store: &Path, name: &str) -> Result<File> {
    let path = lock_path(store, name);
    let open = || File::options().read(true).write(true).create(true).truncate(false).open(&path);
    open().or_else(|_| {
        create_folder(&store.join("locks"))?;
        open().map_err(|cause| unusable(&path, &cause))
    })
}

pub fn exclusive(store: &Path, name: &str) -> Result<File> {
    let (file, path) = (open(store, name)?, lock_path(store, name));
    wait_for_lock(&path, || file.try_lock())?.map_err(|cause| unusable(&path, &cause))?;
    Ok(file)
}

pub fn exclusive_if_free(store: &Path, name: &str) -> Option<File> {
    open(store, name).ok().filter(|file| file.try_lock().is_ok())
}

/// Shows, while it is open, that a script or a command is changing a workspace, and is not done.
#[derive(Default)]
pub struct AtWork(#[expect(dead_code, reason = "it is only held")] Option<File>);

impl Store {
    fn work_lock(&self, workspace: &Path) -> Option<File> {
        open(&self.folder, &format!("{}.turns", name_for(workspace))).ok()
    }

    /// Waits for any rollback to end. A command can run where the state folder cannot be written.
    pub fn at_work(&self, workspace: &Path) -> Result<AtWork> {
        let Some(file) = self.work_lock(workspace) else { return Ok(AtWork(None)) };
        Ok(AtWork(wait_for_lock(workspace, || file.try_lock_shared())?.ok().map(|()| file)))
    }

    /// Keeps scripts and commands from beginning such work, while the file is open. It is taken under
    /// the write lock, so that nothing waits for this while it holds that.
    pub fn alone(&self, workspace: &Path, _: &WriteLock) -> Result<Option<File>> {
        let file = self.work_lock(workspace);
        if let Some(Err(TryLockError::WouldBlock)) = file.as_ref().map(File::try_lock) {
            fail!(
                Busy,
                "A script or a command is at work in this workspace. Go back when it has ended."
            );
        }
        Ok(file)
    }
}

/// Tries until the lock is free. The inner error is a lock that cannot be taken at all.
pub fn wait_for_lock(
    path: &Path,
    attempt: impl Fn() -> Result<(), TryLockError>,
) -> Result<io::Result<()>> {
    let started = Instant::now();
    loop {
        match attempt() {
            Ok(()) => return Ok(Ok(())),
            Err(TryLockError::Error(cause)) => return Ok(Err(cause)),
            Err(TryLockError::WouldBlock) if started.elapsed() < LOCK_TIMEOUT => {
                thread::sleep(Duration::from_millis(1));
            }
            Err(TryLockError::WouldBlock) => {
                let (path, seconds) = (path.display(), LOCK_TIMEOUT.as_secs());
                fail!(
                    Busy,
                    "Another process has held the lock on {path} for {seconds} s. Try again."
                );
            }
        }
    }
}

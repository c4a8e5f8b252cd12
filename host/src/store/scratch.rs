//! Folders that last as long as the process that made them.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use turnbox_core::store::{create_folder, lock, unusable};
use turnbox_gate::Result;

use crate::os;

/// Dropping it removes the folder. That of a process which was killed is removed by the next.
pub(crate) struct Scratch {
    pub path: PathBuf,
    _held: File,
}

impl Scratch {
    /// Makes a folder in `root/group`. The root is private, and a group may be mounted elsewhere.
    pub fn new(root: &Path, group: &str) -> Result<Self> {
        create_folder(root)?;
        let _alone = lock::exclusive(root, group)?;
        let group = root.join(group);
        let make = || {
            create_shared(&group)?;
            for other in fs::read_dir(&group)?.flatten().map(|entry| entry.path()) {
                if File::open(other.join("held")).map_or(true, |held| held.try_lock().is_ok()) {
                    let _ = fs::remove_dir_all(other);
                }
            }
            let path = group.join(&os::unique_id()[..8]);
            create_shared(&path)?;
            let held = File::create(path.join("held"))?;
            held.lock()?;
            Ok(Self { path, _held: held })
        };
        make().map_err(|cause| unusable(&group, &cause))
    }

    /// The file that the hosts which use `group` lock, to take turns at slow work.
    pub fn shared_file(root: &Path, group: &str) -> Result<File> {
        lock::open(root, &format!("{group}.shared"))
    }

    /// A file and a folder that cannot be read, which all hosts share.
    pub fn unreadable(root: &Path) -> Result<[PathBuf; 2]> {
        create_folder(root)?;
        let [file, folder] = ["unreadable-file", "unreadable-folder"].map(|name| root.join(name));
        let made = [os::create_unreadable_file(&file), os::create_unreadable_folder(&folder)];
        let failure = made
            .into_iter()
            .filter_map(Result::err)
            .find(|it| it.kind() != io::ErrorKind::AlreadyExists);
        failure.map_or(Ok([file, folder]), |cause| Err(unusable(root, &cause)))
    }

    /// Writes a file that any user in a container can read.
    pub fn put(&self, name: &str, content: &str) -> Result<()> {
        let path = self.path.join(name);
        let write = || {
            path.parent().map(create_shared).transpose()?;
            fs::write(&path, content)?;
            os::share(&path)
        };
        write().map_err(|cause| unusable(&path, &cause))
    }
}

fn create_shared(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder).and_then(|()| os::share(folder))
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}

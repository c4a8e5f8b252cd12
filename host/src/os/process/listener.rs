//! A socket that only this machine can reach.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tokio::net::{UnixListener, UnixStream};

/// A socket's address has room for about this much of a path.
const MAX_PATH_BYTES: usize = 100;

pub struct Listener(UnixListener);

impl Listener {
    /// Anyone who can reach `path` can connect, as another user in a container must.
    pub fn bind(path: &Path) -> io::Result<Self> {
        let listener = match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) if path.as_os_str().len() > MAX_PATH_BYTES => {
                let folder = File::open(folder)?;
                UnixListener::bind(
                    Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(name),
                )?
            }
            _ => UnixListener::bind(path)?,
        };
        fs::set_permissions(path, Permissions::from_mode(0o666))?;
        Ok(Self(listener))
    }

    pub async fn accept(&self) -> io::Result<UnixStream> {
        Ok(self.0.accept().await?.0)
    }
}

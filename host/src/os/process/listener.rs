//! A socket that only this machine can reach.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncWrite, Join, join};
use tokio::net::UnixListener;

use super::pipes::PipeListener;

/// A socket's address has room for about this much of a path.
const MAX_PATH_BYTES: usize = 100;

type Connection = Join<Box<dyn AsyncRead + Send + Unpin>, Box<dyn AsyncWrite + Send + Unpin>>;

pub enum Listener {
    /// With the folder of the link that gives it a shorter path, if it needs one.
    Socket(UnixListener, Option<TempDir>),
    Pipes(PipeListener),
}

impl Listener {
    /// Anyone who can reach `path` can connect, as another user in a container must.
    pub fn bind(path: &Path) -> io::Result<Self> {
        let (mut address, mut shortcut) = (path.to_owned(), None);
        if let (Some(folder), Some(name)) = (path.parent(), path.file_name())
            && path.as_os_str().len() > MAX_PATH_BYTES
        {
            // Not under `TMPDIR`, which may be as long.
            let short = tempfile::Builder::new().prefix("turnbox-").tempdir_in("/tmp")?;
            symlink(folder, short.path().join("run"))?;
            (address, shortcut) = (short.path().join("run").join(name), Some(short));
        }
        let listener = UnixListener::bind(address)?;
        fs::set_permissions(path, Permissions::from_mode(0o666))?;
        Ok(Self::Socket(listener, shortcut))
    }

    /// What a program on this machine connects to, if that is not the path that was given.
    pub fn address(&self) -> Option<String> {
        let Self::Socket(listener, Some(_)) = self else { return None };
        listener.local_addr().ok()?.as_pathname().map(crate::os::name_to_text)
    }

    pub fn on_pipes(folder: &Path) -> io::Result<Self> {
        PipeListener::new(folder).map(Self::Pipes)
    }

    pub async fn accept(&mut self) -> io::Result<Connection> {
        Ok(match self {
            Self::Socket(listener, _) => {
                let (reader, writer) = listener.accept().await?.0.into_split();
                join(Box::new(reader), Box::new(writer))
            }
            Self::Pipes(requests) => {
                let (reader, writer) = requests.accept().await?;
                join(Box::new(reader), Box::new(writer))
            }
        })
    }
}

//! A socket that only this machine can reach.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tokio::io::{AsyncRead, AsyncWrite, Join, join};
use tokio::net::UnixListener;

use super::pipes::PipeListener;

/// A socket's address has room for about this much of a path.
const MAX_PATH_BYTES: usize = 100;

type Connection = Join<Box<dyn AsyncRead + Send + Unpin>, Box<dyn AsyncWrite + Send + Unpin>>;

pub enum Listener {
    Socket(UnixListener),
    Pipes(PipeListener),
}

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
        Ok(Self::Socket(listener))
    }

    pub fn on_pipes(folder: &Path) -> io::Result<Self> {
        PipeListener::new(folder).map(Self::Pipes)
    }

    pub async fn accept(&mut self) -> io::Result<Connection> {
        Ok(match self {
            Self::Socket(listener) => {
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

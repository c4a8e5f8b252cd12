//! A named pipe that only this machine can reach.

use std::io;
use std::path::Path;

use tokio::net::windows::named_pipe::{NamedPipeServer, ServerOptions};

pub struct Listener {
    name: String,
    /// Each client has an instance of the pipe. This is the next one's.
    waiting: NamedPipeServer,
}

fn instance(name: &str, is_first: bool) -> io::Result<NamedPipeServer> {
    ServerOptions::new().first_pipe_instance(is_first).reject_remote_clients(true).create(name)
}

impl Listener {
    /// Pipes are in no folder, so the path is not used.
    pub fn bind(_: &Path) -> io::Result<Self> {
        let name = format!(r"\\.\pipe\turnbox-{}", crate::os::unique_id());
        Ok(Self { waiting: instance(&name, true)?, name })
    }

    pub fn on_pipes(folder: &Path) -> io::Result<Self> {
        Self::bind(folder)
    }

    pub fn address(&self) -> Option<String> {
        Some(self.name.clone())
    }

    pub async fn accept(&mut self) -> io::Result<NamedPipeServer> {
        let connected = self.waiting.connect().await;
        let taken = std::mem::replace(&mut self.waiting, instance(&self.name, false)?);
        connected.map(|()| taken)
    }
}

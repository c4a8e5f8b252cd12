//! Where a turn's commands run.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Where a turn's commands run. It has no bearing on scripts and plugins, which run in WebAssembly.
///
/// ```
/// use turnbox_gate::{DockerSandbox, Grant, Sandbox};
///
/// let mut container = DockerSandbox::default();
/// container.image = "node:22-slim".into();
/// let grant = Grant::new().workspace("./repo").sandbox(Sandbox::Docker(container));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Sandbox {
    /// On this machine, with the user's whole authority.
    #[default]
    None,
    /// On this machine, under Landlock and seccomp.
    Native(NativeSandbox),
    /// In a container that is kept for the agent.
    Docker(DockerSandbox),
    /// On another machine. File tools can then read the local workspace, and not change it.
    Ssh(SshSandbox),
}

impl Sandbox {
    /// `none`, `native`, `docker` or `ssh`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Native(_) => "native",
            Self::Docker(_) => "docker",
            Self::Ssh(_) => "ssh",
        }
    }
}

/// The settings of [`Sandbox::Native`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct NativeSandbox {
    /// Whether commands have the network, loopback included. By default they do not.
    pub network: bool,
    /// Folders to write in besides the workspace, such as a package manager's cache.
    pub writable: Vec<PathBuf>,
    /// What to show of the credentials in the home folder, such as `~/.aws`. The rest are hidden.
    pub readable: Vec<PathBuf>,
}

/// The settings of [`Sandbox::Docker`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DockerSandbox {
    /// The image, which must have `sh` and `grep`: `debian:stable-slim` by default.
    pub image: String,
    /// Whether the container has a network. By default it does not.
    pub network: bool,
    /// As for `docker run --cpus`.
    pub cpus: Option<String>,
    /// As for `docker run --memory`.
    pub memory: Option<String>,
    /// As for `docker run --user`; by default, the image's.
    pub user: Option<String>,
    /// The program to drive: `docker` by default, or one like it, such as `podman`. Words after the
    /// first are its own options.
    pub command: String,
}

impl DockerSandbox {
    /// The program, and its own options.
    #[doc(hidden)]
    pub fn words(&self) -> Vec<&str> {
        let is_one_path =
            self.command.starts_with('/') && std::path::Path::new(&self.command).is_file();
        if is_one_path { vec![&self.command] } else { self.command.split_whitespace().collect() }
    }

    /// Where the workspace is mounted, besides its own path.
    #[doc(hidden)]
    pub const WORKSPACE: &str = "/ws";
}

impl Default for DockerSandbox {
    fn default() -> Self {
        let (image, command) = ("debian:stable-slim".to_owned(), "docker".to_owned());
        Self { image, network: false, cpus: None, memory: None, user: None, command }
    }
}

/// The settings of [`Sandbox::Ssh`]. What is left out is as in the user's ssh configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SshSandbox {
    /// The machine, which runs Linux. Its key must already be known.
    pub host: String,
    /// The port.
    pub port: Option<u16>,
    /// The user to log in as.
    pub user: Option<String>,
    /// The environment variable that holds the private key, or the path of its file.
    pub key_env: Option<String>,
    /// The private key's file, if no variable has it.
    pub key_file: Option<PathBuf>,
    /// The file of known host keys.
    pub known_hosts: Option<PathBuf>,
    /// Where commands start; by default, the user's home folder.
    pub workdir: Option<String>,
}

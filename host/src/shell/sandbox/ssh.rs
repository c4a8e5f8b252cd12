//! Commands on another machine, through OpenSSH's client.

use std::env;

use turnbox_core::store::{replace_file, unusable};
use turnbox_gate::{Error, Result, SshSandbox, error, fail};

use super::{Backend, Job, Plan, Remote, client, text};
use crate::shell::{Engine, quoted, remote};
use crate::store::Scratch;

/// These come first, and so win over the user's configuration.
const OPTIONS: [&str; 11] = [
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "ClearAllForwardings=yes",
    "ControlMaster=no",
    "ControlPath=none",
    "RemoteCommand=none",
    "ConnectTimeout=15",
    "ServerAliveInterval=15",
    "LogLevel=ERROR",
];

pub struct Ssh {
    scratch: Scratch,
    arguments: Vec<String>,
    workdir: String,
}

impl Ssh {
    pub fn new(engine: &Engine, ssh: &SshSandbox) -> Result<Self> {
        if ssh.host.is_empty() {
            fail!(BadRequest, "The ssh sandbox has no machine. Set `ssh.host` for the agent.");
        }
        let scratch = Scratch::new(&engine.scratch, "ssh")?;
        let mut options = OPTIONS.map(String::from).to_vec();
        options.extend(ssh.port.map(|port| format!("Port={port}")));
        options.extend(
            ssh.known_hosts.as_ref().map(|file| path_option("UserKnownHostsFile", &text(file))),
        );
        let from_variable =
            ssh.key_env.as_ref().map(|variable| key_file(variable, &scratch)).transpose()?;
        if let Some(key) = from_variable.or(ssh.key_file.as_deref().map(text)) {
            options.extend(["IdentitiesOnly=yes".to_owned(), path_option("IdentityFile", &key)]);
        }
        let mut arguments: Vec<_> =
            options.into_iter().flat_map(|option| ["-o".to_owned(), option]).collect();
        arguments.extend(ssh.user.iter().flat_map(|user| ["-l".to_owned(), user.clone()]));
        arguments.extend(
            ["-T", "--", &ssh.host, &format!("sh -c {}", quoted(remote::BOOTSTRAP))]
                .map(Into::into),
        );
        Ok(Self { scratch, arguments, workdir: ssh.workdir.clone().unwrap_or("~".to_owned()) })
    }
}

/// ssh splits an option at spaces, and expands `%`.
fn path_option(name: &str, path: &str) -> String {
    format!(r#"{name}="{}""#, path.replace('\\', r"\\").replace('"', r#"\""#).replace('%', "%%"))
}

fn key_file(variable: &str, scratch: &Scratch) -> Result<String> {
    let Some(value) = env::var(variable).ok().filter(|value| !value.is_empty()) else {
        fail!(
            Unavailable,
            "`ssh.key_env` names {variable}, which is not set. Set it to the private key, or its path."
        );
    };
    if !value.contains("PRIVATE KEY") {
        return Ok(std::path::absolute(&value).map_or(value, |path| text(&path)));
    }
    // ssh refuses a key with Windows' line endings, or without its last one.
    let (path, key) = (scratch.path.join("key"), value.replace('\r', "").trim().to_owned() + "\n");
    replace_file(&path, key.as_bytes()).map_err(|cause| unusable(&path, &cause))?;
    Ok(text(&path))
}

fn unreachable(said: &str) -> Error {
    let next = if said.contains("Host key verification failed") {
        "Check the machine's key, and add it to ~/.ssh/known_hosts or the file in `ssh.known_hosts`"
    } else {
        "Check the agent's `ssh` settings, and that the machine is up"
    };
    error!(Unavailable, "ssh ended before the command did: {said}\n{next}.")
}

#[async_trait::async_trait]
impl Backend for Ssh {
    fn scratch(&self) -> &Scratch {
        &self.scratch
    }

    fn scratch_inside(&self) -> Option<String> {
        None
    }

    async fn plan(&self, Job { id, command, cwd, variables }: Job<'_>) -> Result<Plan> {
        let opening = remote::opening(id, [&self.workdir, cwd], command, &variables);
        let remote = Some(Remote { opening, unreachable: Box::new(unreachable) });
        Ok(Plan { launch: client("ssh", self.arguments.clone(), &self.scratch, None)?, remote })
    }
}

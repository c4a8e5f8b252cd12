//! The sections `network` and `secrets`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

use super::mounts::filled;
use super::{Config, expand, program};
use crate::os::{self, Launch, Stop};
use crate::shell::{local_launch, local_shell, without_own};
use crate::web::{Network, Secret, Secrets, Source};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Section {
    proxy: Option<String>,
    no_proxy: Vec<String>,
    root_certificates: Vec<PathBuf>,
}

#[derive(Deserialize)]
#[serde(try_from = "Fields")]
pub(super) struct SecretEntry(Fields);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Fields {
    env: Option<String>,
    file: Option<PathBuf>,
    command: Option<Words>,
    hosts: Vec<String>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "this must be a shell command, or a list of a program and its arguments"
)]
enum Words {
    Line(String),
    Each(Vec<String>),
}

impl TryFrom<Fields> for SecretEntry {
    type Error = &'static str;

    fn try_from(fields: Fields) -> Result<Self, Self::Error> {
        match [fields.env.is_some(), fields.file.is_some(), fields.command.is_some()] {
            [true, false, false] | [false, true, false] | [false, false, true] => Ok(Self(fields)),
            _ => Err("a secret has one of `env`, `file` and `command`, and its `hosts`"),
        }
    }
}

impl SecretEntry {
    pub fn variable(&self) -> Option<String> {
        self.0.env.clone()
    }

    fn source(&self, file: &Path) -> Source {
        // Outside every workspace, where no agent can leave settings for it to obey.
        let (folder, environment) = (&os::neutral_folder(), without_own(&[]));
        let words = match &self.0 {
            Fields { file: Some(path), .. } => return Source::File(expand(path, file)),
            Fields { command: Some(Words::Line(line)), .. } => {
                let shell = local_shell(None);
                let launch = local_launch(&shell, line, environment, folder, Stop::default());
                return Source::Command(launch.into());
            }
            Fields { command: Some(Words::Each(words)), .. } => words.clone(),
            Fields { env, .. } => return Source::Variable(env.clone().unwrap_or_default()),
        };
        let first = program(words.first().map(Into::into).unwrap_or_default(), file);
        let found = os::find_program(&os::name_to_text(&first)).unwrap_or(first);
        let launch =
            Launch::new(&found, words.get(1..).unwrap_or_default(), folder, Stop::default());
        Source::Command(Launch { environment, ..launch }.into())
    }
}

impl Config {
    /// `file` is where this configuration was read from.
    pub fn network(&self, file: &Path) -> Result<Network, String> {
        let (mut network, Some(Section { proxy, no_proxy, root_certificates })) =
            (Network::default(), &self.network)
        else {
            return Ok(Network::default());
        };
        let in_section = |why| format!("In `network`, {why}.");
        let direct = no_proxy
            .iter()
            .map(|host| filled(host))
            .collect::<Result<Vec<_>, _>>()
            .map_err(in_section)?;
        network.proxy =
            proxy.as_deref().map(filled).transpose().map_err(in_section)?.map(|url| (url, direct));
        for path in root_certificates.iter().map(|path| expand(path, file)) {
            let pem = std::fs::read(&path)
                .map_err(|cause| in_section(format!("{}: {cause}", path.display())))?;
            network.roots.push(pem);
        }
        Ok(network)
    }

    pub fn sent_secrets(&self, file: &Path) -> Secrets {
        let mut secrets = Secrets::default();
        for (name, entry) in self.secrets.iter().flatten() {
            secrets.by_name.insert(
                name.clone(),
                Arc::new(Secret { source: entry.source(file), hosts: entry.0.hosts.clone() }),
            );
        }
        secrets
    }

    /// Those that no tool or sandboxed command may read.
    pub fn secret_files(&self, file: &Path) -> Vec<PathBuf> {
        let entries = self.secrets.iter().flatten();
        let files = entries.filter_map(|(_, entry)| Some(expand(entry.0.file.as_ref()?, file)));
        files.chain(self.serve(file).tls.map(|tls| tls.key)).collect()
    }
}

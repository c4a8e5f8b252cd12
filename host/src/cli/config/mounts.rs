//! The section `mcp_servers`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use turnbox_core::store::Folders;
use turnbox_gate::Limits;

use super::units::Time;
use super::{Config, expand, program};
use crate::actions::Mount;
use crate::mounts::{Address, Login, OAuthSettings, Program, ReadOnly, Server, Settings};
use crate::os;
use crate::shell::{looks_secret, without_secrets};
use crate::web::Network;

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Name(String);

impl TryFrom<String> for Name {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_word =
            |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
        if name.len() > 32 || !name.split(['_', '-']).all(is_word) {
            return Err(
                "a server's name is up to 32 letters and digits, with single `_` or `-` between them",
            );
        }
        Ok(Self(name))
    }
}

#[derive(Deserialize)]
#[serde(try_from = "Fields")]
pub(super) struct Entry(Fields);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Fields {
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    cwd: Option<PathBuf>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
    read_only: Option<ReadOnly>,
    oauth: Option<OAuthSettings>,
    timeout: Option<Time>,
}

impl TryFrom<Fields> for Entry {
    type Error = &'static str;

    fn try_from(fields: Fields) -> Result<Self, Self::Error> {
        let Fields { command, args, env, cwd, url, headers, .. } = &fields;
        match (command, url) {
            (Some(_), None) if headers.is_empty() && fields.oauth.is_none() => Ok(Self(fields)),
            (None, Some(_)) if args.is_empty() && env.is_empty() && cwd.is_none() => {
                Ok(Self(fields))
            }
            _ => Err(
                "a server has either `command` (with `args`, `env` and `cwd`) or `url` (with `headers` and `oauth`)",
            ),
        }
    }
}

/// The names in each `${NAME}`.
pub(super) fn variables(text: &str) -> impl Iterator<Item = &str> {
    text.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0))
}

/// Replaces each `${NAME}` by that variable. What it holds is never read as another.
pub(super) fn filled(text: &str) -> Result<String, String> {
    let Some((before, (name, after))) =
        text.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    else {
        return Ok(text.to_owned());
    };
    let value = std::env::var(name).map_err(|_| format!("the variable {name} is not set"))?;
    Ok(format!("{before}{value}{}", filled(after)?))
}

/// The password and the query of a URL.
fn in_url(text: &str) -> Vec<String> {
    let Ok(url) = reqwest::Url::parse(text) else { return Vec::new() };
    url.password().into_iter().chain(url.query()).map(Into::into).collect()
}

impl Entry {
    /// The texts that are credentials, or hold some: those given under a name like a secret's.
    fn credentials(&self) -> impl Iterator<Item = &str> {
        let is_secret = |name: &str| {
            looks_secret(&name.replace('-', "_"))
                || ["authorization", "cookie"].iter().any(|word| name.to_lowercase().contains(word))
        };
        let given = self.0.env.iter().chain(&self.0.headers);
        let own = self.0.oauth.iter().filter_map(|oauth| oauth.client_secret.as_deref());
        given.filter(move |(name, _)| is_secret(name)).map(|(_, value)| value.as_str()).chain(own)
    }

    /// The host's variables that it takes its credentials from.
    pub fn secret_variables(&self) -> Vec<String> {
        let is_secret = |name: &&str| {
            looks_secret(name) || std::env::var(name).is_ok_and(|value| !in_url(&value).is_empty())
        };
        let by_themselves = self.texts().flat_map(variables).filter(is_secret);
        by_themselves.chain(self.credentials().flat_map(variables)).map(Into::into).collect()
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        let Fields { args, env, url, headers, .. } = &self.0;
        args.iter().chain(env.values()).chain(url).chain(headers.values()).map(String::as_str)
    }

    /// The longest first, since one may hold another.
    fn secrets(&self) -> Vec<String> {
        let variables = self.secret_variables().into_iter();
        let mut secrets: Vec<_> = variables.filter_map(|name| std::env::var(name).ok()).collect();
        secrets.extend(self.credentials().filter_map(|text| filled(text).ok()));
        // Of `Bearer x`, the secret is `x`.
        let second_words = secrets.iter().filter_map(|text| Some(text.split_once(' ')?.1));
        let bare = second_words.filter(|rest| !rest.contains(' '));
        secrets.extend(bare.map(String::from).collect::<Vec<_>>());
        secrets.extend(
            self.texts().filter_map(|text| filled(text).ok()).flat_map(|text| in_url(&text)),
        );
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets
    }

    fn login(
        &self,
        name: &str,
        url: &str,
        folders: &Folders,
        network: &Arc<Network>,
    ) -> Result<Arc<Login>, String> {
        let mut settings = self.0.oauth.clone().unwrap_or_default();
        for text in settings.client_id.iter_mut().chain(&mut settings.client_secret) {
            *text = filled(text)?;
        }
        let path = folders.logins().join(format!("{name}.json"));
        Ok(Arc::new(Login::new(name.to_owned(), filled(url)?, settings, path, network.clone())))
    }

    fn address(
        &self,
        name: &str,
        file: &Path,
        hidden: &[String],
        folders: &Folders,
        network: &Arc<Network>,
    ) -> Result<Address, String> {
        let Fields { command, args, env, cwd, url, headers, .. } = &self.0;
        let pairs = |given: &BTreeMap<String, String>| -> Result<Vec<_>, String> {
            given.iter().map(|(name, value)| Ok((name.clone(), filled(value)?))).collect()
        };
        if let Some(url) = url {
            let (login, network) = (self.login(name, url, folders, network)?, network.clone());
            return Ok(Address::Url {
                url: filled(url)?,
                headers: pairs(headers)?,
                login,
                network,
            });
        }
        let command = PathBuf::from(filled(command.as_deref().unwrap_or_default())?);
        let mut environment = without_secrets(hidden);
        environment.retain(|(name, _)| !env.contains_key(name) && name != "PWD");
        environment.extend(pairs(env)?);
        Ok(Address::Program(Program {
            has_hosts_folder: false,
            command: program(command, file),
            arguments: args.iter().map(|argument| filled(argument)).collect::<Result<_, _>>()?,
            environment,
            // npx and its like run what they find in or above their folder, where no agent may write.
            folder: cwd.as_ref().map_or_else(os::neutral_folder, |cwd| expand(cwd, file)),
        }))
    }
}

impl Config {
    /// The error says why that server can have none.
    pub fn login(
        &self,
        name: &str,
        folders: &Folders,
        network: &Arc<Network>,
    ) -> Result<Arc<Login>, String> {
        let Some((_, entry)) = self.mcp_servers.iter().flatten().find(|(Name(own), _)| own == name)
        else {
            return Err(format!(
                "`mcp_servers` has no `{name}`. Add it to the configuration, with its `url`."
            ));
        };
        let url = entry
            .0
            .url
            .as_ref()
            .ok_or(format!("`{name}` is a program, which takes its keys from `env`."))?;
        entry.login(name, url, folders, network).map_err(|why| format!("For `{name}`, {why}."))
    }

    /// `file` is where this configuration was read from.
    pub fn mounts(
        &self,
        file: &Path,
        limits: &Limits,
        folders: &Folders,
        network: &Arc<Network>,
    ) -> Vec<Arc<dyn Mount>> {
        let mount = |(Name(name), entry): (&Name, &Entry)| -> Arc<dyn Mount> {
            let server = Server::new(Settings {
                name: name.clone(),
                address: entry.address(name, file, &self.secrets(), folders, network),
                read_only: entry.0.read_only.clone().unwrap_or(ReadOnly::All(false)),
                timeout: entry.0.timeout.map_or(limits.action_timeout, |Time(time)| time),
                message_bytes: limits.call_bytes,
                secrets: entry.secrets(),
                shapes_file: folders.shapes(name),
            });
            let agents = self.agents.iter().flat_map(BTreeMap::values).flatten();
            let workspaces = agents
                .filter_map(|agent| os::canonical(expand(agent.workspace.as_ref()?, file)).ok());
            workspaces.for_each(|workspace| server.avoid(&workspace));
            server
        };
        self.mcp_servers.iter().flatten().map(mount).collect()
    }
}

//! What a plugin requests: checking that, and what it comes to for one tool.

use std::collections::BTreeMap;

use turnbox_core::text::did_you_mean;
use turnbox_gate::{Capability, Requested, Result, Rule, clipped, error, fail, is_plain_name};

use crate::store::{Manifest, Requests, Tool};

/// Of each of hosts and secrets, so that the operator can read them all.
const MAX_NAMED: usize = 50;
const MAX_HOST_BYTES: usize = 300;

impl Requests {
    /// Adds to it what has been asked for in words.
    pub fn add(
        &mut self,
        capabilities: &[String],
        hosts: &[String],
        secrets: &[String],
    ) -> Result<()> {
        for name in capabilities {
            self.capabilities.push(capability(name)?);
        }
        for host in hosts {
            self.hosts.push(checked_host(host)?);
            self.capabilities.push(Capability::Web);
        }
        if let Some(name) = secrets.iter().find(|name| !is_plain_name(name)) {
            fail!(
                PluginError,
                "{:?} cannot be a secret's name. Use 1 to 64 letters, digits, `_`, `-` and `.`.",
                clipped(name, 80)
            );
        }
        self.secrets.extend_from_slice(secrets);
        tidy(&mut self.capabilities);
        if tidy(&mut self.hosts).max(tidy(&mut self.secrets)) > MAX_NAMED {
            fail!(
                PluginError,
                "A plugin can name {MAX_NAMED} hosts, and as many secrets. Use `*.` before a name."
            );
        }
        Ok(())
    }
}

/// Gives how many are left.
fn tidy(list: &mut Vec<impl Ord>) -> usize {
    list.sort();
    list.dedup();
    list.len()
}

fn capability(name: &str) -> Result<Capability> {
    let names = Capability::ALL.map(|known| known.to_string());
    match names.iter().position(|known| known == name) {
        Some(index) => Ok(Capability::ALL[index]),
        None => fail!(
            PluginError,
            "The plugin requests the capability {:?}, and this turnbox has only {}.{} Correct it, \
             or upgrade turnbox.",
            clipped(name, 80),
            names.join(", "),
            did_you_mean(name, names.iter().map(String::as_str))
        ),
    }
}

fn checked_host(host: &str) -> Result<String> {
    let host = host.trim();
    if host.len() > MAX_HOST_BYTES
        || !host.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic())
    {
        fail!(
            PluginError,
            "{:?} cannot be a host. Write it in ASCII, as `GET api.example.com`.",
            clipped(host, 80)
        );
    }
    let checked = rule(host, |_| Some("example.com")).transpose();
    checked.map_err(|cause| error!(PluginError, "In the plugin's hosts: {}", cause.message))?;
    Ok(host.to_owned())
}

/// None if it stands for a setting that the operator has not made.
fn rule<'a>(host: &str, setting: impl Fn(&str) -> Option<&'a str>) -> Option<Result<Rule>> {
    let parts = host
        .split_once("{{config:")
        .and_then(|(before, rest)| Some((before, rest.split_once("}}")?)));
    let filled = match parts {
        Some((before, (key, after))) if is_plain_name(key) => {
            let url = setting(key)?.trim();
            let address = url.split_once("://").map_or(url, |(_, rest)| rest);
            format!("{before}{}{after}", address.trim_end_matches('/'))
        }
        _ => host.to_owned(),
    };
    Some(format!("http({filled})").parse())
}

impl Manifest {
    /// All that one tool requests, under the operator's settings.
    pub fn requested(&self, tool: &Tool, config: Option<&BTreeMap<String, String>>) -> Requested {
        let (all, own) = (&self.requests, &tool.requests);
        let hosts = [&*all.hosts, &own.hosts].concat();
        let setting = |key: &str| config?.get(key).map(String::as_str);
        let rules = hosts.iter().filter_map(|host| {
            let warn = |cause: &turnbox_gate::Error| {
                tracing::warn!(
                    "the plugin `{}` cannot reach `{host}`: {}",
                    self.name,
                    cause.message
                );
            };
            rule(host, setting)?.inspect_err(warn).ok()
        });
        Requested {
            plugin: self.name.clone(),
            capabilities: [&*all.capabilities, &own.capabilities].concat(),
            hosts: (!hosts.is_empty()).then(|| rules.collect()),
            secrets: [&*all.secrets, &own.secrets].concat(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_stands_for_an_address() {
        let filled = |host, url| {
            rule(host, |key| Some(url).filter(|_| key == "url")).map(|it| it.unwrap().to_string())
        };
        assert_eq!(
            filled("GET {{config:url}}/a", "https://b.example:8/api/").unwrap(),
            "http(GET b.example:8/api/a)"
        );
        assert_eq!(filled("{{config:url}}", "b.example").unwrap(), "http(b.example)");
        assert_eq!(filled("{{config:other}}", "b.example"), None);
    }

    #[test]
    fn a_host_that_could_mislead_is_refused() {
        for host in
            ["https://a.example", "a.example\n  read", "аpple.example", "GET", "{{config:a b}}"]
        {
            assert!(checked_host(host).is_err(), "{host}");
        }
    }
}

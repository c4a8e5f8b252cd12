//! Secrets that a guest sends and never sees.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use parking_lot::Mutex;
use regex_automata::meta::Regex;
use reqwest::header::HeaderValue;
use turnbox_gate::{Grant, Requested, Result, Rule, Target, clipped, error, fail};

use super::destination::{Destination, for_rules};
use crate::os::{self, Launch};

pub(super) const PLACEHOLDER: &str = "{{secret:";
const REDACTED: &str = "[redacted]";
/// A file or a command is asked again after this, since tokens are replaced.
const KEPT_FOR: Duration = Duration::from_secs(60);
const COMMAND_TIME: Duration = Duration::from_secs(30);
/// How many values are still redacted once they have been replaced.
const MAX_REDACTED: usize = 64;

/// Where a secret's value is.
pub(crate) enum Source {
    Value(String),
    Variable(String),
    File(PathBuf),
    /// A program that prints it.
    Command(Box<Launch>),
}

pub(crate) struct Secret {
    pub source: Source,
    /// Each as an `http` rule has it, with `http://` first if it may go there unencrypted.
    pub hosts: Vec<String>,
}

fn rule_for(host: &str) -> Result<Rule> {
    format!("http({})", host.trim_start_matches("http://").trim_start_matches("https://")).parse()
}

impl Secret {
    pub fn check(&self, name: &str) -> Result<()> {
        let is_any = |host: &String| {
            host.split(['/', ':', ' ']).any(|part| {
                part == "*" && !host.contains('.')
                    || part.starts_with("*.") && part.matches('.').count() < 2
            })
        };
        if self.hosts.is_empty() || self.hosts.iter().any(is_any) {
            fail!(
                BadRequest,
                "The secret `{name}` must name the `hosts` that it may be sent to, such as api.github.com."
            );
        }
        let each = self.hosts.iter().try_for_each(|host| rule_for(host).map(drop));
        each.map_err(|cause| {
            error!(BadRequest, "In the `hosts` of the secret `{name}`: {}", cause.message)
        })
    }

    fn may_go_to(&self, to: &Destination) -> bool {
        let is_safe = to.url.scheme() == "https" || to.is_on_this_machine();
        let mut hosts = self.hosts.iter().filter(|host| is_safe || host.starts_with("http://"));
        hosts.any(|host| {
            rule_for(host).is_ok_and(|rule| rule.covers(&for_rules(&to.method, &to.url)))
        })
    }

    /// The error quotes nothing that could hold the value.
    #[allow(clippy::disallowed_methods, reason = "the file is the operator's")]
    fn load(&self) -> Result<String, String> {
        let text = match &self.source {
            Source::Value(value) => value.clone(),
            Source::Variable(name) => std::env::var(name).or(Err(format!("{name} is not set")))?,
            Source::File(path) => std::fs::read_to_string(path)
                .map_err(|cause| format!("its file cannot be read: {cause}"))?,
            Source::Command(launch) => {
                os::run_bare(launch, COMMAND_TIME).or(Err("its command failed"))?
            }
        };
        let value = text.trim_start_matches('\u{feff}').trim();
        match value.is_empty() || HeaderValue::from_str(value).is_err() {
            true => Err("it is empty, or is not one line of text".to_owned()),
            false => Ok(value.to_owned()),
        }
    }
}

#[derive(Default)]
pub(crate) struct Secrets {
    pub by_name: BTreeMap<String, std::sync::Arc<Secret>>,
    loaded: tokio::sync::Mutex<BTreeMap<String, (Instant, String)>>,
    /// Every value that has been sent, and what finds their spellings.
    sent: Mutex<(Vec<String>, Option<Regex>)>,
}

/// A pattern for one character, as it is or as JSON, a URL or HTML may escape it.
fn escapings(character: char) -> String {
    let (code, own) = (u32::from(character), character.to_string());
    if character.is_ascii_alphanumeric() {
        return own;
    }
    let in_a_url: String = own.bytes().map(|byte| format!("%(?:25)?{byte:02x}")).collect();
    let in_json: String = own.encode_utf16().map(|unit| format!(r"\\u{unit:04x}")).collect();
    let for_a_space = if character == ' ' { r"|\+" } else { "" };
    format!(
        r"(?:&[a-z]+;|&#0*{code};|(?i:&#x0*{code:x};|{in_a_url}|{in_json}){for_a_space}|\\?\x{{{code:x}}})"
    )
}

/// A pattern for the ways in which a server commonly repeats a value.
fn spellings(value: &str) -> String {
    // A header's name comes in lower case. A short value would then be found in ordinary words.
    let flags = if value.len() < 12 { "" } else { "i" };
    let mut all = vec![format!("(?{flags}:{})", value.chars().map(escapings).collect::<String>())];
    // Inside longer base64 it starts at any of three places, and its ends mix with what is beside it.
    for before in 0..3 {
        let text = STANDARD_NO_PAD.encode(" ".repeat(before) + value);
        let own = text
            .get((before * 4).div_ceil(3)..(before + value.len()) * 4 / 3)
            .filter(|own| own.len() >= 8);
        all.extend(own.map(|own| own.replace('+', "[+-]").replace('/', "[/_]")));
    }
    all.join("|")
}

impl Secrets {
    /// Where each may be sent.
    pub fn hosts(&self) -> BTreeMap<String, Vec<String>> {
        self.by_name.iter().map(|(name, secret)| (name.clone(), secret.hosts.clone())).collect()
    }

    /// Refuses a header with a secret that may not go there. Gives whether it has any.
    pub fn check(&self, header: &str, grant: &Grant, to: &Destination) -> Result<bool> {
        if header.replace(' ', "").matches(PLACEHOLDER).count()
            > header.matches(PLACEHOLDER).count()
        {
            fail!(BadRequest, "A secret is written with no spaces, as {PLACEHOLDER}NAME}}}}.");
        }
        for rest in header.split(PLACEHOLDER).skip(1) {
            let Some((name, _)) = rest.split_once("}}") else {
                fail!(
                    BadRequest,
                    "A header has `{PLACEHOLDER}` and no `}}}}` after it. Write {PLACEHOLDER}NAME}}}}."
                );
            };
            let Some(secret) =
                self.by_name.get(name).filter(|_| grant.secrets.iter().any(|own| own == name))
            else {
                fail!(
                    PermissionDenied,
                    "This agent has no secret `{}`. get_workspace lists those that it has; the operator can add one to its `secrets`.",
                    clipped(name, 80)
                );
            };
            if !secret.may_go_to(to) {
                fail!(
                    PermissionDenied,
                    "The secret `{name}` goes only to {}, and only over HTTPS or to this machine. Nothing was sent to {}.",
                    secret.hosts.join(", "),
                    to.label()
                );
            }
        }
        Ok(header.contains(PLACEHOLDER))
    }

    /// Refuses a header with a secret that `plugin` has not requested.
    pub(super) fn check_requested(header: &str, plugin: &Requested) -> Result<()> {
        let mut names = header.split(PLACEHOLDER).skip(1).filter_map(|rest| rest.split_once("}}"));
        match names.find(|(name, _)| plugin.secrets.iter().all(|own| own != name)) {
            Some((name, _)) => fail!(
                PermissionDenied,
                "The plugin `{}` did not request the secret `{}` for this tool. Add that to its secrets, then add it again.",
                plugin.plugin,
                clipped(name, 80)
            ),
            None => Ok(()),
        }
    }

    /// For a header that has been [checked](Self::check). A value is never taken for a placeholder.
    pub(super) async fn fill(&self, header: &str) -> Result<String> {
        let mut pieces = header.split(PLACEHOLDER);
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for (name, rest) in pieces.filter_map(|piece| piece.split_once("}}")) {
            filled += &(self.value(name).await? + rest);
        }
        Ok(filled)
    }

    async fn value(&self, name: &str) -> Result<String> {
        let mut loaded = self.loaded.lock().await;
        if let Some((_, value)) = loaded.get(name).filter(|(since, _)| since.elapsed() < KEPT_FOR) {
            return Ok(value.clone());
        }
        let secret = self.by_name[name].clone();
        let value = os::unblock(move || Ok(secret.load())).await?;
        let value = value.map_err(|why| {
            error!(Unavailable, "The secret `{name}` cannot be used: {why}. Tell the operator.")
        })?;
        let (values, finder) = &mut *self.sent.lock();
        if !values.contains(&value) {
            let mut values_now = vec![value.clone()];
            values_now.extend(values.iter().take(MAX_REDACTED).cloned());
            // The longest first, since one may be the start of another.
            let mut by_length: Vec<_> = values_now.iter().collect();
            by_length.sort_by_key(|it| std::cmp::Reverse(it.len()));
            let built =
                Regex::new_many(&Vec::from_iter(by_length.into_iter().map(|it| spellings(it))));
            *finder =
                Some(built.map_err(|_| error!(TooLarge, "The secret `{name}` is too long."))?);
            *values = values_now;
        }
        loaded.insert(name.to_owned(), (Instant::now(), value.clone()));
        Ok(value)
    }

    /// Takes out every secret that this host has sent, whoever sent it.
    pub(super) fn redact(&self, bytes: Vec<u8>) -> Vec<u8> {
        let finder = self.sent.lock().1.clone();
        let Some(finder) = finder.filter(|finder| finder.is_match(&bytes[..])) else {
            return bytes;
        };
        let (mut redacted, mut done) = (Vec::new(), 0);
        for found in finder.find_iter(&bytes[..]) {
            redacted.extend([&bytes[done..found.start()], REDACTED.as_bytes()].concat());
            done = found.end();
        }
        [&redacted, &bytes[done..]].concat()
    }

    pub(super) fn redact_text(&self, text: impl Into<Vec<u8>>) -> String {
        String::from_utf8_lossy(&self.redact(text.into())).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_value_is_found_however_each_character_is_escaped() {
        let finder = Regex::new(&spellings("s3&t!(é) /")).unwrap();
        for text in ["s3%26t!(%C3%A9)+%2f", r"s3\u0026t!(\u00E9) \/", "s3&amp;t&#33;&#x28;é) /"] {
            assert_eq!(finder.find(text).unwrap().len(), text.len(), "{text}");
        }
        assert!(!finder.is_match("s3&t"));
        assert!(Regex::new(&spellings(&"eyJ-a_b.".repeat(1000))).is_ok());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_value_is_found_anywhere_in_base64(before in "[ -~]{0,7}", value in "[!-~]{9,30}", after in "[ -~]{0,4}") {
            let encoded = STANDARD_NO_PAD.encode(format!("{before}{value}{after}"));
            prop_assert!(Regex::new(&spellings(&value)).unwrap().is_match(&encoded));
        }
    }
}

//! What a command inherits from the host.

use std::env;

use crate::os;

/// For a command that nobody is sitting at. Python would lose what it has buffered when it is killed.
pub(super) const UNATTENDED: [(&str, &str); 6] = [
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("GIT_PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("PAGER", "cat"),
    ("PYTHONUNBUFFERED", "1"),
];

pub(super) fn all() -> impl Iterator<Item = (String, String)> {
    env::vars_os().map(|(name, value)| (os::word_to_text(&name), os::word_to_text(&value)))
}

pub(super) fn is_among(name: &str, names: &[String]) -> bool {
    names.iter().any(|own| os::is_same_name(own, name))
}

/// All but the variables that are named as `secrets`, or like one.
pub(crate) fn without_secrets(secrets: &[String]) -> Vec<(String, String)> {
    all().filter(|(name, _)| !looks_secret(name) && !is_among(name, secrets)).collect()
}

/// Whether the host has this variable, and [`without_secrets`] leaves it out.
pub(super) fn is_withheld(name: &str, secrets: &[String]) -> bool {
    // A command has its own of those.
    let is_capability = name.starts_with("ARG_");
    (looks_secret(name) || is_among(name, secrets))
        && !is_capability
        && env::var_os(name).is_some_and(|value| !value.is_empty())
}

/// All but turnbox's own `secrets`, for a program that needs its keys.
pub(crate) fn without_own(secrets: &[String]) -> Vec<(String, String)> {
    all().filter(|(name, _)| !name.starts_with("ARG_") && !is_among(name, secrets)).collect()
}

pub(crate) fn looks_secret(name: &str) -> bool {
    const ANYWHERE: [&str; 7] =
        ["SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "API_KEY", "ACCESS_KEY"];
    const AT_THE_END: [&str; 9] =
        ["_HEADERS", "TOKEN", "KEY", "_KEYS", "_PASS", "_PAT", "_AUTH", "_PWD", "_DSN"];
    let name = name.to_ascii_uppercase();
    // `ARG_` is the capability of whatever started this host.
    name.starts_with("ARG_")
        || name.contains("_TOKEN_")
        || name.contains("PRIVATE_KEY")
        || ANYWHERE.iter().any(|word| name.contains(word))
        || AT_THE_END.iter().any(|word| name.ends_with(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_by_their_names() {
        let secrets = "OPENAI_API_KEY GH_TOKEN AWS_ACCESS_KEY_ID PGPASSWORD npm_config__authToken ARG_ENDPOINT MYSQL_PWD OTEL_EXPORTER_OTLP_HEADERS";
        let others = "PATH PWD OLDPWD SSH_AUTH_SOCK GIT_CONFIG_KEY_0 TOKENIZERS_PARALLELISM KEYMAP CARGO_HOME";
        assert_eq!(secrets.split(' ').find(|name| !looks_secret(name)), None);
        assert_eq!(others.split(' ').find(|name| looks_secret(name)), None);
    }
}

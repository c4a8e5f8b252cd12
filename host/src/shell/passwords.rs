//! The passwords inside variables that commands do get, such as `DATABASE_URL`, and their removal
//! from output.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, MatchKind};
use percent_encoding::percent_decode_str;
use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use super::looks_secret;

const MARK: &str = "[redacted]";

/// Group 1 is the least that shows a password to be one, and group 2 the password.
const PATTERNS: [&str; 8] = [
    // postgres://user:PASSWORD@host. One with a slash is told from a port and a path by its start.
    r"://[^:/\s]*(:([^/\s]+|[0-9]*[^0-9/\s@][^\s@]*|/[^\s@]+)@)",
    // https://TOKEN@host and redis://PASSWORD@host
    r"(://([\w-]{20,})@)",
    r"rediss?(://([^:/\s]+)@)",
    // user:PASSWORD@tcp(host)/database and jdbc:oracle:thin:user/PASSWORD@host
    r"^[\w.-]+(:(\S+)@)(?:tcp|unix)\(",
    r"oracle:\w+:\w+(/(\S+)@)",
    // Server=h;Password=PASSWORD, host=h password='PASSWORD', ?api_key=PASSWORD and {"secret": "PASSWORD"}
    r#"((?:password|passwd|pwd|secret|token|(?:account|access|api)[_-]?key)(?:\s*=|"\s*:)\s*('[^']+'|"[^"]+"|\{[^}]+\}|[^;&\s]+))"#,
    // Where semicolons part the fields, a password can have spaces.
    r"((?:password|pwd)=([^;=]+ [^;=]+);)",
    r";\s*((?:password|pwd)=([^;=]+ [^;=]+))$",
];

/// A command without the credentials that are spelled out in it, as far as its words show them.
pub(crate) fn without_credentials(command: &str) -> String {
    let is_secret =
        |name: &str| looks_secret(&name.trim_matches(['"', '\'', ':']).replace('-', "_"));
    let (mut shown, mut hides_next) = (Vec::new(), false);
    for word in command.split(' ') {
        let user = word
            .split_once("://")
            .and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?.1)));
        let named = word.match_indices('=').map(|(at, _)| &word[..at]).find(|name| is_secret(name));
        shown.push(match (user, named) {
            _ if hides_next => MARK.to_owned(),
            (Some((scheme, host)), _) => {
                format!("{scheme}://{MARK}@{}", host.split('?').next().unwrap_or_default())
            }
            (_, Some(name)) => format!("{name}={MARK}"),
            _ => word.to_owned(),
        });
        let is_label = named.is_none() && (word.starts_with("--") || word.ends_with(':'));
        hides_next = matches!(word, "Bearer" | "Basic" | "--user") || (is_label && is_secret(word));
    }
    shown.join(" ")
}

/// Each text to look for, and what is shown in its place.
pub(super) struct Passwords {
    finder: AhoCorasick,
    replacements: Vec<(String, String)>,
}

impl Passwords {
    /// None if these values hold none.
    pub fn within(values: impl Iterator<Item = String>) -> Option<Self> {
        let may_hold = |value: &String| {
            let has = |word: &str| value.to_ascii_lowercase().contains(word);
            value.contains('@')
                || value.contains(['=', '{'])
                    && ["pass", "pwd", "key", "secret", "token"].into_iter().any(has)
        };
        let mut values = values.filter(may_hold).peekable();
        values.peek()?;
        let syntax = syntax::Config::new().case_insensitive(true).unicode(false).utf8(false);
        let compile = |pattern| Regex::builder().syntax(syntax).build(pattern).ok();
        let regexes: Vec<_> = PATTERNS.into_iter().map(compile).collect::<Option<_>>()?;
        let mut found = BTreeMap::new();
        for value in values {
            for captures in regexes.iter().flat_map(|regex| regex.captures_iter(&value)) {
                let (around, password) = (captures.get_group(1)?, captures.get_group(2)?);
                let before = &value[around.start..password.start];
                let after = &value[password.end..around.end];
                found.insert(value[around.range()].to_owned(), format!("{before}{MARK}{after}"));
                let password = value[password.range()].trim_matches(['\'', '"', '{', '}']);
                let forms = [password.into(), percent_decode_str(password).decode_utf8_lossy()];
                let forms = forms.into_iter().filter(|form: &Cow<'_, str>| is_unmistakable(form));
                found.extend(forms.map(|form| (form.into_owned(), MARK.to_owned())));
            }
        }
        found.first_key_value()?;
        let finder = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(found.keys())
            .ok()?;
        Some(Self { finder, replacements: found.into_iter().collect() })
    }

    /// Where the longest end of `bytes` starts that more bytes could make into a password.
    fn unfinished(&self, bytes: &[u8]) -> usize {
        let could_start = |at: &usize| {
            let goes_on =
                |text: &[u8]| text.len() > bytes.len() - at && text.starts_with(&bytes[*at..]);
            self.replacements.iter().any(|(text, _)| goes_on(text.as_bytes()))
        };
        let first = bytes.len().saturating_sub(self.finder.max_pattern_len());
        (first..bytes.len()).find(could_start).unwrap_or(bytes.len())
    }
}

/// `postgres` and `1234` are also ordinary output, so they are taken out only where they stand as passwords.
fn is_unmistakable(password: &str) -> bool {
    let is_plain =
        password.chars().all(char::is_alphabetic) || password.chars().all(|c| c.is_ascii_digit());
    password.len() >= if is_plain { 12 } else { 6 }
}

/// Takes passwords out of one stream.
pub(super) struct PasswordFilter {
    passwords: Arc<Passwords>,
    /// What may be the start of one.
    held: Vec<u8>,
}

impl PasswordFilter {
    pub fn new(passwords: Arc<Passwords>) -> Self {
        Self { passwords, held: Vec::new() }
    }

    /// With `has_more`, an end that may be the start of a password waits for the next call.
    pub fn clean(&mut self, bytes: &[u8], has_more: bool) -> Vec<u8> {
        self.held.extend(bytes);
        let Self { passwords, held } = self;
        let certain_from =
            |at: usize| if has_more { at + passwords.unfinished(&held[at..]) } else { held.len() };
        let (mut clean, mut done, mut certain) =
            (Vec::with_capacity(held.len()), 0, certain_from(0));
        for found in passwords.finder.find_iter(&*held) {
            if found.start() >= certain {
                break;
            }
            clean.extend(&held[done..found.start()]);
            clean.extend(passwords.replacements[found.pattern()].1.as_bytes());
            done = found.end();
            if done > certain {
                certain = certain_from(done);
            }
        }
        clean.extend(&held[done..certain]);
        held.drain(..certain);
        clean
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_command_is_shown_without_its_credentials() {
        let command = "API_TOKEN=# curl -H \"Authorization: Bearer #\" -H 'X-Api-Key: #' --password # \
            https://u:#@a.example/b https://a.example/?x=1&token=# N=1";
        let shown = without_credentials(command);
        assert!(
            !shown.contains('#') && shown.contains("curl -H") && shown.ends_with("N=1"),
            "{shown}"
        );
    }

    fn cleaned(values: &[&str], printed: &str, size: usize) -> String {
        let Some(passwords) = Passwords::within(values.iter().map(ToString::to_string)) else {
            return printed.to_owned();
        };
        let mut filter = PasswordFilter::new(Arc::new(passwords));
        let mut clean: Vec<_> =
            printed.as_bytes().chunks(size).flat_map(|read| filter.clean(read, true)).collect();
        clean.extend(filter.clean(&[], false));
        String::from_utf8(clean).unwrap()
    }

    #[test]
    fn only_the_password_of_a_value_is_taken_out() {
        for shape in [
            "postgres://app:#@db:5432/app",
            "redis://:#@cache",
            "mongodb+srv://me@corp:#@a,b/c",
            "app:#@tcp(db:3306)/app",
            "Server=db;User Id=sa;Password=#;Encrypt=true",
            "host=db password=# dbname=app",
            "jdbc:mysql://db/app?user=a&password=#&ssl=1",
            "-Xmx1g -Ddb.password=#",
            "--db_password=# --verbose",
            "redis://#@cache",
            "jdbc:oracle:thin:scott/#@db:1521:x",
            "https://host/v1?api_key=#&a=1",
        ] {
            for password in ["app", "s3cr@t!é"] {
                let value = shape.replace('#', password);
                assert_eq!(cleaned(&[&value], &value, 99), shape.replace('#', MARK));
            }
        }
        for value in
            ["pg://a:ab/cd+ef@db/a", "S=db;Password=ab cd ef;X=1", r#"{"password": "abef"}"#]
        {
            let clean = cleaned(&[value], value, 99);
            assert!(clean.contains(MARK) && !clean.contains("ef"), "{clean}");
        }
        for value in ["https://host:8080/a@b", "git@host:a/b", "ssh://git@host/a", "a=1;key=2"] {
            assert_eq!(cleaned(&[value], value, 99), value);
        }
    }

    #[test]
    fn a_password_alone_is_taken_out_unless_it_is_an_ordinary_word() {
        let values = ["pg://postgres:postgres@db", "pg://a:p%40ssw0rd@db", "Pwd='two words 1'"];
        assert_eq!(
            cleaned(&values, "postgres p@ssw0rd p%40ssw0rd two words 1 p", 99),
            format!("postgres {MARK} {MARK} {MARK} p")
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn how_output_is_split_changes_nothing(printed in "(ab1ab1|ab1|ab1ab1ab2|:|@|a){0,12}", size in 1..9_usize) {
            let values = ["x://u:ab1ab1@h", "x://u:ab1ab1ab2@h"];
            let clean = cleaned(&values, &printed, size);
            prop_assert!(!clean.contains("ab1ab1"));
            prop_assert_eq!(clean, cleaned(&values, &printed, 999));
        }
    }
}

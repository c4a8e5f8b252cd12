//! The operator's rules. Each matches widely where it denies or asks, and narrowly where it allows.

mod action;
mod allowing;
mod command;
mod http;
mod index;
mod opening;
mod path;
mod set;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::action::ActionCall;
use self::action::ActionPattern;
use self::command::CommandPattern;
pub use self::command::{CommandLine, NamedFile, SimpleCommand, UNKNOWN};
use self::http::HttpPattern;
pub use self::http::HttpRequest;
use self::path::PathPattern;
pub use self::path::{ANY_NAME, PathUse};
pub(crate) use self::set::Restriction;
pub use self::set::{Rules, Stance};
use crate::{Error, Result, clipped, error};

const MAX_RULE_BYTES: usize = 4096;

/// Each kind, with an example.
const KINDS: [(&str, &str); 5] = [
    ("read", "read(**/*.pem)"),
    ("write", "write(migrations/**)"),
    ("command", "command(cargo test *)"),
    ("http", "http(GET api.github.com/repos/*)"),
    ("action", "action(tracker__comment project=web)"),
];

/// Names some operations, for a grant to [allow](crate::Grant::allow), [ask about](crate::Grant::ask)
/// or [deny](crate::Grant::deny).
///
/// ```
/// use turnbox_gate::Grant;
///
/// let grant = Grant::new().deny("read(*.pem)".parse()?).allow("command(cargo test *)".parse()?);
/// # Ok::<(), turnbox_gate::Error>(())
/// ```
#[derive(Clone, derive_more::Debug, Serialize, Deserialize)]
#[debug("{text:?}")]
#[serde(try_from = "String", into = "String")]
pub struct Rule {
    text: Arc<str>,
    pattern: Arc<Pattern>,
}

#[expect(clippy::large_enum_variant, reason = "each is behind an `Arc`")]
enum Pattern {
    Path(PathUse, PathPattern),
    Command(CommandPattern),
    Http(HttpPattern),
    Action(ActionPattern),
}

/// What a call would do, as rules see it.
#[derive(Clone)]
pub enum Aim {
    /// Read or change a resolved path: from the workspace's root, or with a `/` first from the system's.
    Path(PathUse, String),
    /// Run a command.
    Command(CommandLine),
    /// Make a request.
    Http(HttpRequest),
    /// Run an Action.
    Action(ActionCall),
}

impl Aim {
    /// The rules that a person may choose to have remembered, to allow this and its like.
    pub(crate) fn proposed_rules(&self, is_allowed: impl Fn(&SimpleCommand) -> bool) -> Vec<Rule> {
        let texts = match self {
            Self::Path(used, path) => return Vec::from_iter(Rule::for_path(*used, path)),
            Self::Command(line) => {
                let further = line.certain.iter().flatten().filter(|it| !is_allowed(it));
                further.map(|it| format!("command({})", it.pattern_for_its_like())).collect()
            }
            Self::Http(request) => vec![format!("http({})", request.pattern_for_its_like())],
            Self::Action(call) => vec![format!("action({})", call.names[0])],
        };
        texts.iter().filter_map(|text| text.parse().ok()).collect()
    }
}

impl Rule {
    /// The rule for just this path. None if it cannot be written on one line.
    #[doc(hidden)]
    pub fn for_path(used: PathUse, path: &str) -> Option<Self> {
        format!("{used}({})", path::pattern_for(path)).parse().ok()
    }

    /// The one Action that it names, if it is that kind of rule.
    #[doc(hidden)]
    pub fn action(&self) -> Option<&str> {
        if let Pattern::Action(pattern) = &*self.pattern { Some(&pattern.id) } else { None }
    }

    pub(crate) fn is_on_paths(&self) -> bool {
        matches!(*self.pattern, Pattern::Path(..))
    }

    /// Whether it is for requests that change nothing.
    pub(crate) fn has_safe_method(&self) -> bool {
        matches!(&*self.pattern, Pattern::Http(pattern) if pattern.has_safe_method())
    }

    /// Whether it would allow this request.
    #[doc(hidden)]
    pub fn covers(&self, request: &HttpRequest) -> bool {
        matches!(&*self.pattern, Pattern::Http(pattern) if pattern.matches(request))
    }
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(given: &str) -> Result<Self> {
        let text = given.trim();
        let (kind, inside) = text.split_once('(').unwrap_or((text, ""));
        let wrong = |why: &str| {
            let own = KINDS.iter().find(|(name, _)| *name == kind);
            let examples = own.map_or(&KINDS[..], std::slice::from_ref);
            let examples: Vec<_> = examples.iter().map(|(_, it)| format!("`{it}`")).collect();
            let (text, examples) = (clipped(text, 200), examples.join(", "));
            error!(BadRequest, "`{text}` is no rule: {why}. Write one such as {examples}.")
        };
        let inside = inside.strip_suffix(')').map(str::trim).filter(|it| !it.is_empty());
        let inside = inside.ok_or_else(|| wrong("it needs a kind, and a pattern in brackets"))?;
        let pattern = match kind {
            _ if text.len() > MAX_RULE_BYTES || text.contains(char::is_control) => {
                Err(format!("it must be one line of up to {MAX_RULE_BYTES} bytes"))
            }
            "read" => PathPattern::parse(inside).map(|it| Pattern::Path(PathUse::Read, it)),
            "write" => PathPattern::parse(inside).map(|it| Pattern::Path(PathUse::Write, it)),
            "command" => CommandPattern::parse(inside).map(Pattern::Command),
            "http" => HttpPattern::parse(inside).map(Pattern::Http),
            "action" => ActionPattern::parse(inside).map(Pattern::Action),
            _ => Err("the kinds are read, write, command, http and action".to_owned()),
        };
        Ok(Self { pattern: pattern.map_err(|why| wrong(&why))?.into(), text: text.into() })
    }
}

impl TryFrom<String> for Rule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse().map_err(|error: Error| error.message)
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.to_string()
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Rule {}

/// Whether `text` is `pattern`, in which each `*` stands for any characters.
fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    let after = |text, part| str::split_once(text, part).map(|(_, after)| after);
    between.is_some_and(|text| middle.split('*').try_fold(text, after).is_some())
}

fn fits_in_any_case(pattern: &str, text: &str) -> bool {
    fits(&pattern.to_lowercase(), &text.to_lowercase())
}

/// Whether a path climbs out of where it starts.
fn climbs(path: &str) -> bool {
    path.split(['/', '\\', ';', '=']).any(|part| part == "..")
}

/// The longest piece of `pattern` that has no `*`.
fn longest_literal(pattern: &str) -> String {
    let pieces = pattern.split(|c: char| c == '*' || !c.is_ascii());
    pieces.max_by_key(|piece| piece.len()).unwrap_or_default().to_owned()
}

/// Splits as a shell would, with quotation marks around a word that has spaces.
fn words(text: &str) -> Result<Vec<String>, String> {
    // To the splitter, a `#` would start a comment.
    shlex::split(&format!(" {text}").replace(" #", " \0#"))
        .map(|words| words.iter().map(|word| word.replace('\0', "")).collect())
        .ok_or_else(|| "a quotation mark is not closed".to_owned())
}

#[cfg(test)]
mod tests;

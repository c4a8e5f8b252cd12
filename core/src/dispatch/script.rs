//! A request to run a script.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use turnbox_gate::Language;

use super::{Events, FirstRun};

/// A script and its input. A string converts into one.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "A script and its input.")]
pub struct Script {
    /// The script.
    #[serde(default)]
    #[schemars(with = "String", skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub code: Option<String>,
    /// In place of `code`: a script that is saved in the workspace.
    #[serde(default)]
    #[schemars(with = "String", skip_serializing_if = "Option::is_none")]
    pub(crate) path: Option<String>,
    /// By default that of a saved script's name, or else the agent's.
    #[serde(default)]
    #[schemars(with = "String", skip_serializing_if = "Option::is_none", extend("enum" = ["javascript", "python"]))]
    #[doc(hidden)]
    pub language: Option<Language>,
    /// Where in the workspace `code` was read from.
    #[serde(skip)]
    #[doc(hidden)]
    pub saved_at: Option<String>,
    /// Whether it must say which line makes each call.
    #[serde(skip)]
    #[doc(hidden)]
    pub reports_lines: bool,
    #[serde(skip)]
    pub(crate) listener: FirstRun,
    /// Any JSON value; the script has it as the global `input`.
    #[serde(default)]
    #[schemars(with = "Option<Value>")]
    #[doc(hidden)]
    pub input: Option<Box<RawValue>>,
    /// When the script's writes reach the workspace.
    #[serde(default)]
    #[doc(hidden)]
    pub mode: Mode,
}

/// When a script's writes reach the workspace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mode {
    /// Each as it is made.
    #[default]
    Apply,
    /// Together, as one change, if the script succeeds.
    Atomic,
    /// Never: the outcome has them as a diff.
    DryRun,
}

impl Script {
    /// A script with no input.
    pub fn new(code: impl Into<String>) -> Self {
        Self {
            code: Some(code.into()),
            path: None,
            language: None,
            saved_at: None,
            reports_lines: false,
            listener: FirstRun::default(),
            input: None,
            mode: Mode::default(),
        }
    }

    /// The script that is saved at `path` in the turn's workspace.
    pub fn saved(path: impl Into<String>) -> Self {
        Self { code: None, path: Some(path.into()), ..Self::new("") }
    }

    /// Sets its language, in place of [the turn's](turnbox_gate::Grant::language).
    #[must_use]
    pub fn language(mut self, language: Language) -> Self {
        self.language = Some(language);
        self
    }

    /// Sets the global `input`.
    #[must_use]
    pub fn input(mut self, input: Value) -> Self {
        self.input = to_raw_value(&input).ok();
        self
    }

    /// Sets when the script's writes reach the workspace.
    #[must_use]
    pub fn mode(mut self, mode: Mode) -> Self {
        self.mode = mode;
        self
    }

    /// Gives its logs and calls while it runs.
    ///
    /// ```
    /// use turnbox_core::{Event, Grant, Limits, Script, Scripts};
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), turnbox_core::Error> {
    /// # let scripts = Scripts::new(Limits::default())?;
    /// let mut script = Script::new("console.log('half way')");
    /// let mut events = script.events();
    /// let (outcome, first) = tokio::join!(scripts.run(Grant::new(), script), events.next());
    /// assert_eq!(first, Some(Event::Log(outcome.logs[0].clone())));
    /// # Ok(())
    /// # }
    /// ```
    pub fn events(&mut self) -> Events {
        let (listener, events) = FirstRun::new();
        self.listener = listener;
        events
    }
}

impl<T: Into<String>> From<T> for Script {
    fn from(code: T) -> Self {
        Self::new(code)
    }
}

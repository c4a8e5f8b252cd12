//! A request to run a script.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

/// A script and its input. A string converts into one.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "A script and its input.")]
pub struct Script {
    /// The body of an async function, in JavaScript or TypeScript.
    pub(crate) code: String,
    /// Any JSON value; the script has it as the global `input`.
    #[serde(default)]
    pub(crate) input: Option<Value>,
    /// When the script's writes reach the workspace.
    #[serde(default)]
    pub(crate) mode: Mode,
}

/// When a script's writes reach the workspace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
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
        Self { code: code.into(), input: None, mode: Mode::default() }
    }

    /// Sets the global `input`.
    #[must_use]
    pub fn input(mut self, input: Value) -> Self {
        self.input = Some(input);
        self
    }

    /// Sets when the script's writes reach the workspace.
    #[must_use]
    pub fn mode(mut self, mode: Mode) -> Self {
        self.mode = mode;
        self
    }
}

impl From<&str> for Script {
    fn from(code: &str) -> Self {
        Self::new(code)
    }
}

impl From<&String> for Script {
    fn from(code: &String) -> Self {
        Self::new(code)
    }
}

impl From<String> for Script {
    fn from(code: String) -> Self {
        Self::new(code)
    }
}

//! One turn of an agent: the scripts it runs and the tools it calls, under one grant.

mod outside;

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use crate::actions::{Caller, Impact, Prepared, Scope, flat, to_json};
use crate::agents::{Reset, blocking};
use crate::error::{ErrorCode, Result};
use crate::gate::{AnyApprover, Attempt, Gate, Permit, Route, RunCode};
use crate::host::Host;
use crate::outcome::Outcome;
use crate::script::Script;
use crate::tools::RUN_CODE;
use crate::workspace::{Files, Staging};

/// A turn, from [`Host::begin_turn`]. Any number of its scripts and calls may go on at once.
///
/// Dropping one of its futures cancels that work, though a change to the workspace that has begun
/// is finished. Dropping the turn ends it and its commands.
pub struct Turn {
    pub(crate) host: Host,
    pub(crate) scope: Arc<Scope>,
}

/// A tool or an Action, as a model is told of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tool {
    /// The name to [call](Turn::call) it by.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its input, in the plain form that models' APIs accept.
    pub input_schema: Value,
    /// Whether it changes nothing.
    pub is_read_only: bool,
}

impl Turn {
    /// Lists what this turn may call, at once or with approval, for an embedder to offer its model.
    pub fn tools(&self) -> Vec<Tool> {
        let (listed, grant) = (self.scope.catalogue.listed(), self.scope.authority.now());
        let allowed = listed.iter().filter(|tool| tool.could_be_allowed(&grant));
        let described = allowed.map(|tool| Tool {
            name: tool.id.to_string(),
            description: tool.description.to_string(),
            input_schema: flat(&tool.input_schema.to_value()).into(),
            is_read_only: tool.impact() == Impact::Reads,
        });
        described.collect()
    }

    /// Runs a script in a fresh isolate. A failure, or a refusal, is in the outcome.
    ///
    /// ```
    /// use serde_json::json;
    /// use turnbox::{Grant, Host, Script};
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), turnbox::Error> {
    /// let turn = Host::builder().build()?.begin_turn(Grant::new())?;
    /// let outcome = turn.run_code(Script::new("input.n * 2").input(json!({ "n": 21 }))).await;
    /// assert_eq!(outcome.value, 42);
    ///
    /// let error = turn.run_code("const a = null;\na.b").await.error.unwrap();
    /// assert_eq!(error.line, Some(2));
    /// # Ok(())
    /// # }
    /// ```
    pub async fn run_code(&self, script: impl Into<Script>) -> Outcome {
        let attempt = Attempt { route: Route::Direct, name: RUN_CODE.into(), target: "" };
        let mut outcome =
            match self.scope.conduct.refresh().and_then(|()| self.gate().admit(attempt)) {
                Ok(permit) => self.run_script(permit, script.into()).await,
                Err(refusal) => Outcome { error: Some(refusal.into()), ..Outcome::default() },
            };
        outcome.notice = self.scope.conduct.take_notice();
        outcome
    }

    /// Calls a tool or an Action by name.
    ///
    /// ```
    /// use serde_json::json;
    /// use turnbox::{Grant, Host};
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), turnbox::Error> {
    /// let turn = Host::builder().build()?.begin_turn(Grant::new().workspace("."))?;
    /// let page = turn.call("workspace_read", json!({ "path": "Cargo.toml", "max_lines": 1 })).await?;
    /// assert_eq!(page["next_start_line"], 2);
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// If it is refused, its input is wrong, or it fails. A script that `run_code` ran and that
    /// failed is no error: the result is its outcome.
    pub async fn call(&self, tool: &str, input: Value) -> Result<Value> {
        self.call_before(None, tool, input).await
    }

    /// Calls a tool, and puts any question to `present` rather than to the host's approver.
    pub(crate) async fn call_before(
        &self,
        present: Option<AnyApprover>,
        tool: &str,
        input: Value,
    ) -> Result<Value> {
        self.scope.conduct.refresh()?;
        let mut result = self.carry_out(present, tool, input).await;
        let notice = || self.scope.conduct.take_notice();
        match &mut result {
            Ok(Value::Object(fields)) => {
                fields.extend(notice().map(|text| ("notice".to_owned(), text.into())))
            }
            Err(error) => error.message.extend(notice().map(|text| format!(" {text}"))),
            // It has no place for one, so the next result tells.
            Ok(_) => {}
        }
        result
    }

    async fn carry_out(
        &self,
        present: Option<AnyApprover>,
        tool: &str,
        input: Value,
    ) -> Result<Value> {
        self.scope.catalogue.learn(tool).await;
        let mut gate = Gate::direct(self.scope.authority.clone(), present);
        let files = self.files();
        let caller = Caller { gate: &mut gate, files: files.as_ref(), method: None };
        let output = match self.scope.prepare(caller, tool, &input.to_string())?.1 {
            Prepared::Script(permit, script) => to_json(&self.run_script(permit, script).await)?,
            Prepared::InOrder(work) => match work.await {
                Err(error) if error.code == ErrorCode::OutsideWorkspace => {
                    return outside::write(self, gate, tool, input).await.unwrap_or(Err(error));
                }
                output => output?,
            },
            Prepared::Concurrent(work) => work.await?,
        };
        if files.as_ref().is_some_and(|files| !files.take_changes().is_empty()) {
            self.note_change();
        }
        for warning in files.iter().flat_map(Files::take_warnings) {
            tracing::warn!("{warning}");
        }
        serde_json::from_str(&output).map_err(|cause| {
            ErrorCode::TooLarge.because(format!("The output cannot be read back: {cause}."))
        })
    }

    /// Reports that the model is about to take a step, and has `steps_left`, that one included, before
    /// its context is reset. Two steps before, this gives a warning to put in front of it.
    pub fn report_step(&self, steps_left: u32) -> Option<String> {
        self.scope.conduct.step(steps_left)
    }

    /// Reports that the model's context has been reset. The third reset in a row with no new notes,
    /// file or post ends the turn.
    ///
    /// # Errors
    ///
    /// If the state folder cannot be used.
    pub async fn report_reset(&self) -> Result<Reset> {
        let reset = blocking(&self.scope.conduct, |conduct| conduct.reset()).await?;
        if self.has_ended() {
            self.close().await;
        }
        Ok(reset)
    }

    /// Ends the turn, and waits until everything of its own has stopped.
    pub async fn end(self) {
        self.close().await;
    }

    /// Whether it has been ended, as by `finish` or `wait`. Every call is then refused.
    pub fn has_ended(&self) -> bool {
        self.scope.authority.has_ended()
    }

    pub(crate) async fn close(&self) {
        self.scope.authority.end();
        self.scope.shell.end().await;
        self.scope.conduct.leave();
    }

    pub(crate) async fn finish_with_words(&self, words: &str) -> Result<()> {
        self.scope.conduct.finish_with_words(words, &self.scope.shell, self.files().as_ref()).await
    }

    pub(crate) fn files(&self) -> Option<Files> {
        self.scope.workspace.clone().map(|workspace| Files::new(workspace, Staging::Off))
    }

    fn note_change(&self) {
        self.scope.shell.note_change();
        self.scope.conduct.note_progress();
    }

    async fn run_script(&self, permit: Permit<RunCode>, script: Script) -> Outcome {
        let outcome = self.host.0.isolates.run(permit, &self.scope, script).await;
        if !outcome.changes.is_empty() {
            self.note_change();
        }
        outcome
    }

    pub(crate) fn gate(&self) -> Gate {
        Gate::direct(self.scope.authority.clone(), None)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.scope.shell.halt();
        self.scope.conduct.leave();
    }
}

impl fmt::Debug for Turn {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Turn")
            .field("grant", &self.scope.authority.grant)
            .finish_non_exhaustive()
    }
}

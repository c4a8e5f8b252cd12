//! One turn of an agent: the scripts it runs and the tools it calls, under one grant.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;
use turnbox_core::dispatch::{Answer, Call};
use turnbox_core::workspace::Files;
use turnbox_core::{Outcome, Script};
use turnbox_gate::{AnyApprover, Attempt, Error, Grant, Result, TurnGate, error, fail, need};

use super::Host;
use crate::actions::Scope;
use crate::agents::{Reply, Reset};
use crate::runs::RESUME_RUN;

/// A turn, from [`Host::begin_turn`]. Any number of its scripts and calls may go on at once.
///
/// Dropping one of its futures cancels that work, though a change to the workspace that has begun
/// is finished. Dropping the turn ends it and its commands.
#[derive(derive_more::Debug)]
#[debug("Turn with {:?}", scope.authority.grant)]
pub struct Turn {
    pub(crate) host: Host,
    pub(crate) scope: Arc<Scope>,
    pub(crate) gate: TurnGate,
}

impl Turn {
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
        let mut outcome =
            match self.dispatch(Call::RunCode { script: script.into() }, None, None).await {
                Ok(Answer::RunCode(outcome)) => *outcome,
                Ok(_) => mismatched().into(),
                Err(refusal) => refusal.into(),
            };
        outcome.notice = self.scope.agent_turn.take_notice().await;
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
        self.call_with(tool, input.to_string(), None).await
    }

    /// As [`Self::call`], with the input as JSON text. `approver` is asked in place of the host's.
    pub async fn call_with(
        &self,
        tool: &str,
        input: String,
        approver: Option<AnyApprover>,
    ) -> Result<Value> {
        let (call, files) = (Call::Tool { name: tool.to_owned(), input }, self.scope.files());
        let mut result = self.dispatch(call, approver, files.clone()).await.and_then(|answer| {
            let Answer::Tool(output) = answer else { return Err(mismatched()) };
            serde_json::from_str(&output.json)
                .map_err(|cause| error!(TooLarge, "The output cannot be read back: {cause}."))
        });
        if files.as_ref().is_some_and(|files| !files.take_changes().is_empty()) {
            self.scope.note_change();
        }
        files.iter().flat_map(Files::take_warnings).for_each(|warning| tracing::warn!("{warning}"));
        let notice = self.scope.agent_turn.take_notice();
        match &mut result {
            Ok(Value::Object(fields)) => {
                fields.extend(notice.await.map(|text| ("notice".to_owned(), text.into())))
            }
            Err(error) => error.message.extend(notice.await.map(|text| format!(" {text}"))),
            // It has no place for one, so the next result tells.
            Ok(_) => {}
        }
        result
    }

    async fn dispatch(
        &self,
        call: Call,
        approver: Option<AnyApprover>,
        files: Option<Files>,
    ) -> Result<Answer> {
        self.set_up().await;
        self.scope.agent_turn.refresh().await?;
        let Scope { runs, authority, agent_turn, span, .. } = &*self.scope;
        let (name, input) = if let Call::Tool { name, input } = &call {
            (&**name, Some(&**input))
        } else {
            (call.name(), None)
        };
        // A run that goes on is kept as itself.
        let run = (name != RESUME_RUN)
            .then(|| runs.begin(authority, agent_turn.actor.folder.as_deref(), span, name, input))
            .flatten();
        let gate = self.gate.direct(approver).observed_by(run.clone().map(|run| run as _));
        let run = scopeguard::guard(run, |run| run.iter().for_each(|run| run.interrupt()));
        let mut answer = self.scope.dispatcher(gate, files).call(call, None).await.answer;
        if let Some(run) = &*run {
            let result = answer
                .as_ref()
                .map(|answer| if let Answer::Tool(output) = answer { &*output.json } else { "" });
            let questions = Box::pin(run.end_call(result)).await;
            let notice = Box::pin(agent_turn.sleep_until_answered(questions)).await;
            answer
                .as_mut()
                .err()
                .zip(notice)
                .into_iter()
                .for_each(|(error, notice)| error.message += notice);
        }
        answer
    }

    /// Prepares the agent's worktree, if that is new.
    pub(crate) async fn set_up(&self) {
        self.scope.agent_turn.set_up(|| self.gate.for_operator(), &self.scope.shell).await;
    }

    /// The id by which Actions, approvals and the audit record know it.
    pub fn id(&self) -> &str {
        &self.scope.authority.turn_id
    }

    /// Its grant, with the access that it has now.
    pub fn grant(&self) -> Cow<'_, Grant> {
        self.scope.authority.now()
    }

    /// Reports that the model is about to take a step, and has `steps_left`, that one included, before
    /// its context is reset. Two steps before, this gives a warning to put in front of it.
    pub fn report_step(&self, steps_left: u32) -> Option<String> {
        self.scope.agent_turn.step(steps_left)
    }

    /// Reports that the model's context has been reset. The third reset in a row with no new notes,
    /// file or post ends the turn.
    ///
    /// # Errors
    ///
    /// If the state folder cannot be used.
    pub async fn report_reset(&self) -> Result<Reset> {
        let reset = self.scope.agent_turn.reset().await?;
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

    /// As [`Self::end`], for a turn that is shared.
    pub async fn close(&self) {
        self.scope.authority.end();
        self.scope.closing.cancel();
        self.scope.shell.end().await;
        if let Some(workspace) = self.scope.workspace.clone() {
            workspace.end_all_commands().await;
        }
        if let Some(leaving) = self.scope.agent_turn.leave() {
            leaving.await;
        }
    }

    /// For a runner that has left its turn open, and has only its words to show.
    pub(super) async fn finish_with_words(&self, words: &str) -> Result<()> {
        if words.trim().is_empty() {
            fail!(Unavailable, "The runner ended without `finish`, `wait` or a reply.");
        }
        let permit = self.gate.for_operator().permit(need::Report, Attempt::new("finish", ""))?;
        let Scope { agent_turn, shell, .. } = &*self.scope;
        let reply = Reply::Printed(words.trim().to_owned());
        agent_turn.finish(&permit, reply, shell, self.scope.files().as_ref()).await.map(drop)
    }
}

fn mismatched() -> Error {
    error!(Internal, "A call had an answer of another kind. Please report this.")
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.scope.closing.cancel();
        self.scope.shell.halt();
        // With no runtime, a change of folder that waited for this turn ends when the next begins.
        if let Some((leaving, runtime)) =
            self.scope.agent_turn.leave().zip(tokio::runtime::Handle::try_current().ok())
        {
            runtime.spawn(leaving);
        }
    }
}

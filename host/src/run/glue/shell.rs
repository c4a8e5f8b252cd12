use futures_util::FutureExt;
use serde::Deserialize;
use serde_json::json;
use wasmtime::component::Resource;

use super::Answer;
use super::bindings::turnbox::host::shell::{Host, Outcome, Request};
use super::pending::Pending;
use crate::actions::{Json, Prepared, Receipt};
use crate::error::{ErrorCode, Result};
use crate::names::CODE_RUN;
use crate::run::state::Run;

impl Host for Run {
    async fn start(&mut self, request: Request) -> Answer<Resource<Pending>> {
        let Request { command, cwd, timeout_sec, stdin } = request;
        let input = json!({ "command": command, "cwd": cwd, "timeout_sec": timeout_sec, "stdin_text": stdin });
        let admitted = match self.prepare(CODE_RUN, CODE_RUN, &input.to_string())? {
            Ok(admitted) => admitted,
            Err(refusal) => return Ok(Err(refusal.into())),
        };
        let Prepared::Concurrent(work) = admitted.work else {
            wasmtime::bail!("`code.run` is not a command")
        };
        // It is no Action's run, so the agent's receipts do not have it.
        let receipt = |output| Receipt { run_id: String::new(), action_id: admitted.id, output };
        Ok(Ok(self.resources.push(Pending::new(admitted.call, tokio::spawn(work.map(receipt))))?))
    }

    async fn finish(&mut self, call: Resource<Pending>) -> Answer<Outcome> {
        Ok(outcome(self.receipt(call).await?.output).map_err(Into::into))
    }
}

pub(in crate::run) fn outcome(output: Result<Json>) -> Result<Outcome> {
    #[derive(Deserialize)]
    struct Report {
        status: String,
        exit_code: Option<i32>,
        stdout: String,
        stderr: String,
        truncated: bool,
        duration_ms: f64,
    }
    let Report { status, exit_code, stdout, stderr, truncated, duration_ms } =
        serde_json::from_str(&output?).map_err(|_| {
            ErrorCode::BadRequest.because("That call is no command. Give it to actions.finish.")
        })?;
    let timed_out = status == "timed_out";
    let status = if status == "completed" { status } else { "failed".to_owned() };
    Ok(Outcome { status, exit_code, timed_out, stdout, stderr, truncated, duration_ms })
}

use std::time::UNIX_EPOCH;

use super::Answer;
use super::bindings::turnbox::host::actions::Progress;
use super::bindings::turnbox::host::isolate::{Host, Level};
use super::bindings::turnbox::host::types;
use crate::error::ErrorCode;
use crate::gate::{Attempt, Inquire, Route};
use crate::outcome::LogLevel;
use crate::run::state::Run;
use crate::text::clipped;

const MAX_RANDOM_BYTES: u32 = 65_536;

/// The SDK methods that are a tool under another name.
const TOOLS: &[(&str, &str)] = &[
    ("chat.continue", "chat_send"),
    ("chat.create", "chat_create"),
    ("chat.get", "chat_get"),
    ("chat.list", "chat_list"),
    ("chat.search", "chat_search"),
    ("chat.send", "chat_send"),
    ("chat.start", "chat_send"),
    ("chat.status", "chat_status"),
    ("documents.inspect", "workspace_document_inspect"),
    ("documents.read", "workspace_document_read"),
    ("documents.search", "workspace_document_search"),
    ("servers.start", "server_start"),
    ("servers.list", "server_list"),
    ("servers.get", "server_get"),
    ("servers.stop", "server_stop"),
    ("turn.answerUser", "answer_user"),
    ("turn.clarify", "clarify"),
    ("turn.finish", "finish"),
    ("turn.getWorkspace", "get_workspace"),
    ("turn.listLocks", "list_locks"),
    ("turn.listWorkspaces", "list_workspaces"),
    ("turn.lockFiles", "lock_files"),
    ("turn.remind", "remind"),
    ("turn.saveNotes", "save_notes"),
    ("turn.submitPlan", "submit_plan"),
    ("turn.todo", "todo"),
    ("turn.unlockFiles", "unlock_files"),
    ("turn.wait", "wait"),
    ("workspace.list", "list_workspaces"),
];

impl Run {
    /// Counts a call that can only fail: with `error`, unless the gate refuses it first.
    fn decline(&mut self, method: &str, error: crate::Error) -> wasmtime::Result<types::Error> {
        let name = clipped(method, 64).into_owned();
        let attempt = Attempt { route: Route::Sdk, name: name.clone().into(), target: "" };
        let refusal = self.gate.admit::<Inquire>(attempt).err();
        let Err(error) =
            self.record::<std::convert::Infallible>(name, Err(refusal.unwrap_or(error)))?;
        Ok(error.into())
    }
}

impl Host for Run {
    fn log(&mut self, level: Level, text: String) -> wasmtime::Result<bool> {
        let level = match level {
            Level::Debug => LogLevel::Debug,
            Level::Log => LogLevel::Log,
            Level::Info => LogLevel::Info,
            Level::Warn => LogLevel::Warn,
            Level::Error => LogLevel::Error,
        };
        Ok(self.logs.write(level, text))
    }

    fn wall_clock(&mut self) -> wasmtime::Result<u64> {
        Ok(UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64)
    }

    fn elapsed(&mut self) -> wasmtime::Result<f64> {
        // Whole microseconds, so that a script is no instrument for timing the processor.
        Ok(self.clock.elapsed().as_micros() as f64 / 1000.0)
    }

    fn random(&mut self, count: u32) -> wasmtime::Result<Vec<u8>> {
        let mut bytes = vec![0; count.min(MAX_RANDOM_BYTES) as usize];
        getrandom::fill(&mut bytes).map_err(wasmtime::Error::msg)?;
        Ok(bytes)
    }

    async fn start_tool(&mut self, method: String, input: String) -> Answer<Progress> {
        match TOOLS.iter().find(|(known, _)| *known == method) {
            Some((method, tool)) => self.start_as(method, tool, &input).await,
            None => self.unsupported(method).map(Err),
        }
    }

    fn misused(&mut self, method: String, problem: String) -> wasmtime::Result<types::Error> {
        let message = format!("{}: {}.", clipped(&method, 64), clipped(&problem, 500));
        self.decline(&method, ErrorCode::BadRequest.because(message))
    }

    fn unsupported(&mut self, method: String) -> wasmtime::Result<types::Error> {
        let message = format!(
            "This host does not offer {}. Use fs, or see what actions.list() has.",
            clipped(&method, 64)
        );
        self.decline(&method, ErrorCode::UnsupportedCapability.because(message))
    }
}

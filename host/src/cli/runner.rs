//! The built-in runner: a program that gets the wake on its input, and the turn as an MCP endpoint.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use turnbox_core::store::{Folders, create_folder};
use turnbox_gate::{ErrorCode, Result, error};

use super::logs::Log;
use crate::host::{Runner, Turn, Wake};
use crate::mcp::Surface;
use crate::mcp::http::RunnerTokens;
use crate::mounts::Program;
use crate::os::{self, Event, Piped};
use crate::shell::Unread;

/// How much of the start, and of the end, of its output is kept, as the reply of a program that does
/// not call `finish`.
const KEPT_BYTES: usize = 512 << 10;

/// Gives an agent's program, and the tools that it is shown.
pub type ProgramOf = Box<dyn Fn(&str) -> Result<(Program, Surface)> + Send + Sync>;

pub struct ProgramRunner {
    pub runner_tokens: RunnerTokens,
    pub program_of: ProgramOf,
    pub folders: Folders,
}

/// Whether a program that failed with these last words is only to wait for its model.
fn is_rate_limited(status: i32, words: &str) -> bool {
    const TEMPORARY_FAILURE: i32 = 75;
    const CAUSES: [&str; 5] =
        ["rate limit", "usage limit", "your limit", "overloaded", "too many requests"];
    const VERDICTS: [&str; 4] = ["error", "exceeded", "reached", "hit your"];
    let has_any = |line: &str, signs: &[&str]| signs.iter().any(|sign| line.contains(sign));
    let is_sign = |line: &str| {
        let line = line.to_lowercase().replace(['_', '-'], " ").replace("limiter", "");
        line.contains("error: 429")
            || line.contains("(429)")
            || (has_any(&line, &CAUSES) && has_any(&line, &VERDICTS))
    };
    status == TEMPORARY_FAILURE || words.lines().rev().take(3).any(is_sign)
}

impl Runner for ProgramRunner {
    async fn take_turn(&self, turn: Arc<Turn>, wake: Wake) -> Result<String> {
        let (mut program, surface) = (self.program_of)(&wake.agent)?;
        let workspace = turn.grant().folder().map(PathBuf::from);
        let access = self.runner_tokens.issue(turn, surface)?;
        let variables = [
            ("TURNBOX_MCP_URL", access.url.clone()),
            ("TURNBOX_MCP_TOKEN", access.token.clone()),
            ("TURNBOX_AGENT", wake.agent.clone()),
            ("TURNBOX_CHAT", wake.chat_id.clone()),
            ("TURNBOX_WAKE_REASON", wake.reason.to_string()),
            ("TURNBOX_WORKSPACE", workspace.as_ref().map(os::name_to_text).unwrap_or_default()),
        ];
        program
            .environment
            .retain(|(name, _)| name != "PWD" && variables.iter().all(|(own, _)| own != name));
        program.environment.extend(variables.map(|(name, value)| (name.to_owned(), value)));
        create_folder(&program.folder)?;

        let mut log = Log::new(&self.folders, &wake.agent, access.token.clone());
        let call_id = wake.call_id.clone();
        log.mark(&format!("{call_id} begins ({}), try {}", wake.reason, wake.attempt));
        let keep = move |event: &Event<'_>| match event {
            Event::Output(stream, bytes) => log.hear(*stream, bytes),
            Event::Exited(status) => {
                log.end_lines();
                log.mark(&format!("{call_id} ends with status {status}"));
            }
            Event::NotStarted(why) => log.mark(&format!("{call_id} cannot be started: {why}")),
            Event::Overdue | Event::Gone => log.end_lines(),
        };
        let started = program
            .launch(&workspace.into_iter().collect())
            .and_then(|launch| Piped::overheard(launch, keep).map_err(|cause| cause.to_string()));
        let (child, mut output, mut input) = started.map_err(|why| {
            error!(Unavailable, "The runner cannot be started: {why}. Check the agent's `runner`.")
        })?;
        // A program need not read its input.
        let feed = async move { drop(input.write_all(wake.to_string().as_bytes()).await) };
        let (mut said, mut bytes) = (Unread::new(KEPT_BYTES), vec![0; 64 << 10]);
        let listen = async {
            while let Ok(length @ 1..) = output.read(&mut bytes).await {
                said.push(&bytes[..length]);
            }
        };
        let ((), (), exit) = tokio::join!(feed, listen, child.exit());
        let [said, complaint] = [said.take(false).text, child.last_errors()]
            .map(|text| text.replace(&access.token, "[redacted]"));
        let (how, status) = match exit {
            Ok(0) => return Ok(said),
            Ok(status) => (format!("it exited with status {status}"), status),
            Err(why) => (why, 1),
        };
        let last = turnbox_core::text::tail(said.trim(), 2000);
        let words = if complaint.is_empty() { last } else { &complaint };
        let is_busy = [last, &complaint].iter().any(|words| is_rate_limited(status, words));
        let code = if is_busy { ErrorCode::Busy } else { ErrorCode::Unavailable };
        let joint = if words.is_empty() { "." } else { ", and said: " };
        Err(code.because(format!("The runner failed: {how}{joint}{words}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_last_complaint_about_a_limit_is_waited_out() {
        for words in [
            "ERROR: exceeded retry limit, last status: 429 Too Many Requests",
            "Usage limit reached",
            r#"{"type":"overloaded_error"}"#,
        ] {
            assert!(is_rate_limited(1, words), "{words}");
        }
        for words in [
            "Edited the rate-limiter: 2 errors",
            "The rate limit is 5",
            "rate limit error\nretried\nwrote a\nno credit",
        ] {
            assert!(!is_rate_limited(1, words), "{words}");
        }
        assert!(is_rate_limited(75, ""));
    }
}

//! The built-in runner: a program that gets the wake on its input, and the turn as an MCP endpoint.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use turnbox_core::store::create_folder;
use turnbox_gate::{Result, error, fail};

use crate::host::{Runner, Turn, Wake};
use crate::mcp::Surface;
use crate::mcp::http::RunnerTokens;
use crate::mounts::Program;
use crate::os::{self, Piped};
use crate::shell::Unread;

/// How much of the start, and of the end, of its output is kept, as the reply of a program that does
/// not call `finish`.
const KEPT_BYTES: usize = 512 << 10;

/// Gives an agent's program, and the tools that it is shown.
pub type ProgramOf = Box<dyn Fn(&str) -> Result<(Program, Surface)> + Send + Sync>;

pub struct ProgramRunner {
    pub runner_tokens: RunnerTokens,
    pub program_of: ProgramOf,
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

        let started = program
            .launch(&workspace.into_iter().collect())
            .and_then(|launch| Piped::start(launch).map_err(|cause| cause.to_string()));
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
        let how = match exit {
            Ok(0) => return Ok(said),
            Ok(status) => format!("it exited with status {status}"),
            Err(why) => why,
        };
        let words = if complaint.is_empty() {
            turnbox_core::text::tail(said.trim(), 2000)
        } else {
            &complaint
        };
        fail!(
            Unavailable,
            "The runner failed: {how}{}{words}",
            if words.is_empty() { "." } else { ", and said: " }
        )
    }
}

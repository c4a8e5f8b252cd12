//! The built-in runner: a program that gets the wake on its input, and the turn as an MCP endpoint.

use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::Surface;
use super::http::Lender;
use super::mount::Program;
use crate::error::{ErrorCode, Result, fail};
use crate::os::{self, Piped};
use crate::runner::Runner;
use crate::store::create_folder;
use crate::turn::Turn;
use crate::wake::Wake;

/// How much of the end of its output is kept, as the reply of a program that does not call `finish`.
const KEPT_BYTES: usize = 64 << 10;

/// Gives an agent's program, and the tools that it is shown.
pub type ProgramOf = Box<dyn Fn(&str) -> Result<(Program, Surface)> + Send + Sync>;

pub struct ProgramRunner {
    pub lender: Lender,
    pub program_of: ProgramOf,
}

impl Runner for ProgramRunner {
    async fn take_turn(&self, turn: Arc<Turn>, wake: Wake) -> Result<String> {
        let (mut program, surface) = (self.program_of)(&wake.agent)?;
        let (workspace, loan) =
            (turn.scope.authority.grant.workspace.clone(), self.lender.lend(turn, surface)?);
        let variables = [
            ("TURNBOX_MCP_URL", loan.url.clone()),
            ("TURNBOX_MCP_TOKEN", loan.token.clone()),
            ("TURNBOX_AGENT", wake.agent.clone()),
            ("TURNBOX_CHAT", wake.chat_id.clone()),
            ("TURNBOX_WAKE_REASON", wake.reason.to_string()),
            (
                "TURNBOX_WORKSPACE",
                workspace
                    .as_ref()
                    .map(|path| os::name_to_text(path.as_os_str()))
                    .unwrap_or_default(),
            ),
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
            ErrorCode::Unavailable.because(format!(
                "The runner cannot be started: {why}. Check the agent's `runner`."
            ))
        })?;
        // A program need not read its input.
        let feed = async move { drop(input.write_all(wake.to_string().as_bytes()).await) };
        let mut said = Vec::new();
        let listen = async {
            while let Ok(1..) = output.read_buf(&mut said).await {
                said.drain(..said.len().saturating_sub(KEPT_BYTES));
                said.reserve(KEPT_BYTES);
            }
        };
        let ((), (), exit) = tokio::join!(feed, listen, child.exit());
        let [said, complaint] = [String::from_utf8_lossy(&said).into_owned(), child.last_words()]
            .map(|text| text.replace(&loan.token, "[redacted]"));
        let how = match exit {
            Ok(0) => return Ok(said),
            Ok(status) => format!("it exited with status {status}"),
            Err(why) => why,
        };
        let words =
            if complaint.is_empty() { crate::text::tail(said.trim(), 2000) } else { &complaint };
        fail!(
            Unavailable,
            "The runner failed: {how}{}{words}",
            if words.is_empty() { "." } else { ", and said: " }
        )
    }
}

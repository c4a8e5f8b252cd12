//! The tools for background processes, which outlive the turn and end with the host.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use turnbox_core::workspace::Running;
use turnbox_gate::need::RunCommand;
use turnbox_gate::{Checked, Result, clipped, fail, need};

use super::shell::{self, Command, Ran};
use super::{Nothing, seconds};
use crate::actions::{Action, Impact, Scope, ToolCall};
use crate::shell::{
    CheckedCommand, CommandRequest, Input, Process, Report, Screened, ScreenedInput, Status,
};

/// For how long what changes after a background process is started, or written to, is its doing.
/// It may go on for hours, while a person edits the same files.
const BUSY_TIME: Duration = Duration::from_secs(15);

pub(super) fn all() -> [Action; 6] {
    [
        Action::aimed(
            ("exec", RunCommand::Agent),
            "Runs a shell command as `shell_exec` does; or with `background`, starts a process that \
             outlives the turn, and gives its `id` at once.",
            check,
            exec,
        ),
        Action::tool(
            ("process_list", need::Supervise),
            "Lists this agent's background processes.",
            list,
        )
        .at_most(Impact::Reads),
        Action::tool(
            ("process_output", need::Supervise),
            "Gives a background process's status and new output.",
            |call, Named { id }| wait(call, Wait { id, timeout_sec: Some(0.0) }),
        )
        .at_most(Impact::Reads),
        Action::tool(
            ("process_wait", need::Supervise),
            "Waits for a background process to end, and gives its status and new output.",
            wait,
        )
        .at_most(Impact::Reads),
        Action::tool(
            ("process_kill", need::Supervise),
            "Ends a background process, and everything that it started.",
            kill,
        ),
        Action::aimed(
            ("process_write", RunCommand::Agent),
            "Writes to a background process's input.",
            check_write,
            write,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Exec {
    #[cfg_attr(not(windows), doc = "In the syntax of a POSIX shell.")]
    #[cfg_attr(windows, doc = "In PowerShell's syntax. Over ssh, in a POSIX shell's.")]
    command: String,
    /// Relative to the workspace, or any absolute folder.
    cwd: Option<String>,
    /// Leave it running, with its input open, for as long as the host is up.
    background: Option<bool>,
    /// Have a turn started for you when a background process ends.
    notify: Option<bool>,
    /// When it is killed: 900 at most. By default 120, or in the background never.
    timeout_sec: Option<f64>,
    /// As for `shell_exec`.
    block_budget_sec: Option<f64>,
    /// As for `shell_exec`. For a background process, use `process_write`.
    stdin_text: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Executed {
    /// For the `process_` tools, if it is in the background.
    id: Option<String>,
    #[serde(flatten)]
    ran: Ran,
}

enum Wanted {
    Foreground(Duration),
    Background { notifies: bool },
}

fn check(scope: &Scope, given: Exec) -> Result<(Screened, Wanted)> {
    let Exec { command, cwd, background, notify, timeout_sec, block_budget_sec, stdin_text } =
        given;
    let has_input = stdin_text.as_ref().is_some_and(|text| !text.is_empty());
    let (request, budget) =
        shell::request(Command { command, cwd, timeout_sec, block_budget_sec, stdin_text })?;
    let notifies = notify == Some(true);
    if background != Some(true) {
        if notifies {
            fail!(BadRequest, "`notify` needs `background`. To sleep until a job ends, use wait.");
        }
        return Ok((scope.shell.screen(request), Wanted::Foreground(budget)));
    }
    if has_input {
        fail!(
            BadRequest,
            "A background process takes no `stdin_text`. Send it with process_write."
        );
    }
    let request =
        CommandRequest { input: Input::Open, timeout: timeout_sec.and(request.timeout), ..request };
    Ok((scope.shell.screen(request), Wanted::Background { notifies }))
}

async fn exec(
    call: ToolCall<RunCommand>,
    command: CheckedCommand,
    wanted: Wanted,
) -> Result<Executed> {
    let notifies = match wanted {
        Wanted::Foreground(budget) => {
            return Ok(Executed { id: None, ran: shell::run(call, command, budget).await? });
        }
        Wanted::Background { notifies } => notifies,
    };
    let (running, mut warning) = shell::prepare(&call, &command).await?;
    let process = call.shell.start_in_background(&command).await?;
    count_as_busy(running, process.clone());
    if notifies {
        let notice = call.agent_turn.notify(&call.permit, process.clone()).await;
        warning = notice
            .unwrap_or_else(|error| Some(format!("You will not be notified. {}", error.message)))
            .or(warning);
    }
    // Its output is left for `process_output`.
    let report = Report { spool_id: process.spool_id(), ..Report::default() };
    Ok(Executed { id: Some(process.id.clone()), ran: Ran { report, job_id: None, warning } })
}

fn count_as_busy(running: Running, process: Arc<Process>) {
    tokio::spawn(running.during(async move { timeout(BUSY_TIME, process.ended()).await }));
}

#[derive(Serialize, JsonSchema)]
struct Processes {
    /// Oldest first.
    processes: Vec<Listed>,
}

#[derive(Serialize, JsonSchema)]
struct Listed {
    id: String,
    command: String,
    status: Status,
    exit_code: Option<i32>,
}

async fn list(call: ToolCall<need::Supervise>, _: Nothing) -> Result<Processes> {
    let processes = call.shell.processes(&call.permit).into_iter().map(|process| {
        let (status, exit_code, _) =
            process.progress().unwrap_or((Status::Failed, None, Duration::ZERO));
        let command = clipped(&process.command, 500).into_owned();
        Listed { id: process.id.clone(), command, status, exit_code }
    });
    Ok(Processes { processes: processes.collect() })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Named {
    /// From `exec`.
    id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Wait {
    /// From `exec`.
    id: String,
    /// 30 by default, and 900 at most. After it the status is still `running`.
    timeout_sec: Option<f64>,
}

async fn wait(call: ToolCall<need::Supervise>, Wait { id, timeout_sec }: Wait) -> Result<Report> {
    let time = seconds("timeout_sec", timeout_sec, 30, 0.0..=900.0)?;
    let process = call.shell.process(&call.permit, &id)?;
    let _ = timeout(time, process.ended()).await;
    process.report()
}

async fn kill(call: ToolCall<need::Supervise>, Named { id }: Named) -> Result<Report> {
    let process = call.shell.process(&call.permit, &id)?;
    process.kill().await;
    process.report()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Write {
    /// From `exec`.
    id: String,
    /// Up to 65,536 bytes. No line break is added.
    #[serde(default)]
    text: String,
    /// Close its input afterwards.
    close: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
struct Written {
    /// How many were written.
    bytes: usize,
}

fn check_write(scope: &Scope, Write { id, text, close }: Write) -> Result<(ScreenedInput, bool)> {
    shell::check_input("text", &text)?;
    Ok((scope.shell.screen_input(id, text), close == Some(true)))
}

async fn write(
    call: ToolCall<RunCommand>,
    input: Checked<RunCommand, ScreenedInput>,
    closes: bool,
) -> Result<Written> {
    let running = call.files()?.begin_command(&call.permit).await?;
    count_as_busy(running, call.shell.write(&input, closes)?);
    Ok(Written { bytes: input.text.len() })
}

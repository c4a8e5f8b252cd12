//! The tools for background processes, which outlive the turn and end with the host.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::shell::{self, COMMAND, Command, Ran, SUPERVISE};
use super::{as_given, seconds};
use crate::actions::{Action, Impact, ShellCall};
use crate::error::{Result, fail};
use crate::shell::{Input, Order, Report, Shell, Status};
use crate::text::clipped;

pub(super) fn all() -> [Action; 6] {
    [
        Action::commanding(
            ("exec", COMMAND),
            "Runs a shell command as `shell_exec` does; or with `background`, starts a process that \
             outlives the turn, and gives its `id` at once.",
            check,
            exec,
        ),
        Action::commanding(
            ("process_list", SUPERVISE),
            "Lists this agent's background processes.",
            as_given,
            list,
        )
        .at_most(Impact::Reads),
        Action::commanding(
            ("process_output", SUPERVISE),
            "Gives a background process's status and new output.",
            |_, Named { id }| Ok((id, Duration::ZERO)),
            wait,
        )
        .at_most(Impact::Reads),
        Action::commanding(
            ("process_wait", SUPERVISE),
            "Waits for a background process to end, and gives its status and new output.",
            |_, Wait { id, timeout_sec }| {
                Ok((id, seconds("timeout_sec", timeout_sec, 30, 0.0..=900.0)?))
            },
            wait,
        )
        .at_most(Impact::Reads),
        Action::commanding(
            ("process_kill", SUPERVISE),
            "Ends a background process, and everything that it started.",
            as_given,
            kill,
        ),
        Action::commanding(
            ("process_write", COMMAND),
            "Writes to a background process's input.",
            check_write,
            write,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Exec {
    /// In the syntax of a POSIX shell.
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
    Foreground(Order, Duration),
    Background { order: Order, runs_input: bool, notifies: bool },
}

fn check(shell: &Shell, given: Exec) -> Result<Wanted> {
    let Exec { command, cwd, background, notify, timeout_sec, block_budget_sec, stdin_text } =
        given;
    let has_input = stdin_text.as_ref().is_some_and(|text| !text.is_empty());
    let (order, budget) =
        shell::check(shell, Command { command, cwd, timeout_sec, block_budget_sec, stdin_text })?;
    let notifies = notify == Some(true);
    if background != Some(true) {
        if notifies {
            fail!(BadRequest, "`notify` needs `background`. To sleep until a job ends, use wait.");
        }
        return Ok(Wanted::Foreground(order, budget));
    }
    if has_input {
        fail!(
            BadRequest,
            "A background process takes no `stdin_text`. Send it with process_write."
        );
    }
    let order = Order { input: Input::Open, timeout: timeout_sec.and(order.timeout), ..order };
    Ok(Wanted::Background { runs_input: shell.screen(&order)?, order, notifies })
}

async fn exec(call: ShellCall, wanted: Wanted) -> Result<Executed> {
    let (order, runs_input, notifies) = match wanted {
        Wanted::Foreground(order, budget) => {
            return Ok(Executed { id: None, ran: shell::run(call, (order, budget)).await? });
        }
        Wanted::Background { order, runs_input, notifies } => (order, runs_input, notifies),
    };
    let mut warning = shell::prepare(&call, &order).await?;
    let process = call.shell.start_in_background(&call.permit, order, runs_input).await?;
    if notifies {
        let notice = call.conduct.notify(&call.permit, process.clone()).await;
        warning = notice
            .unwrap_or_else(|error| Some(format!("You will not be notified. {}", error.message)))
            .or(warning);
    }
    // Its output is left for `process_output`.
    let report = Report { spool_id: process.spool_id(), ..Report::default() };
    Ok(Executed { id: Some(process.id.clone()), ran: Ran { report, job_id: None, warning } })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Nothing {}

#[derive(Serialize, JsonSchema)]
struct Listing {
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

async fn list(ShellCall { shell, permit, .. }: ShellCall, _: Nothing) -> Result<Listing> {
    let processes = shell.processes(&permit).into_iter().map(|process| {
        let (status, exit_code, _) =
            process.progress().unwrap_or((Status::Failed, None, Duration::ZERO));
        Listed {
            id: process.id.clone(),
            command: clipped(&process.command, 500).into_owned(),
            status,
            exit_code,
        }
    });
    Ok(Listing { processes: processes.collect() })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Named {
    id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Wait {
    id: String,
    /// 30 by default, and 900 at most. After it the status is still `running`.
    timeout_sec: Option<f64>,
}

async fn wait(
    ShellCall { shell, permit, .. }: ShellCall,
    (id, time): (String, Duration),
) -> Result<Report> {
    let process = shell.process(&permit, &id)?;
    let _ = timeout(time, process.ended()).await;
    process.report()
}

async fn kill(ShellCall { shell, permit, .. }: ShellCall, Named { id }: Named) -> Result<Report> {
    let process = shell.process(&permit, &id)?;
    process.kill().await;
    process.report()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Write {
    id: String,
    /// Up to 65,536 bytes. No line break is added.
    #[serde(default, alias = "data", alias = "input", alias = "stdin_text")]
    text: String,
    /// Close its input afterwards.
    close: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
struct Written {
    bytes: usize,
}

fn check_write(shell: &Shell, write: Write) -> Result<Write> {
    shell::check_input("text", &write.text)?;
    shell.screen_write(&write.id, &write.text).map(|()| write)
}

async fn write(
    ShellCall { shell, permit, files, .. }: ShellCall,
    Write { id, text, close }: Write,
) -> Result<Written> {
    files.before_command(&permit).await?;
    shell.write(&permit, &id, &text, close == Some(true))?;
    Ok(Written { bytes: text.len() })
}

//! The tools that run a command within a turn.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use turnbox_core::workspace::Running;
use turnbox_gate::need::RunCommand;
use turnbox_gate::{Result, Route, fail, need};

use super::{chosen, seconds};
use crate::actions::{Action, Impact, Listing, Scope, ToolCall};
use crate::shell::{
    CheckedCommand, CommandRequest, Input, NOT_UTF_8, Report, Screened, Status, whole_characters,
};

const MAX_INPUT_BYTES: usize = 65_536;
const MAX_PAGE_BYTES: u32 = 65_536;
/// A script can work through far more output than a model can read.
const SCRIPT_WINDOW_BYTES: usize = 4 << 20;

pub(super) fn all() -> [Action; 4] {
    [
        Action::aimed(
            ("shell_exec", RunCommand::Agent),
            "Runs one non-interactive shell command, such as a build or tests. One that outlasts \
             `block_budget_sec` goes on as a job. Whatever it starts ends with the turn.",
            check,
            run,
        )
        .also_called(&["run_bash"])
        .listing(Listing::Core),
        Action::tool(
            ("shell_job", need::Supervise),
            "Gives a shell job's status and new output, and can wait for it or kill it.",
            job,
        )
        .listing(Listing::Found),
        Action::tool(
            ("shell_output", need::Supervise),
            "Reads a command's whole output, a page at a time, by its `spool_id`.",
            page,
        )
        .listing(Listing::Found)
        .at_most(Impact::Reads),
        Action::aimed(
            ("code.run", RunCommand::Agent),
            "Runs a command to its end.",
            check_whole,
            run_whole,
        )
        .behind(&["code.run"])
        .listing(Listing::Unlisted),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Command {
    #[cfg_attr(not(windows), doc = "In the syntax of a POSIX shell.")]
    #[cfg_attr(windows, doc = "In PowerShell's syntax. Over ssh, in a POSIX shell's.")]
    pub command: String,
    /// Relative to the workspace, or any absolute folder.
    pub cwd: Option<String>,
    /// When it is killed, even as a job: 120 by default, and 900 at most.
    pub timeout_sec: Option<f64>,
    /// How long to wait before it becomes a job: 15 by default, and 60 at most.
    pub block_budget_sec: Option<f64>,
    /// Written to its input once, which is then closed: up to 65,536 bytes.
    pub stdin_text: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Ran {
    #[serde(flatten)]
    pub report: Report,
    /// For `shell_job`, if it is still running.
    pub job_id: Option<String>,
    /// What went less than well, such as the same command being sent again and again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

pub(super) fn check_input(name: &str, text: &str) -> Result<()> {
    if text.len() > MAX_INPUT_BYTES {
        fail!(
            BadRequest,
            "`{name}` can be {MAX_INPUT_BYTES} bytes, not {}. Put it in a file, and redirect that.",
            text.len()
        );
    }
    Ok(())
}

/// The command, and how long to wait before it becomes a job.
pub(super) fn request(given: Command) -> Result<(CommandRequest, Duration)> {
    let text = given.stdin_text.unwrap_or_default();
    check_input("stdin_text", &text)?;
    let timeout = Some(seconds("timeout_sec", given.timeout_sec, 120, 0.001..=900.0)?);
    let usual = CommandRequest::new(given.command, given.cwd);
    let request = CommandRequest { input: Input::Text(text), timeout, ..usual };
    Ok((request, seconds("block_budget_sec", given.block_budget_sec, 15, 0.0..=60.0)?))
}

fn check(scope: &Scope, given: Command) -> Result<(Screened, Duration)> {
    request(given).map(|(request, budget)| (scope.shell.screen(request), budget))
}

/// Counts a repeat and takes the turn's checkpoint. Gives what to warn the caller of.
pub(super) async fn prepare(
    call: &ToolCall<RunCommand>,
    command: &CheckedCommand,
) -> Result<(Running, Option<String>)> {
    let (repeated, files) = (call.shell.count_repeat(command)?, call.files()?);
    let running = files.begin_command(&call.permit).await?;
    // In a script, a warning is left for the outcome.
    let skipped = (call.permit.route() == Route::Direct).then(|| files.take_warnings().pop());
    Ok((running, repeated.or(skipped.flatten())))
}

pub(super) async fn run(
    call: ToolCall<RunCommand>,
    command: CheckedCommand,
    budget: Duration,
) -> Result<Ran> {
    let (running, warning) = prepare(&call, &command).await?;
    let (report, job) = call.shell.run_for(&command, budget).await?;
    let job_id = job.as_ref().map(|job| job.id.clone());
    match job {
        Some(job) => drop(tokio::spawn(running.during(async move { job.ended().await }))),
        None => running.end().await,
    }
    Ok(Ran { report, job_id, warning })
}

fn check_whole(scope: &Scope, given: Command) -> Result<(Screened, ())> {
    let request =
        CommandRequest { window_bytes: SCRIPT_WINDOW_BYTES, is_raw: true, ..request(given)?.0 };
    Ok((scope.shell.screen(request), ()))
}

#[derive(Serialize, JsonSchema)]
struct Ended {
    status: Status,
    exit_code: Option<i32>,
    timed_out: bool,
    stdout: String,
    stderr: String,
    truncated: bool,
    duration_ms: f64,
}

async fn run_whole(call: ToolCall<RunCommand>, command: CheckedCommand, (): ()) -> Result<Ended> {
    let (running, _) = prepare(&call, &command).await?;
    let Report { status, exit_code, stdout, stderr, truncated, duration_ms, .. } =
        running.during(call.shell.run(&command)).await?;
    if stdout.contains('\u{fffd}') || stderr.contains('\u{fffd}') {
        call.files()?.warn(NOT_UTF_8);
    }
    let timed_out = status == Status::TimedOut;
    let status = if status == Status::Completed { status } else { Status::Failed };
    Ok(Ended { status, exit_code, timed_out, stdout, stderr, truncated, duration_ms })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Job {
    /// From `shell_exec`.
    job_id: String,
    /// End it, and everything that it started.
    kill: Option<bool>,
    /// Wait this long for it to end: 0 by default, and 60 at most.
    wait_sec: Option<f64>,
}

async fn job(call: ToolCall<need::Supervise>, job: Job) -> Result<Ran> {
    let wait = seconds("wait_sec", job.wait_sec, 0, 0.0..=60.0)?;
    let process = call.shell.job(&call.permit, &job.job_id)?;
    if job.kill == Some(true) {
        process.kill().await;
    }
    let _ = timeout(wait, process.ended()).await;
    Ok(Ran { report: process.report()?, job_id: Some(job.job_id), warning: None })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PageWanted {
    /// From a command's result.
    spool_id: String,
    /// In bytes.
    offset: Option<u64>,
    /// 16,384 by default, and 65,536 at most.
    max_bytes: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
struct Page {
    /// Standard output and standard error together.
    text: String,
    /// Null at the end of what there is so far.
    next_offset: Option<u64>,
    /// The length of the output so far.
    total_bytes: u64,
    /// That some of it is not UTF-8, if so.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'static str>,
}

async fn page(call: ToolCall<need::Supervise>, wanted: PageWanted) -> Result<Page> {
    let offset = wanted.offset.unwrap_or(0);
    let most = chosen("max_bytes", wanted.max_bytes, 16_384, MAX_PAGE_BYTES)? as usize;
    let (mut bytes, total_bytes) =
        call.shell.read_spool(&call.permit, &wanted.spool_id, offset, most as u64 + 3)?;
    if bytes.len() > most {
        // A page has whole characters, and at least one.
        let length = (most..=bytes.len())
            .map(|end| whole_characters(&bytes[..end]))
            .find(|&length| length > 0);
        bytes.truncate(length.unwrap_or(most));
    }
    let next_offset =
        Some(offset.saturating_add(bytes.len() as u64)).filter(|&next| next < total_bytes);
    let note = str::from_utf8(&bytes).is_err().then_some(NOT_UTF_8);
    Ok(Page { text: String::from_utf8_lossy(&bytes).into_owned(), next_offset, total_bytes, note })
}

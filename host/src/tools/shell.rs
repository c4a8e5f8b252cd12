//! The tools that run a command within a turn.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::{as_given, chosen, seconds};
use crate::actions::{Action, Impact, ShellCall, Tier};
use crate::error::{Result, fail};
use crate::gate::{Effect, Operation, Route};
use crate::names::CODE_RUN;
use crate::shell::{Input, Order, Report, Shell, whole_characters};

pub(super) const COMMAND: Operation = Operation::Act(Effect::Command);
pub(super) const SUPERVISE: Operation = Operation::Supervise { is_server: false };

const MAX_INPUT_BYTES: usize = 65_536;
const MAX_PAGE_BYTES: u32 = 65_536;
/// A script can work through far more output than a model can read.
const SCRIPT_WINDOW_BYTES: usize = 4 << 20;

pub(super) fn all() -> [Action; 4] {
    [
        Action::commanding(
            ("shell_exec", COMMAND),
            "Runs one non-interactive shell command, such as a build or tests. One that outlasts \
             `block_budget_sec` goes on as a job. Whatever it starts ends with the turn.",
            check,
            run,
        )
        .also_called(&["run_bash"])
        .tier(Tier::Core),
        Action::commanding(
            ("shell_job", SUPERVISE),
            "Gives a shell job's status and new output, and can wait for it or kill it.",
            |_, job: Job| Ok((seconds("wait_sec", job.wait_sec, 0, 0.0..=60.0)?, job)),
            job,
        )
        .tier(Tier::Found),
        Action::commanding(
            ("shell_output", SUPERVISE),
            "Reads a command's whole output, a page at a time, by its `spool_id`.",
            as_given,
            page,
        )
        .tier(Tier::Found)
        .at_most(Impact::Reads),
        Action::commanding(
            (CODE_RUN, COMMAND),
            "Runs a command to its end.",
            check_whole,
            run_whole,
        )
        .tier(Tier::Unlisted),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Command {
    /// In the syntax of a POSIX shell.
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

pub(super) fn check(shell: &Shell, given: Command) -> Result<(Order, Duration)> {
    let text = given.stdin_text.unwrap_or_default();
    check_input("stdin_text", &text)?;
    let timeout = Some(seconds("timeout_sec", given.timeout_sec, 120, 0.001..=900.0)?);
    let order = Order { input: Input::Text(text), timeout, ..Order::new(given.command, given.cwd) };
    shell.screen(&order)?;
    Ok((order, seconds("block_budget_sec", given.block_budget_sec, 15, 0.0..=60.0)?))
}

/// Counts a repeat and takes the turn's checkpoint. Gives what to warn the caller of.
pub(super) async fn prepare(
    ShellCall { shell, permit, files, .. }: &ShellCall,
    order: &Order,
) -> Result<Option<String>> {
    let repeated = shell.count_repeat(permit, order)?;
    files.before_command(permit).await?;
    // In a script, a warning is left for the outcome.
    let skipped = (permit.route() == Route::Direct).then(|| files.take_warnings().pop());
    Ok(repeated.or(skipped.flatten()))
}

pub(super) async fn run(call: ShellCall, (order, budget): (Order, Duration)) -> Result<Ran> {
    let warning = prepare(&call, &order).await?;
    let (report, job_id) = call.shell.run_for(&call.permit, order, budget).await?;
    Ok(Ran { report, job_id, warning })
}

fn check_whole(shell: &Shell, given: Command) -> Result<Order> {
    Ok(Order { window_bytes: SCRIPT_WINDOW_BYTES, ..check(shell, given)?.0 })
}

async fn run_whole(call: ShellCall, order: Order) -> Result<Report> {
    prepare(&call, &order).await?;
    call.shell.run(&call.permit, order).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Job {
    job_id: String,
    /// End it, and everything that it started.
    kill: Option<bool>,
    /// Wait this long for it to end: 0 by default, and 60 at most.
    wait_sec: Option<f64>,
}

async fn job(
    ShellCall { shell, permit, .. }: ShellCall,
    (wait, job): (Duration, Job),
) -> Result<Ran> {
    let process = shell.job(&permit, &job.job_id)?;
    if job.kill == Some(true) {
        process.kill().await;
    }
    let _ = timeout(wait, process.ended()).await;
    Ok(Ran { report: process.report()?, job_id: Some(job.job_id), warning: None })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PageWanted {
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
    total_bytes: u64,
}

async fn page(ShellCall { shell, permit, .. }: ShellCall, wanted: PageWanted) -> Result<Page> {
    let (offset, most) = (
        wanted.offset.unwrap_or(0),
        chosen("max_bytes", wanted.max_bytes, 16_384, MAX_PAGE_BYTES)? as usize,
    );
    let (mut bytes, total_bytes) =
        shell.read_spool(&permit, &wanted.spool_id, offset, most as u64 + 3)?;
    if bytes.len() > most {
        // A page has whole characters, and at least one.
        let length = (most..=bytes.len())
            .map(|end| whole_characters(&bytes[..end]))
            .find(|&length| length > 0);
        bytes.truncate(length.unwrap_or(most));
    }
    let next_offset =
        Some(offset.saturating_add(bytes.len() as u64)).filter(|&next| next < total_bytes);
    Ok(Page { text: String::from_utf8_lossy(&bytes).into_owned(), next_offset, total_bytes })
}

//! MCP, as the official TypeScript client sees it.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::measure::Target::Faster;
use crate::measure::{Table, in_turns, output, peer, shown};
use crate::process::turnbox;

const MAX_GROWTH: f64 = 1.1;
const MAX_WAIT: Duration = Duration::from_millis(50);

pub fn client(case: &str, folder: &Path) -> Result<Command> {
    let mut node = Command::new("node");
    node.args(["bench/peers/mcp.js", case]).arg(turnbox()?).arg(folder);
    Ok(node)
}

fn figures<const N: usize>(case: &str, names: [&str; N]) -> Result<[f64; N]> {
    let folder = tempfile::tempdir()?;
    let printed: Value = serde_json::from_str(&output(&mut client(case, folder.path())?)?)?;
    let found: Option<Vec<_>> = names.iter().map(|name| printed[name].as_f64()).collect();
    found.and_then(|found| found.try_into().ok()).context("a figure is missing")
}

pub fn round_trip(table: &mut Table) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let timed = |case| peer(&mut client(case, folder.path())?);
    let [ours, theirs] = in_turns([&mut || timed("our-read"), &mut || timed("their-read")])?;
    let against = "the reference filesystem server's read";
    table.compare("`run_code` that reads a file, over MCP", ours, against, theirs, Faster(1.5));
    Ok(())
}

pub fn load(table: &mut Table) -> Result<()> {
    let [calls, errors, early, late] = figures("sessions", ["calls", "errors", "early", "late"])?;
    table.row(
        [
            &format!("200 sessions for a minute: {calls} calls, {errors} errors"),
            &format!("{late:.0} MB"),
            "itself at 20 s",
            &format!("{early:.0} MB"),
            &format!("{:.2}x the memory", late / early),
            &format!("{MAX_GROWTH}x at most"),
        ],
        errors == 0.0 && late / early <= MAX_GROWTH,
    );

    let [idle, busy] =
        figures("beside", ["idle", "busy"])?.map(|micros| Duration::from_secs_f64(micros / 1e6));
    table.row(
        [
            "A script beside 8 endless ones, 99th percentile",
            &shown(busy),
            "the same alone",
            &shown(idle),
            &format!("{:.1}x the time", busy.div_duration_f64(idle)),
            "under 50 ms",
        ],
        busy < MAX_WAIT,
    );
    Ok(())
}

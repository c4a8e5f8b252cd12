//! The Python and TypeScript clients, each with a host as its child.

use std::env;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use turnbox::Grant;

use crate::measure::Target::Faster;
use crate::measure::{Table, in_turns, peer, shown};
use crate::{process, scripts};

const MAX_EXTRA: Duration = Duration::from_micros(200);

fn time(program: &str, arguments: &[&str]) -> Result<Duration> {
    peer(Command::new(program).args(arguments).env("TURNBOX_BINARY", process::turnbox()?))
}

fn in_python(script: &str, case: &str) -> Result<Duration> {
    time(&env::var("BENCH_PYTHON")?, &[&format!("bench/peers/{script}"), case])
}

fn in_node(case: &str) -> Result<Duration> {
    time("node", &["--no-warnings", "bench/peers/peers.js", case])
}

pub fn all(table: &mut Table) -> Result<()> {
    let [rust, python, node, python_turn] = in_turns([
        &mut scripts::runs(Grant::new(), 3000, |n| (format!("return {n} + 1"), n + 1))?,
        &mut || in_python("client.py", "run"),
        &mut || in_node("client-run"),
        &mut || in_python("client.py", "turn"),
    ])?;
    for (what, time, has_target) in [
        ("From Python: fresh run of one line", python, true),
        ("From Node: fresh run of one line", node, true),
        ("From Python: the same in a turn of its own", python_turn, false),
    ] {
        let (extra, target) =
            (time.saturating_sub(rust), if has_target { "200 µs more" } else { "None" });
        let more = format!("{} more", shown(extra));
        table.row(
            [what, &shown(time), "from Rust", &shown(rust), &more, target],
            !has_target || extra < MAX_EXTRA,
        );
    }

    let [python, node, monty, vercel] = in_turns([
        &mut || in_python("client.py", "calls"),
        &mut || in_node("client-calls"),
        &mut || in_python("monty.py", "calls"),
        &mut || in_node("vercel-run-calls"),
    ])?;
    table.compare("From Python: 100 calls back", python, "Monty, 100 calls", monty, Faster(5.0));
    table.compare(
        "From Node: 100 calls back",
        node,
        "Vercel `run`, 100 calls",
        vercel,
        Faster(10.0),
    );
    Ok(())
}

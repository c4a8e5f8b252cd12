//! What keeping, recording and pausing runs cost.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use turnbox::{Access, Action, Effect, Grant, Host, RunFilter, RunStatus};

use crate::measure::Target::Within;
use crate::measure::{Table, in_turns, peer, runtime, shown, typical};
use crate::{mcp, scale};

const CALLS: &str = r#"import { actions } from "@arg/sdk"; for (let i = 0; i < 100; i++) await actions.run("noop", i);"#;

pub fn all(table: &mut Table) -> Result<()> {
    let home = tempfile::tempdir()?;
    let nothing = |name| Action::new(name, "Does nothing.", |_: Value| async { Ok(()) });
    let host = Host::builder().home(home.path()).action(nothing("noop").effect(Effect::Read));
    let host = host.action(nothing("asked")).build()?;
    keeping(table)?;
    recording(table, &host)?;
    pausing(table, &host)?;
    listing(table)
}

fn keeping(table: &mut Table) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let timed = |config: &str| {
        let home = tempfile::tempdir()?;
        std::fs::write(home.path().join("config.yaml"), config)?;
        peer(mcp::client("our-read", folder.path())?.env("TURNBOX_HOME", home.path()))
    };
    let [kept, plain] = in_turns([&mut || timed(""), &mut || timed("limits: {kept_runs: 0}")])?;
    table.compare("That round trip, with runs kept", kept, "with none", plain, Within(1.1));
    Ok(())
}

fn grant() -> Grant {
    Grant::new().access(Access::Approval)
}

fn recording(table: &mut Table, host: &Host) -> Result<()> {
    let runtime = runtime()?;
    let timed = |is_recorded| {
        typical(500, |_| {
            let turn = host.begin_turn(grant().record(is_recorded))?;
            let outcome = runtime.block_on(turn.run_code(CALLS));
            ensure!(outcome.ok && outcome.run_id.is_some() == is_recorded, "{outcome:?}");
            Ok(())
        })
    };
    let [recorded, plain] = in_turns([&mut || timed(true), &mut || timed(false)])?;
    let (more, what) = (recorded.saturating_sub(plain), "100 calls, with a full record");
    let difference = format!("{} more", shown(more));
    let cells =
        [what, &shown(recorded), "with none", &shown(plain), &difference, "under 1 ms more"];
    table.row(cells, more < Duration::from_millis(1));
    Ok(())
}

fn pausing(table: &mut Table, host: &Host) -> Result<()> {
    let (runtime, script) =
        (runtime()?, CALLS.replace("100", "99") + r#"await actions.run("asked", 1)"#);
    let begin = || host.begin_turn(grant().scripts_ask(true).pause_unattended(true));
    let pause = || {
        let outcome = runtime.block_on(begin()?.run_code(&*script));
        let approval = outcome.error.clone().and_then(|error| error.approval_id);
        outcome.run_id.clone().zip(approval).with_context(|| format!("{outcome:?}"))
    };

    let mut times = Vec::new();
    for _ in 0..200 {
        let (run, approval) = pause()?;
        runtime.block_on(host.approve(&approval, false))?;
        let started = Instant::now();
        let outcome = runtime.block_on(begin()?.resume(&run));
        times.push(started.elapsed());
        ensure!(outcome.ok && outcome.calls.len() == 100, "{outcome:?}");
    }
    times.sort();
    let time = times[times.len() / 2];
    let cells = ["Resuming at the last of 100 calls", &shown(time), "", "", "", "under 5 ms"];
    table.row(cells, time < Duration::from_millis(5));

    let after = |count| {
        (0..count).try_for_each(|_| pause().map(drop)).and_then(|()| scale::megabytes_in_use())
    };
    let (few, many) = (after(1000)?, after(9000)?);
    let [ours, theirs] = [many, few].map(|megabytes| format!("{megabytes:.0} MB"));
    let ratio = format!("{:.2}x the memory", many / few);
    table.row(
        ["10,000 paused runs", &ours, "1,000", &theirs, &ratio, "1.1x at most"],
        many / few <= 1.1,
    );
    Ok(())
}

fn listing(table: &mut Table) -> Result<()> {
    let runtime = runtime()?;
    let with_runs = |count: usize| {
        let home = tempfile::tempdir()?;
        let host = Host::builder().home(home.path()).keep_runs(true).build()?;
        // Those that are looked for are the oldest, and their agent has most of the others too.
        for batch in 0..count / 100 {
            let turn = host.begin_turn(grant().agent("busy"))?;
            for _ in 0..100 {
                let code = if batch == 0 { "throw 1" } else { "1" };
                runtime.block_on(turn.call("run_code", json!({ "code": code })))?;
            }
            runtime.block_on(host.runs(RunFilter::default()))?;
        }
        anyhow::Ok((host, home))
    };
    let (many, few) = (with_runs(100_000)?, with_runs(1000)?);
    let timed = |host: &Host| {
        typical(200, |_| {
            let mut filter = RunFilter::default();
            (filter.agent, filter.status) = (Some("busy".into()), Some(RunStatus::Failed));
            ensure!(runtime.block_on(host.runs(filter))?.len() == 50);
            Ok(())
        })
    };
    let [ours, theirs] = in_turns([&mut || timed(&many.0), &mut || timed(&few.0)])?;
    table.compare(
        "A page of 100,000 runs, by agent and result",
        ours,
        "of 1,000",
        theirs,
        Within(2.0),
    );
    Ok(())
}

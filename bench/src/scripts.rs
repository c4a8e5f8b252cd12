//! Runs through the public Rust API: parsing, the gate and a fresh instance are all included.

use std::env;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::Value;
use turnbox::{Access, Action, Effect, Grant, Host};

use crate::measure::Target::Faster;
use crate::measure::{Table, in_turns, peer, runtime, typical};

/// Times runs of the source that `script` gives for each number, and checks each result.
pub fn runs(
    grant: Grant,
    count: usize,
    script: fn(usize) -> (String, usize),
) -> Result<impl FnMut() -> Result<Duration>> {
    let runtime = runtime()?;
    let nothing = Action::new("noop", "Does nothing.", |_: Value| async { Ok(()) });
    let host = Host::builder().action(nothing.effect(Effect::Read)).build()?;
    let mut number = 0;
    Ok(move || {
        typical(count, |_| {
            number += 1;
            let (source, expected) = script(number);
            let turn = host.begin_turn(grant.clone().access(Access::Approval))?;
            let outcome = runtime.block_on(turn.run_code(source));
            ensure!(outcome.value == expected, "{outcome:?}");
            Ok(())
        })
    })
}

fn in_node(case: &str) -> Result<Duration> {
    peer(Command::new("node").args(["--no-node-snapshot", "bench/peers/peers.js", case]))
}

pub fn fresh(table: &mut Table) -> Result<()> {
    let [ours, monty, emscripten, isolated] = in_turns([
        &mut runs(Grant::new(), 5000, |n| (format!("return {n} + 1"), n + 1))?,
        &mut || peer(Command::new(env::var("BENCH_PYTHON")?).arg("bench/peers/monty.py")),
        &mut || in_node("quickjs-emscripten"),
        &mut || in_node("isolated-vm"),
    ])?;
    let what = "Fresh run of one line";
    table.compare(what, ours, "Monty, fresh session", monty, Faster(2.0));
    table.compare(what, ours, "quickjs-emscripten, fresh runtime", emscripten, Faster(4.0));
    table.compare(what, ours, "isolated-vm, fresh isolate", isolated, Faster(20.0));
    Ok(())
}

pub fn calls(table: &mut Table) -> Result<()> {
    let script = |n| {
        let body = r#"for (let i = 0; i < 100; i++) await actions.run("noop", i);"#;
        (format!(r#"import {{ actions }} from "@arg/sdk"; {body} return {n};"#), n)
    };
    let [ours, isolated, vercel] = in_turns([
        &mut runs(Grant::new(), 1000, script)?,
        &mut || in_node("isolated-vm-calls"),
        &mut || in_node("vercel-run-calls"),
    ])?;
    let what = "Fresh run of 100 awaited calls";
    table.compare(what, ours, "isolated-vm, 100 callbacks", isolated, Faster(3.0));
    table.compare(what, ours, "Vercel `run`, 100 calls", vercel, Faster(50.0));
    Ok(())
}

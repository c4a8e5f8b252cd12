//! Calls to a plugin through the public Rust API: validation, the gate and a fresh instance are
//! all included.

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;
use turnbox::{Grant, Host};

use crate::measure::Target::Faster;
use crate::measure::{Table, in_turns, output, peer, runtime, typical};
use crate::process::turnbox;

const OURS: &str = "bench/guests/ours/plugin.wasm";
const EXTISM: &str = "target/guests/wasm32-unknown-unknown/release/add_extism.wasm";

pub fn call(table: &mut Table) -> Result<()> {
    let (home, runtime) = (tempfile::tempdir()?, runtime()?);
    output(
        Command::new(turnbox()?)
            .env("TURNBOX_HOME", home.path())
            .args(["plugin", "add", "--yes", OURS]),
    )?;
    let host = Host::builder().home(home.path()).build()?;
    let ours = |n| {
        let turn = host.begin_turn(Grant::new())?;
        let sum = runtime.block_on(turn.call("add", json!({ "a": n, "b": 1 })))?;
        ensure!(sum == n + 1, "{sum}");
        Ok(())
    };
    let extism = |more: &[&str]| {
        peer(Command::new("target/extism/release/extism-peer").arg(EXTISM).args(more))
    };
    let [ours, plain, pooled] =
        in_turns([&mut || typical(5000, ours), &mut || extism(&[]), &mut || extism(&["pooled"])])?;
    for (name, figure) in
        [("Extism, fresh instance", plain), ("Extism given a pool of instances", pooled)]
    {
        table.compare("Fresh call to a Rust plugin", ours, name, figure, Faster(5.0));
    }
    Ok(())
}

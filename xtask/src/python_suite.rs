//! Runs CPython's own tests of the modules that scripts are offered, in the guest.

use anyhow::{Result, ensure};
use serde_json::Value;
use xshell::{Shell, cmd};

use crate::python::{self, BUILD};
use crate::test::PACKAGES;

const SUITE: &str = "tests/python/suite";

/// Fails if any test fails that is not known to, or if one that is known to now passes.
pub fn run(shell: &Shell, wanted: &[&str]) -> Result<()> {
    python::make(shell, "sources")?;
    cmd!(shell, "cargo build --locked {PACKAGES...} --tests").run()?;
    let (root, state) = (shell.current_dir(), shell.create_temp_dir()?);
    let workspace = shell.create_dir(state.path().join("workspace"))?;
    cmd!(shell, "cp -R {BUILD}/sources/python/Lib/test {workspace}").run()?;
    let known = shell.read_file(format!("{SUITE}/failures.txt"))?;
    let known: Vec<_> =
        known.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    let (modules, script) =
        (shell.read_file(format!("{SUITE}/modules.txt"))?, root.join(SUITE).join("run.py"));

    let (mut totals, mut surprises) = ([0; 3], Vec::new());
    for module in modules.split_whitespace().filter(|it| wanted.is_empty() || wanted.contains(it)) {
        let input = Value::from(module).to_string();
        let limits = ["--timeout=10m", "--memory=2GiB", "--max-calls=1000000"];
        let printed = cmd!(shell, "target/debug/turnbox run {script} --json --imports=workspace --workspace={workspace} --input={input} {limits...}")
            .env("TURNBOX_HOME", state.path().join("home"))
            .env("TURNBOX_CACHE", root.join("target/tmp/cache"))
            .env("TZ", "UTC")
            .ignore_status()
            .quiet()
            .read()?;
        let outcome: Value = serde_json::from_str(&printed)?;
        let (result, failed) = (
            &outcome["value"],
            outcome["value"]["failed"].as_object().cloned().unwrap_or_default(),
        );
        let counts =
            [result["passed"].as_u64(), result["skipped"].as_u64(), Some(failed.len() as u64)]
                .map(Option::unwrap_or_default);
        println!("{module}: {} passed, {} skipped, {} failed", counts[0], counts[1], counts[2]);
        totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);

        surprises.extend(
            outcome
                .get("error")
                .map(|error| format!("{module} did not finish: {}", error["message"])),
        );
        surprises.extend((counts[0] == 0).then(|| format!("{module} passed no test")));
        let is_known = |test: &str| known.iter().any(|start| test.starts_with(start));
        surprises.extend(
            failed
                .iter()
                .filter(|(test, _)| !is_known(test))
                .map(|(test, why)| format!("{test}: {why}")),
        );
        let own = known.iter().filter(|start| start.starts_with(&format!("test_{module}.")));
        let passing = own.filter(|start| !failed.keys().any(|test| test.starts_with(**start)));
        surprises.extend(passing.map(|start| format!("{start} no longer fails")));
    }
    println!("In all: {} passed, {} skipped, {} failed", totals[0], totals[1], totals[2]);
    ensure!(
        surprises.is_empty(),
        "this differs from {SUITE}/failures.txt:\n{}",
        surprises.join("\n")
    );
    Ok(())
}

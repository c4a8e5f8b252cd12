//! Everything that CI runs. A tool that cannot be installed is a failure, never a skip.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{bench, guests, tools};

const PROGRAMS: [&str; 4] = [tools::NODE, "ruff=0.16.9", "shellcheck=0.11.0", "strace=7.2"];

/// A shell that finds the programs which the checks and the tests use.
fn equipped(shell: &Shell) -> Result<Shell> {
    let shell = tools::conda(shell, "checks", &PROGRAMS)?;
    tools::npm(&shell, ".")?;
    Ok(shell)
}

pub fn all(shell: &Shell) -> Result<()> {
    lint(shell)?;
    guests::check(shell)?;
    let shell = equipped(shell)?;
    shell.set_var("TURNBOX_CACHE", shell.current_dir().join("target/tmp/cache"));
    cmd!(shell, "cargo test --locked --manifest-path plugins/Cargo.toml --package script-syntax")
        .run()?;
    // The tests that need outside programs are `#[ignore]`d, so that plain `cargo test` needs none.
    Ok(cmd!(shell, "cargo test --locked --workspace -- --include-ignored").run()?)
}

pub fn lint(shell: &Shell) -> Result<()> {
    rust(shell)?;
    let shell = equipped(shell)?;
    javascript(&shell)?;
    python(&shell)?;
    Ok(cmd!(shell, "shellcheck .ci/run").run()?)
}

fn rust(shell: &Shell) -> Result<()> {
    cmd!(shell, "cargo fmt --all --check").run()?;
    cmd!(shell, "cargo fmt --all --check --manifest-path plugins/Cargo.toml").run()?;
    cmd!(shell, "cargo clippy --locked --workspace --all-targets -- -D warnings").run()?;
    cmd!(shell, "cargo clippy --locked --package turnbox --no-default-features -- -D warnings")
        .run()?;
    cmd!(shell, "cargo doc --locked --workspace --no-deps")
        .env("RUSTDOCFLAGS", "-D warnings")
        .run()?;
    let (guest, target) = (guests::toolchain(shell)?, guests::TARGET);
    Ok(cmd!(
        guest,
        "cargo clippy --locked --workspace --all-targets --target {target} -- -D warnings"
    )
    .run()?)
}

fn javascript(shell: &Shell) -> Result<()> {
    cmd!(shell, "npx --no -- prettier --check --log-level warn **/*.js **/*.ts").run()?;
    cmd!(shell, "npx --no -- eslint --max-warnings 0").run()?;
    cmd!(shell, "npx --no -- tsc --project plugins/isolate/js").run()?;
    tools::npm(shell, "bench/peers")?;
    Ok(cmd!(shell, "npx --no -- tsc --project bench/peers").run()?)
}

fn python(shell: &Shell) -> Result<()> {
    cmd!(shell, "ruff format --check --quiet bench xtask").run()?;
    cmd!(shell, "ruff check --quiet bench xtask").run()?;
    let python = tools::python(shell, "mypy", &["mypy==1.19.1", bench::MONTY, tools::RATTLER])?;
    Ok(cmd!(shell, "{python} -m mypy --strict --cache-dir target/mypy bench/peers/monty.py xtask/install_conda.py").run()?)
}

//! The project's chores. Each installs the tools it needs.

mod bench;
mod chart;
mod clients;
mod console;
mod deploy;
mod dist;
mod files;
mod fuzz;
mod guests;
mod install;
mod layers;
mod lint;
mod notices;
mod other_systems;
mod packages;
mod python;
mod python_suite;
mod test;
mod tools;
mod wasi_rust;

use std::path::Path;

use anyhow::{Context, Result, bail};
use xshell::Shell;

const USAGE: &str = "\
cargo xtask test               run the tests that need no root
cargo xtask test --privileged  run those that need root or a daemon
cargo xtask test --windows     run the tests for Windows, there or under wine
cargo xtask chaos              send 10,000 messages through hosts that fail, as root
cargo xtask tools              install what the tests need, and run none
cargo xtask lint               run the formatters, linters and type checkers
cargo xtask lint --other-systems  only clippy for macOS and Windows
cargo xtask guests             rebuild the Wasm guests whose sources have changed
cargo xtask guests --check     build them all afresh, and fail if the bytes differ
cargo xtask guests --train     profile QuickJS and CPython afresh, and rebuild them
cargo xtask cpython [MODULE...] run CPython's own tests in the Python guest
cargo xtask console            rebuild the console's page from its TypeScript
cargo xtask dist               build this platform's wheel, npm packages and archive in target/dist
cargo xtask dist --check       install those outside the checkout, and run the README's examples
cargo xtask install            install from git with cargo, pip and npm, and from the crates, and try each
cargo xtask clients            drive Claude Code, Codex and Gemini CLI with a scripted model
cargo xtask bench [GROUP...]   measure turnbox and its peers
cargo xtask fuzz [TARGET...]   fuzz each parser for ten minutes
cargo xtask chart              draw the chart from the table in docs/performance.md";

fn main() -> Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("no repository")?);
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        ["test"] => test::ordinary(&shell),
        ["test", "--privileged"] => test::privileged(&shell),
        ["test", "--windows"] => other_systems::test_windows(&shell),
        ["chaos"] => test::chaos(&shell),
        ["tools"] => test::equipped(&shell).map(drop),
        ["lint"] => lint::all(&shell),
        ["lint", "--other-systems"] => other_systems::lint(&shell),
        ["guests"] => guests::rebuild(&shell),
        ["guests", "--check"] => guests::check(&shell),
        ["guests", "--train"] => guests::train(&shell),
        ["console"] => console::build(&shell),
        ["dist"] => dist::build(&shell),
        ["dist", "--check"] => packages::check_built(&shell),
        ["install"] => packages::check_from_git(&shell).and_then(|()| install::check(&shell)),
        ["clients"] => clients::run(&shell),
        ["chart"] => chart::draw(&shell),
        ["cpython", modules @ ..] => python_suite::run(&shell, modules),
        ["fuzz", targets @ ..] => fuzz::run(&shell, targets),
        ["bench", groups @ ..] => bench::run(&shell, groups),
        _ => bail!("usage:\n{USAGE}"),
    }
}

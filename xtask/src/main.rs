//! The project's chores. Each installs the tools it needs.

mod bench;
mod chart;
mod checks;
mod fuzz;
mod guests;
mod install;
mod notices;
mod tools;

use std::path::Path;

use anyhow::{Context, Result, bail};
use xshell::Shell;

const USAGE: &str = "\
cargo xtask test             run every linter and every test, as CI does
cargo xtask lint             run only the formatters, linters and type checker
cargo xtask guests           rebuild the Wasm guests in host/guests
cargo xtask guests --check   fail if they differ from their source
cargo xtask guests --train   profile QuickJS afresh, and rebuild them
cargo xtask install          install from git, from the crate and as a library, and try each
cargo xtask bench [GROUP...] measure turnbox and its peers
cargo xtask fuzz [TARGET...] fuzz each parser for ten minutes
cargo xtask chart            draw the chart from the table in docs/performance.md";

fn main() -> Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("no repository")?);
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        ["test"] => checks::all(&shell),
        ["lint"] => checks::lint(&shell),
        ["guests"] => guests::rebuild(&shell),
        ["guests", "--check"] => guests::check(&shell),
        ["guests", "--train"] => guests::train(&shell),
        ["install"] => install::check(&shell),
        ["chart"] => chart::draw(&shell),
        ["fuzz", targets @ ..] => fuzz::run(&shell, targets),
        ["bench", groups @ ..] => bench::run(&shell, groups),
        _ => bail!("usage:\n{USAGE}"),
    }
}

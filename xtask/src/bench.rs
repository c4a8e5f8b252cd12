//! Installs the peers, and runs the benchmark.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{guests, python, tools, wasi_rust};

const PROGRAMS: [&str; 7] = [
    tools::NODE,
    tools::POSTGRES,
    python::PYTHON,
    "bubblewrap",
    "deno=2.8.0",
    "ripgrep=15.2.0",
    "time",
];
pub const PYTHON_PEERS: [&str; 4] =
    ["pydantic==2.14.4", "pydantic-monty==1.7.0", "pyeryx==0.11.0", "openpyxl==3.1.5"];

/// Runs a command of cargo's on Extism's host, whose wasmtime needs the newer Rust that the guests have.
pub fn with_extism(shell: &Shell, command: &[&str]) -> Result<()> {
    let (guest, target) = (guests::toolchain(shell)?, shell.current_dir().join("target/extism"));
    guest.change_dir("../bench/peers/extism");
    let cargo = cmd!(guest, "cargo --locked {command...}").env_remove("CARGO_ENCODED_RUSTFLAGS");
    Ok(cargo.env("CARGO_TARGET_DIR", target).run()?)
}

pub fn run(shell: &Shell, groups: &[&str]) -> Result<()> {
    cmd!(shell, "cargo build --locked --release --package turnbox --package bench").run()?;
    wasi_rust::install(shell)?;
    with_extism(shell, &["build", "--release"])?;
    let (guest, target) = (guests::toolchain(shell)?, guests::TARGET);
    cmd!(guest, "../target/release/turnbox plugin build ../bench/guests/ours").run()?;
    cmd!(guest, "cargo build --locked --release --package add-extism --target {target}").run()?;
    tools::apt(
        shell,
        &[("poppler-utils", "/usr/bin/pdftotext"), ("poppler-data", "/usr/share/poppler")],
    )?;
    let shell = tools::conda(shell, "peers", &PROGRAMS)?;
    let python = tools::python(&shell, "python-peers", &PYTHON_PEERS)?;
    tools::npm(&shell, "bench/peers")?;
    if !shell.path_exists("bench/peers/node_modules/isolated-vm/out/isolated_vm.node") {
        // It is compiled against the headers and libraries that came with Node.
        let prefix = shell.current_dir().join("target/tools/peers");
        cmd!(shell, "npm rebuild --prefix bench/peers isolated-vm")
            .env("npm_config_nodedir", &prefix)
            .env("CPLUS_INCLUDE_PATH", prefix.join("include"))
            .env("LIBRARY_PATH", prefix.join("lib"))
            .run()?;
    }

    let state = shell.create_temp_dir()?;
    shell.set_var("TURNBOX_HOME", state.path().join("home"));
    shell.set_var("TURNBOX_CACHE", state.path().join("cache"));
    shell.set_var("SHELL", "/bin/bash");
    shell.set_var("BENCH_PYTHON", python);
    shell.set_var("PYTHONPATH", shell.current_dir().join("clients/python"));
    Ok(cmd!(shell, "target/release/bench {groups...}").run()?)
}

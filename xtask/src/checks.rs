//! Everything that CI runs. A tool that cannot be installed is a failure, never a skip.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{bench, chart, guests, tools};

const PROGRAMS: [&str; 5] =
    [tools::NODE, "cargo-deny=0.19.0", "ruff=0.16.9", "shellcheck=0.11.0", "strace=7.2"];

/// Each program that only Debian has, with a file that shows it is there.
const SYSTEM: [(&str, &str); 12] = [
    ("qpdf", "/usr/bin/qpdf"),
    ("busybox-static", "/usr/share/doc/busybox-static"),
    ("openssh-client", "/usr/bin/ssh"),
    ("openssh-server", "/usr/sbin/sshd"),
    ("podman", "/usr/bin/podman"),
    ("runc", "/usr/share/doc/runc"),
    ("clang", "/usr/bin/clang"),
    ("clang-format", "/usr/bin/clang-format"),
    ("clang-tidy", "/usr/bin/clang-tidy"),
    ("lld", "/usr/bin/wasm-ld"),
    ("wasi-libc", "/usr/lib/wasm32-wasi/libc.a"),
    ("libclang-rt-dev-wasm32", "/usr/share/doc/libclang-rt-dev-wasm32"),
];

/// The guests that have tests, which run natively.
const TESTED_GUESTS: [&str; 4] = ["--package", "script-syntax", "--package", "csv-profiler"];

/// A shell that finds the programs which the checks and the tests use.
fn equipped(shell: &Shell) -> Result<Shell> {
    tools::apt(shell, &SYSTEM)?;
    let shell = tools::conda(shell, "checks", &PROGRAMS)?;
    tools::npm(&shell, ".")?;
    Ok(shell)
}

pub fn all(shell: &Shell) -> Result<()> {
    lint(shell)?;
    guests::check(shell)?;
    let (root, shell) = (shell.current_dir(), equipped(shell)?);
    shell.set_var("TURNBOX_CACHE", root.join("target/tmp/cache"));
    shell.set_var("GUEST_TOOLCHAIN", root.join("target/tools/guests/bin"));
    cmd!(shell, "cargo test --locked --manifest-path plugins/Cargo.toml {TESTED_GUESTS...}")
        .run()?;
    // The tests that need outside programs are `#[ignore]`d, so that plain `cargo test` needs none.
    Ok(cmd!(shell, "cargo test --locked --workspace -- --include-ignored").run()?)
}

pub fn lint(shell: &Shell) -> Result<()> {
    chart::check(shell)?;
    rust(shell)?;
    let shell = equipped(shell)?;
    cmd!(shell, "cargo-deny --locked check licenses bans sources").run()?;
    // Building a plugin generates the bindings that its language's checkers need.
    cmd!(shell, "cargo build --locked --workspace --tests").run()?;
    for plugin in ["line-counter", "link-checker", "schema-validator"] {
        cmd!(shell, "target/debug/turnbox plugin build plugins/{plugin}").run()?;
    }
    c(&shell)?;
    javascript(&shell)?;
    python(&shell)?;
    Ok(cmd!(shell, "shellcheck .ci/run host/src/shell/remote.sh tests/released/write.sh").run()?)
}

fn rust(shell: &Shell) -> Result<()> {
    for workspace in [".", "fuzz", "plugins"] {
        cmd!(shell, "cargo fmt --all --check --manifest-path {workspace}/Cargo.toml").run()?;
    }
    cmd!(shell, "cargo clippy --locked --workspace --all-targets -- -D warnings").run()?;
    cmd!(shell, "cargo clippy --locked --package turnbox --no-default-features -- -D warnings")
        .run()?;
    let fuzz = ["--manifest-path=fuzz/Cargo.toml", "--target-dir=target"];
    cmd!(shell, "cargo clippy --locked {fuzz...} -- -D warnings").run()?;
    // The same features as above, so that its dependencies are not checked a third time.
    for package in ["turnbox", "turnbox-guest"] {
        cmd!(shell, "cargo doc --locked --no-deps --no-default-features --package {package}")
            .env("RUSTDOCFLAGS", "-D warnings")
            .run()?;
    }
    let (guest, target) = (guests::toolchain(shell)?, guests::TARGET);
    cmd!(guest, "cargo clippy --locked --workspace --target {target} -- -D warnings").run()?;
    let sdk = "--manifest-path=../sdk-guest/Cargo.toml";
    cmd!(guest, "cargo clippy --locked {sdk} --target {target} -- -D warnings").run()?;
    Ok(cmd!(guest, "cargo clippy --locked {TESTED_GUESTS...} --all-targets -- -D warnings")
        .run()?)
}

fn c(shell: &Shell) -> Result<()> {
    let sources = [
        "host/templates/c/main.c",
        "plugins/line-counter/main.c",
        "sdk-guest/c/turnbox.c",
        "tests/plugins/probe.c",
        "tests/plugins/tour.c",
    ];
    cmd!(shell, "clang-format --dry-run --Werror sdk-guest/c/turnbox.h {sources...}").run()?;
    let flags =
        ["--target=wasm32-wasi", "-Wall", "-Isdk-guest/c", "-Iplugins/line-counter/bindings"];
    Ok(cmd!(shell, "clang-tidy --quiet {sources...} -- {flags...}").run()?)
}

fn javascript(shell: &Shell) -> Result<()> {
    cmd!(shell, "npx --no -- prettier --check --log-level warn **/*.js **/*.cjs **/*.ts").run()?;
    cmd!(shell, "npx --no -- eslint --max-warnings 0").run()?;
    tools::npm(shell, "bench/peers")?;
    for project in ["bench/peers", "plugins/isolate/js", "sdk-guest/jco", "sdk-guest/node"] {
        cmd!(shell, "npx --no -- tsc --project {project}").run()?;
    }
    Ok(())
}

fn python(shell: &Shell) -> Result<()> {
    cmd!(shell, "ruff format --check --quiet").run()?;
    cmd!(shell, "ruff check --quiet").run()?;
    let packages = ["mypy==1.19.1", "markdown-it-py==4.0.0", tools::RATTLER];
    let python = tools::python(shell, "mypy", &[&packages[..], &bench::PYTHON_PEERS].concat())?;
    let scripts = ["bench/peers/extism_host.py", "bench/peers/monty.py", "xtask/install_conda.py"];
    // Two modules called `app` cannot be checked together.
    for sources in
        [&scripts[..], &["host/templates/python/app.py"], &["plugins/link-checker/app.py"]]
    {
        cmd!(shell, "{python} -m mypy {sources...}").run()?;
    }
    Ok(())
}

//! The formatters, linters and type checkers of every language.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::files::files_in;
use crate::test::{self, PACKAGES, TESTED_GUESTS};
use crate::{bench, chart, console, deploy, guests, layers, other_systems, python, tools};

const PROGRAMS: [&str; 4] =
    ["actionlint=1.7", "cargo-deny=0.19.0", "ruff=0.16.9", "shellcheck=0.11.0"];

/// Debian's, each with a file that shows it is there.
const SYSTEM: [(&str, &str); 3] = [
    ("clang-format", "/usr/bin/clang-format"),
    ("clang-tidy", "/usr/bin/clang-tidy"),
    ("wasi-libc", "/usr/lib/wasm32-wasi/libc.a"),
];

pub fn all(shell: &Shell) -> Result<()> {
    chart::check(shell)?;
    layers::check(shell)?;
    rust(shell)?;
    other_systems::lint(shell)?;
    tools::apt(shell, &SYSTEM)?;
    let shell = tools::conda(&test::equipped(shell)?, "lint", &PROGRAMS)?;
    cmd!(shell, "cargo-deny --locked check licenses bans sources").run()?;
    // Building a plugin, as the tests do too, generates the bindings that its language's checkers need.
    for plugin in ["line-counter", "schema-validator"] {
        if !shell.path_exists(format!("plugins/{plugin}/plugin.wasm")) {
            cmd!(shell, "cargo build --locked {PACKAGES...} --tests").run()?;
            cmd!(shell, "target/debug/turnbox plugin build plugins/{plugin}").run()?;
        }
    }
    c(&shell)?;
    go(&shell)?;
    python_guest(&shell)?;
    javascript(&shell)?;
    python(&shell)?;
    let scripts = [
        ".ci/run",
        "host/src/os/process/self_test.sh",
        "host/src/shell/remote.sh",
        "tests/released/write.sh",
        "examples/runners/claude-code.sh",
        "examples/runners/codex.sh",
        "xtask/other-systems/no-cc",
        "xtask/wasi-sdk/bin/clang",
    ];
    deploy::check(&shell)?;
    cmd!(shell, "actionlint").run()?;
    Ok(cmd!(shell, "shellcheck {scripts...}").run()?)
}

fn rust(shell: &Shell) -> Result<()> {
    for workspace in [".", "bench/peers/extism", "fuzz", "plugins"] {
        cmd!(shell, "cargo fmt --all --check --manifest-path {workspace}/Cargo.toml").run()?;
    }
    cmd!(shell, "rustfmt --check --edition=2024 tests/plugins/workers/lib.rs").run()?;
    bench::with_extism(shell, &["clippy", "--", "-D", "warnings"])?;
    cmd!(shell, "cargo clippy --locked --workspace --all-targets -- -D warnings").run()?;
    cmd!(shell, "cargo clippy --locked --package turnbox --no-default-features -- -D warnings")
        .run()?;
    let fuzz = ["--manifest-path=fuzz/Cargo.toml", "--target-dir=target"];
    cmd!(shell, "cargo clippy --locked {fuzz...} -- -D warnings").run()?;
    cmd!(shell, "cargo doc --locked --no-deps --workspace --lib")
        .env("RUSTDOCFLAGS", "-D warnings")
        .run()?;
    let (guest, target) = (guests::toolchain(shell)?, guests::TARGET);
    cmd!(
        guest,
        "cargo clippy --locked --workspace --exclude code --target {target} -- -D warnings"
    )
    .run()?;
    let with_headers = guest.clone();
    guests::add_headers_for_grammars(&with_headers)?;
    cmd!(with_headers, "cargo clippy --locked --package code --target {target} -- -D warnings")
        .run()?;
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
        "tests/plugins/workers/main.c",
        "xtask/other-systems/bcryptprimitives.c",
    ];
    cmd!(shell, "clang-format --dry-run --Werror sdk-guest/c/turnbox.h {sources...}").run()?;
    let flags =
        ["--target=wasm32-wasi", "-Wall", "-Isdk-guest/c", "-Iplugins/line-counter/bindings"];
    Ok(cmd!(shell, "clang-tidy --quiet {sources...} -- {flags...}").run()?)
}

fn go(shell: &Shell) -> Result<()> {
    let lone = ["host/templates/go/main.go", "tests/plugins/workers/main.go"];
    let unformatted = cmd!(shell, "gofmt -l plugins/go-format sdk-guest/go {lone...}").read()?;
    ensure!(unformatted.is_empty(), "gofmt would change {unformatted}");
    cmd!(shell, "go vet -C sdk-guest/go ./...").run()?;
    // Those that are in no module are checked as if they were in this one.
    for package in lone
        .map(|file| format!("../../{file}"))
        .iter()
        .map(String::as_str)
        .chain([".", "turnbox/..."])
    {
        cmd!(shell, "go vet -C plugins/go-format {package}")
            .envs([("GOOS", "wasip1"), ("GOARCH", "wasm")])
            .run()?;
    }
    Ok(())
}

/// The files that use Python's API are checked against this machine's build of the same version.
fn python_guest(shell: &Shell) -> Result<()> {
    python::check_generated(shell)?;
    python::write_bindings(shell)?;
    let mut sources = files_in(shell, &["plugins/cpython/native"])?;
    sources.retain(|path| !path.ends_with(".s"));
    cmd!(shell, "clang-format --dry-run --Werror").args(&sources).run()?;
    // That one is SQLite's own source, with a few names changed.
    sources.retain(|path| path.ends_with(".c") && !path.ends_with("/sqlite.c"));
    let uses_python =
        |path: &String| shell.read_file(path).is_ok_and(|it| it.contains("interpreter.h"));
    let (with_python, with_wasi): (Vec<_>, Vec<_>) = sources.into_iter().partition(uses_python);
    let headers = "target/tools/tests/include/python3.13";
    let flags = ["-Wall", "-Itarget/python/bindings"];
    cmd!(shell, "clang-tidy --quiet {with_python...} -- {flags...} -isystem {headers} -isystem {headers}/internal").run()?;
    Ok(cmd!(shell, "clang-tidy --quiet {with_wasi...} -- {flags...} --target=wasm32-wasi").run()?)
}

fn javascript(shell: &Shell) -> Result<()> {
    cmd!(shell, "npx --no -- prettier --check --log-level warn **/*.js **/*.cjs **/*.ts console")
        .run()?;
    // ESLint cannot parse TypeScript with this version of its compiler.
    cmd!(
        shell,
        "npx --no -- oxlint --deny-warnings --jsx-a11y-plugin console clients/typescript/src"
    )
    .run()?;
    console::check(shell)?;
    cmd!(shell, "npx --no -- eslint --max-warnings 0").run()?;
    tools::npm(shell, "bench/peers")?;
    for project in [
        "bench/peers",
        "console",
        "plugins/isolate/js",
        "sdk-guest/jco",
        "sdk-guest/node",
        "xtask/python-sdk",
    ] {
        cmd!(shell, "npx --no -- tsc --project {project}").run()?;
    }
    Ok(cmd!(shell, "npx --no -- tsc --project clients/typescript --noEmit").run()?)
}

fn python(shell: &Shell) -> Result<()> {
    cmd!(shell, "ruff format --check --quiet").run()?;
    cmd!(shell, "ruff check --quiet").run()?;
    let packages = [
        "mypy==1.19.1",
        "beautifulsoup4==4.15.0",
        "types-PyYAML==6.*",
        "markdown-it-py==4.0.0",
        tools::RATTLER,
    ];
    let python = tools::python(shell, "mypy", &[&packages[..], &bench::PYTHON_PEERS].concat())?;
    let scripts = [
        "bench/peers/formats.py",
        "bench/peers/monty.py",
        "bench/peers/python.py",
        "xtask/install_conda.py",
    ];
    let frameworks = shell.var("FRAMEWORKS_PYTHON")?;
    cmd!(shell, "{python} -m mypy --python-version=3.13 --python-executable={frameworks} clients/python/turnbox bench/peers/client.py").run()?;
    // Two modules called `app` cannot be checked together.
    for sources in [
        &scripts[..],
        &["host/templates/python/app.py", "sdk-guest/python/start.py", "sdk-guest/python/turnbox"],
        &["plugins/github-issues/app.py"],
        &["plugins/link-checker/app.py"],
    ] {
        cmd!(shell, "{python} -m mypy {sources...}").run()?;
    }
    Ok(cmd!(shell, "{python} -m mypy --python-version=3.13 plugins/cpython sdk-guest/arg_sdk")
        .run()?)
}

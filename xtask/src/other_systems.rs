//! Checks the code for macOS and Windows from Linux, and runs Windows' tests under wine.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::tools;

/// rustup's own toolchain may have no other system's standard library.
const TOOLCHAIN: [&str; 4] = [
    "rust=1.96.0",
    "rust-src=1.96.0",
    "rust-std-x86_64-pc-windows-msvc=1.96.0",
    "rust-std-aarch64-apple-darwin=1.96.0",
];
const CHECKED: [&str; 2] = ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"];
const CRATES: [&str; 3] = ["--package=turnbox", "--package=turnbox-core", "--package=turnbox-gate"];

const SYSTEM: [(&str, &str); 3] = [
    ("gcc-mingw-w64-x86-64", "/usr/bin/x86_64-w64-mingw32-gcc"),
    ("wine", "/usr/bin/wine"),
    ("wine64", "/usr/lib/wine/wine64"),
];
const IN_WINE: [&str; 2] = ["nodejs=22.22.2", "powershell=7.5.4"];

/// The end-to-end tests that run on Windows, and those of them that do not.
const TESTS: &str = include_str!("../../tests/on-windows.txt");

/// Clippy makes no program, so no C needs to be compiled for it.
pub fn lint(shell: &Shell) -> Result<()> {
    let shell = tools::conda(shell, "cross", &TOOLCHAIN)?;
    let stand_in = shell.current_dir().join("xtask/other-systems/no-cc");
    for target in CHECKED {
        shell.set_var(format!("CC_{target}"), &stand_in);
        shell.set_var(format!("AR_{target}"), &stand_in);
        let place = ["--target", target, "--target-dir=target/cross"];
        cmd!(
            shell,
            "cargo clippy --locked {CRATES...} --lib --bins --tests {place...} -- -D warnings"
        )
        .run()?;
    }
    Ok(())
}

/// On Windows itself, or on Linux under wine.
pub fn test_windows(shell: &Shell) -> Result<()> {
    tools::npm(&tools::node(shell)?, ".")?;
    let (shell, options) = if cfg!(windows) { (shell.clone(), &[][..]) } else { in_wine(shell)? };
    let names = TESTS.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
    let filters = names.flat_map(|name| match name.split_at(1) {
        ("?", name) if cfg!(windows) => vec![name],
        ("-" | "?", name) => vec!["--skip", name],
        _ => vec![name],
    });
    cmd!(shell, "cargo test --locked {CRATES...} {options...} --lib").run()?;
    Ok(cmd!(shell, "cargo test --locked {CRATES...} {options...} --test end_to_end -- --include-ignored {filters...}").run()?)
}

fn in_wine(shell: &Shell) -> Result<(Shell, &'static [&'static str])> {
    tools::apt(shell, &SYSTEM)?;
    let programs = tools::conda_for_windows(shell, "in-wine", &IN_WINE)?;
    let shell = tools::conda(shell, "cross", &TOOLCHAIN)?;
    let prefix = shell.create_dir("target/tmp/wine")?;
    shell.set_var("WINEPREFIX", &prefix);
    shell.set_var("WINEPATH", format!("Z:{0};Z:{0}/powershell", programs.display()));
    let patch = shell.current_dir().join("xtask/other-systems/no-keep-alive.cjs");
    shell.set_var("NODE_OPTIONS", format!("--require=Z:{}", patch.display()));
    for (name, value) in [
        ("CARGO_PROFILE_DEV_DEBUG", "false"),
        ("CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER", "wine"),
        ("LANG", "C.UTF-8"),
        // conda-forge has no standard library for this target, and only a nightly flag builds one.
        ("RUSTC_BOOTSTRAP", "1"),
        ("WINEDEBUG", "-all"),
    ] {
        shell.set_var(name, value);
    }
    cmd!(shell, "wine winecfg -v win10").run()?;
    let library = prefix.join("drive_c/windows/system32/bcryptprimitives.dll");
    cmd!(
        shell,
        "x86_64-w64-mingw32-gcc -shared -o {library} xtask/other-systems/bcryptprimitives.c"
    )
    .run()?;
    Ok((shell, &["-Zbuild-std", "--target=x86_64-pc-windows-gnu", "--target-dir=target/windows"]))
}

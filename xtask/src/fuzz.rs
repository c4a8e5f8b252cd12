//! Fuzzes the parsers that turnbox has of its own. A finding is left in `target/fuzz/findings`.

use anyhow::Result;
use xshell::{Shell, cmd};

const TARGETS: [&str; 5] = ["guards", "patch", "pdf", "script", "socket"];

const LIMITS: [&str; 3] = ["-max_total_time=600", "-max_len=8192", "-timeout=20"];

pub fn run(shell: &Shell, chosen: &[&str]) -> Result<()> {
    let install = ["--locked", "--debug", "--root=target/tools/fuzz", "cargo-fuzz@0.13.2"];
    cmd!(shell, "cargo install --quiet {install...}").run()?;
    let folder = shell.current_dir().join("target/fuzz");
    for target in if chosen.is_empty() { &TARGETS } else { chosen } {
        let corpus = shell.create_dir(folder.join("corpus").join(target))?;
        let findings = shell.create_dir(folder.join("findings"))?;
        // The parsers are safe Rust, and a sanitizer would need a nightly toolchain.
        let build = ["--sanitizer=none", "--codegen-units=16", "--target-dir=target/fuzz"];
        cmd!(shell, "target/tools/fuzz/bin/cargo-fuzz run {build...} {target}")
            .args([corpus, format!("fuzz/seeds/{target}").into()])
            .arg("--")
            .args(LIMITS)
            .arg(format!("-artifact_prefix={}/{target}-", findings.display()))
            .run()?;
    }
    Ok(())
}

//! Installs turnbox in each way that people do, outside the checkout and with the stock toolchain.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

const MAX_CRATE_BYTES: u64 = 10_000_000;
/// What a program that only runs scripts must not have to compile.
const STACKS: [&str; 5] = ["clap", "hyper", "reqwest", "rmcp", "rustls"];

const EMBEDDER_MANIFEST: &str = r#"[package]
name = "embedder"
edition = "2024"

[dependencies]
tokio = { version = "1", features = ["macros", "rt"] }
turnbox = { path = "../turnbox", default-features = false }
"#;

const EMBEDDER: &str = r#"#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), turnbox::Error> {
    let turn = turnbox::Host::builder().build()?.begin_turn(turnbox::Grant::new())?;
    println!("{}", turn.run_code("6 * 7").await.value);
    Ok(())
}
"#;

/// What is installed is the last commit. The builds are debug ones, and share the checkout's own.
pub fn check(shell: &Shell) -> Result<()> {
    let (root, scratch) = (shell.current_dir(), shell.create_temp_dir()?);
    cmd!(shell, "cargo package --locked --no-verify").run()?;
    let mut patches = String::from("[patch.crates-io]\n");
    for name in ["turnbox-gate", "turnbox-libraries", "turnbox-python", "turnbox-core", "turnbox"] {
        let package =
            root.join(format!("target/package/{name}-{}.crate", env!("CARGO_PKG_VERSION")));
        let (size, folder) =
            (package.metadata()?.len(), shell.create_dir(scratch.path().join(name))?);
        ensure!(size < MAX_CRATE_BYTES, "{name} has {size} bytes");
        cmd!(shell, "tar -xzf {package} -C {folder} --strip-components=1").run()?;
        patches += &format!("{name}.path = {folder:?}\n");
    }

    let manifest = shell.read_file("Cargo.toml")?;
    let profiles = &manifest[manifest.find("[profile.").context("there is no profile")?..];
    shell.change_dir(scratch.path());
    let config = scratch.path().join(".cargo/config.toml");
    shell.set_var("CARGO_TARGET_DIR", root.join("target"));
    shell.set_var("TURNBOX_HOME", scratch.path().join("home"));
    shell.set_var("TURNBOX_CACHE", scratch.path().join("cache"));

    let url = format!("file://{}", root.display());
    // The packaged crates find each other by patches, which change the lock file.
    let cloned = ("cloned", &["--locked", "--git", &url][..], "");
    for (place, source, patches) in [cloned, ("packaged", &["--path", "turnbox"], &patches)] {
        shell.write_file(&config, format!("{profiles}{patches}"))?;
        cmd!(shell, "cargo install --debug --config {config} --root {place} {source...} turnbox")
            .run()?;
        let binary = scratch.path().join(place).join("bin/turnbox");
        let answer = cmd!(shell, "{binary} run --no-workspace -e '6 * 7'").read()?;
        ensure!(answer == "42", "the {place} binary printed {answer}");
        let answer =
            cmd!(shell, "{binary} run --no-workspace --language python -e '85 // 2'").read()?;
        ensure!(answer == "42", "the {place} binary printed {answer} for Python");
    }
    embed(shell, &root)?;
    println!("All three work.");
    Ok(())
}

fn embed(shell: &Shell, root: &Path) -> Result<()> {
    shell.write_file("embedder/Cargo.toml", EMBEDDER_MANIFEST)?;
    shell.write_file("embedder/src/main.rs", EMBEDDER)?;
    shell.copy_file(root.join("Cargo.lock"), "embedder")?;
    shell.change_dir("embedder");
    let tree = cmd!(shell, "cargo tree --edges normal --prefix none").read()?;
    let stack =
        tree.lines().filter_map(|line| line.split(' ').next()).find(|it| STACKS.contains(it));
    ensure!(stack.is_none(), "with default features off, it still depends on {stack:?}");
    let answer = cmd!(shell, "cargo run").read()?;
    ensure!(answer == "42", "the embedder printed {answer}");
    Ok(())
}
